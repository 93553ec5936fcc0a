#include "dispatch/kernel.hpp"

using namespace pdplug;

namespace {

// `implied` is the dtype that the argument must have if the kernel says nothing.
void settle(ArgDef& def, const Argument& declared, PD_DataType implied, uint64_t needed) {
  def.required_dtype = def.dtype.value_or(implied);
  needed |= traits::kUsable | traits::kAligned | (def.takes_strides() ? 0 : traits::kContiguous);
  TraitTest& test = def.as_it_is;
  test.require(needed | traits::kTracked | traits::kWatched | traits::kPlaceMask, needed);
  if (def.required_dtype != PD_DTYPE_UNDEFINED)
    test.require(traits::kDtypeMask, def.required_dtype);
  if (def.names_layout())
    test.require(traits::kLayoutMask, uint64_t{def.layout} << traits::kLayoutShift);
  if (declared.is_list())
    test.wanted = ~test.mask;  // nothing fits: the items are checked one by one
}

}  // namespace

void PD_Kernel::attach(const Schema& op) {
  schema = &op;
  if (op.has(Schema::kMovesData)) {
    const auto plain = [&](bool strided) {
      return ArgDef{{}, strided ? PD_LAYOUT_STRIDED : PD_LAYOUT_ANY};
    };
    args.inputs[0] = plain(op.has(Schema::kReadsStrides) || args.inputs[0].takes_strides());
    args.outputs[0] = plain(op.has(Schema::kWritesView) || args.outputs[0].takes_strides());
  }
  // Inference judges the dtypes where there is any. Otherwise only the key's is known to be safe.
  const PD_DataType others = op.infer() ? PD_DTYPE_UNDEFINED : key.dtype;
  for (size_t i = 0; i < args.inputs.size(); ++i)
    settle(args.inputs[i], op.inputs[i], i == op.key_input() ? key.dtype : others, 0);
  for (size_t i = 0; i < args.outputs.size(); ++i)
    settle(args.outputs[i], op.outputs[i], others, traits::kWritable);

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
