# The CPU backend. The cpu plugin runs it at once, and sim runs it on its streams.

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
  'binary_kernels.cpp',
  'convert_kernels.cpp',
  'engine.cpp',
  'grouping.cpp',
  'move_kernels.cpp',
  'target.cpp',
  'thread_pool.cpp',
  'tiling.cpp',
  cpp_args: host_engine_args,
  dependencies: [plugin_common_dep, hwy_dep, threads_dep],
  gnu_symbol_visibility: 'inlineshidden',
  pic: true,
)
host_engine_dep = declare_dependency(
  link_with: host_engine,
  dependencies: [plugin_common_dep, threads_dep],
)
subdir('ops')
