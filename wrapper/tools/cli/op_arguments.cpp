#include "op_arguments.hpp"

#include <algorithm>

#include "commands.hpp"
#include "common/op_info.hpp"
#include "common/text.hpp"

namespace cli {
namespace {

using op_info::is_list;
using op_info::is_optional;

std::vector<size_t> count_by_position(const PD_OpInfo& op, const std::vector<std::string>& words) {
  if (words.size() != op.input_count) {
    pd::fail(PD_ERROR_WRONG_TYPE, "with '", kNoInput, "', give all ",
             common::counted(op.input_count, "input"), " of ", op.signature);
  }
  std::vector<size_t> file_counts;
  for (size_t i = 0; i < words.size(); ++i) {
    file_counts.push_back(words[i] == kNoInput ? 0 : 1);
    pd::require(file_counts[i] == 1 || is_optional(*op.args[i]), "the input ",
                common::quote(op.args[i]->name), " of op ", common::quote(op.name),
                " cannot be left out");
  }
  return file_counts;
}

}  // namespace

TextAttrs::TextAttrs(const std::vector<std::string>& assignments) {
  for (const std::string& assignment : assignments) {
    const size_t equals = assignment.find('=');
    if (equals == 0 || equals == std::string::npos)
      throw UsageError("--attr takes NAME=VALUE, not " + common::quote(assignment));
    pairs_.emplace_back(assignment.substr(0, equals), assignment.substr(equals + 1));
  }
}

std::vector<pd::Attr> TextAttrs::attrs() const {
  std::vector<pd::Attr> result;
  result.reserve(pairs_.size());
  for (const auto& [name, value] : pairs_)
    result.push_back(pd::Attr::parsed(name.c_str(), value.c_str()));
  return result;
}

std::vector<size_t> count_files_per_input(const PD_OpInfo& op,
                                          const std::vector<std::string>& words) {
  const size_t given = words.size();
  if (std::count(words.begin(), words.end(), kNoInput)) return count_by_position(op, words);
  std::vector<size_t> file_counts;
  std::vector<size_t> lists;
  std::vector<size_t> optionals;
  size_t least = 0;
  for (size_t i = 0; i < op.input_count; ++i) {
    least += file_counts.emplace_back(is_optional(*op.args[i]) ? 0 : 1);
    if (is_list(*op.args[i])) {
      lists.push_back(i);
    } else if (is_optional(*op.args[i])) {
      optionals.push_back(i);
    }
  }
  const size_t most = least + optionals.size();
  if (given < least || (lists.empty() && given > most)) {
    std::string expected = common::counted(least, "input");
    if (most > least) expected = std::to_string(least) + " to " + common::counted(most, "input");
    if (!lists.empty()) expected = "at least " + common::counted(least, "input");
    pd::fail(PD_ERROR_WRONG_TYPE, "expected ", expected, ", got ", given, "; the op is ",
             op.signature);
  }
  if (given == least) return file_counts;
  if (lists.empty() && given == most) {
    for (const size_t index : optionals) file_counts[index] = 1;
  } else if (lists.size() == 1 && optionals.empty()) {
    file_counts[lists[0]] += given - least;
  } else {
    pd::fail(PD_ERROR_WRONG_TYPE, "there is more than one way to give ",
             common::counted(given, "input"), " to ", op.signature, "; write '", kNoInput,
             "' for each that is left out");
  }
  return file_counts;
}

std::vector<std::string> output_names(const PD_OpInfo& op, bool one_if_possible) {
  std::vector<std::string> names;
  size_t required = 0;
  for (size_t i = 0; i < op.output_count; ++i) {
    const PD_ArgInfo& output = op_info::output(op, i);
    pd::require(!is_list(output), "the output ", common::quote(output.name), " of op ",
                common::quote(op.name), " is a list, whose length this command cannot know");
    names.emplace_back(output.name);
    required += !is_optional(output);
  }
  if (one_if_possible && required == 1 && !is_optional(op_info::output(op, 0))) names.resize(1);
  pd::require(!names.empty(), "op ", common::quote(op.name), " has no outputs to write");
  return names;
}

}  // namespace cli
