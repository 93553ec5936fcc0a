#include "device/stream_set.hpp"

#include <dlpack/dlpack.h>

#include <utility>

#include "core/per_thread.hpp"
#include "device/event.hpp"

namespace pdplug {
namespace {

// A thread's current streams, by the serial number of their place.
using CurrentStreams = PerThread<std::vector<OpenStream>>;

// cudaStreamPerThread and hipStreamPerThread.
bool is_per_thread_stream(const Device& device, C_Stream native) {
  const int32_t type = device.extension().dlpack_device_type;
  return reinterpret_cast<uintptr_t>(native) == 2 && (type == kDLCUDA || type == kDLROCM);
}

}  // namespace

// The result is open. The caller holds the lock, or is the device's only user.
std::shared_ptr<Stream> StreamSet::adopt(C_Stream native, Stream::Owner owner) {
  if (known_.size() >= prune_at_) {
    for (auto entry = known_.begin(); entry != known_.end();) {
      const bool unused = entry->second.use_count() == 1 && !entry->second->is_held_by_set();
      entry = unused ? known_.erase(entry) : std::next(entry);
    }
    prune_at_ = 2 * known_.size() + 64;
  }
  auto stream = std::make_shared<Stream>(device_, native, owner);
  std::shared_ptr<Stream>& entry = known_[native];
  // The driver has reused the handle, so whatever had it before is gone.
  if (entry) entry->deleted_ = true;
  entry = stream;
  stream->open();
  return stream;
}

// A new stream of the driver's, which is destroyed again if `keep(stream)` fails.
template <class Keep>
C_Stream StreamSet::create_native(Keep&& keep) {
  C_Stream native = nullptr;
  device_.call("create_stream", device_.table().create_stream, &native);
  try {
    keep(native);
  } catch (...) {
    device_.destroy("destroy_stream", device_.table().destroy_stream, native);
    throw;
  }
  return native;
}

void StreamSet::create_default() {
  const auto keep = [&](C_Stream native) {
    default_ = adopt(native, Stream::Owner::kOtherLibrary);
  };
  if (!device_.type().has_streams() || device_.extension().has_null_stream) return keep(nullptr);
  create_native(keep);
}

C_Stream StreamSet::create() {
  device_.start();
  if (!device_.type().has_streams()) return nullptr;
  return create_native([&](C_Stream native) {
    const std::lock_guard lock(mutex_);
    if (native) adopt(native, Stream::Owner::kRuntime);
  });
}

OpenStream StreamSet::create_for_capture() {
  OpenStream made;
  create_native([&](C_Stream native) {
    if (!native) fail(PD_ERROR_UNSUPPORTED, device_.name, " has only one stream");
    const std::lock_guard lock(mutex_);
    const std::shared_ptr<Stream> stream = adopt(native, Stream::Owner::kRuntime);
    stream->is_for_capture_ = true;
    made = stream->hold_open();
  });
  return made;
}

// The stream is deleted even if this reports that its work, or the driver, failed.
void StreamSet::destroy(C_Stream native, bool report) {
  if (!native) return;
  device_.start();
  std::shared_ptr<Stream> stream;
  if (device_.type().has_streams()) {
    const std::lock_guard lock(mutex_);
    const auto entry = known_.find(native);
    if (entry != known_.end() && entry->second->is_held_by_set()) {
      stream = entry->second;
      stream->deleted_ = true;
    }
  }
  if (!stream) {
    fail(PD_ERROR_INVALID_ARGUMENT, "the stream was not made by PD_NewStream on ", device_.name,
         ", or is already deleted");
  }
  current();  // lets go of it, if it was this thread's
  const auto waiting = quietly([&] { stream->wait_interruptibly(); });
  // The thread that goes on waiting holds the stream open, and so is the one to destroy it.
  const bool interrupted = waiting && waiting->code() == PD_ERROR_INTERRUPTED;
  const uint64_t covered = stream->stamp();
  if (waiting && !interrupted) stream->failures().keep(*waiting);
  if (!interrupted) stream->drain();
  stream->close();
  if (stream->known_reached(UINT64_MAX)) {  // else another thread still has it open
    const std::lock_guard lock(mutex_);
    const auto entry = known_.find(native);
    if (entry != known_.end() && entry->second == stream) known_.erase(entry);
  }
  if (interrupted) throw Error(*waiting);
  if (report) stream->failures().check(covered);
}

OpenStream StreamSet::open(C_Stream native) {
  device_.start();
  if (!device_.type().has_streams()) {
    if (native) fail(PD_ERROR_UNSUPPORTED, device_.name, " has no streams");
    return OpenStream(default_);  // with no lock, since the host goes on working after fork
  }
  if (is_per_thread_stream(device_, native)) {
    fail(PD_ERROR_UNSUPPORTED, "the per-thread default stream (handle 2) cannot be used on ",
         device_.name, ", because it is another stream on each thread; create a stream instead");
  }
  const std::lock_guard lock(mutex_);
  const auto entry = known_.find(native ? native : default_->native());
  if (entry != known_.end() && entry->second->open()) return OpenStream(entry->second);
  return OpenStream(adopt(native, Stream::Owner::kOtherLibrary));
}

Stream& StreamSet::current() {
  device_.start();
  if (auto* streams = CurrentStreams::find(); streams && device_.serial < streams->size()) {
    OpenStream& slot = (*streams)[device_.serial];
    if (slot.get() && slot->deleted_) slot = OpenStream();
    if (slot.get()) return *slot.get();
  }
  return default_stream();
}

OpenStream& StreamSet::current_slot() {
  std::vector<OpenStream>& streams = CurrentStreams::get();
  if (streams.size() <= device_.serial) streams.resize(device_.serial + 1);
  return streams[device_.serial];
}

void StreamSet::set_current(C_Stream native) {
  OpenStream stream = native ? open(native) : OpenStream();
  current_slot() = std::move(stream);
}

StreamSet::Borrowed::Borrowed(Stream& stream)
    : set_(stream.device().streams()), other_(stream.hold_open()) {
  std::swap(set_.current_slot(), other_);
}

StreamSet::Borrowed::~Borrowed() { std::swap(set_.current_slot(), other_); }

// Not those for captures: they run nothing, and asking the driver about one would spoil its
// capture.
std::vector<std::shared_ptr<Stream>> StreamSet::all() {
  std::vector<std::shared_ptr<Stream>> streams;
  const std::lock_guard lock(mutex_);
  streams.reserve(known_.size());
  for (const auto& [native, stream] : known_) {
    if (!stream->is_for_capture_) streams.push_back(stream);
  }
  return streams;
}

void StreamSet::wait_for_device() {
  device_.start();
  if (!device_.table().synchronize_device) return;
  std::vector<std::pair<std::shared_ptr<Stream>, uint64_t>> progress;
  for (const auto& stream : all()) progress.emplace_back(stream, stream->submitted());
  for (const auto& [stream, ticket] : progress) {
    if (!interrupt_check || stream->known_reached(ticket)) continue;
    if (const OpenStream held = stream->hold_open(); held.get()) held->wait_interruptibly();
  }
  std::unique_lock no_capture(capture_mutex_, std::defer_lock);
  if (device_.extension().begin_capture) no_capture.lock();
  try {
    device_.call("synchronize_device", device_.table().synchronize_device);
  } catch (...) {
    // The driver does not say which stream has failed.
    for (const auto& [stream, ticket] : progress) stream->failures().note_failure();
    throw;
  }
  for (const auto& [stream, ticket] : progress) {
    stream->advance(ticket);
    stream->failures().note_asked(ticket);
  }
}

void StreamSet::synchronize_device() {
  wait_for_device();
  if (!device_.type().has_streams()) return;
  if (const auto failure = FailureWatch::take_kept(device_)) throw Error(*failure);
  for (const auto& stream : all()) stream->failures().check(stream->completed(), Blocking::kNo);
}

void StreamSet::poll_failures() {
  for (const auto& stream : all()) {
    if (stream != default_ && !stream->is_held_by_set()) continue;
    if (const OpenStream held = stream->hold_open(); held.get()) held->failures().poll();
  }
}

}  // namespace pdplug
