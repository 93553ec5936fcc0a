example_plugins = [
  shared_module('pdplug_cdev', 'c_plugin/plugin.c', paddle_entry, dependencies: sdk_dep, kwargs: plugin_kwargs),
  shared_module('pdplug_demo', 'cpp_plugin/plugin.cpp', dependencies: sdk_dep, kwargs: plugin_kwargs),
]
executable('example_c_host', 'c_host/main.c', dependencies: pdplug_dep)
executable('example_cpp_host', 'cpp_host/main.cpp', dependencies: pdplug_dep)
