// Arithmetic on the views that lie between the calls of a pattern. Nothing here reads values.
#pragma once

#include "program/buffer.hpp"

namespace pdplug {

// Each element of `written` was computed from the element of `source` at the same index, after
// broadcasting. Gives the view of `source` that corresponds in that way to `view`, which is another
// view of the memory of `written`. Gives nothing if `view` reaches outside `written`, or if no
// strides can describe the result.
std::optional<Tensor> pull_back(const Tensor& view, const Tensor& written, const Tensor& source);

// The same for whole rows, where a row is the last dim: each row of `written` was computed from one
// of `source`. The result has the leading dims of `view`, and the last dim of `source`.
std::optional<Tensor> pull_back_rows(const Tensor& view, const Tensor& written,
                                     const Tensor& source);

// The same for the right-hand factor of a matrix product, all of which goes into each row.
std::optional<Tensor> pull_back_matrices(const Tensor& view, const Tensor& written,
                                         const Tensor& source);

// The same elements in the same row-major order, with other dims.
std::optional<Tensor> reshaped(const Tensor& tensor, Dims dims);

// Whether the tensor is broadcast along its last dim, or has one element there.
bool has_uniform_rows(const Tensor& tensor);
// Whether it is broadcast along any dim.
bool is_broadcast(const Tensor& tensor);

// With its last two dims swapped. The rank must be at least 2.
Tensor transposed(const Tensor& tensor);

// Half 0 or 1 of the last dim, which must be even; and the tensor of which `part` is that half.
Tensor half_of(const Tensor& whole, int half);
std::optional<Tensor> whole_of(const Tensor& part, int half);

// [..., heads, m, n] as [..., heads / run, run, m, n]; and the first head of each such run.
Tensor heads_in_runs(const Tensor& tensor, int64_t run);
Tensor first_of_each_run(const Tensor& runs);

// Undoes broadcasting: a broadcast dim gets the size 1, and leading dims of 1 are dropped. The last
// dim stays as it is.
Tensor compacted(const Tensor& tensor);

}  // namespace pdplug
