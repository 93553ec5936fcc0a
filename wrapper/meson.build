# What a plugin needs: headers alone.
sdk_dep = declare_dependency(
  include_directories: [capi_include, include_directories('include')],
  dependencies: dl_dep,
)
paddle_names_dep = declare_dependency(dependencies: sdk_dep, include_directories: 'include/pdplug/compat')
# Public: a project that holds this one reads it with get_variable.
paddle_entry = files('hosts/paddle/paddle_entry.cpp')
paddle_loader = files('hosts/paddle/loader.c')

# A project that holds this one finds the same names as in an install.
meson.override_dependency(
  'pdplug-plugin',
  declare_dependency(dependencies: sdk_dep, link_args: plugin_link_args),
)
meson.override_dependency(
  'pdplug-paddle',
  declare_dependency(dependencies: paddle_names_dep, link_args: plugin_link_args),
)
if not with_runtime
  subdir_done()
endif

# A host also links to the runtime.
pdplug_dep = declare_dependency(dependencies: sdk_dep, link_with: libpdplug)
meson.override_dependency('pdplug', pdplug_dep)
# For binaries that are installed. A wheel takes them from the build folder as they are, so there the
# runtime is linked by its path, which leaves no search path into that folder.
installed_pdplug_dep = (
  in_python_package ? declare_dependency(dependencies: sdk_dep, link_args: libpdplug.full_path()) : pdplug_dep
)
