// Calling ops. The rules are in call.h.
#ifndef PDPLUG_CALL_HPP
#define PDPLUG_CALL_HPP

#include <pdplug/tensor.hpp>

namespace pd {

// An attribute, written {"perm", {1, 0}} or {"dtype", PD_DTYPE_INT8}. It borrows its name, strings
// and lists, so make it inside the call that it is for.
struct Attr : PD_Attr {
  template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>>
  Attr(const char* name, T number) : Attr(name, PD_VALUE_INT, 0) {
    if constexpr (std::is_floating_point_v<T>) {
      kind = PD_VALUE_FLOAT;
      value.f = number;
    } else {
      if (std::is_unsigned_v<T>) kind = std::is_same_v<T, bool> ? PD_VALUE_BOOL : PD_VALUE_UINT;
      value.i = static_cast<int64_t>(number);
    }
  }
  Attr(const char* name, DataType dtype) : Attr(name, PD_VALUE_DATA_TYPE, 0) { value.i = dtype; }
  Attr(const char* name, DataLayout layout) : Attr(name, PD_DataLayoutGetName(layout)) {}
  Attr(const char* name, const char* text) : Attr(name, PD_VALUE_STRING, 0) { value.s = text; }
  Attr(const char* name, std::initializer_list<int64_t> items) : Attr(name, Span<int64_t>(items)) {}
  Attr(const char* name, Span<int64_t> items) : Attr(name, PD_VALUE_INTS, items.size()) {
    value.ints = items.data();
  }
  Attr(const char* name, Span<double> items) : Attr(name, PD_VALUE_FLOATS, items.size()) {
    value.floats = items.data();
  }
  Attr(const char* name, Span<const char*> items) : Attr(name, PD_VALUE_STRINGS, items.size()) {
    value.strings = items.data();
  }

  // A value as a person would type it, to be read as whatever kind the op declares.
  static Attr parsed(const char* name, const char* text) {
    Attr attr(name, text);
    attr.kind = PD_VALUE_TEXT;
    return attr;
  }

 private:
  Attr(const char* name, PD_ValueKind kind, size_t count) : PD_Attr{name, kind, count, {}} {}
};

// Several tensors as one argument. It borrows them.
class TensorList {
 public:
  explicit TensorList(Span<TensorRef> tensors) : list_(make(tensors)) {}
  PD_Tensor* handle() const { return list_.handle(); }

 private:
  static PD_Tensor* make(Span<TensorRef> tensors) {
    std::vector<PD_Tensor*> handles;
    for (const TensorRef& tensor : tensors) handles.push_back(tensor.handle());
    return checked(PD_NewTensorList, handles.data(), handles.size());
  }

  Tensor list_;
};

// One borrowed input of a call; nullptr leaves out an optional one.
struct Input {
  Input(const detail::TensorBase& tensor) : handle(tensor.handle()) {}
  Input(const TensorList& list) : handle(list.handle()) {}
  Input(std::nullptr_t) : handle(nullptr) {}
  PD_Tensor* handle;
};

// One borrowed output of a call; nullptr leaves out an optional one.
struct Output {
  Output(Tensor& tensor) : handle(tensor.handle()) {}
  Output(Tensor&& view) : handle(view.handle()) {}
  Output(TensorMut tensor) : handle(tensor.handle()) {}
  Output(const TensorList& list) : handle(list.handle()) {}
  Output(std::nullptr_t) : handle(nullptr) {}
  PD_Tensor* handle;
};

namespace detail {

static_assert(sizeof(Attr) == sizeof(PD_Attr) && sizeof(Input) == sizeof(void*) &&
              sizeof(Output) == sizeof(void*));

template <class Argument>
PD_Tensor* const* handles(Span<Argument> arguments) {
  return reinterpret_cast<PD_Tensor* const*>(arguments.data());
}

}  // namespace detail

// Runs an op into `outputs`: blank tensors receive new storage, and others are written in place.
inline void call_into(const char* op, Span<Input> inputs, Span<Attr> attrs, Span<Output> outputs,
                      std::optional<Place> place = std::nullopt) {
  checked(PD_CallOp, op, place ? place->handle() : nullptr, detail::handles(inputs), inputs.size(),
          attrs.data(), attrs.size(), detail::handles(outputs), outputs.size());
}

// Runs an op that has one output, and returns that:  pd::call("transpose", {x}, {{"perm", {1, 0}}})
inline Tensor call(const char* op, Span<Input> inputs, Span<Attr> attrs = {},
                   std::optional<Place> place = std::nullopt) {
  Tensor result;
  call_into(op, inputs, attrs, {result}, place);
  return result;
}

// An op bound once, to be called many times and from any threads. Move-only.
class BoundOp {
 public:
  BoundOp(const char* op, Place place, DataType dtype, Span<Attr> attrs = {})
      : handle_(checked(PD_NewBoundOp, op, place.handle(), dtype, attrs.data(), attrs.size())) {}

  void operator()(Span<Input> inputs, Span<Output> outputs) const {
    checked(PD_BoundOpCall, handle_.get(), detail::handles(inputs), inputs.size(),
            detail::handles(outputs), outputs.size());
  }

 private:
  struct Delete {
    void operator()(PD_BoundOp* bound) const { PD_DeleteBoundOp(bound); }
  };
  std::unique_ptr<PD_BoundOp, Delete> handle_;
};

}  // namespace pd

#endif
