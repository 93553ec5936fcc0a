subdir('ops')

# The conformance kit, which `pdplug check` and `pdplug bench` run. It includes nothing of ../cli.
check_kit = static_library(
  'check_kit',
  'arrangements.cpp',
  'binary_checks.cpp',
  'case_checker.cpp',
  'device_checks.cpp',
  'driver.cpp',
  'guarded_tensor.cpp',
  'kernel_call.cpp',
  'kernel_checks.cpp',
  'kernel_tasks.cpp',
  'kernel_under_test.cpp',
  'leaks.cpp',
  'linkage.cpp',
  'misspelling.cpp',
  'plugin_summary.cpp',
  'prepared_case.cpp',
  'report.cpp',
  'report_json.cpp',
  'report_junit.cpp',
  'report_text.cpp',
  'reruns.cpp',
  'stream_checks.cpp',
  'supervisor.cpp',
  'timing.cpp',
  'value_text.cpp',
  'values.cpp',
  'worker.cpp',
  dependencies: [sdk_dep, tools_common_dep],
  include_directories: runtime_support_include,
  override_options: merged + ['optimization=1', 'unity_size=13'],
)
check_collectives = static_library(
  'check_collectives',
  'collective_cases.cpp',
  'collective_checks.cpp',
  'partner.cpp',
  'rank.cpp',
  dependencies: [sdk_dep, tools_common_dep],
  link_with: check_kit,
  override_options: merged + ['optimization=1'],
)
check_dep = declare_dependency(
  link_with: [check_collectives, check_kit],
  dependencies: [check_ops_dep, tools_common_dep, threads_dep],
)
