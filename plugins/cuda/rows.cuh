// A row that a group of threads passes over several times: for softmax and layer_norm.
//
// threadIdx.x runs along the row and threadIdx.y across rows. Both kinds of row offer:
//   visit(f)        f(value) for each of the thread's elements
//   store(out, f)   f(values, column) on runs of neighbours, which it changes before they are
//   stored
#pragma once

#include "cuda/layer_plan.hpp"
#include "cuda/status.hpp"
#include "cuda/words.hpp"

namespace pd::cuda {

template <class T>
using RealFor = std::conditional_t<std::is_same_v<T, double>, double, float>;

template <int Lanes, class T, class Real>
__device__ void load_as(Real* values, const T* source) {
  T raw[Lanes];
  load_vector<Lanes>(raw, source);
  PD_UNROLL
  for (int lane = 0; lane < Lanes; ++lane) values[lane] = convert<Real>(raw[lane]);
}

template <int Lanes, class T, class Real>
__device__ void store_as(T* target, const Real* values) {
  T raw[Lanes];
  PD_UNROLL
  for (int lane = 0; lane < Lanes; ++lane) raw[lane] = convert<T>(values[lane]);
  store_vector<Lanes>(target, raw);
}

// Combines one value from each of the row's threads, and gives them all the result. Every thread of
// the block must call it.
template <class Real, class Combine>
__device__ Real across_row(Real value, Real identity, Combine combine) {
  const auto across_warp = [&](Real own, unsigned width) {
    PD_UNROLL
    for (unsigned distance = 16; distance > 0; distance /= 2) {
      if (distance < width) own = combine(own, __shfl_xor_sync(0xffffffff, own, distance));
    }
    return own;
  };
  value = across_warp(value, blockDim.x);
  if (blockDim.x <= 32) return value;
  __shared__ Real per_warp[32];
  const unsigned lane = threadIdx.x % 32;
  __syncthreads();  // the last reduction may still be being read
  if (lane == 0) per_warp[threadIdx.x / 32] = value;
  __syncthreads();
  return across_warp(lane < blockDim.x / 32 ? per_warp[lane] : identity, 32);
}

template <class Real>
__device__ Real row_sum(Real value) {
  return across_row(value, Real{0}, [](Real a, Real b) { return a + b; });
}

template <class T, int Lanes, int PerThread>
class RegisterRow {
 public:
  using Real = RealFor<T>;
  static constexpr bool kInRegisters = true;
  static constexpr int kMaxThreads = sizeof(T) == 8 ? 512 : 1024;

  // Every load is issued before the first value is used, so that they are all in flight together.
  __device__ RegisterRow(const T* data, int64_t length) : length_(static_cast<int>(length)) {
    Access<Lanes * sizeof(T)> raw[kRuns] = {};
    PD_UNROLL
    for (int i = 0; i < kRuns; ++i) {
      if (column_of(i) < length_)
        raw[i] = *reinterpret_cast<const Access<Lanes * sizeof(T)>*>(data + column_of(i));
    }
    PD_UNROLL
    for (int i = 0; i < kRuns; ++i) {
      T run[Lanes];
      ::memcpy(run, &raw[i], sizeof run);
      PD_UNROLL
      for (int lane = 0; lane < Lanes; ++lane) values_[i][lane] = convert<Real>(run[lane]);
    }
  }

  // Here `f` may take its value by reference, to keep a result for the next pass.
  template <class F>
  __device__ void visit(F f) {
    for_each_run([&](Real(&run)[Lanes], int) {
      PD_UNROLL
      for (int lane = 0; lane < Lanes; ++lane) f(run[lane]);
    });
  }

  template <class F>
  __device__ void store(T* out, F f) {
    for_each_run([&](Real(&run)[Lanes], int column) {
      f(run, column);
      store_as<Lanes>(out + column, run);
    });
  }

 private:
  static constexpr int kRuns = PerThread / Lanes;
  __device__ static int column_of(int run) { return (run * blockDim.x + threadIdx.x) * Lanes; }

  template <class F>
  __device__ void for_each_run(F f) {
    PD_UNROLL
    for (int i = 0; i < kRuns; ++i) {
      if (column_of(i) < length_) f(values_[i], column_of(i));
    }
  }

  int length_;
  Real values_[kRuns][Lanes];
};

// Read again for each pass: by vectors from its first aligned element, and singly at the two ends.
template <class T>
class StreamedRow {
 public:
  using Real = RealFor<T>;
  static constexpr bool kInRegisters = false;
  static constexpr int kMaxThreads = sizeof(T) == 8 ? 512 : 1024;

  __device__ StreamedRow(const T* data, int64_t length) : data_(data), length_(length) {}

  template <class F>
  __device__ void visit(F f) {
    for_each_run(true, [&](auto& run, int64_t) {
      PD_UNROLL
      for (Real& value : run) f(value);
    });
  }

  template <class F>
  __device__ void store(T* out, F f) {
    for_each_run(offset_in_vector(out) == offset_in_vector(data_), [&](auto& run, int64_t column) {
      f(run, column);
      store_as<sizeof run / sizeof(Real)>(out + column, run);
    });
  }

 private:
  static constexpr int kLanes = lanes_for(sizeof(T));
  __device__ static int offset_in_vector(const T* data) {
    return reinterpret_cast<uintptr_t>(data) / sizeof(T) % kLanes;
  }

  template <int Lanes, class F>
  __device__ void sweep(int64_t begin, int64_t end, F f) const {
#pragma unroll 2
    for (int64_t column = begin + threadIdx.x * Lanes; column < end; column += blockDim.x * Lanes) {
      Real run[Lanes];
      load_as<Lanes>(run, data_ + column);
      f(run, column);
    }
  }

  template <class F>
  __device__ void for_each_run(bool vectors, F f) const {
    const int64_t begin = vectors ? (kLanes - offset_in_vector(data_)) % kLanes : length_;
    const int64_t end = begin + (length_ - begin) / kLanes * kLanes;
    sweep<1>(0, begin, f);
    sweep<kLanes>(begin, end, f);
    sweep<1>(end, length_, f);
  }

  const T* data_;
  int64_t length_;
};

// A thread past the last row gets an empty one, so that it still takes part in its warp's shuffles.
template <class Row, class T, class Body>
__global__ void __launch_bounds__(Row::kMaxThreads)
    run_row_kernel(const T* x, T* out, int64_t first_row, int64_t rows, int64_t length, Body body) {
  const int64_t index = first_row + int64_t{blockIdx.x} * blockDim.y + threadIdx.y;
  Row row(x + index * length, index < rows ? length : 0);
  body(row, out + index * length, index < rows ? index : -1);
}

inline bool vector_aligned(const void* data) {
  return reinterpret_cast<uintptr_t>(data) % kVectorBytes == 0;
}

// Runs `body(row, its output, its index or -1)` on each row. `others_aligned` speaks for whatever
// else the body reads by column.
template <class T, class Body>
void queue_rows(const T* x, T* out, int64_t rows, int64_t length, bool others_aligned,
                const Body& body, cudaStream_t stream) {
  const RowPlan plan =
      plan_rows(length, sizeof(T), others_aligned && vector_aligned(x) && vector_aligned(out));
  const auto queue = [&](auto row_type) {
    const int64_t per_launch = kMaxLaunchExtent * plan.rows_per_block;
    for (int64_t first = 0; first < rows; first += per_launch) {
      const auto blocks = static_cast<unsigned>(
          ceil_div<int64_t>(std::min(rows - first, per_launch), plan.rows_per_block));
      run_row_kernel<typename decltype(row_type)::type>
          <<<blocks, dim3(plan.threads_per_row, plan.rows_per_block), 0, stream>>>(
              x, out, first, rows, length, body);
      check_launch();
    }
  };
  constexpr int kLanes = lanes_for(sizeof(T));
  switch (plan.kind) {
    case RowPlan::Kind::kVectors16:
      return queue(Type<RegisterRow<T, kLanes, 16>>{});
    case RowPlan::Kind::kVectors32:
      return queue(Type<RegisterRow<T, kLanes, sizeof(T) < 8 ? 32 : 16>>{});
    case RowPlan::Kind::kElements8:
      return queue(Type<RegisterRow<T, 1, 8>>{});
    case RowPlan::Kind::kStreamed:
      return queue(Type<StreamedRow<T>>{});
  }
}

}  // namespace pd::cuda
