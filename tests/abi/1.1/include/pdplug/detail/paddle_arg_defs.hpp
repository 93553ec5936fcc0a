// What a kernel declares of its tensors, under Paddle.
//
// Paddle runs `define_args` inside a registration, which is too late to choose the kernel's entries
// by what it says. So it is run first against an ArgDefs, which then repeats it to Paddle.
#ifndef PDPLUG_DETAIL_PADDLE_ARG_DEFS_HPP
#define PDPLUG_DETAIL_PADDLE_ARG_DEFS_HPP

#include <pdplug/registry.h>

#include <pdplug/detail/paddle_error.hpp>

#include <algorithm>
#include <optional>
#include <vector>

#pragma GCC visibility push(hidden)

namespace pd::detail::paddle {

// Paddle's C API rejects STRIDED. Its kernels for any layout get dense tensors, which suit as well.
inline PD_DataLayout known_layout(PD_DataLayout layout) {
  return layout == PD_LAYOUT_STRIDED ? PD_LAYOUT_ANY : layout;
}

// Its address serves as the handle of a kernel, of its key and of its definitions.
class ArgDefs {
 public:
  ArgDefs(PD_DataType dtype, PD_DataLayout layout, size_t input_count, size_t output_count)
      : dtype_(dtype), layout_(layout), inputs_(input_count), outputs_(output_count) {}

  void record(void (*define_args)(const PD_KernelKey*, PD_Kernel*)) {
    if (define_args)
      define_args(reinterpret_cast<PD_KernelKey*>(this), reinterpret_cast<PD_Kernel*>(this));
  }

  // The `define_args` that Paddle gets. It has no parameter for the ArgDefs.
  static inline const ArgDefs* replayed = nullptr;
  static void replay(const PD_KernelKey*, PD_Kernel* kernel) {
    auto* args = PD_DETAIL_PADDLES(PD_KernelGetArgsDef)(kernel, nullptr);
    apply(replayed->inputs_, PD_DETAIL_PADDLES(PD_KernelArgsDefGetInputArgDefs)(args, nullptr));
    apply(replayed->outputs_, PD_DETAIL_PADDLES(PD_KernelArgsDefGetOutputArgDefs)(args, nullptr));
  }

  // PD_DTYPE_UNDEFINED if the input is taken as it is.
  PD_DataType input_dtype(size_t index) const {
    return inputs_[index].dtype.value_or(PD_DTYPE_UNDEFINED);
  }

  bool wants_channels_last() const {
    return std::any_of(inputs_.begin(), inputs_.end(), [&](const Def& def) {
      const PD_DataLayout layout = def.layout.value_or(layout_);
      return layout == PD_LAYOUT_NHWC || layout == PD_LAYOUT_NDHWC;
    });
  }

  // The functions of kernel_def.h.
  static PD_DataType key_dtype(PD_KernelKey* key, PD_Status* status) {
    return accept(key, status) ? self(key).dtype_ : PD_DTYPE_UNDEFINED;
  }
  static PD_DataLayout key_layout(PD_KernelKey* key, PD_Status* status) {
    return accept(key, status) ? self(key).layout_ : PD_LAYOUT_ANY;
  }
  static PD_KernelArgsDef* of_kernel(PD_Kernel* kernel, PD_Status* status) {
    accept(kernel, status);
    return reinterpret_cast<PD_KernelArgsDef*>(kernel);
  }
  static PD_List list_inputs(PD_KernelArgsDef* args, PD_Status* status) {
    return accept(args, status) ? list(self(args).inputs_) : PD_List{};
  }
  static PD_List list_outputs(PD_KernelArgsDef* args, PD_Status* status) {
    return accept(args, status) ? list(self(args).outputs_) : PD_List{};
  }
  static void set_dtype(PD_TensorArgDef* arg, PD_DataType dtype, PD_Status* status) {
    if (accept(arg, status)) reinterpret_cast<Def*>(arg)->dtype = dtype;
  }
  static void set_layout(PD_TensorArgDef* arg, PD_DataLayout layout, PD_Status* status) {
    if (accept(arg, status)) reinterpret_cast<Def*>(arg)->layout = layout;
  }

 private:
  struct Def {
    std::optional<PD_DataType> dtype;
    std::optional<PD_DataLayout> layout;
  };

  static bool accept(const void* handle, PD_Status* status) {
    if (status) *status = handle ? C_SUCCESS : C_FAILED;
    return handle != nullptr;
  }

  static ArgDefs& self(void* handle) { return *static_cast<ArgDefs*>(handle); }

  // Paddle's PD_DeletePointerList frees it with delete[].
  static PD_List list(std::vector<Def>& defs) {
    auto* items = new void*[defs.size()];
    for (size_t i = 0; i < defs.size(); ++i) items[i] = &defs[i];
    return {defs.size(), items};
  }

  static void apply(const std::vector<Def>& defs, PD_List theirs) {
    for (size_t i = 0; i < defs.size(); ++i) {
      PD_TensorArgDef* arg = static_cast<PD_TensorArgDef**>(theirs.data)[i];
      if (const auto dtype = defs[i].dtype)
        PD_DETAIL_PADDLES(PD_TensorArgDefSetDataType)(arg, *dtype, nullptr);
      if (const auto layout = defs[i].layout)
        PD_DETAIL_PADDLES(PD_TensorArgDefSetDataLayout)(arg, known_layout(*layout), nullptr);
    }
    PD_DeletePointerList(theirs);
  }

  PD_DataType dtype_;
  PD_DataLayout layout_;
  std::vector<Def> inputs_;
  std::vector<Def> outputs_;
};

}  // namespace pd::detail::paddle

#pragma GCC visibility pop

#endif
