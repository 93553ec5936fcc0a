// Writing JSON, without every file having to compile nlohmann-json.
#pragma once

#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace common {

// The text of one valid JSON value, on one line.
class Json {
 public:
  using Members = std::vector<std::pair<std::string, Json>>;

  Json() = default;  // null
  // Bytes that are not UTF-8 become U+FFFD.
  Json(const std::string& text);
  Json(const char* text) : Json(std::string(text)) {}
  template <class T, class = std::enable_if_t<std::is_integral_v<T> && !std::is_same_v<T, bool>>>
  Json(T number) : text_(std::to_string(number)) {}

  static Json number(double value);  // null if it is not finite
  static Json array(const std::vector<Json>& items);
  template <class T>
  static Json array(const std::vector<T>& items) {
    return array(std::vector<Json>(items.begin(), items.end()));
  }
  static Json object(const Members& members);

  const std::string& text() const { return text_; }

 private:
  std::string text_ = "null";
};

}  // namespace common
