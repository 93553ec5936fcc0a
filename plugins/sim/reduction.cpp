#include "sim/reduction.hpp"

#include <pdplug/error.hpp>

#include <algorithm>

#include "common/arithmetic.hpp"

namespace sim {
namespace {

template <class T, class Combine, bool kIsMean = false>
void reduce_ranks(char* out, const std::vector<const char*>& inputs, size_t bytes) {
  using Wide = std::conditional_t<pd::is_small_float<T>, float, T>;
  constexpr size_t kBlock = 1024;  // the totals stay in the fastest cache
  Wide totals[kBlock];
  const size_t count = bytes / sizeof(T);
  for (size_t start = 0; start < count; start += kBlock) {
    const size_t length = std::min(kBlock, count - start);
    const T* values = reinterpret_cast<const T*>(inputs[0]) + start;
    for (size_t i = 0; i < length; ++i) totals[i] = pd::convert<Wide>(values[i]);
    for (size_t rank = 1; rank < inputs.size(); ++rank) {
      values = reinterpret_cast<const T*>(inputs[rank]) + start;
      for (size_t i = 0; i < length; ++i)
        totals[i] = Combine{}(totals[i], pd::convert<Wide>(values[i]));
    }
    T* const results = reinterpret_cast<T*>(out) + start;
    const auto divisor = static_cast<Wide>(kIsMean ? inputs.size() : 1);
    for (size_t i = 0; i < length; ++i)
      results[i] = pd::convert<T>(static_cast<Wide>(totals[i] / divisor));
  }
}

template <class T>
Reduction reduction_of(PD_ReduceOp op) {
  using namespace pd::plugins;
  if (op == PD_REDUCE_SUM) return reduce_ranks<T, Add>;
  if (op == PD_REDUCE_PRODUCT) return reduce_ranks<T, Multiply>;
  if (op == PD_REDUCE_MIN) return reduce_ranks<T, Minimum>;
  if (op == PD_REDUCE_MAX) return reduce_ranks<T, Maximum>;
  if constexpr (!std::is_integral_v<T>) {
    if (op == PD_REDUCE_MEAN) return reduce_ranks<T, Add, true>;
  }
  pd::fail(PD_ERROR_UNSUPPORTED, "sim has no such reduction of ", pd::dtype_of<T>);
}

}  // namespace

Reduction find_reduction(PD_DataType dtype, PD_ReduceOp op) {
  switch (dtype) {
    case PD_DTYPE_UINT8:
      return reduction_of<uint8_t>(op);
    case PD_DTYPE_INT32:
      return reduction_of<int32_t>(op);
    case PD_DTYPE_INT64:
      return reduction_of<int64_t>(op);
    case PD_DTYPE_FLOAT16:
      return reduction_of<pd::float16>(op);
    case PD_DTYPE_BFLOAT16:
      return reduction_of<pd::bfloat16>(op);
    case PD_DTYPE_FLOAT32:
      return reduction_of<float>(op);
    case PD_DTYPE_FLOAT64:
      return reduction_of<double>(op);
    default:
      pd::fail(PD_ERROR_UNSUPPORTED, "sim has no reduction of ", dtype);
  }
}

}  // namespace sim
