#include "adapter/messages.hpp"

#include <pdplug/stream.hpp>

#include <algorithm>
#include <map>

namespace pd::paddle_adapter {
namespace {

C_DeviceInterface plain_event_callbacks{};

// The messages of one communicator on one stream.
struct Exchange {
  void queue() const {
    const StreamScope on_stream({rank->place, stream});
    rank->communicator.send_and_receive(sends, receives);
  }

  const Rank* rank;
  PD_Stream stream;
  std::vector<Tensor> tensors;  // which the messages borrow
  std::vector<Communicator::Message> sends;
  std::vector<Communicator::Message> receives;
};

struct Batch {
  Exchange& exchange_of(const Rank& rank, PD_Stream stream) {
    for (Exchange& exchange : exchanges) {
      if (exchange.rank == &rank && exchange.stream == stream) return exchange;
    }
    return exchanges.emplace_back(Exchange{&rank, stream, {}, {}, {}});
  }

  int depth = 0;
  std::vector<Exchange> exchanges;
  // The events that were recorded after a held message. They are recorded again once it is queued.
  std::map<C_Event, std::pair<C_Device_st, C_Stream>> early_events;
};

// A plain pointer, since Paddle destroys events at exit, after the thread's objects have gone.
thread_local Batch* open_batch = nullptr;

void queue_batch(Batch& batch) {
  auto early_events = std::exchange(batch.early_events, {});
  for (const Exchange& exchange : std::exchange(batch.exchanges, {})) exchange.queue();
  for (auto& [event, where] : early_events) {
    if (plain_event_callbacks.record_event(&where.first, where.second, event) != C_SUCCESS)
      fail(PD_ERROR_DEVICE, "record_event failed after a batch of messages: ", glue::last_message);
  }
}

bool is_early(C_Event event) { return open_batch && open_batch->early_events.count(event) > 0; }

C_Status record_event(C_Device device, C_Stream stream, C_Event event) {
  if (open_batch) {
    const std::vector<Exchange>& held = open_batch->exchanges;
    open_batch->early_events.erase(event);
    if (std::any_of(held.begin(), held.end(), [&](auto& each) { return each.stream == stream; }))
      open_batch->early_events[event] = {*device, stream};
  }
  return plain_event_callbacks.record_event(device, stream, event);
}

C_Status destroy_event(C_Device device, C_Event event) {
  if (open_batch) open_batch->early_events.erase(event);
  return plain_event_callbacks.destroy_event(device, event);
}

C_Status query_event(C_Device device, C_Event event) {
  return is_early(event) ? C_FAILED : plain_event_callbacks.query_event(device, event);
}

C_Status synchronize_event(C_Device device, C_Event event) {
  if (is_early(event)) run_or_throw(queue_held_messages);
  return plain_event_callbacks.synchronize_event(device, event);
}

C_Status stream_wait_event(C_Device device, C_Stream stream, C_Event event) {
  if (is_early(event)) run_or_throw(queue_held_messages);
  return plain_event_callbacks.stream_wait_event(device, stream, event);
}

}  // namespace

void start_batch() {
  if (!open_batch) open_batch = new Batch();
  ++open_batch->depth;
}

void end_batch() {
  if (!open_batch || --open_batch->depth > 0) return;
  const std::unique_ptr<Batch> batch(std::exchange(open_batch, nullptr));
  queue_batch(*batch);
}

void add_message(const Rank& rank, PD_Stream stream, Direction direction, Tensor tensor,
                 size_t peer) {
  Batch alone;
  Exchange& exchange = (open_batch ? *open_batch : alone).exchange_of(rank, stream);
  (direction == Direction::kSend ? exchange.sends : exchange.receives)
      .push_back({exchange.tensors.emplace_back(std::move(tensor)), static_cast<int32_t>(peer)});
  queue_batch(alone);
}

void queue_held_messages() {
  if (open_batch) queue_batch(*open_batch);
}

void order_events_after_messages(C_DeviceInterface& table) {
  plain_event_callbacks = table;
  table.record_event = record_event;
  table.destroy_event = destroy_event;
  table.query_event = query_event;
  table.synchronize_event = synchronize_event;
  if (table.stream_wait_event) table.stream_wait_event = stream_wait_event;
}

}  // namespace pd::paddle_adapter
