#include "files/safetensors.hpp"

#include <pdplug/error.hpp>
#include <pdplug/span.hpp>

#include <algorithm>
#include <numeric>
#include <tuple>

#include "common/text.hpp"
#include "files/safetensors_header.hpp"

namespace cli {
namespace {

using Entries = std::vector<SafetensorsEntry>;

constexpr size_t kSafetensorsLengthBytes = 8;
constexpr uint64_t kMaxSafetensorsHeaderBytes = 100'000'000;

constexpr std::pair<const char*, PD_DataType> kSafetensorsTypes[] = {
    {"BOOL", PD_DTYPE_BOOL},
    {"U8", PD_DTYPE_UINT8},
    {"U16", PD_DTYPE_UINT16},
    {"U32", PD_DTYPE_UINT32},
    {"U64", PD_DTYPE_UINT64},
    {"I8", PD_DTYPE_INT8},
    {"I16", PD_DTYPE_INT16},
    {"I32", PD_DTYPE_INT32},
    {"I64", PD_DTYPE_INT64},
    {"F16", PD_DTYPE_FLOAT16},
    {"BF16", PD_DTYPE_BFLOAT16},
    {"F32", PD_DTYPE_FLOAT32},
    {"F64", PD_DTYPE_FLOAT64},
    {"C64", PD_DTYPE_COMPLEX64},
    {"F8_E4M3", PD_DTYPE_FLOAT8_E4M3FN},
    {"F8_E5M2", PD_DTYPE_FLOAT8_E5M2},
};

const char* safetensors_code(PD_DataType dtype) {
  for (const auto& [code, known] : kSafetensorsTypes) {
    if (known == dtype) return code;
  }
  return nullptr;
}

PD_DataType dtype_of_entry(const SafetensorsEntry& entry) {
  for (const auto& [code, dtype] : kSafetensorsTypes) {
    if (entry.dtype == code) return dtype;
  }
  return PD_DTYPE_UNDEFINED;
}

// A tensor of a dtype that pdplug lacks does not stop the others from being read.
void check_size(const SafetensorsEntry& entry) {
  if (entry.begin > entry.end) {
    pd::fail(PD_ERROR_INVALID_ARGUMENT, "the tensor ", common::quote(entry.name),
             " ends before it begins");
  }
  const PD_DataType dtype = dtype_of_entry(entry);
  if (dtype == PD_DTYPE_UNDEFINED) return;
  const uint64_t bytes = byte_count(dtype, entry.shape);
  if (bytes == entry.end - entry.begin) return;
  pd::fail(PD_ERROR_INVALID_ARGUMENT, "the tensor ", common::quote(entry.name), " is ", dtype, " ",
           pd::Shape(entry.shape), ", which takes ", bytes, " bytes, but its offsets span ",
           entry.end - entry.begin);
}

// The format requires the tensors to cover the data exactly, with no gap and no overlap.
void check_layout(Entries& entries, const ByteSource& source, uint64_t data_offset) {
  std::sort(entries.begin(), entries.end(), [](const auto& a, const auto& b) {
    return std::tie(a.begin, a.end) < std::tie(b.begin, b.end);
  });
  uint64_t covered = 0;
  for (const SafetensorsEntry& entry : entries) {
    check_size(entry);
    if (entry.begin != covered) {
      pd::fail(PD_ERROR_INVALID_ARGUMENT, "the tensor ", common::quote(entry.name),
               entry.begin < covered ? " overlaps another" : " has a gap before it");
    }
    covered = entry.end;
  }
  source.require_range(data_offset, covered, "the data");
  pd::require(data_offset + covered == source.size(), "its header describes ", covered,
              " bytes of data, but it has ", source.size() - data_offset);
}

std::vector<std::string_view> sorted_unique_names(const Entries& entries) {
  std::vector<std::string_view> names;
  names.reserve(entries.size());
  for (const SafetensorsEntry& entry : entries) names.emplace_back(entry.name);
  std::sort(names.begin(), names.end());
  if (const auto twice = std::adjacent_find(names.begin(), names.end()); twice != names.end())
    pd::fail(PD_ERROR_INVALID_ARGUMENT, "it has the tensor ", common::quote(*twice), " twice");
  return names;
}

std::string list_some(const std::vector<std::string_view>& names) {
  std::vector<std::string> shown(std::min<size_t>(names.size(), 10));
  for (size_t i = 0; i < shown.size(); ++i) shown[i] = common::quote(names[i]);
  const size_t more = names.size() - shown.size();
  return common::join(shown) + (more > 0 ? " and " + std::to_string(more) + " more" : "");
}

const SafetensorsEntry& choose(const Entries& entries, const std::optional<std::string>& name) {
  pd::require(!entries.empty(), "it holds no tensors");
  const std::vector<std::string_view> names = sorted_unique_names(entries);
  if (!name) {
    pd::require(entries.size() == 1, "it holds ", entries.size(),
                " tensors, so add :NAME to choose among ", list_some(names));
    return entries[0];
  }
  for (const SafetensorsEntry& entry : entries) {
    if (entry.name == *name) return entry;
  }
  const std::string_view* near = common::nearest(*name, names);
  pd::fail(
      PD_ERROR_NOT_FOUND, "it has no tensor ", common::quote(*name),
      near ? "; did you mean " + common::quote(*near) + "?" : "; it holds " + list_some(names));
}

struct Header {
  std::string json = "{}";
  Entries entries;  // in the order of their data
  uint64_t data_offset = 0;
};

Header read_header(const ByteSource& source) {
  const uint64_t length = source.little_endian(0, kSafetensorsLengthBytes, "the header's length");
  pd::require(length <= kMaxSafetensorsHeaderBytes,
              looks_like_safetensors(source) ? "" : "it does not look like a safetensors file: ",
              "its header has ", length, " bytes, and the limit is 100 MB");
  Header header;
  header.json = source.bytes(kSafetensorsLengthBytes, length, "the header");
  header.entries = parse_safetensors_header(header.json);
  header.data_offset = kSafetensorsLengthBytes + length;
  check_layout(header.entries, source, header.data_offset);
  return header;
}

// A tensor of the file that is being written. Its entry's offsets are set last.
struct TensorToWrite {
  SafetensorsEntry entry;
  Piece data;

  // For a dtype that pdplug lacks, this is an upper bound.
  uint64_t element_bytes() const {
    const PD_DataType dtype = dtype_of_entry(entry);
    return dtype == PD_DTYPE_UNDEFINED ? std::gcd(data.size, 8) : PD_DataTypeGetSize(dtype);
  }
};

}  // namespace

bool looks_like_safetensors(const ByteSource& source) {
  return source.peek(kSafetensorsLengthBytes, 1) == "{";
}

void check_safetensors(const ByteSource& source) {
  sorted_unique_names(read_header(source).entries);
}

StoredTensor parse_safetensors(const ByteSource& source, const std::optional<std::string>& name) {
  const Header header = read_header(source);
  const SafetensorsEntry& entry = choose(header.entries, name);
  const PD_DataType dtype = dtype_of_entry(entry);
  pd::require(dtype != PD_DTYPE_UNDEFINED, "the tensor ", common::quote(entry.name),
              " has the dtype ", common::quote(entry.dtype), ", which is not supported");
  return {dtype, entry.shape, header.data_offset + entry.begin};
}

bool safetensors_holds(PD_DataType dtype) { return safetensors_code(dtype) != nullptr; }

FileContents safetensors_contents(const std::vector<NamedTensor>& tensors, const ByteSource* old) {
  const Header header = old ? read_header(*old) : Header();
  std::vector<TensorToWrite> all;
  for (const SafetensorsEntry& entry : header.entries) {
    const auto replaces = [&](const NamedTensor& tensor) { return tensor.name == entry.name; };
    if (std::any_of(tensors.begin(), tensors.end(), replaces)) continue;
    all.push_back(
        {entry, {*old, header.data_offset + entry.begin, header.data_offset + entry.end}});
  }
  for (const auto& [name, dtype, shape, data] : tensors) {
    pd::require(name != kMetadataKey, "safetensors reserves the name ", common::quote(name));
    all.push_back({{name, safetensors_code(dtype), shape}, data});
  }
  // With the widest elements first, every tensor is aligned without padding.
  std::stable_sort(all.begin(), all.end(), [](const auto& a, const auto& b) {
    return a.element_bytes() > b.element_bytes();
  });

  FileContents contents;
  Entries entries;
  uint64_t size = 0;
  for (auto& [entry, data] : all) {
    entry.begin = size;
    entry.end = size += data.size;
    entries.push_back(std::move(entry));
    contents.data.push_back(data);
  }
  std::string text = update_safetensors_header(header.json, entries);
  // Readers that map the file want the data aligned.
  while (text.size() % 8 != 0) text += ' ';
  pd::require(text.size() <= kMaxSafetensorsHeaderBytes, "its header would have ", text.size(),
              " bytes, and the limit is 100 MB");
  contents.header = little_endian_bytes(text.size(), kSafetensorsLengthBytes) + text;
  return contents;
}

}  // namespace cli
