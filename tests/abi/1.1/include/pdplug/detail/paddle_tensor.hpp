// Paddle's tensors, where its C API is not enough. The adapter uses these too, and there a plain
// PD_ name is pdplug's, so each call here says that it is Paddle's.
#ifndef PDPLUG_DETAIL_PADDLE_TENSOR_HPP
#define PDPLUG_DETAIL_PADDLE_TENSOR_HPP

#include <pdplug/eager_args.h>

#include <pdplug/detail/paddle_error.hpp>
#include <pdplug/detail/paddle_signature.hpp>

#include <algorithm>
#include <vector>

#pragma GCC visibility push(hidden)

namespace pd::detail::paddle {

constexpr int kHostId = -1;

// Of a tensor that has memory.
inline int device_id_of(const PD_Tensor* tensor) {
  PD_Place* place =
      PD_DETAIL_MANGLED(PD_Place * (const PD_Tensor*), "_ZNK3phi11DenseTensor5placeEv")(tensor);
  if (PD_DETAIL_PADDLES(PD_PlaceIsHost)(place)) return kHostId;
  return PD_DETAIL_PADDLES(PD_PlaceGetDeviceId)(place);
}

inline PD_Place* place_of(const PD_DeviceContext* context) {
  return PD_DETAIL_MANGLED(PD_Place * (const PD_DeviceContext*),
                           "_ZNK3phi13CustomContext8GetPlaceEv")(context);
}

inline int device_id_of(const PD_DeviceContext* context) {
  return PD_DETAIL_PADDLES(PD_PlaceGetDeviceId)(place_of(context));
}

// False for an empty tensor, and for an input that a gradient needs only for its shape.
inline bool has_values(const PD_Tensor* tensor) {
  return PD_DETAIL_PADDLES(PD_TensorIsInitialized)(tensor, nullptr) &&
         PD_DETAIL_PADDLES(PD_TensorGetElementCount)(tensor, nullptr) > 0;
}

inline void* data_of(const PD_Tensor* tensor) {
  return PD_DETAIL_PADDLES(PD_TensorGetDataPointer)(tensor, nullptr);
}

// In bytes, from the start of the tensor's block of memory.
inline int64_t offset_of(const PD_Tensor* tensor) {
  return PD_DETAIL_PADDLES(PD_TensorGetOffset)(tensor, nullptr);
}

// The tensors of an eager entry's parameter. There are none if it was left out, and an output in a
// list is null if it is not wanted. `word` must outlive the result.
inline PD_List tensors_in(void*& word, Kind kind) {
  auto* given = static_cast<PD_Tensor*>(word);
  if (is_optional(kind)) word = given = PD_DETAIL_PADDLES(PD_OptionalTensorGetPointer)(given);
  if (!given) return {};
  if (!is_list(kind)) return {1, static_cast<void*>(&word)};
  return PD_DETAIL_PADDLES(PD_TensorVectorToList)(given);
}

// An object's first word points into its class's virtual table.
inline bool is_dense(const PD_Tensor* tensor) {
  return *reinterpret_cast<void* const*>(tensor) ==
         PD_DETAIL_MANGLED(void*, "_ZTVN3phi11DenseTensorE") + 2;
}

inline void require_dense(const PD_Tensor* tensor) {
  if (!is_dense(tensor))
    throw_to_paddle(std::string("plugin '") + plugin_name + "' takes no sparse tensors");
}

// Paddle's setters cut each dim and stride to 32 bits.
inline bool fit_32_bits(const int64_t* values, int64_t count) {
  return std::all_of(values, values + count,
                     [](int64_t n) { return n == static_cast<int32_t>(n); });
}

// Does nothing, since the tensor has those dims and strides already, or throws.
inline void keep_large_geometry(const PD_Tensor* tensor, int64_t rank, const int64_t* dims,
                                const int64_t* strides, PD_Status* status) {
  bool is_same = PD_DETAIL_PADDLES(PD_TensorGetNumDims)(tensor, nullptr) == rank &&
                 PD_DETAIL_PADDLES(PD_TensorGetNumStrides)(tensor, nullptr) == rank;
  int64_t dense_stride = 1;
  for (auto d = static_cast<size_t>(rank); is_same && d-- > 0;) {
    const int64_t dim = PD_DETAIL_PADDLES(PD_TensorGetDim)(tensor, d, nullptr);
    const int64_t stride = PD_DETAIL_PADDLES(PD_TensorGetStride)(tensor, d, nullptr);
    is_same = (!dims || dims[d] == dim) && stride == (strides ? strides[d] : dense_stride);
    dense_stride *= dim;
  }
  if (!is_same) throw_to_paddle("Paddle's C API cannot set a dim or a stride of 2^31 or more");
  if (status) *status = C_SUCCESS;
}

inline void set_dims(PD_Tensor* tensor, int64_t rank, const int64_t* dims, PD_Status* status) {
  if (tensor && !fit_32_bits(dims, rank))
    return keep_large_geometry(tensor, rank, dims, nullptr, status);
  PD_DETAIL_PADDLES(PD_TensorSetDims)(tensor, rank, dims, status);
}

inline void set_strides(PD_Tensor* tensor, int64_t rank, const int64_t* strides,
                        PD_Status* status) {
  if (tensor && !fit_32_bits(strides, rank))
    return keep_large_geometry(tensor, rank, nullptr, strides, status);
  PD_DETAIL_PADDLES(PD_TensorSetStrides)(tensor, rank, strides, status);
}

// This also makes the strides dense. A model of rank -1 has no dims yet, and changes nothing.
inline void set_dims_like(PD_Tensor* tensor, const PD_Tensor* model) {
  const int64_t rank = PD_DETAIL_PADDLES(PD_TensorGetNumDims)(model, nullptr);
  if (rank < 0) return;
  std::vector<int64_t> dims(static_cast<size_t>(rank));
  for (size_t d = 0; d < dims.size(); ++d)
    dims[d] = PD_DETAIL_PADDLES(PD_TensorGetDim)(model, d, nullptr);
  set_dims(tensor, rank, dims.data(), nullptr);
}

// When Paddle reshapes a view, the output that it gives `contiguous` still has the view's strides
// and offset. Its own kernels reset them.
inline void make_dense_like(PD_Tensor* out, const PD_Tensor* x) {
  set_dims_like(out, x);
  PD_DETAIL_PADDLES(PD_TensorSetOffset)(out, 0, nullptr);
}

}  // namespace pd::detail::paddle

#pragma GCC visibility pop

#endif
