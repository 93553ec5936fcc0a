// The ops that cut a tensor into a list, or stack a list into a tensor.
#include <numeric>

#include "composite/paddle/moving.hpp"

namespace pd::composite::paddle {
namespace {

// One section may be -1, and then takes what the others leave.
void store_sections(Context context, const Value& x, Shape sections, int64_t axis,
                    Span<TensorMut> out) {
  require(sections.size() == out.size(), "there are ", sections.size(), " sections for ",
          out.size(), " results");
  Dims lengths = sections.to_vector();
  const int64_t whole = x.dim(static_cast<int64_t>(checked_axis(axis, x.rank())));
  int64_t rest = whole - std::accumulate(lengths.begin(), lengths.end(), int64_t{0});
  const auto unknown = std::find(lengths.begin(), lengths.end(), -1);
  if (unknown != lengths.end()) *unknown += std::exchange(rest, 0);
  require(rest == 0 && *std::min_element(lengths.begin(), lengths.end()) >= 0, "the sections ",
          sections, " do not add up to ", whole);
  int64_t start = 0;
  for (size_t i = 0; i < out.size(); start += lengths[i++])
    store_output(context, out[i], x.slice(axis, start, start + lengths[i]));
}

void split(Context context, TensorRef x, IntArray sections, Scalar axis, Span<TensorMut> out) {
  store_sections(context, x, sections, axis.to<int64_t>(), out);
}

void split_with_num(Context context, TensorRef x, int32_t num, Scalar axis, Span<TensorMut> out) {
  require(num > 0, "the count of sections must be positive, but is ", num);
  const auto along = static_cast<int64_t>(checked_axis(axis.to<int64_t>(), x.rank()));
  store_sections(context, x, Dims(num, Value(x).dim(along) / num), along, out);
}

void concat_grad(Context context, Span<TensorRef> x, TensorRef out_grad, Scalar axis,
                 Span<TensorMut> x_grad) {
  const auto along = static_cast<int64_t>(checked_axis(axis.to<int64_t>(), out_grad.rank()));
  int64_t start = 0;
  for (size_t i = 0; i < x.size(); ++i) {
    const int64_t stop = start + (x[i].size() == 0 ? 0 : x[i].shape()[along]);
    store(allocated(context, x_grad[i]),
          Value(out_grad).slice(along, std::exchange(start, stop), stop));
  }
}

void stack(Context context, Span<TensorRef> x, int32_t axis, TensorMut out) {
  const Value result = allocated(context, out);
  for (size_t i = 0; i < x.size(); ++i) store(result.select(axis, static_cast<int64_t>(i)), x[i]);
}

void unbind(Context context, TensorRef x, int32_t axis, Span<TensorMut> out) {
  for (size_t i = 0; i < out.size(); ++i)
    store(allocated(context, out[i]), Value(x).select(axis, static_cast<int64_t>(i)));
}

void unstack(Context context, TensorRef x, int32_t axis, int32_t, Span<TensorMut> out) {
  unbind(context, x, axis, out);
}

}  // namespace

void define_splitting(Plugin& plugin) {
  define<split, Copyable>(plugin,
                          "split(Tensor x, IntArray sections, Scalar axis) -> (Tensor[] out)", "");
  define<split_with_num, Copyable>(
      plugin, "split_with_num(Tensor x, int num, Scalar axis) -> (Tensor[] out)", "");
  define<concat_grad, Copyable>(
      plugin, "concat_grad(Tensor[] x, Tensor out_grad, Scalar axis) -> (Tensor[] x_grad)", "");
  define<stack, Copyable>(plugin, "stack(Tensor[] x, int axis) -> (Tensor out)", "");
  define<unbind, Copyable>(plugin, "stack_grad(Tensor out_grad, int axis) -> (Tensor[] x_grad)",
                           "");
  define<unbind, Copyable>(plugin, "unbind(Tensor x, int axis) -> (Tensor[] out)", "");
  define<unstack, Copyable>(plugin, "unstack(Tensor x, int axis, int num) -> (Tensor[] out)", "");
  define<stack, Copyable>(plugin, "unstack_grad(Tensor[] out_grad, int axis) -> (Tensor x_grad)",
                          "");
}

}  // namespace pd::composite::paddle
