// An input, read as a series of choices. Past its end every byte is 0. encoding.py is the inverse.
#pragma once

#include <pdplug/call.h>

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fuzz {

using Integers = std::vector<int64_t>;

class Choices {
 public:
  explicit Choices(std::string_view input) : rest_(input) {}
  bool empty() const { return rest_.empty(); }

  uint8_t byte();
  size_t below(size_t count) { return byte() % count; }
  bool flag() { return below(2) == 1; }
  bool rarely() { return byte() >= 248; }

  // Mostly small, and otherwise at the edge of some type, or anything at all.
  int64_t integer();
  double real();

  std::string text();   // up to a NUL
  std::string bytes();  // a count, and that many
  PD_DataType dtype();

  // Each has no spare capacity, so that ASan sees a read past its end.
  Integers integers(size_t count);
  Integers dims();
  std::optional<Integers> strides(size_t rank);

 private:
  size_t length();  // mostly short, and otherwise around the limit on rank
  uint64_t word();

  friend class GivenAttrs;
  std::string_view rest_;
};

inline const int64_t* data_or_null(const std::optional<Integers>& values) {
  return values ? values->data() : nullptr;
}

// Attributes of any kind and value, mostly under the given names.
class GivenAttrs {
 public:
  GivenAttrs(Choices& choices, const std::vector<const char*>& names);
  GivenAttrs(const GivenAttrs&) = delete;
  GivenAttrs& operator=(const GivenAttrs&) = delete;

  const std::vector<PD_Attr>& list() const { return list_; }

 private:
  void choose_value(Choices& choices, PD_Attr& attr);
  const char* text_or_null(Choices& choices);

  std::vector<PD_Attr> list_;
  std::deque<std::vector<char>> texts_;
  std::deque<Integers> integer_lists_;
  std::deque<std::vector<double>> real_lists_;
  std::deque<std::vector<const char*>> text_lists_;
};

}  // namespace fuzz
