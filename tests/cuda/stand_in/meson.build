cuda_stand_in = shared_library(
  'cuda_stand_in',
  'blas.cpp',
  'dlopen.cpp',
  'nccl.cpp',
  'nvml.cpp',
  'runtime.cpp',
  dependencies: [cuda_headers_dep, dl_dep],
  override_options: merged + ['optimization=0'],
)

shared_module(
  'pdplug_standin',
  'plugin.cpp',
  dependencies: [plugin_common_dep, cuda_headers_dep, dl_dep],
  link_with: [cuda_host, cuda_plan, cuda_stand_in],
  override_options: ['optimization=0'],
  kwargs: plugin_kwargs + {'link_args': plugin_link_args + ['-Wl,--wrap=dlopen']},
)
