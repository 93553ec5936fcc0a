# The module is there even without the provider, to say what is missing.
if in_python_package
  install_subdir(
    'pdplug/onnxruntime',
    exclude_directories: ['__pycache__'],
    install_dir: install_root,
    install_tag: 'python-runtime',
  )
endif
if not onnxruntime.allowed()
  subdir_done()
endif

onnxruntime_sources = files(
  'provider/factory.cpp',
  'provider/graph_reader.cpp',
  'provider/memory.cpp',
  'provider/provider.cpp',
  'provider/stream.cpp',
  'partition/evaluate.cpp',
  'partition/partition.cpp',
  'partition/precision.cpp',
  'partition/program_cache.cpp',
  'partition/schedule.cpp',
  'partition/weights.cpp',
  'graph/graph.cpp',
  'graph/node.cpp',
  'ops/activations.cpp',
  'ops/attention.cpp',
  'ops/attention_parts.cpp',
  'ops/convolution.cpp',
  'ops/creation.cpp',
  'ops/elementwise.cpp',
  'ops/group_query_attention.cpp',
  'ops/gelu.cpp',
  'ops/indexing.cpp',
  'ops/integer_products.cpp',
  'ops/losses.cpp',
  'ops/multi_head_attention.cpp',
  'ops/normalization.cpp',
  'ops/packed_weights.cpp',
  'ops/padding.cpp',
  'ops/pooling.cpp',
  'ops/products.cpp',
  'ops/quantization.cpp',
  'ops/quantized.cpp',
  'ops/reductions.cpp',
  'ops/resize.cpp',
  'ops/rotary.cpp',
  'ops/softmax.cpp',
  'ops/table.cpp',
  'ops/tensor_scatter.cpp',
  'ops/views.cpp',
  'ops/windows.cpp',
)

# It is never unloaded, since threads that have run a model keep some of its data.
shared_module(
  'pdplug_onnxruntime',
  onnxruntime_sources,
  cpp_args: bundled_kwargs['cpp_args'],
  dependencies: [installed_pdplug_dep, plugin_common_dep, headers_dep],
  gnu_symbol_visibility: 'inlineshidden',
  link_args: [
    '-Wl,--version-script=' + meson.current_source_dir() / 'provider.map',
    '-Wl,--no-undefined',
    '-Wl,-z,nodelete',
  ],
  link_depends: ['provider.map', libpdplug],
  link_with: composite_value,
  # As with a composite, its time goes to the calls that it makes.
  override_options: merged + composite_optimization,
  build_rpath: in_python_package ? '$ORIGIN' : '',
  install_rpath: '$ORIGIN',
  install: true,
  install_dir: libdir,
)
