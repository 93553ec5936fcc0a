// What the file formats share. Their parsers see only a ByteSource, and allocate no tensors.
#pragma once

#include <pdplug/data_type.h>

#include <string>
#include <string_view>
#include <vector>

namespace cli {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the file formats assume this host order");

class ByteSource {
 public:
  virtual ~ByteSource() = default;
  virtual uint64_t size() const = 0;
  // Reads exactly `count` bytes, which lie within size(), or throws.
  virtual void read(uint64_t offset, void* into, size_t count) const = 0;

  // Each fails, naming `what` and before allocating, if the range passes the end.
  void require_range(uint64_t offset, uint64_t count, const char* what) const;
  std::string bytes(uint64_t offset, uint64_t count, const char* what) const;
  uint64_t little_endian(uint64_t offset, size_t width, const char* what) const;

  // Reads up to `count` bytes, stopping at the end of the source.
  std::string peek(uint64_t offset, size_t count) const;
};

// NumPy's .npz files and PyTorch's checkpoints are zip archives.
inline bool is_zip_archive(const ByteSource& source) { return source.peek(0, 4) == "PK\3\4"; }

struct NamedTensor {
  std::string name;
  PD_DataType dtype;
  std::vector<int64_t> shape;
  std::string_view data;  // row-major
};

// Some bytes of a file that is being written: in memory, or else a range of a source.
struct Piece {
  Piece(std::string_view bytes) : data(bytes.data()), size(bytes.size()) {}
  Piece(const ByteSource& from, uint64_t begin, uint64_t end)
      : source(&from), offset(begin), size(end - begin) {}

  const char* data = nullptr;
  const ByteSource* source = nullptr;
  uint64_t offset = 0;
  uint64_t size;
};

struct FileContents {
  std::string header;
  std::vector<Piece> data;
};

// Where and how a tensor lies in a source. A parser returns one only if the source holds all of it.
struct StoredTensor {
  PD_DataType dtype = PD_DTYPE_UNDEFINED;
  std::vector<int64_t> shape;
  uint64_t offset = 0;
  bool column_major = false;
  bool big_endian = false;
};

// Fails past the rank limit, so that a parser stops at once on an endless shape.
void append_dim(std::vector<int64_t>& shape, uint64_t dim);

// Returns the tensor's size in bytes. Fails unless that fits in int64, and would still fit if the
// dims that are 0 were left out.
uint64_t byte_count(PD_DataType dtype, const std::vector<int64_t>& shape);

std::string little_endian_bytes(uint64_t number, size_t width);

}  // namespace cli
