subdir('common')

bundled_kwargs = plugin_kwargs + {
  'cpp_args': ['-DPDPLUG_VERSION="@0@"'.format(meson.project_version())],
  'install': true,
  'install_dir': libdir / 'pdplug' / 'plugins',
}
bundled_plugins = []

# A composite's time goes to the calls that it makes, so it is compiled for a quick build and a small file.
composite_optimization = get_option('optimization') == '0' ? [] : ['optimization=1']
subdir('composite')
subdir('composite/paddle')
composite_kwargs = bundled_kwargs + {
  'dependencies': plugin_common_dep,
  'link_with': composite_value,
  'override_options': merged + composite_optimization,
}
bundled_plugins += shared_module('pdplug_composite', composite_sources, kwargs: composite_kwargs)

if host_plugins.allowed()
  subdir('cpu')
  host_kwargs = bundled_kwargs + {'dependencies': host_ops_dep}
  host_plugin_files = []
  host_plugin_files += shared_module(
    'pdplug_cpu',
    'cpu/plugin.cpp',
    kwargs: host_kwargs,
  )
  sim_collectives = static_library(
    'pdplug_sim_collectives',
    'sim/channels.cpp',
    'sim/collectives.cpp',
    'sim/communicator.cpp',
    'sim/reduction.cpp',
    'sim/rendezvous.cpp',
    dependencies: plugin_common_dep,
    gnu_symbol_visibility: 'inlineshidden',
    override_options: merged,
    pic: true,
  )
  # The device without its kernels, on which a test builds a plugin of its own.
  sim_device = static_library(
    'pdplug_sim_device',
    'sim/controls.cpp',
    'sim/device.cpp',
    'sim/memory.cpp',
    'sim/stream.cpp',
    dependencies: [plugin_common_dep, threads_dep],
    gnu_symbol_visibility: 'inlineshidden',
    link_with: sim_collectives,
    pic: true,
  )
  host_plugin_files += shared_module(
    'pdplug_sim',
    'sim/fused_conv.cpp',
    'sim/plugin.cpp',
    'sim/wrong_kernel.cpp',
    link_with: sim_device,
    kwargs: host_kwargs,
  )
  bundled_plugins += host_plugin_files
endif

subdir('cuda')

# The runtime looks for pdplug/plugins beside itself, so the build tree gets a link of that name.
plugins_link = custom_target(
  'plugins_link',
  output: 'plugins_link.stamp',
  command: [
    'sh',
    '-c',
    'mkdir -p "$1/pdplug" && ln -sfn ../../plugins "$1/pdplug/plugins" && touch "$2"',
    'sh',
    meson.project_build_root() / 'capi',
    '@OUTPUT@',
  ],
  build_by_default: true,
)
