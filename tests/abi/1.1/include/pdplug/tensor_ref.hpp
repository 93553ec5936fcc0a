// Borrowed tensors. They are two pointers, are passed by value, and must not outlive their tensor.
#ifndef PDPLUG_TENSOR_REF_HPP
#define PDPLUG_TENSOR_REF_HPP

#include <pdplug/detail/snapshot.hpp>
#include <pdplug/numeric.hpp>
#include <pdplug/place.hpp>
#include <pdplug/span.hpp>

namespace pd {
namespace detail {

// What borrowed and owned tensors can all tell. Spans are valid until the tensor is changed.
class TensorBase {
 public:
  PD_Tensor* handle() const { return handle_; }
  const PD_TensorView& view() const { return *view_; }

  DataType dtype() const { return view_->dtype; }
  size_t rank() const { return static_cast<size_t>(view_->rank); }
  Shape shape() const { return {view_->dims, rank()}; }
  Shape strides() const { return {view_->strides, rank()}; }  // in elements
  int64_t offset() const { return view_->offset; }            // in bytes
  int64_t size() const { return view_->numel; }               // in elements
  bool is_contiguous() const { return (view_->flags & PD_TENSOR_CONTIGUOUS) != 0; }
  bool is_read_only() const { return (view_->flags & PD_TENSOR_READ_ONLY) != 0; }
  bool is_pinned() const { return (view_->flags & PD_TENSOR_PINNED) != 0; }
  bool has_storage() const { return checked(PD_TensorIsInitialized, handle_); }
  DataLayout layout() const { return checked(PD_TensorGetDataLayout, handle_); }

  Place place() const {
    PD_Place* handle = checked(PD_TensorGetPlace, handle_);
    require(handle != nullptr, "the tensor has no storage, so it has no place");
    return Place(handle);
  }

  // Element (0, ..., 0), on the tensor's place; may be null if the tensor is empty. Fails if there
  // is no data, or if T is not the tensor's type. A queued copy into host memory is waited for.
  template <class T>
  const T* data() const {
    if (view_->dtype != dtype_of<T>) wrong_type(dtype_of<T>);
    return static_cast<const T*>(raw_data());
  }
  const void* raw_data() const {
    return view_->data && !is_pinned() ? view_->data : slow_data(handle_, view_);
  }

 protected:
  TensorBase(PD_Tensor* handle, const PD_TensorView* view) : handle_(handle), view_(view) {}
  TensorBase(const TensorBase&) = default;
  TensorBase& operator=(const TensorBase&) = default;
  ~TensorBase() = default;

  // To be called after every change.
  void refresh() const {
    if (view_->flags & Snapshot::kFlag)
      static_cast<Snapshot*>(const_cast<PD_TensorView*>(view_))->fill(handle_);
  }

  template <class T>
  T* writable_data() const {
    if (is_read_only()) fail(PD_ERROR_READ_ONLY, "the tensor's memory is read-only");
    return const_cast<T*>(data<T>());
  }

  PD_Tensor* handle_;
  const PD_TensorView* view_;

 private:
  [[noreturn]] void wrong_type(DataType wanted) const { wrong_type(wanted, dtype()); }
  [[noreturn, gnu::noinline]] static void wrong_type(DataType wanted, DataType actual) {
    require(actual != PD_DTYPE_UNDEFINED,
            "the tensor has no data yet: give it a shape and allocate it first");
    fail(PD_ERROR_WRONG_TYPE, "the tensor holds ", actual, ", but its data was asked for as ",
         wanted);
  }

  [[gnu::noinline]] static const void* slow_data(PD_Tensor* handle, const PD_TensorView* view) {
    return view->numel == 0 ? view->data : checked(PD_TensorGetDataPointer, handle);
  }
};

}  // namespace detail

// A tensor to read, such as a kernel's input.
class TensorRef : public detail::TensorBase {
 public:
  TensorRef(const TensorBase& tensor) : TensorBase(tensor) {}
  explicit TensorRef(const PD_Tensor* handle)
      : TensorRef(handle, checked(PD_TensorGetView, handle)) {}
  TensorRef(const PD_Tensor* handle, const PD_TensorView* view)
      : TensorBase(const_cast<PD_Tensor*>(handle), view) {}
};

// A tensor to write or describe, such as a kernel's output. The setters are those of tensor.h.
class TensorMut : public detail::TensorBase {
 public:
  explicit TensorMut(PD_Tensor* handle) : TensorBase(handle, checked(PD_TensorGetView, handle)) {}
  TensorMut(PD_Tensor* handle, const PD_TensorView* view) : TensorBase(handle, view) {}

  // For a tensor that has storage already. A kernel's outputs get theirs from Context::allocate.
  template <class T>
  T* mutable_data() const {
    return writable_data<T>();
  }

  void set_shape(Shape dims) const {
    change(PD_TensorSetDims, static_cast<int64_t>(dims.size()), dims.data());
  }
  void set_strides(Shape strides) const {
    change(PD_TensorSetStrides, static_cast<int64_t>(strides.size()), strides.data());
  }
  void set_offset(int64_t bytes) const { change(PD_TensorSetOffset, bytes); }
  void set_dtype(DataType dtype) const { change(PD_TensorSetDataType, dtype); }
  void set_layout(DataLayout layout) const { change(PD_TensorSetDataLayout, layout); }
  void share_data_with(TensorRef source) const { change(PD_TensorShareDataWith, source.handle()); }
  void share_lod_with(TensorRef source) const { change(PD_TensorShareLoDWith, source.handle()); }

  // Writes the values of `source`, which has the same shape and any place, dtype and strides.
  void copy_from(TensorRef source, bool non_blocking = false) const {
    checked(PD_TensorCopy, handle_, source.handle(),
            non_blocking ? uint32_t{PD_TO_NON_BLOCKING} : 0U);
  }

 private:
  friend class Context;

  template <class Function, class... Args>
  void change(Function function, Args... args) const {
    checked(function, handle_, args...);
    refresh();
  }
};

}  // namespace pd

#endif
