#include "faults/session.hpp"

#include <numeric>

#include "faults/strict_device.hpp"

namespace faults {
namespace {

constexpr float kUnwritten = -9;

Floats values_of(const PD_Tensor* tensor) {
  return pd::Tensor(pd::checked(PD_NewTensorTo, tensor, PD_GetPlaceAt(0), PD_DTYPE_FLOAT32,
                                PD_FORMAT_CONTIGUOUS, 0U))
      .to_vector<float>();
}

std::vector<Longs> descriptions_of(const Handles& tensors) {
  std::vector<Longs> all;
  for (const PD_Tensor* tensor : tensors) {
    const PD_TensorView& view = *PD_TensorGetView(tensor, nullptr);
    all.push_back(
        {reinterpret_cast<int64_t>(PD_TensorGetHolder(tensor, nullptr)), view.dtype, view.offset});
    all.emplace_back(view.dims, view.dims + view.rank);
    all.emplace_back(view.strides, view.strides + view.rank);
  }
  return all;
}

PD_Tensor* on_host(Session& session, const Longs& dims) {
  return session.keep(must(PD_NewTensorOn, nullptr, PD_DTYPE_FLOAT32,
                           static_cast<int64_t>(dims.size()), dims.data(), nullptr));
}

}  // namespace

void step(const Step& body, const std::function<void()>& check_unchanged, const char* expected) {
  if (!attempt(body, expected)) {
    strict::check_use();
    check_unchanged();
    attempt(body, expected);
  }
  strict::check_use();
}

void expect_values(const PD_Tensor* tensor, const Floats& expected) {
  pd::require(values_of(tensor) == expected, "a wrong result");
}

void Session::run(const std::function<void(Session&)>& use) {
  Session session;
  use(session);
  while (!session.tensors_.empty()) session.release(session.tensors_.back());
  const std::vector<pd::Place> places = pd::places();
  // A block that a peer has used is freed only once that peer has been waited for.
  for (const pd::Place place : places) must(PD_PlaceSynchronize, place.handle());
  for (const pd::Place place : places) {
    must(PD_PlaceEmptyCache, place.handle());
    PD_MemoryStats stats{};
    stats.size = sizeof stats;
    must(PD_PlaceGetMemoryStats, place.handle(), &stats);
    pd::require(stats.reserved == 0, stats.reserved, " bytes are still held on ", place);
    if (support::contains(place.name(), "sim"))
      pd::require(stats.device_free == stats.device_total, "memory leaked on ", place);
  }
  strict::check_nothing_is_left();
}

void Session::release(PD_Tensor* tensor) {
  tensors_.erase(std::find(tensors_.begin(), tensors_.end(), tensor));
  step([&](PD_Status*) { PD_DeleteTensor(tensor); });
}

PD_Tensor* Session::blank() {
  return keep(must([](PD_Status* status) {
    PD_Tensor* tensor = PD_NewTensor();
    *status = tensor ? C_SUCCESS : C_FAILED;
    return tensor;
  }));
}

PD_Tensor* Session::counting(const Longs& dims, PD_Place* place) {
  const pd::TensorMut host(on_host(*this, dims));
  std::iota(host.mutable_data<float>(), host.mutable_data<float>() + host.size(), 0.0F);
  return to(host.handle(), place);
}

PD_Tensor* Session::output(const Longs& dims, PD_Place* place, PD_DataType dtype) {
  const pd::TensorMut host(on_host(*this, dims));
  std::fill_n(host.mutable_data<float>(), host.size(), kUnwritten);
  return keep(pd::checked(PD_NewTensorTo, host.handle(), place, dtype, PD_FORMAT_PRESERVE, 0U));
}

PD_Tensor* Session::view(PD_Tensor* base, const Longs& dims, const Longs& strides) {
  return keep(must(PD_NewTensorAsStrided, base, static_cast<int64_t>(dims.size()), dims.data(),
                   strides.data(), 0));
}

PD_Tensor* Session::to(PD_Tensor* tensor, PD_Place* place, PD_DataType dtype, uint32_t flags,
                       PD_MemoryFormat format) {
  return keep(must(PD_NewTensorTo, tensor, place, dtype, format, flags));
}

PD_Tensor* Session::write(const Handles& outputs, const Step& body) {
  const std::vector<Longs> before = descriptions_of(outputs);
  std::vector<std::pair<PD_Tensor*, Floats>> written_in_vain;
  step(body, [&] {
    pd::require(descriptions_of(outputs) == before, "a call that failed changed an output");
    for (PD_Tensor* output : outputs) {
      const Floats seen = PD_TensorIsInitialized(output, nullptr) ? values_of(output) : Floats();
      if (seen != Floats(seen.size(), kUnwritten)) written_in_vain.emplace_back(output, seen);
    }
  });
  for (const auto& [output, seen] : written_in_vain) expect_values(output, seen);
  return outputs[0];
}

PD_Tensor* Session::copy(PD_Tensor* dst, PD_Tensor* src, uint32_t flags) {
  return write({dst}, [&](PD_Status* status) { PD_TensorCopy(dst, src, flags, status); });
}

PD_Tensor* Session::call(const char* op, const Handles& inputs, pd::Span<pd::Attr> attrs,
                         const Handles& outputs) {
  return write(outputs, [&](PD_Status* status) {
    PD_CallOp(op, nullptr, inputs.data(), inputs.size(), attrs.data(), attrs.size(), outputs.data(),
              outputs.size(), status);
  });
}

PD_Tensor* Session::call(const PD_BoundOp* bound, const Handles& inputs, const Handles& outputs) {
  return write(outputs, [&](PD_Status* status) {
    PD_BoundOpCall(bound, inputs.data(), inputs.size(), outputs.data(), outputs.size(), status);
  });
}

}  // namespace faults
