// Casts of dense rows. Pairs that need rounding or saturation are written with Highway, pairs that
// are a C++ cast are left to the compiler's vectoriser, and the rest chain two of those.
#include "common/host/highway_config.hpp"

#include <algorithm>
#include <limits>

#include "common/host/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/host/convert_kernels.cpp"
#include <hwy/foreach_target.h>

#include "common/host/small_float-inl.hpp"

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

// Gives floats that round to any small float as the input itself would. Thirteen mantissa bits are
// kept, the last of them set if anything below was. That is more than float16 needs to round
// correctly, and few enough to be exact in a float even where bfloat16 is subnormal.
template <class From>
HWY_NOINLINE void sticky_float_row(void* out, const void* in, int64_t count) {
  using pd::detail::bit_cast;
  constexpr uint64_t low = (uint64_t{1} << (52U - 13U)) - 1;
  PD_INDEPENDENT_ITERATIONS
  for (int64_t i = 0; i < count; ++i) {
    const auto bits =
        bit_cast<uint64_t>(pd::detail::rounding_proxy(static_cast<const From*>(in)[i]));
    static_cast<float*>(out)[i] =
        static_cast<float>(bit_cast<double>((bits | ((bits & low) + low)) & ~low));
  }
}

// The same for 32-bit integers, which need only lose the 8 bits that a float lacks.
template <class From>
HWY_NOINLINE void sticky_integer_row(void* out, const void* in, int64_t count) {
  constexpr uint32_t offset = std::is_signed_v<From> ? 1U << 23U : 0;
  PD_INDEPENDENT_ITERATIONS
  for (int64_t i = 0; i < count; ++i) {
    const uint32_t bits = static_cast<const uint32_t*>(in)[i];
    const uint32_t low = (bits + offset) >> 24U == 0 ? 0 : 0xff;
    static_cast<float*>(out)[i] =
        static_cast<float>(static_cast<From>((bits | ((bits & low) + low)) & ~low));
  }
}

template <class From>
struct Widen {
  static constexpr int64_t width = 2 * float_lanes;
  static HWY_INLINE void block(float* out, const From* in) {
    hn::StoreU(load_as_floats(in), FloatTag(), out);
    hn::StoreU(load_as_floats(in + float_lanes), FloatTag(), out + float_lanes);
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

template <class Op, class To, class From>
HWY_NOINLINE void vector_row(void* out, const void* in, int64_t count) {
  auto* to = static_cast<To*>(out);
  const auto* from = static_cast<const From*>(in);
  if (count >= Op::width) return for_each_block<Op>(count, to, from);
  for (int64_t i = 0; i < count; ++i) to[i] = convert<To>(from[i]);
}

HWY_NOINLINE void run_chain(char* out, const char* in, int64_t count, int64_t out_size,
                            int64_t in_size, ConvertRow first, ConvertRow second) {
  constexpr int64_t chunk = 512;
  alignas(cache_line) char middle[chunk * sizeof(double)];
  for (int64_t i = 0; i < count; i += chunk) {
    first(middle, in + i * in_size, std::min(chunk, count - i));
    second(out + i * out_size, middle, std::min(chunk, count - i));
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
  if constexpr ((is_complex<To> && is_complex<From>) || std::is_same_v<To, bool>) {
    return plain_row<To, From>;
  } else {
    using Real = typename std::conditional_t<is_complex<To>, To, From>::value_type;
    if constexpr (std::is_floating_point_v<To> || std::is_floating_point_v<From> ||
                  is_integer<From>) {
      return plain_row<To, From>;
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
  } else if constexpr (sizeof(From) == 4) {
    return chained_row<To, From, sticky_integer_row<From>, choose_row<To, float>()>;
  } else {
    return chained_row<To, From, sticky_float_row<From>, choose_row<To, float>()>;
  }
}

template <class To, class From>
constexpr ConvertRow choose_integer_row() {
  if constexpr (is_integer<From> && sizeof(To) == sizeof(From)) {
    return nullptr;
  } else if constexpr (is_integer<From> && sizeof(To) < sizeof(From)) {
    return plain_row<std::make_unsigned_t<To>, std::make_unsigned_t<From>>;
  } else if constexpr (std::is_integral_v<From>) {
    return plain_row<std::make_unsigned_t<To>, From>;
  } else if constexpr (sizeof(To) < sizeof(From) && !std::is_same_v<To, uint32_t>) {
    return vector_row<Clamp<To, From>, To, From>;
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
  } else if constexpr (std::is_same_v<From, bool>) {
    return through<To, uint8_t, From>();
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
