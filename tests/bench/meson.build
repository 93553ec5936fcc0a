# cpu.py compiles the sources that need TVM-FFI, so that building pdplug does not.
shared_module('pdplug_probe', 'probe_plugin.cpp', dependencies: sdk_dep, kwargs: plugin_kwargs)
