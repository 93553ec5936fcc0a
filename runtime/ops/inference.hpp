// Running an op's shape inference.
#pragma once

#include "ops/attributes.hpp"

// The inputs are the call's own tensors; the outputs are meta tensors.
struct PD_InferMetaContext {
  pdplug::Tensors inputs;
  pdplug::Attrs attrs;
  pdplug::Tensors outputs;
  const pdplug::Signature& op;
  PD_DataType key;  // the dtype that chose the kernel, if any did
};

namespace pdplug {

// Fails unless each argument is present, a list or a tensor as the op declares it.
void check_arguments(const Signature& op, Tensors inputs, Tensors outputs);

// Inference alone, on meta tensors. The outputs change only if it succeeds.
void infer_op(const Schema& schema, Tensors inputs, Span<const PD_Attr> attrs, Tensors outputs,
              PlaceLookup find_place);

// Meta tensors that mirror a call's outputs, lists and null ones included, and that inference then
// describes.
class InferredOutputs {
 public:
  explicit InferredOutputs(Tensors outputs);
  InferredOutputs(const InferredOutputs&) = delete;
  InferredOutputs& operator=(const InferredOutputs&) = delete;
  ~InferredOutputs() {
    for (size_t i = 0; i < made_; ++i) inline_metas_[i].tensor.~Tensor();
  }

  // Fails unless every output ends up with a dtype, optional ones aside.
  void run(const Schema& schema, Tensors inputs, Attrs attrs, PD_DataType key);

  // For the output at `index`; `item` counts within a list.
  Tensor& at(size_t index, size_t item) const {
    return metas_[index]->is_list() ? *metas_[index]->items()[item] : *metas_[index];
  }

 private:
  // Uninitialised room for a tensor. GCC would zero an empty std::optional, which is slow.
  union Slot {
    Slot() {}   // NOLINT(modernize-use-equals-default)
    ~Slot() {}  // NOLINT(modernize-use-equals-default)
    Tensor tensor;
  };

  InferredOutputs() {}  // NOLINT(modernize-use-equals-default): leaves the slots uninitialised
  Tensor& make_meta();

  // The usual number of outputs needs no memory.
  static constexpr size_t kInline = 4;
  std::array<Slot, kInline> inline_metas_;
  std::array<Tensor*, kInline> inline_addresses_;
  size_t made_ = 0;
  std::vector<std::unique_ptr<Tensor>> more_metas_;
  std::vector<Tensor*> more_addresses_;
  Tensors metas_;
};

}  // namespace pdplug
