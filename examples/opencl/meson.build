project(
  'pdplug-opencl',
  'cpp',
  version: '0.1.0',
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

# The SDK is that of the `pdplug` command: the one in the folder that .pdplug-bin names, or on PATH.
fs = import('fs')
pdplug = find_program('pdplug', dirs: fs.is_file('.pdplug-bin') ? [fs.read('.pdplug-bin').strip()] : [])
prefix = run_command(pdplug, '--prefix', check: false)
assert(prefix.returncode() == 0, 'pdplug does not run; under pip, try --no-build-isolation\n' + prefix.stderr())
sdk = prefix.stdout().strip()

# A plugin needs the headers alone. The version script hides all but its entry points.
sdk_dep = declare_dependency(
  compile_args: ['-I' + sdk / 'include', '-DPLUGIN_VERSION="@0@"'.format(meson.project_version())],
  link_args: ['-Xlinker', '--version-script=' + sdk / 'share/pdplug/plugin.map', '-Wl,--no-undefined'],
  dependencies: dependency('dl'),
)

subdir('src')

if get_option('wheel')
  python = import('python').find_installation(pure: false)
  install_dir = python.get_install_dir(subdir: 'pdplug_opencl')
  if fs.is_file('torch_backend.py')
    install_data('torch_backend.py', install_dir: install_dir)
  endif

  # A runtime refuses a plugin that was built with a later SDK, so the wheel must not accept one.
  abi = []
  foreach part : ['MAJOR', 'MINOR']
    abi += meson.get_compiler('cpp').get_define('PD_ABI_' + part, prefix: '#include <pdplug/base.h>', args: '-I' + sdk / 'include')
  endforeach
  oldest = '.'.join(abi)
  declared = fs.read('pyproject.toml').split('"pdplug>=').get(1, '0').split('"')[0].split(',')[0]
  assert(declared.version_compare('>=' + oldest), 'with this SDK, pyproject.toml must depend on "pdplug>=@0@"'.format(oldest))

  # PaddlePaddle opens each library in this folder. The SDK's loader then reads the paths beside it.
  paddle_dir = python.get_install_dir(subdir: 'paddle_custom_device')
  add_languages('c', native: false)
  shared_module(
    'opencl',
    sdk / 'share/pdplug/paddle_loader.c',
    dependencies: dependency('dl'),
    name_prefix: '',
    install: true,
    install_dir: paddle_dir,
  )
  install_data('paddle_paths.txt', rename: 'opencl.txt', install_dir: paddle_dir)
else
  install_dir = get_option('libdir') / 'pdplug/plugins'
endif
plugin = shared_module(
  'pdplug_opencl',
  sources,
  dependencies: [sdk_dep, driver_deps],
  gnu_symbol_visibility: 'inlineshidden',
  install: true,
  install_dir: install_dir,
)

check = ['check', plugin.full_path(), '--strict', '--deviations', meson.current_source_dir() / 'deviations.toml']
cases = ['--cases', meson.current_source_dir() / 'cases.toml']
settings = {'depends': plugin, 'timeout': 600, 'verbose': true}
test('check', pdplug, args: check, is_parallel: false, kwargs: settings)
test('cases', pdplug, args: check + cases, is_parallel: false, kwargs: settings)
benchmark('cases', pdplug, args: ['bench', plugin.full_path()] + cases, kwargs: settings)
