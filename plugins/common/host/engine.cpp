#include "common/host/engine.hpp"

#include <cstring>

#include "common/arithmetic.hpp"

namespace pd::plugins::host {
namespace {

template <int N, class F>
void for_each_element(const Loop<N>& loop, F f) {
  for (int64_t i = 0, count = loop.numel(); i < count; ++i) {
    int64_t offsets[N] = {};
    int64_t rest = i;
    for (int d = loop.rank - 1; d >= 0; rest /= loop.dims[d--]) {
      for (int k = 0; k < N; ++k) offsets[k] += rest % loop.dims[d] * loop.strides[k][d];
    }
    f(offsets);
  }
}

}  // namespace

void copy(const Loop<2>& loop) {
  void (*one)(const Operand*, const int64_t*) = nullptr;
  visit_dtype(loop.operands[0].dtype, [&](auto to) {
    visit_dtype(loop.operands[1].dtype, [&](auto from) {
      using To = typename decltype(to)::type;
      using From = typename decltype(from)::type;
      one = [](const Operand* operands, const int64_t* at) {
        To* out = static_cast<To*>(operands[0].data) + at[0];
        const From* in = static_cast<const From*>(operands[1].data) + at[1];
        if constexpr (std::is_same_v<To, From>) {
          std::memmove(out, in, sizeof(To));
        } else {
          *out = convert<To>(load(in));
        }
      };
    });
  });
  for_each_element(loop, [&](const int64_t* at) { one(loop.operands, at); });
}

void binary(BinaryOp op, const Loop<3>& loop) {
  visit_dtype(loop.operands[0].dtype, [&](auto tag) {
    using T = typename decltype(tag)::type;
    for_each_element(loop, [&](const int64_t* at) {
      const T a = load(static_cast<const T*>(loop.operands[1].data) + at[1]);
      const T b = load(static_cast<const T*>(loop.operands[2].data) + at[2]);
      static_cast<T*>(loop.operands[0].data)[at[0]] =
          op == BinaryOp::add ? Add{}(a, b) : Multiply{}(a, b);
    });
  });
}

}  // namespace pd::plugins::host
