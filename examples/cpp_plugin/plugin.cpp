/* A whole plugin in C++: the device "demo", a kernel for the standard `add`, and an op of its own.
 *
 *   c++ -std=c++17 -shared -fPIC plugin.cpp $(pkg-config --cflags --libs pdplug-plugin) \
 *     -o libpdplug_demo.so
 */
#include <pdplug/pdplug.hpp>

#include <cstdlib>
#include <cstring>

namespace {

// Call your driver here. These four members are all that a device needs.
struct DemoDevice {
  void* allocate(size_t bytes) { return std::malloc(bytes); }
  void deallocate(void* data, size_t) { std::free(data); }
  void copy_to_device(void* dst, const void* src, size_t bytes) { std::memcpy(dst, src, bytes); }
  void copy_to_host(void* dst, const void* src, size_t bytes) { std::memcpy(dst, src, bytes); }
};

// The host has checked the dtypes, made the inputs dense and set the output's shape.
template <class T>
void axpy(pd::Context context, pd::TensorRef x, pd::TensorRef y, float a, pd::TensorMut out) {
  if (x.shape() != y.shape())
    pd::fail(PD_ERROR_UNSUPPORTED, "cannot broadcast ", x.shape(), " with ", y.shape());
  T* result = context.allocate<T>(out);
  const T* xs = x.data<T>();
  const T* ys = y.data<T>();
  for (int64_t i = 0; i < out.size(); ++i) result[i] = T(a * xs[i] + ys[i]);
}

template <class T>
void add(pd::Context context, pd::TensorRef x, pd::TensorRef y, pd::TensorMut out) {
  axpy<T>(context, x, y, 1, out);
}

void infer_axpy(pd::MetaRef x, pd::MetaRef y, float /*a*/, pd::MetaMut out) {
  pd::require(x.dtype() == y.dtype(), "x is ", x.dtype(), ", but y is ", y.dtype());
  out.set(x.dtype(), x.shape());
}

void init(pd::Plugin& plugin) {
  plugin.device<DemoDevice>("demo");
  plugin.kernel("add", PD_FOR_TYPES(add, float, double, pd::bfloat16));

  plugin.op<infer_axpy>("axpy(Tensor x, Tensor y, float a = 1) -> (Tensor out)", PD_OP_ELEMENTWISE);
  plugin.kernel("axpy", PD_FOR_TYPES(axpy, float, double, pd::bfloat16));
}

}  // namespace

PD_CPP_PLUGIN("demo", "1.0", init);
