#include "numpy_array.hpp"

#include <array>
#include <string_view>

namespace pdplug::python {
namespace {

// The first fields of a dtype and of an array. Every extension that is built for NumPy 1 or 2 has
// these offsets compiled in, so neither can change them.
struct NumPyDtype {
  PyObject head;
  PyTypeObject* scalar_type;
  char kind;
  char letter;
  char byte_order;
  char unused;
  int number;
};

struct NumPyArray {
  PyObject head;
  void* data;
  int rank;
  const int64_t* dims;
  const int64_t* byte_strides;
  PyObject* base;
  const NumPyDtype* dtype;
  uint32_t flags;
};
static_assert(sizeof(long) == 8 && sizeof(void*) == 8);

constexpr uint32_t kArrayIsRowMajor = 1;
constexpr uint32_t kArrayIsAligned = 0x100;
constexpr uint32_t kArrayIsWritable = 0x400;
constexpr uint32_t kArrayWarnsOnWrite = 1U << 31U;  // np.broadcast_arrays gives these
constexpr char kOtherByteOrder = PY_LITTLE_ENDIAN ? '>' : '<';

// By NumPy's number for the type.
constexpr auto kNumPyDtypes = [] {
  static_assert(PD_DTYPE_UNDEFINED == 0);
  std::array<PD_DataType, 24> dtypes{
      PD_DTYPE_BOOL,   PD_DTYPE_INT8,    PD_DTYPE_UINT8,  PD_DTYPE_INT16,  PD_DTYPE_UINT16,
      PD_DTYPE_INT32,  PD_DTYPE_UINT32,  PD_DTYPE_INT64,  PD_DTYPE_UINT64, PD_DTYPE_INT64,
      PD_DTYPE_UINT64, PD_DTYPE_FLOAT32, PD_DTYPE_FLOAT64};
  dtypes[14] = PD_DTYPE_COMPLEX64;
  dtypes[15] = PD_DTYPE_COMPLEX128;
  dtypes[23] = PD_DTYPE_FLOAT16;
  return dtypes;
}();

}  // namespace

bool knows_array_layout() {
  const nb::str version(nb::getattr(nb::module_::import_("numpy"), "__version__", nb::none()));
  const std::string_view major = std::string_view(text_of(version)).substr(0, 2);
  return major == "1." || major == "2.";
}

bool ArrayMemory::read(PyObject* array) {
  const auto& fields = *reinterpret_cast<const NumPyArray*>(array);
  const auto number = static_cast<unsigned>(fields.dtype->number);
  dtype = number < kNumPyDtypes.size() ? kNumPyDtypes[number] : PD_DTYPE_UNDEFINED;
  if (dtype == PD_DTYPE_UNDEFINED || fields.dtype->byte_order == kOtherByteOrder ||
      !(fields.flags & kArrayIsAligned) || fields.rank > PD_MAX_RANK)
    return false;
  const bool writable =
      (fields.flags & (kArrayIsWritable | kArrayWarnsOnWrite)) == kArrayIsWritable;
  flags = writable ? 0 : PD_TENSOR_READ_ONLY;
  rank = fields.rank;
  dims = fields.dims;
  strides = nullptr;
  data = fields.data;
  if (fields.flags & kArrayIsRowMajor) return true;

  const auto size = static_cast<int64_t>(PD_DataTypeGetSize(dtype));
  for (int64_t i = 0; i < rank; ++i) {
    if (fields.byte_strides[i] % size != 0) return false;
    element_strides_[i] = fields.byte_strides[i] / size;
  }
  strides = element_strides_;
  return true;
}

}  // namespace pdplug::python
