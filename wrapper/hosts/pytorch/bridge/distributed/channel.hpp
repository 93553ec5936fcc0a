// A channel is a communicator with a stream of its own. A transfer is one call queued on it.
//
// The runtime orders work by storage, which is too coarse here. A send from one half of a buffer
// would wait for a receive into the other half, and two ranks that did so would wait for ever. So a
// transfer shows the runtime its tensors as foreign memory, and is ordered by events, as on CUDA.
#pragma once

#include <c10/core/Event.h>

#include <condition_variable>
#include <deque>
#include <torch/csrc/distributed/c10d/Store.hpp>

#include "bridge.hpp"

namespace bridge::distributed {

using Tensors = std::vector<Tensor>;
using Handles = c10::ArrayRef<PD_Tensor*>;
using Future = c10::ivalue::Future;
using Milliseconds = std::chrono::milliseconds;
// Calls the communicator, with the handles of a transfer's tensors.
using Launch = std::function<void(PD_Communicator*, Handles outputs, Handles inputs)>;

// What a transfer is to do.
struct Request {
  Tensors outputs;
  Tensors inputs;
  Launch launch;
  Tensors results = {};  // what PyTorch is given, if not the outputs

  c10::Device device() const { return (outputs.empty() ? inputs : outputs).at(0).device(); }
};

// How the ranks of a channel find each other. Rank 0 leaves the communicator's id under `key`.
struct Rendezvous {
  c10::intrusive_ptr<c10d::Store> store;
  std::string key;
  int rank;
  int rank_count;
  Milliseconds timeout;
};

class Transfer;

// Any thread may use a channel. It connects on a thread of its own, because ranks that each send
// before they receive would otherwise all block. Transfers are held back until then.
class Channel : public std::enable_shared_from_this<Channel> {
 public:
  static std::shared_ptr<Channel> open(c10::Device device, const Rendezvous& rendezvous);
  explicit Channel(c10::Device device);
  ~Channel();

  c10::Device device() const { return device_; }
  PD_Stream stream() const { return stream_; }

  void wait_until_connected();
  // The transfer runs after the work that is now on the caller's stream.
  std::shared_ptr<Transfer> queue(const Request& request);
  // Throws if the channel has failed.
  void check();
  // Makes unfinished and later transfers fail.
  void abort(const std::string& cause);
  // Waits for the transfers, for at most the timeout, and leaves the other ranks.
  void close();

 private:
  void connect(const Rendezvous& rendezvous) noexcept;
  std::vector<uint8_t> wait_for_id(const Rendezvous& rendezvous);
  void launch_held_back();

  c10::Device device_;
  PD_Stream stream_;
  std::mutex launching_;  // a communicator takes one call at a time

  std::mutex mutex_;  // guards the rest
  std::condition_variable connected_;
  bool is_connecting_ = true;
  std::deque<std::shared_ptr<Transfer>> held_back_;
  std::shared_ptr<PD_Communicator> communicator_;
  std::exception_ptr failure_;
};

// Any thread may use a transfer. It keeps its tensors' memory from reuse for as long as it must.
class Transfer {
 public:
  Transfer(std::shared_ptr<Channel> channel, const Request& request);
  ~Transfer();

  Channel& channel() const { return *channel_; }
  const Tensors& results() const { return results_; }
  // It has the results once the transfer is on its stream. A wait for it is the current stream's.
  const c10::intrusive_ptr<Future>& future() const { return future_; }

  bool is_done() const;                // also if it has failed
  std::exception_ptr failure() const;  // null if none is known
  void order_current_stream();
  // Waits until it is done. If a timeout above 0 runs out first, this aborts the channel.
  void block_host(Milliseconds timeout);

 private:
  friend class Channel;
  void run(PD_Communicator* communicator);
  void hand_memory_to(PD_Stream stream) noexcept;

  std::shared_ptr<Channel> channel_;
  Launch launch_;
  Tensors results_;
  size_t output_count_;
  std::vector<Handle> foreign_;  // the outputs and then the inputs, as the communicator gets them
  std::mutex mutex_;             // guards owners_
  std::vector<Handle> owners_;   // the same tensors, as the runtime knows them
  c10::Event ready_{kDeviceType};
  c10::Event done_{kDeviceType};
  c10::intrusive_ptr<Future> future_;
};

}  // namespace bridge::distributed
