#include "cpu/onednn/library.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>

#include "cpu/onednn/onednn.hpp"
#include "cpu/thread_pool.hpp"

namespace pd::plugins::host::onednn {
namespace {

// Sessions share this. fork and exit take it alone, and go ahead of sessions that come later.
constexpr pthread_rwlock_t open_gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
pthread_rwlock_t gate = open_gate;
const Library* loaded_library = nullptr;
thread_local bool in_session = false;
thread_local bool in_parallel = false;

// Worked out as the plugin loads, since its path may be relative to a folder that is later left.
const char* const plugin_path = [] {
  pthread_atfork([] { pthread_rwlock_wrlock(&gate); }, [] { pthread_rwlock_unlock(&gate); },
                 [] { gate = open_gate; });
  Dl_info plugin{};
  return dladdr(&gate, &plugin) != 0 ? realpath(plugin.dli_fname, nullptr) : nullptr;
}();

void* open_library(const std::string& setting) {
  std::string path = setting;
  if (path.empty()) {
    path = plugin_path ? plugin_path : "/";
    path.replace(path.rfind('/') + 1, std::string::npos, PDPLUG_ONEDNN_FILE);
    // A plugin file that was copied away can share what another plugin has opened.
    if (access(path.c_str(), F_OK) != 0) {
      if (void* shared = dlopen(PDPLUG_ONEDNN_FILE, RTLD_NOW | RTLD_NOLOAD)) return shared;
    }
  }
  if (void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) return handle;
  throw std::runtime_error(dlerror());
}

void* find_function(void* handle, const char* name) {
  if (void* function = dlsym(handle, name)) return function;
  throw std::runtime_error(dlerror());
}

void load_library() {
  const char* text = secure_getenv("PDPLUG_ONEDNN");
  const std::string setting = text ? text : "";
  if (setting == "off") return;
  try {
    void* handle = open_library(setting);
    static Library library;
#define PD_ONEDNN_FIND(name) \
  library.name = reinterpret_cast<decltype(library.name)>(find_function(handle, "dnnl_" #name));
    PD_ONEDNN_FUNCTIONS(PD_ONEDNN_FIND)
#undef PD_ONEDNN_FIND
    check(library.engine_create(&library.engine, dnnl_cpu, 0));
    check(library.primitive_attr_create(&library.attributes));
    check(library.primitive_attr_set_fpmath_mode(library.attributes, dnnl_fpmath_mode_strict));
    check(
        library.primitive_attr_set_scratchpad_mode(library.attributes, dnnl_scratchpad_mode_user));
    loaded_library = &library;
    // Streams may still have work at exit, and stay out of oneDNN from then on.
    std::atexit([] {
      if (in_session) return;  // a signal handler called exit, and would wait for itself
      pthread_rwlock_wrlock(&gate);
      loaded_library = nullptr;
      pthread_rwlock_unlock(&gate);
    });
  } catch (const std::exception& error) {
    std::fprintf(stderr,
                 "pdplug: warning: matmul and conv2d will be slower without oneDNN: %s. Set "
                 "PDPLUG_ONEDNN to the path of pdplug's " PDPLUG_ONEDNN_FILE ", or to \"off\"\n",
                 error.what());
  }
}

}  // namespace

void check(dnnl_status_t status) {
  if (status == dnnl_out_of_memory) throw std::bad_alloc();
  if (status != dnnl_success)
    throw std::runtime_error("oneDNN failed with status " + std::to_string(status));
}

Session::Session(int threads) : threads_(threads) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_rwlock_rdlock(&gate);
  in_session = true;
  pthread_once(&once, load_library);
  library_ = loaded_library;
  if (library_) library_->threadpool_interop_set_max_concurrency(threads);
}

Session::~Session() {
  in_session = false;
  pthread_rwlock_unlock(&gate);
}

bool Session::get_in_parallel() const { return in_parallel; }

void Session::parallel_for(int count, const std::function<void(int, int)>& body) {
  host::parallel_for(count, threads_, [&](int64_t begin, int64_t end) {
    in_parallel = true;
    for (int64_t i = begin; i < end; ++i) body(static_cast<int>(i), count);
    in_parallel = false;
  });
}

bool is_available() { return Session(1).library() != nullptr; }

}  // namespace pd::plugins::host::onednn
