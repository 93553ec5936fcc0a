#include "files/safetensors.hpp"

#include <pdplug/error.hpp>
#include <pdplug/span.hpp>

#include <algorithm>
#include <tuple>

#include "files/safetensors_header.hpp"
#include "json.hpp"
#include "text.hpp"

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
    pd::fail(PD_ERROR_INVALID_ARGUMENT, "the tensor ", quote(entry.name), " ends before it begins");
  }
  const PD_DataType dtype = dtype_of_entry(entry);
  if (dtype == PD_DTYPE_UNDEFINED) return;
  const uint64_t bytes = byte_count(dtype, entry.shape);
  if (bytes == entry.end - entry.begin) return;
  pd::fail(PD_ERROR_INVALID_ARGUMENT, "the tensor ", quote(entry.name), " is ", dtype, " ",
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
      pd::fail(PD_ERROR_INVALID_ARGUMENT, "the tensor ", quote(entry.name),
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
    pd::fail(PD_ERROR_INVALID_ARGUMENT, "it has the tensor ", quote(*twice), " twice");
  return names;
}

std::string list_some(const std::vector<std::string_view>& names) {
  std::vector<std::string> shown(std::min<size_t>(names.size(), 10));
  for (size_t i = 0; i < shown.size(); ++i) shown[i] = quote(names[i]);
  const size_t more = names.size() - shown.size();
  return join(shown) + (more > 0 ? " and " + std::to_string(more) + " more" : "");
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
  const std::string_view* near = nearest(*name, names);
  pd::fail(PD_ERROR_NOT_FOUND, "it has no tensor ", quote(*name),
           near ? "; did you mean " + quote(*near) + "?" : "; it holds " + list_some(names));
}

}  // namespace

bool looks_like_safetensors(const ByteSource& source) {
  return source.peek(kSafetensorsLengthBytes, 1) == "{";
}

StoredTensor parse_safetensors(const ByteSource& source, const std::optional<std::string>& name) {
  const uint64_t length = source.little_endian(0, kSafetensorsLengthBytes, "the header's length");
  pd::require(length <= kMaxSafetensorsHeaderBytes,
              looks_like_safetensors(source) ? "" : "it does not look like a safetensors file: ",
              "its header has ", length, " bytes, and the limit is 100 MB");
  Entries entries =
      parse_safetensors_header(source.bytes(kSafetensorsLengthBytes, length, "the header"));
  const uint64_t data_offset = kSafetensorsLengthBytes + length;
  check_layout(entries, source, data_offset);

  const SafetensorsEntry& entry = choose(entries, name);
  const PD_DataType dtype = dtype_of_entry(entry);
  pd::require(dtype != PD_DTYPE_UNDEFINED, "the tensor ", quote(entry.name), " has the dtype ",
              quote(entry.dtype), ", which is not supported");
  return {dtype, entry.shape, data_offset + entry.begin};
}

bool safetensors_holds(PD_DataType dtype) { return safetensors_code(dtype) != nullptr; }

std::string safetensors_header(const std::vector<NamedShape>& tensors) {
  Json::Members members;
  uint64_t begin = 0;
  for (const auto& [name, dtype, shape] : tensors) {
    pd::require(name != kMetadataKey, "safetensors reserves the name ", quote(name));
    const uint64_t end = begin + byte_count(dtype, shape);
    members.emplace_back(
        name, Json::object({{"dtype", safetensors_code(dtype)},
                            {"shape", Json::array(std::vector<Json>(shape.begin(), shape.end()))},
                            {"data_offsets", Json::array({begin, end})}}));
    begin = end;
  }
  std::string text = Json::object(members).text();
  // Readers that map the file want the data aligned.
  while (text.size() % 8 != 0) text += ' ';
  return little_endian_bytes(text.size(), kSafetensorsLengthBytes) + text;
}

}  // namespace cli
