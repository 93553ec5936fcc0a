#include "files/output_file.hpp"

#include <memory>

#include "common/text.hpp"
#include "files/atomic_file.hpp"
#include "files/file_source.hpp"
#include "files/npy.hpp"
#include "files/safetensors.hpp"

namespace cli {
namespace {

// The file at `path`, or null if there is none or it is no file of tensors. Fails if it may hold
// tensors that a file of `format` could not keep.
std::unique_ptr<FileSource> open_old_tensors(const std::string& path, FileFormat format) try {
  if (access(path.c_str(), F_OK) != 0) return nullptr;
  auto file = std::make_unique<FileSource>(path);
  const bool is_npy = has_npy_magic(*file);
  const bool is_safetensors = !is_npy && looks_like_safetensors(*file);
  if (!is_npy && !is_safetensors && !is_zip_archive(*file)) return nullptr;
  pd::require(format == FileFormat::kNpy ? is_npy : is_safetensors,
              "it is in another format than its ending says");
  if (is_npy) parse_npy(*file);
  if (is_safetensors) check_safetensors(*file);
  return file;
} catch (const pd::Error& error) {
  pd::fail(error.code(), "what it holds would be lost (", error.what(),
           "); remove it, or write to another file");
}

}  // namespace

std::optional<FileFormat> format_by_ending(std::string_view path) {
  if (common::ends_with(path, ".npy")) return FileFormat::kNpy;
  if (common::ends_with(path, ".safetensors")) return FileFormat::kSafetensors;
  return std::nullopt;
}

OutputFile::OutputFile(std::string path, FileFormat format, const std::vector<std::string>& names)
    : path_(std::move(path)), format_(format) {
  if (format_ == FileFormat::kNpy && names.size() > 1) {
    refuse("an .npy file holds one tensor, but the op gives " + common::join(names) +
           "; write a .safetensors file");
  }
  try {
    check_replaceable(path_);
    open_old_tensors(path_, format_);  // for its checks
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
  std::vector<NamedTensor> named;
  for (size_t i = 0; i < tensors.size(); ++i) {
    const std::vector<int64_t> shape = tensors[i].shape().to_vector();
    const std::string_view data(static_cast<const char*>(tensors[i].raw_data()),
                                byte_count(tensors[i].dtype(), shape));
    named.push_back({names[i], tensors[i].dtype(), shape, data});
  }
  try {
    const std::unique_ptr<FileSource> old = open_old_tensors(path_, format_);
    FileContents contents = format_ == FileFormat::kNpy ? npy_contents(named[0], old.get())
                                                        : safetensors_contents(named, old.get());
    contents.data.insert(contents.data.begin(), Piece(contents.header));
    write_atomically(path_, contents.data, [&] {
      pd::require(!old || old->is_unchanged_at(path_), "another program has changed it meanwhile");
    });
  } catch (const std::runtime_error& error) {
    refuse(error.what());
  }
}

void OutputFile::refuse(const std::string& cause) const {
  pd::fail(PD_ERROR_INVALID_ARGUMENT, "cannot write ", common::printable(path_), ": ", cause);
}

}  // namespace cli
