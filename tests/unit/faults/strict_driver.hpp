// What the strict devices keep, and how each of their callbacks begins.
#ifndef PDPLUG_TESTS_UNIT_FAULTS_STRICT_DRIVER_HPP
#define PDPLUG_TESTS_UNIT_FAULTS_STRICT_DRIVER_HPP

#include <deque>
#include <map>
#include <mutex>
#include <set>

#include "faults/injection.hpp"

namespace faults::strict {

struct Work {
  std::function<void()> run;
  std::vector<const void*> addresses;
};

struct Queue {
  std::deque<Work> waiting;
  size_t done = 0;

  size_t end() const { return done + waiting.size(); }
  void run_until(size_t position) {
    for (; done < position; ++done, waiting.pop_front()) waiting.front().run();
  }
};

struct Stream {
  std::shared_ptr<Queue> queue = std::make_shared<Queue>();
  std::unique_ptr<Queue> captured;  // takes the work instead, during a capture
};

struct Event {
  std::shared_ptr<Queue> queue = std::make_shared<Queue>();
  size_t position = 0;
};

struct Communicator {
  bool is_aborted = false;
};

struct Driver {
  std::recursive_mutex mutex;  // a communicator's watchdog calls from a thread of its own
  std::set<int> started;
  std::map<const char*, size_t> blocks;
  std::set<Stream*> streams;
  std::set<Event*> events;
  std::set<Queue*> graphs;
  std::set<Communicator*> communicators;
  std::multimap<int, std::shared_ptr<Queue>> queues;  // by device; they outlive their streams
  bool is_capturing = false;
  size_t collective_count = 0;
  std::string misuse;
};
inline Driver driver;
inline thread_local int current_device = 0;

inline void expect_use(bool right, const char* misuse) {
  const std::lock_guard lock(driver.mutex);
  if (!right && driver.misuse.empty()) driver.misuse = misuse;
}

// The runtime may recover from a failure of a callback that is `optional`, and from any during a
// capture, since it can do without the graph.
struct Callback : Unwatched {
  explicit Callback(const char* name, bool optional = false) {
    if (callback_is_due(name, optional || driver.is_capturing))
      throw std::runtime_error(kCallbackFailure);
  }
  std::lock_guard<std::recursive_mutex> lock{driver.mutex};
};
#define CALLBACK(optional)                     \
  const Callback callback(__func__, optional); \
  expect_use(current_device == id, "a callback ran while another device was current")

inline Queue& queue_of(Stream* stream) {
  pd::require(driver.streams.count(stream), "a dead stream was used");
  return stream->captured ? *stream->captured : *stream->queue;
}

// This destroys even if its callback then reports a failure, as the runtime cannot know otherwise.
template <class Object>
void destroy(std::set<Object*>& live, Object* object) {
  const std::lock_guard lock(driver.mutex);
  expect_use(live.erase(object), "a dead handle was destroyed");
  delete object;
}

}  // namespace faults::strict

#endif
