// The copies that a kernel gets in place of Paddle's inputs, and the getters that give them to it.
#ifndef PDPLUG_DETAIL_PADDLE_INPUT_COPIES_HPP
#define PDPLUG_DETAIL_PADDLE_INPUT_COPIES_HPP

#include <pdplug/eager_args.h>
#include <pdplug/registry.h>

#include <pdplug/detail/paddle_cast.hpp>

#include <algorithm>
#include <vector>

#pragma GCC visibility push(hidden)

namespace pd::detail::paddle {

// An input that may need a copy: to have `dtype`, unless that is undefined, or memory of its own.
struct InputRule {
  size_t index;
  PD_KernelArgumentType kind;
  PD_DataType dtype;
};

// Lives on the stack for one call of a kernel.
class InputCopies {
 public:
  InputCopies(const PD_DeviceContext* context, size_t rule_count) : context_(context) {
    inputs_.reserve(rule_count);  // the kernel is given their addresses
    running = this;
  }
  InputCopies(const InputCopies&) = delete;
  InputCopies& operator=(const InputCopies&) = delete;
  ~InputCopies() {
    running = nullptr;
    for (PD_Tensor* copy : copies_) PD_DeleteTensor(copy);
  }

  // An input that shares this output's memory will be copied.
  void keep_apart_from(const PD_Tensor* output) {
    if (void* memory = output ? PD_TensorGetHolder(output, nullptr) : nullptr)
      written_.push_back(memory);
  }

  // Copies those of `given` that need it. Gives the argument that an eager entry gets instead.
  void* replace(const InputRule& rule, PD_List given) {
    auto** first = static_cast<PD_Tensor**>(given.data);
    inputs_.push_back({rule, {first, first + given.size}});
    Input& input = inputs_.back();
    for (PD_Tensor*& tensor : input.tensors) {
      if (tensor) tensor = copy_if_needed(tensor, rule.dtype);
    }
    return rule.kind == PD_ARG_TYPE_TENSOR ? input.tensors[0] : input.handle();
  }

  // The getters through which a kernel reaches its inputs.
  static PD_Tensor* input_at(PD_KernelContext* context, size_t index) {
    if (const Input* input = with_index(index)) return input->tensors[0];
    return PD_DETAIL_PADDLES(PD_KernelContextInputAt)(context, index);
  }
  static PD_List inputs_at(PD_KernelContext* context, size_t index) {
    const PD_List list = PD_DETAIL_PADDLES(PD_KernelContextMultiInputAt)(context, index);
    if (const Input* input = with_index(index))
      std::copy_n(input->tensors.data(), list.size, static_cast<PD_Tensor**>(list.data));
    return list;
  }
  static PD_Tensor* inside_optional(PD_Tensor* optional) {
    if (const Input* input = with_handle(optional))
      return is_list(input->rule.kind) ? optional : input->tensors[0];
    return PD_DETAIL_PADDLES(PD_OptionalTensorGetPointer)(optional);
  }
  static PD_List inside_list(PD_Tensor* list) {
    if (Input* input = with_handle(list)) return {input->tensors.size(), input->tensors.data()};
    return PD_DETAIL_PADDLES(PD_TensorVectorToList)(list);
  }

 private:
  struct Input {
    InputRule rule;
    std::vector<PD_Tensor*> tensors;

    PD_Tensor* handle() { return reinterpret_cast<PD_Tensor*>(this); }
  };

  PD_Tensor* copy_if_needed(PD_Tensor* tensor, PD_DataType wanted) {
    const PD_DataType given = PD_TensorGetPDDataType(tensor, nullptr);
    const PD_DataType dtype = wanted == PD_DTYPE_UNDEFINED ? given : wanted;
    const void* memory = PD_TensorGetHolder(tensor, nullptr);
    if (dtype == given && std::count(written_.begin(), written_.end(), memory) == 0) return tensor;
    PD_Tensor* copy = copies_.emplace_back(PD_NewTensor());
    cast_tensor(context_, tensor, dtype, copy);
    return copy;
  }

  template <class Test>
  static Input* find(Test test) {
    if (!running) return nullptr;
    const auto found = std::find_if(running->inputs_.begin(), running->inputs_.end(), test);
    return found == running->inputs_.end() ? nullptr : &*found;
  }
  static Input* with_index(size_t index) {
    return find([&](Input& input) { return input.rule.index == index; });
  }
  static Input* with_handle(PD_Tensor* handle) {
    return find([&](Input& input) { return input.handle() == handle; });
  }

  static inline thread_local InputCopies* running = nullptr;

  const PD_DeviceContext* context_;
  std::vector<const void*> written_;
  std::vector<Input> inputs_;
  std::vector<PD_Tensor*> copies_;
};

}  // namespace pd::detail::paddle

#pragma GCC visibility pop

#endif
