// The safetensors format.
#pragma once

#include <optional>

#include "files/stored_tensor.hpp"

namespace cli {

// The format has no magic number, so this looks for a length and then a JSON object.
bool looks_like_safetensors(const ByteSource& source);

// Checks the whole header.
void check_safetensors(const ByteSource& source);

// Checks the whole header, and finds the tensor called `name`, or with no name the only tensor.
StoredTensor parse_safetensors(const ByteSource& source, const std::optional<std::string>& name);

bool safetensors_holds(PD_DataType dtype);

// Returns the contents of a file that holds `tensors`, and those tensors of `old` that have other
// names. `old` may be null, and otherwise has passed check_safetensors. Its data is not read yet.
FileContents safetensors_contents(const std::vector<NamedTensor>& tensors, const ByteSource* old);

}  // namespace cli
