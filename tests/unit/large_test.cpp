// Tensors whose indices do not fit in 32 bits. At most three of them exist at a time.
#include <cstring>

#include "support/support.hpp"

using namespace support;

namespace {

// The pattern's period is prime, so an index that wraps at a power of two lands on another value.
constexpr int64_t kPeriod = 251;
constexpr int64_t kBlock = kPeriod * 4096;
constexpr int64_t kCount = (int64_t{1} << 32) + 1001;

// Element i is `value(i % kPeriod)`.
std::vector<uint8_t> one_block(uint8_t (*value)(int64_t)) {
  std::vector<uint8_t> block(kBlock);
  for (int64_t i = 0; i < kBlock; ++i) block[i] = value(i % kPeriod);
  return block;
}

bool repeats(const Tensor& tensor, const std::vector<uint8_t>& block) {
  const auto* data = static_cast<const uint8_t*>(tensor.raw_data());
  bool same = tensor.size() == kCount;
  for (int64_t at = 0; same && at < kCount; at += kBlock)
    same = std::memcmp(data + at, block.data(), std::min(kBlock, kCount - at)) == 0;
  return same;
}

}  // namespace

TEST_CASE("more than 2^32 elements cast and copy rightly, on the host and through a device") {
  const auto ramp = one_block([](int64_t i) { return static_cast<uint8_t>(i); });
  const auto truth = one_block([](int64_t i) { return static_cast<uint8_t>(i != 0); });
  Tensor x(pd::Place::host(), PD_DTYPE_UINT8, {kCount});
  uint8_t* data = x.mutable_data<uint8_t>();
  for (int64_t at = 0; at < kCount; at += kBlock)
    std::memcpy(data + at, ramp.data(), std::min(kBlock, kCount - at));

  Tensor result = x.cast(PD_DTYPE_BOOL);
  CHECK(repeats(result, truth));
  pd::TensorMut(result).set_dtype(PD_DTYPE_UINT8);
  result.copy_from(x);
  CHECK(repeats(result, ramp));

  constexpr int64_t kFar = (int64_t{1} << 31) + 4;
  const Floats far_values{1, (1 + kFar) % kPeriod, (1 + 2 * kFar) % kPeriod};
  CHECK(values(x.as_strided({3}, {kFar}, 1)) == far_values);

  const Tensor on_device = x.to("sim:0");
  x = Tensor();
  CHECK(values(on_device.as_strided({3}, {kFar}, 1)) == far_values);
  pd::TensorMut(result).set_dtype(PD_DTYPE_BOOL);
  result.copy_from(on_device);
  CHECK(repeats(result, truth));
}
