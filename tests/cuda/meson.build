# What of the CUDA plugin can be tested without a GPU. Under UBSan, a vector access that a GPU would
# refuse as misaligned fails here too.
if host_plugins.allowed()
  cuda_host_test = executable(
    'cuda_host_test',
    'emulation_test.cpp',
    'layer_plan_test.cpp',
    dependencies: [catch2_dep, host_engine_dep, pdplug_dep],
    include_directories: [include_directories('..'), exact_cast_include],
    link_with: cuda_plan,
    override_options: merged + ['optimization=0'],
  )
  test('cuda_host', cuda_host_test, depends: bundled_plugins + plugins_link, suite: 'core', timeout: 300)
endif
