// The grammar of the command line. This is the only file that sees CLI11, which is slow to compile.
#include <pdplug/base.h>

#include <CLI/CLI.hpp>

#include "commands.hpp"
#include "console.hpp"

namespace cli {
namespace {

std::string version_text() {
  uint32_t major = 0;
  uint32_t minor = 0;
  PD_GetAbiVersion(&major, &minor);
  return "pdplug " PDPLUG_VERSION " (ABI " + std::to_string(major) + "." + std::to_string(minor) +
         ")";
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

void define_listing(CLI::App& command, ListOptions& options, void (*list)(const ListOptions&)) {
  add_plugins(command, options.plugins);
  add_json(command, options.json);
  command.callback([&options, list] { list(options); });
}

void define_inspect(CLI::App& command, InspectOptions& options) {
  command.add_option("PLUGIN", options.plugin, "A path or a name")->type_name("")->required();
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

void define_new(CLI::App& command, NewOptions& options) {
  command.add_option("NAME", options.name, "Of the folder and of the device")
      ->type_name("")
      ->required();
  command.add_option("--lang", options.language, "The plugin's language; cpp by default")
      ->type_name("")
      ->check(CLI::IsMember({"c", "cpp"}));
  command.callback([&options] { create_project(options); });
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
  NewOptions project;
  define_new(*app.add_subcommand("new", "Start a plugin's project"), project);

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
