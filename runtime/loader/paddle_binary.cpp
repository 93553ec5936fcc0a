#include "loader/paddle_binary.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "loader/loader.hpp"

namespace pdplug {
namespace {

// The library that an entry asks for, or "".
std::string_view needed_library(const ElfFile& file, const ElfW(Dyn) & entry) {
  return entry.d_tag == DT_NEEDED ? file.name_at(entry.d_un.d_val) : "";
}

bool is_paddles_library(std::string_view name) {
  return name == "libphi.so" || name == "libphi_core.so" || name == "libpaddle.so" ||
         name == "libpaddle_inference.so";
}

bool is_imported(const ElfW(Sym) & symbol) {
  return symbol.st_shndx == SHN_UNDEF && symbol.st_name != 0;
}

// A name in one of Paddle's namespaces, without its parameters; otherwise "".
std::string paddles_cpp_name(const char* symbol) {
  std::string_view rest = symbol;
  if (!starts_with(rest, "_Z")) return "";
  // Past the letters that mark a nested name, a const member, a vtable and so on.
  rest.remove_prefix(std::min(rest.find_first_not_of("_ZNKRTVISH"), rest.size()));
  const auto is_in = [&](const char* space) { return starts_with(rest, space); };
  if (!is_in("3phi") && !is_in("6paddle") && !is_in("6common") && !is_in("3pir")) return "";
  const std::unique_ptr<char, void (*)(void*)> readable(
      abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr), std::free);
  const std::string name = readable ? readable.get() : symbol;
  return name.substr(0, name.find('('));
}

void undefined_conversion() {
  fail(PD_ERROR_UNSUPPORTED,
       "the kernel calls phi::Scalar::to for a type that Paddle's headers do not define it for");
}

// Symbols besides the C API's functions that such a plugin may import.
PD_AnyFunction companion(std::string_view name) {
  // Under Paddle, lazy binding hides that these are missing until one is called.
  if (name.find("3phi4capi6Scalar2toI") != std::string_view::npos) return undefined_conversion;
  // Only a profiler's slots call these, and pdplug calls none of those.
  if (name == "profiler_add_runtime_trace_event" || name == "profiler_add_device_trace_event")
    return [] {};
  return nullptr;
}

// The dynamic linker does not look a local symbol up, so nothing else in the process can claim it.
void bind_to(ElfW(Sym) & symbol, PD_AnyFunction function) {
  symbol.st_info = ELF64_ST_INFO(STB_LOCAL, STT_FUNC);
  symbol.st_shndx = SHN_ABS;
  symbol.st_value = reinterpret_cast<uintptr_t>(function);
}

}  // namespace

bool is_linked_to_paddle(const ElfFile& file) {
  bool has_runtime = false;
  for (const auto& entry : file.dynamic.rows) {
    if (is_paddles_library(needed_library(file, entry))) return true;
    has_runtime |= starts_with(needed_library(file, entry), "libpdplug.so");
  }
  const auto& symbols = file.symbols.rows;
  return !has_runtime && std::any_of(symbols.begin(), symbols.end(), [&](const auto& symbol) {
    return is_imported(symbol) && find_api_function(file.name_at(symbol.st_name));
  });
}

void relink_to_pdplug(ElfFile& file) {
  std::set<std::string> missing;
  for (auto& symbol : file.symbols.rows) {
    if (!is_imported(symbol)) continue;
    const char* name = file.name_at(symbol.st_name);
    const PD_AnyFunction function = find_api_function(name);
    if (function || companion(name)) {
      bind_to(symbol, function ? function : companion(name));
    } else if (ELF64_ST_BIND(symbol.st_info) != STB_WEAK) {
      missing.insert(paddles_cpp_name(name));
    }
  }
  missing.erase("");
  if (!missing.empty()) {
    std::vector<std::string> some(missing.begin(), missing.end());
    some.resize(std::min<size_t>(some.size(), 5));
    fail(
        PD_ERROR_PLUGIN,
        "it needs Paddle's C++ symbols, and pdplug has only Paddle's C API: ", join(some),
        missing.size() > some.size() ? concat(" and ", missing.size() - some.size(), " more") : "");
  }

  auto& entries = file.dynamic.rows;
  const auto kept = std::remove_if(entries.begin(), entries.end(), [&](const auto& entry) {
    const std::string_view library = needed_library(file, entry);
    return is_paddles_library(library) || library == "libcommon.so";
  });
  std::fill(kept, entries.end(), ElfW(Dyn){});
}

}  // namespace pdplug
