// How to map an ATen op to pdplug's ops. Each file in aten/ maps one family, like this:
//
//   Tensor softmax(const Tensor& x, int64_t dim, bool half_to_float) {
//     require(x.is_floating_point() && !half_to_float);
//     return builtin("softmax", {x}, {dim});
//   }
//   const Family kSoftmax([] { map("_softmax", softmax); });
//
// Many files are compiled as one unit, so a file's own names go in a namespace of its own, such as
// `namespace bridge::products`.
#pragma once

#include <functional>

#include "bridge.hpp"

namespace bridge {

using at::Scalar;
using Dims = at::DimVector;
using Results = c10::SmallVector<Tensor, 3>;

// ---- Writing a mapping

// Leaves the call to the CPU: a variant that cannot be mapped exactly, or a wrong call, whose error
// the CPU then gives. The mapping must not have changed an argument yet.
struct Declined : std::exception {};
[[noreturn]] void decline();
inline void require(bool condition) {
  if (!condition) decline();
}

// One call of an op. Its tensors are bool, signed integers, uint8 or floats of 16 bits and more,
// all on `device`. But a tensor with no dims may be on the CPU, as a Python number always is, and
// so may those of `indices` and `lengths`.
struct Call {
  Values arguments;  // those of the op's plain form, with every default filled in
  Values outs;       // the tensors of out=, or `self` of an in-place form; else empty
  bool in_place;
  c10::Device device;
  c10::SmallVector<IValue, 3> results;

  const IValue& operator[](size_t i) const;  // None past the last argument

  // The tensor that result `i` will be copied to, if it has this dtype and these sizes. Otherwise
  // an undefined one, which `builtin` takes to mean a new tensor. Returning it saves the copy. It
  // may have any strides, and may be an input.
  Tensor out_for(ScalarType type, IntArrayRef sizes, size_t i = 0) const;

  // Whether autograd, a transform, a tensor subclass or a tracer must see the steps of this call.
  // If so, a mapping above autograd may call ATen's ops only.
  bool is_watched() const;

  void give(Tensor result);  // an undefined one is None
  void give(Results several);
  void give(const std::vector<Tensor>& list);  // one result, a Tensor[]
  void give(Stack values);                     // results of any types
  void give(bool result);
  void give(int64_t result);
};

// The strides that a mapping's results are given. PyTorch's meta functions say which are right.
enum class Layout {
  kUsual,        // kAsReturned for a mutable op, kElementwise for a pointwise one, else kRowMajor
  kRowMajor,     // contiguous
  kElementwise,  // those of an elementwise op on the call's tensors
  kAsReturned,
};

struct MapOptions {
  Layout layout = Layout::kUsual;
  // Whether the mapping also serves the op's in-place and out= forms. Those may go to the CPU after
  // the mapping has run, so one that changes an argument must do without them.
  bool with_out = true;
  bool any_dtype = false;         // it gets complex numbers, float8 and wide unsigned integers too
  bool calls_aten_alone = false;  // with `any_dtype`, it also gets the dtypes that pdplug lacks
  // A declined call goes to PyTorch's own kernel made of other ATen ops, and not to the CPU.
  bool or_composite = false;
  // The mapping runs above autograd, which finds the gradient from the ATen ops that it calls. It
  // gets any tensors, has no other forms, and its results are left as they are. A declined call
  // goes to PyTorch's composite kernel, if the op has one.
  bool above_autograd = false;
};

// For a mapping that gives its results the right strides itself, as with result_for or in_format.
inline constexpr MapOptions kOwnLayout{.layout = Layout::kAsReturned};

// Makes a function the device's kernel for ATen ops, such as "amax max" or "sum.dim_IntList".
//
// The function takes the op's arguments in order, after an optional `const Call&`. It may leave out
// the last ones, and gets None for any that the op lacks. The overloads of `unbox` below list the
// types. It returns anything that Call::give takes. For an op that changes its arguments, such as
// "uniform_" or "_foreach_add_.List", it returns void. Write a lambda as `+[](...) {...}`.
template <class R, class... P>
void map(std::string_view names, R (*function)(P...), MapOptions options = {});

// The same for a function with state, as in a loop over a table. It ends with `call.give(...)`.
void map_boxed(std::string_view names, const std::function<void(Call&)>& function,
               MapOptions options = {});

// Runs a function that calls `map`, once pdplug has become PyTorch's device.
struct Family {
  explicit Family(void (*map_all)());
};

// ---- Calling ops

// A built-in op's input: a tensor, an undefined one for an absent input, or a list. A tensor on the
// CPU is copied to the device of the others.
struct Input {
  Input() = default;
  Input(const Tensor& tensor) : tensors(&tensor, 1) {}
  Input(c10::ArrayRef<Tensor> list) : tensors(list), is_list(true) {}
  Input(const std::vector<Tensor>& list) : tensors(list), is_list(true) {}
  Input(const Results& list) : tensors(list), is_list(true) {}

  c10::ArrayRef<Tensor> tensors;
  bool is_list = false;
};

// Where a result goes: into a tensor or a list of them, which have its sizes and dtype, or else
// into a new row-major tensor. An op without inputs is told its device here.
struct Output : Input {
  using Input::Input;
  Output() = default;
  Output(c10::Device where) : device(where) {}

  std::optional<c10::Device> device;
  bool is_wanted = true;
};
Output output_if(bool is_wanted);  // a new tensor, or else an optional result that is not computed

// A built-in op's attribute. `{}` and std::nullopt stand for its default.
struct Attr {
  Attr() = default;
  Attr(std::nullopt_t) {}
  Attr(bool flag) : value{nullptr, PD_VALUE_BOOL, 0, {.i = flag}} {}
  Attr(int number) : Attr(int64_t{number}) {}
  Attr(int64_t number) : value{nullptr, PD_VALUE_INT, 0, {.i = number}} {}
  Attr(double number) : value{nullptr, PD_VALUE_FLOAT, 0, {.f = number}} {}
  Attr(const Scalar& number) : value(attr_of(nullptr, number)) {}
  Attr(ScalarType type) : value{nullptr, PD_VALUE_DATA_TYPE, 0, {.i = dtype_of(type)}} {}
  Attr(const char* text) : value{nullptr, PD_VALUE_STRING, 0, {.s = text}} {}
  Attr(IntArrayRef list) : value{nullptr, PD_VALUE_INTS, list.size(), {.ints = list.data()}} {}
  Attr(const Dims& list) : Attr(IntArrayRef(list)) {}
  Attr(const std::vector<int64_t>& list) : Attr(IntArrayRef(list)) {}
  Attr(const std::vector<double>& list)
      : value{nullptr, PD_VALUE_FLOATS, list.size(), {.floats = list.data()}} {}
  template <class T>
  Attr(const std::optional<T>& given) : Attr(given ? Attr(*given) : Attr()) {}

  PD_Attr value{};
};

// Calls a built-in op, with its attributes in order: `builtin("sum", {x}, {Dims{0}, {}, true})`.
// Inputs and attributes at the end may be left out. Gives the first result, and asks for no other
// that is optional.
Tensor builtin(std::string_view op, std::initializer_list<Input> inputs,
               std::initializer_list<Attr> attrs = {}, const Output& out = {});
// Gives every result. One that is unwanted, that the op does not give, or that is a list, is
// undefined. Outputs that are left out at the end are new tensors.
Results builtin_all(std::string_view op, std::initializer_list<Input> inputs,
                    std::initializer_list<Attr> attrs = {},
                    std::initializer_list<Output> outs = {});

// Calls an ATen op that Tensor has no method for: `aten("where.self", {mask, x, y})`. Arguments at
// the end may be left to their defaults.
Tensor aten(std::string_view op, Stack arguments);
Stack aten_all(std::string_view op, Stack arguments);

// ---- What mappings share. bridge.hpp has more: new_tensor, copy_tensor, fill_tensor, next_seed,
// arrange_like and elementwise_strides.

inline ScalarType wide(ScalarType type) {
  return type == at::kHalf || type == at::kBFloat16 ? at::kFloat : type;
}
// As `x.to(type)`, but faster below autograd. It and `widen` pass an undefined tensor through.
Tensor converted(const Tensor& x, ScalarType type);
Tensor widen(const Tensor& x);  // float32 for 16-bit floats, so that a result is rounded once
// A tensor with no dims on the device.
Tensor scalar_on(c10::Device device, ScalarType type, const Scalar& value);
double greatest_finite(ScalarType type);  // of a float
// PyTorch's promotion of tensors and numbers. None is skipped.
ScalarType result_type(Values operands);

// As `x.as_strided(sizes, strides)` and `x.reshape(sizes)`, but faster and unseen by autograd.
// `view_of` does not check its bounds, and `reshaped` takes no -1 and passes an undefined x
// through.
Tensor view_of(const Tensor& x, IntArrayRef sizes, IntArrayRef strides);
Tensor reshaped(const Tensor& x, IntArrayRef sizes);

// Declines unless all are floats of one dtype on the device. All but the first may be undefined.
void require_floats(std::initializer_list<std::reference_wrapper<const Tensor>> tensors);
// `dim` counted from the start. Declines if it is out of range, as any is if `x` has no dims.
int64_t axis_of(const Tensor& x, int64_t dim);
bool is_channels_last(const Tensor& x);
Tensor in_format(const Tensor& result, bool channels_last);  // contiguous, one way or the other

// ---- The types of a mapping's parameters. None gives an undefined tensor, an empty list, 0 or
// false; std::optional of any of them tells None apart.

template <class T>
struct As {};
// NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): the value is on the call's stack
inline const IValue& unbox(const IValue& value, As<IValue>) { return value; }
const Tensor& unbox(const IValue& value, As<Tensor>);
std::vector<Tensor> unbox(const IValue& value, As<std::vector<Tensor>>);  // Tensor?[] too
bool unbox(const IValue& value, As<bool>);
int64_t unbox(const IValue& value, As<int64_t>);
double unbox(const IValue& value, As<double>);
Scalar unbox(const IValue& value, As<Scalar>);
Dims unbox(const IValue& value, As<Dims>);  // from an int[], a bool[] or one int
inline Dims unbox(const IValue& value, As<IntArrayRef>) { return unbox(value, As<Dims>()); }
std::vector<double> unbox(const IValue& value, As<std::vector<double>>);
std::vector<Scalar> unbox(const IValue& value, As<std::vector<Scalar>>);
std::string_view unbox(const IValue& value, As<std::string_view>);
// These three must be given, or be in a std::optional.
ScalarType unbox(const IValue& value, As<ScalarType>);
c10::MemoryFormat unbox(const IValue& value, As<c10::MemoryFormat>);
at::Generator unbox(const IValue& value, As<at::Generator>);
template <class T>
std::optional<T> unbox(const IValue& value, As<std::optional<T>>) {
  static_assert(!std::is_same_v<T, IntArrayRef>, "use std::optional<Dims>");
  static_assert(!std::is_same_v<T, Tensor>, "use Tensor, which is undefined for None");
  return value.isNone() ? std::nullopt : std::optional<T>(unbox(value, As<T>()));
}

// ---- How `map` calls a function. There is one copy of this for each signature.

using AnyFunction = void (*)();
void map_erased(std::string_view names, void (*invoke)(AnyFunction, Call&), AnyFunction function,
                MapOptions options);

template <class T>
decltype(auto) parameter_of(const Call& call, size_t i) {
  if constexpr (std::is_same_v<T, Call>) {
    return call;
  } else {
    return unbox(call[i], As<T>());
  }
}

template <class R, class... P, size_t... I>
void invoke_unboxed(R (*function)(P...), Call& call, std::index_sequence<I...>) {
  [[maybe_unused]] constexpr size_t kSkipped = (0 + ... + std::is_same_v<P, const Call&>);
  if constexpr (std::is_void_v<R>) {
    function(parameter_of<std::remove_cvref_t<P>>(call, I - kSkipped)...);
  } else {
    call.give(function(parameter_of<std::remove_cvref_t<P>>(call, I - kSkipped)...));
  }
}

template <class R, class... P>
void map(std::string_view names, R (*function)(P...), MapOptions options) {
  const auto invoke = [](AnyFunction erased, Call& call) {
    invoke_unboxed(reinterpret_cast<R (*)(P...)>(erased), call, std::index_sequence_for<P...>());
  };
  map_erased(names, invoke, reinterpret_cast<AnyFunction>(function), options);
}

}  // namespace bridge
