# CLI11 and toml++ take several times as long to compile with optimisation, and parse little text.
command_line = static_library(
  'command_line',
  'command_line.cpp',
  'files/toml_parser.cpp',
  cpp_args: ['-DPDPLUG_VERSION="@0@"'.format(meson.project_version()), '-U_FORTIFY_SOURCE'],
  dependencies: [installed_pdplug_dep, headers_dep, tools_common_dep],
  override_options: ['optimization=0'],
)

# The formats of tensor files, which the verifier writes too.
tensor_formats_dep = declare_dependency(
  include_directories: '.',
  link_with: static_library(
    'tensor_formats',
    'files/npy.cpp',
    'files/safetensors.cpp',
    'files/safetensors_header.cpp',
    'files/stored_tensor.cpp',
    dependencies: [sdk_dep, headers_dep, tools_common_dep],
    override_options: merged + ['optimization=1'],
  ),
)

# The command's own time goes into system calls and kernels, so light optimisation is enough.
pdplug_command = executable(
  'pdplug',
  'bench.cpp',
  'case_file.cpp',
  'check.cpp',
  'console.cpp',
  'custom_bench.cpp',
  'deviations_file.cpp',
  'device_listing.cpp',
  'devices.cpp',
  'inspect.cpp',
  'main.cpp',
  'new.cpp',
  'op_arguments.cpp',
  'op_listing.cpp',
  'ops.cpp',
  'paddle_folder.cpp',
  'prefix.cpp',
  'run.cpp',
  'trace_cases.cpp',
  'files/atomic_file.cpp',
  'files/input_file.cpp',
  'files/output_file.cpp',
  'files/ownership.cpp',
  'files/toml_value.cpp',
  dependencies: [installed_pdplug_dep, headers_dep, check_dep, tensor_formats_dep],
  link_depends: libpdplug,
  link_with: command_line,
  override_options: merged + ['optimization=1', 'unity_size=15'],
  install: true,
  install_dir: bindir,
  install_rpath: '$ORIGIN' / fs.relative_to(get_option('prefix') / layout['libdir'], get_option('prefix') / layout['bindir']),
  build_rpath: in_python_package ? '$ORIGIN/../lib' : '',
)

install_subdir('templates', install_dir: datadir / 'pdplug')
install_data('torch_names.txt', install_dir: datadir / 'pdplug')

# The tests build these through `pdplug new`. This target only shows them to clang-tidy.
static_library(
  'templates',
  'templates/c/src/device.c',
  'templates/c/src/plugin.c',
  'templates/cpp/src/plugin.cpp',
  dependencies: [sdk_dep, declare_dependency(compile_args: '-DPLUGIN_VERSION=""')],
  build_by_default: false,
)
