#include "verify/difference.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "check/ops/numbers.hpp"

namespace verifier {
namespace {

using check::ops::epsilon;
using check::ops::kInfinity;
using check::ops::Real;

Real magnitude_of(check::Value value) { return std::fabs(value.real) + std::fabs(value.imag); }

// The mean magnitude of a sample of the finite elements. It stands for the terms that cancelled in
// a small element.
Real typical_magnitude(const pd::Tensor& dense) {
  const auto size = static_cast<size_t>(dense.size());
  Real sum = 0;
  Real count = 0;
  for (size_t i = 0; i < size; i += (size / 1024) | 1U) {
    const Real magnitude = magnitude_of(element_of(dense, i));
    if (!std::isfinite(magnitude)) continue;
    sum += magnitude;
    ++count;
  }
  return count > 0 ? sum / count : 0;
}

// The relative error that a sound kernel's arithmetic commonly has, before its result is rounded.
Real usual_error(const Launch& launch, PD_DataType dtype) {
  const PD_DataType wide = check::ops::wide(dtype);
  const bool sums_products = launch.op.timed_flops > 0;
  const auto declares = [&](uint32_t flag) {
    return (launch.arithmetic & flag) != 0 && wide == PD_DTYPE_FLOAT32;
  };
  if (sums_products && wide != dtype) return 2 * epsilon(dtype);
  if (sums_products && declares(PD_ARITHMETIC_TF32)) return 8 * epsilon(PD_DTYPE_FLOAT16);
  const bool is_loose =
      sums_products || launch.op.tier == 0 || declares(PD_ARITHMETIC_APPROXIMATE_FUNCTIONS);
  return (is_loose ? 128 : 16) * epsilon(wide);
}

// Measures the distance between two elements of one result.
class Distance {
 public:
  Distance(const Launch& launch, const pd::Tensor& on_cpu)
      : is_inexact_(check::ops::is_inexact(on_cpu.dtype())) {
    if (!is_inexact_) return;
    const PD_DataType dtype = on_cpu.dtype();
    const Real error = usual_error(launch, dtype);
    relative_ = error + epsilon(dtype);
    absolute_ = error * typical_magnitude(on_cpu) +
                check::ops::least_normal(dtype) * epsilon(dtype) +
                check::ops::least_normal(check::ops::wide(dtype));
  }

  // Returns nothing if the two are the same value. Any NaN is the same as any other.
  std::optional<Real> operator()(check::Value right, check::Value actual) const {
    const auto same = [](Real a, Real b) {
      return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
    };
    if (same(right.real, actual.real) && same(right.imag, actual.imag)) return std::nullopt;
    const Real gap = magnitude_of({right.real - actual.real, right.imag - actual.imag});
    if (!is_inexact_ || !std::isfinite(gap)) return kInfinity;
    return gap / (relative_ * magnitude_of(right) + absolute_);
  }

 private:
  bool is_inexact_;
  Real relative_ = 0;
  Real absolute_ = 0;
};

}  // namespace

check::Value element_of(const pd::Tensor& dense, size_t index) {
  return check::decode(&bytes_of(dense)[index * PD_DataTypeGetSize(dense.dtype())], dense.dtype());
}

std::vector<DifferingElement> furthest_elements(const Launch& launch, const ArgTensors& on_cpu,
                                                size_t count) {
  const auto is_further = [](const DifferingElement& a, const DifferingElement& b) {
    return a.distance > b.distance;
  };
  std::vector<DifferingElement> furthest;  // a heap, with the nearest of them first
  for (size_t result = 0; result < on_cpu.size(); ++result) {
    const std::string_view right = bytes_of(on_cpu[result].tensor);
    const std::string_view actual = bytes_of(launch.results[result].tensor);
    if (right == actual) continue;
    const PD_DataType dtype = on_cpu[result].tensor.dtype();
    const size_t size = PD_DataTypeGetSize(dtype);
    const Distance distance_between(launch, on_cpu[result].tensor);
    for (size_t at = 0; at < right.size(); at += size) {
      if (std::memcmp(&right[at], &actual[at], size) == 0) continue;
      const std::optional<Real> distance =
          distance_between(check::decode(&right[at], dtype), check::decode(&actual[at], dtype));
      if (!distance || (furthest.size() == count && *distance <= furthest[0].distance)) continue;
      if (furthest.size() == count) {
        std::pop_heap(furthest.begin(), furthest.end(), is_further);
        furthest.pop_back();
      }
      furthest.push_back({result, at / size, *distance});
      std::push_heap(furthest.begin(), furthest.end(), is_further);
    }
  }
  std::sort_heap(furthest.begin(), furthest.end(), is_further);
  return furthest;
}

}  // namespace verifier
