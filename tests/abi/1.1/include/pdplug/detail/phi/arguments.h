// Paddle's attribute types, and how each of its parameter types is read; see ../arguments.hpp.
#ifndef PDPLUG_DETAIL_PHI_ARGUMENTS_H
#define PDPLUG_DETAIL_PHI_ARGUMENTS_H

#include <paddle/utils/optional.h>
#include <pdplug/detail/phi/tensor.h>

namespace phi {
namespace capi {

class Scalar : public WrapperBase<PD_Scalar> {
 public:
  using WrapperBase::WrapperBase;
  explicit Scalar(pd::Scalar scalar) : WrapperBase(scalar.handle()) {}

  PD_DataType dtype() const { return PD_ScalarGetDataType(raw_data()); }

  // The C API has no imaginary part to give.
  template <class T>
  T to() const {
    return T(pd::Scalar(raw_data()).to<std::conditional_t<std::is_class_v<T>, double, T>>());
  }
};

class IntArray : public WrapperBase<PD_IntArray> {
 public:
  using WrapperBase::WrapperBase;

  size_t size() const { return PD_IntArrayGetElementCount(raw_data()); }
  std::vector<int64_t> GetData() const {
    return PDListToVector<int64_t>(PD_IntArrayGetDataPointer(raw_data()));
  }
};

class Place : public WrapperBase<PD_Place> {
 public:
  using WrapperBase::WrapperBase;

  bool is_host() const { return PD_PlaceIsHost(raw_data()); }
  int8_t GetDeviceID() const { return PD_PlaceGetDeviceId(raw_data()); }
};

}  // namespace capi

using capi::DenseTensor;
using capi::IntArray;
using capi::LegacyLoD;
using capi::LoD;
using capi::MetaTensor;
using capi::Place;
using capi::Scalar;
using Context = capi::DeviceContext;
using DataLayout = PD_DataLayout;
using DataType = PD_DataType;

}  // namespace phi

namespace pd::detail {

// An attribute that the wrapper reads as `Own`.
#define PD_DETAIL_LIKE(Type, Own, ...) \
  template <>                          \
  struct Arg<Type> : Arg<Own> {        \
    using Arg<Own>::Arg;               \
    Type get() const {                 \
      const Own own = Arg<Own>::get(); \
      return Type(__VA_ARGS__);        \
    }                                  \
  }
#define PD_DETAIL_VECTOR(Item, Own) \
  PD_DETAIL_LIKE(std::vector<Item>, Span<Own>, own.begin(), own.end())
// NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): each converts its base's result.
PD_DETAIL_LIKE(std::string, std::string_view, own);
PD_DETAIL_LIKE(phi::Scalar, Scalar, own);
PD_DETAIL_LIKE(phi::Place, Place, own.handle());
PD_DETAIL_VECTOR(bool, bool);
PD_DETAIL_VECTOR(int32_t, int32_t);
PD_DETAIL_VECTOR(int64_t, int64_t);
PD_DETAIL_VECTOR(float, float);
PD_DETAIL_VECTOR(double, double);
PD_DETAIL_VECTOR(std::string, std::string_view);
PD_DETAIL_VECTOR(phi::Scalar, Scalar);
// NOLINTEND(bugprone-derived-method-shadowing-base-method)
#undef PD_DETAIL_VECTOR
#undef PD_DETAIL_LIKE

template <>
struct Arg<phi::IntArray> : Declares<Role::attribute, PD_ARG_TYPE_INT_ARRAY, PD_IntArray*> {
  Arg(PD_KernelContext* context, size_t index)
      : handle(PD_KernelContextIntArrayAttrAt(context, index)) {}
  Arg(PD_InferMetaContext* context, size_t index)
      : handle(PD_InferMetaContextIntArrayAttrAt(context, index)) {}
  Arg(FromEager, PD_IntArray* eager) : handle(eager) {}
  phi::IntArray get() const { return phi::IntArray(handle); }
  PD_IntArray* handle;
};

// `Tensor` is phi::DenseTensor or phi::MetaTensor.
template <class Tensor, Role R, PD_KernelArgumentType Kind>
struct PhiTensor : Declares<R, Kind, PD_Tensor*> {
  static constexpr bool for_kernels = std::is_same_v<Tensor, phi::DenseTensor>;
  static constexpr bool for_inference = !for_kernels;

  template <class AnyContext>
  PhiTensor(AnyContext* context, size_t index) : tensor(Side<R>::one(context, index)) {}
  PhiTensor(FromEager, PD_Tensor* eager)
      : tensor(Kind == PD_ARG_TYPE_OPTIONAL_TENSOR ? PD_OptionalTensorGetPointer(eager) : eager) {}

  Tensor* pointer() { return tensor.raw_data() ? &tensor : nullptr; }
  ::paddle::optional<Tensor> optional() const { return {tensor.raw_data() != nullptr, tensor}; }

  Tensor tensor;
};

template <class Tensor, Role R, PD_KernelArgumentType Kind>
struct PhiTensors : Declares<R, Kind, PD_Tensor*> {
  static constexpr bool for_kernels = std::is_same_v<Tensor, phi::DenseTensor>;
  static constexpr bool for_inference = !for_kernels;
  using Pointers = std::vector<std::conditional_t<R == Role::input, const Tensor*, Tensor*>>;

  PhiTensors(PD_InferMetaContext* context, size_t index)
      : tensors(wrapped<Tensor, PD_MetaTensor*>(Side<R>::many(context, index))) {}
  template <class Source, class Which>
  PhiTensors(Source source, Which which) {
    for (PD_Tensor* handle : TensorHandles<R, Kind>(source, which).handles)
      tensors.emplace_back(handle);
  }

  Pointers pointers() {
    Pointers result;
    for (Tensor& tensor : tensors) result.push_back(tensor.raw_data() ? &tensor : nullptr);
    return result;
  }
  ::paddle::optional<Pointers> optional() { return {!tensors.empty(), pointers()}; }

  std::vector<Tensor> tensors;
};

#define PD_DETAIL_ONE(Type, Base, Tensor, side, KIND, value)        \
  template <>                                                       \
  struct Arg<Type> : Base<Tensor, Role::side, PD_ARG_TYPE_##KIND> { \
    using Base::Base;                                               \
    Type get() { return value; }                                    \
  }
#define PD_DETAIL_ALL(T)                                                                  \
  PD_DETAIL_ONE(T, PhiTensor, T, input, TENSOR, tensor);                                  \
  PD_DETAIL_ONE(::paddle::optional<T>, PhiTensor, T, input, OPTIONAL_TENSOR, optional()); \
  PD_DETAIL_ONE(T*, PhiTensor, T, output, TENSOR, pointer());                             \
  PD_DETAIL_ONE(std::vector<const T*>, PhiTensors, T, input, LIST_TENSOR, pointers());    \
  PD_DETAIL_ONE(::paddle::optional<std::vector<const T*>>, PhiTensors, T, input,          \
                OPTIONAL_MULTI_TENSOR, optional());                                       \
  PD_DETAIL_ONE(std::vector<T*>, PhiTensors, T, output, LIST_TENSOR, pointers())
PD_DETAIL_ALL(phi::DenseTensor);
PD_DETAIL_ALL(phi::MetaTensor);
#undef PD_DETAIL_ALL
#undef PD_DETAIL_ONE

}  // namespace pd::detail

#endif
