#include "paddle_support.hpp"

#include <memory>
#include <vector>

#include "attributes.hpp"
#include "common/op_info.hpp"
#include "names.hpp"
#include "tensor.hpp"

namespace pdplug::python {
namespace {

// The caller keeps the memory valid while queued work uses it.
TensorObject tensor_at(nb::handle device, nb::handle dtype, nb::handle shape, nb::handle strides,
                       uintptr_t address) {
  const std::vector<int64_t> dims = to_integers(shape);
  const std::vector<int64_t> steps = to_integers(strides);
  pd::require(steps.size() == dims.size(), "there must be one stride for each dim");
  return TensorObject(
      pd::Tensor(pd::checked(PD_NewTensorFromMemory, to_place(device).handle(), to_dtype(dtype),
                             static_cast<int64_t>(dims.size()), dims.data(), steps.data(),
                             reinterpret_cast<void*>(address), uint32_t{0}, nullptr, nullptr)));
}

nb::list declared_arguments(const PD_ArgInfo* const* args, size_t count) {
  nb::list all;
  for (size_t i = 0; i < count; ++i) {
    nb::dict row;
    row["name"] = args[i]->name;
    row["is_list"] = op_info::is_list(*args[i]);
    row["is_optional"] = op_info::is_optional(*args[i]);
    row["is_written"] = args[i]->is_written;
    row["default"] = Attributes::default_of(*args[i]);
    all.append(row);
  }
  return all;
}

// Of the op that `name` means on `device`.
nb::dict op_declaration(const nb::str& name, nb::handle device) {
  const PD_OpInfo& op = *pd::checked(PD_GetOpOn, text_of(name), to_place(device).handle());
  nb::dict result;
  result["name"] = op.qualified_name;
  result["signature"] = op.signature;
  result["inputs"] = declared_arguments(op.args, op.input_count);
  result["attributes"] = declared_arguments(op.args + op.input_count, op.attr_count);
  result["outputs"] = declared_arguments(op.args + op.input_count + op.attr_count, op.output_count);
  result["gradient"] = op.gradient ? nb::object(nb::str(op.gradient->qualified_name)) : nb::none();
  return result;
}

// The dtype and shape, or None unless inference has given all of them.
nb::object inferred_description(const PD_MetaTensor* meta) {
  const PD_DataType dtype = pd::checked(PD_MetaTensorGetPDDataType, meta);
  if (dtype == PD_DTYPE_UNDEFINED) return nb::none();
  nb::list shape;
  for (int64_t i = 0; i < pd::checked(PD_MetaTensorGetNumDims, meta); ++i) {
    const int64_t dim = pd::checked(PD_MetaTensorGetDim, meta, static_cast<size_t>(i));
    if (dim < 0) return nb::none();
    shape.append(dim);
  }
  return nb::make_tuple(PD_DataTypeGetName(dtype), shape);
}

// `arguments` has each input and then each attribute, with None for one that is left out.
nb::list infer_outputs(const nb::str& name, const nb::tuple& arguments) {
  const PD_OpInfo& op = *pd::checked(PD_GetOp, text_of(name));
  pd::require(arguments.size() == op.input_count + op.attr_count, "wrong number of arguments");
  std::vector<std::unique_ptr<PD_MetaTensor, void (*)(PD_MetaTensor*)>> owners;
  const auto new_meta = [&] {
    return owners.emplace_back(PD_NewMetaTensor(), PD_DeleteMetaTensor).get();
  };
  std::vector<PD_MetaTensor*> inputs(op.input_count);
  for (size_t i = 0; i < op.input_count; ++i) {
    const TensorObject* tensor = TensorObject::of(arguments[i]);
    if (!tensor) continue;
    inputs[i] = new_meta();
    pd::checked(PD_MetaTensorSetDataType, inputs[i], tensor->dtype());
    pd::checked(PD_MetaTensorSetDims, inputs[i], tensor->rank(), tensor->shape().data());
  }
  Attributes attributes(op);
  for (size_t i = op.input_count; i < arguments.size(); ++i) {
    if (!arguments[i].is_none()) attributes.add(*op.args[i], arguments[i]);
  }
  std::vector<PD_MetaTensor*> outputs(op.output_count);
  for (PD_MetaTensor*& output : outputs) output = new_meta();
  pd::checked(PD_InferOp, op.qualified_name, inputs.data(), inputs.size(), attributes.data(),
              attributes.size(), outputs.data(), outputs.size());
  nb::list descriptions;
  for (const PD_MetaTensor* output : outputs) descriptions.append(inferred_description(output));
  return descriptions;
}

// The file of the composites that Paddle's adapter loads, or None if it has not used this runtime.
nb::object paddle_composites_path() {
  for (size_t i = 0; const PD_PluginInfo* plugin = PD_GetPluginAt(i); ++i) {
    if (std::string_view(plugin->name) == "paddle")
      return owned(PyUnicode_DecodeFSDefault(plugin->path));
  }
  return nb::none();
}

}  // namespace

void bind_paddle_support(nb::module_& module) {
  module.def("tensor_at", tensor_at);
  module.def("op_declaration", op_declaration);
  module.def("infer_outputs", infer_outputs);
  module.def("paddle_composites_path", paddle_composites_path);
}

}  // namespace pdplug::python
