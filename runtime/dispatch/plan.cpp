#include "dispatch/plan.hpp"

#include "device/stream_set.hpp"
#include "ops/inference.hpp"
#include "trace/trace.hpp"
#include "verify/verify.hpp"

namespace pdplug {
namespace {

using Target = OutputPlan::Target;

size_t count_tensors(Tensors arguments) {
  size_t count = 0;
  for_each_tensor(arguments, [&](const Tensor&) { ++count; });
  return count;
}

class Planner {
 public:
  Planner(const Call& call, Arena& arena) : call_(call), schema_(call.schema()), arena_(arena) {}

  Plan plan(Tensors inputs, Tensors outputs) {
    check_arguments(schema_, inputs, outputs);
    const auto input_plans = arena_.make<InputPlan>(count_tensors(inputs));
    InputPlan* next_input = input_plans.data();
    const Tensors converted =
        map_arguments("input", schema_.inputs, inputs, arena_, descriptions_,
                      [&](Tensor& input, size_t index, size_t) {
                        return plan_input(input, call_.kernel.args.inputs[index], *next_input++);
                      });

    InferredOutputs inferred(call_.infers ? outputs : Tensors());
    if (call_.infers) inferred.run(schema_, converted, call_.attrs, call_.dtype);
    const auto output_plans = arena_.make<OutputPlan>(count_tensors(outputs));
    OutputPlan* next_output = output_plans.data();
    map_arguments("output", schema_.outputs, outputs, arena_, descriptions_,
                  [&](Tensor& output, size_t index, size_t item) {
                    const Tensor& result = call_.infers ? inferred.at(index, item) : output;
                    plan_output(output, call_.kernel.args.outputs[index], result, *next_output++);
                    return &output;
                  });

    plan_.inputs = input_plans;
    plan_.outputs = output_plans;
    plan_.is_verified = verify::applies_to(call_);
    plan_.needs_temporaries |= call_.falls_back() || plan_.is_verified;
    for (const Argument& input : schema_.inputs) plan_.needs_temporaries |= input.is_written;
    Device& device = call_.kernel_device();
    if (!device.is_host() || has_tracked_storage_ || trace::is_on() ||
        call_.kernel.is_composite()) {
      plan_.device = &device;
    } else {
      plan_.host_context = device.streams().default_stream().context();
    }
    return plan_;
  }

 private:
  void check_placed(const Tensor& tensor) {
    tensor.check_usable();
    if (tensor.place() != &call_.device)
      fail(PD_ERROR_INVALID_ARGUMENT, "it is on ", tensor.place()->name, ", but the call runs on ",
           call_.device.name);
    has_tracked_storage_ |= tensor.is(traits::kTracked);
  }

  bool kernel_can_address(const Tensor& tensor, const ArgDef& def) const {
    return !call_.falls_back() && tensor.is(traits::kAligned) &&
           (def.takes_strides() || tensor.is(traits::kContiguous));
  }

  // Gives a tensor that is described as the kernel's input will be, for inference.
  Tensor* plan_input(Tensor& given, const ArgDef& def, InputPlan& plan) {
    check_placed(given);
    plan.dtype = def.required_dtype == PD_DTYPE_UNDEFINED ? given.dtype() : def.required_dtype;
    if (plan.dtype != given.dtype() && !def.converts_dtype())
      fail(PD_ERROR_WRONG_TYPE, "expected ", plan.dtype, ", got ", given.dtype());
    Tensor* input = &given;
    if (const auto view = def.names_layout() ? given.in_layout(def.layout) : std::nullopt) {
      input = &descriptions_.emplace_front(*view);
      plan.needs_layout_view = plan_.needs_temporaries = true;
    }
    if (plan.dtype == input->dtype() && kernel_can_address(*input, def)) return input;
    plan.needs_copy = plan_.needs_temporaries = true;
    Tensor& copy = descriptions_.emplace_front();
    copy.reset(plan.dtype, input->dims(), nullptr, input->numel(), 0, input->layout());
    return &copy;
  }

  // `result` is the inferred description, or the output itself for an op without inference.
  void plan_output(const Tensor& output, const ArgDef& def, const Tensor& result,
                   OutputPlan& plan) {
    plan.dtype = def.required_dtype == PD_DTYPE_UNDEFINED ? result.dtype() : def.required_dtype;
    plan.layout = def.names_layout() ? def.layout : result.layout();
    plan.target = choose_target(output, def, result, plan.dtype);
    plan_.has_unknown_dims |= contains(result.dims(), -1);
    plan_.has_blank_outputs |= plan.target == Target::kBlank;
    const bool is_callers = plan.target == Target::kInPlace || plan.target == Target::kBlank;
    const bool has_layout = output.storage() && output.layout() == def.layout;
    plan_.needs_temporaries |= !is_callers || (def.names_layout() && !has_layout);
    if (!call_.infers || plan.target == Target::kInPlace) return;
    // The kernel sets a dim that inference could not know.
    const Span<int64_t> dims = arena_.copy(result.dims());
    for (int64_t& dim : dims) dim = std::max<int64_t>(dim, 0);
    plan.dims = dims;
    plan.numel = checked_numel(dims, dtype_size(plan.dtype));
    if (plan.target != Target::kView) return;
    plan.strides = arena_.copy(result.strides());
    plan.offset = result.offset();
  }

  Target choose_target(const Tensor& output, const ArgDef& def, const Tensor& result,
                       PD_DataType dtype) {
    if (result.dtype() == PD_DTYPE_UNDEFINED) {
      if (!call_.infers) {
        fail(
            PD_ERROR_INVALID_ARGUMENT,
            "the op has no shape inference, so the caller must give the output its dims and dtype");
      }
      if (output.storage())
        fail(PD_ERROR_INVALID_ARGUMENT, "these arguments do not give it, so it must be left out");
      return Target::kNone;
    }
    if (output.storage()) check_placed(output);
    if ((output.storage() || !call_.infers) && output.dtype() != dtype)
      fail(PD_ERROR_WRONG_TYPE, "expected ", dtype, ", got ", output.dtype());
    if (schema_.has(Schema::kWritesView)) return Target::kView;
    if (!output.storage())
      return output.is_blank() && !call_.falls_back() ? Target::kBlank : Target::kTemporary;

    output.check_writable();
    if (contains(result.dims(), -1)) return Target::kTemporary;
    if (!equal(output.dims(), result.dims()))
      fail(PD_ERROR_INVALID_ARGUMENT, "expected the shape ", result.dims(), ", got ",
           output.dims());
    // In a nested call the output may be the outer kernel's. Only one call can watch it.
    const bool in_place = kernel_can_address(output, def) && !output.is(traits::kWatched);
    return in_place ? Target::kInPlace : Target::kTemporary;
  }

  const Call& call_;
  const Schema& schema_;
  Arena& arena_;
  Plan plan_;
  bool has_tracked_storage_ = false;
  SmallList<Tensor> descriptions_;
};

}  // namespace

Plan make_plan(const Call& call, Tensors inputs, Tensors outputs, Arena& arena) {
  return Planner(call, arena).plan(inputs, outputs);
}

int64_t bytes_for_view(const OutputPlan& plan) {
  const Extent extent = checked_extent(plan.dims, plan.strides, dtype_size(plan.dtype));
  int64_t bytes = 0;
  if (__builtin_add_overflow(plan.offset, extent.end, &bytes))
    fail(PD_ERROR_INVALID_ARGUMENT, "the offset ", plan.offset, " overflows");
  return bytes;
}

Tensor& with_view(Tensor& tensor, const OutputPlan& plan) {
  tensor = tensor.with_geometry(plan.dims, plan.strides.data(), plan.offset);
  tensor.check_writable();
  if (!tensor.is(traits::kAligned))
    fail(PD_ERROR_INVALID_ARGUMENT, "the offset ", plan.offset, " is not aligned for ", plan.dtype);
  return tensor;
}

}  // namespace pdplug
