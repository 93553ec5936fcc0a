#include "dispatch/kernel.hpp"

using namespace pdplug;

void PD_Kernel::attach(const Schema& op) {
  schema = &op;
  if (op.has(Schema::kMovesData)) {
    const auto plain = [&](bool strided) {
      return ArgDef{{}, strided ? PD_LAYOUT_STRIDED : PD_LAYOUT_ANY};
    };
    args.inputs[0] = plain(op.has(Schema::kReadsStrides) || args.inputs[0].takes_strides());
    args.outputs[0] = plain(op.has(Schema::kWritesView) || args.outputs[0].takes_strides());
  }
  // Inference judges the dtypes where there is any, and so do the calls that a composite makes.
  // Otherwise only the key's is known to be safe.
  const PD_DataType others = op.infer() || info.needs ? PD_DTYPE_UNDEFINED : key.dtype;
  for (size_t i = 0; i < args.inputs.size(); ++i) {
    ArgDef& def = args.inputs[i];
    def.required_dtype = def.dtype.value_or(i == op.key_input() ? key.dtype : others);
  }
  for (ArgDef& def : args.outputs) def.required_dtype = def.dtype.value_or(others);

  arg_dtypes.reserve(args.inputs.size() + args.outputs.size());
  arg_layouts.reserve(args.inputs.size() + args.outputs.size());
  for (const std::vector<ArgDef>* defs : {&args.inputs, &args.outputs}) {
    for (const ArgDef& def : *defs) {
      arg_dtypes.push_back(def.required_dtype);
      arg_layouts.push_back(def.layout);
    }
  }
  info.definition = &op.info();
  info.arg_dtypes = arg_dtypes.data();
  info.arg_layouts = arg_layouts.data();
}
