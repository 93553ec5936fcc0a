// Staging: the group's CPU backend works on copies of a device's tensors. It serves a group whose
// backend is "gloo", and a device that has no collectives. It sits above PyTorch's own kernels for
// the c10d ops, of which those whose names end in '_' write their first argument.
#include <ATen/EmptyTensor.h>

#include <thread>

#include "requests.hpp"
#include "work.hpp"

namespace bridge::distributed {
namespace {

Tensors tensors_in(const IValue& value) {
  Tensors tensors;
  for_each_tensor(value, [&](const Tensor& tensor) { tensors.push_back(tensor); });
  return tensors;
}

// The CPU backend's work, and then the copy of its results to the device.
class StagedWork final : public c10d::Work {
 public:
  StagedWork(int rank, WorkPtr on_cpu, const Tensors& written, Tensors copies)
      : Work(rank, on_cpu->retrieveOpType()),
        on_cpu_(std::move(on_cpu)),
        copies_(std::move(copies)) {
    // These have no Python object, so a thread can release them while Python exits.
    for (const Tensor& tensor : written) written_.push_back(tensor.tensor_data());
  }

  void complete() {
    try {
      on_cpu_->wait();
      for (size_t i = 0; i < written_.size(); ++i) copy_tensor(written_[i], copies_[i]);
    } catch (const std::exception&) {
      future_->setError(std::current_exception());
      return finish(std::current_exception());
    }
    copies_.clear();
    future_->markCompleted(written_);
    finish();
  }

  int sourceRank() const override { return on_cpu_->sourceRank(); }
  Tensors result() override { return written_; }
  c10::intrusive_ptr<Future> getFuture() override { return future_; }

 private:
  WorkPtr on_cpu_;
  Tensors written_;
  Tensors copies_;
  c10::intrusive_ptr<Future> future_ = c10::make_intrusive<Future>(c10::ListType::ofTensors());
};

IValue on_host(const IValue& value, bool with_values) {
  return replace_tensors(value, [&](const Tensor& tensor) {
    Tensor copy = at::detail::empty_cpu(tensor.sizes(), tensor.scalar_type());
    if (with_values) copy_tensor(copy, tensor);
    return copy;
  });
}

// Gloo has no PREMUL_SUM.
void premultiply(const IValue& copies, IValue& reduction) {
  const auto op = reduction.toCustomClass<c10d::ReduceOp>();
  if (op->op_ != c10d::ReduceOp::PREMUL_SUM) return;
  for_each_tensor(copies, [&](const Tensor& copy) { copy.copy_(premultiplied(copy, *op)); });
  reduction = c10::make_intrusive<c10d::ReduceOp>(c10d::ReduceOp::SUM);
}

// Where sizes differ, Gloo ends the process or fills only a part of a tensor. So the ranks first
// compare those of an argument that is as large on all of them.
void compare_sizes(c10d::ProcessGroup& group, const std::string& name, const Stack& arguments) {
  if (name.starts_with("c10d::alltoall") || name == "c10d::barrier") return;
  const bool outputs_differ = name.starts_with("c10d::gather") || name == "c10d::reduce_scatter_";
  int64_t bytes = 0;
  for (const Tensor& each : tensors_in(arguments[outputs_differ ? 1 : 0]))
    bytes += each.numel() * each.element_size();
  Tensors extremes{at::tensor({bytes, -bytes}, at::kLong)};
  c10d::AllreduceOptions options;
  options.reduceOp = c10d::ReduceOp::MAX;
  group.getBackend(at::kCPU)->allreduce(extremes, options)->wait();
  const int64_t* found = extremes[0].const_data_ptr<int64_t>();
  TORCH_CHECK_WITH(DistBackendError, found[0] == -found[1], "the ranks disagree: ", name, " has ",
                   -found[1], " bytes on one, and ", found[0], " on another");
}

void stage(const c10::OperatorHandle& op, c10d::ProcessGroup& group, size_t group_position,
           Stack* stack) {
  const std::string& name = op.schema().name();
  const size_t count = op.schema().arguments().size();
  Stack arguments;
  for (const IValue& value : torch::jit::last(stack, count)) {
    const bool is_output = arguments.empty() && group_position > 1;  // the inputs follow it
    arguments.push_back(on_host(value, !is_output));
  }
  if (const auto reduction = op.schema().argumentIndexWithName("reduce_op"))
    premultiply(arguments[group_position - 1], arguments[*reduction]);
  const IValue first = torch::jit::peek(stack, 0, count);
  const Tensors written = name.ends_with('_') ? tensors_in(first) : Tensors();
  const Tensors copies = tensors_in(arguments[0]);
  const bool is_message = name == "c10d::send" || name.starts_with("c10d::recv");
  // In a "gloo" group another rank may have its tensors on the CPU, and would not compare.
  if (!is_message && has_our_backend(group)) compare_sizes(group, name, arguments);
  op.callBoxed(arguments);

  const auto work = c10::make_intrusive<StagedWork>(
      group.getRank(), arguments.back().toCustomClass<c10d::Work>(), written, copies);
  if (is_message) {
    std::thread([work] { work->complete(); }).detach();  // the peer may have posted its own first
  } else {
    work->complete();  // the next collective may read this one's results
    work->wait();
  }
  join_batch(group, work);
  torch::jit::drop(stack, count);
  if (arguments.size() == 2) stack->push_back(first);
  stack->emplace_back(WorkPtr(work));
}

void stage_if_needed(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack* stack) {
  const auto position = op.schema().argumentIndexWithName("process_group");
  if (keys.has(kKey) && position) {
    const Values arguments = torch::jit::last(stack, op.schema().arguments().size());
    const auto group = arguments[*position].toCustomClass<c10d::ProcessGroup>();
    if (needs_staging(*group, device_of_call(op.schema(), arguments)))
      return stage(op, *group, *position, stack);
  }
  const c10::DispatchKeySet below(c10::DispatchKeySet::FULL_AFTER, c10::DispatchKey::BackendSelect);
  op.redispatchBoxed(keys & below, stack);
}

void install_staging(const c10::OperatorHandle&, Stack*) {
  auto* library = new torch::Library(torch::Library::IMPL, "c10d", c10::DispatchKey::BackendSelect,
                                     __FILE__, __LINE__);
  c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    if (!name.name.starts_with("c10d::")) continue;
    const auto op = dispatcher.findSchema(name);
    if (op && op->schema().argumentIndexWithName("process_group") &&
        !op->schema().returns().empty()) {
      library->impl(name.name.c_str(),
                    torch::CppFunction::makeFromBoxedFunction<stage_if_needed>());
    }
  }
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(_pdplug, library) {
  library.def("install_staging() -> ()",
              torch::CppFunction::makeFromBoxedFunction<install_staging>());
}

}  // namespace bridge::distributed
