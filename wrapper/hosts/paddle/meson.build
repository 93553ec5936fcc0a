# Paddle opens a copy of the loader, which opens the adapter. That finds the composites beside itself,
# and the runtime two folders up.
paddle_kwargs = {'name_prefix': '', 'install': true, 'install_dir': libdir / 'pdplug' / 'paddle'}

shared_module('loader', paddle_loader, dependencies: dl_dep, kwargs: paddle_kwargs)

subdir('adapter')
shared_module(
  'adapter',
  paddle_adapter_sources,
  # As in the runtime, its loops run over a few dims.
  cpp_args: cpp.get_supported_arguments('-fno-tree-vectorize', '-fno-tree-loop-distribute-patterns', '-fno-plt'),
  dependencies: sdk_dep,
  gnu_symbol_visibility: 'inlineshidden',
  link_args: [
    '-Wl,--version-script=' + meson.current_source_dir() / 'adapter/adapter.map',
    '-Wl,--no-undefined',
  ],
  link_depends: 'adapter/adapter.map',
  override_options: merged,
  kwargs: paddle_kwargs,
)

shared_module('composites', paddle_composite_sources, kwargs: composite_kwargs + paddle_kwargs)

# The build tree gets the same layout, through a link beside the runtime.
custom_target(
  'paddle_link',
  output: 'paddle_link.stamp',
  command: [
    'sh',
    '-c',
    'mkdir -p "$1/pdplug" && ln -sfn ../../wrapper/hosts/paddle "$1/pdplug/paddle" && touch "$2"',
    'sh',
    meson.project_build_root() / 'capi',
    '@OUTPUT@',
  ],
  build_by_default: true,
)

if in_python_package
  install_subdir(
    'pdplug/paddle',
    exclude_directories: ['__pycache__'],
    install_dir: install_root,
    install_tag: 'python-runtime',
  )
endif
