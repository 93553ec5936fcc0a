// A simulated communicator, which queues collectives on streams.
#pragma once

#include <pdplug/span.hpp>

#include "sim/channels.hpp"
#include "sim/stream.hpp"

namespace sim {

class Communicator {
 public:
  Communicator(const void* id, int rank, int rank_count, double timeout_seconds);

  // Its queued work then ends with no failure and no result, as NCCL's does. The other ranks'
  // fails.
  void abort();

  // These throw if the communicator has failed on any rank. The addresses are the device's.
  void check() { state_->channels.check(); }
  void queue(Stream& stream, const Operation& operation, void* dst, const void* src);
  void queue_messages(Stream& stream, pd::Span<PD_Message> sends, pd::Span<PD_Message> receives);

 private:
  // Queued work shares this, as it may outlast the communicator if the host misbehaves.
  struct State {
    State(const void* id, int rank, int rank_count, double timeout_seconds)
        : channels(id, rank, rank_count, timeout_seconds) {}

    Channels channels;
    std::atomic<bool> is_aborted{false};
    std::atomic<bool> is_running{false};
  };

  void launch(Stream& stream, std::function<void(Channels&)> work);

  std::shared_ptr<State> state_;
};

}  // namespace sim
