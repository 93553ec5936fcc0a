// PD_InferOp on plain values, for the command and the kit. Not installed.
#pragma once

#include <pdplug/pdplug.h>

#include <memory>
#include <string>
#include <vector>

namespace op_info {

// The dtype is undefined for an optional tensor that is left out, or is not made.
struct TensorType {
  PD_DataType dtype = PD_DTYPE_UNDEFINED;
  std::vector<int64_t> shape;
};

struct Inferred {
  bool accepted = false;
  std::vector<TensorType> outputs;  // none if the arguments were refused
  PD_ErrorCode code{};
  std::string refusal;
};

// `inputs` has an entry for each of the op's. `Attr` is PD_Attr or pd::Attr.
template <class Attr>
Inferred infer(const PD_OpInfo& op, const std::vector<TensorType>& inputs,
               const std::vector<Attr>& attrs) {
  const auto refused = [] {
    return Inferred{false, {}, PD_GetLastErrorCode(), PD_GetLastErrorMessage()};
  };
  std::vector<std::unique_ptr<PD_MetaTensor, decltype(&PD_DeleteMetaTensor)>> owned;
  std::vector<PD_MetaTensor*> metas(op.input_count + op.output_count);
  PD_Status status = C_SUCCESS;
  for (size_t i = 0; i < metas.size(); ++i) {
    if (i < op.input_count && inputs[i].dtype == PD_DTYPE_UNDEFINED) continue;
    metas[i] = owned.emplace_back(PD_NewMetaTensor(), PD_DeleteMetaTensor).get();
    if (i >= op.input_count) continue;
    const auto& [dtype, shape] = inputs[i];
    PD_MetaTensorSetDataType(metas[i], dtype, &status);
    if (status == C_SUCCESS)
      PD_MetaTensorSetDims(metas[i], static_cast<int64_t>(shape.size()), shape.data(), &status);
    if (status != C_SUCCESS) return refused();
  }
  PD_InferOp(op.qualified_name, metas.data(), op.input_count, attrs.data(), attrs.size(),
             metas.data() + op.input_count, op.output_count, &status);
  if (status != C_SUCCESS) return refused();

  Inferred inferred;
  inferred.accepted = true;
  for (size_t i = op.input_count; i < metas.size(); ++i) {
    auto& [dtype, shape] = inferred.outputs.emplace_back();
    dtype = PD_MetaTensorGetPDDataType(metas[i], nullptr);
    shape.resize(PD_MetaTensorGetNumDims(metas[i], nullptr));
    for (size_t axis = 0; axis < shape.size(); ++axis)
      shape[axis] = PD_MetaTensorGetDim(metas[i], axis, nullptr);
  }
  return inferred;
}

}  // namespace op_info
