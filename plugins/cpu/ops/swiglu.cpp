// swiglu and its gradient.
#include <algorithm>

#include "cpu/ops/launch.hpp"
#include "cpu/ops/mapping.hpp"
#include "cpu/ops/ops.hpp"

namespace pd::plugins::host {
namespace {

template <class W>
void write_sigmoids(W* out, const W* x, int64_t count) {
  const Sigmoid sigmoid;
  void* const operands[] = {out, const_cast<W*>(x)};
  find_row<Sigmoid>(Type<W>{}, dtype_of<W>)(&sigmoid, operands, count);
}

// A run of the result, with its factors and their sigmoids in the type that is computed in.
template <class W>
struct GatedRun {
  static constexpr int64_t capacity = 512;

  int64_t count;
  int64_t in_out, in_x, in_y;  // where it starts in each tensor
  const W *x, *y, *sigmoid;
};

// Calls visit(run) for the runs that cover the result. If `y` is absent, `x` has rows of two
// halves, which are each `half` long.
template <class W, class Visit>
void for_each_gated_run(Buffer x, Buffer y, int64_t half, const Visit& visit) {
  if (x.size == 0) return;
  constexpr int64_t capacity = GatedRun<W>::capacity;
  const int64_t length = y ? x.size : half;
  const int64_t runs_per_row = pieces_of(length, capacity);
  const int64_t runs = (y ? 1 : x.size / (2 * half)) * runs_per_row;
  parallel_items(runs, 16 * std::min(length, capacity), [&](int64_t begin, int64_t end) {
    W spare_x[capacity], spare_y[capacity], sigmoids[capacity];
    for (int64_t index = begin; index < end; ++index) {
      const int64_t row = index / runs_per_row, col = index % runs_per_row * capacity;
      const int64_t count = std::min(capacity, length - col);
      const int64_t in_x = 2 * row * length + col, in_y = y ? col : in_x + length;
      const W* gates = read_block(x.part(in_x, count), spare_x);
      write_sigmoids(sigmoids, gates, count);
      visit(GatedRun<W>{count, row * length + col, in_x, in_y, gates,
                        read_block((y ? y : x).part(in_y, count), spare_y), sigmoids});
    }
  });
}

int64_t half_of_row(TensorRef x, const MaybeIn& y) {
  // pdplug's inference has checked these, but Paddle's may not have.
  require(y ? y->shape() == x.shape() && y->dtype() == x.dtype()
            : x.rank() > 0 && x.shape()[x.rank() - 1] % 2 == 0,
          "'y' must have the shape and dtype of 'x', or else the last dim of 'x' must be even");
  return y ? 0 : x.shape()[x.rank() - 1] / 2;
}

void swiglu(Context context, TensorRef x, MaybeIn y, TensorMut out) {
  const auto job = [half = half_of_row(x, y)](Buffer to, Buffer gates, Buffer values) {
    visit_wide_float(to.dtype, [&](auto type) {
      using W = typename decltype(type)::type;
      for_each_gated_run<W>(gates, values, half, [&](const GatedRun<W>& run) {
        W result[GatedRun<W>::capacity];
        for (int64_t i = 0; i < run.count; ++i) result[i] = run.x[i] * run.sigmoid[i] * run.y[i];
        write_block(to.part(run.in_out, run.count), result);
      });
    });
  };
  launch(context, {output(context, out, x.dtype()), input(x), input(y)}, job);
}

void swiglu_grad(Context context, TensorRef x, MaybeIn y, TensorRef out_grad, MaybeOut x_grad,
                 MaybeOut y_grad) {
  const auto job = [half = half_of_row(x, y)](Buffer gates, Buffer values, Buffer dout, Buffer dx,
                                              Buffer dy) {
    const Buffer value_grad = values ? dy : dx;
    visit_wide_float(gates.dtype, [&](auto type) {
      using W = typename decltype(type)::type;
      for_each_gated_run<W>(gates, values, half, [&](const GatedRun<W>& run) {
        constexpr int64_t capacity = GatedRun<W>::capacity;
        W spare[capacity], for_x[capacity], for_y[capacity];
        const W* pulls = read_block(dout.part(run.in_out, run.count), spare);
        for (int64_t i = 0; i < run.count; ++i) {
          const W sigmoid = run.sigmoid[i];
          for_x[i] = pulls[i] * run.y[i] * (sigmoid * (1 + run.x[i] * (1 - sigmoid)));
          for_y[i] = pulls[i] * (run.x[i] * sigmoid);
        }
        if (dx) write_block(dx.part(run.in_x, run.count), for_x);
        if (value_grad) write_block(value_grad.part(run.in_y, run.count), for_y);
      });
    });
  };
  launch(context,
         {input(x), input(y), input(out_grad), output(context, x_grad, x.dtype()),
          y ? output(context, y_grad, x.dtype()) : Argument{}},
         job);
}

}  // namespace

void register_swiglu(Plugin& plugin) {
  plugin.kernel<swiglu, FloatTypes>("swiglu");
  plugin.kernel<swiglu_grad, FloatTypes>("swiglu_grad");
}

}  // namespace pd::plugins::host
