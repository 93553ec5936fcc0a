// A plugin with Paddle's names: the device "old_paddle", and kernels that check what they are
// given.
#include <paddle/common/exception.h>
#include <paddle/phi/backends/device_ext.h>
#include <paddle/phi/capi/all.h>
#include <paddle/phi/common/bfloat16.h>
#include <paddle/phi/common/complex.h>
#include <paddle/phi/common/float16.h>
#include <paddle/utils/optional.h>

#include <cstdlib>

static_assert(BOOL == 1 && INT8 == 6 && FLOAT32 == 11 && COMPLEX128 == 15 && UNDEFINED == 0);
static_assert(PD_DATALAYOUT(ALL_LAYOUT) == ANY && NHWC == 1 && NCHW == 2 && STRIDED == 5);
static_assert(sizeof(C_DeviceInterface) >= 1128);
static_assert(phi::capi::CppTypeToPDType<phi::dtype::bfloat16>::Type() == phi::DataType::BFLOAT16);
static_assert(std::is_same_v<phi::capi::PDTypeToCppType<INT16>::type, int16_t>);

void InitPlugin(CustomRuntimeParams* params) {
  PADDLE_CUSTOM_RUNTIME_CHECK_VERSION(params);
  params->device_type = const_cast<char*>("old_paddle");
  C_DeviceInterface& table = *params->interface;
  std::memset(&table, 0, sizeof table);
  table.device_memory_allocate = [](const C_Device, void** data, size_t size) {
    return (*data = std::malloc(size)) ? C_SUCCESS : C_FAILED;
  };
  table.device_memory_deallocate = [](const C_Device, void* data, size_t) {
    return std::free(data), C_SUCCESS;
  };
  table.memory_copy_h2d =
      table.memory_copy_d2h = [](const C_Device, void* to, const void* from, size_t size) {
        return std::memcpy(to, from, size), C_SUCCESS;
      };
}

namespace old {

template <class T>
void Multiply(const phi::Context& context, const phi::DenseTensor& x, const phi::DenseTensor& y,
              phi::DenseTensor* out) {
  if (PD_UNLIKELY(x.dims() != y.dims())) PD_THROW("no broadcast of ", x.numel(), " elements");
  T* result = context.Alloc<T>(out);
  for (int64_t i = 0; i < x.numel(); ++i) result[i] = x.data<T>()[i] * y.data<T>()[i];
}

void check_numbers() {
  using phi::dtype::float16;
  float16 half = phi::dtype::raw_uint16_to_float16(0x3c00);
  half += float16(2);
  PD_CHECK(-half / float16(2) == -1.5F && half.x == 0x4200 && std::abs(-half) == 3);
  PD_CHECK(phi::dtype::isinf(std::numeric_limits<float16>::infinity()) &&
           phi::dtype::isfinite(half));
  PD_CHECK(phi::dtype::isnan(phi::dtype::raw_uint16_to_bfloat16(0x7fc0)));
  const phi::dtype::complex<float> z(3, 4);
  PD_CHECK(abs(z) == 5 && (z * conj(z)).real == 25 && max(z, -z) == z && !std::isnan(z));
}

void check_tensors(const phi::Context& context) {
  context.seed(3);
  PD_CHECK(context.seed() == 3 && context.random() != context.random() && !context.stream());
  phi::DenseTensor a, b;
  PD_CHECK(a.own_data() && !a.valid() && !a.initialized());
  a.Resize({2, 3});
  context.HostAlloc<int32_t>(&a)[4] = 9;
  a.ResetLoD(phi::LoD{{0, 2}});
  b.ShareDataWith(a).share_lod(a);
  b.Resize({2});
  b.set_strides({-3});
  b.set_offset(16);
  b.set_dtype(UINT32);
  b.set_layout(NHWC);
  PD_CHECK(*b.data<uint32_t>() == 9 && b.Holder() == a.Holder() && b.lod() == a.lod());
  PD_CHECK(b.strides()[0] == -3 && b.offset() == 16 && b.layout() == NHWC && a.memory_size() >= 24);
  PD_Status status = C_FAILED;
  PD_CHECK(PD_TensorGetElementCount(a.raw_data(), &status) == 6);
  PD_CHECK_STATUS(status);
}

void InferTotal(const phi::MetaTensor& x, const paddle::optional<phi::MetaTensor>&,
                const std::vector<const phi::MetaTensor*>&, const phi::Scalar&,
                const phi::IntArray&, const std::string&, const std::vector<int>&,
                const phi::Place&, phi::MetaTensor* out) {
  PD_CHECK(x.dims().size() == x.strides().size() && x.numel() > 0);
  out->set_dims({1});
  out->set_strides({1});
  out->set_dtype(x.dtype());
  out->set_layout(x.layout());
}

// Adds up one number from each argument.
template <class T>
void Total(const phi::Context& context, const phi::DenseTensor& x,
           const paddle::optional<phi::DenseTensor>& y,
           const std::vector<const phi::DenseTensor*>& list, const phi::Scalar& scalar,
           const phi::IntArray& array, const std::string& text, const std::vector<int>& ints,
           const phi::Place& place, phi::DenseTensor* out) {
  check_numbers();
  check_tensors(context);
  PD_CHECK(!y.is_initialized() && !y.get_ptr() && paddle::make_optional(2).get() == 2);
  PD_CHECK(scalar.dtype() == FLOAT64 && place.is_host() && place.GetDeviceID() == 0);
  *static_cast<T*>(context.Alloc(out, x.dtype())) =
      *x.data<T>() + *list.back()->data<T>() + scalar.to<T>() + array.GetData()[array.size() - 1] +
      text.size() + ints.back();
}

}  // namespace old

PD_BUILD_PHI_KERNEL(multiply, old_paddle, ALL_LAYOUT, old::Multiply, float, phi::dtype::float16) {
  PD_CHECK(kernel_key.layout() == phi::DataLayout::ALL_LAYOUT);
  PD_CHECK(kernel->args_def().input_defs().size() == 2 &&
           kernel->args_def().output_defs().size() == 1);
  kernel->InputAt(1).SetDataLayout(ANY);
  kernel->OutputAt(0).SetDataType(kernel_key.dtype());
}
PD_BUILD_NEW_PHI_KERNEL(total, old_paddle, ALL_LAYOUT, old::Total, old::InferTotal, float) {}
