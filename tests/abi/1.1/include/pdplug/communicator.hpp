// Collectives between the devices of several processes. The rules are in communicator.h.
#ifndef PDPLUG_COMMUNICATOR_HPP
#define PDPLUG_COMMUNICATOR_HPP

#include <pdplug/tensor.hpp>

#include <array>
#include <memory>
#include <vector>

namespace pd {

// One device's membership of a group of ranks. Move-only. Any thread may use it, one at a time.
// Destroying it waits for its queued work, for at most the timeout.
class Communicator {
 public:
  // One rank makes it, and the program takes these bytes to the others.
  using Id = std::array<unsigned char, PD_COMMUNICATOR_ID_BYTES>;
  static Id make_id(Place place) {
    Id id{};
    checked(PD_PlaceMakeCommunicatorId, place.handle(), id.data());
    return id;
  }

  // A tensor to send or receive, which it borrows, and the rank at the other end.
  struct Message {
    TensorRef tensor;
    int32_t peer;
  };

  // Blocks until every rank has joined. The timeout also limits each collective.
  Communicator(Place place, const Id& id, int32_t rank, int32_t rank_count, double timeout_seconds)
      : handle_(checked(PD_NewCommunicator, place.handle(), id.data(), rank, rank_count,
                        timeout_seconds)) {}

  PD_Communicator* handle() const { return handle_.get(); }

  // These two may be called while another thread uses the communicator.
  void abort() const { checked(PD_CommunicatorAbort, handle()); }
  void check() const { checked(PD_CommunicatorCheck, handle()); }

  // These queue their work on the current stream.
  void all_reduce(TensorRef out, TensorRef in, PD_ReduceOp op = PD_REDUCE_SUM) const {
    checked(PD_CommunicatorAllReduce, handle(), out.handle(), in.handle(), op);
  }
  void all_gather(TensorRef out, TensorRef in) const {
    checked(PD_CommunicatorAllGather, handle(), out.handle(), in.handle());
  }
  void reduce_scatter(TensorRef out, TensorRef in, PD_ReduceOp op = PD_REDUCE_SUM) const {
    checked(PD_CommunicatorReduceScatter, handle(), out.handle(), in.handle(), op);
  }
  void broadcast(TensorRef tensor, int32_t root) const {
    checked(PD_CommunicatorBroadcast, handle(), tensor.handle(), root);
  }
  void all_to_all(TensorRef out, TensorRef in) const {
    checked(PD_CommunicatorAllToAll, handle(), out.handle(), in.handle());
  }
  void send_and_receive(Span<Message> sends, Span<Message> receives) const {
    std::vector<PD_Tensor*> tensors;
    std::vector<int32_t> peers;
    for (const Span<Message> side : {sends, receives}) {
      for (const Message& message : side) {
        tensors.push_back(message.tensor.handle());
        peers.push_back(message.peer);
      }
    }
    checked(PD_CommunicatorSendAndReceive, handle(), tensors.data(), peers.data(), sends.size(),
            tensors.data() + sends.size(), peers.data() + sends.size(), receives.size());
  }

 private:
  struct Delete {
    void operator()(PD_Communicator* communicator) const { PD_DeleteCommunicator(communicator); }
  };
  std::unique_ptr<PD_Communicator, Delete> handle_;
};

}  // namespace pd

#endif
