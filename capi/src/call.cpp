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

// run() is compiled once more for each of the commonest numbers of tensors, so that its loops over
// them are unrolled. That saves a third of a small call's time.
constexpr size_t kAnyCount = SIZE_MAX;

template <size_t InputCount>
[[gnu::noinline, gnu::flatten]] void run_counted(const Call& call, PD_Tensor* const* inputs,
                                                 size_t input_count, PD_Tensor* const* outputs,
                                                 size_t output_count, PD_Status* status) noexcept {
  Guard{status} << [&] {
    if constexpr (InputCount == kAnyCount) {
      run(call, {inputs, input_count}, {outputs, output_count});
    } else {
      run(call, {inputs, InputCount}, {outputs, 1});
    }
  };
}

[[gnu::always_inline]] inline void run_call(const Call& call, Tensors inputs, Tensors outputs,
                                            PD_Status* status) {
  const size_t count = outputs.size() == 1 ? inputs.size() : kAnyCount;
  const auto function = count == 2   ? run_counted<2>
                        : count == 1 ? run_counted<1>
                                     : run_counted<kAnyCount>;
  function(call, inputs.data(), inputs.size(), outputs.data(), outputs.size(), status);
}

[[gnu::cold, gnu::noinline]] void report_null(const PD_BoundOp* bound, PD_Tensor* const* inputs,
                                              size_t input_count, PD_Status* status) {
  Guard{status} << [&] {
    fail_null("PD_BoundOpCall", !bound ? "bound" : !inputs && input_count ? "inputs" : "outputs");
  };
}

}  // namespace

// It needs no stack frame of its own, and jumps to the call.
void PD_BoundOpCall(const PD_BoundOp* bound, PD_Tensor* const* inputs, size_t input_count,
                    PD_Tensor* const* outputs, size_t output_count, PD_Status* status) {
  if (!bound || (!inputs && input_count > 0) || (!outputs && output_count > 0))
    return report_null(bound, inputs, input_count, status);
  run_call(bound->call, {inputs, input_count}, {outputs, output_count}, status);
}

void PD_CallOp(const char* op, PD_Place* place, PD_Tensor* const* inputs, size_t input_count,
               const PD_Attr* attrs, size_t attr_count, PD_Tensor* const* outputs,
               size_t output_count, PD_Status* status) {
  PD_GUARD(status) {
    load_cpu_plugin_once();
    const Op& found = find_op(&PD_NEED(op));
    const Tensors given_inputs = PD_ARRAY(inputs, input_count);
    const Tensors given_outputs = PD_ARRAY(outputs, output_count);
    Arena arena;
    const Call call = bind(request_for(found, place ? &device_of(*place) : nullptr, given_inputs,
                                       PD_ARRAY(attrs, attr_count), given_outputs),
                           place_named, arena);
    run_call(call, given_inputs, given_outputs, status);
  };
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
