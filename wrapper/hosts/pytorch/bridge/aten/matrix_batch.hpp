// PyTorch broadcasts the dims before a matrix's two, where some of pdplug's ops take just one.
#pragma once

#include <ATen/ExpandUtils.h>
#include <c10/util/accumulate.h>

#include "mapping.hpp"

namespace bridge {

class MatrixBatch {
 public:
  // Both have at least two dims.
  MatrixBatch(const Tensor& x, const Tensor& y)
      : batch_(at::infer_size_dimvector(batch_of(x), batch_of(y))) {}

  // The matrices of the whole batch, in a tensor of three dims.
  Tensor merged(const Tensor& matrices) const {
    return matrices.expand(sizes_for(matrices))
        .reshape({c10::multiply_integers(batch_), matrices.size(-2), matrices.size(-1)});
  }
  Tensor split(const Tensor& merged) const { return reshaped(merged, sizes_for(merged)); }

 private:
  static IntArrayRef batch_of(const Tensor& x) { return x.sizes().slice(0, x.dim() - 2); }

  Dims sizes_for(const Tensor& matrices) const {
    Dims sizes = batch_;
    sizes.append({matrices.size(-2), matrices.size(-1)});
    return sizes;
  }

  Dims batch_;
};

}  // namespace bridge
