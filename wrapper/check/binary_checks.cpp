// The checks that need no device: what the file exports and needs, and what it registers.
#include <elf.h>

#include <algorithm>
#include <cctype>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <optional>

#include "check/survey.hpp"
#include "cli/text.hpp"

namespace check {
namespace {

using Names = std::vector<std::string>;

struct Linkage {
  Names exported;
  Names undefined;
  Names libraries;
};

// Reads the dynamic sections of a file that may be anything at all.
class ElfFile {
 public:
  explicit ElfFile(const std::string& path) {
    std::error_code error;
    if (std::filesystem::is_regular_file(path, error)) file_.open(path, std::ios::binary);
    size_ = file_.is_open() ? std::filesystem::file_size(path, error) : 0;
  }

  std::optional<Linkage> linkage() {
    const auto header = items<Elf64_Ehdr>(0, sizeof(Elf64_Ehdr));
    if (header.empty() || std::memcmp(header[0].e_ident, ELFMAG, SELFMAG) != 0 ||
        header[0].e_ident[EI_CLASS] != ELFCLASS64)
      return std::nullopt;
    const auto sections =
        items<Elf64_Shdr>(header[0].e_shoff, header[0].e_shnum * sizeof(Elf64_Shdr));
    Linkage linkage;
    bool has_symbols = false;
    for (const Elf64_Shdr& section : sections) {
      if (section.sh_type != SHT_DYNSYM && section.sh_type != SHT_DYNAMIC) continue;
      if (section.sh_link >= sections.size()) return std::nullopt;
      strings_ =
          items<char>(sections[section.sh_link].sh_offset, sections[section.sh_link].sh_size);
      strings_.push_back('\0');
      has_symbols |= section.sh_type == SHT_DYNSYM;
      section.sh_type == SHT_DYNSYM ? add_symbols(section, linkage) : add_needs(section, linkage);
    }
    return has_symbols ? std::optional(linkage) : std::nullopt;
  }

 private:
  template <class T>
  std::vector<T> items(uint64_t offset, uint64_t bytes) {
    if (offset > size_ || bytes > size_ - offset) return {};
    std::vector<T> result(bytes / sizeof(T));
    file_.seekg(static_cast<std::streamoff>(offset));
    file_.read(reinterpret_cast<char*>(result.data()), result.size() * sizeof(T));
    return result;
  }

  std::string name_at(uint64_t at) const { return at < strings_.size() ? &strings_[at] : ""; }

  void add_symbols(const Elf64_Shdr& section, Linkage& linkage) {
    for (const Elf64_Sym& symbol : items<Elf64_Sym>(section.sh_offset, section.sh_size)) {
      // An absolute symbol only names a version.
      if (ELF64_ST_BIND(symbol.st_info) == STB_LOCAL || symbol.st_shndx == SHN_ABS) continue;
      (symbol.st_shndx == SHN_UNDEF ? linkage.undefined : linkage.exported)
          .push_back(name_at(symbol.st_name));
    }
  }

  void add_needs(const Elf64_Shdr& section, Linkage& linkage) {
    for (const Elf64_Dyn& entry : items<Elf64_Dyn>(section.sh_offset, section.sh_size)) {
      if (entry.d_tag == DT_NEEDED) linkage.libraries.push_back(name_at(entry.d_un.d_val));
    }
  }

  std::ifstream file_;
  uint64_t size_ = 0;
  std::vector<char> strings_;
};

Names starting_with(const Names& names, std::initializer_list<const char*> prefixes) {
  Names found;
  for (const std::string& name : names) {
    const auto begins_it = [&](const char* prefix) { return cli::starts_with(name, prefix); };
    if (std::any_of(prefixes.begin(), prefixes.end(), begins_it)) found.push_back(name);
  }
  return found;
}

std::string some_of(Names names) {
  constexpr size_t kShown = 4;
  std::sort(names.begin(), names.end());
  const size_t count = names.size();
  names.resize(std::min(count, kShown));
  return cli::join(names) +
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
                   "exports " + cli::counted(extra.size(), "symbol") +
                       " besides its entry points: " + some_of(extra),
                   "Another plugin may then share its statics. Link with the SDK's plugin.map."})});
}

// A plugin that was built with Paddle's own headers has no other way to reach the PD_ functions.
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

Result check_signatures(const Survey& survey, const std::string& op) {
  std::vector<Finding> findings;
  for (const std::string& signature : survey.set_aside) {
    const std::string name = op_in(signature);
    if (!op.empty() && name != op) continue;
    Finding& finding = findings.emplace_back(
        "signature", "its kernel for " + name + " has the wrong signature, and is never used");
    const auto known = survey.built_in.find(name);
    if (known != survey.built_in.end()) finding.expected = known->second.signature;
    finding.actual = signature;
  }
  return result_of("signatures", std::move(findings));
}

// Paddle has many kernels named X_raw and X_grad, and it is their X that would be misspelt.
bool is_likely_typo(std::string_view name, std::string_view meant) {
  constexpr std::string_view kGrad = "_grad";
  if (meant.size() > name.size() + 2 || cli::ends_with(name, "_raw")) return false;
  if (!cli::ends_with(name, kGrad) || !cli::ends_with(meant, kGrad)) return true;
  name.remove_suffix(kGrad.size());
  meant.remove_suffix(kGrad.size());
  return cli::nearest(name, {meant}) != nullptr;
}

// What is left of a name without the ways in which frameworks differ: LayerNorm, reduce_sum.
std::string stem_of(std::string_view name) {
  for (const std::string_view prefix : {"reduce_", "elementwise_"}) {
    if (cli::starts_with(name, prefix)) name.remove_prefix(prefix.size());
  }
  if (cli::ends_with(name, "_v2")) name.remove_suffix(3);
  std::string stem;
  for (const unsigned char letter : name) {
    if (letter != '_') stem += static_cast<char>(std::tolower(letter));
  }
  return stem;
}

const std::string_view* op_meant_by(std::string_view name,
                                    const std::vector<std::string_view>& known) {
  for (const std::string_view& candidate : known) {
    if (stem_of(candidate) == stem_of(name)) return &candidate;
  }
  const std::string_view* meant = cli::nearest(name, known);
  return meant && is_likely_typo(name, *meant) ? meant : nullptr;
}

// Only a warning: Paddle has many real ops whose names are near ours.
Result check_op_names(const Survey& survey, const std::string& op) {
  std::vector<std::string_view> known(survey.own_ops.begin(), survey.own_ops.end());
  for (const auto& entry : survey.built_in) known.emplace_back(entry.first);
  std::vector<Finding> findings;
  for (const std::string& name : survey.ops_without_schema) {
    const std::string_view* meant = op.empty() || name == op ? op_meant_by(name, known) : nullptr;
    if (!meant) continue;
    findings.push_back(
        as_warning({"op name",
                    "has kernels for " + cli::quote(name) +
                        ", which is not an op; is it a typo for " + cli::quote(*meant) + "?",
                    "If it is an op of your own, register its schema and shape inference."}));
  }
  for (const std::string& name : survey.ops_without_kernels) {
    if (op.empty() || name == op)
      findings.push_back(as_warning(
          {"no kernel", "defines the op " + cli::quote(name) + ", but has no kernel for it"}));
  }
  return result_of("op names", std::move(findings));
}

}  // namespace

std::vector<Result> check_binary(const std::string& plugin, const Survey& survey,
                                 const std::string& op) {
  const bool loads = survey.refusal.empty();
  std::vector<Finding> refusals;
  if (!loads) refusals.emplace_back("load", survey.refusal);
  std::vector<Result> results{result_of("loading", refusals)};
  if (loads) {
    results.push_back(check_signatures(survey, op));
    results.push_back(check_op_names(survey, op));
  }
  if (!op.empty()) return results;
  if (const auto linkage = ElfFile(loads ? survey.path : plugin).linkage()) {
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
