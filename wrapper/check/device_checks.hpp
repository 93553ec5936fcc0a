// The checks of a device's callbacks.
#pragma once

#include <pdplug/span.hpp>

#include "check/driver.hpp"
#include "check/supervisor.hpp"

namespace check {

// The first task has the checks that every other relies on, the kernels' too.
std::vector<Task> device_tasks();

// The rest is for the two files that hold the checks. A check throws a Finding or one of these.
struct Lacks {
  std::string what;
  Status status = Status::kUnsupported;
};

template <class Callback>
void need(Callback callback, const char* name) {
  if (!callback) throw Lacks{std::string("it has no ") + name};
}

// Bytes that differ with `salt` at every position.
std::string pattern(size_t size, size_t salt);

// Memory straight from the driver.
class Block {
 public:
  enum Space { kDevice, kHost, kPinned };  // pinned if the device has any, else the host's

  Block(const Driver& driver, Space space, size_t size);
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block();

  char* data() const { return static_cast<char*>(data_); }
  void write(std::string_view bytes) const;
  std::string read() const;

 private:
  const Driver& driver_;
  Space space_;
  size_t size_;
  void* data_ = nullptr;
  std::string host_;
};

// Tries a copy with odd sizes and offsets. It has finished when `copy` returns.
using Copy = std::function<void(char* to, const char* from, size_t size)>;
void check_copy(Worker& worker, const char* name, const Driver& target, Block::Space to,
                const Driver& source, Block::Space from, const Copy& copy);

void check_stream_order(Worker& worker, const Driver& driver);
void check_stream_queries(Worker& worker, const Driver& driver);
void check_queued_copies(Worker& worker, const Driver& driver);
void check_stream_allocation(Worker& worker, const Driver& driver);
void check_events(Worker& worker, const Driver& driver);
void check_event_waits(Worker& worker, const Driver& driver);

// An owned stream and an owned event.
class Queue {
 public:
  explicit Queue(const Driver& driver);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue();

  C_Stream get() const { return stream_; }
  void synchronize() const;

 private:
  const Driver& driver_;
  C_Stream stream_ = nullptr;
};

class Marker {
 public:
  explicit Marker(const Driver& driver);
  Marker(const Marker&) = delete;
  Marker& operator=(const Marker&) = delete;
  ~Marker() { driver_.attempt(driver_.table().destroy_event, event_); }

  C_Event get() const { return event_; }
  void record(const Queue& queue) const;
  void synchronize() const;

 private:
  const Driver& driver_;
  C_Event event_ = nullptr;
};

}  // namespace check
