// The safetensors format.
#pragma once

#include <optional>

#include "files/stored_tensor.hpp"

namespace cli {

// The format has no magic number, so this looks for a length and then a JSON object.
bool looks_like_safetensors(const ByteSource& source);

// Checks the whole header, and finds the tensor called `name`, or else the only one.
StoredTensor parse_safetensors(const ByteSource& source, const std::optional<std::string>& name);

bool safetensors_holds(PD_DataType dtype);

struct NamedShape {
  std::string name;
  PD_DataType dtype;
  std::vector<int64_t> shape;
};

// Everything that comes before the row-major data of `tensors`, which follows in the same order.
std::string safetensors_header(const std::vector<NamedShape>& tensors);

}  // namespace cli
