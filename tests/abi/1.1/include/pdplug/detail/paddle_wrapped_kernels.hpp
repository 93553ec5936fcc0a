// Entries that give a kernel the tensors that it was promised, and then call it.
//
// Paddle hardly ever casts an input to the dtype that a kernel declares, and it runs ops in place
// that are not elementwise.
#ifndef PDPLUG_DETAIL_PADDLE_WRAPPED_KERNELS_HPP
#define PDPLUG_DETAIL_PADDLE_WRAPPED_KERNELS_HPP

#include <pdplug/detail/paddle_input_copies.hpp>

#include <memory>
#include <string_view>
#include <utility>

#pragma GCC visibility push(hidden)

namespace pd::detail::paddle {

using ContiguousEntry = void(const PD_DeviceContext*, const PD_Tensor*, PD_Tensor*);
inline ContiguousEntry* contiguous_entries[PD_DTYPE_COMPLEX128 + 1] = {};

inline void contiguous_into_dense(const PD_DeviceContext* context, const PD_Tensor* x,
                                  PD_Tensor* out) {
  make_dense_like(out, x);
  contiguous_entries[PD_TensorGetPDDataType(x, nullptr)](context, x, out);
}

// The ops of ours whose output Paddle may put in an input's memory, although an element of it
// depends on others, or has another size.
inline bool may_overwrite_input(std::string_view op) {
  constexpr std::string_view kOps[] = {"add_grad",
                                       "batch_norm",
                                       "cast",
                                       "cross_entropy_with_softmax",
                                       "cross_entropy_with_softmax_grad",
                                       "cumsum",
                                       "equal",
                                       "greater_equal",
                                       "greater_than",
                                       "less_equal",
                                       "less_than",
                                       "not_equal",
                                       "softmax",
                                       "transpose",
                                       "tril",
                                       "triu"};
  return std::find(std::begin(kOps), std::end(kOps), op) != std::end(kOps);
}

class WrappedKernel : public KernelObject {
 public:
  WrappedKernel(Entries own, const Signature& signature, std::vector<InputRule> rules,
                bool may_overwrite)
      : KernelObject(signature.word_count()),
        own_(own),
        rules_(std::move(rules)),
        first_output_word_(signature.first_output_word()),
        outputs_kept_apart_(may_overwrite ? signature.outputs.size() : 0) {}

  void run_eagerly(EagerArguments& arguments) const override {
    InputCopies copies(static_cast<PD_DeviceContext*>(arguments.words[0]), rules_.size());
    for (size_t i = 0; i < outputs_kept_apart_; ++i)
      copies.keep_apart_from(static_cast<PD_Tensor*>(arguments.words[first_output_word_ + i]));
    for (const InputRule& rule : rules_) {
      void* given = arguments.words[1 + rule.index];
      const PD_List tensors = tensors_in(given, rule.kind);
      if (given) arguments.words[1 + rule.index] = copies.replace(rule, tensors);
    }
    arguments.pass_to(own_.eager);
  }

  void run_in_graph(PD_KernelContext* context) const override {
    InputCopies copies(PD_KernelContextGetDeviceContext(context), rules_.size());
    for (size_t i = 0; i < outputs_kept_apart_; ++i)
      copies.keep_apart_from(PD_KernelContextOutputAt(context, i));
    for (const InputRule& rule : rules_) {
      const PD_List given = PD_KernelContextMultiInputAt(context, rule.index);
      const std::unique_ptr<void*[]> owner(static_cast<void**>(given.data));
      copies.replace(rule, given);
    }
    own_.graph(context);
  }

 private:
  Entries own_;
  std::vector<InputRule> rules_;
  size_t first_output_word_;
  size_t outputs_kept_apart_;
};

}  // namespace pd::detail::paddle

#pragma GCC visibility pop

#endif
