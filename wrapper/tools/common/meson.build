# What the command and the conformance kit both use. It includes neither of them.
tools_include = include_directories('..')
tools_common_dep = declare_dependency(
  include_directories: [tools_include, runtime_support_include],
  link_with: static_library(
    'tools_common',
    'child_process.cpp',
    'json.cpp',
    'loaded_plugins.cpp',
    'text.cpp',
    dependencies: [sdk_dep, headers_dep],
    include_directories: [tools_include, runtime_support_include],
    override_options: merged + ['optimization=1'],
  ),
)
