#include "composite/value.hpp"

#include <cstring>
#include <numeric>

namespace pd::composite {
namespace {

// A bare name could mean an older plugin's own op.
class QualifiedName {
 public:
  explicit QualifiedName(const char* op) { std::strncat(text_, op, PD_MAX_NAME_BYTES); }
  const char* c_str() const { return text_; }

 private:
  char text_[sizeof "pdplug::" + PD_MAX_NAME_BYTES] = "pdplug::";
};

constexpr size_t kMostArguments = 16;

// The strides with which `x` has another shape of as many elements, if there are any.
std::optional<Dims> strides_for(const Value& x, Shape shape) {
  Dims strides(shape.size(), 1);
  size_t old = x.rank();
  int64_t left = 1;  // of the run of old dims that is being split
  int64_t stride = 1;
  for (size_t d = shape.size(); d-- > 0;) {
    while (left % shape[d] != 0) {
      const int64_t length = x.shape()[--old];
      if (length == 1) continue;
      if (left == 1) stride = x.strides()[old];
      if (x.strides()[old] != stride * left) return std::nullopt;
      left *= length;
    }
    strides[d] = stride;
    stride *= shape[d];
    left /= shape[d];
  }
  return strides;
}

Dims all_axes(size_t rank) {
  Dims axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

}  // namespace

Number::Number(Scalar scalar) : value_(nullptr, scalar.to<double>()) {
  if (scalar.dtype() == PD_DTYPE_UINT64) {
    value_ = Attr(nullptr, scalar.to<uint64_t>());
  } else if (!is_float(scalar.dtype())) {
    value_ = Attr(nullptr, scalar.to<int64_t>());
  }
}

// The handle is a new one, because the runtime watches those that it has given to the composite.
Value::Value(TensorRef tensor)
    : Value(Tensor(checked(PD_NewTensorAsStrided, tensor.handle(),
                           static_cast<int64_t>(tensor.rank()), tensor.shape().data(),
                           tensor.strides().data(), tensor.offset()))) {}

Value Value::to(DataType new_dtype) const {
  if (!tensor_ || dtype() == new_dtype) return *this;
  // A broadcast tensor stays one, and so needs no more memory than it has.
  Dims stored = shape().to_vector();
  for (size_t d = 0; d < rank(); ++d) {
    if (strides()[d] == 0) stored[d] = std::min<int64_t>(stored[d], 1);
  }
  const Value result = empty(place(), new_dtype, stored);
  if (Shape(stored) == shape()) return store(result, *this), result;
  store(result, as_strided(stored, strides()));
  return result.expand(shape());
}

Value Value::contiguous() const {
  return !tensor_ || tensor_->is_contiguous() ? *this : Value(tensor_->contiguous());
}

Value Value::reshape(Shape wanted) const {
  if (!tensor_ || shape() == wanted) return *this;
  Dims dims = wanted.to_vector();
  if (size() == 0) return empty(place(), dtype(), dims);
  int64_t known = 1;
  for (const int64_t dim : dims) known *= dim == -1 ? 1 : dim;
  const auto unknown = std::find(dims.begin(), dims.end(), -1);
  if (unknown != dims.end() && known > 0) known *= * unknown = size() / known;
  require(known == size(), "cannot reshape ", shape(), " to ", wanted);
  if (const std::optional<Dims> steps = strides_for(*this, dims)) return as_strided(dims, *steps);
  return contiguous().reshape(dims);
}

Value Value::slice(int64_t axis, int64_t start, int64_t stop, int64_t step) const {
  return Value(tensor_->slice(axis, start, stop, step));
}

Value Value::select(int64_t axis, int64_t index) const {
  Dims dims = shape().to_vector();
  dims.erase(dims.begin() + static_cast<ptrdiff_t>(axis_index(axis, rank())));
  return slice(axis, index, index == -1 ? dim(axis) : index + 1).reshape(dims);
}

Value Value::flip(int64_t axis) const { return slice(axis, -1, -dim(axis) - 1, -1); }

Value Value::permute(Shape axes) const { return Value(tensor_->permute(axes)); }

Value Value::transpose(int64_t first, int64_t second) const {
  Dims axes = all_axes(rank());
  std::swap(axes[axis_index(first, rank())], axes[axis_index(second, rank())]);
  return permute(axes);
}

Value Value::move_axis(int64_t from, int64_t to) const {
  if (rank() == 0) return *this;
  Dims axes = all_axes(rank());
  const auto moved = static_cast<int64_t>(axis_index(from, rank()));
  axes.erase(axes.begin() + moved);
  axes.insert(axes.begin() + static_cast<ptrdiff_t>(axis_index(to, rank())), moved);
  return permute(axes);
}

Value Value::unsqueeze(int64_t axis) const {
  Dims dims = shape().to_vector();
  dims.insert(dims.begin() + static_cast<ptrdiff_t>(axis_index(axis, rank() + 1)), 1);
  return reshape(dims);
}

Value Value::expand(Shape wanted) const {
  return shape() == wanted ? *this : Value(tensor_->expand(wanted));
}

Value Value::as_strided(Shape dims, Shape steps, int64_t offset) const {
  if (std::count(dims.begin(), dims.end(), 0) > 0) return empty(place(), dtype(), dims);
  const auto element = static_cast<int64_t>(size_of(dtype()));
  return Value(tensor_->as_strided(dims, steps, tensor_->offset() + offset * element));
}

Value Value::bits_as(DataType new_dtype) const {
  Value view{TensorRef(*tensor_)};
  TensorMut(view.tensor()).set_dtype(new_dtype);
  return view;
}

Value empty(Place place, DataType dtype, Shape shape) { return Value(Tensor(place, dtype, shape)); }

Value full(Place place, DataType dtype, Shape shape, Number number) {
  Value result = empty(place, dtype, shape);
  store(result, number);
  return result;
}

Value constant(const Value& like, Number number) {
  return full(like.place(), like.dtype(), {}, number);
}

Value arange(Place place, int64_t count) {
  Value result = empty(place, PD_DTYPE_INT64, {count});
  if (count > 0) call_into("arange", {}, {{"start", 0}, {"end", count}}, {result});
  return result;
}

Value allocated(Context context, TensorMut out) {
  context.allocate(out, out.dtype());
  return TensorRef(out);
}

Value allocated(Context context, const MaybeOut& out) {
  return out ? allocated(context, *out) : Value();
}

Value call(const char* op, Span<Value> inputs, Span<Attr> attrs) {
  Value result{Tensor()};
  call_into(op, inputs, attrs, {result});
  return result;
}

std::vector<Value> call_many(size_t count, const char* op, Span<Value> inputs, Span<Attr> attrs) {
  std::vector<Value> results(count);
  for (Value& result : results) result = Value(Tensor());
  call_into(op, inputs, attrs, results);
  for (Value& result : results) {
    if (!result.tensor().has_storage()) result = Value();
  }
  return results;
}

// Outputs past those given are left out.
void call_into(const char* op, Span<Value> inputs, Span<Attr> attrs, Span<Value> outputs) {
  const QualifiedName name(op);
  const size_t output_count = checked(PD_GetOp, name.c_str())->output_count;
  require(inputs.size() <= kMostArguments && output_count <= kMostArguments, "too many arguments");
  const auto handle = [](const Value& value) { return value ? value.tensor().handle() : nullptr; };
  PD_Tensor* in[kMostArguments];
  PD_Tensor* out[kMostArguments] = {};
  std::transform(inputs.begin(), inputs.end(), in, handle);
  std::transform(outputs.begin(), outputs.end(), out, handle);
  checked(PD_CallOp, name.c_str(), nullptr, in, inputs.size(), attrs.data(), attrs.size(), out,
          output_count);
}

void store(const Value& out, const Value& result) {
  if (!out || out.size() == 0) return;
  const Value source =
      result.size() == out.size() ? result.reshape(out.shape()) : result.expand(out.shape());
  out.tensor().copy_from(source.tensor(), true);
}

void store(const Value& out, Number number) {
  if (out && out.size() > 0) call_into("fill", {out}, {number.named("value")}, {out});
}

void store(const Value& out, const char* op, Span<Value> inputs, Span<Attr> attrs) {
  if (!out) return;
  const auto is_wider = [&](const Value& x) { return x && x.dtype() == wide(out.dtype()); };
  if (out.dtype() != wide(out.dtype()) && std::any_of(inputs.begin(), inputs.end(), is_wider))
    return store(out, call(op, inputs, attrs));
  call_into(op, inputs, attrs, {out});
}

void add_to(const Value& sums, const Value& terms) {
  store(sums, "add", {sums, terms.reshape(sums.shape())});
}

Value binary(const char* op, const Operand& x, const Operand& y) {
  return call(op, {x.beside(y), y.beside(x)});
}

Value where(const Value& condition, const Operand& x, const Operand& y) {
  return call("where", {condition, x.beside(y), y.beside(x)});
}

Value sum(const Value& x, Shape axes) {
  return call("sum", {x}, {{"axis", axes}, {"keepdim", true}});
}

Value max(const Value& x, Shape axes) {
  return call("max", {x}, {{"axis", axes}, {"keepdim", true}});
}

Value mean_over(const Value& x, Shape axes) {
  return call("mean", {x}, {{"axis", axes}, {"keepdim", true}});
}

Value sum_to(const Value& x, Shape shape) {
  const size_t added = x.rank() - shape.size();
  Dims axes;
  for (size_t d = 0; d < x.rank(); ++d) {
    if (x.shape()[d] != 1 && (d < added || shape[d - added] == 1))
      axes.push_back(static_cast<int64_t>(d));
  }
  return (axes.empty() ? x : sum(x, axes)).reshape(shape);
}

Value matmul(const Value& x, const Value& y, bool transpose_x, bool transpose_y) {
  return call("matmul", {x, y}, {{"transpose_x", transpose_x}, {"transpose_y", transpose_y}});
}

Value concat(Span<Value> parts, int64_t axis) {
  Dims dims = parts[0].shape().to_vector();
  int64_t& length = dims[axis_index(axis, dims.size())] = 0;
  for (const Value& part : parts) length += part.dim(axis);
  Value result = empty(parts[0].place(), parts[0].dtype(), dims);
  int64_t start = 0;
  for (const Value& part : parts) {
    store(result.slice(axis, start, start + part.dim(axis)), part);
    start += part.dim(axis);
  }
  return result;
}

}  // namespace pd::composite
