// The torch.distributed backend of a device that has collectives. It has one channel for the
// group's collectives, and one for each direction and tag in which this rank exchanges messages. So
// no message waits for one that goes the other way, or for a rank that has no part in it.
#include <map>

#include "requests.hpp"
#include "work.hpp"

namespace bridge::distributed {
namespace {

using c10d::OpType;

const Tensor& only(const Tensors& list) {
  TORCH_CHECK_VALUE(list.size() == 1, "expected one tensor for each process, got ", list.size());
  return list[0];
}

const Tensors& only(const std::vector<Tensors>& lists) {
  TORCH_CHECK_VALUE(lists.size() == 1, "expected one list of tensors, got ", lists.size());
  return lists[0];
}

class DeviceBackend final : public c10d::Backend {
 public:
  DeviceBackend(c10::intrusive_ptr<c10d::Store> store, int rank, int size, Milliseconds timeout)
      : Backend(rank, size), store_(std::move(store)), timeout_(timeout) {}

  // A program that ends without destroying its group, as after an exception, still sends what the
  // other ranks wait for. But it does not wait for their messages.
  ~DeviceBackend() override {
    for (const auto& [route, channel] : channels_) {
      if (route.to == rank_) channel->abort("the process group was not destroyed");
    }
    shutdown();
  }

  const std::string getBackendName() const override { return "pdplug"; }
  void setTimeout(Milliseconds timeout) override { timeout_ = timeout; }

  void shutdown() override {
    for (const auto& [route, channel] : stop()) channel->close();
  }
  void abort() override {
    for (const auto& [route, channel] : stop()) channel->abort("the process group was aborted");
  }

  bool supportsCoalescing() const override { return true; }
  void startCoalescing() override {
    batch_ = c10::make_intrusive<BatchWork>(rank_);
    batched_messages_.clear();
  }
  WorkPtr endCoalescing() override {
    TORCH_CHECK(batch_, "the group is not coalescing");
    const c10::intrusive_ptr<BatchWork> batch = std::move(batch_);
    for (const auto& [route, messages] : std::exchange(batched_messages_, {}))
      batch->add(queue(OpType::COALESCED, messages, route));
    return batch;
  }
  WorkPtr add_to_batch(WorkPtr work) {
    if (batch_) batch_->add(work);
    return work;
  }

  WorkPtr broadcast(Tensors& tensors, const c10d::BroadcastOptions& options) override {
    return queue(OpType::BROADCAST,
                 broadcast_request(only(tensors), checked_rank(options.rootRank)));
  }
  WorkPtr allreduce(Tensors& tensors, const c10d::AllreduceOptions& options) override {
    return queue(OpType::ALLREDUCE, all_reduce_request(tensors, tensors, options.reduceOp));
  }
  WorkPtr allreduce_coalesced(Tensors& tensors,
                              const c10d::AllreduceCoalescedOptions& options) override {
    return allreduce(tensors, options);
  }
  WorkPtr reduce(Tensors& tensors, const c10d::ReduceOptions& options) override {
    const Tensor& mine = only(tensors);
    const Tensor out = is_root(options.rootRank) ? mine : mine.new_empty(mine.sizes());
    return queue(OpType::REDUCE, all_reduce_request({out}, {mine}, options.reduceOp));
  }
  WorkPtr barrier(const c10d::BarrierOptions& options) override {
    const auto index =
        static_cast<c10::DeviceIndex>(options.device_ids.empty() ? -1 : options.device_ids.front());
    const Tensor token = new_tensor({kDeviceType, checked_index(index)}, at::kFloat, {1}).zero_();
    return queue(OpType::BARRIER, all_reduce_request({token}, {token}, c10d::ReduceOp()));
  }

  WorkPtr _allgather_base(Tensor& output, Tensor& input, const c10d::AllgatherOptions&) override {
    return queue(OpType::_ALLGATHER_BASE, all_gather_request({output}, {input}));
  }
  WorkPtr allgather_into_tensor_coalesced(Tensors& outputs, Tensors& inputs,
                                          const c10d::AllgatherOptions&) override {
    return queue(OpType::COALESCED, all_gather_request(outputs, inputs));
  }
  WorkPtr allgather(std::vector<Tensors>& outputs, Tensors& inputs,
                    const c10d::AllgatherOptions&) override {
    return queue(OpType::ALLGATHER,
                 exchange_request(one_for_each_rank(only(outputs)),
                                  one_for_each_rank(Tensors(size_, only(inputs)))));
  }

  WorkPtr _reduce_scatter_base(Tensor& output, Tensor& input,
                               const c10d::ReduceScatterOptions& options) override {
    return queue(OpType::_REDUCE_SCATTER_BASE,
                 reduce_scatter_request({output}, {input}, options.reduceOp));
  }
  WorkPtr reduce_scatter_tensor_coalesced(Tensors& outputs, Tensors& inputs,
                                          const c10d::ReduceScatterOptions& options) override {
    return queue(OpType::COALESCED, reduce_scatter_request(outputs, inputs, options.reduceOp));
  }
  WorkPtr reduce_scatter(Tensors& outputs, std::vector<Tensors>& inputs,
                         const c10d::ReduceScatterOptions& options) override {
    const Tensors parts = one_for_each_rank(only(inputs)).tensors;
    return queue(OpType::REDUCE_SCATTER,
                 reduce_parts_request(only(outputs), parts, rank_, options.reduceOp));
  }

  WorkPtr gather(std::vector<Tensors>& outputs, Tensors& inputs,
                 const c10d::GatherOptions& options) override {
    const Messages received =
        is_root(options.rootRank) ? one_for_each_rank(only(outputs)) : Messages();
    return queue(OpType::GATHER,
                 exchange_request(received, {{only(inputs)}, {checked_rank(options.rootRank)}}));
  }
  // This overrides a function that PyTorch 2.13 lacks.
  WorkPtr gather_single(Tensor& output, Tensor& input, const c10d::GatherOptions& options) {
    std::vector<Tensors> outputs;
    if (is_root(options.rootRank)) outputs.push_back(output.view({size_, input.numel()}).unbind());
    Tensors inputs{input};
    return gather(outputs, inputs, options);
  }
  WorkPtr scatter(Tensors& outputs, std::vector<Tensors>& inputs,
                  const c10d::ScatterOptions& options) override {
    const Messages sent = is_root(options.rootRank) ? one_for_each_rank(only(inputs)) : Messages();
    return queue(OpType::SCATTER,
                 exchange_request({{only(outputs)}, {checked_rank(options.rootRank)}}, sent));
  }

  WorkPtr alltoall(Tensors& outputs, Tensors& inputs, const c10d::AllToAllOptions&) override {
    return queue(OpType::ALLTOALL,
                 exchange_request(one_for_each_rank(outputs), one_for_each_rank(inputs)));
  }
  WorkPtr alltoall_base(Tensor& output, Tensor& input, std::vector<int64_t>& output_rows,
                        std::vector<int64_t>& input_rows, const c10d::AllToAllOptions&) override {
    c10d::checkSplitSizes(output_rows, output, size_);
    c10d::checkSplitSizes(input_rows, input, size_);
    if (output_rows.empty() && input_rows.empty())
      return queue(OpType::ALLTOALL_BASE, all_to_all_request(output, input));
    const auto split = [&](const Tensor& whole, const std::vector<int64_t>& rows) {
      return one_for_each_rank(rows.empty() ? whole.tensor_split(size_)
                                            : whole.split_with_sizes(rows));
    };
    Request request = exchange_request(split(output, output_rows), split(input, input_rows));
    request.results = {output};
    return queue(OpType::ALLTOALL_BASE, request);
  }

  WorkPtr send(Tensors& tensors, int to, int tag) override {
    return post(OpType::SEND, only(tensors), {rank_, checked_rank(to), tag});
  }
  WorkPtr recv(Tensors& tensors, int from, int tag) override {
    return post(OpType::RECV, only(tensors), {checked_rank(from), rank_, tag});
  }

 private:
  // Names a channel. The ranks of the collectives' one are kEveryRank.
  struct Route {
    int from, to, tag;
    bool operator<(const Route& other) const {
      return std::tie(from, to, tag) < std::tie(other.from, other.to, other.tag);
    }
  };
  static constexpr int kEveryRank = -1;
  using Channels = std::map<Route, std::shared_ptr<Channel>>;

  int checked_rank(int64_t rank) const {
    TORCH_CHECK_VALUE(rank >= 0 && rank < size_, "a group of ", size_, " has no rank ", rank);
    return static_cast<int>(rank);
  }
  bool is_root(int64_t root) const { return checked_rank(root) == rank_; }

  // One message for each rank, in their order.
  Messages one_for_each_rank(const Tensors& tensors) const {
    TORCH_CHECK_VALUE(std::ssize(tensors) == size_, "expected a tensor for each of ", size_,
                      " ranks, got ", tensors.size());
    Messages messages{tensors, std::vector<int32_t>(size_)};
    std::iota(messages.peers.begin(), messages.peers.end(), 0);
    return messages;
  }

  // In a route's communicator the sender is rank 0, and the receiver the last rank.
  Rendezvous rendezvous_for(Route route) const {
    if (route.from == kEveryRank) return {store_, "collectives", rank_, size_, timeout_};
    return {store_,
            c10::str("messages from ", route.from, " to ", route.to, " with tag ", route.tag),
            route.from == rank_ ? 0 : 1, route.from == route.to ? 1 : 2, timeout_};
  }

  std::shared_ptr<Channel> channel_for(Route route, c10::Device device) {
    const std::lock_guard lock(mutex_);
    TORCH_CHECK_WITH(DistBackendError, !is_stopped_, "the process group has been destroyed");
    const auto known = channels_.find(route);
    if (known != channels_.end()) return known->second;
    return channels_.emplace(route, Channel::open(device, rendezvous_for(route))).first->second;
  }

  Channels stop() {
    const std::lock_guard lock(mutex_);
    is_stopped_ = true;
    return channels_;
  }

  WorkPtr queue(OpType type, const Request& request, Route route = {kEveryRank, kEveryRank, 0}) {
    const std::shared_ptr<Channel> channel = channel_for(route, request.device());
    // A program may wait for a collective by synchronizing the device, so none is held back.
    if (route.from == kEveryRank) channel->wait_until_connected();
    return add_to_batch(c10::make_intrusive<QueuedWork>(rank_, type, channel->queue(request)));
  }

  // The messages of a batch that share a route make one call, so a rank may send to itself.
  WorkPtr post(OpType type, const Tensor& tensor, Route route) {
    Request alone;
    Request& request = batch_ ? batched_messages_[route] : alone;
    (type == OpType::SEND ? request.inputs : request.outputs).push_back(tensor);
    request.launch = one_way_launch(route.from == route.to ? 0 : 1);
    return batch_ ? WorkPtr(batch_) : queue(type, alone, route);
  }

  c10::intrusive_ptr<c10d::Store> store_;
  std::atomic<Milliseconds> timeout_;  // for the channels that are opened from now on

  std::mutex mutex_;  // guards these two
  Channels channels_;
  bool is_stopped_ = false;

  // While one thread coalesces, no other may use the group.
  c10::intrusive_ptr<BatchWork> batch_;
  std::map<Route, Request> batched_messages_;
};

c10d::Backend* backend_of(c10d::ProcessGroup& group) {
  for (const c10::Device device : group.getDeviceTypes()) {
    if (device.type() == kDeviceType) return group.getBackend(kDeviceType).get();
  }
  return nullptr;
}

void add_backend(const c10::OperatorHandle&, Stack* stack) {
  const Milliseconds timeout(torch::jit::pop(stack).toInt());
  const auto group = torch::jit::pop(stack).toCustomClass<c10d::ProcessGroup>();
  const c10::intrusive_ptr<c10d::Backend> backend = c10::make_intrusive<DeviceBackend>(
      group->getStore(), group->getRank(), group->getSize(), timeout);
  group->setBackend(kDeviceType, c10d::ProcessGroup::BackendType::CUSTOM, backend);
}

}  // namespace

bool has_our_backend(c10d::ProcessGroup& group) {
  return dynamic_cast<DeviceBackend*>(backend_of(group)) != nullptr;
}

bool needs_staging(c10d::ProcessGroup& group, c10::Device device) {
  if (has_our_backend(group)) return !checked(PD_PlaceHasCollectives, place_of(device));
  const c10d::Backend* backend = backend_of(group);
  return !backend || backend->getBackendName() == "gloo";
}

void join_batch(c10d::ProcessGroup& group, const WorkPtr& work) {
  if (auto* backend = dynamic_cast<DeviceBackend*>(backend_of(group))) backend->add_to_batch(work);
}

TORCH_LIBRARY_FRAGMENT(_pdplug, library) {
  library.def("add_backend(Any process_group, int timeout_ms) -> ()",
              torch::CppFunction::makeFromBoxedFunction<add_backend>());
}

}  // namespace bridge::distributed
