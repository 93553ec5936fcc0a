// Matching the words of a command line to the arguments that an op declares.
#pragma once

#include <pdplug/call.hpp>

namespace cli {

// Attributes written NAME=VALUE. The runtime reads each value as the kind that the op declares.
class TextAttrs {
 public:
  explicit TextAttrs(const std::vector<std::string>& assignments);

  // The result borrows from this object.
  std::vector<pd::Attr> attrs() const;

 private:
  std::vector<std::pair<std::string, std::string>> pairs_;
};

// Stands in place of a file for an optional input that is left out.
inline constexpr const char* kNoInput = "none";

// How many of the files in `words`, taken in order, each input of `op` gets. A list gets at least
// one unless it is optional. Fails unless there is exactly one way to share them out.
std::vector<size_t> share_inputs(const PD_OpInfo& op, const std::vector<std::string>& words);

// Fails for a list of outputs, whose length an op does not declare. `one_if_possible` keeps only
// the first when all the others are optional.
std::vector<std::string> output_names(const PD_OpInfo& op, bool one_if_possible);

}  // namespace cli
