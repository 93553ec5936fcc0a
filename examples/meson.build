example_plugins = [
  shared_module('pdplug_cdev', 'c_plugin/plugin.c', paddle_entry, dependencies: sdk_dep, kwargs: plugin_kwargs),
  shared_module('pdplug_demo', 'cpp_plugin/plugin.cpp', dependencies: sdk_dep, kwargs: plugin_kwargs),
]
executable('example_c_host', 'c_host/main.c', dependencies: pdplug_dep)
executable('example_cpp_host', 'cpp_host/main.cpp', dependencies: pdplug_dep)

# opencl/ is a project of its own, which the tests build. This target only shows it to clang-tidy.
if cpp.has_header('CL/cl.h', args: deps_args)
  static_library(
    'opencl',
    'opencl/src/device.cpp',
    'opencl/src/driver.cpp',
    'opencl/src/plugin.cpp',
    cpp_args: '-DPLUGIN_VERSION=""',
    dependencies: [sdk_dep, headers_dep],
    build_by_default: false,
  )
endif
# The same for a program that the tests link to ONNX Runtime.
if onnxruntime.allowed()
  static_library('onnxruntime_host', 'onnxruntime_host/main.cpp', dependencies: headers_dep, build_by_default: false)
endif
