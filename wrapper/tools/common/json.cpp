#include "common/json.hpp"

#include <nlohmann/json.hpp>

#include "common/text.hpp"

namespace common {

Json::Json(const std::string& text)
    : text_(nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)) {}

Json Json::number(double value) {
  Json result;
  result.text_ = nlohmann::json(value).dump();
  return result;
}

Json Json::array(const std::vector<Json>& items) {
  std::vector<std::string> parts;
  parts.reserve(items.size());
  for (const Json& item : items) parts.push_back(item.text_);
  Json result;
  result.text_ = "[" + join(parts, ",") + "]";
  return result;
}

Json Json::object(const Members& members) {
  std::vector<std::string> parts;
  parts.reserve(members.size());
  for (const auto& [name, value] : members) parts.push_back(Json(name).text_ + ":" + value.text_);
  Json result;
  result.text_ = "{" + join(parts, ",") + "}";
  return result;
}

}  // namespace common
