#include "channel.hpp"

#include <c10/util/ScopeExit.h>

#include <map>
#include <thread>

#include "activity.hpp"

namespace bridge::distributed {
namespace {

c10::Stream current_stream(c10::Device device) {
  return c10::impl::getDeviceGuardImpl(kDeviceType)->getStream(device);
}

std::exception_ptr backend_error(const std::string& message) {
  return std::make_exception_ptr(
      c10::DistBackendError({__func__, __FILE__, static_cast<uint32_t>(__LINE__)}, message));
}

// If there can be no id, the reason takes its place, so that the other ranks need not time out.
void publish_id(PD_Place* place, const Rendezvous& rendezvous) {
  std::vector<uint8_t> id(PD_COMMUNICATOR_ID_BYTES);
  try {
    checked(PD_PlaceMakeCommunicatorId, place, id.data());
  } catch (const c10::Error& error) {
    const std::string reason = error.msg().substr(0, PD_COMMUNICATOR_ID_BYTES - 1);
    id.assign(reason.begin(), reason.end());
  }
  rendezvous.store->set(rendezvous.key, id);
}

// A later group may have the same name and store, and must not find this one's id.
void withdraw_id(const Rendezvous& rendezvous) {
  try {
    rendezvous.store->deleteKey(rendezvous.key);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): not every store can delete
  }
}

}  // namespace

std::shared_ptr<Channel> Channel::open(c10::Device device, const Rendezvous& rendezvous) {
  auto channel = std::make_shared<Channel>(device);
  if (rendezvous.rank == 0) publish_id(place_of(device), rendezvous);
  std::thread([channel, rendezvous] { channel->connect(rendezvous); }).detach();
  return channel;
}

Channel::Channel(c10::Device device)
    : device_(device), stream_(checked(PD_NewStream, place_of(device))) {}

Channel::~Channel() {
  communicator_.reset();
  forget_stream(device_.index(), stream_);
  PD_DeleteStream(place_of(device_), stream_, nullptr);
}

// This polls, because a store's own wait would keep the other threads from using it.
std::vector<uint8_t> Channel::wait_for_id(const Rendezvous& rendezvous) {
  const auto deadline = std::chrono::steady_clock::now() + rendezvous.timeout;
  Milliseconds pause(1);
  while (!rendezvous.store->check({rendezvous.key})) {
    check();
    TORCH_CHECK_WITH(DistBackendError, std::chrono::steady_clock::now() < deadline,
                     "timed out after ", rendezvous.timeout.count(),
                     " ms, waiting for another rank to start ", rendezvous.key);
    std::this_thread::sleep_for(pause);
    pause = std::min(2 * pause, Milliseconds(50));
  }
  std::vector<uint8_t> id = rendezvous.store->get(rendezvous.key);
  TORCH_CHECK_WITH(DistBackendError, id.size() == PD_COMMUNICATOR_ID_BYTES, "cannot start ",
                   rendezvous.key, ": ", std::string(id.begin(), id.end()));
  return id;
}

void Channel::connect(const Rendezvous& rendezvous) noexcept {
  try {
    const std::vector<uint8_t> id = wait_for_id(rendezvous);
    const double seconds = std::chrono::duration<double>(rendezvous.timeout).count();
    const std::shared_ptr<PD_Communicator> joined(
        checked(PD_NewCommunicator, place_of(device_), id.data(), rendezvous.rank,
                rendezvous.rank_count, seconds),
        PD_DeleteCommunicator);
    if (rendezvous.rank == 0) withdraw_id(rendezvous);
    const std::lock_guard lock(mutex_);
    if (failure_) PD_CommunicatorAbort(joined.get(), nullptr);
    communicator_ = joined;
  } catch (const std::exception&) {
    const std::lock_guard lock(mutex_);
    if (!failure_) failure_ = std::current_exception();
  }
  launch_held_back();
}

// No lock is held during a launch, since a future's callback may queue another transfer.
void Channel::launch_held_back() {
  std::unique_lock lock(mutex_);
  while (!held_back_.empty()) {
    std::shared_ptr<Transfer> next = std::move(held_back_.front());
    held_back_.pop_front();
    const std::shared_ptr<PD_Communicator> communicator = communicator_;
    lock.unlock();
    try {
      check();
      next->run(communicator.get());
    } catch (const std::exception&) {
      next->future()->setErrorIfNeeded(std::current_exception());
    }
    next.reset();
    lock.lock();
  }
  is_connecting_ = false;
  connected_.notify_all();
}

void Channel::wait_until_connected() {
  std::unique_lock lock(mutex_);
  connected_.wait(lock, [&] { return !is_connecting_ || failure_; });
}

std::shared_ptr<Transfer> Channel::queue(const Request& request) {
  auto transfer = std::make_shared<Transfer>(shared_from_this(), request);
  std::unique_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  if (is_connecting_) return held_back_.emplace_back(transfer);
  const std::shared_ptr<PD_Communicator> communicator = communicator_;
  lock.unlock();
  TORCH_CHECK_WITH(DistBackendError, communicator, "the process group has been destroyed");
  const std::lock_guard one_at_a_time(launching_);
  transfer->run(communicator.get());
  return transfer;
}

void Channel::check() {
  const std::lock_guard lock(mutex_);
  PD_Status status = C_SUCCESS;
  if (!failure_ && communicator_) PD_CommunicatorCheck(communicator_.get(), &status);
  if (status != C_SUCCESS) failure_ = backend_error(PD_GetLastErrorMessage());
  if (failure_) std::rethrow_exception(failure_);
}

void Channel::abort(const std::string& cause) {
  std::unique_lock lock(mutex_);
  if (!failure_) failure_ = backend_error(cause);
  if (communicator_) PD_CommunicatorAbort(communicator_.get(), nullptr);
  const std::exception_ptr failure = failure_;
  const auto never_launched = std::exchange(held_back_, {});
  lock.unlock();
  connected_.notify_all();
  for (const auto& transfer : never_launched) transfer->future()->setError(failure);
}

void Channel::close() {
  wait_until_connected();
  std::unique_lock lock(mutex_);
  const std::shared_ptr<PD_Communicator> deleted_after_the_lock = std::move(communicator_);
  lock.unlock();
}

Transfer::Transfer(std::shared_ptr<Channel> channel, const Request& request)
    : channel_(std::move(channel)),
      launch_(request.launch),
      results_(request.results.empty() ? request.outputs : request.results),
      output_count_(request.outputs.size()) {
  if (results_.empty()) results_ = request.inputs;  // a future follows the devices of its tensors
  const c10::Device device = channel_->device();
  PD_Place* place = place_of(device);
  const PD_Stream caller = checked(PD_PlaceGetCurrentStream, place);
  // Views of one storage share a row, so that the runtime sees where an output overlaps an input.
  std::map<std::pair<void*, ScalarType>, Handle> rows;
  for (const Tensors* list : {&request.outputs, &request.inputs}) {
    for (const Tensor& tensor : *list) {
      TORCH_CHECK_VALUE(tensor.device() == device, "this process uses the group with ", device,
                        ", but a tensor is on ", tensor.device());
      const PD_Tensor* owner = owners_.emplace_back(handle_of(tensor)).get();
      checked(PD_TensorUseOnStream, owner, caller);
      void* start = tensor.storage().mutable_data();
      const int64_t length =
          static_cast<int64_t>(tensor.storage().nbytes()) / tensor.element_size();
      Handle& row = rows[{start, tensor.scalar_type()}];
      if (!row) {
        row.reset(checked(PD_NewTensorFromMemory, place, checked(PD_TensorGetView, owner)->dtype, 1,
                          &length, nullptr, start, 0, nullptr, nullptr));
      }
      foreign_.emplace_back(checked(PD_NewTensorAsStrided, row.get(), tensor.dim(),
                                    tensor.sizes().data(), tensor.strides().data(),
                                    tensor.storage_offset() * tensor.element_size()));
    }
  }
  ready_.record(current_stream(device));
  future_ = c10::make_intrusive<Future>(c10::ListType::ofTensors(), std::vector{device});
}

Transfer::~Transfer() { hand_memory_to(channel_->stream()); }

void Transfer::run(PD_Communicator* communicator) {
  PD_Place* place = place_of(channel_->device());
  const PD_Stream previous = checked(PD_PlaceGetCurrentStream, place);
  checked(PD_PlaceSetCurrentStream, place, channel_->stream());
  const auto restore =
      c10::make_scope_exit([&] { PD_PlaceSetCurrentStream(place, previous, nullptr); });
  const c10::Stream stream = current_stream(channel_->device());

  std::vector<PD_Tensor*> handles;
  handles.reserve(foreign_.size());
  for (const Handle& each : foreign_) handles.push_back(each.get());
  ready_.block(stream);
  const auto launch = [&] {
    launch_(communicator, Handles(handles).slice(0, output_count_),
            Handles(handles).slice(output_count_));
  };
  // Without timers a profile would wait for the transfer, and two ranks that both send would hang.
  if (checked(PD_PlaceHasTimers, place)) {
    profile_kernel("pdplug collective", channel_->device(), launch);
  } else {
    launch();
  }
  done_.record(stream);
  foreign_.clear();
  future_->markCompleted(results_);
}

bool Transfer::is_done() const {
  return future_->completed() && (future_->hasError() || done_.query());
}

std::exception_ptr Transfer::failure() const {
  if (future_->hasError()) return future_->exception_ptr();
  try {
    channel_->check();
  } catch (const std::exception&) {
    return std::current_exception();
  }
  return nullptr;
}

void Transfer::block_host(Milliseconds timeout) {
  if (timeout <= Milliseconds::zero()) {
    future_->waitAndThrow();
    return done_.synchronize();
  }
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (!is_done()) {
    if (std::chrono::steady_clock::now() > deadline)
      return channel_->abort(c10::str("a wait timed out after ", timeout.count(), " ms"));
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
}

void Transfer::order_current_stream() {
  future_->waitAndThrow();
  hand_memory_to(checked(PD_PlaceGetCurrentStream, place_of(channel_->device())));
  channel_->check();
}

// Later work on `stream` runs after the transfer, so the memory may be reused in its order.
void Transfer::hand_memory_to(PD_Stream stream) noexcept {
  const std::lock_guard lock(mutex_);
  for (const Handle& owner : owners_) PD_TensorUseOnStream(owner.get(), stream, nullptr);
  owners_.clear();
}

}  // namespace bridge::distributed
