// Entries that give a kernel the tensors that it was promised, and then call it.
//
// Paddle hardly ever casts an input to the dtype that a kernel declares, and it runs ops in place
// that are not elementwise. It passes no data to an entry, so the entries come from a fixed supply
// of functions, one pair for each slot.
#ifndef PDPLUG_DETAIL_PADDLE_WRAPPED_KERNELS_HPP
#define PDPLUG_DETAIL_PADDLE_WRAPPED_KERNELS_HPP

#include <pdplug/detail/paddle_input_copies.hpp>

#include <array>
#include <map>
#include <optional>
#include <string_view>
#include <utility>

#pragma GCC visibility push(hidden)

namespace pd::detail::paddle {

using ContiguousEntry = void(const PD_DeviceContext*, const PD_Tensor*, PD_Tensor*);
inline ContiguousEntry* contiguous_entries[PD_DTYPE_COMPLEX128 + 1] = {};

// When Paddle reshapes a view, the output that it gives `contiguous` still has the view's strides
// and offset. Its own kernels reset them, and setting the dims resets the strides.
inline void contiguous_into_dense(const PD_DeviceContext* context, const PD_Tensor* x,
                                  PD_Tensor* out) {
  set_dims_like(out, x);
  PD_TensorSetOffset(out, 0, nullptr);
  contiguous_entries[PD_TensorGetPDDataType(x, nullptr)](context, x, out);
}

// The ops of ours whose output Paddle may put in an input's memory, although an element of it
// depends on others, or has another size.
struct InPlaceOp {
  std::string_view name;
  size_t key_input = 0;  // whose dtype chooses the kernel
};
inline constexpr InPlaceOp kInPlaceOps[] = {
    {"add_grad", 2},
    {"batch_norm"},
    {"cast"},
    {"cross_entropy_with_softmax"},
    {"cross_entropy_with_softmax_grad", 1},
    {"cumsum"},
    {"equal"},
    {"greater_equal"},
    {"greater_than"},
    {"less_equal"},
    {"less_than"},
    {"not_equal"},
    {"softmax"},
    {"transpose"},
    {"tril"},
};

inline const InPlaceOp* find_in_place_op(std::string_view name) {
  for (const InPlaceOp& op : kInPlaceOps) {
    if (op.name == name) return &op;
  }
  return nullptr;
}

struct Entries {
  KernelEntry graph;
  void* eager;
};

struct WrappedKernel {
  Entries own;
  std::vector<InputRule> rules;
  size_t first_output_word;  // among the eager entry's parameters that are not floats
  size_t output_count;

  bool operator==(const WrappedKernel& other) const {
    return own.graph == other.own.graph && own.eager == other.own.eager && rules == other.rules;
  }
};

// Holds all the kernels of an in-place op, by dtype, or else one kernel.
struct Slot {
  const InPlaceOp* in_place;
  std::map<PD_DataType, WrappedKernel> kernels;

  template <class InputAt>
  const WrappedKernel& choose(InputAt input_at) const {
    if (!in_place) return kernels.begin()->second;
    const PD_DataType dtype = PD_TensorGetPDDataType(input_at(in_place->key_input), nullptr);
    const auto found = kernels.find(dtype);
    if (found != kernels.end()) return found->second;
    throw_to_paddle(std::string("plugin '") + plugin_name + "' has no kernel of " +
                    std::string(in_place->name) + " for " + name_of(dtype));
  }
};

constexpr size_t kSlotCount = 128;
inline Slot* slots[kSlotCount] = {};  // never freed

[[gnu::noinline]] inline void run_in_graph(const Slot& slot, PD_KernelContext* context) {
  const WrappedKernel& kernel =
      slot.choose([&](size_t index) { return PD_KernelContextInputAt(context, index); });
  InputCopies copies(PD_KernelContextGetDeviceContext(context), kernel.rules.size());
  for (size_t i = 0; slot.in_place && i < kernel.output_count; ++i)
    copies.keep_apart_from(PD_KernelContextOutputAt(context, i));
  for (const InputRule& rule : kernel.rules) {
    const PD_List given = PD_KernelContextMultiInputAt(context, rule.index);
    const std::unique_ptr<void*[]> owner(static_cast<void**>(given.data));
    copies.replace(rule, given);
  }
  kernel.own.graph(context);
}

// Each parameter of an eager entry is a float or fits a word. On x86-64 and AArch64, a function
// that takes more of both than it is given finds those that it was given in place, and can pass
// them all on. It must not write to its parameters, whose room on the stack may be its caller's.
constexpr size_t kMaxWords = 32;
constexpr size_t kFloatRegisters = 8;

template <class WordIndices, class FloatIndices>
struct EagerEntries;

template <size_t... W, size_t... F>
struct EagerEntries<std::index_sequence<W...>, std::index_sequence<F...>> {
  template <size_t>
  using Word = void*;
  template <size_t>
  using Float = double;
  struct Arguments {
    void* words[kMaxWords];  // the context, the inputs, the other attributes, the outputs
    double floats[kFloatRegisters];

    PD_Tensor* tensor(size_t word) const { return static_cast<PD_Tensor*>(words[word]); }
  };

  template <size_t Index>
  [[gnu::cold]] static void entry(Word<W>... words, Float<F>... floats) {
    Arguments arguments{{words...}, {floats...}};
    run(*slots[Index], arguments);
  }

  [[gnu::noinline]] static void run(const Slot& slot, Arguments& arguments) {
    const WrappedKernel& kernel =
        slot.choose([&](size_t index) { return arguments.tensor(1 + index); });
    InputCopies copies(static_cast<PD_DeviceContext*>(arguments.words[0]), kernel.rules.size());
    for (size_t i = 0; slot.in_place && i < kernel.output_count; ++i)
      copies.keep_apart_from(arguments.tensor(kernel.first_output_word + i));
    for (const InputRule& rule : kernel.rules) {
      PD_Tensor* given = arguments.tensor(1 + rule.index);
      if (rule.is_optional()) given = PD_OptionalTensorGetPointer(given);
      if (!given) continue;
      arguments.words[1 + rule.index] =
          copies.replace(rule, rule.is_list() ? PD_TensorVectorToList(given) : PD_List{1, &given});
    }
    reinterpret_cast<void (*)(Word<W>..., Float<F>...)>(kernel.own.eager)(arguments.words[W]...,
                                                                          arguments.floats[F]...);
  }
};

template <size_t Index>
void graph_entry(PD_KernelContext* context) {
  run_in_graph(*slots[Index], context);
}

template <size_t... Index>
Entries entries_of_slot(size_t index, std::index_sequence<Index...>) {
  using Eager =
      EagerEntries<std::make_index_sequence<kMaxWords>, std::make_index_sequence<kFloatRegisters>>;
  static constexpr KernelEntry kGraph[] = {graph_entry<Index>...};
  static constexpr std::array kEager{&Eager::entry<Index>...};
  return {kGraph[index], reinterpret_cast<void*>(kEager[index])};
}

// The entries to give Paddle for `kernel`. None if the supply has run out.
[[gnu::cold]] inline std::optional<Entries> wrap(const WrappedKernel& kernel, PD_DataType dtype,
                                                 const InPlaceOp* in_place) {
  for (size_t i = 0; i < kSlotCount; ++i) {
    if (!slots[i]) slots[i] = new Slot{in_place, {{dtype, kernel}}};
    if (slots[i]->in_place != in_place) continue;
    if (!in_place && !(slots[i]->kernels.begin()->second == kernel)) continue;
    slots[i]->kernels.insert_or_assign(dtype, kernel);
    return entries_of_slot(i, std::make_index_sequence<kSlotCount>());
  }
  return std::nullopt;
}

}  // namespace pd::detail::paddle

#pragma GCC visibility pop

#endif
