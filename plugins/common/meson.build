plugin_common_dep = declare_dependency(
  include_directories: include_directories('..'),
  dependencies: sdk_dep,
)

if hwy_dep.found()
  host_engine = static_library(
    'pdplug_host_engine',
    'host/engine.cpp',
    # A fused multiply-add would make results depend on the SIMD target.
    cpp_args: ['-ffp-contract=off'],
    dependencies: [plugin_common_dep, hwy_dep, threads_dep],
    gnu_symbol_visibility: 'inlineshidden',
    pic: true,
  )
  host_engine_dep = declare_dependency(
    link_with: host_engine,
    dependencies: [plugin_common_dep, threads_dep],
  )
endif
