#include "files/output_file.hpp"

#include <algorithm>
#include <numeric>

#include "files/atomic_file.hpp"
#include "files/npy.hpp"
#include "files/safetensors.hpp"
#include "text.hpp"

namespace cli {

std::optional<FileFormat> format_by_ending(std::string_view path) {
  if (ends_with(path, ".npy")) return FileFormat::kNpy;
  if (ends_with(path, ".safetensors")) return FileFormat::kSafetensors;
  return std::nullopt;
}

OutputFile::OutputFile(std::string path, FileFormat format, const std::vector<std::string>& names)
    : path_(std::move(path)), format_(format) {
  if (format_ == FileFormat::kNpy && names.size() > 1) {
    refuse("an .npy file holds one tensor, but the op gives " + join(names) +
           "; write a .safetensors file");
  }
  try {
    check_replaceable(path_);
  } catch (const std::runtime_error& error) {
    refuse(error.what());
  }
}

void OutputFile::check_dtype(PD_DataType dtype) const {
  const std::string name = PD_DataTypeGetName(dtype);
  if (format_ == FileFormat::kNpy && !npy_holds(dtype))
    refuse("the .npy format has no " + name + "; write a .safetensors file");
  if (format_ == FileFormat::kSafetensors && !safetensors_holds(dtype))
    refuse("the safetensors format has no " + name + "; write an .npy file");
}

void OutputFile::write(const std::vector<std::string>& names,
                       const std::vector<pd::Tensor>& tensors) const {
  for (const pd::Tensor& tensor : tensors) check_dtype(tensor.dtype());
  // With the widest elements first, every tensor is aligned without padding.
  std::vector<size_t> order(tensors.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) {
    return PD_DataTypeGetSize(tensors[a].dtype()) > PD_DataTypeGetSize(tensors[b].dtype());
  });
  try {
    std::vector<NamedShape> shapes;
    std::vector<std::string_view> pieces;
    for (const size_t i : order) {
      shapes.push_back({names[i], tensors[i].dtype(), tensors[i].shape().to_vector()});
      pieces.emplace_back(static_cast<const char*>(tensors[i].raw_data()),
                          byte_count(shapes.back().dtype, shapes.back().shape));
    }
    const std::string header = format_ == FileFormat::kNpy
                                   ? npy_header(shapes[0].dtype, shapes[0].shape)
                                   : safetensors_header(shapes);
    pieces.insert(pieces.begin(), header);
    write_atomically(path_, pieces);
  } catch (const std::runtime_error& error) {
    refuse(error.what());
  }
}

void OutputFile::refuse(const std::string& cause) const {
  pd::fail(PD_ERROR_INVALID_ARGUMENT, "cannot write ", printable(path_), ": ", cause);
}

}  // namespace cli
