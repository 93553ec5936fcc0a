// The targets for the command's .npy and safetensors readers. The input is a file.
#include <pdplug/error.hpp>

#include <sys/mman.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "common/descriptor.hpp"
#include "files/input_file.hpp"
#include "files/npy.hpp"
#include "files/safetensors.hpp"
#include "fuzz.hpp"

namespace fuzz {
namespace {

using Name = std::optional<std::string>;

class FileInMemory final : public cli::ByteSource {
 public:
  explicit FileInMemory(std::string_view bytes) : bytes_(bytes) {}
  uint64_t size() const override { return bytes_.size(); }
  void read(uint64_t offset, void* into, size_t count) const override {
    FUZZ_CHECK(Wide{offset} + count <= size());
    bytes_.copy(static_cast<char*>(into), count, offset);
  }

 private:
  std::string_view bytes_;
};

// Nothing, if the file is refused. The reason must be one short line, whatever the file holds.
template <class Parse>
std::optional<cli::StoredTensor> unless_refused(const Parse& parse) {
  try {
    return parse();
  } catch (const pd::Error& error) {
    const std::string_view reason = error.what();
    FUZZ_CHECK(error.code() != PD_ERROR_NONE && error.code() != PD_ERROR_INTERNAL);
    FUZZ_CHECK(!reason.empty() && reason.size() < 16384);
    FUZZ_CHECK(std::none_of(reason.begin(), reason.end(), [](uint8_t byte) { return byte < ' '; }));
    return std::nullopt;
  }
}

// The values that the header promises, row-major and little-endian, straight from the file's bytes.
std::string promised_values(std::string_view file, const cli::StoredTensor& stored) {
  const size_t rank = stored.shape.size();
  const size_t size = PD_DataTypeGetSize(stored.dtype);
  FUZZ_CHECK(size > 0 && rank <= PD_MAX_RANK && stored.offset <= file.size());
  if (std::count(stored.shape.begin(), stored.shape.end(), 0) > 0) return "";
  std::vector<int64_t> strides(rank);
  int64_t count = 1;
  for (size_t i = 0; i < rank; ++i) {
    const size_t axis = stored.column_major ? i : rank - 1 - i;
    FUZZ_CHECK(stored.shape[axis] > 0);
    FUZZ_CHECK(Wide{count} * stored.shape[axis] <= (file.size() - stored.offset) / size);
    strides[axis] = std::exchange(count, count * stored.shape[axis]);
  }
  FUZZ_CHECK(stored.offset + count * size <= file.size());
  std::string values;
  for (int64_t i = 0; i < count; ++i)
    values +=
        file.substr(stored.offset + position_of(i, stored.shape, strides.data()) * size, size);
  const bool complex = stored.dtype == PD_DTYPE_COMPLEX64 || stored.dtype == PD_DTYPE_COMPLEX128;
  const size_t word = complex ? size / 2 : size;
  for (size_t at = 0; stored.big_endian && at < values.size(); at += word)
    std::reverse(values.data() + at, values.data() + at + word);
  return values;
}

// Reads the file as the command does, from a descriptor.
void check_loads_as(std::string_view file, const Name& name, const cli::StoredTensor& expected,
                    const std::string& values) {
  const common::Descriptor memory(memfd_create("fuzz", 0));
  FUZZ_CHECK(write(memory.get(), file.data(), file.size()) == static_cast<ssize_t>(file.size()));
  const std::string path = "/proc/self/fd/" + std::to_string(memory.get());
  const pd::Tensor tensor = cli::InputFile(name ? path + ":" + *name : path).load();
  FUZZ_CHECK(tensor.dtype() == expected.dtype && tensor.shape().to_vector() == expected.shape);
  const size_t size = PD_DataTypeGetSize(expected.dtype);
  const std::vector<int64_t> strides = tensor.strides().to_vector();
  const auto* data = static_cast<const char*>(tensor.raw_data());
  std::string loaded;
  for (int64_t i = 0; i < tensor.size(); ++i)
    loaded.append(data + position_of(i, expected.shape, strides.data()) * size, size);
  FUZZ_CHECK(loaded == values);
}

// What was read must survive a write and a second read, in each format that has its dtype.
void check_accepted(std::string_view file, const Name& name, const cli::StoredTensor& stored) {
  const std::string values = promised_values(file, stored);
  // Any other file needs its ending to be recognised, and this one has no name.
  if (cli::has_npy_magic(FileInMemory(file)) || cli::looks_like_safetensors(FileInMemory(file)))
    check_loads_as(file, name, stored, values);
  const cli::NamedTensor tensor{name.value_or("x"), stored.dtype, stored.shape, values};
  if (cli::npy_holds(stored.dtype))
    check_loads_as(cli::npy_contents(tensor, nullptr).header + values, {}, stored, values);
  if (cli::safetensors_holds(stored.dtype)) {
    const std::string header = cli::safetensors_contents({tensor}, nullptr).header;
    check_loads_as(header + values, name, stored, values);
  }
}

}  // namespace

void npy(std::string_view input) {
  const auto stored = unless_refused([&] { return cli::parse_npy(FileInMemory(input)); });
  if (stored) check_accepted(input, {}, *stored);
}

// The reader follows the JSON parser's events. Here its results are compared with the whole tree.
void safetensors(std::string_view input) {
  const FileInMemory file(input);
  const auto find = [&](const Name& name) {
    return unless_refused([&] { return cli::parse_safetensors(file, name); });
  };
  const auto only = find({});
  uint64_t length = 0;
  input.copy(reinterpret_cast<char*>(&length), sizeof length);
  const std::string_view text = input.substr(std::min(input.size(), sizeof length), length);
  nlohmann::json header = nlohmann::json::parse(text.begin(), text.end(), nullptr, false);
  // That parser takes a NUL for the end and passes over a byte order mark. JSON allows neither.
  if (!header.is_object() || text.find('\0') != std::string_view::npos || text[0] == '\xef') {
    FUZZ_CHECK(!only);
    return;
  }
  header.erase("__metadata__");
  FUZZ_CHECK(!only || header.size() == 1);
  if (only) check_accepted(input, {}, *only);

  int names_left = 3;  // each takes a parse of the whole header
  for (auto entry = header.begin(); entry != header.end() && names_left-- > 0; ++entry) {
    const std::string& name = entry.key();
    if (names_left == 2 && !header.contains(name + "x")) FUZZ_CHECK(!find(name + "x"));
    const auto stored = find(name);
    FUZZ_CHECK(header.size() > 1 || stored.has_value() == only.has_value());
    if (!stored) continue;
    const uint64_t begin = entry->at("data_offsets").at(0);
    const uint64_t end = entry->at("data_offsets").at(1);
    FUZZ_CHECK(entry->at("shape").get<std::vector<int64_t>>() == stored->shape);
    FUZZ_CHECK(stored->offset == Wide{sizeof length} + length + begin);
    FUZZ_CHECK(promised_values(input, *stored) == input.substr(stored->offset, end - begin));
    // A command line cannot hold a NUL.
    if (name.find('\0') == std::string::npos) check_accepted(input, name, *stored);
  }
}

}  // namespace fuzz
