host_ops_sources = files(
  'axis_walk.cpp',
  'buffer.cpp',
  'concat.cpp',
  'elementwise.cpp',
  'generators.cpp',
  'group_norm.cpp',
  'index_mover.cpp',
  'indexing.cpp',
  'layer_norm.cpp',
  'mapping.cpp',
  'ops.cpp',
  'reduce.cpp',
  'reductions.cpp',
  'rms_norm.cpp',
  'rotary.cpp',
  'rows.cpp',
  'scans.cpp',
  'scatter.cpp',
  'softmax.cpp',
  'sorting.cpp',
  'swiglu.cpp',
)

# Nothing reads errno or the exception flags, and keeping them right stops the vectoriser.
host_ops_args = host_engine_args + ['-fno-math-errno', '-fno-trapping-math']

# Apart, because a file that Highway includes once per target cannot be merged with others.
host_float_rows = static_library(
  'pdplug_host_float_rows',
  'float_rows.cpp',
  'rank_loops.cpp',
  'transformer_loops.cpp',
  '../gemm_loops.cpp',
  '../thin_loops.cpp',
  '../unfold_loops.cpp',
  cpp_args: host_ops_args,
  dependencies: [host_engine_dep, hwy_dep],
  gnu_symbol_visibility: 'inlineshidden',
  pic: true,
)

host_network_ops = static_library(
  'pdplug_host_network_ops',
  'attention.cpp',
  'attention_rows.cpp',
  'attention_tiles.cpp',
  'batch_norm.cpp',
  'conv.cpp',
  'integer_matmul.cpp',
  'linear.cpp',
  'loss.cpp',
  'loss_scaling.cpp',
  'matmul.cpp',
  'optimizers.cpp',
  'pool.cpp',
  'stacks.cpp',
  '../gemm.cpp',
  '../mixed_gemm.cpp',
  cpp_args: host_ops_args,
  dependencies: host_engine_dep,
  gnu_symbol_visibility: 'inlineshidden',
  override_options: merged,
  pic: true,
)

# Compiled once for the cpu and sim plugins, each of which defines launch.hpp's `submit`.
host_ops = static_library(
  'pdplug_host_ops',
  host_ops_sources,
  cpp_args: host_ops_args,
  link_with: host_float_rows,
  dependencies: host_engine_dep,
  gnu_symbol_visibility: 'inlineshidden',
  override_options: merged,
  pic: true,
)
host_ops_dep = declare_dependency(link_with: [host_ops, host_network_ops], dependencies: host_engine_dep)
