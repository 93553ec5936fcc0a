subdir('ops')

# The kit is a part of the command, and uses its helpers.
check_kit = static_library(
  'check_kit',
  'arguments.cpp',
  'arrangements.cpp',
  'binary_checks.cpp',
  'device_checks.cpp',
  'driver.cpp',
  'examiner.cpp',
  'guarded.cpp',
  'kernel_checks.cpp',
  'plan.cpp',
  'report.cpp',
  'report_text.cpp',
  'reruns.cpp',
  'stream_checks.cpp',
  'subject.cpp',
  'supervisor.cpp',
  'survey.cpp',
  'timing.cpp',
  'trial.cpp',
  'values.cpp',
  'worker.cpp',
  dependencies: sdk_dep,
  include_directories: include_directories('..'),
  override_options: merged + ['optimization=1'],
)
check_dep = declare_dependency(
  include_directories: include_directories('..'),
  link_with: check_kit,
  dependencies: [check_ops_dep, threads_dep],
)
