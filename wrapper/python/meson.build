# Only nanobind's Python module is sure to be there, so it is asked for the sources.
nanobind_root = run_command(
  python,
  '-c',
  'import os, nanobind; print(os.path.dirname(nanobind.include_dir()))',
  check: true,
).stdout().strip()
nanobind_dep = declare_dependency(
  compile_args: [
    '-isystem' + nanobind_root / 'include',
    '-isystem' + nanobind_root / 'ext/robin_map/include',
    '-DNB_COMPACT_ASSERTIONS',
    '-DNB_DOMAIN=pdplug',
    '-fno-strict-aliasing',
    '-ffunction-sections',
    '-fdata-sections',
  ],
  dependencies: python.dependency().as_system(),
)
nanobind = static_library(
  'nanobind',
  'src/nanobind.cpp',
  cpp_args: '-isystem' + nanobind_root / 'src',
  dependencies: nanobind_dep,
  gnu_symbol_visibility: 'inlineshidden',
  override_options: ['optimization=2', 'warning_level=0', 'werror=false'],
  pic: true,
)

python.extension_module(
  '_core',
  'src/attributes.cpp',
  'src/call.cpp',
  'src/devices.cpp',
  'src/exchange_api.cpp',
  'src/exchanged_operands.cpp',
  'src/export.cpp',
  'src/import.cpp',
  'src/interpreter.cpp',
  'src/interrupts.cpp',
  'src/module.cpp',
  'src/names.cpp',
  'src/numpy_array.cpp',
  'src/op.cpp',
  'src/operands.cpp',
  'src/paddle_support.cpp',
  'src/producer.cpp',
  'src/streams.cpp',
  'src/tensor.cpp',
  'src/to.cpp',
  'src/torch_adapter.cpp',
  'src/torch_tensor.cpp',
  cpp_args: ['-DPDPLUG_VERSION="@0@"'.format(meson.project_version()), '-fno-plt'],
  dependencies: [installed_pdplug_dep, headers_dep, nanobind_dep],
  include_directories: include_directories('../tools'),
  # An RPATH, because a RUNPATH would hide the interpreter's own search path: conda's Python would
  # get the system's older libstdc++, and a later `import torch` would fail.
  link_args: ['-Wl,--disable-new-dtags', '-Wl,--gc-sections'],
  build_rpath: '$ORIGIN/lib',
  install_rpath: '$ORIGIN/lib',
  link_depends: libpdplug,
  link_with: nanobind,
  override_options: get_option('merge_sources') ? ['unity=on', 'unity_size=30'] : [],
  install: true,
  subdir: 'pdplug',
)

python.install_sources(
  'pdplug/__init__.py',
  'pdplug/_command.py',
  'pdplug/_core.pyi',
  'pdplug/_dtypes.py',
  'pdplug/_installed.py',
  'pdplug/_fallback.py',
  'pdplug/_numpy.py',
  'pdplug/_repr.py',
  'pdplug/_streams.py',
  'pdplug/ops.py',
  'pdplug/ops.pyi',
  'pdplug/py.typed',
  subdir: 'pdplug',
)
