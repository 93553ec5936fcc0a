// Streams and events. Each check queues copies that take a while, waits in one of the ways that a
// driver offers, and looks at once whether the last of them has landed.
#include <thread>

#include "check/device_checks.hpp"

namespace check {
namespace {

// A race that is lost once may be won the next time.
constexpr size_t kRounds = 4;

class Backlog {
 public:
  explicit Backlog(const Driver& driver)
      : driver_(*with_queued_copies(&driver)),
        ballast_(driver, Block::kPinned, kBallast),
        sink_(driver, Block::kDevice, kBallast),
        stale_(driver, Block::kPinned, kSize),
        fresh_(driver, Block::kPinned, kSize),
        relay_(driver, Block::kDevice, kSize),
        landing_(driver, Block::kPinned, kSize),
        queue(driver),
        other(driver) {}

  // On `queue`: much work, and then two uploads to the same place.
  void send() {
    message_ = pattern(kSize, ++round_);
    const std::string stale = pattern(kSize, round_ + 100);
    for (const Block* block : {&stale_, &relay_, &landing_}) block->write(stale);
    fresh_.write(message_);
    for (int i = 0; i < 8; ++i) upload(sink_, ballast_, kBallast);
    upload(relay_, stale_, kSize);
    upload(relay_, fresh_, kSize);
  }

  void receive(const Queue& on) const {
    driver_.call("async_memory_copy_d2h", driver_.table().async_memory_copy_d2h, on.get(),
                 landing_.data(), relay_.data(), kSize);
  }

  bool has_landed() const { return landing_.read() == message_; }

  // Queues work and calls `wait`. False if that returns with the work unfinished.
  bool is_awaited_by(const std::function<void()>& wait) {
    for (size_t round = 0; round < kRounds; ++round) {
      send();
      receive(queue);
      wait();
      if (!has_landed()) return false;
      queue.synchronize();
    }
    return true;
  }

 private:
  static constexpr size_t kBallast = size_t{4} << 20;
  static constexpr size_t kSize = 4096;

  static const Driver* with_queued_copies(const Driver* driver) {
    need(driver->table().create_stream, "streams");
    need(driver->table().async_memory_copy_h2d, "async_memory_copy_h2d to queue work with");
    need(driver->table().async_memory_copy_d2h, "async_memory_copy_d2h to queue work with");
    return driver;
  }

  void upload(const Block& to, const Block& from, size_t size) const {
    driver_.call("async_memory_copy_h2d", driver_.table().async_memory_copy_h2d, queue.get(),
                 to.data(), from.data(), size);
  }

  const Driver& driver_;
  Block ballast_, sink_, stale_, fresh_, relay_, landing_;
  std::string message_;
  size_t round_ = 0;

 public:
  // After the blocks, so that they are finished with before those are freed.
  Queue queue, other;
};

// A query that never says yes is a hang.
template <class Query, class Handle>
void poll_until_done(const Driver& driver, const char* name, Query query, Handle handle) {
  C_Status status = C_FAILED;
  while ((status = driver.attempt(query, handle)) == C_FAILED) std::this_thread::yield();
  driver.call(name, [&](C_Device) { return status; });
}

}  // namespace

void check_stream_order(Worker& worker, const Driver& driver) {
  Backlog backlog(driver);
  worker.doing("two uploads to one place and a download, then synchronize_stream");
  if (backlog.is_awaited_by([&] { backlog.queue.synchronize(); })) return;
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  driver.call("synchronize_device", driver.table().synchronize_device);
  throw DeviceFault(backlog.has_landed() ? "returns from synchronize_stream before the work is done"
                                         : "does not run a stream's work in order");
}

void check_stream_queries(Worker& worker, const Driver& driver) {
  Backlog backlog(driver);
  const C_DeviceInterface& table = driver.table();
  worker.doing("synchronize_device");
  if (!backlog.is_awaited_by([&] { driver.call("synchronize_device", table.synchronize_device); }))
    throw DeviceFault("returns from synchronize_device before the work is done");
  worker.doing("query_stream");
  if (table.query_stream && !backlog.is_awaited_by([&] {
        poll_until_done(driver, "query_stream", table.query_stream, backlog.queue.get());
      }))
    throw DeviceFault("says in query_stream that unfinished work is done");
}

void check_queued_copies(Worker& worker, const Driver& driver) {
  need(driver.table().create_stream, "streams");
  const Queue queue(driver);
  const C_DeviceInterface& table = driver.table();
  need(table.async_memory_copy_h2d || table.async_memory_copy_d2h || table.async_memory_copy_d2d,
       "queued copies");
  const auto with = [&](const char* name, auto callback, Block::Space to, Block::Space from) {
    if (!callback) return;
    check_copy(worker, name, driver, to, driver, from,
               [&](char* dst, const char* src, size_t size) {
                 driver.call(name, callback, queue.get(), dst, src, size);
                 queue.synchronize();
               });
  };
  for (const Block::Space host : {Block::kHost, Block::kPinned}) {
    with("async_memory_copy_h2d", table.async_memory_copy_h2d, Block::kDevice, host);
    with("async_memory_copy_d2h", table.async_memory_copy_d2h, host, Block::kDevice);
  }
  with("async_memory_copy_d2d", table.async_memory_copy_d2d, Block::kDevice, Block::kDevice);
}

void check_stream_allocation(Worker& worker, const Driver& driver) {
  const PD_DeviceExtension& extension = driver.extension();
  need(extension.stream_allocate, "stream_allocate/allocate_async");
  need(driver.table().create_stream, "streams");
  const Queue queue(driver);
  std::map<size_t, void*> blocks{{1, {}}, {100, {}}, {512, {}}, {4097, {}}, {1 << 20, {}}};
  worker.doing("stream_allocate");
  for (auto& [size, data] : blocks) {
    driver.call("stream_allocate", extension.stream_allocate, queue.get(), &data, size);
    if (reinterpret_cast<uintptr_t>(data) % 16 != 0)
      throw DeviceFault("gives a block that is not aligned to 16 bytes");
  }
  queue.synchronize();
  for (const auto& [size, data] : blocks) driver.write(data, pattern(size, size));
  for (const auto& [size, data] : blocks) {
    if (driver.read(data, size) != pattern(size, size))
      throw DeviceFault("gives blocks that overlap");
    driver.call("stream_deallocate", extension.stream_deallocate, queue.get(), data, size);
  }
}

void check_events(Worker& worker, const Driver& driver) {
  Backlog backlog(driver);
  const Marker marker(driver);
  worker.doing("record_event after queued copies, then synchronize_event");
  if (!backlog.is_awaited_by([&] {
        marker.record(backlog.queue);
        marker.synchronize();
      }))
    throw DeviceFault("signals an event early", "synchronize_event returned before the work.");
  worker.doing("record_event after queued copies, then query_event");
  const auto query = driver.table().query_event;
  if (query && !backlog.is_awaited_by([&] {
        marker.record(backlog.queue);
        poll_until_done(driver, "query_event", query, marker.get());
      }))
    throw DeviceFault("signals an event early", "query_event said yes before the work was done.");
}

void check_event_waits(Worker& worker, const Driver& driver) {
  need(driver.table().create_stream, "streams");
  need(driver.table().stream_wait_event, "stream_wait_event/wait_event");
  try {
    check_events(worker, driver);
  } catch (const DeviceFault&) {
    throw NoVerdict(Status::kUnchecked, "the check of events failed");
  }
  Backlog backlog(driver);
  const Queue idle(driver);
  const Marker marker(driver);
  for (const bool records_again : {false, true}) {
    worker.doing("an upload on one stream, and its download on another that waits for it");
    for (size_t round = 0; round < kRounds; ++round) {
      backlog.send();
      marker.record(backlog.queue);
      driver.call("stream_wait_event", driver.table().stream_wait_event, backlog.other.get(),
                  marker.get());
      if (records_again) marker.record(idle);
      backlog.receive(backlog.other);
      backlog.other.synchronize();
      if (!backlog.has_landed()) {
        throw DeviceFault(records_again ? "drops a queued wait when its event is recorded again"
                                        : "does not wait in stream_wait_event");
      }
      backlog.queue.synchronize();
    }
  }
}

}  // namespace check
