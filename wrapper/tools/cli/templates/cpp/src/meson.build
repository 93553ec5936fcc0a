sources = files('plugin.cpp')
driver_deps = []  # such as dependency('mydriver')
