// NumPy's .npy format, versions 1 to 3.
#pragma once

#include "files/stored_tensor.hpp"

namespace cli {

bool has_npy_magic(const ByteSource& source, uint64_t offset = 0);
StoredTensor parse_npy(const ByteSource& source);

bool npy_holds(PD_DataType dtype);

// Returns the contents of a file that holds `tensor`. If `old` is not null, the arrays after its
// first one are kept, and follow `tensor`.
FileContents npy_contents(const NamedTensor& tensor, const ByteSource* old);

}  // namespace cli
