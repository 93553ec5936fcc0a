// The kernels, and the list of what the plugin provides.
#include <pdplug/pdplug.hpp>

#include "device.hpp"

namespace {

// The host has checked the arguments, made the inputs dense and set the output's shape.
template <class T>
void relu(pd::Context context, pd::TensorRef x, pd::TensorMut out) {
  T* result = context.allocate<T>(out);
  const T* xs = x.data<T>();
  for (int64_t i = 0; i < out.size(); ++i) result[i] = xs[i] < 0 ? T(0) : xs[i];
}

// The element of `input` that is broadcast to element `index` of `out`.
int64_t broadcast_index(pd::TensorRef input, pd::TensorRef out, int64_t index) {
  int64_t result = 0;
  int64_t step = 1;
  for (size_t back = 1; back <= input.rank(); ++back) {
    const int64_t dim = input.shape()[input.rank() - back];
    result += index % dim * step;
    step *= dim;
    index /= out.shape()[out.rank() - back];
  }
  return result;
}

template <class T>
void add(pd::Context context, pd::TensorRef x, pd::TensorRef y, pd::TensorMut out) {
  T* result = context.allocate<T>(out);
  const T* xs = x.data<T>();
  const T* ys = y.data<T>();
  for (int64_t i = 0; i < out.size(); ++i)
    result[i] = T(xs[broadcast_index(x, out, i)] + ys[broadcast_index(y, out, i)]);
}

void init(pd::Plugin& plugin) {
  plugin.device<Device>("mydevice");
  // These also say which dtypes the device has, and so which ones PyTorch's autocast may use.
  plugin.kernel("add", PD_FOR_TYPES(add, float, double, pd::float16, pd::bfloat16));
  plugin.kernel("relu", PD_FOR_TYPES(relu, float, double));
}

}  // namespace

PD_CPP_PLUGIN("mydevice", PLUGIN_VERSION, init);
