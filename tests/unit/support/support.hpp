// What the tests of the public API share.
#ifndef PDPLUG_TESTS_UNIT_SUPPORT_SUPPORT_HPP
#define PDPLUG_TESTS_UNIT_SUPPORT_SUPPORT_HPP

#include <pdplug/pdplug.hpp>

#include <catch2/catch_test_macros.hpp>

#include <string>
#include <vector>

// Checks that `statement` throws a pd::Error with this code, and a message that has each text.
#define CHECK_FAILS(statement, code, ...)                                                   \
  do {                                                                                      \
    std::optional<pd::Error> caught_error;                                                  \
    try {                                                                                   \
      static_cast<void>(statement);                                                         \
    } catch (const pd::Error& thrown_error) {                                               \
      caught_error = thrown_error;                                                          \
    }                                                                                       \
    support::check_error(__FILE__, __LINE__, caught_error, PD_ERROR_##code, {__VA_ARGS__}); \
  } while (false)

namespace support {

using Floats = std::vector<float>;
using Longs = std::vector<int64_t>;
using pd::checked;
using pd::Tensor;

void check_error(const char* file, int line, const std::optional<pd::Error>& error,
                 PD_ErrorCode code, std::initializer_list<std::string_view> texts);

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// An exception that is no std::exception.
[[noreturn]] inline void throw_an_int() {
  throw 42;  // NOLINT(bugprone-std-exception-baseclass)
}

// A float32 tensor that holds 0, 1, 2 and so on, or else one value throughout.
Tensor counting(pd::Shape shape, pd::Place place = pd::Place::host());
Tensor filled(float value, pd::Shape shape, pd::Place place = pd::Place::host());

// Any tensor's values, in row-major order.
Floats values(const Tensor& tensor);
inline Longs dims(const Tensor& tensor) { return tensor.shape().to_vector(); }
inline Longs strides(const Tensor& tensor) { return tensor.strides().to_vector(); }
bool share_storage(const Tensor& a, const Tensor& b);

// The path of a plugin from tests/fixtures, or from examples.
std::string fixture(const std::string& name);
std::string example(const std::string& name);

// The device of a fixture or an example ("bare", "cdev", "demo"), loaded at the first call.
pd::Place device(const std::string& name);

// A new, empty folder that is removed as the process ends.
std::string new_folder();

// Opens the fixture "blank", or a copy of it, and gives its descriptor as it was built.
PD_PluginDescriptor& editable_descriptor(const std::string& path);

// A fresh copy of a real plugin file, whose descriptor the test may edit before it is loaded.
struct InlinePlugin {
  explicit InlinePlugin(void (*init)(CustomRuntimeParams*));
  const PD_PluginInfo& load() const { return pd::load_plugin(path); }

  std::string path;
  PD_PluginDescriptor* descriptor;
};

inline const PD_PluginInfo& load_c_plugin(void (*init)(CustomRuntimeParams*)) {
  return InlinePlugin(init).load();
}
const PD_PluginInfo& load_cpp_plugin(void (*init)(pd::Plugin&));

// For an init function: registers a host kernel with the kinds that are given.
using Kinds = std::vector<PD_KernelArgumentType>;
void add_kernel(const char* op, Kinds inputs, Kinds attrs, Kinds outputs,
                void (*kernel)(PD_KernelContext*), PD_DataType dtype = PD_DTYPE_FLOAT32);

// For an init function: describes a device with the four required callbacks, on malloc.
void add_device(CustomRuntimeParams* params, const char* name);

// Sets an environment variable, or unsets it if `value` is null, until the end of the scope.
class ScopedEnv {
 public:
  ScopedEnv(const char* name, const char* value);
  ScopedEnv(const ScopedEnv&) = delete;
  ScopedEnv& operator=(const ScopedEnv&) = delete;
  ~ScopedEnv();

 private:
  const char* name_;
  std::optional<std::string> previous_;
};

// Collects what the process writes to stderr until the end of the scope.
class CapturedStderr {
 public:
  CapturedStderr();
  CapturedStderr(const CapturedStderr&) = delete;
  CapturedStderr& operator=(const CapturedStderr&) = delete;
  ~CapturedStderr();
  std::string text() const;

 private:
  std::string path_;
  int saved_;
};

// Both simulated devices, idle and with empty caches. Their work is delayed for as long as this
// lasts, so that a missing wait reads stale memory.
class Sim {
 public:
  explicit Sim(int64_t delay_us = 500);
  Sim(const Sim&) = delete;
  Sim& operator=(const Sim&) = delete;
  ~Sim();

  void limit_memory(int64_t bytes) const;
  void plan_failure(const char* point) const;

  // Holds a stream until resume(), or for a while if something must block on it meanwhile.
  void stall(pd::StreamRef stream) const { stall_for(stream, -1); }
  void stall_briefly(pd::StreamRef stream) const { stall_for(stream, 20'000); }
  void resume() const;

  pd::Place first{"sim:0"};
  pd::Place second{"sim:1"};

 private:
  void stall_for(pd::StreamRef stream, int64_t microseconds) const;
};

}  // namespace support

#endif
