// read_toml() of toml_value.hpp. This is the only file that sees toml++, which is slow to compile.
#define TOML_ENABLE_FORMATTERS 0
// Some of its assertions fail for malformed files, for which it otherwise has an error.
#define TOML_ASSERT(condition) static_cast<void>(0)
#undef NDEBUG
#include <toml++/toml.h>

#include <algorithm>
#include <stdexcept>

#include "files/file_source.hpp"
#include "files/toml_value.hpp"

namespace cli {
namespace {

TomlValue converted(const toml::node& node, std::string_view key,
                    const std::shared_ptr<const std::string>& path) {
  TomlValue value;
  value.path = path;
  value.line = node.source().begin.line;
  value.key = key;
  if (const toml::table* table = node.as_table()) {
    for (const auto& [name, item] : *table)
      value.items.push_back(converted(item, name.str(), path));
    std::stable_sort(value.items.begin(), value.items.end(),
                     [](const TomlValue& a, const TomlValue& b) { return a.line < b.line; });
  } else if (const toml::array* array = node.as_array()) {
    value.kind = TomlValue::kArray;
    for (const toml::node& item : *array) value.items.push_back(converted(item, key, path));
  } else if (const auto* text = node.as_string()) {
    value.kind = TomlValue::kString;
    value.text = text->get();
  } else if (const auto* integer = node.as_integer()) {
    value.kind = TomlValue::kInteger;
    value.number = integer->get();
  } else if (const auto* real = node.as_floating_point()) {
    value.kind = TomlValue::kFloat;
    value.number = real->get();
  } else if (const auto* flag = node.as_boolean()) {
    value.kind = TomlValue::kBool;
    value.number = flag->get() ? 1 : 0;
  } else {
    value.kind = TomlValue::kDate;
  }
  return value;
}

}  // namespace

TomlValue read_toml(const std::string& path) try {
  const FileSource source(path);
  const std::string text = source.peek(0, source.size());
  pd::require(text.find('\0') == std::string::npos, "it is not text in UTF-8, as TOML must be");
  return converted(toml::parse(text), "", std::make_shared<const std::string>(path));
} catch (const toml::parse_error& error) {
  throw std::runtime_error(path + ":" + std::to_string(error.source().begin.line) + ": " +
                           std::string(error.description()));
} catch (const pd::Error& error) {
  throw std::runtime_error("cannot read " + path + ": " + error.what());
}

}  // namespace cli
