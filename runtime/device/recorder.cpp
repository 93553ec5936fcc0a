#include "device/recorder.hpp"

#include <list>
#include <thread>

namespace pdplug {
namespace {

struct Attachment {
  std::shared_ptr<Stream> stream;
  std::optional<std::thread::id> only_thread;
  std::shared_ptr<Recorder> recorder;
};
using Attachments = std::list<Attachment>;

PerProcess<Attachments> attachments;

bool is_default(const Stream& stream) {
  return &stream == &stream.device().streams().default_stream();
}

std::shared_ptr<Recorder> attached_to(const Attachments& all, const Stream& stream) {
  const std::thread::id thread = std::this_thread::get_id();
  for (const Attachment& attached : all) {
    if (attached.stream.get() == &stream && attached.only_thread.value_or(thread) == thread)
      return attached.recorder;
  }
  return nullptr;
}

bool is_among(const Attachments& all, const Recorder& recorder) {
  return std::any_of(all.begin(), all.end(), [&](const Attachment& attached) {
    return attached.recorder.get() == &recorder;
  });
}

void add_attachment(Attachments& all, Stream& stream, std::shared_ptr<Recorder> recorder) {
  if (attached_to(all, stream))
    fail(PD_ERROR_INVALID_ARGUMENT, "the stream on ", stream.device().name,
         " is being recorded already");
  all.push_back({stream.shared_from_this(),
                 is_default(stream) ? std::optional(std::this_thread::get_id()) : std::nullopt,
                 std::move(recorder)});
  ++detail::recorder_count;
}

}  // namespace

bool is_attached(const Recorder& recorder) { return is_among(*attachments.lock(), recorder); }

std::shared_ptr<Recorder> recorder_attached_to(const Stream& stream) {
  return recorders_exist() ? attached_to(*attachments.lock(), stream) : nullptr;
}

std::shared_ptr<Recorder> recorder_for(Device& device) {
  const RecorderScope* scope = RecorderScope::innermost_;
  if (!scope)
    return device.is_usable() ? recorder_attached_to(device.streams().current()) : nullptr;
  // The scope outlasts the call, so the pointer needs no owner.
  return {std::shared_ptr<Recorder>(), &scope->device_ == &device ? scope->recorder_ : nullptr};
}

void check_has_values(const Tensor& tensor) {
  if (tensor.storage() && tensor.storage()->awaits_replay.load(std::memory_order_relaxed)) {
    fail(PD_ERROR_UNSUPPORTED, "a tensor on ", tensor.place()->name,
         " has no values, because the call that writes it is only being recorded; use it on the "
         "recording's stream, or after a replay");
  }
}

void attach_recorder(Stream& stream, std::shared_ptr<Recorder> recorder) {
  add_attachment(*attachments.lock(), stream, std::move(recorder));
}

void join_recorder(Stream& consumer, const std::shared_ptr<Recorder>& recorder) {
  const auto all = attachments.lock();
  if (!is_among(*all, *recorder) || attached_to(*all, consumer) == recorder) return;
  if (is_default(consumer)) {
    fail(PD_ERROR_UNSUPPORTED, "the default stream of ", consumer.device().name,
         " cannot wait for an event of a stream that is being recorded");
  }
  add_attachment(*all, consumer, recorder);
}

void detach_recorder(const Recorder& recorder) noexcept {
  Attachments ended;  // destroyed once the lock is let go
  quietly([&] {
    const auto all = attachments.lock();
    for (auto next = all->begin(); next != all->end();) {
      const auto attached = next++;
      if (attached->recorder.get() == &recorder) ended.splice(ended.end(), *all, attached);
    }
  });
  detail::recorder_count -= static_cast<int>(ended.size());
}

RecorderScope::RecorderScope(Device& device, Recorder* recorder)
    : device_(device), recorder_(recorder) {
  innermost_ = this;
  if (recorder_) ++detail::recorder_count;
}

RecorderScope::~RecorderScope() {
  innermost_ = outer_;
  if (recorder_) --detail::recorder_count;
}

}  // namespace pdplug
