# Installs the SDK, with the files by which pkg-config and CMake find it.
foreach folder : ['capi', 'wrapper']
  install_subdir(meson.project_source_root() / folder / 'include' / 'pdplug', install_dir: includedir)
endforeach
install_data(plugin_map, paddle_entry, install_dir: datadir / 'pdplug')
install_data(paddle_loader, rename: 'paddle_loader.c', install_dir: datadir / 'pdplug')
if in_python_package
  install_data('libpdplug.ld', rename: 'libpdplug.so', install_dir: libdir)
endif

# Each path starts from the file that holds it, so that an install can be moved.
package_values = {
  'version': meson.project_version(),
  'major': meson.project_version().split('.')[0],
  'up_to_prefix': fs.relative_to(get_option('prefix'), get_option('prefix') / layout['libdir']),
}
foreach name, folder : layout
  package_values += {name: fs.relative_to(get_option('prefix') / folder, get_option('prefix'))}
endforeach

foreach name : ['pdplug-plugin', 'pdplug-paddle'] + (with_runtime ? ['pdplug'] : [])
  configure_file(
    input: name + '.pc.in',
    output: '@BASENAME@',
    configuration: package_values,
    install_dir: libdir / 'pkgconfig',
  )
endforeach
foreach name : ['pdplug-config', 'pdplug-config-version']
  configure_file(
    input: name + '.cmake.in',
    output: '@BASENAME@',
    configuration: package_values,
    format: 'cmake@',
    install_dir: libdir / 'cmake' / 'pdplug',
  )
endforeach
