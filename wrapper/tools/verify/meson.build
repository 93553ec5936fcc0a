# The module that the runtime loads for PDPLUG_VERIFY. It judges with the conformance kit.
shared_module(
  'verifier',
  'difference.cpp',
  'dot_product.cpp',
  'judge.cpp',
  'launch.cpp',
  'saved_case.cpp',
  'session.cpp',
  # It comes last in the merged file, since it hides the C API's names from what follows.
  'entry.cpp',
  cpp_args: bundled_kwargs['cpp_args'],
  dependencies: [sdk_dep, check_dep, tensor_formats_dep],
  gnu_symbol_visibility: 'inlineshidden',
  include_directories: runtime_support_include,
  link_args: ['-Wl,--version-script=' + meson.current_source_dir() / 'verifier.map'],
  link_depends: 'verifier.map',
  name_prefix: '',
  override_options: merged + ['optimization=1'],
  install: true,
  install_dir: libdir / 'pdplug',
)

# The runtime looks for pdplug/verifier.so beside itself, so the build tree gets a link of that name.
custom_target(
  'verifier_link',
  output: 'verifier_link.stamp',
  command: [
    'sh',
    '-c',
    'mkdir -p "$1/pdplug" && ln -sfn ../../wrapper/tools/verify/verifier.so "$1/pdplug/" && touch "$2"',
    'sh',
    meson.project_build_root() / 'capi',
    '@OUTPUT@',
  ],
  build_by_default: true,
)
