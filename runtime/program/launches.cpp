#include "program/launches.hpp"

#include "dispatch/launch.hpp"
#include "trace/trace.hpp"

namespace pdplug {

Launches::Launches(Nodes lowered) : nodes_(std::move(lowered)) {
  steps_.reserve(nodes_.size());
  for (Node& node : nodes_) {
    const Tensors inputs = handles_.emplace_front(node.inputs).get();
    const Tensors outputs = handles_.emplace_front(node.outputs).get();
    steps_.push_back({node.is_lowered ? &node.call() : nullptr, inputs, outputs});
  }
}

void Launches::run_traced(size_t index, Stream& stream) {
  const auto& [call, inputs, outputs] = steps_[index];
  const trace::Time begin = trace::now();
  detail::invoke_kernel(*call, *stream.context(), stream.native(), inputs, outputs);
  trace::add_call(call->schema(), nullptr, stream.device(), inputs, outputs, begin);
}

void Launches::run(size_t first, size_t last, Stream& stream, Span<const int32_t> seeds) {
  const bool is_traced = trace::is_on() && !stream.is_capturing();
  PD_DeviceContext& context = *stream.context();
  C_Stream native = stream.native();
  for (size_t i = first; i < last; ++i) {
    const auto& [call, inputs, outputs] = steps_[i];
    if (__builtin_expect(call != nullptr, true)) {
      try {
        if (is_traced) {
          run_traced(i, stream);
        } else if (outputs.size() == 1 && outputs[0] && !outputs[0]->is_list()) {
          detail::invoke_kernel(*call, context, native, inputs, FixedTensors<1>{outputs.data()});
        } else {
          detail::invoke_kernel(*call, context, native, inputs, outputs);
        }
        continue;
      } catch (const Error& error) {
        // A kernel shows only when it runs that it refuses a call. A planned call knows what is
        // next.
        if (error.code() != PD_ERROR_UNSUPPORTED) detail::rethrow_with_context(*call);
        if (!stream.is_capturing()) steps_[i].call = nullptr;
      }
    }
    nodes_[i].run(seeds);
  }
}

}  // namespace pdplug
