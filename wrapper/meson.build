# What a plugin needs: headers alone. A host also links to the runtime.
sdk_dep = declare_dependency(
  include_directories: [capi_include, include_directories('include')],
  dependencies: dl_dep,
)
pdplug_dep = declare_dependency(dependencies: sdk_dep, link_with: libpdplug)
# For binaries that are installed. A wheel takes them from the build folder as they are, so there the
# runtime is linked by its path, which leaves no search path into that folder.
installed_pdplug_dep = (
  in_python_package ? declare_dependency(dependencies: sdk_dep, link_args: libpdplug.full_path()) : pdplug_dep
)
meson.override_dependency('pdplug', pdplug_dep)
meson.override_dependency(
  'pdplug-plugin',
  declare_dependency(dependencies: sdk_dep, link_args: plugin_link_args),
)
paddle_names_dep = declare_dependency(dependencies: sdk_dep, include_directories: 'include/pdplug/compat')
meson.override_dependency(
  'pdplug-paddle',
  declare_dependency(dependencies: paddle_names_dep, link_args: plugin_link_args),
)
paddle_entry = files('paddle_entry.cpp')

install_subdir('include/pdplug', install_dir: includedir)
install_data(paddle_entry, install_dir: datadir / 'pdplug')

if not in_python_package
  pkgconfig = import('pkgconfig')
  pkgconfig.generate(libpdplug, name: 'pdplug', description: 'The pdplug runtime, for programs that call kernels')
  pkgconfig.generate(
    name: 'pdplug-plugin',
    description: 'The pdplug headers and link flags, for plugins',
    libraries: ['-Wl,--version-script=${pkgdatadir}/plugin.map'],
    variables: {
      'pkgdatadir': '${prefix}' / get_option('datadir') / 'pdplug',
      'paddle_entry': '${pkgdatadir}/paddle_entry.cpp',
    },
  )
  pkgconfig.generate(
    name: 'pdplug-paddle',
    description: 'Headers with the names that PaddlePaddle uses, for plugins written for it',
    requires: 'pdplug-plugin',
    subdirs: 'pdplug/compat',
  )
endif
