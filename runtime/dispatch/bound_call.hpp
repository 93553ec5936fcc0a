// A call that is kept, and so can afford to work out once what its commonest tensors look like.
#pragma once

#include "dispatch/call.hpp"

struct PD_BoundOp {
 public:
  static constexpr size_t kMostPlainInputs = 3;

  PD_BoundOp(const pdplug::CallRequest& request, pdplug::PlaceLookup find_place);

  const pdplug::Call& call() const { return call_; }

  // Whether the kernel can run on these as they are, with no inference: they are on the host, and
  // there is one output. With the count fixed, the test has no loops over the arguments.
  template <size_t InputCount>
  bool is_plain(PD_Tensor* const* inputs, const PD_Tensor* output) const {
    if (plain_input_count_ != InputCount || !output) return false;
    if ((misfit_of({inputs, InputCount}) | output_test_.misfit(output->traits())) != 0)
      return false;
    for (size_t i = 0; i < InputCount; ++i) {
      if (__builtin_expect(call_.clashes(*output, *inputs[i]), false)) return false;
    }
    return !needs_equal_dims_ || all_have({inputs, InputCount}, output->dims());
  }

  // Runs an elementwise op into a blank output, if the inputs are plain and of one
  // shape.
  bool try_into_blank(pdplug::Tensors inputs, PD_Tensor& output) const;

 private:
  // 0 if each input is there and passes its test.
  uint64_t misfit_of(pdplug::Tensors inputs) const {
    uint64_t misfit = 0;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!inputs[i]) return 1;
      misfit |= input_tests_[i].misfit(inputs[i]->traits());
    }
    return misfit;
  }

  static bool all_have(pdplug::Tensors inputs, pdplug::Dims dims) {
    for (const PD_Tensor* input : inputs) {
      if (!pdplug::equal(dims, input->dims())) return false;
    }
    return true;
  }

  size_t plain_input_count_ = SIZE_MAX;  // if no call is plain
  bool needs_equal_dims_ = false;
  pdplug::TraitTest output_test_;
  pdplug::TraitTest input_tests_[kMostPlainInputs];
  pdplug::Arena arena_;
  pdplug::Call call_;
};

namespace pdplug {

using BoundCall = ::PD_BoundOp;

// The slot for the op's call on the host with every attribute at its default, if `first_input` is
// an ordinary host tensor that chooses the kernel. Otherwise null.
inline std::atomic<const BoundCall*>* default_call_slot(const Op& op, const Tensor& first_input) {
  constexpr uint64_t kJudged =
      traits::kDtypeMask | traits::kLayoutMask | traits::kUsable | traits::kPlaceMask;
  constexpr uint64_t kOrdinary = traits::kUsable | uint64_t{PD_LAYOUT_NCHW} << traits::kLayoutShift;
  const uint64_t dtype = (first_input.traits() & kJudged) ^ kOrdinary;
  Op::DefaultCalls* calls = op.default_calls();
  return calls && dtype < calls->size() ? &(*calls)[dtype] : nullptr;
}

// After such a call has succeeded: fills the slot, so that the next can skip the kernel's lookup.
void keep_default_call(const Op& op, const Tensor& first_input, PlaceLookup find_place) noexcept;

}  // namespace pdplug
