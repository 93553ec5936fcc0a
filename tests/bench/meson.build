# cpu.py compiles the sources that need TVM-FFI, so that building pdplug does not.
shared_module('pdplug_probe', 'probe_plugin.cpp', dependencies: sdk_dep, kwargs: plugin_kwargs)
bench_programs = [
  shared_module('pdplug_many', 'many_kernels.c', dependencies: sdk_dep, kwargs: plugin_kwargs),
  executable('device_calls', 'device_calls.cpp', dependencies: pdplug_dep, build_by_default: false),
  executable('scale_probe', 'scale_probe.cpp', dependencies: [pdplug_dep, threads_dep], build_by_default: false),
]
alias_target('bench_programs', bench_programs)
