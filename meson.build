project(
  'pdplug',
  'c',
  'cpp',
  version: '1.1.0',
  license: 'Apache-2.0',
  meson_version: '>=1.3',
  default_options: [
    'b_ndebug=if-release',
    'buildtype=release',
    'c_std=c11',
    'cpp_std=c++17',
    'libdir=lib',
    'warning_level=2',
  ],
)

fs = import('fs')
cpp = meson.get_compiler('cpp')
threads_dep = dependency('threads')
dl_dep = dependency('dl')

# Every library here but Catch2 is used through its headers alone, so that nothing that ships needs
# the environment that it was built in.
deps_prefix = get_option('deps_prefix')
if deps_prefix == ''
  conda_prefix = run_command('sh', '-c', 'echo "$CONDA_PREFIX"', check: true).stdout().strip()
  if conda_prefix != '' and fs.is_dir(conda_prefix / 'include' / 'dlpack')
    deps_prefix = conda_prefix
  endif
endif
deps_args = deps_prefix == '' ? [] : ['-isystem', deps_prefix / 'include']
headers_dep = declare_dependency(compile_args: deps_args)
not_found = '''@0@ was not found. To get it, create and activate the conda environment:
    conda env create --file environment.yml && conda activate pdplug
  Or name a prefix that holds it with -Ddeps_prefix=PREFIX (to pip, -Csetup-args=-Ddeps_prefix=PREFIX).'''

# Most projects that hold pdplug are plugins, which need only its headers.
with_runtime = get_option('runtime').disable_auto_if(meson.is_subproject()).allowed()
# dlpack's own packages do not give its version reliably, so the header is asked.
if with_runtime and not cpp.has_header_symbol('dlpack/dlpack.h', 'DLPackExchangeAPI', args: deps_args)
  error(not_found.format('dlpack 1.3 or later'))
endif
host_plugins = get_option('host_plugins').disable_auto_if(not with_runtime)
host_plugins = host_plugins.require(
  host_plugins.allowed() and cpp.compiles(
    '#include <hwy/base.h>\nstatic_assert(HWY_MAJOR * 100 + HWY_MINOR >= 104, "");',
    args: deps_args,
    name: 'Highway 1.4 or later',
  ),
  error_message: not_found.format('Highway 1.4 or later'),
)
hwy_dep = host_plugins.allowed() ? headers_dep : dependency('', required: false)
command = get_option('command').disable_auto_if(meson.is_subproject() or not with_runtime)
foreach library, header : {'CLI11': 'CLI/CLI.hpp', 'nlohmann-json': 'nlohmann/json.hpp', 'tomlplusplus': 'toml++/toml.h'}
  command = command.require(
    command.allowed() and cpp.has_header(header, args: deps_args),
    error_message: not_found.format(library),
  )
endforeach
onnxruntime = get_option('onnxruntime').disable_auto_if(meson.is_subproject() or not with_runtime)
onnxruntime = onnxruntime.require(
  onnxruntime.allowed() and cpp.compiles(
    '#include <onnxruntime/core/session/onnxruntime_c_api.h>\nstatic_assert(ORT_API_VERSION >= 24, "");',
    args: deps_args,
    name: 'ONNX Runtime 1.24 or later',
  ),
  error_message: not_found.format('onnxruntime-cpp 1.24 or later'),
)
foreach part : ['host_plugins', 'cuda', 'command', 'onnxruntime', 'python', 'tests']
  assert(with_runtime or not get_option(part).enabled(), f'@part@=enabled needs runtime=enabled')
endforeach

merged = get_option('merge_sources') ? ['unity=on', 'unity_size=10'] : []

# The Python package holds a whole install of its own, so that it needs nothing outside its folder.
in_python_package = with_runtime and get_option('python').allowed()
if in_python_package
  python = import('python').find_installation(pure: false)
  install_root = python.get_install_dir(subdir: 'pdplug')
  layout = {'bindir': 'bin', 'libdir': 'lib', 'includedir': 'include', 'datadir': 'share'}
else
  install_root = ''
  layout = {}
  foreach name : ['bindir', 'libdir', 'includedir', 'datadir']
    layout += {name: get_option(name)}
  endforeach
endif
bindir = install_root / layout['bindir']
libdir = install_root / layout['libdir']
includedir = install_root / layout['includedir']
datadir = install_root / layout['datadir']

subdir('runtime')
subdir('capi')
subdir('wrapper')
if with_runtime or not meson.is_subproject()
  subdir('wrapper/packages')
endif
if not with_runtime
  message('Only the headers are set up. A program that calls kernels needs the option runtime=enabled.')
  subdir_done()
endif
subdir('plugins')
# Paddle cannot load a runtime that was built with sanitizers, and another project's is its own.
if get_option('b_sanitize') == 'none' and not meson.is_subproject()
  subdir('wrapper/hosts/paddle')
endif
subdir('wrapper/hosts/onnxruntime')
if command.allowed()
  subdir('wrapper/tools/common')
  subdir('wrapper/tools/check')
  subdir('wrapper/tools/cli')
  subdir('wrapper/tools/verify')
endif
if in_python_package
  subdir('wrapper/python')
  subdir('wrapper/hosts/pytorch')
endif
if get_option('tests').allowed() and not meson.is_subproject()
  subdir('examples')
  subdir('tests')
endif
if get_option('fuzz') or (get_option('tests').allowed() and command.allowed() and not meson.is_subproject())
  subdir('tests/fuzz')
endif

summary(
  {
    'cpu and sim plugins': host_plugins.allowed(),
    'cuda plugin': nvcc.found(),
    'pdplug command': command.allowed(),
    'ONNX Runtime provider': onnxruntime.allowed(),
  },
  bool_yn: true,
)
