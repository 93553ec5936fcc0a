#include "check/binary_checks.hpp"

#include <algorithm>

#include "check/linkage.hpp"
#include "check/misspelling.hpp"
#include "common/text.hpp"

namespace check {
namespace {

using Names = std::vector<std::string>;

Names starting_with(const Names& names, std::initializer_list<const char*> prefixes) {
  Names found;
  for (const std::string& name : names) {
    const auto begins_it = [&](const char* prefix) { return common::starts_with(name, prefix); };
    if (std::any_of(prefixes.begin(), prefixes.end(), begins_it)) found.push_back(name);
  }
  return found;
}

// Lists the first few names, and says how many more there are.
std::string some_of(Names names) {
  constexpr size_t kShown = 4;
  std::sort(names.begin(), names.end());
  const size_t count = names.size();
  names.resize(std::min(count, kShown));
  return common::join(names) +
         (count > kShown ? " and " + std::to_string(count - kShown) + " more" : "");
}

Finding as_warning(Finding finding) {
  finding.is_warning = true;
  return finding;
}

Result result_of(const char* name, std::vector<Finding> findings) {
  Result result(kBinaryPart, name);
  const auto is_warning = [](const Finding& finding) { return finding.is_warning; };
  const bool passes = std::all_of(findings.begin(), findings.end(), is_warning);
  result.count(passes ? Status::kPassed : Status::kFailed);
  result.findings = std::move(findings);
  return result;
}

Result check_exports(const Linkage& linkage) {
  const std::set<std::string> expected{
      "pdplug_plugin_descriptor", "InitPlugin", "_init", "_fini", "_end", "_edata", "__bss_start"};
  Names extra;
  for (const std::string& name : linkage.exported) {
    if (!expected.count(name)) extra.push_back(name);
  }
  if (extra.empty()) return result_of("exports", {});
  return result_of(
      "exports",
      {as_warning({"exports",
                   "exports " + common::counted(extra.size(), "symbol") +
                       " besides its entry points: " + some_of(extra),
                   "Another plugin may then share its statics. Link with the SDK's plugin.map."})});
}

// Checks that the plugin needs no host's library. Undefined PD_ functions are only a warning in a
// plugin built with Paddle's own headers, which has no other way to reach them.
Result check_independence(const Linkage& linkage) {
  const Names ours = starting_with(linkage.libraries, {"libpdplug.so"});
  const Names frameworks =
      starting_with(linkage.libraries, {"libphi", "libpaddle", "libtorch", "libc10", "libpython"});
  const Names functions = starting_with(linkage.undefined, {"PD_"});
  const bool built_with_sdk =
      !starting_with(linkage.exported, {"pdplug_plugin_descriptor"}).empty();
  std::vector<Finding> findings;
  if (!ours.empty()) {
    findings.emplace_back("host library", "links to " + some_of(ours),
                          "It will not load where pdplug is absent. The headers alone build it.");
  }
  if (!frameworks.empty()) {
    findings.push_back(
        as_warning({"framework library", "links to " + some_of(frameworks),
                    "pdplug can do without Paddle's libraries, but other hosts cannot."}));
  }
  if (!functions.empty()) {
    findings.emplace_back(
        "undefined", "leaves PD_ functions undefined: " + some_of(functions),
        built_with_sdk
            ? "PD_PLUGIN defines them inside the plugin, so that any host can load it."
            : "Built against pdplug's Paddle-named headers, it would define them itself.");
    findings.back().is_warning = !built_with_sdk;
  }
  return result_of("linkage", std::move(findings));
}

Result check_signatures(const PluginSummary& summary, const std::string& op) {
  std::vector<Finding> findings;
  for (const std::string& signature : summary.set_aside) {
    const std::string name = op_name_in(signature);
    if (!op.empty() && name != op) continue;
    Finding& finding = findings.emplace_back(
        "signature", "its kernel for " + name + " has the wrong signature, and is never used");
    const auto known = summary.built_in.find(name);
    if (known != summary.built_in.end()) finding.expected = known->second.signature;
    finding.actual = signature;
  }
  return result_of("signatures", std::move(findings));
}

// A likely typo is only a warning, because a later Paddle may have an op of that name.
Result check_op_names(const PluginSummary& summary, const std::string& op) {
  std::vector<std::string_view> known(summary.own_ops.begin(), summary.own_ops.end());
  for (const auto& entry : summary.built_in) known.emplace_back(entry.first);
  std::vector<Finding> findings;
  for (const std::string& name : summary.ops_without_schema) {
    const std::string_view* meant = op.empty() || name == op ? op_meant_by(name, known) : nullptr;
    if (const auto same = summary.built_in.find(name); same != summary.built_in.end()) {
      // pdplug may have gained the op after the plugin was built.
      if (summary.abi.minor == 0 || (!op.empty() && name != op)) continue;
      Finding finding("op name",
                      "its kernel for " + common::quote(name) +
                          " has other parameters than pdplug's op, so no framework will use it",
                      "If it is an op of your own, register its schema and shape inference.");
      finding.expected = same->second.signature;
      findings.push_back(as_warning(finding));
      continue;
    }
    if (!meant || *meant == name) continue;
    findings.push_back(
        as_warning({"op name",
                    "has kernels for " + common::quote(name) +
                        ", which is not an op; is it a typo for " + common::quote(*meant) + "?",
                    "If it is an op of your own, register its schema and shape inference."}));
  }
  for (const std::string& name : summary.ops_without_kernels) {
    if (op.empty() || name == op)
      findings.push_back(as_warning(
          {"no kernel", "defines the op " + common::quote(name) + ", but has no kernel for it"}));
  }
  return result_of("op names", std::move(findings));
}

}  // namespace

std::vector<Result> check_binary(const std::string& plugin, const PluginSummary& summary,
                                 const std::string& op) {
  const bool loads = summary.load_error.empty();
  std::vector<Finding> refusals;
  if (!loads) refusals.emplace_back("load", summary.load_error);
  std::vector<Result> results{result_of("loading", refusals)};
  if (loads) {
    results.push_back(check_signatures(summary, op));
    results.push_back(check_op_names(summary, op));
  }
  if (!op.empty()) return results;
  if (const auto linkage = linkage_of(loads ? summary.path : plugin)) {
    results.push_back(check_exports(*linkage));
    results.push_back(check_independence(*linkage));
  } else if (loads) {
    for (const char* name : {"exports", "linkage"})
      results.emplace_back(kBinaryPart, name)
          .count(Status::kUnchecked, "it has no section headers");
  }
  return results;
}

}  // namespace check
