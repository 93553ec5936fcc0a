// What the backend and the staging through Gloo share. c10d's headers include all of ATen, so the
// files that include this one are few.
#pragma once

#include <torch/csrc/distributed/c10d/ProcessGroup.hpp>

#include "channel.hpp"

namespace bridge::distributed {

using WorkPtr = c10::intrusive_ptr<c10d::Work>;

// backend.cpp

bool has_our_backend(c10d::ProcessGroup& group);
// Whether the group cannot take tensors on `device` as they are.
bool needs_staging(c10d::ProcessGroup& group, c10::Device device);
// Makes staged work part of the batch that the group is coalescing, if there is one.
void join_batch(c10d::ProcessGroup& group, const WorkPtr& work);

// A transfer, as PyTorch sees it. As with NCCL, a wait blocks the host only if it has a timeout,
// and one that runs out aborts the communicator.
class QueuedWork final : public c10d::Work {
 public:
  QueuedWork(int rank, c10d::OpType type, std::shared_ptr<Transfer> transfer)
      : Work(rank, type), transfer_(std::move(transfer)) {}

  bool wait(Milliseconds timeout) override {
    if (timeout > kNoTimeout || opType_ == c10d::OpType::BARRIER) transfer_->block_host(timeout);
    synchronize();
    return true;
  }
  void synchronize() override {
    transfer_->order_current_stream();
    Work::synchronize();
  }
  void blockCurrentStream() override { synchronize(); }
  void abort() override { transfer_->channel().abort("the work was aborted"); }
  bool isCompleted() override { return transfer_->is_done(); }
  bool isSuccess() const override { return !exception(); }
  std::exception_ptr exception() const override { return transfer_->failure(); }
  Tensors result() override { return transfer_->results(); }
  c10::intrusive_ptr<Future> getFuture() override { return transfer_->future(); }

 private:
  std::shared_ptr<Transfer> transfer_;
};

// The calls between startCoalescing and endCoalescing. One thread adds them, before any wait.
class BatchWork final : public c10d::Work {
 public:
  explicit BatchWork(int rank) : Work(rank, c10d::OpType::COALESCED) {}
  void add(WorkPtr part) { parts_.push_back(std::move(part)); }

  bool wait(Milliseconds timeout) override {
    for (const WorkPtr& part : parts_) part->wait(timeout);
    Work::synchronize();
    return true;
  }
  void synchronize() override { wait(kNoTimeout); }
  void blockCurrentStream() override { synchronize(); }
  bool isCompleted() override {
    return std::ranges::all_of(parts_, [](const WorkPtr& part) { return part->isCompleted(); });
  }
  bool isSuccess() const override { return !exception(); }
  std::exception_ptr exception() const override {
    for (const WorkPtr& part : parts_) {
      if (!part->isSuccess()) return part->exception();
    }
    return nullptr;
  }
  Tensors result() override {
    Tensors all;
    for (const WorkPtr& part : parts_) std::ranges::copy(part->result(), std::back_inserter(all));
    return all;
  }
  // A future stands for a point in one stream, so the current stream first waits for every part.
  c10::intrusive_ptr<Future> getFuture() override {
    synchronize();
    const Tensors all = result();
    std::vector<c10::Device> devices;
    for (const Tensor& each : all) devices.push_back(each.device());
    auto future = c10::make_intrusive<Future>(c10::ListType::ofTensors(), devices);
    future->markCompleted(all);
    return future;
  }

 private:
  std::vector<WorkPtr> parts_;
};

}  // namespace bridge::distributed
