// `x[i, j]` and `x[i, j] = value`, where i and j are tensors.
#include "composite/paddle/moving.hpp"

namespace pd::composite::paddle {
namespace {

// The part x[indices[0], indices[1], ...] of a tensor, as in NumPy.
class IndexedPart {
 public:
  IndexedPart(Value x, std::vector<Value> indices)
      : x_(std::move(x)), indices_(std::move(indices)) {
    require(indices_.size() <= x_.rank(), "there are ", indices_.size(), " indices for ", x_.rank(),
            " dims");
    for (const Value& index : indices_) lookups_ = broadcast_dims(lookups_, index.shape());
  }

  Dims shape() const {
    Dims dims = lookups_;
    dims.insert(dims.end(), x_.shape().begin() + indices_.size(), x_.shape().end());
    return dims;
  }

  Value read() const {
    std::vector<Value> columns;
    columns.reserve(indices_.size());
    for (const Value& index : indices_)
      columns.push_back(index.to(PD_DTYPE_INT64).expand(lookups_).unsqueeze(-1));
    return call("gather_nd", {x_, columns.size() == 1 ? columns[0] : concat(columns, -1)});
  }

  void write(const Value& value, bool accumulate = false) const {
    if (std::count(lookups_.begin(), lookups_.end(), 0) > 0) return;
    put_at(x_, indices_, assigned(value, shape()), accumulate);
  }

  void fill(Number number) const { write(constant(x_, number)); }

 private:
  Value x_;
  std::vector<Value> indices_;
  Dims lookups_;  // the shape that the indices broadcast to
};

// A mask stands for the coordinates of its true elements.
std::vector<Value> without_masks(Span<TensorRef> indices) {
  std::vector<Value> numbers;
  for (const TensorRef& index : indices) {
    if (index.dtype() != PD_DTYPE_BOOL) {
      numbers.emplace_back(index);
      continue;
    }
    require(index.rank() > 0, "a mask must have at least one dim");
    const Value coordinates = call("nonzero", {index});
    for (int64_t d = 0; d < coordinates.dim(1); ++d) numbers.push_back(coordinates.select(1, d));
  }
  return numbers;
}

// The built-in op takes no masks.
void index_put(Context context, TensorRef x, Span<TensorRef> indices, TensorRef value,
               bool accumulate, TensorMut out) {
  IndexedPart(updated(context, x, out), without_masks(indices)).write(value, accumulate);
}

void index_put_grad(Context context, TensorRef, Span<TensorRef> indices, TensorRef,
                    TensorRef out_grad, bool accumulate, MaybeOut x_grad, MaybeOut value_grad) {
  const std::vector<Value> numbers = without_masks(indices);
  if (value_grad)
    store_summed(allocated(context, value_grad), IndexedPart(out_grad, numbers).read());
  const Value result = copied(context, x_grad, out_grad);
  if (result && !accumulate) IndexedPart(result, numbers).fill(0);
}

// In eager mode, Paddle works out the slices and transposes of a subscript itself, and describes
// what remains in terms of the memory of `x`.
class StridedSubscript {
 public:
  // `dims` is the shape of the selection. `strides` counts elements, and is 0 in the dims along
  // which the indices vary. `index_dims` has the length of the dim that each index goes into. Then,
  // for each index, it has -1 and the shape that they all have among `dims`. `index_strides`, for
  // the dims that the indices go into, and `offset` count bytes.
  StridedSubscript(Span<TensorRef> indices, Shape dims, Shape strides, Shape index_dims,
                   Shape index_strides, int64_t offset)
      : dims_(dims),
        strides_(strides),
        index_dims_(index_dims),
        index_strides_(index_strides),
        offset_(offset) {
    if (index_dims.size() != indices.size() * (2 + dims.size()))
      fail(PD_ERROR_UNSUPPORTED, "the index_dims ", index_dims, " do not fit the dims ", dims);
    const Shape shape(index_dims.data() + indices.size() + 1, dims.size());
    Dims lookups;
    for (size_t d = 0; d < dims.size(); ++d) {
      (shape[d] == 1 ? sliced_axes_ : order_).push_back(static_cast<int64_t>(d));
      if (shape[d] != 1) lookups.push_back(shape[d]);
    }
    order_.insert(order_.end(), sliced_axes_.begin(), sliced_axes_.end());
    for (const TensorRef& index : indices) indices_.push_back(Value(index).reshape(lookups));
  }

  Value read(const Value& x) const {
    if (is_empty()) return empty(x.place(), x.dtype(), dims_);
    Dims inverse(order_.size());
    for (size_t d = 0; d < order_.size(); ++d) inverse[order_[d]] = static_cast<int64_t>(d);
    return part_of(x).read().permute(inverse);
  }

  void write(const Value& x, const Value& value, bool accumulate = false) const {
    if (!is_empty()) part_of(x).write(assigned(value, dims_).permute(order_), accumulate);
  }

 private:
  bool is_empty() const { return std::count(dims_.begin(), dims_.end(), 0) > 0; }

  IndexedPart part_of(const Value& x) const {
    const auto element = static_cast<int64_t>(size_of(x.dtype()));
    Dims dims;
    Dims strides;
    for (size_t i = 0; i < indices_.size(); ++i) {
      dims.push_back(index_dims_[i]);
      strides.push_back(index_strides_[i] / element);
    }
    for (const int64_t axis : sliced_axes_) {
      dims.push_back(dims_[axis]);
      strides.push_back(strides_[axis]);
    }
    return {x.as_strided(dims, strides, offset_ / element), indices_};
  }

  Shape dims_;
  Shape strides_;
  Shape index_dims_;
  Shape index_strides_;
  int64_t offset_;
  Dims sliced_axes_;  // of the selection: those along which the indices do not vary
  Dims order_;        // its axes as an IndexedPart has them, with the sliced ones last
  std::vector<Value> indices_;
};

// Of a view that is not contiguous, Paddle gives dense copies as `x` and `out`, yet it describes
// the subscript by the view's own strides. Its CPU then writes outside the copy.
Value written_in_place(Context context, TensorRef x, TensorMut out) {
  Value result = allocated(context, out);
  require(out.size() == 0 || out.raw_data() == x.raw_data(),
          "Paddle cannot assign through tensor indices to a view that is not contiguous; subscript "
          "the tensor that it is a view of, or call `index_put_` on the view");
  return result;
}

void subscript_get(Context context, TensorRef x, Span<TensorRef> indices, Shape dims, Shape strides,
                   Shape index_dims, Shape index_strides, int64_t offset, bool, bool,
                   TensorMut out) {
  const StridedSubscript subscript(indices, dims, strides, index_dims, index_strides, offset);
  store_output(context, out, subscript.read(x));
}

void subscript_get_grad(Context context, TensorRef, Span<TensorRef> indices, TensorRef out_grad,
                        Shape dims, Shape strides, Shape index_dims, Shape index_strides,
                        int64_t offset, bool accumulate, bool, TensorMut x_grad) {
  const StridedSubscript subscript(indices, dims, strides, index_dims, index_strides, offset);
  subscript.write(zeroed(context, x_grad), out_grad, accumulate);
}

void subscript_put(Context context, TensorRef x, Span<TensorRef> indices, TensorRef value,
                   Shape dims, Shape strides, Shape index_dims, Shape index_strides, int64_t offset,
                   TensorMut out) {
  const StridedSubscript subscript(indices, dims, strides, index_dims, index_strides, offset);
  subscript.write(written_in_place(context, x, out), value);
}

void subscript_put_grad(Context context, TensorRef, Span<TensorRef> indices, TensorRef,
                        TensorRef out_grad, Shape dims, Shape strides, Shape index_dims,
                        Shape index_strides, int64_t offset, MaybeOut x_grad, MaybeOut value_grad) {
  const StridedSubscript subscript(indices, dims, strides, index_dims, index_strides, offset);
  if (value_grad) store_summed(allocated(context, value_grad), subscript.read(out_grad));
  if (x_grad) subscript.write(copied(context, x_grad, out_grad), constant(out_grad, 0));
}

// Here Paddle may also give one mask, of the shape `dims`.
void fill_subscript(const Value& x, Span<TensorRef> indices, Number number, Shape dims,
                    Shape strides, Shape index_dims, Shape index_strides, int64_t offset) {
  if (indices.size() == 1 && indices[0].dtype() == PD_DTYPE_BOOL) {
    const Value part =
        x.as_strided(dims, strides, offset / static_cast<int64_t>(size_of(x.dtype())));
    return store(part, "where", {indices[0], constant(x, number), part});
  }
  StridedSubscript(indices, dims, strides, index_dims, index_strides, offset)
      .write(x, constant(x, number));
}

void subscript_fill(Context context, TensorRef x, Span<TensorRef> indices, Scalar value, Shape dims,
                    Shape strides, Shape index_dims, Shape index_strides, int64_t offset,
                    TensorMut out) {
  fill_subscript(written_in_place(context, x, out), indices, value, dims, strides, index_dims,
                 index_strides, offset);
}

void subscript_fill_grad(Context context, TensorRef, Span<TensorRef> indices, TensorRef out_grad,
                         Shape dims, Shape strides, Shape index_dims, Shape index_strides,
                         int64_t offset, TensorMut x_grad) {
  fill_subscript(copied(context, x_grad, out_grad), indices, 0, dims, strides, index_dims,
                 index_strides, offset);
}

}  // namespace

void define_subscripts(Plugin& plugin) {
  const std::string reads = "gather_nd:key cast:int64 ";
  const std::string writes = "index_put:key where:key fill:key cast:int64 ";
  const std::string x = "(Tensor x, Tensor[] indices, ";
  const std::string grads = ") -> (Tensor? x_grad, Tensor? value_grad)";
  define<index_put, Copyable>(plugin,
                              "index_put" + x + "Tensor value, bool accumulate) -> (Tensor out)",
                              writes + "nonzero:bool", PD_OP_UPDATES_IN_PLACE);
  define<index_put_grad, Numbers>(
      plugin, "index_put_grad" + x + "Tensor value, Tensor out_grad, bool accumulate" + grads,
      reads + writes + "nonzero:bool sum:key");

  const std::string layout =
      "int64[] input_dims, int64[] input_strides, int64[] index_dims, int64[] index_strides, "
      "int64 slice_offset";
  const std::string get = layout + ", bool accumulate, bool is_combined) -> ";
  define<subscript_get, Copyable>(plugin, "index_elementwise_get" + x + get + "(Tensor out)",
                                  reads);
  define<subscript_get_grad, Numbers>(
      plugin, "index_elementwise_get_grad" + x + "Tensor out_grad, " + get + "(Tensor x_grad)",
      writes);
  define<subscript_fill, NumbersAndBool>(
      plugin, "index_elementwise_put" + x + "Scalar value, " + layout + ") -> (Tensor out)", writes,
      PD_OP_UPDATES_IN_PLACE);
  define<subscript_fill_grad, Numbers>(
      plugin,
      "index_elementwise_put_grad" + x + "Tensor out_grad, " + layout + ") -> (Tensor x_grad)",
      writes);
  define<subscript_put, Copyable>(
      plugin,
      "index_elementwise_put_with_tensor" + x + "Tensor value, " + layout + ") -> (Tensor out)",
      writes, PD_OP_UPDATES_IN_PLACE);
  define<subscript_put_grad, Numbers>(plugin,
                                      "index_elementwise_put_with_tensor_grad" + x +
                                          "Tensor value, Tensor out_grad, " + layout + grads,
                                      reads + writes + "sum:key");
}

}  // namespace pd::composite::paddle
