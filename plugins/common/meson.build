plugin_common_dep = declare_dependency(
  include_directories: include_directories('..'),
  dependencies: sdk_dep,
)

if hwy_dep.found()
  # A fused multiply-add would make results depend on the SIMD target.
  host_engine_args = ['-ffp-contract=off']
  # A short loop that straddles a fetch block can lose half its speed.
  host_engine_args += ['-falign-loops=32']
  if get_option('optimization') == '2' and meson.get_compiler('cpp').get_id() == 'gcc'
    # The simplest kernels rely on the vectoriser, which GCC holds back below -O3.
    host_engine_args += ['-ftree-vectorize', '-fvect-cost-model=dynamic']
  endif
  host_engine = static_library(
    'pdplug_host_engine',
    'host/binary_kernels.cpp',
    'host/convert_kernels.cpp',
    'host/engine.cpp',
    'host/grouping.cpp',
    'host/move_kernels.cpp',
    'host/target.cpp',
    'host/thread_pool.cpp',
    'host/tiling.cpp',
    cpp_args: host_engine_args,
    dependencies: [plugin_common_dep, hwy_dep, threads_dep],
    gnu_symbol_visibility: 'inlineshidden',
    pic: true,
  )
  host_engine_dep = declare_dependency(
    link_with: host_engine,
    dependencies: [plugin_common_dep, threads_dep],
  )
  subdir('host/onednn')
  subdir('host/ops')
endif
