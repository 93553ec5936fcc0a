// Reading a file of known deviations.
#include "common/text.hpp"
#include "files/toml_value.hpp"
#include "user_files.hpp"

namespace cli {
namespace {

using check::Deviation;

std::string words_of(const TomlValue& value) {
  const std::string& text = value.as(TomlValue::kString).text;
  const size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string::npos) value.fail(common::quote(value.key) + " is empty");
  return text.substr(first, text.find_last_not_of(" \t\r\n") + 1 - first);
}

// A key may have an array of values. Each of `deviations` then becomes one for each of those.
void spread(std::vector<Deviation>& deviations, const TomlValue* values,
            std::string Deviation::* field) {
  if (!values) return;
  std::vector<Deviation> all;
  for (const TomlValue* value : values->one_or_many()) {
    std::string text =
        field == &Deviation::dtype ? PD_DataTypeGetName(value->as_dtype()) : words_of(*value);
    // A kernel's op is named by its plugin, so a qualified name adds nothing.
    if (field == &Deviation::op) text = check::unqualified_name(text);
    if (text.empty()) value->fail("'op' has no name");
    for (Deviation deviation : deviations) {
      if (field == &Deviation::op || field == &Deviation::check) deviation.origin = value->origin();
      deviation.*field = text;
      all.push_back(std::move(deviation));
    }
  }
  if (all.empty()) values->fail(common::quote(values->key) + " is empty");
  deviations = std::move(all);
}

std::vector<Deviation> read_deviation(const TomlValue& table) {
  table.allow_keys({"op", "dtype", "check", "fault", "case", "own_case", "intermittent", "reason"},
                   "a deviation");
  if (!table.find("op") == !table.find("check"))
    table.fail("a deviation needs either the key 'op' or the key 'check'");
  for (const char* key : {"dtype", "case", "own_case"}) {
    if (table.find(key) && table.find("check"))
      table.find(key)->fail(common::quote(key) + " goes with 'op', not with 'check'");
  }
  if (table.find("case") && table.find("own_case"))
    table.fail("a deviation takes only one of 'case' and 'own_case'");

  Deviation first;
  first.reason = words_of(table.required("reason", "a deviation"));
  first.is_custom_case = table.find("own_case") != nullptr;
  if (const TomlValue* flag = table.find("intermittent"))
    first.may_be_unseen = flag->as(TomlValue::kBool).number != 0;
  std::vector<Deviation> deviations{first};
  spread(deviations, table.find("op"), &Deviation::op);
  spread(deviations, table.find("check"), &Deviation::check);
  spread(deviations, table.find("dtype"), &Deviation::dtype);
  spread(deviations, table.find("fault"), &Deviation::fault);
  spread(deviations, table.find(first.is_custom_case ? "own_case" : "case"), &Deviation::case_name);
  return deviations;
}

}  // namespace

std::vector<Deviation> read_deviations(const std::string& path) {
  const TomlValue file = read_toml(path);
  file.allow_keys({"deviation"}, "a file of deviations");
  std::vector<Deviation> deviations;
  for (const TomlValue& tables : file.items) {
    for (const TomlValue* table : tables.one_or_many()) {
      for (Deviation& deviation : read_deviation(*table))
        deviations.push_back(std::move(deviation));
    }
  }
  return deviations;
}

}  // namespace cli
