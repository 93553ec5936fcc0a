#include "support/support.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <numeric>

namespace support {
namespace {

constexpr int64_t kAmpleMemory = int64_t{16} << 30;

struct TemporaryRoot {
  TemporaryRoot() : path(std::filesystem::temp_directory_path() / "pdplug_test_XXXXXX") {
    pd::require(mkdtemp(path.data()) != nullptr, "cannot make ", path);
  }
  ~TemporaryRoot() { std::filesystem::remove_all(path); }
  std::string path;
};

void set_env(const char* name, const char* value) {
  value ? setenv(name, value, 1) : unsetenv(name);
}

void run_on(pd::Place place, const char* op, pd::Span<pd::Attr> attrs = {}) {
  pd::call_into(op, {}, attrs, {}, place);
}

}  // namespace

void check_error(const char* file, int line, const std::optional<pd::Error>& error,
                 PD_ErrorCode code, std::initializer_list<std::string_view> texts) {
  const std::string message = error ? error->what() : "nothing failed";
  INFO(file << ":" << line << ": " << message);
  CHECK((error ? error->code() : PD_ERROR_NONE) == code);
  for (const std::string_view text : texts) {
    CAPTURE(std::string(text));
    CHECK(contains(message, text));
  }
}

Tensor counting(pd::Shape shape, pd::Place place) {
  Tensor host(pd::Place::host(), PD_DTYPE_FLOAT32, shape);
  std::iota(host.mutable_data<float>(), host.mutable_data<float>() + host.size(), 0.0F);
  return host.to(place);
}

Tensor filled(float value, pd::Shape shape, pd::Place place) {
  Tensor host(pd::Place::host(), PD_DTYPE_FLOAT32, shape);
  std::fill_n(host.mutable_data<float>(), host.size(), value);
  return host.to(place);
}

Floats values(const Tensor& tensor) {
  return tensor.to(pd::Place::host(), PD_DTYPE_FLOAT32).to_vector<float>();
}

bool share_storage(const Tensor& a, const Tensor& b) {
  return checked(PD_TensorGetHolder, a.handle()) == checked(PD_TensorGetHolder, b.handle());
}

std::string fixture(const std::string& name) {
  return BUILD_FOLDER "/tests/fixtures/libpdplug_" + name + ".so";
}

std::string example(const std::string& name) {
  return BUILD_FOLDER "/examples/libpdplug_" + name + ".so";
}

pd::Place device(const std::string& name) {
  pd::load_plugin(name == "bare" ? fixture(name) : example(name));
  return name;
}

std::string new_folder() {
  static const TemporaryRoot root;
  static int count = 0;
  std::string path = root.path + "/" + std::to_string(++count);
  std::filesystem::create_directory(path);
  return path;
}

PD_PluginDescriptor& editable_descriptor(const std::string& path) {
  void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  pd::require(handle != nullptr, "cannot open ", path);
  return *reinterpret_cast<PD_PluginDescriptor* (*)()>(dlsym(handle, "editable_descriptor"))();
}

InlinePlugin::InlinePlugin(void (*init)(CustomRuntimeParams*))
    : path(new_folder() + "/libpdplug_blank.so") {
  std::filesystem::copy_file(fixture("blank"), path);
  descriptor = &editable_descriptor(path);
  descriptor->init = init;
}

const PD_PluginInfo& load_cpp_plugin(void (*init)(pd::Plugin&)) {
  static void (*pending)(pd::Plugin&);
  pending = init;
  return load_c_plugin([](CustomRuntimeParams* params) { pd::detail::run_init(pending, params); });
}

void add_kernel(const char* op, Kinds inputs, Kinds attrs, Kinds outputs,
                void (*kernel)(PD_KernelContext*), PD_DataType dtype) {
  PD_RegisterPhiKernel(op, "cpu", dtype, PD_LAYOUT_ANY, inputs.size(), inputs.data(), attrs.size(),
                       attrs.data(), outputs.size(), outputs.data(), nullptr, kernel, nullptr);
}

void add_device(CustomRuntimeParams* params, const char* name) {
  params->device_type = name;
  C_DeviceInterface& table = *params->interface;
  table.device_memory_allocate = [](C_Device, void** data, size_t size) {
    *data = std::malloc(size);
    return *data ? C_SUCCESS : C_FAILED;
  };
  table.device_memory_deallocate = [](C_Device, void* data, size_t) {
    std::free(data);
    return C_SUCCESS;
  };
  table.memory_copy_h2d = [](C_Device, void* dst, const void* src, size_t size) {
    std::memcpy(dst, src, size);
    return C_SUCCESS;
  };
  table.memory_copy_d2h = table.memory_copy_h2d;
}

ScopedEnv::ScopedEnv(const char* name, const char* value) : name_(name) {
  if (const char* previous = std::getenv(name)) previous_ = previous;
  set_env(name, value);
}

ScopedEnv::~ScopedEnv() { set_env(name_, previous_ ? previous_->c_str() : nullptr); }

CapturedStderr::CapturedStderr() : path_(new_folder() + "/stderr"), saved_(dup(STDERR_FILENO)) {
  const int file = creat(path_.c_str(), 0600);
  dup2(file, STDERR_FILENO);
  close(file);
}

CapturedStderr::~CapturedStderr() {
  dup2(saved_, STDERR_FILENO);
  close(saved_);
}

std::string CapturedStderr::text() const {
  std::ostringstream text;
  text << std::ifstream(path_).rdbuf();
  return text.str();
}

Sim::Sim(int64_t delay_us) {
  first.empty_cache();
  second.empty_cache();
  run_on(first, "sim_configure", {{"delay_us", delay_us}});
}

Sim::~Sim() {
  resume();
  run_on(first, "sim_configure", {{"delay_us", 0}, {"memory_bytes", kAmpleMemory}});
}

void Sim::limit_memory(int64_t bytes) const {
  run_on(first, "sim_configure", {{"memory_bytes", bytes}});
}

void Sim::plan_failure(const char* point) const {
  run_on(first, "sim_configure", {{"fail", point}});
}

void Sim::resume() const { run_on(first, "sim_resume"); }

void Sim::stall_for(pd::StreamRef stream, int64_t microseconds) const {
  const pd::StreamScope scope(stream);
  run_on(stream.place, "sim_stall", {{"microseconds", microseconds}});
}

}  // namespace support
