// How each C++ parameter type is declared to the host and read from it.
//
// Arg<T> holds whatever T borrows from, for the length of one call. It is built from a source: the
// argument view, a kernel context's getters, an infer-meta context's, or Paddle's eager entry.
#ifndef PDPLUG_DETAIL_ARGUMENTS_HPP
#define PDPLUG_DETAIL_ARGUMENTS_HPP

#include <pdplug/kernel_args.hpp>

#include <string_view>

namespace pd::detail {

enum class Role : uint8_t { unsupported, input, attribute, output };

struct FromView {
  PD_KernelContext* context;
  const PD_KernelArgs* args;
  operator PD_KernelContext*() const { return context; }
};
struct FromEager {};

template <Role R, PD_KernelArgumentType Kind, class EagerType = void*>
struct Declares {
  static constexpr Role role = R;
  static constexpr PD_KernelArgumentType kind = Kind;
  static constexpr bool for_kernels = true;
  static constexpr bool for_inference = R == Role::attribute;
  using Eager = EagerType;
};

template <Role R, PD_KernelArgumentType Kind>
struct DeclaresMeta : Declares<R, Kind> {
  static constexpr bool for_kernels = false;
  static constexpr bool for_inference = true;
};

template <class T>
struct Arg : Declares<Role::unsupported, PD_ARG_TYPE_CONTEXT> {
  static constexpr bool for_kernels = false;
};

// Frees a list that the host made for us.
template <class T>
class OwnedList {
 public:
  // A getter that found no memory has no status to say so, and its list must not pass for empty.
  explicit OwnedList(PD_List list) : list_(list) {
    if (!list.data && PD_GetLastErrorCode() == PD_ERROR_OUT_OF_MEMORY) throw std::bad_alloc();
  }
  OwnedList(const OwnedList&) = delete;
  OwnedList& operator=(const OwnedList&) = delete;
  ~OwnedList() {
    static_assert(std::is_pointer_v<T> || sizeof(T) == 1 || std::is_same_v<T, size_t>);
    if constexpr (std::is_pointer_v<T>) {
      PD_DeletePointerList(list_);
    } else {
      sizeof(T) == 1 ? PD_DeleteUInt8List(list_) : PD_DeleteInt64List(list_);
    }
  }
  Span<T> items() const { return Span<T>(static_cast<const T*>(list_.data), list_.size); }

 private:
  PD_List list_;
};

template <class T>
Span<T> borrowed(PD_List list) {
  return Span<T>(static_cast<const T*>(list.data), list.size);
}

template <class T, class Handle>
std::vector<T> wrapped(PD_List pointers) {
  const OwnedList<void*> list(pointers);
  std::vector<T> items;
  for (void* item : list.items()) items.emplace_back(static_cast<Handle>(item));
  return items;
}

// An attribute. `wrap` turns what the getters return into the holder, `raw`.
#define PD_DETAIL_ATTRIBUTE(Type, KIND, Name, Holder, wrap, EagerType, from_eager, result) \
  template <>                                                                              \
  struct Arg<Type> : Declares<Role::attribute, PD_ARG_TYPE_##KIND, EagerType> {            \
    Arg(PD_KernelContext* context, size_t index)                                           \
        : raw(wrap(PD_KernelContext##Name##AttrAt(context, index))) {}                     \
    Arg(PD_InferMetaContext* context, size_t index)                                        \
        : raw(wrap(PD_InferMetaContext##Name##AttrAt(context, index))) {}                  \
    Arg(FromEager, EagerType eager) : raw(wrap(from_eager)) {}                             \
    Type get() const { return Type(result); }                                              \
    Holder raw;                                                                            \
  }
#define PD_DETAIL_NUMBER(Type, KIND, Name) \
  PD_DETAIL_ATTRIBUTE(Type, KIND, Name, Type, , Type, eager, raw)
#define PD_DETAIL_NUMBERS(Type, KIND, Name)                                  \
  PD_DETAIL_ATTRIBUTE(Span<Type>, LIST_##KIND, List##Name, PD_List, , void*, \
                      PD_List##Name##Attr(eager), borrowed<Type>(raw))

using BoolList = OwnedList<bool>;
inline std::vector<std::string_view> strings_of(PD_List list) {
  return wrapped<std::string_view, const char*>(list);
}
inline std::vector<Scalar> scalars_of(PD_List list) { return wrapped<Scalar, PD_Scalar*>(list); }
inline std::string_view text_of(const char* text) { return text ? text : ""; }

PD_DETAIL_NUMBER(bool, BOOL, Bool);
PD_DETAIL_NUMBER(int32_t, INT32, Int32);
PD_DETAIL_NUMBER(int64_t, INT64, Int64);
PD_DETAIL_NUMBER(float, FLOAT32, Float);
PD_DETAIL_NUMBER(double, FLOAT64, Double);
PD_DETAIL_NUMBERS(int32_t, INT32, Int32);
PD_DETAIL_NUMBERS(int64_t, INT64, Int64);
PD_DETAIL_NUMBERS(float, FLOAT32, Float);
PD_DETAIL_NUMBERS(double, FLOAT64, Double);
PD_DETAIL_ATTRIBUTE(DataType, DATA_TYPE, DataType, DataType, , int, PD_DatatTypeAttr(&eager), raw);
PD_DETAIL_ATTRIBUTE(DataLayout, DATA_LAYOUT, DataLayout, DataLayout, , int,
                    PD_DatatLayoutAttr(&eager), raw);
PD_DETAIL_ATTRIBUTE(std::string_view, STRING, String, std::string_view, text_of, void*,
                    PD_StringAttr(eager), raw);
PD_DETAIL_ATTRIBUTE(Scalar, SCALAR, Scalar, PD_Scalar*, , PD_Scalar*, eager, raw);
PD_DETAIL_ATTRIBUTE(Place, PLACE, Place, PD_Place*, , PD_Place*, eager, raw);
PD_DETAIL_ATTRIBUTE(IntArray, INT_ARRAY, IntArray, PD_List, PD_IntArrayGetDataPointer, PD_IntArray*,
                    eager, borrowed<int64_t>(raw));
PD_DETAIL_ATTRIBUTE(Span<bool>, LIST_BOOL, ListBool, BoolList, , void*, PD_ListBoolAttr(eager),
                    raw.items());
PD_DETAIL_ATTRIBUTE(Span<std::string_view>, LIST_STRING, ListString, std::vector<std::string_view>,
                    strings_of, void*, PD_ListStringAttr(eager), raw);
PD_DETAIL_ATTRIBUTE(Span<Scalar>, LIST_SCALAR, ListScalar, std::vector<Scalar>, scalars_of, void*,
                    PD_ListScalarAttr(eager), raw);

#undef PD_DETAIL_NUMBERS
#undef PD_DETAIL_NUMBER
#undef PD_DETAIL_ATTRIBUTE

template <Role R>
struct Side;

template <>
struct Side<Role::input> {
  using Ref = TensorRef;
  static PD_Tensor* handle(const PD_KernelArgs& args, size_t index) { return args.inputs[index]; }
  static const PD_TensorView* view(const PD_KernelArgs& args, size_t index) {
    return args.input_views[index];
  }
  static PD_Tensor* one(PD_KernelContext* context, size_t index) {
    return PD_KernelContextInputAt(context, index);
  }
  static PD_List many(PD_KernelContext* context, size_t index) {
    return PD_KernelContextMultiInputAt(context, index);
  }
  static PD_MetaTensor* one(PD_InferMetaContext* context, size_t index) {
    return PD_InferMetaContextInputAt(context, index);
  }
  static PD_List many(PD_InferMetaContext* context, size_t index) {
    return PD_InferMetaContextMultiInputAt(context, index);
  }
};

template <>
struct Side<Role::output> {
  using Ref = TensorMut;
  static PD_Tensor* handle(const PD_KernelArgs& args, size_t index) { return args.outputs[index]; }
  static const PD_TensorView* view(const PD_KernelArgs& args, size_t index) {
    return args.output_views[index];
  }
  static PD_Tensor* one(PD_KernelContext* context, size_t index) {
    return PD_KernelContextOutputAt(context, index);
  }
  static PD_List many(PD_KernelContext* context, size_t index) {
    return PD_KernelContextMultiOutputAt(context, index);
  }
  static PD_MetaTensor* one(PD_InferMetaContext* context, size_t index) {
    return PD_InferMetaContextOutputAt(context, index);
  }
  static PD_List many(PD_InferMetaContext* context, size_t index) {
    return PD_InferMetaContextMultiOutputAt(context, index);
  }
};

// Paddle passes null for an output that it does not want, which only a std::optional can take.
[[noreturn]] inline void missing_tensor() {
  fail(PD_ERROR_INVALID_ARGUMENT,
       "the host left out a tensor that the kernel does not take as a std::optional");
}

template <Role R, PD_KernelArgumentType Kind>
struct OneTensor : Declares<R, Kind, PD_Tensor*> {
  using Ref = typename Side<R>::Ref;

  OneTensor(FromView source, size_t index)
      : handle(Side<R>::handle(*source.args, index)), view(Side<R>::view(*source.args, index)) {}
  OneTensor(PD_KernelContext* context, size_t index) : OneTensor(Side<R>::one(context, index)) {}
  OneTensor(FromEager, PD_Tensor* eager)
      : OneTensor(Kind == PD_ARG_TYPE_OPTIONAL_TENSOR ? PD_OptionalTensorGetPointer(eager)
                                                      : eager) {}
  explicit OneTensor(PD_Tensor* tensor)
      : handle(tensor), view(tensor ? snapshot.fill(tensor) : nullptr) {}

  Ref required() const {
    if (!handle) missing_tensor();
    return {handle, view};
  }
  std::optional<Ref> optional() const {
    return handle ? std::optional<Ref>(Ref(handle, view)) : std::nullopt;
  }

  Snapshot snapshot;
  PD_Tensor* handle;
  const PD_TensorView* view;
};

// The handles in a list argument. An optional list that was left out has none.
template <Role R, PD_KernelArgumentType Kind>
struct TensorHandles : Declares<R, Kind, PD_Tensor*> {
  static constexpr bool is_optional = Kind == PD_ARG_TYPE_OPTIONAL_MULTI_TENSOR;

  TensorHandles(PD_KernelContext* context, size_t index)
      : handles(wrapped<PD_Tensor*, PD_Tensor*>(Side<R>::many(context, index))) {
    if (is_optional && handles.size() == 1 && !handles[0]) handles.clear();  // Paddle's way
  }
  // Paddle has no accessor for an optional list, but lays it out like an optional tensor.
  TensorHandles(FromEager, PD_Tensor* eager) {
    if (PD_Tensor* list = is_optional ? PD_OptionalTensorGetPointer(eager) : eager) {
      const auto items = borrowed<PD_Tensor*>(PD_TensorVectorToList(list));
      handles.assign(items.begin(), items.end());
    }
  }

  std::vector<PD_Tensor*> handles;
};

template <Role R, PD_KernelArgumentType Kind = PD_ARG_TYPE_LIST_TENSOR>
struct ManyTensors : TensorHandles<R, Kind> {
  using Ref = typename Side<R>::Ref;

  template <class Source, class Which>
  ManyTensors(Source source, Which which) : TensorHandles<R, Kind>(source, which) {
    for (PD_Tensor* handle : this->handles) {
      if (!handle) missing_tensor();
      const PD_TensorView* view = PD_TensorGetView(handle, nullptr);
      refs.emplace_back(
          handle, view ? view : snapshots.emplace_back(std::make_unique<Snapshot>())->fill(handle));
    }
  }
  Span<Ref> get() const { return refs; }

  std::vector<std::unique_ptr<Snapshot>> snapshots;
  std::vector<Ref> refs;
};

#define PD_DETAIL_TENSOR(Type, side, KIND, getter)               \
  template <>                                                    \
  struct Arg<Type> : OneTensor<Role::side, PD_ARG_TYPE_##KIND> { \
    using OneTensor::OneTensor;                                  \
    Type get() const { return getter(); }                        \
  }
PD_DETAIL_TENSOR(TensorRef, input, TENSOR, required);
PD_DETAIL_TENSOR(TensorMut, output, TENSOR, required);
PD_DETAIL_TENSOR(std::optional<TensorRef>, input, OPTIONAL_TENSOR, optional);
PD_DETAIL_TENSOR(std::optional<TensorMut>, output, TENSOR, optional);
#undef PD_DETAIL_TENSOR

template <>
struct Arg<Span<TensorRef>> : ManyTensors<Role::input> {
  using ManyTensors::ManyTensors;
};

template <>
struct Arg<Span<TensorMut>> : ManyTensors<Role::output> {
  using ManyTensors::ManyTensors;
};

template <>
struct Arg<std::optional<Span<TensorRef>>>
    : ManyTensors<Role::input, PD_ARG_TYPE_OPTIONAL_MULTI_TENSOR> {
  using ManyTensors::ManyTensors;
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method)
  std::optional<Span<TensorRef>> get() const {
    return refs.empty() ? std::nullopt : std::optional<Span<TensorRef>>(refs);
  }
};

#define PD_DETAIL_META(Ref, side)                                                                \
  template <>                                                                                    \
  struct Arg<Ref> : DeclaresMeta<Role::side, PD_ARG_TYPE_TENSOR> {                               \
    Arg(PD_InferMetaContext* context, size_t index) : handle(Side<role>::one(context, index)) {} \
    Ref get() const { return Ref(handle); }                                                      \
    PD_MetaTensor* handle;                                                                       \
  };                                                                                             \
  template <>                                                                                    \
  struct Arg<Span<Ref>> : DeclaresMeta<Role::side, PD_ARG_TYPE_LIST_TENSOR> {                    \
    Arg(PD_InferMetaContext* context, size_t index)                                              \
        : refs(wrapped<Ref, PD_MetaTensor*>(Side<role>::many(context, index))) {}                \
    Span<Ref> get() const { return refs; }                                                       \
    std::vector<Ref> refs;                                                                       \
  }
PD_DETAIL_META(MetaRef, input);
PD_DETAIL_META(MetaMut, output);
#undef PD_DETAIL_META

template <>
struct Arg<std::optional<MetaRef>> : DeclaresMeta<Role::input, PD_ARG_TYPE_OPTIONAL_TENSOR> {
  Arg(PD_InferMetaContext* context, size_t index) : handle(Side<role>::one(context, index)) {}
  std::optional<MetaRef> get() const {
    return handle ? std::optional<MetaRef>(MetaRef(handle)) : std::nullopt;
  }
  PD_MetaTensor* handle;
};

template <>
struct Arg<std::optional<Span<MetaRef>>> : Arg<Span<MetaRef>> {
  static constexpr PD_KernelArgumentType kind = PD_ARG_TYPE_OPTIONAL_MULTI_TENSOR;
  using Arg<Span<MetaRef>>::Arg;
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method)
  std::optional<Span<MetaRef>> get() const {
    return refs.empty() ? std::nullopt : std::optional<Span<MetaRef>>(refs);
  }
};

}  // namespace pd::detail

#endif
