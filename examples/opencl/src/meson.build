# The kernels go into the plugin as text, which the driver compiles at the first launch.
program = configure_file(
  input: 'program.cpp.in',
  output: 'program.cpp',
  configuration: {'SOURCE': fs.read('shared.h') + fs.read('elements.cl') + fs.read('kernels.cl')},
)
sources = [files('device.cpp', 'driver.cpp', 'plugin.cpp'), program]
driver_deps = [dependency('OpenCL')]
