// Sends and receives, which Paddle gives one at a time and the runtime takes in batches.
//
// Two ranks that both send first would wait for each other. So between the start and the end of a
// batch, a thread's messages are held back, and are then queued in one call.
#ifndef PDPLUG_HOSTS_PADDLE_ADAPTER_MESSAGES_HPP
#define PDPLUG_HOSTS_PADDLE_ADAPTER_MESSAGES_HPP

#include "adapter/rank.hpp"

namespace pd::paddle_adapter {

// Each thread has its own batch. These may nest, and only the outermost end counts.
void start_batch();
void end_batch();

enum class Direction : uint8_t { kSend, kReceive };

// Outside a batch, the message is queued at once.
void add_message(const Rank& rank, PD_Stream stream, Direction direction, Tensor tensor,
                 size_t peer);

// Queues what this thread has held back so far, for work that must come after it.
void queue_held_messages();

// Paddle records an event after each message, to wait for it and to know when its memory is free.
// This changes the callbacks in `table` so that such an event comes after a held message too.
void order_events_after_messages(C_DeviceInterface& table);

}  // namespace pd::paddle_adapter

#endif
