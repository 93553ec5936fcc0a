#include <pthread.h>

#include <utility>

#include "device/stream.hpp"

namespace pdplug {
namespace {

// A thread's current streams, by place. A pthread key frees them, not a thread_local's destructor,
// so that the main thread's outlive the static destructors that may still call in.
using CurrentStreams = std::vector<OpenStream>;
thread_local CurrentStreams* current_streams = nullptr;

OpenStream& current_slot(const Device& device) {
  static const pthread_key_t key = [] {
    pthread_key_t created{};
    pthread_key_create(&created, [](void*) { delete std::exchange(current_streams, nullptr); });
    return created;
  }();
  if (!current_streams) {
    current_streams = new CurrentStreams();
    pthread_setspecific(key, current_streams);
  }
  if (current_streams->size() <= device.serial) current_streams->resize(device.serial + 1);
  return (*current_streams)[device.serial];
}

}  // namespace

// The caller holds the lock, or is the device's only user.
OpenStream StreamSet::adopt(C_Stream native, Stream::Owner owner) {
  if (known_.size() >= prune_at_) {
    for (auto entry = known_.begin(); entry != known_.end();) {
      entry = entry->second.use_count() == 1 ? known_.erase(entry) : std::next(entry);
    }
    prune_at_ = 2 * known_.size() + 64;
  }
  auto stream = std::make_shared<Stream>(device_, native, owner);
  std::shared_ptr<Stream>& entry = known_[native];
  // The driver has reused the handle, so whatever had it before is gone.
  if (entry) entry->deleted_ = true;
  entry = stream;
  stream->open();
  return OpenStream(std::move(stream));
}

void StreamSet::create_default() {
  C_Stream native = nullptr;
  if (device_.type().has_streams() && !device_.extension().has_null_stream) {
    device_.call("create_stream", device_.table().create_stream, &native);
  }
  default_ = adopt(native, Stream::Owner::kOtherLibrary);  // never closed, so never destroyed
}

C_Stream StreamSet::create() {
  device_.start();
  C_Stream native = nullptr;
  if (device_.type().has_streams())
    device_.call("create_stream", device_.table().create_stream, &native);
  if (!native) return nullptr;
  const std::lock_guard lock(mutex_);
  created_[native] = adopt(native, Stream::Owner::kRuntime);
  return native;
}

void StreamSet::destroy(C_Stream native) {
  if (!native) return;
  device_.start();
  OpenStream stream;
  {
    const std::lock_guard lock(mutex_);
    auto node = created_.extract(native);
    if (!node)
      fail(PD_ERROR_INVALID_ARGUMENT, "the stream was not made by PD_NewStream on ", device_.name,
           ", or is already deleted");
    stream = std::move(node.mapped());
  }
  stream->deleted_ = true;
  current();  // lets go of it, if it was this thread's
  stream->synchronize();
}

OpenStream StreamSet::open(C_Stream native) {
  device_.start();
  if (native && !device_.type().has_streams())
    fail(PD_ERROR_UNSUPPORTED, device_.name, " has no streams");
  const std::lock_guard lock(mutex_);
  const auto entry = known_.find(native ? native : default_->native());
  if (entry != known_.end() && entry->second->open()) return OpenStream(entry->second);
  return adopt(native, Stream::Owner::kOtherLibrary);
}

Stream& StreamSet::current() {
  device_.start();
  if (current_streams && device_.serial < current_streams->size()) {
    OpenStream& slot = (*current_streams)[device_.serial];
    if (slot.get() && slot->deleted_) slot = OpenStream();
    if (slot.get()) return *slot.get();
  }
  return default_stream();
}

void StreamSet::set_current(C_Stream native) {
  OpenStream stream = native ? open(native) : OpenStream();
  current_slot(device_) = std::move(stream);
}

void StreamSet::synchronize_device() {
  device_.start();
  if (!device_.table().synchronize_device) return;
  std::vector<std::pair<std::shared_ptr<Stream>, uint64_t>> progress;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [native, stream] : known_) progress.emplace_back(stream, stream->submitted_);
  }
  device_.call("synchronize_device", device_.table().synchronize_device);
  for (const auto& [stream, ticket] : progress) stream->advance(ticket);
}

}  // namespace pdplug
