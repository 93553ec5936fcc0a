// A communicator, and the plugin's collectives on it, in order with other work and with each other.
#pragma once

#include <pdplug/communicator.h>

#include "collectives/watchdog.hpp"
#include "core/tensor.hpp"

namespace pdplug {

using Communicator = ::PD_Communicator;

// The tensors for each side of send_and_receive, with the rank at the other end of each.
struct Messages {
  std::vector<Tensor> tensors;
  std::vector<int32_t> peers;
};

inline bool has_collectives(const Device& device) {
  return device.extension().create_communicator != nullptr;
}

void make_communicator_id(Device& device, void* id);

}  // namespace pdplug

struct PD_Communicator {
 public:
  using Tensor = pdplug::Tensor;

  PD_Communicator(pdplug::Device& device, const void* id, int32_t rank, int32_t rank_count,
                  double timeout_seconds);
  PD_Communicator(const PD_Communicator&) = delete;
  PD_Communicator& operator=(const PD_Communicator&) = delete;
  ~PD_Communicator();

  // Fails in a child of fork, where the watchdog's thread does not exist.
  pdplug::Watchdog& watchdog();

  // These take tensors as the plugin does: checked, dense, and not overlapping. operations.hpp has
  // the forms for any others. A reduction that the plugin refuses gives false.
  bool try_all_reduce(const Tensor& dst, const Tensor& src, PD_ReduceOp op);
  bool try_reduce_scatter(const Tensor& dst, const Tensor& src, PD_ReduceOp op);
  void all_gather(const Tensor& dst, const Tensor& src);
  void broadcast(const Tensor& tensor, int32_t root);
  void all_to_all(const Tensor& dst, const Tensor& src);
  void send_and_receive(const pdplug::Messages& sends, const pdplug::Messages& receives);

  // How many collectives the plugin has been given.
  uint64_t queued_count() const { return queued_count_; }

  pdplug::Device& device;
  const int32_t rank;
  const int32_t rank_count;

 private:
  struct Work {
    const char* name;
    pdplug::Span<const Tensor> written;
    pdplug::Span<const Tensor> read;
    bool may_be_refused = false;
  };

  template <class Callback, class... Args>
  bool queue(const Work& work, Callback callback, Args... args);
  bool queue_on(const Work& work, pdplug::Stream& stream, const pdplug::Watchdog::Enqueue& enqueue);

  std::shared_ptr<pdplug::Watchdog> watchdog_;
  // Where the latest collective was queued. The next waits for it, even on another stream.
  std::shared_ptr<pdplug::Stream> last_stream_;
  uint64_t last_ticket_ = 0;
  uint64_t queued_count_ = 0;
};
