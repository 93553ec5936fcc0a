// Add and multiply on dense rows. The small floats and the complex product are written with
// Highway; the compiler vectorises the rest.
#include "cpu/highway_config.hpp"

#include "common/arithmetic.hpp"
#include "common/loop.hpp"
#include "cpu/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/binary_kernels.cpp"
#include <hwy/foreach_target.h>

#include "cpu/small_float-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pd::plugins::host::HWY_NAMESPACE {
namespace {

template <class Op, class T>
HWY_NOINLINE void plain_row(void* out, const void* a, const void* b, int64_t count) {
  PD_INDEPENDENT_ITERATIONS
  for (int64_t i = 0; i < count; ++i) {
    static_cast<T*>(out)[i] = Op{}(static_cast<const T*>(a)[i], static_cast<const T*>(b)[i]);
  }
}

template <class Op>
void bool_row(void* out, const void* a, const void* b, int64_t count) {
  PD_INDEPENDENT_ITERATIONS
  for (int64_t i = 0; i < count; ++i) {
    const uint8_t x = static_cast<const uint8_t*>(a)[i] != 0;
    const uint8_t y = static_cast<const uint8_t*>(b)[i] != 0;
    static_cast<uint8_t*>(out)[i] = std::is_same_v<Op, Add> ? x | y : x & y;
  }
}

template <class T>
void complex_sum_row(void* out, const void* a, const void* b, int64_t count) {
  plain_row<Add, typename T::value_type>(out, a, b, 2 * count);
}

template <class Op, class T>
struct InFloat {
  static constexpr int64_t width = vectors_per_store<T> * float_lanes;
  static HWY_INLINE void block(T* out, const T* a, const T* b) {
    Floats results[vectors_per_store<T>];
    for (int i = 0; i < vectors_per_store<T>; ++i) {
      const Floats x = load_as_floats(a + i * float_lanes);
      const Floats y = load_as_floats(b + i * float_lanes);
      results[i] = std::is_same_v<Op, Add> ? hn::Add(x, y) : hn::Mul(x, y);
    }
    store_rounded(results, out);
  }
};

template <class T>
struct ComplexProduct {
  using Real = typename T::value_type;
  using D = hn::ScalableTag<Real>;
  static constexpr int64_t width = hn::MaxLanes(D()) / 2;
  static HWY_INLINE void block(T* out, const T* a, const T* b) {
    const auto x = hn::LoadU(D(), reinterpret_cast<const Real*>(a));
    const auto y = hn::LoadU(D(), reinterpret_cast<const Real*>(b));
    const auto by_real = hn::Mul(hn::DupEven(x), y);
    const auto by_imag = hn::Mul(hn::DupOdd(x), hn::Reverse2(D(), y));
    hn::StoreU(hn::AddSub(by_real, by_imag), D(), reinterpret_cast<Real*>(out));
  }
};

template <class VectorOp, class Op, class T>
void vector_row(void* out, const void* a, const void* b, int64_t count) {
  auto* result = static_cast<T*>(out);
  const auto* x = static_cast<const T*>(a);
  const auto* y = static_cast<const T*>(b);
  if (count >= VectorOp::width) return for_each_block<VectorOp>(count, result, x, y);
  for (int64_t i = 0; i < count; ++i) result[i] = Op{}(x[i], y[i]);
}

template <class Op, class T>
constexpr BinaryRow choose_row() {
  if constexpr (std::is_same_v<T, bool>) {
    return bool_row<Op>;
  } else if constexpr (std::is_integral_v<T>) {
    return plain_row<Op, std::make_unsigned_t<T>>;
  } else if constexpr (is_small_float<T>) {
    return vector_row<InFloat<Op, T>, Op, T>;
  } else if constexpr (!is_complex<T>) {
    return plain_row<Op, T>;
  } else if constexpr (std::is_same_v<Op, Add>) {
    return complex_sum_row<T>;
  } else {
    return vector_row<ComplexProduct<T>, Op, T>;
  }
}

template <class... Ts>
constexpr BinaryKernels make_table(TypeList<Ts...>) {
  BinaryKernels table{};
  BinaryRow* sums = table.rows[static_cast<int>(BinaryOp::add)];
  BinaryRow* products = table.rows[static_cast<int>(BinaryOp::multiply)];
  ((sums[dtype_slot(dtype_of<Ts>)] = choose_row<Add, Ts>()), ...);
  ((products[dtype_slot(dtype_of<Ts>)] = choose_row<Multiply, Ts>()), ...);
  return table;
}

constexpr BinaryKernels table = make_table(AllTypes{});

}  // namespace
}  // namespace pd::plugins::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pd::plugins::host {

const BinaryKernels& binary_kernels(Target target) { return PD_COPY_FOR_TARGET(target, table); }

}  // namespace pd::plugins::host
#endif
