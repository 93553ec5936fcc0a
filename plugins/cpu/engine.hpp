// Elementwise work on host memory, with SIMD and threads.
//
// Every loop must be simplified and not empty, with known dtypes and pointers aligned to their
// element type. The output must not overlap itself or an input, except that it may be exactly an
// input: the same data, strides and element size. No byte outside the addressed elements is
// written. A vector load may take in the gaps of an input, but nothing before its first byte or
// past its last. Calls borrow the memory, finish before they return, and may come from several
// threads. They use about 160 KiB of stack, and allocate only when they start the pool's threads.
#ifndef PDPLUG_PLUGINS_CPU_ENGINE_HPP
#define PDPLUG_PLUGINS_CPU_ENGINE_HPP

#include "common/loop.hpp"
#include "cpu/target.hpp"

namespace pd::plugins::host {

// out = pd::convert(in), for any two dtypes. Equal dtypes copy bits. A fill is a source whose
// strides are all 0.
void copy(const Loop<2>& loop);

inline void fill(const Loop<1>& loop, const Element& value) {
  Loop<2> repeated;
  repeated.rank = loop.rank;
  repeated.operands[0] = loop.operands[0];
  repeated.operands[1] = {const_cast<unsigned char*>(value.bytes), loop.operands[0].dtype};
  for (int d = 0; d < loop.rank; ++d) {
    repeated.dims[d] = loop.dims[d];
    repeated.strides[0][d] = loop.strides[0][d];
    repeated.strides[1][d] = 0;
  }
  copy(repeated);
}

// out = op(a, b), where all three have one dtype. A broadcast is a stride of 0.
void binary(BinaryOp op, const Loop<3>& loop);

// The same on one of supported_targets(), where the other calls use default_target().
void copy(const Loop<2>& loop, Target target);
void binary(BinaryOp op, const Loop<3>& loop, Target target);

// Computes `count` dense elements of operands[0] from the other operands, one of which it may be.
// It runs on several threads at once, and must not throw.
using RowFunction = void (*)(const void* context, void* const* operands, int64_t count);

struct RowKernel {
  RowFunction run = nullptr;
  const void* context = nullptr;
};

// Any other elementwise op, for N from 2 to 4.
template <int N>
void map(const Loop<N>& loop, RowKernel kernel);

}  // namespace pd::plugins::host

#endif
