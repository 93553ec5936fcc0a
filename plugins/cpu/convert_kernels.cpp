// Casts of dense rows. Pairs that need rounding or saturation are written with Highway, pairs that
// are a C++ cast are left to the compiler's vectoriser, and the rest chain two of those.
#include "cpu/highway_config.hpp"

#include <algorithm>
#include <limits>

#include "cpu/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/convert_kernels.cpp"
#include <hwy/foreach_target.h>

#include "cpu/small_float-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pd::plugins::host::HWY_NAMESPACE {
namespace {

template <class To, class From>
HWY_NOINLINE void plain_row(void* out, const void* in, int64_t count) {
  // A byte, because the vectoriser does poorly with stores of bool.
  using Stored = std::conditional_t<std::is_same_v<To, bool>, uint8_t, To>;
  PD_INDEPENDENT_ITERATIONS
  for (int64_t i = 0; i < count; ++i) {
    static_cast<Stored*>(out)[i] = convert<To>(load(static_cast<const From*>(in) + i));
  }
}

// Clears the bits of `low`, and sets the bit above them if any was set. A later rounding to fewer
// bits then goes the way that it would have gone.
template <class Bits>
HWY_INLINE Bits make_sticky(Bits bits, Bits low) {
  return (bits | ((bits & low) + low)) & ~low;
}

// An integer as a Real of its own size, which loses the bits that do not fit without rounding.
template <class Real, class From>
HWY_INLINE Real to_sticky_real(From value) {
  using Bits = std::make_unsigned_t<From>;
  constexpr unsigned digits = std::numeric_limits<Real>::digits;
  constexpr Bits offset = std::is_signed_v<From> ? Bits{1} << (digits - 1) : 0;
  const auto bits = static_cast<Bits>(value);
  // A mask, because GCC does not vectorise a choice between two conversions.
  const Bits is_long = Bits{0} - ((bits + offset) >> digits != 0);
  return static_cast<Real>(static_cast<From>(make_sticky(bits, is_long & ~Bits{0} >> digits)));
}

// Gives floats that round to any small float as the input itself would. A 64-bit input keeps
// thirteen mantissa bits. That is more than float16 needs to round correctly, and few enough to be
// exact in a float even where bfloat16 is subnormal.
template <class From>
HWY_NOINLINE void sticky_float_row(void* out, const void* in, int64_t count) {
  using pd::detail::bit_cast;
  using Real = std::conditional_t<sizeof(From) == 4, float, double>;
  constexpr uint64_t low = (uint64_t{1} << (52U - 13U)) - 1;
  PD_INDEPENDENT_ITERATIONS
  for (int64_t i = 0; i < count; ++i) {
    const From value = static_cast<const From*>(in)[i];
    Real real;
    if constexpr (std::is_integral_v<From>) {
      real = to_sticky_real<Real>(value);
    } else {
      real = value;
    }
    if constexpr (sizeof(From) == 8) {
      real = bit_cast<double>(make_sticky(bit_cast<uint64_t>(real), low));
    }
    static_cast<float*>(out)[i] = static_cast<float>(real);
  }
}

template <class From>
struct Widen {
  static constexpr int64_t width = 4 * float_lanes;
  static HWY_INLINE void block(float* out, const From* in) {
    for (int64_t i = 0; i < width; i += float_lanes) {
      hn::StoreU(load_as_floats(in + i), FloatTag(), out + i);
    }
  }
};

// A bool, or an integer of 8 or 16 bits, to a type at least four times its size, which compilers do
// by halves.
template <class To, class From>
struct Extend {
  using Lane = std::conditional_t<std::is_same_v<From, bool>, uint8_t, From>;
  using D = hn::ScalableTag<To>;
  static constexpr int64_t lanes = hn::MaxLanes(D());
  static constexpr int64_t width = 4 * lanes;
  static HWY_INLINE void block(To* out, const From* in) {
    for (int64_t i = 0; i < width; i += lanes) {
      const hn::Rebind<Lane, D> narrow;
      auto v = hn::LoadU(narrow, reinterpret_cast<const Lane*>(in) + i);
      if constexpr (std::is_same_v<From, bool>) v = hn::Min(v, hn::Set(narrow, 1));
      if constexpr (std::is_integral_v<To>) {
        hn::StoreU(hn::PromoteTo(D(), v), D(), out + i);
      } else if constexpr (sizeof(To) == 4) {
        hn::StoreU(hn::ConvertTo(D(), hn::PromoteTo(IntTag(), v)), D(), out + i);
      } else {
        hn::StoreU(hn::PromoteTo(D(), hn::PromoteTo(hn::Rebind<int32_t, D>(), v)), D(), out + i);
      }
    }
  }
};

template <class To>
struct WithZeroImag {
  using Real = typename To::value_type;
  using D = hn::ScalableTag<Real>;
  static constexpr int64_t width = hn::MaxLanes(D());
  static HWY_INLINE void block(To* out, const Real* in) {
    hn::StoreInterleaved2(hn::LoadU(D(), in), hn::Zero(D()), D(), reinterpret_cast<Real*>(out));
  }
};

template <class From>
struct RealPart {
  using Real = typename From::value_type;
  using D = hn::ScalableTag<Real>;
  static constexpr int64_t width = hn::MaxLanes(D());
  static HWY_INLINE void block(Real* out, const From* in) {
    const auto* parts = reinterpret_cast<const Real*>(in);
    hn::StoreU(hn::ConcatEven(D(), hn::LoadU(D(), parts + width), hn::LoadU(D(), parts)), D(), out);
  }
};

// Two casts in one pass. The compiler keeps the values between them in registers.
template <class First, class Middle, class Second>
struct Fused {
  static constexpr int64_t width = std::max(First::width, Second::width);
  template <class To, class From>
  static HWY_INLINE void block(To* out, const From* in) {
    Middle middle[width];
    HWY_UNROLL(8)
    for (int64_t i = 0; i < width; i += First::width) First::block(middle + i, in + i);
    HWY_UNROLL(8)
    for (int64_t i = 0; i < width; i += Second::width) Second::block(out + i, middle + i);
  }
};

// A complex number to bool.
template <class Real, class From>
struct IsNonzero {
  static constexpr int64_t width = 4 * float_lanes;

  // A lane for each `Bytes` of the input, which is not 0 if some part is not.
  template <size_t Bytes>
  static HWY_INLINE Ints flags(const Real* in) {
    if constexpr (Bytes == 4) {
      const hn::ScalableTag<Real> d;
      return hn::BitCast(IntTag(),
                         hn::VecFromMask(d, hn::Not(hn::Eq(hn::LoadU(d, in), hn::Zero(d)))));
    } else {
      constexpr size_t half = float_lanes * Bytes / 2 / sizeof(Real);
      const Ints low = flags<Bytes / 2>(in);
      const Ints high = flags<Bytes / 2>(in + half);
      const Ints even = hn::ConcatEven(IntTag(), high, low);
      return Bytes == sizeof(Real) ? even : hn::Or(even, hn::ConcatOdd(IntTag(), high, low));
    }
  }

  static HWY_INLINE void block(bool* out, const From* in) {
    Ints v[4];
    for (int i = 0; i < 4; ++i) {
      v[i] = hn::And(flags<sizeof(From)>(reinterpret_cast<const Real*>(in + i * float_lanes)),
                     splat(1));
    }
    store_packed(v, reinterpret_cast<int8_t*>(out));
  }
};

template <class To>
struct Round {
  static constexpr int64_t width = vectors_per_store<To> * float_lanes;
  static HWY_INLINE void block(To* out, const float* in) {
    Floats v[vectors_per_store<To>];
    for (int i = 0; i < vectors_per_store<To>; ++i) {
      v[i] = hn::LoadU(FloatTag(), in + i * float_lanes);
    }
    store_rounded(v, out);
  }
};

template <class D>
HWY_INLINE hn::Vec<D> load_with_nan_as_zero(D d, const hn::TFromD<D>* in) {
  const auto v = hn::LoadU(d, in);
  return hn::IfThenZeroElse(hn::IsNaN(v), v);
}

// Float or double to an integer of 32 or 64 bits. Highway's conversions saturate.
template <class To, class From>
struct Truncate {
  using Wide = hn::ScalableTag<std::conditional_t<(sizeof(To) > sizeof(From)), To, From>>;
  static constexpr int64_t width = hn::MaxLanes(Wide());
  static HWY_INLINE void block(To* out, const From* in) {
    const hn::Rebind<To, Wide> d;
    const auto v = load_with_nan_as_zero(hn::Rebind<From, Wide>(), in);
    if constexpr (sizeof(To) == sizeof(From)) {
      hn::StoreU(hn::ConvertTo(d, v), d, out);
    } else if constexpr (sizeof(To) > sizeof(From)) {
      hn::StoreU(hn::PromoteTo(d, v), d, out);
    } else {
      hn::StoreU(hn::DemoteTo(d, v), d, out);
    }
  }
};

// Float or double to an integer whose limits it holds exactly, and that fits in int32.
template <class To, class From>
struct Clamp {
  static constexpr int64_t width = vectors_per_store<To> * float_lanes;

  static HWY_INLINE auto load_clamped(const From* in) {
    const hn::ScalableTag<From> d;
    const auto low = hn::Set(d, std::numeric_limits<To>::min());
    const auto high = hn::Set(d, std::numeric_limits<To>::max());
    // x86 gives the second operand if either is a NaN.
    if constexpr (HWY_ARCH_X86 && std::is_unsigned_v<To>) {
      return hn::Min(hn::Max(hn::LoadU(d, in), low), high);
    }
    return hn::Clamp(load_with_nan_as_zero(d, in), low, high);
  }

  static HWY_INLINE void block(To* out, const From* in) {
    Ints v[vectors_per_store<To>];
    for (int i = 0; i < vectors_per_store<To>; ++i, in += float_lanes) {
      if constexpr (std::is_same_v<From, float>) {
        v[i] = hn::ConvertInRangeTo(IntTag(), load_clamped(in));
      } else {
        const hn::Half<IntTag> half;
        v[i] = hn::Combine(IntTag(), hn::DemoteInRangeTo(half, load_clamped(in + float_lanes / 2)),
                           hn::DemoteInRangeTo(half, load_clamped(in)));
      }
    }
    store_packed(v, out);
  }
};

// Before AVX-512, only int32 has conversions to and from floats. Most values fit it, so these two
// try that on each block, and leave any other block to `General`.
inline constexpr bool converts_only_int32 = HWY_ARCH_X86 && HWY_TARGET != HWY_AVX3;

// Integers of 32 or 64 bits to a float or a double, if all have at most `Bits` besides their sign.
template <class To, class From, int Bits, ConvertRow General>
struct FromSmallIntegers {
  static constexpr int vectors = 4;
  static constexpr int64_t width = vectors * float_lanes;

  static HWY_INLINE void block(To* out, const From* in) {
    const hn::ScalableTag<std::make_unsigned_t<From>> d;
    constexpr int64_t lanes = hn::MaxLanes(d);
    const auto offset = hn::Set(d, std::is_signed_v<From> ? uint64_t{1} << Bits : 0);
    auto seen = hn::Zero(d);
    Ints narrow[vectors];
    for (int i = 0; i < vectors; ++i) {
      const auto* from = reinterpret_cast<const std::make_unsigned_t<From>*>(in) + i * float_lanes;
      const auto first = hn::LoadU(d, from);
      seen = hn::Or(seen, hn::Add(first, offset));
      narrow[i] = hn::BitCast(IntTag(), first);
      if constexpr (sizeof(From) == 8) {
        const auto second = hn::LoadU(d, from + lanes);
        seen = hn::Or(seen, hn::Add(second, offset));
        narrow[i] = hn::ConcatEven(IntTag(), hn::BitCast(IntTag(), second), narrow[i]);
      }
    }
    const auto excess = hn::ShiftRight<Bits + std::is_signed_v<From>>(seen);
    if (!hn::AllTrue(d, hn::Eq(excess, hn::Zero(d)))) return General(out, in, width);
    const hn::ScalableTag<To> to;
    for (int i = 0; i < vectors; ++i, out += float_lanes) {
      if constexpr (std::is_same_v<To, float>) {
        hn::StoreU(hn::ConvertTo(to, narrow[i]), to, out);
      } else {
        hn::StoreU(hn::PromoteLowerTo(to, narrow[i]), to, out);
        hn::StoreU(hn::PromoteUpperTo(to, narrow[i]), to, out + float_lanes / 2);
      }
    }
  }
};

template <class To, class From, ConvertRow General>
struct ToSmallIntegers {
  using D = hn::ScalableTag<From>;
  static constexpr int vectors = 4;
  static constexpr int64_t lanes = hn::MaxLanes(D());
  static constexpr int64_t width = vectors * lanes;

  static HWY_INLINE void block(To* out, const From* in) {
    const hn::Rebind<int32_t, D> d32;
    hn::Vec<D> v[vectors];
    auto fits = hn::FirstN(D(), lanes);
    for (int i = 0; i < vectors; ++i) {
      v[i] = hn::LoadU(D(), in + i * lanes);
      fits = hn::And(fits, hn::Lt(hn::Abs(v[i]), hn::Set(D(), 0x1p31F)));
    }
    if (!hn::AllTrue(D(), fits)) return General(out, in, width);
    const hn::ScalableTag<int64_t> d64;
    for (int i = 0; i < vectors; ++i) {
      hn::Vec<decltype(d32)> narrow;
      if constexpr (sizeof(From) == 4) narrow = hn::ConvertInRangeTo(d32, v[i]);
      if constexpr (sizeof(From) == 8) narrow = hn::DemoteInRangeTo(d32, v[i]);
      if constexpr (std::is_unsigned_v<To>) narrow = hn::Max(narrow, hn::Zero(d32));
      auto* to = reinterpret_cast<std::make_signed_t<To>*>(out) + i * lanes;
      if constexpr (sizeof(To) == 4) {
        hn::StoreU(narrow, d32, to);
      } else if constexpr (sizeof(From) == 8) {
        hn::StoreU(hn::PromoteTo(d64, narrow), d64, to);
      } else {
        hn::StoreU(hn::PromoteLowerTo(d64, narrow), d64, to);
        hn::StoreU(hn::PromoteUpperTo(d64, narrow), d64, to + lanes / 2);
      }
    }
  }
};

// As vector_row, for an Op whose rule is that of `General`.
template <class Op, class To, class From, ConvertRow General>
HWY_NOINLINE void shortcut_row(void* out, const void* in, int64_t count) {
  if (count < Op::width) return General(out, in, count);
  for_each_block<Op>(count, static_cast<To*>(out), static_cast<const From*>(in));
}

template <class To, class From, int Bits, ConvertRow General>
constexpr ConvertRow from_integers() {
  if constexpr (std::is_integral_v<From> && converts_only_int32) {
    return shortcut_row<FromSmallIntegers<To, From, Bits, General>, To, From, General>;
  } else {
    return General;
  }
}

template <class Op, class To, class From>
HWY_NOINLINE void vector_row(void* out, const void* in, int64_t count) {
  auto* to = static_cast<To*>(out);
  const auto* from = static_cast<const From*>(in);
  if (count >= Op::width) return for_each_block<Op>(count, to, from);
  for (int64_t i = 0; i < count; ++i) to[i] = convert<To>(load(from + i));
}

HWY_NOINLINE void run_chain(char* out, const char* in, int64_t count, int64_t out_size,
                            int64_t in_size, ConvertRow first, ConvertRow second) {
  constexpr int64_t chunk = 256;
  alignas(cache_line) char middle[(chunk + max_block) * sizeof(double)];
  for (int64_t i = 0, n = 0; i < count; i += n) {
    // The last chunk takes what is left over, which may be too short for vectors.
    n = count - i < chunk + max_block ? count - i : chunk;
    first(middle, in + i * in_size, n);
    second(out + i * out_size, middle, n);
  }
}

template <class To, class From, ConvertRow First, ConvertRow Second>
void chained_row(void* out, const void* in, int64_t count) {
  run_chain(static_cast<char*>(out), static_cast<const char*>(in), count, sizeof(To), sizeof(From),
            First, Second);
}

template <class T>
constexpr bool is_integer = std::is_integral_v<T> && !std::is_same_v<T, bool>;

template <class To, class From>
constexpr ConvertRow choose_row();

template <class To, class Middle, class From>
constexpr ConvertRow through() {
  return chained_row<To, From, choose_row<Middle, From>(), choose_row<To, Middle>()>;
}

template <class To, class From>
constexpr ConvertRow choose_complex_row() {
  if constexpr (std::is_same_v<To, bool>) {
    return vector_row<IsNonzero<typename From::value_type, From>, To, From>;
  } else if constexpr (is_complex<To> && is_complex<From>) {
    return plain_row<To, From>;
  } else {
    using Real = typename std::conditional_t<is_complex<To>, To, From>::value_type;
    if constexpr (std::is_same_v<From, Real>) {
      return vector_row<WithZeroImag<To>, To, From>;
    } else if constexpr (std::is_floating_point_v<To>) {
      return plain_row<To, From>;
    } else if constexpr (is_integer<To> && sizeof(To) <= 2) {
      return vector_row<Fused<RealPart<From>, Real, Clamp<To, Real>>, To, From>;
    } else if constexpr (is_small_float<To> && std::is_same_v<Real, float>) {
      return vector_row<Fused<RealPart<From>, Real, Round<To>>, To, From>;
    } else if constexpr (std::is_integral_v<From> && sizeof(From) <= sizeof(Real) / 4) {
      return vector_row<Fused<Extend<Real, From>, Real, WithZeroImag<To>>, To, From>;
    } else {
      return through<To, Real, From>();
    }
  }
}

template <class To, class From>
constexpr ConvertRow choose_small_float_row() {
  if constexpr (std::is_same_v<To, float>) {
    return vector_row<Widen<From>, To, From>;
  } else if constexpr (std::is_same_v<From, float>) {
    return vector_row<Round<To>, To, From>;
  } else if constexpr (sizeof(From) <= 2) {
    return through<To, float, From>();
  } else {
    return chained_row<To, From, from_integers<float, From, 24, sticky_float_row<From>>(),
                       choose_row<To, float>()>;
  }
}

template <class To, class From>
constexpr ConvertRow choose_integer_row() {
  if constexpr (is_integer<From> && sizeof(To) == sizeof(From)) {
    return nullptr;
  } else if constexpr (is_integer<From> && sizeof(To) < sizeof(From)) {
    return plain_row<std::make_unsigned_t<To>, std::make_unsigned_t<From>>;
  } else if constexpr (std::is_integral_v<From> && sizeof(To) >= 4 * sizeof(From)) {
    using Wide = std::conditional_t<std::is_signed_v<From>, std::make_signed_t<To>,
                                    std::make_unsigned_t<To>>;
    return vector_row<Extend<Wide, From>, Wide, From>;
  } else if constexpr (std::is_integral_v<From>) {
    return plain_row<std::make_unsigned_t<To>, From>;
  } else if constexpr (sizeof(To) < sizeof(From) && !std::is_same_v<To, uint32_t>) {
    return vector_row<Clamp<To, From>, To, From>;
  } else if constexpr (converts_only_int32 && !std::is_same_v<To, int32_t>) {
    constexpr ConvertRow general = vector_row<Truncate<To, From>, To, From>;
    return shortcut_row<ToSmallIntegers<To, From, general>, To, From, general>;
  } else {
    return vector_row<Truncate<To, From>, To, From>;
  }
}

template <class To, class From>
constexpr ConvertRow choose_row() {
  if constexpr (std::is_same_v<To, From>) {
    return nullptr;
  } else if constexpr (is_complex<To> || is_complex<From>) {
    return choose_complex_row<To, From>();
  } else if constexpr (is_small_float<To> || is_small_float<From>) {
    return choose_small_float_row<To, From>();
  } else if constexpr (is_integer<To>) {
    return choose_integer_row<To, From>();
  } else if constexpr (std::is_floating_point_v<To> && sizeof(To) >= 4 * sizeof(From)) {
    return vector_row<Extend<To, From>, To, From>;
  } else if constexpr (std::is_floating_point_v<To> && is_integer<From> &&
                       (sizeof(From) == 8 || std::is_same_v<From, uint32_t>)) {
    return from_integers<To, From, 31, plain_row<To, From>>();
  } else {
    return plain_row<To, From>;
  }
}

template <class To, class... From>
constexpr void fill_rows_to(ConvertKernels& table) {
  ((table.rows[dtype_slot(dtype_of<To>)][dtype_slot(dtype_of<From>)] = choose_row<To, From>()),
   ...);
}

template <class... Ts>
constexpr ConvertKernels make_table(TypeList<Ts...>) {
  ConvertKernels table{};
  (fill_rows_to<Ts, Ts...>(table), ...);
  return table;
}

constexpr ConvertKernels table = make_table(AllTypes{});

}  // namespace
}  // namespace pd::plugins::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pd::plugins::host {

const ConvertKernels& convert_kernels(Target target) { return PD_COPY_FOR_TARGET(target, table); }

}  // namespace pd::plugins::host
#endif
