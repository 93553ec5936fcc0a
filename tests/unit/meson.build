# These spend their time in the libraries that they call, so they are built for a quick compile.
quick = merged + ['optimization=0']
sanitized = get_option('b_sanitize') != 'none'
common_args = ['-DSANITIZED=@0@'.format(sanitized)]
exact_cast_include = include_directories('../../wrapper/tools/check')

support_dep = declare_dependency(
  compile_args: common_args,
  dependencies: [catch2_dep, pdplug_dep, threads_dep],
  include_directories: [include_directories('.'), exact_cast_include],
  link_with: static_library(
    'test_support',
    'support/support.cpp',
    cpp_args: common_args + '-DBUILD_FOLDER="@0@"'.format(meson.project_build_root()),
    dependencies: [catch2_dep, sdk_dep],
    override_options: quick,
  ),
)
bundled = bundled_plugins + plugins_link

engine_test = executable(
  'engine_test',
  'engine_test.cpp',
  'loop_test.cpp',
  'numeric_test.cpp',
  'paddle_entries_test.cpp',
  cpp_args: common_args,
  dependencies: [catch2_dep, host_engine_dep],
  include_directories: exact_cast_include,
  # Its exhaustive loops take longer to run unoptimised than they take to optimise.
  override_options: merged + ['optimization=1'],
)
test('engine', engine_test, suite: 'core', timeout: 300)
test('engine_threads', engine_test, args: '[threads]', suite: 'threads', timeout: 300)

api_test = executable(
  'api_test',
  'api/attribute_test.cpp',
  'api/call_error_test.cpp',
  'api/composite_test.cpp',
  'api/dispatch_test.cpp',
  'api/dlpack_test.cpp',
  'api/easy_tensor_test.cpp',
  'api/inference_test.cpp',
  'api/loader_test.cpp',
  'api/meta_tensor_test.cpp',
  'api/null_handle_test.cpp',
  'api/property_test.cpp',
  'api/refusal_test.cpp',
  'api/repeated_call_test.cpp',
  'api/tensor_test.cpp',
  'api/vast_empty_test.cpp',
  dependencies: support_dep,
  override_options: quick,
)
test('api', api_test, depends: bundled + example_plugins + fixtures, suite: 'core', timeout: 300)

stream_test = executable(
  'stream_test',
  'streams/concurrency_test.cpp',
  'streams/driver_test.cpp',
  'streams/failure_test.cpp',
  'streams/memory_test.cpp',
  'streams/ordering_test.cpp',
  'streams/timestamp_test.cpp',
  dependencies: support_dep,
  override_options: quick,
)
stream_test_needs = host_plugin_files + [plugins_link, fixture_named['bare'], fixture_named['blank']]
test('streams', stream_test, depends: stream_test_needs, suite: ['core', 'threads'], timeout: 300)
test('first_use', stream_test, args: '[first_use]', depends: stream_test_needs, suite: ['core', 'threads'], timeout: 300)

program_test = executable(
  'program_test',
  'programs/failure_test.cpp',
  'programs/fusion_test.cpp',
  'programs/graph_capture_test.cpp',
  'programs/graph_driver_test.cpp',
  'programs/graph_test.cpp',
  'programs/misuse_test.cpp',
  'programs/pattern_test.cpp',
  'programs/random_test.cpp',
  'programs/replay_test.cpp',
  dependencies: support_dep,
  override_options: quick,
)
program_test_needs = bundled + [fixture_named['bare'], fixture_named['blank']]
test('programs', program_test, depends: program_test_needs, suite: ['core', 'threads'], timeout: 300)

collective_test = executable(
  'collective_test',
  'collectives/argument_test.cpp',
  'collectives/failure_test.cpp',
  'collectives/process_test.cpp',
  'collectives/random_test.cpp',
  dependencies: support_dep,
  override_options: quick,
)
test('collectives', collective_test, depends: program_test_needs, suite: ['core', 'threads'], timeout: 300)
alias_target('thread_tests', engine_test, stream_test, stream_test_needs, program_test, program_test_needs, collective_test)

fault_test = executable(
  'fault_test',
  'faults/collective_test.cpp',
  'faults/injection.cpp',
  'faults/load_test.cpp',
  'faults/program_test.cpp',
  'faults/scenario.cpp',
  'faults/session.cpp',
  'faults/strict_device.cpp',
  'faults/sweep.cpp',
  'faults/use_test.cpp',
  'support/heap.cpp',
  dependencies: support_dep,
  override_options: quick,
)
fault_test_needs = bundled + example_plugins + fixtures
test('faults', fault_test, depends: fault_test_needs, suite: 'core', timeout: 600)
test(
  'faults_traced',
  fault_test,
  args: '[traced]',
  depends: fault_test_needs,
  env: {'PDPLUG_TRACE': meson.current_build_dir() / 'faults.trace.json'},
  suite: 'core',
  timeout: 300,
)

if not sanitized
  allocation_test = executable(
    'allocation_test',
    'allocation_test.cpp',
    'support/heap.cpp',
    dependencies: support_dep,
    override_options: quick,
  )
  test('allocation', allocation_test, depends: bundled + example_plugins + fixtures, suite: 'core')
endif

if not sanitized and get_option('optimization') in ['2', '3']
  large_test = executable(
    'large_test',
    'large_test.cpp',
    dependencies: support_dep,
    override_options: quick,
  )
  # Meson would otherwise have malloc fill each of these blocks, twice.
  test(
    'large',
    large_test,
    depends: bundled,
    env: {'MALLOC_PERTURB_': '0'},
    is_parallel: false,
    suite: 'large',
    timeout: 300,
  )
endif
