host_ops_sources = files(
  'buffer.cpp',
)

# Compiled once for the cpu and sim plugins, each of which defines launch.hpp's `submit`.
host_ops = static_library(
  'pdplug_host_ops',
  host_ops_sources,
  cpp_args: host_engine_args,
  dependencies: host_engine_dep,
  gnu_symbol_visibility: 'inlineshidden',
  override_options: merged,
  pic: true,
)
host_ops_dep = declare_dependency(link_with: host_ops, dependencies: host_engine_dep)
