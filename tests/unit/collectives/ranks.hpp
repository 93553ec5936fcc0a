// Groups of ranks on sim, all in this process.
#ifndef PDPLUG_TESTS_UNIT_COLLECTIVES_RANKS_HPP
#define PDPLUG_TESTS_UNIT_COLLECTIVES_RANKS_HPP

#include <functional>
#include <thread>

#include "support/support.hpp"

namespace support {

// So long that no test reaches it, however busy the machine is.
constexpr double kAmpleTimeout = 120;

inline pd::Place place_of_rank(int rank) { return rank % 2 == 0 ? "sim:0" : "sim:1"; }

// Runs `body(rank)` on a thread for each rank. Returns the message of each one's failure, or "".
inline std::vector<std::string> on_ranks(int count, const std::function<void(int)>& body) {
  std::vector<std::string> failures(count);
  std::vector<std::thread> threads;
  threads.reserve(count);
  for (int rank = 0; rank < count; ++rank) {
    threads.emplace_back([&, rank] {
      try {
        body(rank);
      } catch (const std::exception& error) {
        failures[rank] = error.what();
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  return failures;
}

// Collectives return at once, so one thread can make the calls of all of these ranks. Up to two
// ranks have a device each, and so can use the default streams.
class Ranks {
 public:
  explicit Ranks(int count, double timeout = kAmpleTimeout) : members_(count) {
    const pd::Communicator::Id id = pd::Communicator::make_id("sim:0");
    const auto failures = on_ranks(count, [&](int rank) {
      members_[rank] =
          std::make_unique<pd::Communicator>(place_of_rank(rank), id, rank, count, timeout);
    });
    REQUIRE(failures == std::vector<std::string>(count));
  }

  const pd::Communicator& operator[](int rank) const { return *members_.at(rank); }
  void remove(int rank) { members_.at(rank).reset(); }

 private:
  std::vector<std::unique_ptr<pd::Communicator>> members_;
};

}  // namespace support

#endif
