#include "collectives/reduction.hpp"

#include "copy/copy.hpp"
#include "device/allocate.hpp"
#include "dispatch/launch.hpp"
#include "loader/loader.hpp"

namespace pdplug::collectives {
namespace {

// The dtype in which a reduction loses nothing before its one rounding.
PD_DataType accumulator_dtype(PD_DataType dtype, PD_ReduceOp op) {
  switch (dtype) {
    case PD_DTYPE_FLOAT16:
    case PD_DTYPE_BFLOAT16:
    case PD_DTYPE_FLOAT8_E4M3FN:
    case PD_DTYPE_FLOAT8_E5M2:
      return PD_DTYPE_FLOAT32;
    case PD_DTYPE_INT8:
    case PD_DTYPE_INT16:
    case PD_DTYPE_INT32:
    case PD_DTYPE_UINT8:
    case PD_DTYPE_UINT16:
    case PD_DTYPE_UINT32:
      return op == PD_REDUCE_MEAN ? PD_DTYPE_INT64 : dtype;
    default:
      return dtype;
  }
}

Tensor make_vector(Device& device, PD_DataType dtype, int64_t length) {
  return make_tensor(device, dtype, {&length, 1});
}

bool is_complex(PD_DataType dtype) {
  return dtype == PD_DTYPE_COMPLEX64 || dtype == PD_DTYPE_COMPLEX128;
}

// The real and imaginary parts of a complex vector, in turn.
Tensor as_reals(const Tensor& vector) {
  const int64_t length = 2 * vector.numel();
  return {vector.dtype() == PD_DTYPE_COMPLEX64 ? PD_DTYPE_FLOAT32 : PD_DTYPE_FLOAT64,
          {&length, 1},
          nullptr,
          length,
          vector.storage_ref(),
          vector.offset()};
}

// Calls an op that writes `out` in place. The handles are copies, as a kernel may change them.
void call_op(const char* name, Tensor out, std::vector<Tensor> inputs,
             Span<const PD_Attr> attrs = {}) {
  load_cpu_plugin_once();
  std::vector<Tensor*> handles;
  handles.reserve(inputs.size());
  for (Tensor& input : inputs) handles.push_back(&input);
  Tensor* const output = &out;
  const Tensors outputs(&output, 1);
  const PlaceLookup find_place = [](std::string_view place) -> Place& {
    return find_device(place);
  };
  Arena arena;
  const CallRequest request = request_for(find_op(name), nullptr, handles, attrs, outputs);
  run(bind(request, find_place, arena), Tensors(handles), outputs);
}

void divide_in_place(const Tensor& sum, int32_t divisor) {
  const Tensor scalar = make_tensor(device_of(*sum.place()), sum.dtype(), {});
  PD_Attr value{"value", PD_VALUE_INT, 0, {}};
  value.value.i = divisor;
  call_op("pdplug::fill", scalar, {scalar}, {&value, 1});
  call_op("pdplug::divide", sum, {sum, scalar});
}

// Fetches every rank's values, and combines them in the order of the ranks.
void gather_and_reduce(Communicator& communicator, Result result, const Tensor& dst,
                       const Tensor& src, PD_ReduceOp op) {
  const int64_t length = dst.numel();
  const Tensor all =
      make_vector(communicator.device, dst.dtype(), length * communicator.rank_count);
  result == Result::kWhole ? communicator.all_gather(all, src) : communicator.all_to_all(all, src);
  if (length == 0) return;
  const auto values_of = [&](int32_t rank) {
    return all.with_geometry(dst.dims(), nullptr,
                             all.offset() + rank * length * all.element_size());
  };
  const char* const name = op == PD_REDUCE_SUM       ? "pdplug::add"
                           : op == PD_REDUCE_PRODUCT ? "pdplug::multiply"
                           : op == PD_REDUCE_MIN     ? "pdplug::minimum"
                                                     : "pdplug::maximum";
  if (communicator.rank_count == 1) return copy(dst, all, Blocking::kNo);
  for (int32_t rank = 1; rank < communicator.rank_count; ++rank)
    call_op(name, dst, {rank == 1 ? values_of(0) : dst, values_of(rank)});
}

}  // namespace

void check_reduction(PD_DataType dtype, PD_ReduceOp op) {
  if (op < PD_REDUCE_SUM || op > PD_REDUCE_MEAN)
    fail(PD_ERROR_INVALID_ARGUMENT, "no reduction has the value ", static_cast<int64_t>(op));
  if (dtype == PD_DTYPE_BOOL && op == PD_REDUCE_MEAN)
    fail(PD_ERROR_INVALID_ARGUMENT, "bool has no mean");
  if (is_complex(dtype) && (op == PD_REDUCE_MIN || op == PD_REDUCE_MAX))
    fail(PD_ERROR_INVALID_ARGUMENT, dtype, " has no minimum or maximum");
}

void reduce(Communicator& communicator, Result result, const Tensor& dst, const Tensor& src,
            PD_ReduceOp op) {
  if (result == Result::kWhole ? communicator.try_all_reduce(dst, src, op)
                               : communicator.try_reduce_scatter(dst, src, op))
    return;
  if (const PD_DataType wide = accumulator_dtype(src.dtype(), op); wide != src.dtype()) {
    const Tensor wide_src = make_vector(communicator.device, wide, src.numel());
    const Tensor wide_dst =
        result == Result::kWhole ? wide_src : make_vector(communicator.device, wide, dst.numel());
    copy(wide_src, src, Blocking::kNo);
    reduce(communicator, result, wide_dst, wide_src, op);
    copy(dst, wide_dst, Blocking::kNo);
  } else if (is_complex(src.dtype()) && op != PD_REDUCE_PRODUCT) {
    reduce(communicator, result, as_reals(dst), as_reals(src), op);
  } else if (op == PD_REDUCE_MEAN) {
    reduce(communicator, result, dst, src, PD_REDUCE_SUM);
    divide_in_place(dst, communicator.rank_count);
  } else {
    gather_and_reduce(communicator, result, dst, src, op);
  }
}

}  // namespace pdplug::collectives
