capi_include = include_directories('include')
capi_sources = files(
  'src/basics.cpp',
  'src/call.cpp',
  'src/catalog.cpp',
  'src/contexts.cpp',
  'src/fallback.cpp',
  'src/memory.cpp',
  'src/program.cpp',
  'src/registry.cpp',
  'src/stream.cpp',
  'src/tensor.cpp',
  # These two are merged with the runtime's sources that make a tensor.
  'src/dlpack.cpp',
  'src/tensor_factory.cpp',
)
# These take little of a call's time, and are merged with the last of the runtime's sources.
capi_later_sources = files(
  'src/communicator.cpp',
  'src/properties.cpp',
  'src/timestamp.cpp',
)

library_map = files('abi/libpdplug.map')
plugin_map = files('abi/plugin.map')

# How every plugin here is linked. The sanitizers' own symbols come from the program.
plugin_link_args = ['-Wl,--version-script=' + meson.current_source_dir() / 'abi/plugin.map']
if get_option('b_sanitize') == 'none'
  plugin_link_args += '-Wl,--no-undefined'
endif
plugin_kwargs = {
  'gnu_symbol_visibility': 'inlineshidden',
  'link_args': plugin_link_args,
  'link_depends': plugin_map,
}

if not with_runtime
  subdir_done()
endif

runtime_cold = static_library(
  'pdplug_runtime_cold',
  runtime_cold_sources,
  include_directories: [capi_include, runtime_include],
  dependencies: [headers_dep, threads_dep, dl_dep],
  gnu_symbol_visibility: 'inlineshidden',
  override_options: merged + (get_option('optimization') == '0' ? [] : ['optimization=s']),
  pic: true,
)

# -Bsymbolic keeps our functions ours in a process where Paddle exports the same names. The library is
# never unloaded, because plugins and exported tensors point into it.
libpdplug = shared_library(
  'pdplug',
  capi_sources + runtime_sources + capi_later_sources,
  # Its loops run over a few dims. Vectorising those, or making them calls to memcpy, only costs time.
  # Without the last flag, no member of a C handle's struct is inlined, because its symbol is visible.
  cpp_args: cpp.get_supported_arguments('-fno-tree-vectorize', '-fno-tree-loop-distribute-patterns', '-fno-peel-loops', '-fno-plt', '-fno-semantic-interposition'),
  include_directories: [capi_include, runtime_include],
  dependencies: [headers_dep, threads_dep, dl_dep],
  gnu_symbol_visibility: 'inlineshidden',
  link_args: [
    '-Wl,--version-script=' + meson.current_source_dir() / 'abi/libpdplug.map',
    '-Wl,-Bsymbolic',
    '-Wl,-z,nodelete',
  ],
  link_depends: library_map,
  link_with: runtime_cold,
  override_options: merged,
  install: true,
  install_dir: libdir,
  # A wheel cannot hold the link named libpdplug.so, so wrapper/packages puts a file in its place.
  kwargs: in_python_package ? {'name_suffix': 'so.1'} : {'soversion': '1'},
)
