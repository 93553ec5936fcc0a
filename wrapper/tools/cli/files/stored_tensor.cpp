#include "files/stored_tensor.hpp"

#include <pdplug/error.hpp>
#include <pdplug/span.hpp>

#include <algorithm>

namespace cli {

void ByteSource::require_range(uint64_t offset, uint64_t count, const char* what) const {
  const uint64_t left = size() - std::min(offset, size());
  pd::require(count <= left, "it is truncated: ", what, " needs ", count, " bytes, but only ", left,
              " are there");
}

std::string ByteSource::bytes(uint64_t offset, uint64_t count, const char* what) const {
  require_range(offset, count, what);
  return peek(offset, count);
}

uint64_t ByteSource::little_endian(uint64_t offset, size_t width, const char* what) const {
  require_range(offset, width, what);
  uint64_t number = 0;
  read(offset, &number, width);
  return number;
}

std::string ByteSource::peek(uint64_t offset, size_t count) const {
  if (offset >= size()) return "";
  std::string result(std::min<uint64_t>(count, size() - offset), '\0');
  read(offset, result.data(), result.size());
  return result;
}

void append_dim(std::vector<int64_t>& shape, uint64_t dim) {
  pd::require(shape.size() < PD_MAX_RANK, "a shape has more than ", PD_MAX_RANK, " dims");
  pd::require(dim <= INT64_MAX, "a dim overflows int64");
  shape.push_back(static_cast<int64_t>(dim));
}

uint64_t byte_count(PD_DataType dtype, const std::vector<int64_t>& shape) {
  auto bytes = static_cast<int64_t>(PD_DataTypeGetSize(dtype));
  for (const int64_t dim : shape) {
    pd::require(!__builtin_mul_overflow(bytes, std::max<int64_t>(dim, 1), &bytes), "the size of ",
                dtype, " ", pd::Shape(shape), " overflows int64");
  }
  return std::count(shape.begin(), shape.end(), 0) > 0 ? 0 : bytes;
}

std::string little_endian_bytes(uint64_t number, size_t width) {
  return std::string(reinterpret_cast<const char*>(&number), width);
}

}  // namespace cli
