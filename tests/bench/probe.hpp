// The kernel body that every ABI is timed on. It reads the dims and the data of three tensors and
// does next to nothing else, so the time is that of the call.
#pragma once

#include <cstdint>

inline void probe_body(const float* x, const int64_t* x_dims, const float* y, const int64_t* y_dims,
                       float* out, const int64_t* out_dims) {
  out[0] = x[0] + y[0] + static_cast<float>(x_dims[0] + y_dims[0] + out_dims[0]);
}
