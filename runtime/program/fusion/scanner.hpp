// Reads the text of a pattern piece by piece, and says where a mistake is.
#pragma once

#include <cctype>

#include "core/error.hpp"

namespace pdplug {

// Each function skips the white space before what it reads.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}

  size_t position() {
    while (at_ < text_.size() && std::isspace(static_cast<unsigned char>(text_[at_]))) ++at_;
    return at_;
  }
  std::string_view rest() { return text_.substr(position()); }
  void skip(size_t bytes) { at_ += bytes; }

  bool take(std::string_view symbol) {
    const bool is_next = starts_with(rest(), symbol);
    if (is_next) skip(symbol.size());
    return is_next;
  }
  void expect(std::string_view symbol) {
    if (!take(symbol)) refuse_next(quote(symbol));
  }

  // Empty if no name comes next.
  std::string_view take_name() {
    const std::string_view ahead = rest();
    size_t length = 0;
    while (length < ahead.size() && is_in_name(ahead[length], length)) ++length;
    skip(length);
    return ahead.substr(0, length);
  }

  // Takes "NAME =" and gives the name, or else takes nothing.
  std::string_view take_label() {
    const size_t start = at_;
    if (const std::string_view name = take_name(); !name.empty() && take("=")) return name;
    at_ = start;
    return {};
  }

  // Takes an attribute's value: all before the next comma or closing bracket that is not inside
  // brackets or quotes.
  std::string_view take_literal() {
    const std::string_view ahead = rest();
    size_t length = 0;
    bool is_quoted = false;
    for (int depth = 0; length < ahead.size(); ++length) {
      const char next = ahead[length];
      is_quoted ^= next == '"';
      if (is_quoted) continue;
      if (depth == 0 && (next == ',' || next == ')')) break;
      depth += (next == '[') - (next == ']');
    }
    skip(length);
    return trim(ahead.substr(0, length));
  }

  template <class... Parts>
  [[noreturn]] void refuse(size_t position, const Parts&... cause) const {
    const std::string_view before = text_.substr(0, position);
    fail(PD_ERROR_INVALID_ARGUMENT, "line ", std::count(before.begin(), before.end(), '\n') + 1,
         ", column ", position - (before.rfind('\n') + 1) + 1, ": ", cause...);
  }

  [[noreturn]] void refuse_next(std::string_view expected) {
    const std::string_view found = whole_characters(rest().substr(0, rest().find('\n')), 16);
    refuse(position(), "expected ", expected, ", got ", found.empty() ? "the end" : quote(found));
  }

  // Runs `step`, and gives its failure that position.
  template <class Step>
  decltype(auto) at(size_t position, Step&& step) const {
    try {
      return step();
    } catch (const Error& error) {
      if (error.code() == PD_ERROR_OUT_OF_MEMORY) throw;
      refuse(position, error.what());
    }
  }

 private:
  static bool is_in_name(char next, size_t index) {
    return next == '_' || (next >= 'a' && next <= 'z') || (next >= 'A' && next <= 'Z') ||
           (index > 0 && next >= '0' && next <= '9');
  }

  std::string_view text_;
  size_t at_ = 0;
};

}  // namespace pdplug
