// The runtime's tensors of one call, most of which lie in the memory of Paddle's.
#ifndef PDPLUG_HOSTS_PADDLE_ADAPTER_CALL_TENSORS_HPP
#define PDPLUG_HOSTS_PADDLE_ADAPTER_CALL_TENSORS_HPP

#include <algorithm>
#include <numeric>

#include "adapter/arguments.hpp"

namespace pd::paddle_adapter {

// The dtype and dims of a tensor. A dim of -1 is not known until the kernel has run.
struct Description {
  bool is_known() const {
    return std::all_of(shape.begin(), shape.end(), [](int64_t dim) { return dim >= 0; });
  }
  int64_t count() const {
    return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>());
  }
  int64_t rank() const { return static_cast<int64_t>(shape.size()); }

  DataType dtype;
  Shape shape;
};

// A parameter named `paddles` is one of Paddle's tensors. Each result lasts as long as this object.
class CallTensors {
 public:
  CallTensors(Arguments& arguments, int device_id)
      : arguments_(arguments), device_id_(device_id), place_(place_of(device_id)) {}
  CallTensors(const CallTensors&) = delete;
  CallTensors& operator=(const CallTensors&) = delete;
  ~CallTensors();

  Place place() const { return place_; }

  // Takes a new handle over. Null stands for the failure to make one.
  PD_Tensor* own(PD_Tensor* tensor);

  Description describe(const PD_Tensor* paddles);
  PD_Tensor* uninitialised(const Description& is);

  // Whether the memory of `paddles` is on the host or on another device. Paddle brings an input
  // from the host, unless its op says not to, but never from another device.
  bool is_elsewhere(const PD_Tensor* paddles) const;

  // On that memory, wherever it is. If `strides` is null, they are those of `paddles`.
  PD_Tensor* borrow(const PD_Tensor* paddles, const Description& is,
                    const int64_t* strides = nullptr);

  // The same, but a copy on the call's device if the memory is elsewhere.
  PD_Tensor* bring(const PD_Tensor* paddles, const Description& is);

  // Dense, on memory that Paddle allocates on the call's device, or keeps if it is there already.
  PD_Tensor* allocate(PD_Tensor* paddles, const Description& is);

  // Writes `values` into a borrowed tensor. Only on the call's device is that left queued.
  void write(PD_Tensor* borrowed, const PD_Tensor* values) const;

 private:
  struct Owned {
    PD_Tensor* tensor;
    const Owned* earlier;
  };

  PD_Tensor* on_memory(Place place, const Description& is, const int64_t* strides, void* data);

  Arguments& arguments_;
  int device_id_;
  Place place_;
  const Owned* owned_ = nullptr;
  size_t kept_count_ = 0;
};

}  // namespace pd::paddle_adapter

#endif
