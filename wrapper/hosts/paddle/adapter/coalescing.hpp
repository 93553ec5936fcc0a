// Finding out where Paddle's batches of sends and receives start and end.
#ifndef PDPLUG_HOSTS_PADDLE_ADAPTER_COALESCING_HPP
#define PDPLUG_HOSTS_PADDLE_ADAPTER_COALESCING_HPP

namespace pd::paddle_adapter {

// `batch_isend_irecv` calls its process group's StartCoalescing and EndCoalescing. For a custom
// device those do nothing, so the slots `xccl_group_start` and `xccl_group_end` are never reached.
// This makes them start and end a batch, by editing the class's table of virtual functions. It does
// nothing in a release that lacks them. Call it once, before any process group is in use.
void follow_paddles_batches();

}  // namespace pd::paddle_adapter

#endif
