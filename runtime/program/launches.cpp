#include "program/launches.hpp"

#include "trace/trace.hpp"
#include "verify/verify.hpp"

namespace pdplug {

Launches::Launches(Nodes lowered) : nodes_(std::move(lowered)) {
  steps_.reserve(nodes_.size());
  for (Node& node : nodes_) {
    const Tensors inputs = handles_.emplace_front(node.inputs).get();
    const Tensors outputs = handles_.emplace_front(node.outputs).get();
    Step& step = steps_.emplace_back();
    if (!node.is_lowered || verify::is_on()) continue;  // only a planned call is verified
    step.kernel = node.call().kernel.run;
    step.context = detail::kernel_context(node.call(), nullptr, nullptr, inputs, outputs);
    if (outputs.size() == 1 && outputs[0] && !outputs[0]->is_list()) step.only_output = outputs[0];
  }
}

// Nearly all of a replay's time is spent here. It runs steps from `next` for as long as they have
// one output, and leaves `next` at the first that has not run or has failed.
[[gnu::noinline]] void Launches::run_simple_steps(size_t& next, size_t last, Stream& stream) {
  PD_DeviceContext* const device = stream.context();
  C_Stream native = stream.native();
  Step* step = steps_.data() + next;
  try {
    for (const Step* end = steps_.data() + last; step != end; ++step) {
      Tensor* const output = step->only_output;
      if (!output) break;
      step->context.args.device_context = device;
      step->context.args.stream = native;
      detail::enter_kernel(step->kernel, step->context, FixedTensors<1>{&step->only_output});
    }
  } catch (...) {
    next = step - steps_.data();
    throw;
  }
  next = step - steps_.data();
}

void Launches::run_step(size_t index, Stream& stream, bool is_traced) {
  const Call& call = nodes_[index].call();
  const Tensors inputs = steps_[index].context.inputs();
  const Tensors outputs = steps_[index].context.outputs();
  const trace::Time begin = is_traced ? trace::begin_work(stream) : trace::Time();
  detail::invoke_kernel(call, *stream.context(), stream.native(), inputs, outputs);
  if (is_traced) trace::add_call(call, nullptr, stream.device(), inputs, outputs, begin);
}

size_t Launches::trace_as_graph(size_t first, size_t last) {
  const size_t graph = trace::new_graph_number();
  for (size_t i = first; i < last; ++i) {
    Node& node = nodes_[i];
    if (!node.bound) continue;
    quietly([&] {
      trace::add_captured_call(graph, node.call(), OperandHandles(node.inputs).get(),
                               OperandHandles(node.outputs).get());
    });
  }
  return graph;
}

void Launches::run(size_t first, size_t last, Stream& stream, Span<const int32_t> seeds) {
  const bool is_traced = trace::is_on() && !stream.is_capturing();
  for (size_t i = first; i < last; ++i) {
    try {
      if (!is_traced) run_simple_steps(i, last, stream);
      if (i == last) return;
      if (steps_[i].kernel) {
        run_step(i, stream, is_traced);
        continue;
      }
    } catch (const Error& error) {
      // A kernel shows only when it runs that it refuses a call. A planned call knows what is next.
      if (error.code() != PD_ERROR_UNSUPPORTED) detail::rethrow_with_context(nodes_[i].call());
      if (!stream.is_capturing()) steps_[i] = {};
    }
    nodes_[i].run(seeds);
  }
}

}  // namespace pdplug
