// NumPy's .npy format, versions 1 to 3.
#pragma once

#include "files/stored_tensor.hpp"

namespace cli {

bool has_npy_magic(const ByteSource& source, uint64_t offset = 0);
StoredTensor parse_npy(const ByteSource& source);

bool npy_holds(PD_DataType dtype);

// The file that has `tensor`, and then any arrays that follow the first in `old`, which may be
// null.
FileContents npy_contents(const NamedTensor& tensor, const ByteSource* old);

}  // namespace cli
