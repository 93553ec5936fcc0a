// The elementwise kernels, as what one thread of one block does. For host and device.
#pragma once

#include "cuda/plan.hpp"

namespace pd::cuda {

// For an operation whose first input is bool, whatever its In. The byte comes first in the word.
template <class Operation>
constexpr bool kFirstIsBool = false;

// For an operation that takes a zero for a fault. Items past the end then read as ones.
template <class Operation>
constexpr bool kPadsWithOnes = false;

template <class Operation>
struct MapKernel {
  using Out = typename Operation::Out;
  using In = typename Operation::In;
  using Shared = void;
  static constexpr int kInputs = Operation::kInputs;
  static constexpr int kRows = kInputs > 0 ? kInputs : 1;

  Operation operation;
  MapPlan<kInputs + 1> plan;

  PD_HOST_DEVICE Out* output() const { return static_cast<Out*>(plan.data[0]); }
  PD_HOST_DEVICE const In* input(int k) const { return static_cast<const In*>(plan.data[k + 1]); }

  // A thread's items are a block's width apart, so that a warp's accesses are always neighbours.
  template <int Count>
  PD_HOST_DEVICE void locate(uint32_t block, uint32_t thread, bool (&inside)[Count],
                             Offsets<kInputs + 1> (&offsets)[Count]) const {
    uint32_t index[Count];
    PD_UNROLL
    for (int i = 0; i < Count; ++i) {
      index[i] = (block * Count + i) * kThreads + thread;
      inside[i] = index[i] < plan.count;
    }
    plan.indexer.locate(index, offsets);
  }

  template <int Count>
  PD_HOST_DEVICE static void pad([[maybe_unused]] In (&values)[Count]) {
    if constexpr (kPadsWithOnes<Operation>) {
      PD_UNROLL
      for (int i = 0; i < Count; ++i) values[i] = 1;
    }
  }

  PD_HOST_DEVICE const uint8_t* bools() const { return static_cast<const uint8_t*>(plan.data[1]); }
};

// For an output with aligned rows: 16 bytes an access, for each input too where it allows that.
template <class Operation>
struct RowsKernel : MapKernel<Operation> {
  using Base = MapKernel<Operation>;
  using Base::kInputs, Base::plan;
  using typename Base::In, typename Base::Out;
  static constexpr int kLanes = lanes_for(sizeof(Out) > sizeof(In) ? sizeof(Out) : sizeof(In));
  // Enough loads in flight to keep the memory busy. A narrow input needs more of them.
  static constexpr int kPerThread = sizeof(In) * 4 <= sizeof(Out) ? 4 : (kLanes == 16 ? 1 : 2);

  PD_HOST_DEVICE void operator()(uint32_t block, uint32_t thread) const {
    bool inside[kPerThread];
    Offsets<kInputs + 1> offsets[kPerThread];
    this->locate(block, thread, inside, offsets);

    In in[Base::kRows][kPerThread * kLanes] = {};
    PD_UNROLL
    for (int k = 0; k < kInputs; ++k) {
      Base::pad(in[k]);
      PD_UNROLL
      for (int i = 0; i < kPerThread; ++i) {
        if (inside[i]) load(&in[k][i * kLanes], k, offsets[i].of[k + 1]);
      }
    }
    Out out[kPerThread * kLanes];
    this->operation(out, in);
    PD_UNROLL
    for (int i = 0; i < kPerThread; ++i) {
      if (inside[i]) store_vector<kLanes>(this->output() + offsets[i].of[0], &out[i * kLanes]);
    }
  }

  PD_HOST_DEVICE void load(In* values, int k, int32_t offset) const {
    if constexpr (kFirstIsBool<Operation>) {
      if (k == 0) {
        uint8_t bytes[kLanes];
        load_from(this->bools(), bytes, k, offset);
        PD_UNROLL
        for (int lane = 0; lane < kLanes; ++lane) ::memcpy(&values[lane], &bytes[lane], 1);
        return;
      }
    }
    load_from(this->input(k), values, k, offset);
  }

  template <class T>
  PD_HOST_DEVICE void load_from(const T* input, T* values, int k, int32_t offset) const {
    if (plan.is_vector[k + 1]) return load_vector<kLanes>(values, input + offset);
    PD_UNROLL
    for (int lane = 0; lane < kLanes; ++lane)
      values[lane] = load_one(input + (offset + lane * plan.lane_stride.of[k + 1]));
  }
};

// For any strides: an element an access.
template <class Operation>
struct ElementsKernel : MapKernel<Operation> {
  using Base = MapKernel<Operation>;
  using Base::kInputs;
  using typename Base::In, typename Base::Out;
  static constexpr int kPerThread = 4;

  PD_HOST_DEVICE void operator()(uint32_t block, uint32_t thread) const {
    bool inside[kPerThread];
    Offsets<kInputs + 1> offsets[kPerThread];
    this->locate(block, thread, inside, offsets);

    In in[Base::kRows][kPerThread] = {};
    PD_UNROLL
    for (int k = 0; k < kInputs; ++k) {
      Base::pad(in[k]);
      PD_UNROLL
      for (int i = 0; i < kPerThread; ++i) {
        if (kFirstIsBool<Operation> && k == 0) {
          if (inside[i]) ::memcpy(&in[k][i], this->bools() + offsets[i].of[k + 1], 1);
        } else if (inside[i]) {
          in[k][i] = load_one(this->input(k) + offsets[i].of[k + 1]);
        }
      }
    }
    Out out[kPerThread];
    this->operation(out, in);
    PD_UNROLL
    for (int i = 0; i < kPerThread; ++i) {
      if (inside[i]) store_one(this->output() + offsets[i].of[0], out[i]);
    }
  }
};

}  // namespace pd::cuda
