fuzz_sources = files(
  'attributes.cpp',
  'calls.cpp',
  'choices.cpp',
  'collective_calls.cpp',
  'dlpack.cpp',
  'files.cpp',
  'main.cpp',
  'op_calls.cpp',
  'program_calls.cpp',
  'stream_calls.cpp',
  'tensors.cpp',
)
# Signatures are parsed only as a plugin loads, so the attributes target calls the runtime directly.
fuzz_kwargs = {
  'dependencies': [sdk_dep, headers_dep, threads_dep],
  'include_directories': [
    runtime_include,
    runtime_support_include,
    include_directories('../../wrapper/tools', '../../wrapper/tools/cli'),
  ],
  'override_options': merged,
}

if get_option('fuzz')
  fuzz_readers = static_library(
    'fuzz_readers',
    '../../wrapper/tools/cli/files/input_file.cpp',
    '../../wrapper/tools/cli/files/npy.cpp',
    '../../wrapper/tools/cli/files/safetensors.cpp',
    '../../wrapper/tools/cli/files/safetensors_header.cpp',
    '../../wrapper/tools/cli/files/stored_tensor.cpp',
    '../../wrapper/tools/common/text.cpp',
    kwargs: fuzz_kwargs,
  )
  executable(
    'pdplug_fuzz',
    fuzz_sources,
    link_args: '-fsanitize=fuzzer',
    link_with: [fuzz_readers, runtime_cold],
    objects: libpdplug.extract_all_objects(recursive: true),
    kwargs: fuzz_kwargs,
  )
else
  # This target only shows them to clang-tidy.
  static_library('fuzz_sources', fuzz_sources, build_by_default: false, kwargs: fuzz_kwargs)
endif
