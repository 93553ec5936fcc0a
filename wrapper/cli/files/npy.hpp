// NumPy's .npy format, versions 1 to 3.
#pragma once

#include "files/stored_tensor.hpp"

namespace cli {

bool has_npy_magic(const ByteSource& source, uint64_t offset = 0);
StoredTensor parse_npy(const ByteSource& source);

bool npy_holds(PD_DataType dtype);

// Everything that comes before the row-major data.
std::string npy_header(PD_DataType dtype, const std::vector<int64_t>& shape);

}  // namespace cli
