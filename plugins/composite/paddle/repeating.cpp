// The ops that repeat a tensor or its elements. The gradient of each is a sum over the copies.
#include "composite/paddle/moving.hpp"

namespace pd::composite::paddle {
namespace {

// A negative dim keeps that of `x`.
void store_expanded(Context context, TensorRef x, Shape shape, TensorMut out) {
  require(shape.size() >= x.rank(), "cannot expand ", x.shape(), " to ", shape);
  Dims dims = shape.to_vector();
  for (size_t d = 0; d < x.rank(); ++d) {
    int64_t& dim = dims[dims.size() - x.rank() + d];
    if (dim < 0) dim = x.shape()[d];
  }
  store_output(context, out, Value(x).expand(dims));
}

void expand(Context context, TensorRef x, IntArray shape, TensorMut out) {
  store_expanded(context, x, shape, out);
}

void expand_as(Context context, TensorRef x, MaybeIn y, Span<int64_t> target_shape, TensorMut out) {
  store_expanded(context, x, y ? y->shape() : target_shape, out);
}

template <class Target>
void expand_grad(Context context, TensorRef, TensorRef out_grad, Target, TensorMut x_grad) {
  store_summed(allocated(context, x_grad), out_grad);
}

void broadcast_tensors(Context context, Span<TensorRef> x, Span<TensorMut> out) {
  for (size_t i = 0; i < x.size(); ++i) store(allocated(context, out[i]), x[i]);
}

void broadcast_tensors_grad(Context context, Span<TensorRef>, Span<TensorRef> out_grad,
                            Span<TensorMut> x_grad) {
  for (size_t i = 0; i < x_grad.size(); ++i)
    store_summed(allocated(context, x_grad[i]), out_grad[i]);
}

void meshgrid(Context context, Span<TensorRef> x, Span<TensorMut> out) {
  Dims shape;
  for (const TensorRef& each : x) shape.push_back(each.size());
  for (size_t i = 0; i < x.size(); ++i)
    store_output(context, out[i], spread(x[i], shape, static_cast<int64_t>(i)));
}

void meshgrid_grad(Context context, Span<TensorRef>, Span<TensorRef> out_grad,
                   Span<TensorMut> x_grad) {
  for (size_t i = 0; i < x_grad.size(); ++i) {
    store_summed(allocated(context, x_grad[i]),
                 Value(out_grad[i]).move_axis(static_cast<int64_t>(i), -1));
  }
}

// Sees repetition as a broadcast, by giving the copies dims of their own.
class Repetition {
 public:
  void keep(int64_t length) { add(length, length); }
  void repeat(int64_t count) {
    require(count >= 0, "the count of repeats must not be negative, but is ", count);
    add(1, count);
  }

  void store_copies(const Value& out, const Value& x) const {
    if (out.size() > 0) store(out.reshape(all_), x.reshape(one_));
  }
  void store_sums(const Value& x_grad, const Value& out_grad) const {
    store_summed(x_grad.reshape(one_), out_grad.reshape(all_));
  }

 private:
  void add(int64_t in_one, int64_t in_all) {
    if (in_all == 1) return;
    if (all_.size() == PD_MAX_RANK) fail(PD_ERROR_UNSUPPORTED, "too many dims are repeated");
    one_.push_back(in_one);
    all_.push_back(in_all);
  }

  Dims one_;  // the shape of one copy
  Dims all_;
};

struct Tiling {
  Tiling(Shape shape, Shape counts) : result(std::max(shape.size(), counts.size())) {
    const auto from_end = [](Shape dims, size_t i) {
      return i <= dims.size() ? dims[dims.size() - i] : 1;
    };
    for (size_t i = result.size(); i > 0; --i) {
      repetition.repeat(from_end(counts, i));
      repetition.keep(from_end(shape, i));
      result[result.size() - i] = from_end(counts, i) * from_end(shape, i);
    }
  }

  Dims result;
  Repetition repetition;
};

void tile(Context context, TensorRef x, IntArray repeat_times, TensorMut out) {
  const Tiling tiling(x.shape(), repeat_times);
  tiling.repetition.store_copies(allocated_as(context, out, tiling.result), x);
}

void tile_grad(Context context, TensorRef x, TensorRef out_grad, IntArray repeat_times,
               TensorMut x_grad) {
  Tiling(x.shape(), repeat_times).repetition.store_sums(allocated(context, x_grad), out_grad);
}

Repetition interleaving(Shape shape, int64_t axis, int64_t repeats) {
  const plugins::AxisSplit split = plugins::split_at(shape, axis);
  Repetition repetition;
  repetition.keep(split.outer * split.length);
  repetition.repeat(repeats);
  repetition.keep(split.inner);
  return repetition;
}

void check_output_size(int64_t given, int64_t actual) {
  require(given <= 0 || given == actual, "output_size is ", given, ", but the repeats make ",
          actual);
}

void repeat_interleave(Context context, TensorRef x, int32_t repeats, int32_t axis,
                       int64_t output_size, TensorMut out) {
  const int64_t length = Value(x).dim(axis) * repeats;
  check_output_size(output_size, length);
  interleaving(x.shape(), axis, repeats)
      .store_copies(allocated_as(context, out, with_dim(x.shape(), axis, length)), x);
}

void repeat_interleave_grad(Context context, TensorRef x, TensorRef out_grad, int32_t repeats,
                            int32_t axis, int64_t, TensorMut x_grad) {
  interleaving(x.shape(), axis, repeats).store_sums(allocated(context, x_grad), out_grad);
}

// Where the copies of each element end.
Value ends_of_runs(const Value& repeats) {
  return call("cumsum", {in_range(repeats, 0, INT64_MAX, "repeats").reshape({repeats.size()})});
}

// The element of which each place in the result is a copy.
Value sources_of_runs(const Value& ends, int64_t length) {
  return call("searchsorted", {ends, arange(ends.place(), length)}, {{"right", true}});
}

void repeat_by_counts(Context context, TensorRef x, TensorRef repeats, int32_t axis,
                      int64_t output_size, TensorMut out) {
  require(repeats.size() == Value(x).dim(axis), "there are ", repeats.size(), " repeats for ",
          Value(x).dim(axis), " elements");
  const Value ends = ends_of_runs(repeats);
  const int64_t length = ends.size() == 0 ? 0 : read_number<int64_t>(ends.select(0, -1));
  check_output_size(output_size, length);
  store(allocated_as(context, out, with_dim(x.shape(), axis, length)), "index_select",
        {x, sources_of_runs(ends, length)}, {{"axis", axis}});
}

void repeat_by_counts_grad(Context context, TensorRef, TensorRef repeats, TensorRef out_grad,
                           int32_t axis, int64_t, TensorMut x_grad) {
  const Value sums = zeroed(context, x_grad);
  const Value sources = sources_of_runs(ends_of_runs(repeats), Value(out_grad).dim(axis));
  store(sums, "index_add", {sums, sources, out_grad}, {{"axis", axis}});
}

}  // namespace

void define_repeating(Plugin& plugin) {
  define<expand, Copyable>(plugin, "expand(Tensor x, IntArray shape) -> (Tensor out)", "");
  define<expand_grad<IntArray>, Numbers>(
      plugin, "expand_grad(Tensor x, Tensor out_grad, IntArray shape) -> (Tensor x_grad)",
      "sum:key");
  define<expand_as, Copyable>(
      plugin, "expand_as(Tensor x, Tensor? y, int64[] target_shape) -> (Tensor out)", "");
  define<expand_grad<Span<int64_t>>, Numbers>(
      plugin, "expand_as_grad(Tensor x, Tensor out_grad, int64[] target_shape) -> (Tensor x_grad)",
      "sum:key");
  define<broadcast_tensors, Copyable>(plugin, "broadcast_tensors(Tensor[] x) -> (Tensor[] out)",
                                      "");
  define<broadcast_tensors_grad, Numbers>(
      plugin, "broadcast_tensors_grad(Tensor[] x, Tensor[] out_grad) -> (Tensor[] x_grad)",
      "sum:key");
  define<meshgrid, Copyable>(plugin, "meshgrid(Tensor[] x) -> (Tensor[] out)", "");
  define<meshgrid_grad, Numbers>(
      plugin, "meshgrid_grad(Tensor[] x, Tensor[] out_grad) -> (Tensor[] x_grad)", "sum:key");
  define<tile, Copyable>(plugin, "tile(Tensor x, IntArray repeat_times) -> (Tensor out)", "");
  define<tile_grad, Numbers>(
      plugin, "tile_grad(Tensor x, Tensor out_grad, IntArray repeat_times) -> (Tensor x_grad)",
      "sum:key");

  const std::string along = "int axis, int64 output_size) -> ";
  define<repeat_interleave, Copyable>(
      plugin, "repeat_interleave(Tensor x, int repeats, " + along + "(Tensor out)", "");
  define<repeat_interleave_grad, Numbers>(
      plugin,
      "repeat_interleave_grad(Tensor x, Tensor out_grad, int repeats, " + along + "(Tensor x_grad)",
      "sum:key");
  const std::string runs =
      std::string(kRangeNeeds) + "cumsum:int64 arange:int64 searchsorted:int64 ";
  define<repeat_by_counts, NumbersAndBool>(
      plugin,
      "repeat_interleave_with_tensor_index(Tensor x, Tensor repeats, " + along + "(Tensor out)",
      runs + "index_select:key");
  define<repeat_by_counts_grad, Numbers>(
      plugin,
      "repeat_interleave_with_tensor_index_grad(Tensor x, Tensor repeats, Tensor out_grad, " +
          along + "(Tensor x_grad)",
      runs + "index_add:key fill:key");
}

}  // namespace pd::composite::paddle
