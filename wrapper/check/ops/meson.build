check_ops = static_library(
  'check_ops',
  'approx.cpp',
  'call.cpp',
  'case_list.cpp',
  'catalog.cpp',
  'numbers.cpp',
  'own_ops.cpp',
  'timed.cpp',
  'reference/movement.cpp',
  'reference/random.cpp',
  dependencies: sdk_dep,
  include_directories: include_directories('..'),
  override_options: merged + ['optimization=1', 'unity_size=30'],
)
# Whatever uses this also links to the runtime.
check_ops_dep = declare_dependency(include_directories: include_directories('..'), link_with: check_ops)
