project(
  'pdplug',
  'c',
  'cpp',
  version: '1.0.0',
  license: 'Apache-2.0',
  meson_version: '>=1.3',
  default_options: [
    'b_ndebug=if-release',
    'buildtype=release',
    'c_std=c11',
    'cpp_std=c++17',
    'libdir=lib',
    'pkgconfig.relocatable=true',
    'warning_level=2',
  ],
)

cpp = meson.get_compiler('cpp')
threads_dep = dependency('threads')
dl_dep = dependency('dl')

# Every library here but Catch2 is used through its headers alone, so that nothing that ships needs
# the environment that it was built in.
deps_prefix = get_option('deps_prefix')
deps_args = deps_prefix == '' ? [] : ['-isystem', deps_prefix / 'include']
headers_dep = declare_dependency(compile_args: deps_args)

# dlpack's own packages do not give its version reliably, so the header is asked.
assert(
  cpp.has_header_symbol('dlpack/dlpack.h', 'DLPackExchangeAPI', args: deps_args),
  'dlpack 1.3 or later is needed; ./dev build sets it up',
)
host_plugins = get_option('host_plugins').require(
  cpp.compiles(
    '#include <hwy/base.h>\nstatic_assert(HWY_MAJOR * 100 + HWY_MINOR >= 104, "");',
    args: deps_args,
    name: 'Highway 1.4 or later',
  ),
  error_message: 'Highway 1.4 or later is needed',
)
hwy_dep = host_plugins.allowed() ? headers_dep : dependency('', required: false)
command = get_option('command').require(
  cpp.has_header('CLI/CLI.hpp', args: deps_args) and cpp.has_header('nlohmann/json.hpp', args: deps_args),
  error_message: 'CLI11 and nlohmann-json are needed',
)

merged = get_option('merge_sources') ? ['unity=on', 'unity_size=10'] : []

# The Python package holds a whole install of its own, so that it needs nothing outside its folder.
in_python_package = get_option('python').allowed()
if in_python_package
  python = import('python').find_installation(pure: false)
  package_dir = python.get_install_dir(subdir: 'pdplug')
  bindir = package_dir / 'bin'
  libdir = package_dir / 'lib'
  includedir = package_dir / 'include'
  datadir = package_dir / 'share'
else
  bindir = get_option('bindir')
  libdir = get_option('libdir')
  includedir = get_option('includedir')
  datadir = get_option('datadir')
endif

subdir('runtime')
subdir('capi')
subdir('wrapper')
subdir('plugins')
if command.allowed()
  subdir('wrapper/check')
  subdir('wrapper/cli')
endif
if in_python_package
  subdir('wrapper/python')
endif
if get_option('tests').allowed() and not meson.is_subproject()
  subdir('examples')
  subdir('tests')
endif

summary(
  {
    'cpu and sim plugins': host_plugins.allowed(),
    'oneDNN': host_plugins.allowed() and onednn.allowed(),
    'pdplug command': command.allowed(),
  },
  bool_yn: true,
)
