// One kernel on one device with its attributes: all of a call but the tensors.
#pragma once

#include "device/stream.hpp"
#include "dispatch/delivery.hpp"
#include "dispatch/registry.hpp"
#include "ops/inference.hpp"

struct PD_KernelContext {
  PD_KernelArgs args;
  pdplug::Attrs attrs;

  pdplug::Tensors inputs() const { return {args.inputs, args.input_count}; }
  pdplug::Tensors outputs() const { return {args.outputs, args.output_count}; }
};

namespace pdplug {

class Call {
 public:
  // `kernel` may be the host's when `device` is not, and then the call falls back to it.
  // `dtype` is the one that it was chosen for.
  Call(const Kernel& kernel, Device& device, Attrs attrs, PD_DataType dtype);

  // Checks everything, converts what the kernel cannot take as it is, and runs it.
  void operator()(Tensors inputs, Tensors outputs) const {
    try {
      if (host_context_ && fits_as_it_is(inputs, outputs)) return run_as_it_is(inputs, outputs);
      run_adapted(inputs, outputs);
    } catch (...) {
      rethrow_with_context();
    }
  }

  // The same, but where the call would fall back because its kernel refuses it, this returns false.
  bool run_unless_refused(Tensors inputs, Tensors outputs) const;

  // Only for tensors that BoundCall::is_plain() has accepted.
  void run_plain(Tensors inputs, Tensors outputs) const {
    try {
      run_as_it_is(inputs, outputs);
    } catch (...) {
      rethrow_with_context();
    }
  }

 private:
  friend class AdaptedCall;
  friend struct ::PD_BoundOp;

  static bool fits(const Tensor* tensor, const ArgDef& def) {
    return tensor && def.as_it_is.misfit(tensor->traits()) == 0;
  }

  // Whether the kernel must not be given `output` together with `input`.
  bool clashes(const Tensor& output, const Tensor& input) const {
    return output.may_overlap(input) && !may_share(output, input);
  }
  bool may_share(const Tensor& output, const Tensor& input) const {
    return kernel_.schema->has(Schema::kElementwise) &&
           (&output == &input || output.same_elements(input));
  }

  // The short way, for host tensors that need no conversion, ordering or allocation. Anything else,
  // including nearly every mistake, is left to run_adapted().
  bool fits_as_it_is(Tensors inputs, Tensors outputs) const {
    if (inputs.size() != input_defs_.size() || outputs.size() != output_defs_.size()) return false;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!fits(inputs[i], input_defs_[i])) return false;
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (!fits(outputs[i], output_defs_[i])) return false;
      for (const Tensor* input : inputs) {
        if (clashes(*outputs[i], *input)) return false;
      }
      for (size_t j = 0; j < i; ++j) {
        if (outputs[i]->may_overlap(*outputs[j])) return false;
      }
    }
    return !infers_ || outputs_match_inference(inputs, outputs);
  }

  void run_as_it_is(Tensors inputs, Tensors outputs) const {
    keeping_in_place(outputs, [&] { invoke(*host_context_, nullptr, inputs, outputs); });
  }

  void invoke(PD_DeviceContext& device, C_Stream stream, Tensors inputs, Tensors outputs) const {
    const auto views = [](Tensors tensors) {
      return reinterpret_cast<const PD_TensorView* const*>(tensors.data());
    };
    PD_KernelContext context{{sizeof(PD_KernelArgs), &device, stream, inputs.size(), inputs.data(),
                              views(inputs), outputs.size(), outputs.data(), views(outputs)},
                             attrs_};
    FailureScope::run(PD_ERROR_KERNEL, [&] { kernel_.run(&context); });
  }

  bool outputs_match_inference(Tensors inputs, Tensors outputs) const;
  void run_adapted(Tensors inputs, Tensors outputs) const;
  [[noreturn, gnu::cold]] void rethrow_with_context() const;

  const Kernel& kernel_;
  Span<const ArgDef> input_defs_;
  Span<const ArgDef> output_defs_;
  PD_DeviceContext* host_context_;  // null if the short way is closed
  bool infers_;
  Attrs attrs_;
  Device& device_;
  PD_DataType dtype_;
};

// Finds the kernel and converts the attributes, into `arena`. An undefined `dtype` is taken from
// the op's dtype attribute, or failing that is `last_resort`.
struct CallRequest {
  const Op& op;
  Device& device;
  PD_DataType dtype;
  PD_DataLayout layout;
  Span<const PD_Attr> attrs;
  PD_DataType last_resort = PD_DTYPE_UNDEFINED;
};
Call bind(const CallRequest& request, PlaceLookup find_place, Arena& arena);

// Chooses the device (unless one is given) and the kernel from the tensors, and runs the op.
void call_op(const Op& op, Device* device, Tensors inputs, Span<const PD_Attr> attrs,
             Tensors outputs, PlaceLookup find_place);

}  // namespace pdplug
