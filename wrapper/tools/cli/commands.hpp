// The subcommands, one file each. They throw to fail.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace cli {

// A mistake that shows in the command line alone. It gives exit code 2; any other exception
// gives 1.
struct UsageError : std::runtime_error {
  using runtime_error::runtime_error;
};

// Gives exit code 1 with no message, because the report has already said what failed.
struct ReportedFailure : std::exception {};

struct ListOptions {
  std::vector<std::string> plugins;
  bool json = false;
};
void list_devices(const ListOptions& options);
void list_ops(const ListOptions& options);

struct InspectOptions {
  std::string plugin;
  double timeout = 30;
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

// An empty `op` or `dtype` stands for all.
struct KernelChoice {
  std::string plugin;
  std::string op;
  std::string dtype;
  std::string cases;  // the path of a case file, or empty for the kit's own cases
  double timeout = 20;
};

struct CheckOptions {
  KernelChoice kernels;
  std::string part;
  uint64_t seed = 0;
  std::optional<size_t> only_case;
  bool composites = false;
  bool quick = false;
  bool strict = false;
  bool json = false;
  std::string junit;
  std::string html;
  std::string deviations;
};
void check_plugin(const CheckOptions& options);

struct BenchOptions {
  KernelChoice kernels;
  std::string trace;
  bool json = false;
};
void bench_plugin(const BenchOptions& options);

struct NewOptions {
  std::string name;
  std::string language = "cpp";
};
void create_project(const NewOptions& options);

struct PaddleFolderOptions {
  std::string folder;
  std::vector<std::string> plugins;
};
void make_paddle_folder(const PaddleFolderOptions& options);

// Prints the folder that holds this command's bin/, include/, lib/ and share/.
void print_prefix();

// Parses the command line, and runs the subcommand that it names.
void run_command_line(int argc, char** argv);

}  // namespace cli
