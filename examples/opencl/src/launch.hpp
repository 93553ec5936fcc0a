// Passing tensors, with any strides, to the kernels in kernels.cl.
#pragma once

#include <deque>
#include <pdplug/pdplug.hpp>
#include <sstream>

#include "device.hpp"

namespace opencl {

// A view of a tensor's memory that can be rearranged. Rank 0 counts as one axis of length 1.
struct Strided {
  explicit Strided(pd::TensorRef tensor)
      : data(tensor.size() > 0 ? tensor.raw_data() : nullptr), dtype(tensor.dtype()) {
    const auto size = static_cast<int64_t>(pd::size_of(dtype));
    for (size_t d = 0; d < tensor.rank(); ++d)
      axes.push_back({tensor.shape()[d], tensor.strides()[d] * size});
  }

  // Removes an axis, which counts from the end if it is negative.
  Axis take(int64_t axis) {
    if (axes.empty()) return {1, 0};
    const auto place = (axis < 0 ? axes.end() : axes.begin()) + axis;
    const Axis taken = *place;
    axes.erase(place);
    return taken;
  }

  // With an axis moved to the end, the elements of each line along it follow one another.
  Strided& move_to_end(int64_t axis) {
    axes.push_back(take(axis));
    return *this;
  }

  // Repeats the axes of length 1, and cuts those that are too long.
  Strided& fit_to(pd::Shape shape) {
    pd::require(axes.size() <= shape.size(), "cannot broadcast to ", shape);
    axes.insert(axes.begin(), shape.size() - axes.size(), {1, 0});
    for (size_t d = 0; d < shape.size(); ++d)
      axes[d] = {shape[d], axes[d].length == 1 ? 0 : axes[d].stride};
    return *this;
  }

  // Leaves only the start of each line along an axis, and returns that axis as it was.
  Axis collapse(int64_t axis) {
    if (axes.empty()) return {1, 0};
    return std::exchange(*((axis < 0 ? axes.end() : axes.begin()) + axis), {1, 0});
  }

  const void* data;  // null if the tensor is empty
  pd::DataType dtype;
  std::vector<Axis> axes;
};

inline Strided allocated(pd::Context context, pd::TensorMut out, pd::DataType dtype) {
  context.allocate(out, dtype);
  return Strided(out);
}

// The error that a kernel reports if it meets a bad value. That value follows the message.
template <class... Parts>
Fault fault(PD_ErrorCode code, const Parts&... parts) {
  std::ostringstream message;
  (message << ... << parts);
  Fault made{code, {}, 0};
  message.str().copy(made.message, sizeof made.message - 1);
  return made;
}

// A kernel's arguments, in order. A Strided or a Fault becomes two, the first of which is a buffer.
class Arguments {
 public:
  explicit Arguments(const Stream& stream) : stream_(stream) {}
  const std::vector<Argument>& list() const { return list_; }

  template <class Value>
  void add(const Value& value) {
    static_assert(std::is_trivially_copyable_v<Value>);
    list_.push_back({&value, sizeof value});
  }

  void add(const Fault& fault) {
    add_buffer(stream_.fault.get());
    list_.push_back({&fault, sizeof fault});
  }

  void add(const Strided& tensor) {
    const Location location = tensor.data ? stream_.device.locate(tensor.data) : Location{};
    View& view = views_.emplace_back();
    view.offset = static_cast<int64_t>(location.offset);
    view.dtype = tensor.dtype;
    for (const Axis& axis : tensor.axes) {
      if (tensor.data && axis.length != 1) append(view, axis);
    }
    add_buffer(location.buffer);
    add(view);
  }

 private:
  void add_buffer(cl_mem buffer) {
    list_.push_back({&buffers_.emplace_back(buffer), sizeof(cl_mem)});
  }

  // An axis that continues the one before it joins that one, so a dense tensor has rank 1.
  static void append(View& view, Axis axis) {
    if (view.rank > 0 && view.axes[view.rank - 1].stride == axis.length * axis.stride)
      axis.length *= view.axes[--view.rank].length;
    if (view.rank == kMaxRank)
      pd::fail(PD_ERROR_UNSUPPORTED, "a view has more than ", int{kMaxRank}, " separate axes");
    view.axes[view.rank++] = axis;
  }

  const Stream& stream_;
  std::deque<cl_mem> buffers_;
  std::deque<View> views_;
  std::vector<Argument> list_;
};

// Queues the kernel `name` of kernels.cl on the context's stream. It gets `count`, then `values`.
template <class... Values>
void launch(pd::Context context, const char* name, int64_t count, const Values&... values) {
  if (count == 0) return;
  auto* stream = context.stream<Stream*>();
  Arguments arguments(*stream);
  arguments.add(count);
  (arguments.add(values), ...);
  stream->device.launch(stream, name, static_cast<size_t>(count), arguments.list());
}

}  // namespace opencl
