#include "collectives/communicator.hpp"

#include <cstring>

#include "device/stream_set.hpp"
#include "device/tracked_storage.hpp"
#include "trace/trace.hpp"

namespace pdplug {
namespace {

void start_for_collectives(Device& device) {
  if (!has_collectives(device)) fail(PD_ERROR_UNSUPPORTED, device.name, " has no collectives");
  device.start();
}

size_t byte_count(const Tensor& tensor) {
  return static_cast<size_t>(tensor.numel() * tensor.element_size());
}

size_t byte_count(Span<const Tensor> tensors) {
  size_t bytes = 0;
  for (const Tensor& tensor : tensors) bytes += byte_count(tensor);
  return bytes;
}

std::vector<PD_Message> native_messages(const Messages& messages) {
  std::vector<PD_Message> native;
  native.reserve(messages.tensors.size());
  for (const Tensor& tensor : messages.tensors)
    native.push_back({tensor.data(), byte_count(tensor), messages.peers[native.size()]});
  return native;
}

// One message for each rank, of `bytes` each.
std::vector<PD_Message> equal_parts(const Tensor& tensor, size_t bytes, int32_t rank_count) {
  std::vector<PD_Message> parts;
  parts.reserve(rank_count);
  for (int32_t peer = 0; peer < rank_count; ++peer)
    parts.push_back({tensor.data() + peer * bytes, bytes, peer});
  return parts;
}

}  // namespace

void make_communicator_id(Device& device, void* id) {
  start_for_collectives(device);
  std::memset(id, 0, PD_COMMUNICATOR_ID_BYTES);
  device.call("make_communicator_id", device.extension().make_communicator_id, id);
}

}  // namespace pdplug

PD_Communicator::PD_Communicator(pdplug::Device& device, const void* id, int32_t rank,
                                 int32_t rank_count, double timeout_seconds)
    : device(device), rank(rank), rank_count(rank_count) {
  using pdplug::fail;
  if (rank_count < 1)
    fail(PD_ERROR_INVALID_ARGUMENT, "a communicator needs at least one rank, not ", rank_count);
  if (rank < 0 || rank >= rank_count)
    fail(PD_ERROR_INVALID_ARGUMENT, "the rank is ", rank, ", but must be 0 to ", rank_count - 1);
  if (!(timeout_seconds > 0)) {
    fail(PD_ERROR_INVALID_ARGUMENT, "the timeout is ", timeout_seconds,
         " seconds, but must be above 0");
  }
  pdplug::start_for_collectives(device);
  watchdog_ = pdplug::Watchdog::create(device, id, rank, rank_count, timeout_seconds);
}

// In a child of fork the parent's list of watchdogs keeps this one, so nothing of it is touched.
PD_Communicator::~PD_Communicator() {
  if (!device.lost_to_fork()) watchdog_->close();
}

pdplug::Watchdog& PD_Communicator::watchdog() {
  device.start();
  return *watchdog_;
}

template <class Callback, class... Args>
bool PD_Communicator::queue(const Work& work, Callback callback, Args... args) {
  pdplug::Stream& stream = device.streams().current();
  const auto enqueue = [&](PD_NativeCommunicator native) {
    return device.attempt(callback, stream.native(), native, args...);
  };
  return queue_on(work, stream, std::cref(enqueue));
}

bool PD_Communicator::queue_on(const Work& work, pdplug::Stream& stream,
                               const pdplug::Watchdog::Enqueue& enqueue) {
  using namespace pdplug;
  trace::Time begin;
  const auto for_each_access = [&](auto&& visit) {
    for (const Tensor& tensor : work.read) visit(*tensor.storage(), Access::kRead);
    for (const Tensor& tensor : work.written) visit(*tensor.storage(), Access::kWrite);
  };
  bool queued = false;
  queue_in_order(stream, for_each_access, [&] {
    if (last_stream_) last_stream_->order_before(last_ticket_, &stream);
    if (trace::is_on()) begin = trace::begin_work(stream);
    queued = watchdog_->watch(stream, work.name, work.may_be_refused, enqueue);
  });
  if (!queued) return false;
  ++queued_count_;
  last_stream_ = stream.shared_from_this();
  last_ticket_ = stream.submitted();
  if (trace::is_on()) {
    trace::add_collective(work.name, device, rank, rank_count,
                          std::max(byte_count(work.read), byte_count(work.written)), begin);
  }
  return true;
}

bool PD_Communicator::try_all_reduce(const Tensor& dst, const Tensor& src, PD_ReduceOp op) {
  return queue({"all_reduce", {&dst, 1}, {&src, 1}, true}, device.extension().all_reduce,
               dst.data(), src.data(), static_cast<size_t>(dst.numel()), dst.dtype(), op);
}

bool PD_Communicator::try_reduce_scatter(const Tensor& dst, const Tensor& src, PD_ReduceOp op) {
  return queue({"reduce_scatter", {&dst, 1}, {&src, 1}, true}, device.extension().reduce_scatter,
               dst.data(), src.data(), static_cast<size_t>(dst.numel()), dst.dtype(), op);
}

void PD_Communicator::all_gather(const Tensor& dst, const Tensor& src) {
  queue({"all_gather", {&dst, 1}, {&src, 1}}, device.extension().all_gather, dst.data(), src.data(),
        pdplug::byte_count(src));
}

void PD_Communicator::broadcast(const Tensor& tensor, int32_t root) {
  Work work{"broadcast", {}, {}};
  (rank == root ? work.read : work.written) = {&tensor, 1};
  queue(work, device.extension().broadcast, tensor.data(), pdplug::byte_count(tensor), root);
}

void PD_Communicator::all_to_all(const Tensor& dst, const Tensor& src) {
  const Work work{"all_to_all", {&dst, 1}, {&src, 1}};
  const size_t bytes = pdplug::byte_count(src) / rank_count;
  if (const auto callback = device.extension().all_to_all) {
    queue(work, callback, dst.data(), src.data(), bytes);
    return;
  }
  const std::vector<PD_Message> sends = pdplug::equal_parts(src, bytes, rank_count);
  const std::vector<PD_Message> receives = pdplug::equal_parts(dst, bytes, rank_count);
  queue(work, device.extension().send_and_receive, sends.data(), sends.size(), receives.data(),
        receives.size());
}

void PD_Communicator::send_and_receive(const pdplug::Messages& sends,
                                       const pdplug::Messages& receives) {
  const std::vector<PD_Message> out = pdplug::native_messages(sends);
  const std::vector<PD_Message> in = pdplug::native_messages(receives);
  queue({"send_and_receive", receives.tensors, sends.tensors}, device.extension().send_and_receive,
        out.data(), out.size(), in.data(), in.size());
}
