// The ops that pad, roll or reverse a tensor. Each is made of copies between views.
#include "composite/definitions.hpp"

namespace pd::composite {
namespace {

void flip(Context context, TensorRef x, Span<int32_t> axis, TensorMut out) {
  Value reversed = x;
  for (const int32_t each : axis) {
    if (reversed.size() > 1) reversed = reversed.flip(each);
  }
  store(allocated(context, out), reversed);
}

// Each dim from `axis` on that is shifted cuts the tensor in two, and the halves change places.
void copy_rolled(const Value& to, const Value& from, Shape shifts, int64_t axis) {
  if (axis == static_cast<int64_t>(shifts.size())) return store(to, from);
  const int64_t shift = shifts[axis];
  if (shift == 0) return copy_rolled(to, from, shifts, axis + 1);
  const int64_t size = to.dim(axis);
  copy_rolled(to.slice(axis, shift, size), from.slice(axis, 0, size - shift), shifts, axis + 1);
  copy_rolled(to.slice(axis, 0, shift), from.slice(axis, size - shift, size), shifts, axis + 1);
}

void roll(Context context, TensorRef x, IntArray shifts, Span<int64_t> axis, TensorMut out) {
  const Value result = allocated(context, out);
  if (out.size() <= 1) return store(result, x);
  const Value from = axis.empty() ? Value(x).reshape({-1}) : x;
  Dims totals(from.rank());
  for (size_t i = 0; i < shifts.size(); ++i) {
    const size_t d = axis.empty() ? 0 : axis_index(axis[i], from.rank());
    const int64_t size = from.shape()[d];
    totals[d] = (totals[d] + shifts[i] % size + size) % size;
  }
  if (!axis.empty() || out.is_contiguous())
    return copy_rolled(result.reshape(from.shape()), from, totals, 0);
  const Value flat = empty(result.place(), result.dtype(), from.shape());
  copy_rolled(flat, from, totals, 0);
  store(result, flat);
}

// A tensor is first grown by its positive paddings, and then cropped by its negative ones.
class Padding {
 public:
  Padding(Shape shape, Span<int64_t> paddings, std::string_view mode)
      : shape_(shape), paddings_(paddings), mode_(mode) {}

  bool crops() const {
    return std::any_of(paddings_.begin(), paddings_.end(), [](int64_t each) { return each < 0; });
  }
  Dims grown_shape() const {
    Dims dims = shape_.to_vector();
    for (int64_t d = 0; d < rank(); ++d) dims[d] += added(2 * d) + added(2 * d + 1);
    return dims;
  }

  // These two are views of a grown tensor. `centre` is where the original is, in each dim from
  // `first` on.
  Value centre(Value grown, int64_t first = 0) const {
    for (int64_t d = first; d < rank(); ++d)
      grown = grown.slice(d, added(2 * d), added(2 * d) + shape_[d]);
    return grown;
  }
  Value cropped(Value grown) const {
    for (int64_t d = 0; d < rank(); ++d)
      grown = grown.slice(d, removed(2 * d), grown.dim(d) - removed(2 * d + 1));
    return grown;
  }

  // A part of a grown tensor that is added along one dim, and the part that it repeats.
  struct Edge {
    Value added;
    Value source;
  };

  // An edge may repeat the edges of earlier dims, which makes the corners.
  std::vector<Edge> edges(const Value& grown) const {
    std::vector<Edge> all;
    for (int64_t d = 0; mode_ != "constant" && d < rank(); ++d) {
      const Value slab = centre(grown, d + 1);
      const int64_t before = added(2 * d);
      const int64_t after = added(2 * d + 1);
      const int64_t end = before + shape_[d];
      const Value middle = slab.slice(d, before, end);
      if (before > 0) {
        all.push_back({slab.slice(d, 0, before).flip(d), outward(middle.flip(d), d, before)});
      }
      if (after > 0) all.push_back({slab.slice(d, end, end + after), outward(middle, d, after)});
    }
    return all;
  }

 private:
  int64_t rank() const { return static_cast<int64_t>(shape_.size()); }
  int64_t added(int64_t side) const { return std::max<int64_t>(paddings_[side], 0); }
  int64_t removed(int64_t side) const { return std::max<int64_t>(-paddings_[side], 0); }

  // The `count` elements that follow the end of `x`. To replicate is to broadcast one.
  Value outward(const Value& x, int64_t axis, int64_t count) const {
    if (mode_ == "circular") return x.slice(axis, 0, count);
    return mode_ == "reflect" ? x.flip(axis).slice(axis, 1, count + 1)
                              : x.flip(axis).slice(axis, 0, 1);
  }

  Shape shape_;
  Span<int64_t> paddings_;
  std::string_view mode_;
};

void pad_nd(Context context, TensorRef x, Span<int64_t> paddings, std::string_view mode,
            Scalar value, TensorMut out) {
  const Value result = allocated(context, out);
  if (out.size() == 0) return;
  const Padding padding(x.shape(), paddings, mode);
  const Value grown =
      padding.crops() ? empty(result.place(), result.dtype(), padding.grown_shape()) : result;
  if (mode == "constant") store(grown, value);
  store(padding.centre(grown), x);
  for (const Padding::Edge& edge : padding.edges(grown)) store(edge.added, edge.source);
  if (padding.crops()) store(result, padding.cropped(grown));
}

void pad_nd_grad(Context context, TensorRef x, TensorRef out_grad, Span<int64_t> paddings,
                 std::string_view mode, TensorMut x_grad) {
  const Value result = allocated(context, x_grad);
  if (x_grad.size() == 0) return;
  const Padding padding(x.shape(), paddings, mode);
  const Value grown = empty(result.place(), wide(result.dtype()), padding.grown_shape());
  if (padding.crops()) store(grown, 0);
  store(padding.cropped(grown), out_grad);
  const std::vector<Padding::Edge> edges = padding.edges(grown);
  for (auto edge = edges.rbegin(); edge != edges.rend(); ++edge)
    store(edge->source, edge->source + sum_to(edge->added, edge->source.shape()));
  store(result, padding.centre(grown));
}

}  // namespace

void define_padding(Plugin& plugin) {
  plugin.composite<flip>("flip", "cast:key");
  plugin.composite<roll>("roll", "cast:key");
  plugin.composite<pad_nd>("pad_nd", "cast:key fill:key");
  define<pad_nd_grad>(plugin, "pad_nd_grad", "add sum");
}

}  // namespace pd::composite
