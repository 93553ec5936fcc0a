// The file that an op's results go to.
#pragma once

#include <pdplug/tensor.hpp>

namespace cli {

enum class FileFormat { kNpy, kSafetensors };
std::optional<FileFormat> format_by_ending(std::string_view path);

// Every failure names the file.
class OutputFile {
 public:
  // Creates nothing, but fails now if it is plain that tensors of these names cannot be written.
  OutputFile(std::string path, FileFormat format, const std::vector<std::string>& names);

  // Fails if the format cannot hold `dtype`.
  void check_dtype(PD_DataType dtype) const;

  // Writes one row-major host tensor for each name, wholly or not at all. The other tensors of a
  // file that is there already are kept.
  void write(const std::vector<std::string>& names, const std::vector<pd::Tensor>& tensors) const;

 private:
  [[noreturn]] void refuse(const std::string& cause) const;

  std::string path_;
  FileFormat format_;
};

}  // namespace cli
