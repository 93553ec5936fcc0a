#include "adapter/collectives.hpp"

#include <pdplug/detail/paddle_device.hpp>
#include <pdplug/stream.hpp>

#include <charconv>

#include "adapter/coalescing.hpp"
#include "adapter/messages.hpp"

namespace pd::paddle_adapter {
namespace xccl {
namespace {

// Paddle's C_CCLRootId and C_CCLReduceOp.
struct RootId {
  size_t size;
  void* data;
};
enum class ReduceOp : int { kSum, kMean, kMax, kMin, kProduct };

PD_ReduceOp to_runtimes(ReduceOp op) {
  constexpr std::array kOps{PD_REDUCE_SUM, PD_REDUCE_MEAN, PD_REDUCE_MAX, PD_REDUCE_MIN,
                            PD_REDUCE_PRODUCT};
  return kOps.at(static_cast<size_t>(op));
}

bool has_collectives(Place place) { return checked(PD_PlaceHasCollectives, place.handle()); }

// Paddle names no device when it makes a communicator, but makes that device current.
Place current_place() {
  C_Device_st device{};
  require(glue::complete_table.get_device(&device) == C_SUCCESS, "no device is current");
  const Place place = place_of(device.id);
  if (!has_collectives(place)) {
    fail(PD_ERROR_UNSUPPORTED, PD_PlaceGetName(place.handle()),
         " has no collectives, which paddle.distributed needs. Use one process, or run on the CPU "
         "with PADDLE_DISTRI_BACKEND=gloo. To add them to the plugin '",
         glue::plugin_name, "', see collectives.md in pdplug's documentation");
  }
  return place;
}

// Paddle gives this variable to its other backends, but not to a custom device.
double timeout_seconds() {
  const char* setting = std::getenv("PADDLE_PG_TIMEOUT");
  const std::string_view text = setting ? setting : "1800000";
  int64_t milliseconds = 0;
  const char* end = std::from_chars(text.begin(), text.end(), milliseconds).ptr;
  require(end == text.end() && milliseconds > 0, "PADDLE_PG_TIMEOUT is '", text,
          "', but must be a whole number of milliseconds above 0");
  return static_cast<double>(milliseconds) / 1000;
}

template <class Collective>
C_Status queue_collective(const Rank* rank, C_Stream stream, Collective&& collective) {
  return run_or_throw([&] {
    queue_held_messages();
    const StreamScope on_stream({rank->place, stream});
    collective(rank->communicator);
  });
}

C_Status get_comm_name(Rank* rank, char* name) {
  constexpr size_t kPaddlesRoom = 128;
  std::snprintf(name, kPaddlesRoom, "%s", rank->name.c_str());
  return C_SUCCESS;
}

C_Status get_unique_id_size(size_t* size) {
  *size = PD_COMMUNICATOR_ID_BYTES;
  return C_SUCCESS;
}

C_Status get_unique_id(RootId* id) {
  return run_or_throw(
      [&] { checked(PD_PlaceMakeCommunicatorId, current_place().handle(), id->data); });
}

C_Status comm_init_rank(size_t rank_count, RootId* root_id, size_t number, Rank** rank) {
  return run_or_throw([&] {
    const Place place = current_place();
    Communicator::Id id{};
    require(root_id->size == id.size(), "the communicator's id has ", root_id->size, " bytes, not ",
            id.size(), "; every rank must use pdplug's adapter");
    std::memcpy(id.data(), root_id->data, id.size());
    // The name is the same on all the ranks of one group.
    const size_t hash = std::hash<std::string>()({id.begin(), id.end()});
    *rank = new Rank{place, number, rank_count, "pdplug-" + std::to_string(hash),
                     Communicator(place, id, static_cast<int32_t>(number),
                                  static_cast<int32_t>(rank_count), timeout_seconds())};
  });
}

C_Status destroy_comm(Rank* rank) {
  delete rank;
  return C_SUCCESS;
}

C_Status all_reduce(void* in, void* out, size_t count, DataType dtype, ReduceOp op, Rank* rank,
                    C_Stream stream) {
  return queue_collective(rank, stream, [&](const Communicator& group) {
    group.all_reduce(rank->borrow(out, count, dtype), rank->borrow(in, count, dtype),
                     to_runtimes(op));
  });
}

C_Status broadcast(void* data, size_t count, DataType dtype, size_t root, Rank* rank,
                   C_Stream stream) {
  return queue_collective(rank, stream, [&](const Communicator& group) {
    group.broadcast(rank->borrow(data, count, dtype), static_cast<int32_t>(root));
  });
}

// The runtime gives every rank the result, so the others put it in a temporary.
C_Status reduce(void* in, void* out, size_t count, DataType dtype, ReduceOp op, size_t root,
                Rank* rank, C_Stream stream) {
  return queue_collective(rank, stream, [&](const Communicator& group) {
    require(root < rank->rank_count, "reduce: the root is ", static_cast<int32_t>(root),
            ", but the ranks are 0 to ", rank->rank_count - 1);
    const auto length = static_cast<int64_t>(count);
    const Tensor result = root == rank->number ? rank->borrow(out, count, dtype)
                                               : Tensor(rank->place, dtype, Shape(&length, 1));
    group.all_reduce(result, rank->borrow(in, count, dtype), to_runtimes(op));
  });
}

// In this and the next, `count` is that of one rank's part.
C_Status all_gather(void* in, void* out, size_t count, DataType dtype, Rank* rank,
                    C_Stream stream) {
  return queue_collective(rank, stream, [&](const Communicator& group) {
    group.all_gather(rank->borrow(out, count * rank->rank_count, dtype),
                     rank->borrow(in, count, dtype));
  });
}

C_Status reduce_scatter(void* in, void* out, size_t count, DataType dtype, ReduceOp op, Rank* rank,
                        C_Stream stream) {
  return queue_collective(rank, stream, [&](const Communicator& group) {
    group.reduce_scatter(rank->borrow(out, count, dtype),
                         rank->borrow(in, count * rank->rank_count, dtype), to_runtimes(op));
  });
}

C_Status group_start() { return run_or_throw(start_batch); }

C_Status group_end() { return run_or_throw(end_batch); }

template <Direction kDirection>
C_Status send_or_recv(void* data, size_t count, DataType dtype, size_t peer, Rank* rank,
                      C_Stream stream) {
  return run_or_throw(
      [&] { add_message(*rank, stream, kDirection, rank->borrow(data, count, dtype), peer); });
}

// Always as messages: a rank whose own parts are equal cannot tell whether the others' are.
C_Status all_to_all(const void** ins, const size_t* in_counts, const DataType* in_dtypes,
                    void** outs, const size_t* out_counts, const DataType* out_dtypes, size_t,
                    size_t rank_count, Rank* rank, C_Stream stream) {
  return queue_collective(rank, stream, [&](const Communicator& group) {
    std::vector<Tensor> parts;
    parts.reserve(2 * rank_count);
    std::vector<Communicator::Message> sends;
    std::vector<Communicator::Message> receives;
    for (size_t i = 0; i < rank_count; ++i) {
      const auto peer = static_cast<int32_t>(i);
      sends.push_back({parts.emplace_back(rank->borrow(ins[i], in_counts[i], in_dtypes[i])), peer});
      receives.push_back(
          {parts.emplace_back(rank->borrow(outs[i], out_counts[i], out_dtypes[i])), peer});
    }
    group.send_and_receive(sends, receives);
  });
}

template <class... Functions>
std::array<void*, sizeof...(Functions)> as_slots(Functions*... functions) {
  return {reinterpret_cast<void*>(functions)...};
}

// In the order of later_slots.inc.
auto slots() {
  return as_slots(get_comm_name, get_unique_id_size, get_unique_id, comm_init_rank, destroy_comm,
                  all_reduce, broadcast, reduce, all_gather, reduce_scatter, group_start, group_end,
                  &send_or_recv<Direction::kSend>, &send_or_recv<Direction::kReceive>, all_to_all);
}

}  // namespace
}  // namespace xccl

void give_collectives(C_DeviceInterface& table) {
  const auto slots = xccl::slots();
  void** first = table.paddle_only + (glue::kOwnLayout.collectives -
                                      offsetof(C_DeviceInterface, paddle_only) / sizeof(void*));
  if (std::any_of(first, first + slots.size(), [](void* slot) { return slot != nullptr; })) return;
  std::copy(slots.begin(), slots.end(), first);
  if (!xccl::has_collectives(first_place())) return;
  order_events_after_messages(table);
  follow_paddles_batches();
}

void keep_inputs_for_process_group(const Arguments& arguments) {
  const auto communicator_of =
      PD_DETAIL_MANGLED(void*(const PD_DeviceContext*), "_ZNK3phi13CustomContext9xccl_commEv");
  const auto record_stream =
      PD_DETAIL_MANGLED(bool(std::shared_ptr<void>, PD_Stream),
                        "_ZN6paddle6memory12RecordStreamESt10shared_ptrIN3phi10AllocationEEPv");
  if (!communicator_of || !record_stream || !communicator_of(arguments.context())) return;
  PD_Stream stream = PD_DETAIL_PADDLES(PD_DeviceContextGetStream)(arguments.context(), nullptr);
  for (const Arguments::Parameter& parameter : arguments.inputs()) {
    for (const PD_Tensor* input : parameter.tensors) {
      if (void* holder = input ? PD_DETAIL_PADDLES(PD_TensorGetHolder)(input, nullptr) : nullptr)
        record_stream({std::shared_ptr<void>(), holder}, stream);  // a pointer that owns nothing
    }
  }
}

}  // namespace pd::paddle_adapter
