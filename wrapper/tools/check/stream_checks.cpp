// The checks of streams and events. Each queues copies that take a while, waits in one of the ways
// that the driver offers, and then looks at once whether the last copy has finished.
#include <thread>

#include "check/device_checks.hpp"

namespace check {
namespace {

// A faulty driver may pass once by luck, so each test is repeated.
constexpr size_t kRounds = 4;

// Sends a message to the device and back, behind large filler copies that keep the stream busy. The
// message arrives only if the copies have run in order and have all finished.
class QueuedCopies {
 public:
  explicit QueuedCopies(const Driver& driver)
      : driver_(*with_queued_copies(&driver)),
        filler_source_(driver, RawBuffer::kPinned, kFillerSize),
        filler_target_(driver, RawBuffer::kDevice, kFillerSize),
        stale_(driver, RawBuffer::kPinned, kSize),
        fresh_(driver, RawBuffer::kPinned, kSize),
        on_device_(driver, RawBuffer::kDevice, kSize),
        downloaded_(driver, RawBuffer::kPinned, kSize),
        stream(driver),
        other_stream(driver) {}

  // Queues on `stream` the filler, and then two uploads to the same buffer: stale data first, and
  // the message second.
  void queue_uploads() {
    message_ = byte_pattern(kSize, ++round_);
    const std::string stale = byte_pattern(kSize, round_ + 100);
    for (const RawBuffer* block : {&stale_, &on_device_, &downloaded_}) block->write(stale);
    fresh_.write(message_);
    for (int i = 0; i < 8; ++i) upload(filler_target_, filler_source_, kFillerSize);
    upload(on_device_, stale_, kSize);
    upload(on_device_, fresh_, kSize);
  }

  void queue_download(const RawStream& on) const {
    driver_.queue_download(on.get(), downloaded_.data(), on_device_.data(), kSize);
  }

  bool has_arrived() const { return downloaded_.read() == message_; }

  // Queues the copies and calls `wait`. Returns false if `wait` returns before they have finished.
  bool all_done_after(const std::function<void()>& wait) {
    for (size_t round = 0; round < kRounds; ++round) {
      queue_uploads();
      queue_download(stream);
      wait();
      if (!has_arrived()) return false;
      stream.synchronize();
    }
    return true;
  }

 private:
  static constexpr size_t kFillerSize = size_t{4} << 20;
  static constexpr size_t kSize = 4096;

  static const Driver* with_queued_copies(const Driver* driver) {
    require_callback(driver->table().create_stream, "streams");
    require_callback(driver->table().async_memory_copy_h2d,
                     "async_memory_copy_h2d to queue work with");
    require_callback(driver->table().async_memory_copy_d2h,
                     "async_memory_copy_d2h to queue work with");
    return driver;
  }

  void upload(const RawBuffer& to, const RawBuffer& from, size_t size) const {
    driver_.queue_upload(stream.get(), to.data(), from.data(), size);
  }

  const Driver& driver_;
  RawBuffer filler_source_, filler_target_, stale_, fresh_, on_device_, downloaded_;
  std::string message_;
  size_t round_ = 0;

 public:
  // The streams are declared after the buffers, so that their work ends before the buffers are
  // freed.
  RawStream stream, other_stream;
};

// If the query never reports that the work is done, the supervisor reports a hang.
template <class Query, class Handle>
void poll_until_done(const Driver& driver, const char* name, Query query, Handle handle) {
  C_Status status = C_FAILED;
  while ((status = driver.try_call(query, handle)) == C_FAILED) std::this_thread::yield();
  driver.call(name, [&](C_Device) { return status; });
}

}  // namespace

void check_stream_order(Worker& worker, const Driver& driver) {
  QueuedCopies copies(driver);
  worker.set_activity("two uploads to one place and a download, then synchronize_stream");
  if (copies.all_done_after([&] { copies.stream.synchronize(); })) return;
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  driver.call("synchronize_device", driver.table().synchronize_device);
  throw DeviceFault(copies.has_arrived() ? "returns from synchronize_stream before the work is done"
                                         : "does not run a stream's work in order");
}

void check_stream_queries(Worker& worker, const Driver& driver) {
  QueuedCopies copies(driver);
  const C_DeviceInterface& table = driver.table();
  worker.set_activity("synchronize_device");
  if (!copies.all_done_after([&] { driver.call("synchronize_device", table.synchronize_device); }))
    throw DeviceFault("returns from synchronize_device before the work is done");
  worker.set_activity("query_stream");
  if (table.query_stream && !copies.all_done_after([&] {
        poll_until_done(driver, "query_stream", table.query_stream, copies.stream.get());
      }))
    throw DeviceFault("says in query_stream that unfinished work is done");
}

void check_queued_copies(Worker& worker, const Driver& driver) {
  require_callback(driver.table().create_stream, "streams");
  const RawStream stream(driver);
  const C_DeviceInterface& table = driver.table();
  require_callback(
      table.async_memory_copy_h2d || table.async_memory_copy_d2h || table.async_memory_copy_d2d,
      "queued copies");
  const auto with = [&](const char* name, auto callback, RawBuffer::Space to,
                        RawBuffer::Space from) {
    if (!callback) return;
    check_copy(worker, name, driver, to, driver, from,
               [&](char* dst, const char* src, size_t size) {
                 driver.call(name, callback, stream.get(), dst, src, size);
                 stream.synchronize();
               });
  };
  for (const RawBuffer::Space host : {RawBuffer::kHost, RawBuffer::kPinned}) {
    with("async_memory_copy_h2d", table.async_memory_copy_h2d, RawBuffer::kDevice, host);
    with("async_memory_copy_d2h", table.async_memory_copy_d2h, host, RawBuffer::kDevice);
  }
  with("async_memory_copy_d2d", table.async_memory_copy_d2d, RawBuffer::kDevice,
       RawBuffer::kDevice);
}

void check_stream_allocation(Worker& worker, const Driver& driver) {
  const PD_DeviceExtension& extension = driver.extension();
  require_callback(extension.stream_allocate, "stream_allocate/allocate_async");
  require_callback(driver.table().create_stream, "streams");
  const RawStream stream(driver);
  std::map<size_t, void*> blocks{{1, {}}, {100, {}}, {512, {}}, {4097, {}}, {1 << 20, {}}};
  worker.set_activity("stream_allocate");
  for (auto& [size, data] : blocks) {
    driver.call("stream_allocate", extension.stream_allocate, stream.get(), &data, size);
    if (reinterpret_cast<uintptr_t>(data) % 16 != 0)
      throw DeviceFault("gives a block that is not aligned to 16 bytes");
  }
  stream.synchronize();
  for (const auto& [size, data] : blocks) driver.write(data, byte_pattern(size, size));
  for (const auto& [size, data] : blocks) {
    if (driver.read(data, size) != byte_pattern(size, size))
      throw DeviceFault("gives blocks that overlap");
    driver.call("stream_deallocate", extension.stream_deallocate, stream.get(), data, size);
  }
}

void check_events(Worker& worker, const Driver& driver) {
  QueuedCopies copies(driver);
  const RawEvent event(driver);
  worker.set_activity("record_event after queued copies, then synchronize_event");
  if (!copies.all_done_after([&] {
        event.record(copies.stream);
        event.synchronize();
      }))
    throw DeviceFault("signals an event early", "synchronize_event returned before the work.");
  worker.set_activity("record_event after queued copies, then query_event");
  const auto query = driver.table().query_event;
  if (query && !copies.all_done_after([&] {
        event.record(copies.stream);
        poll_until_done(driver, "query_event", query, event.get());
      }))
    throw DeviceFault("signals an event early", "query_event said yes before the work was done.");
}

void check_event_waits(Worker& worker, const Driver& driver) {
  require_callback(driver.table().create_stream, "streams");
  require_callback(driver.table().stream_wait_event, "stream_wait_event/wait_event");
  try {
    check_events(worker, driver);
  } catch (const DeviceFault&) {
    throw SkipCase(Status::kUnchecked, "the check of events failed");
  }
  QueuedCopies copies(driver);
  const RawStream idle(driver);
  const RawEvent event(driver);
  for (const bool records_again : {false, true}) {
    worker.set_activity("an upload on one stream, and its download on another that waits for it");
    for (size_t round = 0; round < kRounds; ++round) {
      copies.queue_uploads();
      event.record(copies.stream);
      driver.call("stream_wait_event", driver.table().stream_wait_event, copies.other_stream.get(),
                  event.get());
      if (records_again) event.record(idle);
      copies.queue_download(copies.other_stream);
      copies.other_stream.synchronize();
      if (!copies.has_arrived()) {
        throw DeviceFault(records_again ? "drops a queued wait when its event is recorded again"
                                        : "does not wait in stream_wait_event");
      }
      copies.stream.synchronize();
    }
  }
}

}  // namespace check
