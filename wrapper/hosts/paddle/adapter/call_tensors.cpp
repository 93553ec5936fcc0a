#include "adapter/call_tensors.hpp"

#include <pdplug/detail/paddle_fallback.hpp>

#include <array>

namespace pd::paddle_adapter {

CallTensors::~CallTensors() {
  for (const Owned* at = owned_; at; at = at->earlier) PD_DeleteTensor(at->tensor);
}

PD_Tensor* CallTensors::own(PD_Tensor* tensor) {
  if (!tensor) detail::throw_last_error();
  owned_ = new (arguments_.make<Owned>(1)) Owned{tensor, owned_};
  return tensor;
}

Description CallTensors::describe(const PD_Tensor* paddles) {
  const int64_t rank = PD_DETAIL_PADDLES(PD_TensorGetNumDims)(paddles, nullptr);
  const DataType dtype = from_paddles_number(glue::dtype_number(paddles));
  static constexpr int64_t kUnknown[] = {-1};
  if (rank < 0) return {dtype, Shape(kUnknown, 1)};
  auto* dims = arguments_.make<int64_t>(rank);
  for (int64_t d = 0; d < rank; ++d)
    dims[d] = PD_DETAIL_PADDLES(PD_TensorGetDim)(paddles, d, nullptr);
  return {dtype, Shape(dims, rank)};
}

PD_Tensor* CallTensors::uninitialised(const Description& is) {
  return own(
      PD_NewTensorOn(place_.handle(), is.dtype, is.rank(), is.shape.data(), nullptr, nullptr));
}

// Each thread keeps a few handles, since setting one again is quicker than making it.
PD_Tensor* CallTensors::on_memory(Place place, const Description& is, const int64_t* strides,
                                  void* data) {
  thread_local std::array<Tensor, 16> kept;
  PD_Tensor* tensor =
      kept_count_ < kept.size() ? kept[kept_count_++].handle() : own(PD_NewTensor());
  checked(PD_TensorSetMemory, tensor, place.handle(), is.dtype, is.rank(), is.shape.data(), strides,
          data, uint32_t{0});
  return tensor;
}

bool CallTensors::is_elsewhere(const PD_Tensor* paddles) const {
  return glue::device_id_of(paddles) != device_id_;
}

PD_Tensor* CallTensors::borrow(const PD_Tensor* paddles, const Description& is,
                               const int64_t* strides) {
  if (!strides && PD_DETAIL_PADDLES(PD_TensorGetNumStrides)(paddles, nullptr) == is.rank()) {
    auto* own_strides = arguments_.make<int64_t>(is.rank());
    for (int64_t d = 0; d < is.rank(); ++d)
      own_strides[d] = PD_DETAIL_PADDLES(PD_TensorGetStride)(paddles, d, nullptr);
    strides = own_strides;
  }
  const int id = glue::device_id_of(paddles);
  const Place place = id == device_id_      ? place_
                      : id == glue::kHostId ? Place::host()
                                            : place_of(id);
  if (id != device_id_) place.synchronize();  // the runtime knows nothing of Paddle's work there
  return on_memory(place, is, strides, glue::data_of(paddles));
}

PD_Tensor* CallTensors::bring(const PD_Tensor* paddles, const Description& is) {
  PD_Tensor* borrowed = borrow(paddles, is);
  if (PD_TensorGetPlace(borrowed, nullptr) == place_.handle()) return borrowed;
  return own(PD_NewTensorTo(borrowed, place_.handle(), is.dtype, PD_FORMAT_CONTIGUOUS, 0, nullptr));
}

PD_Tensor* CallTensors::allocate(PD_Tensor* paddles, const Description& is) {
  void* data = glue::allocate(arguments_.context(), paddles, glue::paddles_number(is.dtype));
  return on_memory(place_, is, nullptr, data);
}

void CallTensors::write(PD_Tensor* borrowed, const PD_Tensor* values) const {
  const bool is_here = PD_TensorGetPlace(borrowed, nullptr) == place_.handle();
  checked(PD_TensorCopy, borrowed, values, is_here ? uint32_t{PD_TO_NON_BLOCKING} : 0);
}

}  // namespace pd::paddle_adapter
