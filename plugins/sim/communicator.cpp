#include "sim/communicator.hpp"

#include <pdplug/error.hpp>

#include "sim/collectives.hpp"
#include "sim/controls.hpp"
#include "sim/reduction.hpp"

namespace sim {
namespace {

std::shared_ptr<char> resolve_or_null(Memory& memory, const void* address, size_t bytes) {
  return bytes > 0 ? memory.resolve(address, 0, static_cast<int64_t>(bytes)) : nullptr;
}

}  // namespace

Communicator::Communicator(const void* id, int rank, int rank_count, double timeout_seconds)
    : state_(std::make_shared<State>(id, rank, rank_count, timeout_seconds)) {}

void Communicator::abort() {
  state_->is_aborted = true;
  state_->channels.fail_all("rank " + std::to_string(state_->channels.rank()) +
                            " has aborted its communicator");
}

void Communicator::launch(Stream& stream, std::function<void(Channels&)> work) {
  maybe_fail("launch");
  stream.launch([state = state_, work = std::move(work)] {
    Channels& channels = state->channels;
    try {
      channels.check();
      if (state->is_running.exchange(true))
        pd::fail(PD_ERROR_DEVICE, "two streams run collectives of one communicator at once");
      work(channels);
      state->is_running = false;
    } catch (const std::exception& error) {
      channels.fail_all("rank " + std::to_string(channels.rank()) + " failed: " + error.what());
      if (!state->is_aborted) throw;
    }
  });
}

void Communicator::queue(Stream& stream, const Operation& operation, void* dst, const void* src) {
  state_->channels.check();
  if (operation.dtype != PD_DTYPE_UNDEFINED) find_reduction(operation.dtype, operation.op);
  launch(stream, [&memory = stream.memory(), operation, dst, src](Channels& channels) {
    const auto size_with_parts_in = [&](Operation::Kind kind) {
      const bool has_parts = operation.kind == kind || operation.kind == Operation::kAllToAll;
      return operation.bytes * (has_parts ? channels.rank_count() : 1);
    };
    const auto to = resolve_or_null(memory, dst, size_with_parts_in(Operation::kAllGather));
    const auto from = resolve_or_null(memory, src, size_with_parts_in(Operation::kReduceScatter));
    run_collective(channels, operation, to.get(), from.get());
  });
}

void Communicator::queue_messages(Stream& stream, pd::Span<PD_Message> sends,
                                  pd::Span<PD_Message> receives) {
  state_->channels.check();
  launch(stream, [&memory = stream.memory(), sends = sends.to_vector(),
                  receives = receives.to_vector()](Channels& channels) {
    std::vector<std::shared_ptr<char>> held;
    const auto resolved = [&](std::vector<PD_Message> messages) {
      for (PD_Message& each : messages)
        each.data = held.emplace_back(resolve_or_null(memory, each.data, each.bytes)).get();
      return messages;
    };
    exchange_messages(channels, resolved(sends), resolved(receives));
  });
}

}  // namespace sim
