// Spells a formula out in calls, in one of the ways that mean the same, or with one mistake.
#ifndef PDPLUG_TESTS_UNIT_PROGRAMS_SPELLER_HPP
#define PDPLUG_TESTS_UNIT_PROGRAMS_SPELLER_HPP

#include <deque>
#include <random>

#include "support/support.hpp"

namespace spelling {

using support::Longs;
using support::Tensor;
using Tensors = std::vector<Tensor>;
using Ref = const Tensor&;  // lasts as long as the speller does

// What makes a near miss of a pattern. It is applied at one of the places where it can be.
enum class Twist : uint8_t {
  kNone,
  kOtherConstant,
  kOtherAxis,
  kOtherOrder,
  kOtherOp,
  kOtherView,  // of an operand: transposed, reversed, or with one row broadcast
  kRounded,    // an operand goes through float16
  kRead,       // a value in between is read again later
  kOutput,
  kKept,
  kOverwritten,  // an input or a value in between, in the middle of the formula
  kCount,
};

inline Tensor alias(Ref x) { return x.as_strided(x.shape(), x.strides()); }

class Speller {
 public:
  Speller(const Tensors& inputs, uint32_t seed, Twist twist = Twist::kNone, int twisted_place = 0)
      : inputs_(inputs), random_(seed), twist_(twist), twisted_place_(twisted_place) {}

  Ref operator[](size_t input) const { return inputs_[input]; }
  bool either() { return below(2) == 0; }

  Ref call(const char* op, Ref x, pd::Span<pd::Attr> attrs = {}) {
    return result(
        pd::call(is_twisted(Twist::kOtherOp) && attrs.empty() ? "sin" : op, {operand(x)}, attrs));
  }
  Ref call(const char* op, Ref x, Ref y, pd::Span<pd::Attr> attrs = {}) {
    const Tensor *first = &operand(x), *second = &operand(y);
    const bool commutes = op == std::string_view("add") || op == std::string_view("multiply");
    if (commutes ? either() : is_twisted(Twist::kOtherOrder)) std::swap(first, second);
    if (attrs.empty() && is_twisted(Twist::kOtherOp)) op = "maximum";
    return result(pd::call(op, {*first, *second}, attrs));
  }
  // For an op whose second output is optional.
  Ref first_of_two(const char* op, pd::Span<pd::Input> inputs, pd::Span<pd::Attr> attrs) {
    Tensor out;
    pd::call_into(op, inputs, attrs, {out, nullptr});
    return result(std::move(out));
  }
  Ref add(Ref x, Ref y) { return call("add", x, y); }
  Ref times(Ref x, Ref y) { return call("multiply", x, y); }

  Ref add(Ref x, double number) {
    return either() ? call("scale", x, {{"bias", constant(number)}}) : add(x, tensor_of(number, x));
  }
  Ref times(Ref x, double number) {
    if (below(3) == 0) return call("divide", x, tensor_of(1 / number, x));
    return either() ? call("scale", x, {{"scale", constant(number)}})
                    : times(x, tensor_of(number, x));
  }
  Ref power(Ref x, double exponent) {
    return either() ? call("pow", x, {{"y", constant(exponent)}})
                    : call("elementwise_pow", x, tensor_of(exponent, x));
  }
  Ref square(Ref x) { return either() ? times(x, x) : power(x, 2); }

  Ref mean(Ref x) { return call("mean", x, {{"axis", {last_axis(x)}}, {"keepdim", true}}); }
  Ref softmax(Ref x) { return call("softmax", x, {{"axis", last_axis(x)}}); }
  Ref concat(Ref x, Ref y) {
    const bool is_swapped = is_twisted(Twist::kOtherOrder);
    Ref first = operand(is_swapped ? y : x);
    const pd::TensorList parts({first, operand(is_swapped ? x : y)});
    return result(pd::call("concat", {parts}, {{"axis", last_axis(x)}}));
  }
  Ref where(Ref condition, Ref x, Ref y) {
    const bool is_swapped = is_twisted(Twist::kOtherOrder);
    return result(pd::call("where", {operand(condition), is_swapped ? y : x, is_swapped ? x : y}));
  }

  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): the speller holds every tensor
  Ref cast(Ref x, pd::DataType dtype) { return x.dtype() == dtype ? x : result(x.cast(dtype)); }
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): as above
  Ref wide(Ref x) { return x.dtype() == PD_DTYPE_FLOAT64 ? x : cast(x, PD_DTYPE_FLOAT32); }

  Ref half(Ref x, int64_t which) {
    const int64_t last = rank_of(x) - 1, width = x.shape()[last] / 2;
    if (is_twisted(Twist::kOtherOrder)) which = 1 - which;
    if (is_twisted(Twist::kOtherAxis)) return hold(x.slice(last, which, 2 * width, 2));
    return hold(x.slice(last, which * width, (which + 1) * width));
  }
  Ref transposed(Ref x) {
    Longs shape = support::dims(x), strides = support::strides(x);
    std::swap(shape.end()[-1], shape.end()[-2]);
    std::swap(strides.end()[-1], strides.end()[-2]);
    return hold(x.as_strided(shape, strides));
  }
  Ref reshaped(Ref x, pd::Shape shape) {
    Tensor view = alias(x);
    view.reshape(shape);
    return hold(std::move(view));
  }
  // Each head of [batch, heads, length, size] twice in a row; or twisted, all of them twice over.
  Ref heads_twice(Ref x) {
    Longs shape = support::dims(x), strides = support::strides(x);
    const int position = is_twisted(Twist::kOtherAxis) ? 1 : 2;
    shape.insert(shape.begin() + position, 2);
    strides.insert(strides.begin() + position, 0);
    return reshaped(result(x.as_strided(shape, strides).contiguous()),
                    {shape[0], 2 * x.shape()[1], shape[3], shape[4]});
  }

  // A constant, as a tensor with the dtype and the place of `like`.
  Ref tensor_of(double number, Ref like) {
    number = constant(number);
    if (either())
      return hold(Tensor::from<double>({number}, {})
                      .to(like.dtype())
                      .to(like.place(), like.dtype(), false, true));
    if (either())
      return hold(pd::call("fill", {Tensor(like.place(), like.dtype(), {1})}, {{"value", number}}));
    return hold(pd::call("full", {}, {{"shape", {1}}, {"value", number}, {"dtype", like.dtype()}},
                         like.place()));
  }

  // Ends the formula, and lets go of every other tensor.
  void finish(Ref last) {
    outputs.push_back(alias(last));
    // No replay writes the memory of an output.
    if (!kept.empty() && support::share_storage(kept[0], last)) kept.clear();
    if (read_later_) outputs.push_back(pd::call("add", {*read_later_, *read_later_}));
    held_.clear();
  }

  // How many places the twist could have had, if `twisted_place` was negative.
  int places() const { return places_; }

  Tensors outputs;
  Tensors kept;

 private:
  static int64_t rank_of(Ref x) { return static_cast<int64_t>(x.shape().size()); }
  uint32_t below(uint32_t limit) { return random_() % limit; }
  Ref hold(Tensor tensor) { return held_.emplace_back(std::move(tensor)); }

  bool is_twisted(Twist twist) { return twist == twist_ && places_++ == twisted_place_; }

  double constant(double number) {
    if (!is_twisted(Twist::kOtherConstant)) return number;
    return std::isinf(number) ? -1e30 : either() ? number * 1.01 : either() ? -number : 0;
  }
  int64_t last_axis(Ref x) {
    return (either() ? -1 : rank_of(x) - 1) - is_twisted(Twist::kOtherAxis);
  }

  Ref operand(Ref x) {
    if (is_twisted(Twist::kRounded)) return hold(x.cast(PD_DTYPE_FLOAT16).cast(x.dtype()));
    // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): the speller holds every tensor
    if (rank_of(x) == 0 || !is_twisted(Twist::kOtherView)) return x;
    if (rank_of(x) == 1 && either()) return reshaped(x, {x.shape()[0], 1});
    if (rank_of(x) > 1 && either()) return transposed(x);
    const int64_t axis = below(rank_of(x));
    return hold(either() ? x.slice(axis, -1, -x.shape()[axis] - 1, -1)
                         : x.slice(axis, 0, 1).expand(x.shape()));
  }

  Ref result(Tensor made) {
    Ref x = hold(std::move(made));
    if (is_twisted(Twist::kRead)) read_later_ = &x;
    if (is_twisted(Twist::kOutput)) outputs.push_back(alias(x));
    if (is_twisted(Twist::kKept)) kept.push_back(alias(x));
    if (is_twisted(Twist::kOverwritten)) {
      Tensor target = alias(below(3) == 0 ? x : inputs_[below(inputs_.size())]);
      if (either() && rank_of(target) > 0) target = target.slice(0, 0, 1);
      pd::call_into("cos", {target}, {}, {target});
    }
    return x;
  }

  const Tensors& inputs_;
  std::mt19937 random_;
  Twist twist_;
  int twisted_place_;
  int places_ = 0;
  std::deque<Tensor> held_;
  const Tensor* read_later_ = nullptr;
};

// The ops of a program after fusion, with spaces between them.
inline std::string ops_of(const pd::Program& program) {
  std::string ops;
  const std::string_view text = program.text();
  for (size_t at = text.find(" = "); at != text.npos; at = text.find(" = ", at + 1))
    ops.append(ops.empty() ? "" : " ").append(text.substr(at + 3, text.find('(', at) - at - 3));
  return ops;
}

}  // namespace spelling

#endif
