// The families of functions.hpp, and `where`, as operations for the map kernels.
#include "cuda/functions.hpp"
#include "cuda/launch.cuh"
#include "cuda/loops.hpp"
#include "cuda/run.hpp"
#include "cuda/values.hpp"

namespace pd::cuda {

template <int Size, class Family>
struct FamilyOperation {
  using Out = Word<Family::kGivesBool ? 1 : Size>;
  using In = Word<Size>;
  static constexpr int kInputs = Family::kInputs;

  PD_DataType dtype;
  Family family;

  template <int Count>
  PD_HOST_DEVICE void operator()(Out (&out)[Count], const In (&in)[kInputs][Count]) const {
    visit_computed<Size>(dtype,
                         [&](auto type) { compute<typename decltype(type)::type>(out, in); });
  }

  template <class T, int Count>
  PD_HOST_DEVICE void compute(Out (&out)[Count], const In (&in)[kInputs][Count]) const {
    T first[Count];
    T last[Count];
    PD_UNROLL
    for (int i = 0; i < Count; ++i) {
      first[i] = decode<T>(in[0][i], dtype);
      last[i] = decode<T>(in[kInputs - 1][i], dtype);
    }
    std::conditional_t<Family::kGivesBool, bool, T> results[Count] = {};
    family.template choose<T>([&](auto function) {
      PD_UNROLL
      for (int i = 0; i < Count; ++i) results[i] = call(function, first[i], last[i]);
    });
    PD_UNROLL
    for (int i = 0; i < Count; ++i) out[i] = encode<Out>(results[i], dtype);
  }

  template <class Function, class T>
  PD_HOST_DEVICE static auto call(const Function& function, T first, [[maybe_unused]] T last) {
    if constexpr (kInputs == 1) {
      return function(first);
    } else {
      return function(first, last);
    }
  }
};

template <int Size>
constexpr bool kPadsWithOnes<FamilyOperation<Size, Binary>> = true;

template <int Size>
struct WhereOperation {
  using Out = Word<Size>;
  using In = Word<Size>;
  static constexpr int kInputs = 3;

  template <int Count>
  PD_HOST_DEVICE void operator()(Out (&out)[Count], const In (&in)[kInputs][Count]) const {
    PD_UNROLL
    for (int i = 0; i < Count; ++i) {
      uint8_t condition = 0;
      ::memcpy(&condition, &in[0][i], 1);
      out[i] = plugins::Where{}(condition != 0, in[1][i], in[2][i]);
    }
  }
};

template <int Size>
constexpr bool kFirstIsBool<WhereOperation<Size>> = true;

namespace {

template <class Operation, int N>
void queue_map(const Operation& operation, const Loop<N>& loop, cudaStream_t stream) {
  for_each_piece(loop, [&](const Loop<N>& piece) { run_map(operation, piece, LaunchOn{stream}); });
}

template <int Size, class Family>
PD_HOST_DEVICE bool has_branch(const Family& family, PD_DataType dtype) {
  bool found = false;
  visit_computed<Size>(dtype, [&](auto type) {
    found = family.template choose<typename decltype(type)::type>([](auto) {});
  });
  return found;
}

template <class Family, int N>
void queue_family(const Family& family, const Loop<N>& loop, cudaStream_t stream) {
  const PD_DataType dtype = loop.operands[1].dtype;
  const auto queue = [&](auto size) {
    constexpr int kSize = decltype(size)::value;
    if (!has_branch<kSize>(family, dtype))
      fail(PD_ERROR_UNSUPPORTED, "the CUDA kernel has no branch for this op in ", dtype);
    queue_map(FamilyOperation<kSize, Family>{dtype, family}, loop, stream);
  };
  visit_size(dtype, queue, OrderedSizes{});
}

}  // namespace

void queue_function(const Unary& function, const Loop<2>& loop, cudaStream_t stream) {
  queue_family(function, loop, stream);
}

void queue_function(const Binary& function, const Loop<3>& loop, cudaStream_t stream) {
  queue_family(function, loop, stream);
}

void queue_function(const Comparison& function, const Loop<3>& loop, cudaStream_t stream) {
  queue_family(function, loop, stream);
}

void queue_where(const Loop<4>& loop, cudaStream_t stream) {
  visit_size(loop.operands[0].dtype,
             [&](auto size) { queue_map(WhereOperation<decltype(size)::value>{}, loop, stream); });
}

}  // namespace pd::cuda
