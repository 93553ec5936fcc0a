// Paddle's element type traits, tensors and device context.
#ifndef PDPLUG_DETAIL_PHI_TENSOR_H
#define PDPLUG_DETAIL_PHI_TENSOR_H

#include <paddle/phi/common/complex.h>
#include <pdplug/detail/phi/half.h>
#include <pdplug/detail/phi/names.h>

#include <pdplug/detail/arguments.hpp>

#include <memory>
#include <vector>

namespace phi::capi {

template <class T>
struct CppTypeToPDType;
template <PD_DataType Dtype>
struct PDTypeToCppType;

#define PD_DETAIL_PAIR(T, DTYPE)                          \
  template <>                                             \
  struct CppTypeToPDType<T> {                             \
    static constexpr PD_DataType Type() { return DTYPE; } \
  };                                                      \
  template <>                                             \
  struct PDTypeToCppType<DTYPE> {                         \
    using type = T;                                       \
  }
PD_DETAIL_PAIR(bool, BOOL);
PD_DETAIL_PAIR(uint8_t, UINT8);
PD_DETAIL_PAIR(uint16_t, UINT16);
PD_DETAIL_PAIR(uint32_t, UINT32);
PD_DETAIL_PAIR(uint64_t, UINT64);
PD_DETAIL_PAIR(int8_t, INT8);
PD_DETAIL_PAIR(int16_t, INT16);
PD_DETAIL_PAIR(int32_t, INT32);
PD_DETAIL_PAIR(int64_t, INT64);
PD_DETAIL_PAIR(dtype::float16, FLOAT16);
PD_DETAIL_PAIR(float, FLOAT32);
PD_DETAIL_PAIR(double, FLOAT64);
PD_DETAIL_PAIR(dtype::bfloat16, BFLOAT16);
PD_DETAIL_PAIR(dtype::complex<float>, COMPLEX64);
PD_DETAIL_PAIR(dtype::complex<double>, COMPLEX128);
#undef PD_DETAIL_PAIR

using LegacyLoD = std::vector<std::vector<size_t>>;
using LoD = LegacyLoD;

template <class T>
PD_List PDListFromVector(std::vector<T>* items) {
  return {items->size(), items->data()};
}

template <class T>
std::vector<T> PDListToVector(PD_List list) {
  const auto items = pd::detail::borrowed<T>(list);
  return {items.begin(), items.end()};
}

// A borrowed handle, valid as long as the C API says.
template <class Handle>
class WrapperBase {
 public:
  explicit WrapperBase(Handle* handle) : handle_(handle) {}
  Handle* raw_data() const { return handle_; }

 protected:
  template <class Function, class... Args>
  auto call(Function function, Args... args) const {
    return pd::checked(function, handle_, args...);
  }

  template <class Count, class Item>
  std::vector<int64_t> collect(Count count, Item item) const {
    std::vector<int64_t> values(static_cast<size_t>(std::max<int64_t>(call(count), 0)));
    for (size_t i = 0; i < values.size(); ++i) values[i] = call(item, i);
    return values;
  }

  template <class Setter>
  void set_all(Setter setter, const std::vector<int64_t>& values) {
    call(setter, static_cast<int64_t>(values.size()), values.data());
  }

 private:
  Handle* handle_;
};

// A copy is the same tensor. One that is made without a handle lives as long as its last copy.
class DenseTensor : public WrapperBase<PD_Tensor> {
 public:
  DenseTensor() : WrapperBase(PD_NewTensor()), owner_(raw_data(), PD_DeleteTensor) {}
  explicit DenseTensor(PD_Tensor* handle) : WrapperBase(handle) {}
  bool own_data() const { return owner_ != nullptr; }

  bool valid() const { return call(PD_TensorIsValid); }
  bool initialized() const { return call(PD_TensorIsInitialized); }
  void* Holder() const { return call(PD_TensorGetHolder); }
  PD_DataType dtype() const { return call(PD_TensorGetPDDataType); }
  PD_DataLayout layout() const { return call(PD_TensorGetDataLayout); }
  int64_t numel() const { return call(PD_TensorGetElementCount); }
  int64_t memory_size() const { return call(PD_TensorGetByteSize); }
  size_t offset() const { return call(PD_TensorGetOffset); }
  std::vector<int64_t> dims() const { return collect(PD_TensorGetNumDims, PD_TensorGetDim); }
  std::vector<int64_t> strides() const {
    return collect(PD_TensorGetNumStrides, PD_TensorGetStride);
  }

  // As in Paddle, T is not checked against the dtype.
  template <class T>
  T* data() const {
    return static_cast<T*>(call(PD_TensorGetDataPointer));
  }

  void Resize(const std::vector<int64_t>& dims) { set_all(PD_TensorSetDims, dims); }
  void set_strides(const std::vector<int64_t>& strides) { set_all(PD_TensorSetStrides, strides); }
  void set_offset(const int64_t& bytes) { call(PD_TensorSetOffset, bytes); }
  void set_dtype(PD_DataType dtype) { call(PD_TensorSetDataType, dtype); }
  void set_layout(PD_DataLayout layout) { call(PD_TensorSetDataLayout, layout); }
  void share_lod(const DenseTensor& source) { call(PD_TensorShareLoDWith, source.raw_data()); }
  DenseTensor& ShareDataWith(const DenseTensor& source) {
    call(PD_TensorShareDataWith, source.raw_data());
    return *this;
  }

  LegacyLoD lod() const {
    PD_List lists[2] = {};
    call(PD_TensorGetLoD, &lists[0], &lists[1]);
    const pd::detail::OwnedList<size_t> entries(lists[0]), bounds(lists[1]);
    const size_t* first = entries.items().data();
    LegacyLoD levels;
    for (size_t i = 1; i < bounds.items().size(); ++i)
      levels.emplace_back(first + bounds.items()[i - 1], first + bounds.items()[i]);
    return levels;
  }
  void ResetLoD(const LegacyLoD& levels) {
    std::vector<size_t> entries;
    std::vector<size_t> bounds{0};
    for (const auto& level : levels) {
      entries.insert(entries.end(), level.begin(), level.end());
      bounds.push_back(entries.size());
    }
    call(PD_TensorResetLoD, PDListFromVector(&entries), PDListFromVector(&bounds));
  }

 private:
  std::shared_ptr<PD_Tensor> owner_;
};

class MetaTensor : public WrapperBase<PD_MetaTensor> {
 public:
  using WrapperBase::WrapperBase;

  PD_DataType dtype() const { return call(PD_MetaTensorGetPDDataType); }
  PD_DataLayout layout() const { return call(PD_MetaTensorGetDataLayout); }
  int64_t numel() const { return call(PD_MetaTensorGetElementCount); }
  std::vector<int64_t> dims() const {
    return collect(PD_MetaTensorGetNumDims, PD_MetaTensorGetDim);
  }
  std::vector<int64_t> strides() const {
    return collect(PD_MetaTensorGetNumStrides, PD_MetaTensorGetStride);
  }

  void set_dims(const std::vector<int64_t>& dims) { set_all(PD_MetaTensorSetDims, dims); }
  void set_strides(const std::vector<int64_t>& strides) {
    set_all(PD_MetaTensorSetStrides, strides);
  }
  void set_dtype(PD_DataType dtype) { call(PD_MetaTensorSetDataType, dtype); }
  void set_layout(PD_DataLayout layout) { call(PD_MetaTensorSetDataLayout, layout); }
};

class DeviceContext : public WrapperBase<PD_DeviceContext> {
 public:
  using WrapperBase::WrapperBase;

  void* stream() const { return call(PD_DeviceContextGetStream); }
  uint64_t seed() const { return call(PD_DeviceContextGetSeed); }
  void seed(uint64_t value) const { call(PD_DeviceContextSetSeed, value); }
  uint64_t random() const { return call(PD_DeviceContextGetRandom); }

  void* Alloc(DenseTensor* tensor, PD_DataType dtype, int64_t bytes = 0) const {
    return call(PD_DeviceContextAllocateTensor, tensor->raw_data(), static_cast<size_t>(bytes),
                dtype);
  }
  void* HostAlloc(DenseTensor* tensor, PD_DataType dtype, int64_t bytes = 0) const {
    return DeviceContext(nullptr).Alloc(tensor, dtype, bytes);
  }
  template <class T>
  T* Alloc(DenseTensor* tensor, int64_t bytes = 0) const {
    return static_cast<T*>(Alloc(tensor, CppTypeToPDType<T>::Type(), bytes));
  }
  template <class T>
  T* HostAlloc(DenseTensor* tensor, int64_t bytes = 0) const {
    return static_cast<T*>(HostAlloc(tensor, CppTypeToPDType<T>::Type(), bytes));
  }
};

}  // namespace phi::capi

#endif
