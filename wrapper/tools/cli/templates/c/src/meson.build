add_languages('c', native: false)

# The SDK's one C++ file is the entry point for PaddlePaddle.
sources = files('device.c', 'plugin.c', sdk / 'share/pdplug/paddle_entry.cpp')
driver_deps = []  # such as dependency('mydriver')
