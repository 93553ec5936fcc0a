// 16-bit floats on a device whose kernel for an op takes float32 alone. The inputs are cast up,
// that kernel runs, and its results are rounded once.
#include <array>
#include <deque>

#include "composite/definitions.hpp"

namespace pd::composite {
namespace {

// A call's attributes, to be passed on.
class SameAttributes {
 public:
  SameAttributes(const PD_OpInfo& op, PD_KernelContext* context) {
    for (size_t i = 0; i < op.attr_count; ++i)
      all_.push_back(read(*op.args[op.input_count + i], context, i));
  }
  Span<Attr> all() const { return all_; }

 private:
  template <class T>
  Attr integers(const char* name, PD_List list) {
    const auto* items = static_cast<const T*>(list.data);
    return {name, Shape(lists_.emplace_back(items, items + list.size))};
  }

  Attr read(const PD_ArgInfo& arg, PD_KernelContext* context, size_t i) {
    switch (arg.kind) {
      case PD_ARG_TYPE_BOOL:
        return {arg.name, PD_KernelContextBoolAttrAt(context, i)};
      case PD_ARG_TYPE_INT32:
        return {arg.name, PD_KernelContextInt32AttrAt(context, i)};
      case PD_ARG_TYPE_INT64:
        return {arg.name, PD_KernelContextInt64AttrAt(context, i)};
      case PD_ARG_TYPE_FLOAT32:
        return {arg.name, PD_KernelContextFloatAttrAt(context, i)};
      case PD_ARG_TYPE_FLOAT64:
        return {arg.name, PD_KernelContextDoubleAttrAt(context, i)};
      case PD_ARG_TYPE_STRING:
        return {arg.name, PD_KernelContextStringAttrAt(context, i)};
      case PD_ARG_TYPE_DATA_TYPE:
        return {arg.name, PD_KernelContextDataTypeAttrAt(context, i)};
      case PD_ARG_TYPE_SCALAR:
        return Number(Scalar(PD_KernelContextScalarAttrAt(context, i))).named(arg.name);
      case PD_ARG_TYPE_INT_ARRAY:
        return integers<int64_t>(
            arg.name, PD_IntArrayGetDataPointer(PD_KernelContextIntArrayAttrAt(context, i)));
      case PD_ARG_TYPE_LIST_INT32:
        return integers<int32_t>(arg.name, PD_KernelContextListInt32AttrAt(context, i));
      case PD_ARG_TYPE_LIST_INT64:
        return integers<int64_t>(arg.name, PD_KernelContextListInt64AttrAt(context, i));
      default:
        fail(PD_ERROR_UNSUPPORTED, "attribute '", arg.name, "' cannot be passed on");
    }
  }

  std::vector<Attr> all_;
  std::deque<Dims> lists_;
};

void run_in_float32(const PD_OpInfo& op, PD_KernelContext* context) {
  const PD_KernelArgs& args = *PD_KernelContextGetArgs(context);
  std::vector<Value> inputs(args.input_count), outputs(args.output_count);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (args.inputs[i]) inputs[i] = widened(TensorRef(args.inputs[i]));
  }
  std::vector<Value> results(outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!args.outputs[i]) continue;
    outputs[i] = allocated(Context(args.device_context), TensorMut(args.outputs[i]));
    results[i] = Value(Tensor());
  }
  call_into(op.name, inputs, SameAttributes(op, context).all(), results);
  for (size_t i = 0; i < outputs.size(); ++i) store(outputs[i], results[i]);
}

// A composite is not told its op, so each op gets an entry point of its own.
constexpr size_t kMostWidenedOps = 96;
const PD_OpInfo* widened_ops[kMostWidenedOps];

[[gnu::noinline]] void run_widened(size_t index, PD_KernelContext* context) {
  try {
    run_in_float32(*widened_ops[index], context);
  } catch (const Error& error) {
    PD_FailKernel(error.code(), error.what());
  } catch (const std::bad_alloc&) {
    PD_FailKernel(PD_ERROR_OUT_OF_MEMORY, "out of host memory");
  }
}

template <size_t... Index>
auto entry_points(std::index_sequence<Index...>) {
  return std::array<void (*)(PD_KernelContext*), sizeof...(Index)>{
      [](PD_KernelContext* context) { run_widened(Index, context); }...};
}

// The core and fused ops that compute on floats. The rest only move them, or have no input to cast.
bool is_worth_widening(const PD_OpInfo& op) {
  const std::string_view name = op.name;
  for (size_t i = 0; i < op.input_count; ++i) {
    if (op.args[i]->kind == PD_ARG_TYPE_LIST_TENSOR) return false;
  }
  return (op.level == PD_OP_LEVEL_CORE || op.level == PD_OP_LEVEL_FUSED) && op.input_count > 0 &&
         std::count(op.dtypes, op.dtypes + op.dtype_count, PD_DTYPE_BFLOAT16) > 0 &&
         name != "cast" && name != "take_along_axis" && name != "put_along_axis";
}

}  // namespace

void define_widening(Plugin&) {
  const auto entries = entry_points(std::make_index_sequence<kMostWidenedOps>());
  size_t count = 0;
  for (size_t i = 0; const PD_OpInfo* op = PD_GetOpAt(i); ++i) {
    if (!is_worth_widening(*op)) continue;
    require(count < kMostWidenedOps, "there are more core and fused ops than kMostWidenedOps");
    widened_ops[count] = op;
    std::vector<PD_KernelArgumentType> kinds(op->input_count + op->attr_count);
    std::transform(op->args, op->args + kinds.size(), kinds.begin(),
                   [](auto* arg) { return arg->kind; });
    const std::vector<PD_KernelArgumentType> outputs(op->output_count, PD_ARG_TYPE_TENSOR);
    const std::string needs = std::string(op->name) + "! cast:key cast";
    for (const DataType dtype : {PD_DTYPE_FLOAT16, PD_DTYPE_BFLOAT16}) {
      PD_RegisterComposite(op->name, nullptr, dtype, needs.c_str(), op->input_count, kinds.data(),
                           op->attr_count, kinds.data() + op->input_count, outputs.size(),
                           outputs.data(), entries[count]);
    }
    ++count;
  }
}

}  // namespace pd::composite
