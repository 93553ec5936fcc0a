// pdplug --prefix
#include "prefix.hpp"

#include "commands.hpp"
#include "console.hpp"

namespace cli {

std::filesystem::path command_folder() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path();
}

void print_prefix() { print(command_folder().parent_path().string() + "\n"); }

}  // namespace cli
