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

// The word that the user writes in place of a file, to leave an optional input out.
inline constexpr const char* kNoInput = "none";

// Returns how many of the files in `words`, taken in order, each input of `op` gets. A list gets at
// least one unless it is optional. Fails unless there is exactly one way to divide them.
std::vector<size_t> count_files_per_input(const PD_OpInfo& op,
                                          const std::vector<std::string>& words);

// Returns the names of the op's outputs. With `one_if_possible`, it returns only the first if all
// the others are optional. Fails for a list of outputs, whose length an op does not declare.
std::vector<std::string> output_names(const PD_OpInfo& op, bool one_if_possible);

}  // namespace cli
