#include "adapter/arguments.hpp"

#include <pdplug/detail/paddle_attributes.hpp>
#include <pdplug/detail/paddle_kernel_table.hpp>
#include <pdplug/detail/paddle_tensor.hpp>

namespace pd::paddle_adapter {
namespace {

constexpr DataType kByPaddlesNumber[glue::kPaddlesDtypeCount] = {
    PD_DTYPE_UNDEFINED, PD_DTYPE_BOOL,          PD_DTYPE_UINT8,      PD_DTYPE_INT8,
    PD_DTYPE_UINT16,    PD_DTYPE_INT16,         PD_DTYPE_UINT32,     PD_DTYPE_INT32,
    PD_DTYPE_UINT64,    PD_DTYPE_INT64,         PD_DTYPE_FLOAT32,    PD_DTYPE_FLOAT64,
    PD_DTYPE_COMPLEX64, PD_DTYPE_COMPLEX128,    PD_DTYPE_UNDEFINED,  PD_DTYPE_FLOAT16,
    PD_DTYPE_BFLOAT16,  PD_DTYPE_FLOAT8_E4M3FN, PD_DTYPE_FLOAT8_E5M2};

Attr from_scalar(PD_Scalar* scalar) {
  switch (glue::dtype_of_scalar(scalar)) {
    case PD_DTYPE_BOOL:
      return {nullptr, PD_DETAIL_PADDLES(PD_ScalarGetBoolData)(scalar)};
    case PD_DTYPE_UINT64:
      return {nullptr, PD_DETAIL_PADDLES(PD_ScalarGetUInt64Data)(scalar)};
    case PD_DTYPE_FLOAT16:
    case PD_DTYPE_BFLOAT16:
    case PD_DTYPE_FLOAT32:
    case PD_DTYPE_FLOAT64:
      return {nullptr, PD_DETAIL_PADDLES(PD_ScalarGetFloat64Data)(scalar)};
    case PD_DTYPE_COMPLEX64:
    case PD_DTYPE_COMPLEX128:
      fail(PD_ERROR_UNSUPPORTED, "Paddle's C API cannot read a complex Scalar");
    default:
      return {nullptr, PD_DETAIL_PADDLES(PD_ScalarGetInt64Data)(scalar)};
  }
}

template <class T>
Span<T> items_of(PD_List list) {
  return Span<T>(static_cast<const T*>(list.data), list.size);
}

}  // namespace

DataType from_paddles_number(int32_t number) {
  return number >= 0 && number < glue::kPaddlesDtypeCount ? kByPaddlesNumber[number]
                                                          : PD_DTYPE_UNDEFINED;
}

template <class T>
Span<T> Arguments::take(PD_List list) {
  const Span<T> kept(make<T>(list.size), list.size);
  std::copy_n(static_cast<const T*>(list.data), list.size, const_cast<T*>(kept.data()));
  (sizeof(T) == 1 ? PD_DETAIL_PADDLES(PD_DeleteUInt8List)
                  : PD_DETAIL_PADDLES(PD_DeletePointerList))(list);
  return kept;
}

// The two sources give each input, then each attribute, then each output, once and in order.
#define PDPLUG_READER(name, expression) \
  auto name() { return expression; }

struct Arguments::EagerSource {
  Span<PD_Tensor*> input(glue::Kind kind) {
    return items_of<PD_Tensor*>(glue::tensors_in(*arguments.make<void*>(1) = word(), kind));
  }
  Span<PD_Tensor*> output(glue::Kind kind) { return input(kind); }

  void* word() { return *next_word++; }
  template <class T>
  T number() {
    T value;
    std::memcpy(&value,
                std::is_floating_point_v<T> ? static_cast<const void*>(next_float++) : next_word++,
                sizeof value);
    return value;
  }
  PDPLUG_READER(boolean, number<uint8_t>() != 0)
  PDPLUG_READER(int32, number<int32_t>())
  PDPLUG_READER(int64, number<int64_t>())
  PDPLUG_READER(float32, number<float>())
  PDPLUG_READER(float64, number<double>())
  PDPLUG_READER(dtype, from_paddles_number(number<int32_t>()))
  PDPLUG_READER(string, PD_DETAIL_PADDLES(PD_StringAttr)(word()))
  PDPLUG_READER(scalar, static_cast<PD_Scalar*>(word()))
  PDPLUG_READER(int_array, static_cast<PD_IntArray*>(word()))
  PDPLUG_READER(bools, PD_DETAIL_PADDLES(PD_ListBoolAttr)(word()))
  PDPLUG_READER(int32s, PD_DETAIL_PADDLES(PD_ListInt32Attr)(word()))
  PDPLUG_READER(int64s, PD_DETAIL_PADDLES(PD_ListInt64Attr)(word()))
  PDPLUG_READER(float32s, PD_DETAIL_PADDLES(PD_ListFloatAttr)(word()))
  PDPLUG_READER(float64s, PD_DETAIL_PADDLES(PD_ListDoubleAttr)(word()))
  PDPLUG_READER(strings, PD_DETAIL_PADDLES(PD_ListStringAttr)(word()))
  PDPLUG_READER(scalars, PD_DETAIL_PADDLES(PD_ListScalarAttr)(word()))

  Arguments& arguments;
  void* const* next_word;
  const double* next_float;
};

struct Arguments::GraphSource {
  // A graph gives a parameter that was left out as one null.
  Span<PD_Tensor*> tensors(PD_List list, bool may_be_left_out) {
    const Span<PD_Tensor*> all = arguments.take<PD_Tensor*>(list);
    return may_be_left_out && all.size() == 1 && !all[0] ? Span<PD_Tensor*>() : all;
  }
  Span<PD_Tensor*> input(glue::Kind) {
    return tensors(PD_DETAIL_PADDLES(PD_KernelContextMultiInputAt)(context, inputs++), true);
  }
  Span<PD_Tensor*> output(glue::Kind kind) {
    return tensors(PD_DETAIL_PADDLES(PD_KernelContextMultiOutputAt)(context, outputs++),
                   !glue::is_list(kind));
  }

#define PDPLUG_GETTER(name, Kind) \
  PDPLUG_READER(name, PD_DETAIL_PADDLES(PD_KernelContext##Kind##AttrAt)(context, attrs++))
  PDPLUG_GETTER(boolean, Bool)
  PDPLUG_GETTER(int32, Int32)
  PDPLUG_GETTER(int64, Int64)
  PDPLUG_GETTER(float32, Float)
  PDPLUG_GETTER(float64, Double)
  DataType dtype() try {
    return PD_DETAIL_PADDLES(PD_KernelContextDataTypeAttrAt)(context, attrs++);
  } catch (const std::exception&) {
    fail(PD_ERROR_UNSUPPORTED, "Paddle's C API cannot read a float8 dtype from a graph");
  }
  PDPLUG_GETTER(string, String)
  PDPLUG_READER(scalar, glue::scalar_attribute(context, attrs++))
  PDPLUG_READER(int_array, glue::int_array_attribute(context, attrs++))
  PDPLUG_GETTER(bools, ListBool)
  PDPLUG_GETTER(int32s, ListInt32)
  PDPLUG_GETTER(int64s, ListInt64)
  PDPLUG_GETTER(float32s, ListFloat)
  PDPLUG_GETTER(float64s, ListDouble)
  PDPLUG_GETTER(strings, ListString)
  PDPLUG_GETTER(scalars, ListScalar)
#undef PDPLUG_GETTER

  Arguments& arguments;
  PD_KernelContext* context;
  size_t inputs = 0;
  size_t attrs = 0;
  size_t outputs = 0;
};

#undef PDPLUG_READER

template <class Wide, class Narrow>
Attr Arguments::widened(PD_List list) {
  Wide* items = make<Wide>(list.size);
  std::copy_n(static_cast<const Narrow*>(list.data), list.size, items);
  return {nullptr, Span<Wide>(items, list.size)};
}

// A list holds integers or floats, and not both.
Attr Arguments::from_scalars(Span<PD_Scalar*> scalars) {
  auto* integers = make<int64_t>(scalars.size());
  auto* floats = make<double>(scalars.size());
  bool has_float = false;
  for (size_t i = 0; i < scalars.size(); ++i) {
    const Attr number = from_scalar(scalars[i]);
    has_float |= number.kind == PD_VALUE_FLOAT;
    integers[i] = number.value.i;
    floats[i] =
        number.kind == PD_VALUE_FLOAT ? number.value.f : static_cast<double>(number.value.i);
  }
  if (has_float) return {nullptr, Span<double>(floats, scalars.size())};
  return {nullptr, Span<int64_t>(integers, scalars.size())};
}

template <class Source>
Attr Arguments::read_attr(glue::Kind kind, Source& source) {
  switch (kind) {
    case PD_ARG_TYPE_BOOL:
      return {nullptr, source.boolean()};
    case PD_ARG_TYPE_INT32:
      return {nullptr, source.int32()};
    case PD_ARG_TYPE_INT64:
      return {nullptr, source.int64()};
    case PD_ARG_TYPE_FLOAT32:
      return {nullptr, source.float32()};
    case PD_ARG_TYPE_FLOAT64:
      return {nullptr, source.float64()};
    case PD_ARG_TYPE_DATA_TYPE:
      return {nullptr, source.dtype()};
    case PD_ARG_TYPE_STRING:
      return {nullptr, source.string()};
    case PD_ARG_TYPE_SCALAR:
      return from_scalar(source.scalar());
    case PD_ARG_TYPE_INT_ARRAY:
      return {nullptr,
              items_of<int64_t>(PD_DETAIL_PADDLES(PD_IntArrayGetDataPointer)(source.int_array()))};
    case PD_ARG_TYPE_LIST_BOOL: {
      const Span<uint8_t> bools = take<uint8_t>(source.bools());
      return widened<int64_t, uint8_t>({bools.size(), const_cast<uint8_t*>(bools.data())});
    }
    case PD_ARG_TYPE_LIST_INT32:
      return widened<int64_t, int32_t>(source.int32s());
    case PD_ARG_TYPE_LIST_INT64:
      return {nullptr, items_of<int64_t>(source.int64s())};
    case PD_ARG_TYPE_LIST_FLOAT32:
      return widened<double, float>(source.float32s());
    case PD_ARG_TYPE_LIST_FLOAT64:
      return {nullptr, items_of<double>(source.float64s())};
    case PD_ARG_TYPE_LIST_STRING:
      return {nullptr, take<const char*>(source.strings())};
    case PD_ARG_TYPE_LIST_SCALAR:
      return from_scalars(take<PD_Scalar*>(source.scalars()));
    default:  // none of Paddle's dense kernels takes one
      fail(PD_ERROR_UNSUPPORTED, "the adapter passes on no Place or DataLayout");
  }
}

template <class Source>
void Arguments::read(const glue::Signature& signature, Source source) {
  const auto read_each = [&](const glue::Kinds& kinds, auto read_one) {
    using Item = decltype(read_one(glue::Kind{}));
    Item* items = make<Item>(kinds.size());
    for (size_t i = 0; i < kinds.size(); ++i) new (items + i) Item(read_one(kinds[i]));
    return Span<Item>(items, kinds.size());
  };
  inputs_ = read_each(signature.inputs, [&](glue::Kind kind) {
    return Parameter{glue::is_list(kind), source.input(kind)};
  });
  attrs_ =
      read_each(signature.attributes, [&](glue::Kind kind) { return read_attr(kind, source); });
  outputs_ = read_each(signature.outputs, [&](glue::Kind kind) {
    return Parameter{glue::is_list(kind), source.output(kind)};
  });
}

Arguments::Arguments(const glue::Signature& signature, const glue::EagerArguments& eager)
    : context_(static_cast<const PD_DeviceContext*>(eager.words[0])) {
  read(signature, EagerSource{*this, eager.words + 1, eager.floats});
}

Arguments::Arguments(const glue::Signature& signature, PD_KernelContext* graph)
    : context_(PD_DETAIL_PADDLES(PD_KernelContextGetDeviceContext)(graph)), is_in_graph_(true) {
  read(signature, GraphSource{*this, graph});
}

}  // namespace pd::paddle_adapter
