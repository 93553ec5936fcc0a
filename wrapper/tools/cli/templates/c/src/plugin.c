/* The kernels, and the list of what the plugin provides.
 *
 * Each kernel has two entries: a plain function, which Paddle calls in eager mode, and one that
 * takes a PD_KernelContext. A failure with no status to go to fails the call, so it is enough to
 * stop; PD_FailKernel reports one of your own.
 */
#include "device.h"

/* The host has checked the arguments, made the inputs dense and set the output's dims. */
static void relu(const PD_DeviceContext* device, const PD_Tensor* x, PD_Tensor* out) {
  float* result = PD_DeviceContextAllocateTensor(device, out, 0, PD_DTYPE_FLOAT32, NULL);
  const int64_t count = PD_TensorGetElementCount(out, NULL);
  if (!result || count == 0) return;
  const float* xs = PD_TensorGetDataPointer(x, NULL);
  for (int64_t i = 0; i < count; ++i) result[i] = xs[i] < 0 ? 0 : xs[i];
}

static void relu_kernel(PD_KernelContext* context) {
  relu(PD_KernelContextGetDeviceContext(context), PD_KernelContextInputAt(context, 0),
       PD_KernelContextOutputAt(context, 0));
}

typedef struct Shape {
  int64_t rank;
  int64_t dims[PD_MAX_RANK];
} Shape;

static Shape shape_of(const PD_Tensor* tensor) {
  Shape shape = {.rank = PD_TensorGetNumDims(tensor, NULL)};
  for (int64_t d = 0; d < shape.rank; ++d) shape.dims[d] = PD_TensorGetDim(tensor, (size_t)d, NULL);
  return shape;
}

/* The element of `input` that is broadcast to element `index` of `out`. */
static int64_t broadcast_index(const Shape* input, const Shape* out, int64_t index) {
  int64_t result = 0;
  int64_t step = 1;
  for (int64_t back = 1; back <= input->rank; ++back) {
    const int64_t dim = input->dims[input->rank - back];
    result += index % dim * step;
    step *= dim;
    index /= out->dims[out->rank - back];
  }
  return result;
}

static void add(const PD_DeviceContext* device, const PD_Tensor* x, const PD_Tensor* y,
                PD_Tensor* out) {
  float* result = PD_DeviceContextAllocateTensor(device, out, 0, PD_DTYPE_FLOAT32, NULL);
  const int64_t count = PD_TensorGetElementCount(out, NULL);
  if (!result || count == 0) return;
  const float* xs = PD_TensorGetDataPointer(x, NULL);
  const float* ys = PD_TensorGetDataPointer(y, NULL);
  const Shape x_shape = shape_of(x), y_shape = shape_of(y), shape = shape_of(out);
  for (int64_t i = 0; i < count; ++i)
    result[i] = xs[broadcast_index(&x_shape, &shape, i)] + ys[broadcast_index(&y_shape, &shape, i)];
}

static void add_kernel(PD_KernelContext* context) {
  add(PD_KernelContextGetDeviceContext(context), PD_KernelContextInputAt(context, 0),
      PD_KernelContextInputAt(context, 1), PD_KernelContextOutputAt(context, 0));
}

static void init(CustomRuntimeParams* params) {
  register_device(params);

  /* Each kernel gives the kinds of its inputs, its attributes and its outputs. */
  PD_KernelArgumentType tensors[] = {PD_ARG_TYPE_TENSOR, PD_ARG_TYPE_TENSOR};
  PD_RegisterPhiKernel("add", params->device_type, PD_DTYPE_FLOAT32, PD_LAYOUT_ANY, 2, tensors, 0,
                       NULL, 1, tensors, NULL, add_kernel, PD_EAGER_ENTRY(add));
  PD_RegisterPhiKernel("relu", params->device_type, PD_DTYPE_FLOAT32, PD_LAYOUT_ANY, 1, tensors, 0,
                       NULL, 1, tensors, NULL, relu_kernel, PD_EAGER_ENTRY(relu));
}

PD_PLUGIN("mydevice", PLUGIN_VERSION, init);
