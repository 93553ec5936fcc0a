// The types, besides tensors, that kernels and shape inference functions receive. Each borrows from
// the host, and is valid until the function that received it returns.
#ifndef PDPLUG_KERNEL_ARGS_HPP
#define PDPLUG_KERNEL_ARGS_HPP

#include <pdplug/tensor.hpp>

namespace pd {

// The device and stream on which a kernel runs.
class Context {
 public:
  explicit Context(const PD_DeviceContext* handle) : handle_(handle) {}
  const PD_DeviceContext* handle() const { return handle_; }

  // As the device class's own Stream type, if that is given. Null on a device without streams.
  template <class Stream = PD_Stream>
  Stream stream() const {
    return reinterpret_cast<Stream>(checked(PD_DeviceContextGetStream, handle_));
  }

  // Gives an output storage on this device, unless it has some already, and returns its data.
  template <class T>
  T* allocate(TensorMut output) const {
    return static_cast<T*>(allocate(output, dtype_of<T>));
  }
  void* allocate(TensorMut output, DataType dtype) const {
    void* data =
        checked(PD_DeviceContextAllocateTensor, handle_, output.handle(), size_t{0}, dtype);
    output.refresh();
    return data;
  }

  // Scratch memory on this device. It may be destroyed while work queued on stream() still uses it.
  Tensor empty(DataType dtype, Shape shape) const {
    Tensor scratch;
    TensorMut(scratch).set_shape(shape);
    allocate(scratch, dtype);
    return scratch;
  }

  // The next number from the device's seeded generator.
  uint64_t random() const { return checked(PD_DeviceContextGetRandom, handle_); }

 private:
  const PD_DeviceContext* handle_;
};

// A number of whatever type the caller gave.
class Scalar {
 public:
  explicit Scalar(PD_Scalar* handle) : handle_(handle) {}
  PD_Scalar* handle() const { return handle_; }
  DataType dtype() const { return PD_ScalarGetDataType(handle_); }

  // Converted as by pd::convert.
  template <class T>
  T to() const {
    switch (dtype()) {
      case PD_DTYPE_UINT64:
        return convert<T>(PD_ScalarGetUInt64Data(handle_));
      case PD_DTYPE_INT64:
      case PD_DTYPE_INT32:
        return convert<T>(PD_ScalarGetInt64Data(handle_));
      default:
        return convert<T>(PD_ScalarGetFloat64Data(handle_));
    }
  }

 private:
  PD_Scalar* handle_;
};

// An attribute of kind IntArray. It differs from Span<int64_t> only in how Paddle passes it.
struct IntArray : Shape {
  explicit IntArray(Shape values) : Shape(values) {}
};

// An op's input, as shape inference sees it. A dim of -1 is unknown.
class MetaRef {
 public:
  explicit MetaRef(PD_MetaTensor* handle) : handle_(handle) {}
  PD_MetaTensor* handle() const { return handle_; }

  DataType dtype() const { return checked(PD_MetaTensorGetPDDataType, handle_); }
  DataLayout layout() const { return checked(PD_MetaTensorGetDataLayout, handle_); }
  size_t rank() const { return static_cast<size_t>(checked(PD_MetaTensorGetNumDims, handle_)); }
  int64_t dim(size_t index) const { return checked(PD_MetaTensorGetDim, handle_, index); }

  // A copy of the dims, which converts to a Shape.
  class Dims {
   public:
    const int64_t* data() const { return dims_; }
    size_t size() const { return rank_; }
    int64_t& operator[](size_t index) { return dims_[index]; }
    friend bool operator==(const Dims& a, const Dims& b) { return Shape(a) == Shape(b); }
    friend bool operator!=(const Dims& a, const Dims& b) { return !(a == b); }
    friend std::ostream& operator<<(std::ostream& out, const Dims& dims) {
      return out << Shape(dims);
    }

   private:
    friend class MetaRef;
    size_t rank_;
    int64_t dims_[PD_MAX_RANK];
  };
  Dims shape() const {
    Dims result;
    result.rank_ = rank();
    for (size_t i = 0; i < result.rank_; ++i) result[i] = dim(i);
    return result;
  }

 private:
  PD_MetaTensor* handle_;
};

// An op's output, for shape inference to describe.
class MetaMut : public MetaRef {
 public:
  using MetaRef::MetaRef;

  void set(DataType dtype, Shape shape) const {
    checked(PD_MetaTensorSetDims, handle(), static_cast<int64_t>(shape.size()), shape.data());
    checked(PD_MetaTensorSetDataType, handle(), dtype);
  }
  void set_layout(DataLayout layout) const {
    checked(PD_MetaTensorSetDataLayout, handle(), layout);
  }
};

}  // namespace pd

#endif
