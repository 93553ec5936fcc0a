check_ops = static_library(
  'check_ops',
  'approx.cpp',
  'call.cpp',
  'case_list.cpp',
  'catalog.cpp',
  'numbers.cpp',
  'own_ops.cpp',
  'shapes.cpp',
  'timed.cpp',
  'reference/binary.cpp',
  'reference/convolution.cpp',
  'reference/indexing.cpp',
  'reference/losses.cpp',
  'reference/matmul.cpp',
  'reference/movement.cpp',
  'reference/normalization.cpp',
  'reference/optimizers.cpp',
  'reference/pooling.cpp',
  'reference/random.cpp',
  'reference/reductions.cpp',
  'reference/unary.cpp',
  # The C headers alone, so that no reference can use the conversions that kernels use.
  include_directories: [capi_include, include_directories('..', '../..')],
  override_options: merged + ['optimization=1', 'unity_size=30'],
)
# Whatever uses this also links to the runtime.
check_ops_dep = declare_dependency(include_directories: include_directories('..'), link_with: check_ops)
