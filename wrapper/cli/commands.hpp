// The subcommands, one file each. They throw to fail.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

namespace cli {

// A mistake that shows in the command line alone. It gives exit code 2; any other exception
// gives 1.
struct UsageError : std::runtime_error {
  using runtime_error::runtime_error;
};

struct ListOptions {
  std::vector<std::string> plugins;
  bool json = false;
};
void list_devices(const ListOptions& options);
void list_ops(const ListOptions& options);

struct InspectOptions {
  std::string plugin;
  bool json = false;
};
void inspect_plugin(const InspectOptions& options);

struct RunOptions {
  std::string op;
  std::vector<std::string> inputs;
  std::vector<std::string> attrs;
  std::string device = "cpu";
  std::vector<std::string> plugins;
  std::string output;
};
void run_op(const RunOptions& options);

struct NewOptions {
  std::string name;
  std::string language = "cpp";
};
void create_project(const NewOptions& options);

// The folder that holds this command's bin/, include/, lib/ and share/.
void print_prefix();

// Parses the command line, and runs the subcommand that it names.
void run_command_line(int argc, char** argv);

}  // namespace cli
