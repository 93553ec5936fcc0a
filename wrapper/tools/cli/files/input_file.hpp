// A tensor in a file, named as on the command line.
#pragma once

#include <pdplug/tensor.hpp>

#include "files/stored_tensor.hpp"

namespace cli {

// Every failure names the file.
class InputFile {
 public:
  // Opens "PATH" or "PATH:NAME" and checks its header, but reads no data.
  explicit InputFile(const std::string& argument);

  const StoredTensor& stored() const { return stored_; }

  // A new host tensor. Column-major data is not moved: the tensor gets strides to match.
  pd::Tensor load() const;

 private:
  std::string path_;
  std::unique_ptr<ByteSource> source_;
  StoredTensor stored_;
};

}  // namespace cli
