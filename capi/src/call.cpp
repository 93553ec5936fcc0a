// Calling ops.
#include "guard.hpp"

#include "dispatch/bound_call.hpp"
#include "loader/loader.hpp"

using namespace pdplug;

namespace {

Place& place_named(std::string_view name) { return find_or_load_device(name); }

}  // namespace

PD_BoundOp* PD_NewBoundOp(const char* op, PD_Place* place, PD_DataType dtype, const PD_Attr* attrs,
                          size_t attr_count, PD_Status* status) {
  PD_GUARD(status) {
    load_cpu_plugin_once();
    check_dtype_or_undefined(dtype);
    return new PD_BoundOp({find_op(&PD_NEED(op)), device_or_host(place), dtype, PD_LAYOUT_NCHW,
                           PD_ARRAY(attrs, attr_count)},
                          place_named);
  };
}

void PD_DeleteBoundOp(PD_BoundOp* bound) { delete bound; }

namespace {

[[gnu::flatten, gnu::noinline]] void call_bound(const PD_BoundOp* bound, PD_Tensor* const* inputs,
                                                size_t input_count, PD_Tensor* const* outputs,
                                                size_t output_count, PD_Status* status) {
  Guard{status} << [&] {
    const Entry entry{"PD_BoundOpCall"};
    if (bound && inputs && outputs && output_count == 1 && *outputs && !(*outputs)->storage() &&
        bound->try_into_blank({inputs, input_count}, **outputs))
      return;
    PD_NEED(bound).call()(PD_ARRAY(inputs, input_count), PD_ARRAY(outputs, output_count));
  };
}

template <size_t InputCount>
[[gnu::flatten, gnu::noinline]] void call_with_one_output(const PD_BoundOp& bound,
                                                          PD_Tensor* const* inputs,
                                                          PD_Tensor* const* output,
                                                          PD_Status* status) {
  if (!bound.is_plain<InputCount>(inputs, *output))
    return call_bound(&bound, inputs, InputCount, output, 1, status);
  Guard{status} << [&] { bound.call().run_plain({inputs, InputCount}, {output, 1}); };
}

// The usual counts have code of their own. This function needs no stack frame, and jumps to it.
[[gnu::always_inline]] inline void jump_to_call(const PD_BoundOp* bound, PD_Tensor* const* inputs,
                                                size_t input_count, PD_Tensor* const* outputs,
                                                size_t output_count, PD_Status* status) {
  if (bound && inputs && outputs && output_count == 1) {
    if (input_count == 2) return call_with_one_output<2>(*bound, inputs, outputs, status);
    if (input_count == 1) return call_with_one_output<1>(*bound, inputs, outputs, status);
    if (input_count == 3) return call_with_one_output<3>(*bound, inputs, outputs, status);
  }
  call_bound(bound, inputs, input_count, outputs, output_count, status);
}

[[gnu::noinline]] void look_up_and_call(const char* op, PD_Place* place, PD_Tensor* const* inputs,
                                        size_t input_count, const PD_Attr* attrs, size_t attr_count,
                                        PD_Tensor* const* outputs, size_t output_count,
                                        PD_Status* status) {
  Guard{status} << [&] {
    const Entry entry{"PD_CallOp"};
    load_cpu_plugin_once();
    const Op& found = find_op(&PD_NEED(op));
    call_op(found, place ? &device_of(*place) : nullptr, PD_ARRAY(inputs, input_count),
            PD_ARRAY(attrs, attr_count), PD_ARRAY(outputs, output_count), place_named);
    if (attr_count == 0 && input_count > 0 && inputs[0])
      keep_default_call(found, *inputs[0], place_named);
  };
}

}  // namespace

void PD_BoundOpCall(const PD_BoundOp* bound, PD_Tensor* const* inputs, size_t input_count,
                    PD_Tensor* const* outputs, size_t output_count, PD_Status* status) {
  jump_to_call(bound, inputs, input_count, outputs, output_count, status);
}

// A call on the host with no attributes goes to a bound op that the first such call has left.
void PD_CallOp(const char* op, PD_Place* place, PD_Tensor* const* inputs, size_t input_count,
               const PD_Attr* attrs, size_t attr_count, PD_Tensor* const* outputs,
               size_t output_count, PD_Status* status) {
  if (attr_count == 0 && (!place || place->is_host()) && op && input_count > 0 && inputs &&
      inputs[0] && outputs) {
    const OpTable* table = published_ops.latest();
    const Op* found = table ? table->find(op) : nullptr;
    const auto* slot = found ? default_call_slot(*found, *inputs[0]) : nullptr;
    if (const BoundCall* bound = slot ? slot->load(std::memory_order_acquire) : nullptr)
      return jump_to_call(bound, inputs, input_count, outputs, output_count, status);
  }
  look_up_and_call(op, place, inputs, input_count, attrs, attr_count, outputs, output_count,
                   status);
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
