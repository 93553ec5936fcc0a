#include "tensors.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <random>
#include <tuple>

namespace fuzz {
namespace {

int64_t size_of(PD_DataType dtype) { return static_cast<int64_t>(PD_DataTypeGetSize(dtype)); }

bool is_integer(PD_DataType dtype) { return dtype >= PD_DTYPE_UINT8 && dtype <= PD_DTYPE_INT64; }

Owned<PD_Tensor> host_copy(const PD_Tensor* tensor, PD_DataType dtype) {
  return Owned<PD_Tensor>(
      made_by(PD_NewTensorTo, tensor, places()[0], dtype, PD_FORMAT_PRESERVE, 0U));
}

}  // namespace

const std::array<PD_Place*, 3>& places() {
  static const std::array<PD_Place*, 3> all = {must(PD_GetPlace, "cpu"), must(PD_GetPlace, "sim:0"),
                                               must(PD_GetPlace, "sim:1")};
  return all;
}

bool settle() {
  const bool first = succeeds(PD_PlaceSynchronize, places()[1]);
  return succeeds(PD_PlaceSynchronize, places()[2]) && first;
}

std::optional<Reach> reach_of(PD_DataType dtype, const Integers& dims, const int64_t* strides) {
  const int64_t size = size_of(dtype);
  if (size == 0 || dims.size() > PD_MAX_RANK) return std::nullopt;
  Wide count = 1;  // the limit holds for an empty tensor's other dims too
  for (const int64_t dim : dims) {
    count *= std::max<int64_t>(dim, 1);
    if (dim < 0 || count > INT64_MAX / size) return std::nullopt;
  }
  if (std::count(dims.begin(), dims.end(), 0) > 0) return Reach{};
  Wide begin = 0;
  Wide end = strides ? size : count * size;
  for (size_t i = 0; strides && i < dims.size(); ++i) {
    (strides[i] < 0 ? begin : end) += Wide{strides[i]} * (dims[i] - 1) * size;
    if (end - begin > INT64_MAX) return std::nullopt;
  }
  return Reach{static_cast<int64_t>(count), static_cast<int64_t>(begin), static_cast<int64_t>(end)};
}

Owned<PD_Tensor> Values::tensor() {
  return Owned<PD_Tensor>(must(PD_NewTensorFromMemory, nullptr, dtype,
                               static_cast<int64_t>(dims.size()), dims.data(), nullptr,
                               bytes.data(), 0U, nullptr, nullptr));
}

Values gather(PD_DataType dtype, const Integers& dims, const int64_t* strides, const void* data) {
  const int64_t size = size_of(dtype);
  int64_t count = 1;
  for (const int64_t dim : dims) count *= dim;
  Values values{dtype, dims, std::vector<char>(count * size)};
  for (int64_t index = 0; index < count; ++index) {
    const int64_t position = strides ? position_of(index, dims, strides) : index;
    std::memcpy(&values.bytes[index * size], static_cast<const char*>(data) + position * size,
                size);
  }
  return values;
}

std::optional<Values> values_of(const PD_Tensor* tensor) {
  if (!tensor || must(PD_TensorGetElementCount, tensor) > kMostElements) return std::nullopt;
  Owned<PD_Tensor> copy;
  if (must(PD_TensorGetPlace, tensor) != places()[0]) {
    copy = host_copy(tensor, PD_DTYPE_UNDEFINED);
    tensor = copy.get();
  }
  if (!succeeds(PD_TensorGetDataPointer, tensor)) return std::nullopt;
  const PD_TensorView& view = *must(PD_TensorGetView, tensor);
  return gather(view.dtype, {view.dims, view.dims + view.rank}, view.strides, view.data);
}

bool same_values(Values a, Values b) {
  if (a.dtype != b.dtype || a.dims != b.dims) return false;
  if (a.bytes == b.bytes || is_integer(a.dtype)) return a.bytes == b.bytes;
  const auto wide_a = host_copy(a.tensor().get(), PD_DTYPE_COMPLEX128);
  const auto wide_b = host_copy(b.tensor().get(), PD_DTYPE_COMPLEX128);
  const auto* x = static_cast<const double*>(must(PD_TensorGetDataPointer, wide_a.get()));
  const auto* y = static_cast<const double*>(must(PD_TensorGetDataPointer, wide_b.get()));
  return std::equal(x, x + 2 * (a.bytes.size() / size_of(a.dtype)), y, [](double p, double q) {
    return std::isnan(p) ? std::isnan(q) : p == q && std::signbit(p) == std::signbit(q);
  });
}

std::vector<char> choose_contents(Choices& choices, PD_DataType dtype, size_t bytes) {
  const uint8_t style = choices.byte();
  const int64_t first = choices.integer();
  const size_t size = PD_DataTypeGetSize(dtype);
  std::minstd_rand random(style + 1);
  std::vector<char> contents(bytes);
  if (style >= 192) {
    for (char& byte : contents) byte = static_cast<char>(random() >> 8);
    return contents;
  }
  for (size_t at = 0; at < bytes; at += size) {
    const int64_t value = at == 0 ? first : static_cast<int64_t>(random() % (style % 8 + 1));
    if (is_integer(dtype) || dtype == PD_DTYPE_BOOL) {
      std::memcpy(&contents[at], &value, size);
    } else {
      // In every float format, these top bytes give a number near 1 or 0.
      contents[at + size - 1] = static_cast<char>(value == 0 ? 0 : value % 2 ? 0x3f : 0xc0);
      if (size > 1) contents[at + size - 2] = static_cast<char>(value % 8 * 16);
    }
  }
  return contents;
}

void set_storage(const PD_Tensor* tensor, std::vector<char> bytes) {
  const auto count = static_cast<int64_t>(bytes.size());
  const Owned<PD_Tensor> whole(PD_NewTensor());
  must(PD_TensorShareDataWith, whole.get(), tensor);
  must(PD_TensorSetDims, whole.get(), 0, nullptr);
  must(PD_TensorSetDataType, whole.get(), PD_DTYPE_UINT8);
  must(PD_TensorSetDims, whole.get(), 1, &count);
  must(PD_TensorSetOffset, whole.get(), 0);
  Values source{PD_DTYPE_UINT8, {count}, std::move(bytes)};
  // A wait may report the failure of earlier work.
  succeeds(PD_TensorCopy, whole.get(), source.tensor().get(), 0U);
}

Description::Description(const PD_Tensor* tensor)
    : view(*must(PD_TensorGetView, tensor)),
      dims(view.dims, view.dims + view.rank),
      strides(view.strides, view.strides + view.rank),
      layout(must(PD_TensorGetDataLayout, tensor)),
      storage(must(PD_TensorGetHolder, tensor)),
      bytes_from_offset(must(PD_TensorGetByteSize, tensor)) {}

bool Description::operator==(const Description& other) const {
  const auto parts = [](const Description& d) {
    return std::tie(d.view.data, d.view.offset, d.view.numel, d.view.dtype, d.view.flags, d.dims,
                    d.strides, d.layout, d.storage, d.bytes_from_offset);
  };
  return parts(*this) == parts(other);
}

void Description::check() const {
  const bool typed = view.dtype != PD_DTYPE_UNDEFINED;
  const auto packed = reach_of(typed ? view.dtype : PD_DTYPE_UINT8, dims, nullptr);
  FUZZ_CHECK(packed && packed->numel == view.numel && view.offset >= 0);
  if (view.numel == 0) return;
  const auto reach = reach_of(view.dtype, dims, strides.data());
  const bool inside = reach && view.offset + reach->begin >= 0 && reach->end <= bytes_from_offset;
  FUZZ_CHECK(inside == (view.data != nullptr));
  bool row_major = true;
  int64_t count = 1;
  for (size_t i = dims.size(); i-- > 0; count *= dims[i])
    row_major &= dims[i] == 1 || strides[i] == count;
  FUZZ_CHECK(row_major == ((view.flags & PD_TENSOR_CONTIGUOUS) != 0));
}

}  // namespace fuzz
