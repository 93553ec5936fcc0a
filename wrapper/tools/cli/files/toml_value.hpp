// A TOML file as a tree of values that know their line, so that a mistake in one can be located.
#pragma once

#include <pdplug/data_type.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace cli {

struct TomlValue {
  enum Kind { kTable, kArray, kString, kInteger, kFloat, kBool, kDate };

  Kind kind = kTable;
  std::shared_ptr<const std::string> path;
  size_t line = 0;
  std::string key;               // its own, or that of the array that it is in
  std::string text;              // of a string
  long double number = 0;        // of an integer, a float or a bool
  std::vector<TomlValue> items;  // of an array or a table, in the file's order

  // Returns "FILE:LINE".
  std::string origin() const;
  // Throws an error that starts with origin(). So does each function below, for a mistake.
  [[noreturn]] void fail(const std::string& cause) const;

  // Returns this value, which must be of that kind.
  const TomlValue& as(Kind wanted) const;
  // An integer, a float or a bool.
  long double as_number() const;
  // A string that names a dtype, in any letter case.
  PD_DataType as_dtype() const;
  // Returns the items of an array, or else this value alone.
  std::vector<const TomlValue*> one_or_many() const;

  // These are for a table. `what` names it in messages, as in "a case".
  void allow_keys(const std::vector<std::string_view>& keys, const char* what) const;
  const TomlValue* find(std::string_view name) const;
  const TomlValue& required(std::string_view name, const char* what) const;
};

// Returns the file's top table. Fails with the line of a syntax error.
TomlValue read_toml(const std::string& path);

}  // namespace cli
