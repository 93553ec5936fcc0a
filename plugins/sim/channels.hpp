// The simulator's interconnect: from each rank to each other, a queue of chunks in shared memory.
#pragma once

#include <pdplug/device_interface.h>

#include <atomic>
#include <functional>
#include <string>

#include "sim/rendezvous.hpp"

namespace sim {

// What a rank is doing. Each chunk carries its sender's, so ranks that disagree find out at once.
struct Operation {
  enum Kind : int32_t { kAllReduce, kAllGather, kReduceScatter, kBroadcast, kAllToAll, kMessage };

  Kind kind;
  uint64_t bytes;  // of one rank's part
  PD_DataType dtype = PD_DTYPE_UNDEFINED;
  PD_ReduceOp op = PD_REDUCE_SUM;
  int32_t root = 0;
};

// One rank's ends of the queues. One thread at a time may send, receive and wait. Any thread may
// call fail_all() and check().
class Channels {
 public:
  // A queue is small enough to stay in the cache.
  static constexpr size_t kChunkBytes = size_t{128} << 10;
  static constexpr uint32_t kChunksInQueue = 8;
  static constexpr int kMostRanks = 64;

  // Blocks until every rank has joined.
  Channels(const void* id, int rank, int rank_count, double timeout_seconds);
  Channels(const Channels&) = delete;
  Channels& operator=(const Channels&) = delete;
  ~Channels();

  int rank() const { return rank_; }
  int rank_count() const { return rank_count_; }

  bool can_send(int peer) const;
  bool can_receive(int peer) const;

  // These wait for room, or for a chunk. A chunk that is received is valid until release().
  void send(int peer, const Operation& operation, const char* data, size_t bytes);
  const char* receive(int peer, const Operation& operation);
  void release(int peer);

  // Sleeps until `is_ready()`. Throws if the communicator fails first, or if a peer that
  // `is_awaited` has gone.
  void wait(const std::function<bool()>& is_ready, const std::function<bool(int)>& is_awaited);

  // Makes every rank's waits fail, from now on. Only the first reason counts.
  void fail_all(const std::string& reason);
  // Throws that reason, if there is one.
  void check() const;

 private:
  struct Shared;
  struct Queue;

  Queue& queue(int from, int to) const;
  void wake(int rank);
  [[noreturn]] void fail_everywhere(const std::string& reason);

  int rank_;
  int rank_count_;
  size_t bytes_;
  Descriptor file_;  // only for asking which ranks are present
  Shared* shared_;
};

}  // namespace sim
