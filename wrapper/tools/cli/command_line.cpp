// The grammar of the command line. This is the only file that sees CLI11, which is slow to compile.
#include <pdplug/data_type.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <cmath>

#include "commands.hpp"
#include "common/abi_version.hpp"
#include "console.hpp"

namespace cli {
namespace {

std::string version_text() {
  common::AbiVersion abi;
  PD_GetAbiVersion(&abi.major, &abi.minor);
  return "pdplug " PDPLUG_VERSION " (ABI " + abi.text() + ")";
}

// Each use takes one value, so that it does not swallow the inputs that follow it.
void add_repeated(CLI::App& command, const char* flag, const char* value_name,
                  std::vector<std::string>& values, const char* help) {
  command.add_option(flag, values, help)->type_name(value_name)->allow_extra_args(false);
}

void add_plugins(CLI::App& command, std::vector<std::string>& plugins) {
  add_repeated(command, "--plugin", "PLUGIN", plugins, "Also load this plugin: a path or a name");
}

void add_json(CLI::App& command, bool& json) { command.add_flag("--json", json, "Print JSON"); }

// CLI11's own conversion takes -1 for 2^64 - 1, and 010 for 8.
template <class Number>
Number number_in(const char* flag, const std::string& text, Number least, const char* wanted) {
  Number number{};
  const char* end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data(), end, number);
  if (error == std::errc() && rest == end && number >= least && std::isfinite(number))
    return number;
  throw CLI::ValidationError(flag, "'" + text + "' is not " + wanted);
}

CLI::Option* add_text(CLI::App& command, const char* flag, const char* value_name, const char* help,
                      const std::function<void(const std::string&)>& take) {
  return command.add_option_function(flag, take, help)->type_name(value_name);
}

void add_plugin(CLI::App& command, std::string& plugin) {
  command.add_option("PLUGIN", plugin, "A path or a name")->type_name("")->required();
}

void add_timeout(CLI::App& command, double& timeout, const char* help) {
  add_text(command, "--timeout", "SECONDS", help, [&timeout](const auto& text) {
    timeout = number_in("--timeout", text, 1e-9, "a positive number of seconds");
  });
}

CLI::Option* add_input_file(CLI::App& command, const char* flag, std::string& path,
                            const char* help) {
  return add_text(command, flag, "FILE", help, [flag, &path](const auto& text) {
    if (text.empty()) throw CLI::ValidationError(flag, "the path is empty");
    path = text;
  });
}

void define_listing(CLI::App& command, ListOptions& options, void (*list)(const ListOptions&)) {
  add_plugins(command, options.plugins);
  add_json(command, options.json);
  command.callback([&options, list] { list(options); });
}

void define_inspect(CLI::App& command, InspectOptions& options) {
  add_plugin(command, options.plugin);
  add_timeout(command, options.timeout, "The time limit; 30 by default");
  add_json(command, options.json);
  command.callback([&options] { inspect_plugin(options); });
}

void define_run(CLI::App& command, RunOptions& options) {
  command.add_option("OP", options.op, "One of those that 'pdplug ops' lists")
      ->type_name("")
      ->required();
  command.add_option("INPUT", options.inputs, "f.npy, f.safetensors[:NAME], or none")
      ->type_name("");
  add_repeated(command, "--attr", "NAME=VALUE", options.attrs, "An attribute, such as perm=1,0");
  command.add_option("--device", options.device, "Where to run, such as sim:0; cpu by default")
      ->type_name("DEVICE");
  add_plugins(command, options.plugins);
  command.add_option("-o", options.output, "The .npy or .safetensors file to write")
      ->type_name("OUT")
      ->required();
  command.callback([&options] { run_op(options); });
}

void define_kernel_choice(CLI::App& command, KernelChoice& choice) {
  add_plugin(command, choice.plugin);
  command.add_option("--op", choice.op, "Only this op's kernels")->type_name("NAME");
  add_text(command, "--dtype", "DTYPE", "Only the kernels for this dtype", [&](const auto& name) {
    PD_Status status = C_SUCCESS;
    choice.dtype = PD_DataTypeGetName(PD_DataTypeFromName(name.c_str(), &status));
    if (status != C_SUCCESS) throw CLI::ValidationError("--dtype", PD_GetLastErrorMessage());
  });
  add_input_file(command, "--cases", choice.cases, "Only the cases in this TOML file");
  add_timeout(command, choice.timeout, "The time limit for one call; 20 by default");
}

void define_check(CLI::App& command, CheckOptions& options) {
  define_kernel_choice(command, options.kernels);
  add_text(command, "--seed", "N", "Picks the inputs; 0 by default", [&](const auto& text) {
    options.seed = number_in("--seed", text, uint64_t{0}, "a whole number from 0 to 2^64 - 1");
  });
  add_text(command, "--case", "N", "Only the case of this number", [&](const auto& text) {
    options.only_case = number_in("--case", text, size_t{0}, "the number of a case");
  })->needs("--op");
  command.add_flag("--composites", options.composites,
                   "Check the composites that the device runs, in place of its kernels");
  command.add_option("--part", options.part, "Only this part of the check")
      ->type_name("")
      ->check(CLI::IsMember({"binary", "device", "kernels"}))
      ->excludes("--op", "--dtype");
  add_input_file(command, "--deviations", options.deviations, "A TOML file of known deviations");
  command.add_flag("--quick", options.quick, "Leave out the large cases");
  command.add_flag("--strict", options.strict, "Also fail for warnings and unverified kernels");
  add_json(command, options.json);
  command.add_option("--junit", options.junit, "Also write a JUnit report")->type_name("FILE");
  command.add_option("--html", options.html, "Also write a page for a browser, with timings")
      ->type_name("FILE");
  command.callback([&options] { check_plugin(options); });
}

void define_bench(CLI::App& command, BenchOptions& options) {
  define_kernel_choice(command, options.kernels);
  add_input_file(command, "--trace", options.trace,
                 "Rank the kernels on the calls of a PDPLUG_TRACE")
      ->excludes("--cases");
  add_json(command, options.json);
  command.callback([&options] { bench_plugin(options); });
}

void define_new(CLI::App& command, NewOptions& options) {
  command.add_option("NAME", options.name, "Of the folder and of the device")
      ->type_name("")
      ->required();
  command.add_option("--lang", options.language, "The plugin's language; cpp by default")
      ->type_name("")
      ->check(CLI::IsMember({"c", "cpp"}));
  command.callback([&options] { create_project(options); });
}

void define_paddle_folder(CLI::App& command, PaddleFolderOptions& options) {
  command.add_option("DIR", options.folder, "The folder to name in CUSTOM_DEVICE_ROOT")
      ->type_name("")
      ->required();
  command.add_option("PLUGIN", options.plugins, "A path or a name")->type_name("")->required();
  command.callback([&options] { make_paddle_folder(options); });
}

// CLI11 takes the word after an option as its value even if that word is another option. This makes
// it an error.
void refuse_flags_as_values(CLI::App& command) {
  for (CLI::Option* option : command.get_options()) {
    if (!option->nonpositional() || option->get_items_expected_max() == 0) continue;
    option->check([&command](const std::string& value) {
      const std::string flag = value.substr(0, value.find('='));
      const bool is_flag = flag.size() > 1 && flag[0] == '-' && command.get_option_no_throw(flag);
      return is_flag ? "it needs a value, but " + flag + " is an option" : "";
    });
  }
}

}  // namespace

void run_command_line(int argc, char** argv) {
  CLI::App app("Lists and runs the devices and kernels of pdplug plugins.", "pdplug");
  app.set_version_flag("--version", version_text(), "Print the release and the ABI version");
  const CLI::Option* prefix = app.add_flag("--prefix", "Print the folder that holds the SDK");
  app.require_subcommand(0, 1);

  ListOptions listing;
  InspectOptions inspect;
  RunOptions run;
  define_listing(*app.add_subcommand("devices", "List the devices"), listing, list_devices);
  define_listing(*app.add_subcommand("ops", "List the ops and their dtypes"), listing, list_ops);
  define_inspect(*app.add_subcommand("inspect", "Describe one plugin"), inspect);
  define_run(*app.add_subcommand("run", "Run an op on tensors from files"), run);
  CheckOptions check;
  define_check(*app.add_subcommand("check", "Test a plugin's file, device and kernels"), check);
  BenchOptions bench;
  define_bench(*app.add_subcommand("bench", "Time a plugin's kernels beside the CPU's"), bench);
  NewOptions project;
  define_new(*app.add_subcommand("new", "Start a plugin's project"), project);
  PaddleFolderOptions paddle;
  define_paddle_folder(*app.add_subcommand("paddle-folder", "Make plugins devices of PaddlePaddle"),
                       paddle);
  for (CLI::App* command : app.get_subcommands({})) refuse_flags_as_values(*command);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    std::ostringstream text;
    app.exit(request, text);
    return print(text.str());
  } catch (const CLI::ParseError& error) {
    const auto chosen = app.get_subcommands();
    const std::string command = chosen.empty() ? "pdplug" : "pdplug " + chosen[0]->get_name();
    throw UsageError(std::string(error.what()) + "; see '" + command + " --help'");
  }
  if (*prefix) return print_prefix();
  if (app.get_subcommands().empty()) throw UsageError("a subcommand is needed\n\n" + app.help());
}

}  // namespace cli
