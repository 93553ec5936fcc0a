plugin_common_dep = declare_dependency(
  include_directories: [include_directories('..'), runtime_support_include],
  dependencies: sdk_dep,
)
