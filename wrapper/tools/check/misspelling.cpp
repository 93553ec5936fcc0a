#include "check/misspelling.hpp"

#include <cctype>

#include "common/text.hpp"

namespace check {
namespace {

// Paddle's other builds have more kernels named X_raw and X_grad. The first kind is never taken for
// a typo. The second is compared without "_grad", which would make any two such names look alike.
bool is_likely_typo(std::string_view name, std::string_view meant) {
  constexpr std::string_view kGrad = "_grad";
  if (meant.size() > name.size() + 2 || common::ends_with(name, "_raw")) return false;
  if (!common::ends_with(name, kGrad) || !common::ends_with(meant, kGrad)) return true;
  name.remove_suffix(kGrad.size());
  meant.remove_suffix(kGrad.size());
  return common::nearest(name, {meant}) != nullptr;
}

// Removes the case, underscores, prefixes and suffix in which frameworks' names differ. For
// example, LayerNorm gives "layernorm", and reduce_sum gives "sum".
std::string stem_of(std::string_view name) {
  for (const std::string_view prefix : {"reduce_", "elementwise_"}) {
    if (common::starts_with(name, prefix)) name.remove_prefix(prefix.size());
  }
  if (common::ends_with(name, "_v2")) name.remove_suffix(3);
  std::string stem;
  for (const unsigned char letter : name) {
    if (letter != '_') stem += static_cast<char>(std::tolower(letter));
  }
  return stem;
}

}  // namespace

const std::string_view* op_meant_by(std::string_view name,
                                    const std::vector<std::string_view>& known) {
  if (is_paddle_kernel(name)) return nullptr;
  for (const std::string_view& candidate : known) {
    if (stem_of(candidate) == stem_of(name)) return &candidate;
  }
  const std::string_view* meant = common::nearest(name, known);
  return meant && is_likely_typo(name, *meant) ? meant : nullptr;
}

}  // namespace check
