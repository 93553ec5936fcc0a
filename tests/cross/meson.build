# The cast and copy tests, for another machine. The Catch2 3 at hand is compiled for this one, so they
# use Catch2 2, which is one header. ./dev cross puts it in the prefix.
cross_kwargs = {
  'cpp_args': [
    '-isystem' + deps_prefix / 'opt' / 'catch2' / 'include',
    '-DBUILD_FOLDER="@0@"'.format(meson.project_build_root()),
    '-DSANITIZED=false',
  ],
  'include_directories': include_directories('.', '../unit', '../../wrapper/tools/check'),
}
cross_test = executable(
  'cross_test',
  'cast_test.cpp',
  '../unit/api/property_test.cpp',
  '../unit/engine_test.cpp',
  '../unit/numeric_test.cpp',
  '../unit/paddle_entries_test.cpp',
  '../unit/support/support.cpp',
  dependencies: [host_engine_dep, hwy_dep, pdplug_dep],
  link_with: static_library('catch2', 'main.cpp', override_options: ['optimization=0'], kwargs: cross_kwargs),
  override_options: merged,
  kwargs: cross_kwargs,
)
cross_needs = [bundled_plugins, plugins_link, example_plugins, fixture_named['bare']]
if command.allowed()
  cross_needs += pdplug_command
  test('check', pdplug_command, args: ['check', 'cpu', '--timeout', '600'], timeout: 3600, verbose: true)
endif
alias_target('cross_tests', cross_test, cross_needs)

# qemu-user aborts when the child of a threaded process starts a thread.
left_out = ['~*forked*']
if get_option('optimization') == '0'
  # Their long double arithmetic is emulated twice over, and would take minutes.
  left_out += ['~*every pair*', '~*random*loops*', '~*large enough*', '~[threads]']
endif
test('cross', cross_test, args: left_out, depends: cross_needs, timeout: 1800)
