// A mapping's arguments and results, from and to PyTorch's boxed values.
#include <ATen/TensorSubclassLikeUtils.h>

#include "mapping.hpp"

namespace bridge {

void decline() { throw Declined(); }

const IValue& Call::operator[](size_t i) const {
  static const IValue none;
  return i < arguments.size() ? arguments[i] : none;
}

Tensor Call::out_for(ScalarType type, IntArrayRef sizes, size_t i) const {
  if (i >= outs.size()) return {};
  const Tensor& out = outs[i].toTensor();
  return out.scalar_type() == type && out.sizes() == sizes ? out : Tensor();
}

bool Call::is_watched() const {
  bool watched = c10::impl::tls_is_dispatch_key_included(c10::DispatchKey::Tracer);
  for (const IValue& value : arguments) {
    for_each_tensor(value, [&](const Tensor& tensor) {
      watched = watched || at::isTensorSubclassLike(tensor) ||
                (tensor.requires_grad() && c10::GradMode::is_enabled()) ||
                tensor._fw_grad(0).defined();
    });
  }
  return watched;
}

void Call::give(Tensor result) { results.emplace_back(std::move(result)); }
void Call::give(Results several) {
  for (Tensor& result : several) results.emplace_back(std::move(result));
}
void Call::give(const std::vector<Tensor>& list) { results.emplace_back(list); }
void Call::give(Stack values) {
  for (IValue& value : values) results.push_back(std::move(value));
}
void Call::give(bool result) { results.emplace_back(result); }
void Call::give(int64_t result) { results.emplace_back(result); }

namespace {
Values items_of(const IValue& value) { return value.isNone() ? Values() : value.toListRef(); }
}  // namespace

const Tensor& unbox(const IValue& value, As<Tensor>) {
  static const Tensor undefined;
  return value.isNone() ? undefined : value.toTensor();
}

std::vector<Tensor> unbox(const IValue& value, As<std::vector<Tensor>>) {
  std::vector<Tensor> tensors;
  tensors.reserve(items_of(value).size());
  for (const IValue& item : items_of(value)) tensors.push_back(unbox(item, As<Tensor>()));
  return tensors;
}

bool unbox(const IValue& value, As<bool>) { return !value.isNone() && value.toBool(); }

int64_t unbox(const IValue& value, As<int64_t>) {
  return value.isInt() ? value.toInt() : unbox(value, As<Scalar>()).toLong();
}

double unbox(const IValue& value, As<double>) { return unbox(value, As<Scalar>()).toDouble(); }

Scalar unbox(const IValue& value, As<Scalar>) { return value.isNone() ? 0 : value.toScalar(); }

Dims unbox(const IValue& value, As<Dims>) {
  Dims dims;
  for (const IValue& item : value.isInt() ? Values(&value, 1) : items_of(value))
    dims.push_back(unbox(item, As<int64_t>()));
  return dims;
}

std::vector<double> unbox(const IValue& value, As<std::vector<double>>) {
  std::vector<double> numbers;
  for (const IValue& item : items_of(value)) numbers.push_back(item.toDouble());
  return numbers;
}

std::vector<Scalar> unbox(const IValue& value, As<std::vector<Scalar>>) {
  std::vector<Scalar> numbers;
  for (const IValue& item : items_of(value)) numbers.push_back(item.toScalar());
  return numbers;
}

std::string_view unbox(const IValue& value, As<std::string_view>) {
  return value.isNone() ? "" : value.toStringView();
}

ScalarType unbox(const IValue& value, As<ScalarType>) { return value.toScalarType(); }

c10::MemoryFormat unbox(const IValue& value, As<c10::MemoryFormat>) {
  return value.toMemoryFormat();
}

at::Generator unbox(const IValue& value, As<at::Generator>) { return value.toGenerator(); }

}  // namespace bridge
