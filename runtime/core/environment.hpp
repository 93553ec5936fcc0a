// Settings that come from environment variables.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

namespace pdplug {

// The path that a variable names, or null if it is unset or empty. The path is made absolute, so
// that a later change of directory does not move it. It is never freed.
inline const std::string* path_in_variable(const char* variable) {
  const char* setting = secure_getenv(variable);
  if (!setting || !*setting) return nullptr;
  std::error_code error;
  const std::filesystem::path path = std::filesystem::absolute(setting, error);
  return new std::string(error ? setting : path.c_str());
}

}  // namespace pdplug
