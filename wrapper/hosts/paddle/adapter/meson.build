paddle_adapter_sources = files(
  'arguments.cpp',
  'call_tensors.cpp',
  'coalescing.cpp',
  'collectives.cpp',
  'device.cpp',
  'device_call.cpp',
  'device_types.cpp',
  'entry.cpp',
  'kernels.cpp',
  'messages.cpp',
  'output_rules.cpp',
  'sparse.cpp',
)
