// Passing tensors, with any strides, to the kernels in kernels.cl.
#pragma once

#include <deque>
#include <pdplug/pdplug.hpp>

#include "device.hpp"

namespace opencl {

// A view of a tensor's memory that can be rearranged. Strides count bytes.
struct Strided {
  struct Axis {
    int64_t length;
    int64_t stride;
  };

  explicit Strided(pd::TensorRef tensor) : data(tensor.size() > 0 ? tensor.raw_data() : nullptr) {
    const auto size = static_cast<int64_t>(pd::size_of(tensor.dtype()));
    for (size_t d = 0; d < tensor.rank(); ++d)
      axes.push_back({tensor.shape()[d], tensor.strides()[d] * size});
  }

  // Removes an axis, which counts from the end if it is negative. Rank 0 has one of length 1.
  Axis take(int64_t axis) {
    if (axes.empty()) return {1, 0};
    const auto place = (axis < 0 ? axes.end() : axes.begin()) + axis;
    const Axis taken = *place;
    axes.erase(place);
    return taken;
  }

  Strided& broadcast_to(pd::Shape shape) {
    pd::require(axes.size() <= shape.size(), "cannot broadcast to ", shape);
    axes.insert(axes.begin(), shape.size() - axes.size(), {1, 0});
    for (size_t d = 0; d < shape.size(); ++d) {
      if (axes[d].length == 1) axes[d] = {shape[d], 0};
    }
    return *this;
  }

  const void* data;  // null if the tensor is empty
  std::vector<Axis> axes;
};

// The struct of that name in kernels.cl. Three fit in the 1024 bytes that every driver can pass.
struct View {
  static constexpr int kMaxRank = 16;
  int64_t offset;
  int64_t rank;
  Strided::Axis axes[kMaxRank];
};

// A kernel's arguments, in order. A Strided becomes two: a buffer and a View.
class Arguments {
 public:
  explicit Arguments(const Device& device) : device_(device) {}
  const std::vector<Argument>& list() const { return list_; }

  template <class Value>
  void add(const Value& value) {
    static_assert(std::is_trivially_copyable_v<Value>);
    list_.push_back({&value, sizeof value});
  }

  void add(const Strided& tensor) {
    auto& [location, view] = tensors_.emplace_back();
    if (tensor.data) location = device_.locate(tensor.data);
    view.offset = static_cast<int64_t>(location.offset);
    for (const Strided::Axis& axis : tensor.axes) {
      if (tensor.data && axis.length != 1) append(view, axis);
    }
    list_.push_back({&location.buffer, sizeof(cl_mem)});
    add(view);
  }

 private:
  // An axis that continues the one before it joins that one, so a dense tensor has rank 1.
  static void append(View& view, Strided::Axis axis) {
    if (view.rank > 0 && view.axes[view.rank - 1].stride == axis.length * axis.stride)
      axis.length *= view.axes[--view.rank].length;
    if (view.rank == View::kMaxRank)
      pd::fail(PD_ERROR_UNSUPPORTED, "a view has more than ", View::kMaxRank, " separate axes");
    view.axes[view.rank++] = axis;
  }

  const Device& device_;
  std::deque<std::pair<Location, View>> tensors_;
  std::vector<Argument> list_;
};

// Queues the kernel `name` of kernels.cl on the context's stream. It gets `count`, then `values`.
template <class... Values>
void launch(pd::Context context, const char* name, int64_t count, const Values&... values) {
  if (count == 0) return;
  auto* stream = context.stream<Stream*>();
  Arguments arguments(stream->device);
  arguments.add(count);
  (arguments.add(values), ...);
  stream->device.launch(stream, name, static_cast<size_t>(count), arguments.list());
}

}  // namespace opencl
