// Calling ops.
#include "guard.hpp"

#include "dispatch/launch.hpp"
#include "loader/loader.hpp"
#include "ops/inference.hpp"

using namespace pdplug;

namespace {

Place& place_named(std::string_view name) { return find_or_load_device(name); }

}  // namespace

struct PD_BoundOp {
  explicit PD_BoundOp(const CallRequest& request) : call(bind(request, place_named, arena)) {}

  Arena arena;
  Call call;
};

PD_BoundOp* PD_NewBoundOp(const char* op, PD_Place* place, PD_DataType dtype, const PD_Attr* attrs,
                          size_t attr_count, PD_Status* status) {
  PD_GUARD(status) {
    load_cpu_plugin_once();
    check_dtype_or_undefined(dtype);
    return new PD_BoundOp({find_op(&PD_NEED(op)), device_or_host(place), dtype, PD_LAYOUT_NCHW,
                           PD_ARRAY(attrs, attr_count)});
  };
}

void PD_DeleteBoundOp(PD_BoundOp* bound) { delete bound; }

namespace {

template <class Inputs, class Outputs>
[[gnu::noinline, gnu::flatten]] void run_guarded(const Call& call, Inputs inputs, Outputs outputs,
                                                 PD_Status* status) noexcept {
  Guard{status} << [&] { run(call, inputs, outputs); };
}

// Gives `use` the arguments as FixedTensors if it can, which saves a third of a small launch.
template <class Use>
[[gnu::always_inline]] inline void with_arguments(Tensors inputs, Tensors outputs, Use&& use) {
  if (outputs.size() == 1 && outputs[0]) {
    const FixedTensors<1> output{outputs.data()};
    if (inputs.size() == 2 && inputs[0] && inputs[1])
      return use(FixedTensors<2>{inputs.data()}, output);
    if (inputs.size() == 1 && inputs[0]) return use(FixedTensors<1>{inputs.data()}, output);
  }
  use(inputs, outputs);
}

template <class Inputs, class Outputs>
[[gnu::noinline, gnu::flatten]] void bind_and_run(const char* op, PD_Place* place, Inputs inputs,
                                                  Span<const PD_Attr> attrs, Outputs outputs,
                                                  PD_Status* status) noexcept {
  Guard{status} << [&] {
    load_cpu_plugin_once();
    Arena arena;
    const CallRequest request =
        request_for(find_op(op), place ? &device_of(*place) : nullptr, inputs, attrs, outputs);
    run(bind(request, place_named, arena), inputs, outputs);
  };
}

}  // namespace

// These two need no stack frame of their own, and jump to the call.
void PD_BoundOpCall(const PD_BoundOp* bound, PD_Tensor* const* inputs, size_t input_count,
                    PD_Tensor* const* outputs, size_t output_count, PD_Status* status) {
  if (!bound) return report_null(__func__, "bound", status);
  if (!inputs && input_count > 0) return report_null(__func__, "inputs", status);
  if (!outputs && output_count > 0) return report_null(__func__, "outputs", status);
  with_arguments({inputs, input_count}, {outputs, output_count},
                 [&](auto in, auto out) { run_guarded(bound->call, in, out, status); });
}

void PD_CallOp(const char* op, PD_Place* place, PD_Tensor* const* inputs, size_t input_count,
               const PD_Attr* attrs, size_t attr_count, PD_Tensor* const* outputs,
               size_t output_count, PD_Status* status) {
  if (!op) return report_null(__func__, "op", status);
  if (!inputs && input_count > 0) return report_null(__func__, "inputs", status);
  if (!attrs && attr_count > 0) return report_null(__func__, "attrs", status);
  if (!outputs && output_count > 0) return report_null(__func__, "outputs", status);
  with_arguments({inputs, input_count}, {outputs, output_count}, [&](auto in, auto out) {
    bind_and_run(op, place, in, {attrs, attr_count}, out, status);
  });
}

void PD_InferOp(const char* op, PD_MetaTensor* const* inputs, size_t input_count,
                const PD_Attr* attrs, size_t attr_count, PD_MetaTensor* const* outputs,
                size_t output_count, PD_Status* status) {
  PD_GUARD(status) {
    load_cpu_plugin_once();
    const auto tensors = [](Span<PD_MetaTensor* const> metas) {
      std::vector<Tensor*> result;
      for (PD_MetaTensor* meta : metas) result.push_back(from_meta(meta));
      return result;
    };
    infer_op(find_op(&PD_NEED(op)).schema, tensors(PD_ARRAY(inputs, input_count)),
             PD_ARRAY(attrs, attr_count), tensors(PD_ARRAY(outputs, output_count)), place_named);
  };
}
