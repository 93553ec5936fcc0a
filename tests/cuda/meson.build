# What of the CUDA plugin can be tested without a GPU. Under UBSan, a vector access that a GPU would
# refuse as misaligned fails here too.
if not host_plugins.allowed()
  subdir_done()
endif

# With the sanitizers' checks inline, the many casts take far longer to compile than to run. A null
# pointer still crashes.
emulation_args = []
if 'address' in get_option('b_sanitize') and cpp.get_id() == 'gcc'
  emulation_args = ['--param=asan-instrumentation-with-call-threshold=0', '-fno-sanitize=null']
endif

# host/ comes before plugins/ on the include path, and so replaces launch.cuh.
emulated_kernels = static_library(
  'emulated_kernels',
  'host/kernels.cpp',
  cpp_args: emulation_args,
  dependencies: plugin_common_dep,
  include_directories: 'host',
  link_with: cuda_plan,
  gnu_symbol_visibility: 'inlineshidden',
  override_options: ['optimization=0'],
  pic: true,
)

cuda_host_test = executable(
  'cuda_host_test',
  'emulation_test.cpp',
  'function_test.cpp',
  'grid_test.cpp',
  'layer_plan_test.cpp',
  dependencies: [catch2_dep, host_engine_dep, pdplug_dep],
  include_directories: [include_directories('..'), exact_cast_include],
  link_with: emulated_kernels,
  override_options: merged + ['optimization=0'],
)
test('cuda_host', cuda_host_test, suite: 'core', timeout: 300)

# Only the command and the Python tests load it.
if get_option('command').allowed()
  shared_module(
    'pdplug_emulated',
    'host/plugin.cpp',
    dependencies: plugin_common_dep,
    link_with: [cuda_ops, emulated_kernels],
    override_options: ['optimization=0'],
    kwargs: plugin_kwargs,
  )
  if nvcc.found()
    subdir('stand_in')
  endif
endif
