# The planning code needs no CUDA, so it is built and tested everywhere.
cuda_plan = static_library(
  'pdplug_cuda_plan',
  'layer_plan.cpp',
  'plan.cpp',
  dependencies: plugin_common_dep,
  gnu_symbol_visibility: 'inlineshidden',
  pic: true,
  build_by_default: false,
)

# Nor do the ops whose kernels compile for host and device. The tests link them to an emulation.
cuda_ops = static_library(
  'pdplug_cuda_ops',
  'grid_ops.cpp',
  'index_ops.cpp',
  'map_ops.cpp',
  dependencies: plugin_common_dep,
  gnu_symbol_visibility: 'inlineshidden',
  override_options: merged,
  pic: true,
  build_by_default: false,
)

# It takes half as long to compile as all the rest, so it waits to be asked for where it could not run.
may_run = not meson.is_cross_build() and find_program('nvidia-smi', required: false).found()
nvcc = find_program('nvcc', required: get_option('cuda').disable_auto_if(not may_run))
if not nvcc.found()
  subdir_done()
endif

toolkit = fs.parent(fs.parent(run_command('realpath', nvcc.full_path(), check: true).stdout().strip()))
cuda_headers_dep = declare_dependency(compile_args: ['-isystem', toolkit / 'include'])
# The CUDA runtime is linked statically, so that the plugin loads on a machine with no CUDA at all.
cudart_dep = declare_dependency(
  dependencies: [
    cuda_headers_dep,
    cpp.find_library('cudart_static', dirs: [toolkit / 'lib64', toolkit / 'lib']),
    cpp.find_library('rt', required: false),
    threads_dep,
  ],
)

architectures = get_option('gpu_architectures')
nvcc_args = [
  '-std=c++17',
  '-O3',
  '-ccbin=' + cpp.cmd_array()[-1],
  '-Xcompiler=-fPIC,-fvisibility=hidden',
  '-Xfatbin=-compress-all',
  '-gencode=arch=compute_@0@,code=compute_@0@'.format(architectures[-1]),
]
foreach architecture : architectures
  nvcc_args += '-gencode=arch=compute_@0@,code=sm_@0@'.format(architecture)
endforeach
foreach folder : ['capi/include', 'wrapper/include', 'plugins']
  nvcc_args += '-I' + meson.project_source_root() / folder
endforeach
# The data-movement kernels must stay in registers; with -Dwerror=true a spill fails the build.
no_spills = ['-Xptxas=--warn-on-spills']
if get_option('werror')
  nvcc_args += '-Werror=all-warnings'
  no_spills += '-Xptxas=--warning-as-error'
endif
in_registers = no_spills + ['-Xptxas=--warn-on-local-memory-usage']

# Left to itself, ptxas spills a register or two of a large kernel, to fit one more block on a multiprocessor.
many_registers = ['-Xptxas=--minnctapersm=2']

# A fused multiply-add would make `scale` and `arange` round otherwise than on the host.
as_on_host = ['--fmad=false']

# nvcc is run directly: Meson's own CUDA support would link the plugin with it, which takes none of the
# flags that every other plugin is linked with.
ccache = find_program('ccache', required: false)
cuda_objects = []
foreach name, extra : {
  'along_axis': in_registers + as_on_host,
  'argsort': in_registers,
  'copy': in_registers,
  'elementwise': in_registers,
  'embedding': in_registers,
  'functions': no_spills + many_registers + as_on_host,  # CUDA's sine reduces a huge angle in local memory
  'indexing': in_registers + as_on_host,
  'layer_norm': [],
  'radix_sort': [],
  'reduce': in_registers,
  'rms_norm': in_registers,
  'scans': in_registers + as_on_host,
  'softmax': [],
}
  cuda_objects += custom_target(
    name + '.cu',
    input: name + '.cu',
    output: name + '.o',
    depfile: name + '.d',
    command: (ccache.found() ? [ccache] : []) + [nvcc, nvcc_args, extra, '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
  )
endforeach

# What calls NVIDIA's libraries from the host. The tests link it to a stand-in for them too.
cuda_host = static_library(
  'pdplug_cuda_host',
  'blas.cpp',
  'communicator.cpp',
  'current_device.cpp',
  'device.cpp',
  'driver.cpp',
  'gpus.cpp',
  'matmul.cpp',
  'nccl.cpp',
  'nvml.cpp',
  'resources.cpp',
  cpp_args: '-DPDPLUG_GPU_ARCHITECTURES=' + ','.join(architectures),
  dependencies: [plugin_common_dep, cuda_headers_dep, dl_dep],
  gnu_symbol_visibility: 'inlineshidden',
  override_options: merged,
  pic: true,
)

bundled_plugins += shared_module(
  'pdplug_cuda',
  'plugin.cpp',
  cuda_objects,
  link_with: [cuda_host, cuda_ops, cuda_plan],
  dependencies: [plugin_common_dep, cudart_dep],
  kwargs: bundled_kwargs,
)
