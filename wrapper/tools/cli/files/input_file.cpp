#include "files/input_file.hpp"

#include <sys/stat.h>

#include "common/text.hpp"
#include "files/file_source.hpp"
#include "files/npy.hpp"
#include "files/safetensors.hpp"
#include "files/safetensors_header.hpp"

namespace cli {
namespace {

bool is_file(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && !S_ISDIR(status.st_mode);
}

// Where the path ends. Paths and names may both hold ':', so the longest path that exists wins.
size_t path_length(const std::string& argument) {
  for (size_t end = argument.size(); end != 0 && end != std::string::npos;
       end = argument.rfind(':', end - 1)) {
    if (is_file(argument.substr(0, end))) return end;
  }
  constexpr std::string_view kBeforeName = ".safetensors:";
  const size_t found = argument.find(kBeforeName);
  return found == std::string::npos ? argument.size() : found + kBeforeName.size() - 1;
}

// A large model is several safetensors files, and a JSON index that holds no tensors itself.
void refuse_shard_index(const ByteSource& source, const std::optional<std::string>& name) {
  constexpr size_t kLargestIndex = size_t{64} << 20;
  if (source.size() > kLargestIndex) return;
  if (const auto shard = shard_in_index(source.peek(0, kLargestIndex), name.value_or("")))
    pd::fail(PD_ERROR_INVALID_ARGUMENT, "it is the index of a sharded model; name a shard, as in ",
             common::printable(*shard + ":" + name.value_or("NAME")));
}

// The content decides before the ending does, because download caches keep files without endings.
StoredTensor parse_any(const ByteSource& source, std::string_view path,
                       const std::optional<std::string>& name) {
  pd::require(source.size() > 0, "it is empty");
  if (!has_npy_magic(source)) {
    if (looks_like_safetensors(source)) return parse_safetensors(source, name);
    pd::require(!is_zip_archive(source),
                "it is a zip archive, as .npz files and PyTorch checkpoints are; save the tensor "
                "as .npy or .safetensors");
    pd::require(source.peek(0, 23) != "version https://git-lfs",
                "it is a Git LFS pointer; fetch the real file with 'git lfs pull'");
    refuse_shard_index(source, name);
    if (common::ends_with(path, ".safetensors")) return parse_safetensors(source, name);
    pd::require(common::ends_with(path, ".npy"), "it is neither an .npy nor a safetensors file");
  }
  pd::require(!name, "an .npy file holds one tensor with no name, so leave out :NAME");
  return parse_npy(source);
}

pd::Tensor allocate_for(const StoredTensor& stored) {
  std::vector<int64_t> strides;
  if (stored.column_major) {
    int64_t stride = 1;
    for (const int64_t dim : stored.shape) {
      strides.push_back(stride);
      stride *= std::max<int64_t>(dim, 1);
    }
  }
  return pd::Tensor(pd::checked(PD_NewTensorOn, nullptr, stored.dtype,
                                static_cast<int64_t>(stored.shape.size()), stored.shape.data(),
                                strides.empty() ? nullptr : strides.data()));
}

template <class Word, class Swap>
void swap_words(void* data, size_t bytes, Swap swap) {
  Word* words = static_cast<Word*>(data);
  for (size_t i = 0; i < bytes / sizeof(Word); ++i) words[i] = swap(words[i]);
}

// The two parts of a complex number each have their own byte order.
void swap_byte_order(void* data, size_t bytes, PD_DataType dtype) {
  const bool complex = dtype == PD_DTYPE_COMPLEX64 || dtype == PD_DTYPE_COMPLEX128;
  const size_t width = PD_DataTypeGetSize(dtype) / (complex ? 2 : 1);
  if (width == 2) swap_words<uint16_t>(data, bytes, [](auto x) { return __builtin_bswap16(x); });
  if (width == 4) swap_words<uint32_t>(data, bytes, [](auto x) { return __builtin_bswap32(x); });
  if (width == 8) swap_words<uint64_t>(data, bytes, [](auto x) { return __builtin_bswap64(x); });
}

[[noreturn]] void fail_to_read(const std::string& path, const pd::Error& cause) {
  pd::fail(cause.code(), "cannot read ", common::printable(path), ": ", cause.what());
}

}  // namespace

InputFile::InputFile(const std::string& argument) : path_(argument, 0, path_length(argument)) {
  std::optional<std::string> name;
  if (path_.size() < argument.size()) name = argument.substr(path_.size() + 1);
  try {
    source_ = std::make_unique<FileSource>(path_);
    stored_ = parse_any(*source_, path_, name);
  } catch (const pd::Error& error) {
    fail_to_read(path_, error);
  }
}

pd::Tensor InputFile::load() const {
  try {
    pd::Tensor tensor = allocate_for(stored_);
    const uint64_t bytes = byte_count(stored_.dtype, stored_.shape);
    void* data = const_cast<void*>(tensor.raw_data());
    source_->read(stored_.offset, data, bytes);
    if (stored_.big_endian) swap_byte_order(data, bytes, stored_.dtype);
    return tensor;
  } catch (const pd::Error& error) {
    fail_to_read(path_, error);
  }
}

}  // namespace cli
