#include "files/toml_value.hpp"

#include <algorithm>
#include <stdexcept>

#include "common/suggestion.hpp"
#include "common/text.hpp"

namespace cli {
namespace {

constexpr const char* kKindNames[] = {"a table", "an array",      "a string",        "an integer",
                                      "a float", "true or false", "a date or a time"};

}  // namespace

std::string TomlValue::origin() const { return *path + ":" + std::to_string(line); }

void TomlValue::fail(const std::string& cause) const {
  throw std::runtime_error(origin() + ": " + cause);
}

const TomlValue& TomlValue::as(Kind wanted) const {
  if (kind != wanted)
    fail(common::quote(key) + " needs " + kKindNames[wanted] + " here, not " + kKindNames[kind]);
  return *this;
}

long double TomlValue::as_number() const {
  if (kind != kInteger && kind != kFloat && kind != kBool)
    fail(common::quote(key) + " needs a number here, not " + kKindNames[kind]);
  return number;
}

PD_DataType TomlValue::as_dtype() const {
  PD_Status status = C_SUCCESS;
  const PD_DataType dtype =
      PD_DataTypeFromName(common::lower_case(common::printable(as(kString).text)).c_str(), &status);
  if (status != C_SUCCESS) fail(PD_GetLastErrorMessage());
  return dtype;
}

std::vector<const TomlValue*> TomlValue::one_or_many() const {
  if (kind != kArray) return {this};
  std::vector<const TomlValue*> all;
  all.reserve(items.size());
  for (const TomlValue& item : items) all.push_back(&item);
  return all;
}

void TomlValue::allow_keys(const std::vector<std::string_view>& keys, const char* what) const {
  for (const TomlValue& item : as(kTable).items) {
    if (std::count(keys.begin(), keys.end(), item.key) == 0)
      item.fail(what + (" has no key " + common::quote(item.key)) +
                common::suggestion_or_choices(item.key, keys));
  }
}

const TomlValue* TomlValue::find(std::string_view name) const {
  for (const TomlValue& item : items) {
    if (item.key == name) return &item;
  }
  return nullptr;
}

const TomlValue& TomlValue::required(std::string_view name, const char* what) const {
  const TomlValue* found = find(name);
  if (!found) fail(what + (" needs the key " + common::quote(name)));
  return *found;
}

}  // namespace cli
