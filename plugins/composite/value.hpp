// The tensors that composites, and the ONNX Runtime provider's lowerings, are written with. Each
// operator or function here is one call of a built-in op on the tensors' device, or else a view,
// which launches nothing:
//
//   void softplus(Context context, TensorRef x, TensorMut out) {
//     store(allocated(context, out), log(exp(widened(x)) + 1));
//   }
//   define<softplus>(plugin, "softplus", "exp log add");
#ifndef PDPLUG_PLUGINS_COMPOSITE_VALUE_HPP
#define PDPLUG_PLUGINS_COMPOSITE_VALUE_HPP

#include <pdplug/call.hpp>
#include <pdplug/kernel_args.hpp>

#include <memory>

#include "common/axes.hpp"
#include "common/types.hpp"

namespace pd::composite {

using MaybeIn = std::optional<TensorRef>;
using MaybeOut = std::optional<TensorMut>;
using Dims = std::vector<int64_t>;
using plugins::axis_index;
using plugins::is_float;
using plugins::wide;

// A number of any type, which keeps all of its bits.
class Number {
 public:
  template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>>
  Number(T number) : value_(nullptr, number) {}
  Number(Scalar scalar);

  Attr named(const char* name) const {
    Attr attr = value_;
    attr.name = name;
    return attr;
  }

 private:
  Attr value_;
};

// A tensor with shared ownership: a copy of a Value is the same tensor. A Value that is made with
// no arguments, or from an input that was left out, is absent. Memory is freed with the last Value
// on it, so a loop over blocks needs only one block's.
class Value {
 public:
  Value() = default;
  Value(TensorRef tensor);
  Value(const MaybeIn& tensor) : Value(tensor ? Value(*tensor) : Value()) {}
  explicit Value(Tensor tensor) : tensor_(std::make_shared<Tensor>(std::move(tensor))) {}

  explicit operator bool() const { return tensor_ != nullptr; }
  Tensor& tensor() const { return *tensor_; }
  Place place() const { return tensor_->place(); }
  DataType dtype() const { return tensor_->dtype(); }
  Shape shape() const { return tensor_->shape(); }
  Shape strides() const { return tensor_->strides(); }
  size_t rank() const { return tensor_->rank(); }
  int64_t size() const { return tensor_->size(); }
  // In all that follows, an axis may count from the end.
  int64_t dim(int64_t axis) const { return rank() == 0 ? 1 : shape()[axis_index(axis, rank())]; }

  // These three copy only if they must. An absent Value stays absent.
  Value to(DataType dtype) const;
  Value contiguous() const;
  Value reshape(Shape shape) const;  // one dim may be -1, unless the tensor is empty

  // Views. `slice` is as in Python, and the offset of `as_strided` counts elements from this
  // tensor's first. `bits_as` reads the memory as another dtype of the same size.
  Value slice(int64_t axis, int64_t start, int64_t stop, int64_t step = 1) const;
  Value select(int64_t axis, int64_t index) const;
  Value flip(int64_t axis) const;
  Value permute(Shape axes) const;
  Value transpose(int64_t first, int64_t second) const;
  Value move_axis(int64_t from, int64_t to) const;
  Value unsqueeze(int64_t axis) const;
  Value expand(Shape shape) const;
  Value as_strided(Shape shape, Shape strides, int64_t offset = 0) const;
  Value bits_as(DataType dtype) const;

 private:
  std::shared_ptr<Tensor> tensor_;
};

// `x` in the dtype that it is computed in: float32 for a 16-bit float.
inline Value widened(const Value& x) { return x ? x.to(wide(x.dtype())) : x; }

// New tensors. A composite with no inputs gets its place from allocated(context, out).
Value empty(Place place, DataType dtype, Shape shape);
Value full(Place place, DataType dtype, Shape shape, Number number);
Value constant(const Value& like, Number number);  // of rank 0, with the place and dtype of `like`
Value arange(Place place, int64_t count);          // int64; it needs "arange:int64"

// A composite's output, with storage. It is absent if the caller has left it out.
Value allocated(Context context, TensorMut out);
Value allocated(Context context, const MaybeOut& out);

// Calls the built-in op of that name. An absent input or output is left out. `call` is for an op
// whose first output alone is wanted, and `call_many` gives the first `count` outputs.
Value call(const char* op, Span<Value> inputs, Span<Attr> attrs = {});
std::vector<Value> call_many(size_t count, const char* op, Span<Value> inputs,
                             Span<Attr> attrs = {});
void call_into(const char* op, Span<Value> inputs, Span<Attr> attrs, Span<Value> outputs);

// Writes a result into `out`, which may be any view, and does nothing if that is absent. The result
// is rounded to the dtype of `out`. It is reshaped if it has as many elements, or else broadcast.
void store(const Value& out, const Value& result);
void store(const Value& out, Number number);
// The same for the result of one more call, which has the shape of `out`. Unless it must be
// rounded, the op writes it straight there.
void store(const Value& out, const char* op, Span<Value> inputs, Span<Attr> attrs = {});

// Adds `terms`, which has as many elements, to `sums` in place. It needs "add".
void add_to(const Value& sums, const Value& terms);

// An operand of an elementwise op. A number becomes a constant of the other operand's dtype.
class Operand {
 public:
  Operand(Value value) : value_(std::move(value)) {}
  Operand(TensorRef tensor) : value_(tensor) {}
  template <class T, class = std::enable_if_t<std::is_constructible_v<Number, T>>>
  Operand(T number) : number_(number) {}

  const Value& value() const { return value_; }
  Value beside(const Operand& other) const {
    return value_ ? value_ : constant(other.value_, number_);
  }

 private:
  Value value_;
  Number number_ = 0;
};

// The op with two operands, of which one may be a number.
Value binary(const char* op, const Operand& x, const Operand& y);

// A composite that uses one of these needs the op that it calls.
inline Value operator+(const Operand& x, const Operand& y) { return binary("add", x, y); }
inline Value operator-(const Operand& x, const Operand& y) { return binary("subtract", x, y); }
inline Value operator*(const Operand& x, const Operand& y) { return binary("multiply", x, y); }
inline Value operator/(const Operand& x, const Operand& y) { return binary("divide", x, y); }
inline Value operator<(const Operand& x, const Operand& y) { return binary("less_than", x, y); }
inline Value operator>(const Operand& x, const Operand& y) { return binary("less_than", y, x); }
inline Value operator<=(const Operand& x, const Operand& y) { return binary("less_equal", x, y); }
inline Value operator>=(const Operand& x, const Operand& y) { return binary("less_equal", y, x); }
inline Value operator==(const Operand& x, const Operand& y) { return binary("equal", x, y); }
inline Value operator!=(const Operand& x, const Operand& y) { return binary("not_equal", x, y); }
inline Value operator&(const Operand& x, const Operand& y) { return binary("bitwise_and", x, y); }
inline Value operator|(const Operand& x, const Operand& y) { return binary("bitwise_or", x, y); }
inline Value operator~(const Value& x) { return call("bitwise_not", {x}); }
inline Value operator-(const Value& x) { return binary("multiply", x, -1); }
inline Value maximum(const Operand& x, const Operand& y) { return binary("maximum", x, y); }
inline Value minimum(const Operand& x, const Operand& y) { return binary("minimum", x, y); }
Value where(const Value& condition, const Operand& x, const Operand& y);  // not two numbers

inline Value abs(const Value& x) { return call("abs", {x}); }
inline Value exp(const Value& x) { return call("exp", {x}); }
inline Value log(const Value& x) { return call("log", {x}); }
inline Value sqrt(const Value& x) { return call("sqrt", {x}); }
inline Value sin(const Value& x) { return call("sin", {x}); }
inline Value cos(const Value& x) { return call("cos", {x}); }
inline Value tanh(const Value& x) { return call("tanh", {x}); }
inline Value erf(const Value& x) { return call("erf", {x}); }
inline Value floor(const Value& x) { return call("floor", {x}); }
inline Value pow(const Value& x, Number y) { return call("pow", {x}, {y.named("y")}); }

// The reductions keep their axes, as dims of 1. No axes means all.
Value sum(const Value& x, Shape axes);
Value max(const Value& x, Shape axes);
Value mean_over(const Value& x, Shape axes);
// Undoes a broadcast: the sum of `x` over each dim that `shape` lacks or has as 1.
Value sum_to(const Value& x, Shape shape);
Value matmul(const Value& x, const Value& y, bool transpose_x = false, bool transpose_y = false);
Value concat(Span<Value> parts, int64_t axis);  // it needs no op of that name

}  // namespace pd::composite

#endif
