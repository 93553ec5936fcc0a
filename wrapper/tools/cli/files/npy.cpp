#include "files/npy.hpp"

#include <pdplug/error.hpp>

#include <charconv>
#include <set>

#include "common/text.hpp"

namespace cli {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";
constexpr uint64_t kMaxNpyHeaderBytes = uint64_t{1024} * 1024;

constexpr std::pair<std::string_view, PD_DataType> kNpyTypes[] = {
    {"b1", PD_DTYPE_BOOL},      {"u1", PD_DTYPE_UINT8},       {"u2", PD_DTYPE_UINT16},
    {"u4", PD_DTYPE_UINT32},    {"u8", PD_DTYPE_UINT64},      {"i1", PD_DTYPE_INT8},
    {"i2", PD_DTYPE_INT16},     {"i4", PD_DTYPE_INT32},       {"i8", PD_DTYPE_INT64},
    {"f2", PD_DTYPE_FLOAT16},   {"f4", PD_DTYPE_FLOAT32},     {"f8", PD_DTYPE_FLOAT64},
    {"c8", PD_DTYPE_COMPLEX64}, {"c16", PD_DTYPE_COMPLEX128}, {"?", PD_DTYPE_BOOL},
};

std::string_view npy_code(PD_DataType dtype) {
  for (const auto& [code, known] : kNpyTypes) {
    if (known == dtype) return code;
  }
  return {};
}

const char* why_unreadable(std::string_view code) {
  if (code == "V2" || code == "V1" || code == "f1") {
    return "is how NumPy saves bfloat16 and float8, without saying which type it was; save the "
           "tensor as .safetensors";
  }
  switch (code.empty() ? '\0' : code[0]) {
    case 'O':
      return "holds pickled Python objects, not numbers";
    case 'S':
    case 'U':
      return "holds strings, not numbers";
    case 'M':
    case 'm':
      return "holds dates or times, not numbers";
    default:
      return "is not supported";
  }
}

PD_DataType dtype_of_descr(std::string_view descr) {
  const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
  for (const auto& [known, dtype] : kNpyTypes) {
    if (known == code) return dtype;
  }
  pd::fail(PD_ERROR_UNSUPPORTED, "its dtype ", common::quote(descr), " ", why_unreadable(code));
}

// Reads a Python literal such as {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
class NpyHeaderParser {
 public:
  explicit NpyHeaderParser(std::string_view text) : rest_(text) {}

  StoredTensor parse() {
    StoredTensor tensor;
    std::set<std::string_view> keys;
    expect("{");
    items_until("}", [&] {
      const std::string_view key = string();
      pd::require(keys.insert(key).second, "its header has the key ", common::quote(key), " twice");
      expect(":");
      value(key, tensor);
    });
    skip_space();
    if (!rest_.empty()) malformed("nothing more");
    for (const char* key : {"descr", "fortran_order", "shape"})
      pd::require(keys.count(key) > 0, "its header lacks the key ", common::quote(key));
    return tensor;
  }

 private:
  void value(std::string_view key, StoredTensor& tensor) {
    if (key == "descr") {
      pd::require(!take("[") && !take("(") && !take("{"),
                  "its dtype is structured; save each field as an array of its own");
      const std::string_view descr = string();
      tensor.dtype = dtype_of_descr(descr);
      tensor.big_endian = descr[0] == '>';
    } else if (key == "fortran_order") {
      tensor.column_major = take("True");
      if (!tensor.column_major && !take("False")) malformed("True or False");
    } else if (key == "shape") {
      expect("(");
      items_until(")", [&] { append_dim(tensor.shape, dim()); });
    } else {
      pd::fail(PD_ERROR_INVALID_ARGUMENT, "its header has the unknown key ", common::quote(key));
    }
  }

  template <class ReadItem>
  void items_until(std::string_view closer, const ReadItem& read_item) {
    while (!take(closer)) {
      read_item();
      if (!take(",")) return expect(closer);
    }
  }

  std::string_view string() {
    take("u");  // Python 2's mark for unicode
    const char mark = take("'") ? '\'' : take("\"") ? '"' : '\0';
    const size_t end = rest_.find(mark);
    if (!mark || end == std::string_view::npos) malformed("a string");
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  uint64_t dim() {
    pd::require(!take("-"), "its shape has a negative dim");
    // from_chars leaves this as it is if the number is too large, and it is then refused as such.
    uint64_t number = UINT64_MAX;
    const char* end = std::from_chars(rest_.data(), rest_.data() + rest_.size(), number).ptr;
    if (end == rest_.data()) malformed("a dim");
    rest_.remove_prefix(end - rest_.data());
    take("L");  // Python 2's mark for a long
    return number;
  }

  void skip_space() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool take(std::string_view token) {
    skip_space();
    if (!common::starts_with(rest_, token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) malformed(common::quote(token));
  }

  [[noreturn]] void malformed(std::string_view expected) const {
    pd::fail(PD_ERROR_INVALID_ARGUMENT, "its header is malformed: expected ", expected, " at ",
             rest_.empty() ? "the end" : common::quote(rest_.substr(0, 20)));
  }

  std::string_view rest_;
};

// Everything that comes before the row-major data.
std::string npy_header(PD_DataType dtype, const std::vector<int64_t>& shape) {
  std::vector<std::string> dims;
  dims.reserve(shape.size());
  for (const int64_t dim : shape) dims.push_back(std::to_string(dim));
  std::string text = PD_DataTypeGetSize(dtype) == 1 ? "{'descr': '|" : "{'descr': '<";
  text += npy_code(dtype);
  text +=
      "', 'fortran_order': False, 'shape': (" + common::join(dims) + (dims.size() == 1 ? "," : "");
  text += "), }";

  // The longest shape still fits version 1.0, which every reader knows.
  const std::string start = std::string(kNpyMagic) + '\1' + '\0';
  constexpr size_t kAlignment = 64;
  constexpr size_t kLengthBytes = 2;
  text.append(kAlignment - 1 - (start.size() + kLengthBytes + text.size()) % kAlignment, ' ');
  text += '\n';
  return start + little_endian_bytes(text.size(), kLengthBytes) + text;
}

}  // namespace

bool has_npy_magic(const ByteSource& source, uint64_t offset) {
  return source.peek(offset, kNpyMagic.size()) == kNpyMagic;
}

StoredTensor parse_npy(const ByteSource& source) {
  pd::require(has_npy_magic(source), "it does not start as an .npy file does");
  const uint64_t major = source.little_endian(kNpyMagic.size(), 1, "the version");
  const uint64_t minor = source.little_endian(kNpyMagic.size() + 1, 1, "the version");
  pd::require(major >= 1 && major <= 3 && minor == 0, "its format version is ", major, ".", minor,
              "; 1.0, 2.0 and 3.0 are supported");
  const size_t length_at = kNpyMagic.size() + 2;
  const size_t width = major == 1 ? 2 : 4;
  const uint64_t length = source.little_endian(length_at, width, "the header's length");
  pd::require(length <= kMaxNpyHeaderBytes, "its header has ", length,
              " bytes, and the limit is 1 MiB");

  const std::string header = source.bytes(length_at + width, length, "the header");
  StoredTensor tensor = NpyHeaderParser(header).parse();
  tensor.offset = length_at + width + length;
  const uint64_t bytes = byte_count(tensor.dtype, tensor.shape);
  source.require_range(tensor.offset, bytes, "the data");
  // Arrays saved one after another to an open file are valid, and NumPy too reads the first.
  const uint64_t end = tensor.offset + bytes;
  pd::require(end == source.size() || has_npy_magic(source, end), "its header describes ", bytes,
              " bytes of data, but it has ", source.size() - tensor.offset);
  return tensor;
}

bool npy_holds(PD_DataType dtype) { return !npy_code(dtype).empty(); }

FileContents npy_contents(const NamedTensor& tensor, const ByteSource* old) {
  FileContents contents{npy_header(tensor.dtype, tensor.shape), {tensor.data}};
  if (old) {
    const StoredTensor first = parse_npy(*old);
    const uint64_t end = first.offset + byte_count(first.dtype, first.shape);
    contents.data.emplace_back(*old, end, old->size());
  }
  return contents;
}

}  // namespace cli
