if meson.is_cross_build()
  subdir('fixtures')
  subdir('cross')
  subdir_done()
endif

# A prefix's Catch2 was built against that prefix's libstdc++, so the tests, and they alone, use it.
if deps_prefix == ''
  catch2_dep = dependency('catch2-with-main', version: '>=3')
else
  deps_lib = deps_prefix / 'lib'
  catch2_dep = declare_dependency(
    dependencies: headers_dep,
    link_args: ['-L' + deps_lib, '-Wl,-rpath,' + deps_lib, '-lCatch2Main', '-lCatch2'],
  )
endif

subdir('fixtures')
if host_plugins.allowed()
  subdir('unit')
endif
subdir('bench')
subdir('cuda')
if command.allowed()
  subdir('ops')
endif
