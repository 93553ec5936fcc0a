# Only a build for the threadpool runtime will do: OpenMP would clash with a framework's, and hangs
# after fork. ./dev keeps one apart, since PyTorch's packages need the OpenMP build.
onednn_prefixes = deps_prefix == '' ? [] : [deps_prefix / 'opt' / 'onednn', deps_prefix]
onednn_prefix = ''
# The library is copied and never linked, so nothing would notice that it is another machine's.
onednn = get_option('onednn').disable_auto_if(meson.is_cross_build())
if onednn.allowed()
  foreach prefix : onednn_prefixes + ['/usr/local', '/usr']
    if (
      onednn_prefix == ''
      and fs.exists(prefix / 'lib' / 'libdnnl.so')
      and fs.exists(prefix / 'share' / 'doc' / 'dnnl' / 'LICENSE')
      and cpp.compiles(
        '''#include <oneapi/dnnl/dnnl.h>
        static_assert(DNNL_VERSION_MAJOR == 3 && DNNL_VERSION_MINOR >= 12, "");
        static_assert(DNNL_CPU_RUNTIME == DNNL_RUNTIME_THREADPOOL, "");''',
        args: ['-I' + prefix / 'include'],
        name: 'oneDNN 3.12 or later, for a threadpool, in ' + prefix,
      )
    )
      onednn_prefix = prefix
    endif
  endforeach
endif
onednn = onednn.require(
  onednn_prefix != '',
  error_message: 'oneDNN 3.12 or later, built for the threadpool runtime, was not found. To get it: conda install -c conda-forge "onednn=3.13=threadpool*"',
)

onednn_args = []
onednn_sources = []
if onednn.allowed()
  # No longer than the name that it replaces, and not one that a host takes for a plugin's.
  onednn_file = 'pd-dnnl.so.3'
  onednn_args = ['-DPDPLUG_ONEDNN_FILE="@0@"'.format(onednn_file)]
  if onednn_prefix != '/usr'
    onednn_args += ['-isystem' + onednn_prefix / 'include']
  endif
  onednn_sources = files('convolution.cpp', 'library.cpp', 'product.cpp')
  onednn_command = [
    import('python').find_installation(),
    files('make_private.py'),
    '@INPUT@',
    '@OUTPUT@',
  ]
  install_data(
    onednn_prefix / 'share' / 'doc' / 'dnnl' / 'LICENSE',
    onednn_prefix / 'share' / 'doc' / 'dnnl' / 'THIRD-PARTY-PROGRAMS',
    'NOTICE',
    install_dir: datadir / 'pdplug' / 'onednn',
  )
endif
