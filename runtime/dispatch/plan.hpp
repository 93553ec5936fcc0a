// Planning: all that a call can decide from its tensors' descriptions, without their addresses.
// Nearly every mistake in a call is found here, and gets its full message here.
#pragma once

#include "dispatch/call.hpp"

namespace pdplug {

// What the kernel gets for an input. With neither flag, that is the caller's own tensor.
struct InputPlan {
  PD_DataType dtype;
  bool needs_layout_view;  // a view with the channels where the kernel wants them
  bool needs_copy;         // a dense copy in `dtype`, on the kernel's device
};

struct OutputPlan {
  enum class Target : uint8_t {
    kNone,       // an optional output that these arguments do not give
    kInPlace,    // the caller's tensor, with its storage
    kBlank,      // the caller's blank tensor, which the kernel allocates
    kTemporary,  // a new tensor, whose values the caller's then gets
    kView,       // a view of the caller's storage; see Schema::kWritesView
  };
  Target target;
  PD_DataType dtype;
  PD_DataLayout layout;
  // These are inferred. For an op without inference, the caller's output has the dims.
  int64_t numel;
  Dims dims;
  Dims strides;    // for kView
  int64_t offset;  // for kView
};

// A plan holds for any tensors with the same traits and, if the op has inference, the same dims.
struct Plan {
  // One for each tensor, in order: a list has one for each item, and a null argument has none.
  Span<const InputPlan> inputs;
  Span<const OutputPlan> outputs;

  bool needs_temporaries = false;  // some tensor cannot be given to the kernel as it is
  bool has_blank_outputs = false;
  bool has_unknown_dims = false;  // only the kernel will know some dim of an output
  bool is_verified = false;       // see verify/verify.hpp
  // Null for a host kernel that no stream and no trace has to know of. Otherwise where it runs.
  Device* device = nullptr;
  PD_DeviceContext* host_context = nullptr;  // for that host kernel
};

// The plan's arrays are in `arena`.
Plan make_plan(const Call& call, Tensors inputs, Tensors outputs, Arena& arena);

// For an output whose target is kView: the storage that its view needs, and making `tensor` that
// view of its own storage.
int64_t bytes_for_view(const OutputPlan& plan);
Tensor& with_view(Tensor& tensor, const OutputPlan& plan);

// Gives the arguments with each tensor replaced by `replace(tensor, argument index, list index)`,
// and adds the argument's name to a failure. New lists are kept in `lists`.
template <class Replace>
Tensors map_arguments(const char* role, const std::vector<Argument>& declared, Tensors given,
                      Arena& arena, SmallList<Tensor>& lists, Replace&& replace) {
  const Span<Tensor*> result = arena.make<Tensor*>(given.size());
  for (size_t i = 0; i < given.size(); ++i) {
    try {
      if (given[i] && given[i]->is_list()) {
        const Span<Tensor*> items = arena.make<Tensor*>(given[i]->items().size());
        for (size_t j = 0; j < items.size(); ++j) items[j] = replace(*given[i]->items()[j], i, j);
        result[i] = given[i];
        if (!std::equal(items.begin(), items.end(), given[i]->items().begin()))
          (result[i] = &lists.emplace_front())->make_list(items);
      } else if (given[i]) {
        result[i] = replace(*given[i], i, 0);
      }
    } catch (const Error&) {
      rethrow_in(role, " ", quote(declared[i].name));
    }
  }
  return result;
}

}  // namespace pdplug
