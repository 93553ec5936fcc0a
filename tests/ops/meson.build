executable(
  'dump_cases',
  'dump_cases.cpp',
  dependencies: [check_ops_dep, pdplug_dep],
  override_options: ['optimization=0'],
)
