// The random numbers of `uniform`, which are the same on cpu, sim and cuda.
#ifndef PDPLUG_PLUGINS_COMMON_RANDOM_HPP
#define PDPLUG_PLUGINS_COMMON_RANDOM_HPP

#include <pdplug/kernel_args.hpp>

#include <cmath>
#include <limits>

namespace pd::plugins {

// Steele, Lea and Flood's SplitMix64, whose n-th number needs none of the others.
class RandomSequence {
 public:
  RandomSequence(Context context, int32_t seed)
      : origin_(mix(seed != 0 ? convert<uint64_t>(seed) : context.random())) {}

  // In [0, 1).
  PD_HOST_DEVICE double operator[](uint64_t n) const {
    return static_cast<double>(mix(origin_ + n * 0x9e3779b97f4a7c15U) >> 11U) * 0x1p-53;
  }

 private:
  PD_HOST_DEVICE static uint64_t mix(uint64_t bits) {
    bits = (bits ^ bits >> 30U) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27U) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31U;
  }

  uint64_t origin_;
};

// Numbers from `min` up to but without `max`, even after they are rounded to `dtype`.
class UniformSequence {
 public:
  UniformSequence(RandomSequence random, DataType dtype, double min, double max)
      : random_(random),
        min_(min),
        max_(max),
        bounds_((dtype == PD_DTYPE_FLOAT16    ? bounds_in<float16>
                 : dtype == PD_DTYPE_BFLOAT16 ? bounds_in<bfloat16>
                 : dtype == PD_DTYPE_FLOAT32  ? bounds_in<float>
                                              : bounds_in<double>)(min, max)) {}

  PD_HOST_DEVICE double operator()(int64_t i) const {
    // Not min + u * (max - min), whose difference may overflow.
    const double u = random_[i];
    const double value = min_ * (1 - u) + max_ * u;
    const double raised = value < bounds_.lowest ? bounds_.lowest : value;
    return bounds_.highest < raised ? bounds_.highest : raised;
  }

 private:
  struct Bounds {
    double lowest;
    double highest;
  };

  // The greatest T below `value`, which is a T.
  template <class T>
  static double just_below(double value) {
    if constexpr (is_small_float<T>) {
      using Bits = typename T::Bits;
      const Bits bits = convert<T>(value == 0 ? -0.0 : value).bits;
      return T::from_bits(static_cast<Bits>(value > 0 ? bits - 1 : bits + 1));
    } else {
      return std::nextafter(static_cast<T>(value), -std::numeric_limits<T>::infinity());
    }
  }

  // The first and last T in [min, max), with `max` taken both as given and as rounded. If there is
  // none, both are `min`, rounded.
  template <class T>
  static Bounds bounds_in(double min, double max) {
    const double rounded = convert<T>(min);
    const double lowest = rounded < min ? -just_below<T>(-rounded) : rounded;
    const double highest = just_below<T>(convert<T>(max));
    return lowest <= highest ? Bounds{lowest, highest} : Bounds{rounded, rounded};
  }

  RandomSequence random_;
  double min_;
  double max_;
  Bounds bounds_;
};

}  // namespace pd::plugins

#endif
