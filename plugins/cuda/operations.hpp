// What the elementwise kernels compute, on words in registers. For host and device.
//
// An operation names its word types and its number of inputs, and maps `in[input][i]` to `out[i]`.
#pragma once

#include "common/arithmetic.hpp"
#include "common/loop.hpp"
#include "cuda/words.hpp"

namespace pd::cuda {

// Calls `visit(Type<T>{})` for the T of `Size` bytes that `dtype` names.
template <int Size, class Visit, class T, class... Rest>
PD_HOST_DEVICE inline void visit_sized(PD_DataType dtype, const Visit& visit,
                                       TypeList<T, Rest...>) {
  if constexpr (sizeof(T) == Size) {
    if (dtype == dtype_of<T> || ((sizeof(Rest) != Size) && ...)) return visit(Type<T>{});
  }
  if constexpr (sizeof...(Rest) > 0) visit_sized<Size>(dtype, visit, TypeList<Rest...>{});
}

template <int OutSize, int InSize>
struct CastOperation {
  using Out = Word<OutSize>;
  using In = Word<InSize>;
  static constexpr int kInputs = 1;

  PD_DataType to;
  PD_DataType from;

  template <int Count>
  PD_HOST_DEVICE void operator()(Out (&out)[Count], const In (&in)[1][Count]) const {
    if constexpr (OutSize == InSize) {
      if (to == from) {
        PD_UNROLL
        for (int i = 0; i < Count; ++i) out[i] = in[0][i];
        return;
      }
    }
    visit_sized<InSize>(
        from,
        [&](auto source) {
          visit_sized<OutSize>(
              to,
              [&](auto target) {
                using From = typename decltype(source)::type;
                using To = typename decltype(target)::type;
                PD_UNROLL
                for (int i = 0; i < Count; ++i)
                  out[i] = to_word(convert<To>(from_word<From>(in[0][i])));
              },
              AllTypes{});
        },
        AllTypes{});
  }
};

template <int Size, class Arithmetic>
struct BinaryOperation {
  using Out = Word<Size>;
  using In = Word<Size>;
  static constexpr int kInputs = 2;

  PD_DataType dtype;

  template <int Count>
  PD_HOST_DEVICE void operator()(Out (&out)[Count], const In (&in)[2][Count]) const {
    visit_sized<Size>(
        dtype,
        [&](auto type) {
          using T = typename decltype(type)::type;
          PD_UNROLL
          for (int i = 0; i < Count; ++i)
            out[i] = to_word(Arithmetic{}(from_word<T>(in[0][i]), from_word<T>(in[1][i])));
        },
        AllTypes{});
  }
};

template <int Size>
struct FillOperation {
  using Out = Word<Size>;
  using In = Word<Size>;
  static constexpr int kInputs = 0;

  Out value;

  template <int Count>
  PD_HOST_DEVICE void operator()(Out (&out)[Count], const In (&)[1][Count]) const {
    PD_UNROLL
    for (int i = 0; i < Count; ++i) out[i] = value;
  }
};

}  // namespace pd::cuda
