// Cases with extreme attributes for an op that a plugin defines.
#include <algorithm>
#include <climits>

#include "case_inference.hpp"
#include "ops/catalog.hpp"

namespace check::ops {
namespace {

Case with_attribute(Case c, const std::string& name, const std::string& text, Range range) {
  const auto is_named = [&](const Attribute& attr) { return attr.name == name; };
  c.attrs.erase(std::remove_if(c.attrs.begin(), c.attrs.end(), is_named), c.attrs.end());
  c.attrs.push_back({name, text});
  c.label = name + "=" + text;
  c.range = range;
  return c;
}

// An integer may be a position or a count, and a wild one could make a sound kernel crash. So it is
// changed only if the inference checks it, which shows in a refusal of both ends of its range. The
// least and the greatest value that the inference accepts are then within the op's domain.
void add_integer_extremes(const PD_OpInfo& op, const Case& usual, const char* name,
                          std::vector<Case>& cases) {
  constexpr int64_t kMostOutputElements = 100000;
  const auto with = [&](int64_t value) {
    return with_attribute(usual, name, std::to_string(value), Range::kLarge);
  };
  if (is_accepted(op, with(INT_MIN)) || is_accepted(op, with(INT_MAX))) return;
  std::vector<int64_t> tried{127, 128, 255, 256, 1023, 1024, 4096, 65535, 65536};
  for (int64_t value = -8; value <= 64; ++value) tried.push_back(value);
  std::vector<int64_t> accepted;
  for (const int64_t value : tried) {
    if (is_accepted(op, with(value)) && output_size(op, with(value)) <= kMostOutputElements)
      accepted.push_back(value);
  }
  if (accepted.size() < 2) return;
  const auto [least, greatest] = std::minmax_element(accepted.begin(), accepted.end());
  cases.insert(cases.end(), {with(*least), with(*greatest)});
}

}  // namespace

void add_extreme_attributes(const PD_OpInfo& op, CaseList& list) {
  const Case usual = list.last();
  std::vector<Case> cases;
  for (size_t i = op.input_count; i < op.input_count + op.attr_count; ++i) {
    const PD_ArgInfo& arg = *op.args[i];
    if (arg.kind == PD_ARG_TYPE_INT32 || arg.kind == PD_ARG_TYPE_INT64)
      add_integer_extremes(op, usual, arg.name, cases);
    const bool is_real = arg.kind == PD_ARG_TYPE_FLOAT32 || arg.kind == PD_ARG_TYPE_FLOAT64 ||
                         arg.kind == PD_ARG_TYPE_SCALAR;
    if (!is_real || !is_inexact(list.dtype)) continue;
    // The last two are outside the range of float16.
    for (const char* text : {"0", "-3", "1e-12", "100000"}) {
      Case c = with_attribute(usual, arg.name, text, Range::kExtreme);
      if (is_accepted(op, c)) cases.push_back(std::move(c));
    }
  }
  for (Case& c : cases) {
    list.add("", {});
    list.last() = std::move(c);
  }
}

}  // namespace check::ops
