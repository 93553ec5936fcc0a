// A device that DLPack knows as CUDA and that lists the calls to its driver, and host ops with the
// kinds of argument that no builtin op has. All work is done at once, on host memory.
#include <pdplug/pdplug.hpp>

#include <cstdlib>
#include <cstring>

namespace {

std::string calls;

void note(const char* call) { calls += std::string(call) + "\n"; }
void note(const char* call, const void* stream) {
  calls += call + (" " + std::to_string(reinterpret_cast<uintptr_t>(stream))) + "\n";
}

struct MockCuda {
  static constexpr int32_t dlpack_device_type = 2;
  static constexpr bool has_null_stream = true;

  void* allocate(size_t bytes) {
    note("allocate");
    return std::malloc(bytes);
  }
  void deallocate(void* data, size_t) { std::free(data); }
  void copy_to_device(void* dst, const void* src, size_t bytes) { std::memcpy(dst, src, bytes); }
  void copy_to_host(void* dst, const void* src, size_t bytes) { std::memcpy(dst, src, bytes); }

  char* create_stream() { return new char; }
  void destroy_stream(char* stream) { delete stream; }
  void synchronize_stream(char* stream) { note("synchronize", stream); }
  void synchronize() { note("synchronize"); }

  char* create_event() { return new char; }
  void destroy_event(char* event) { delete event; }
  void record_event(char*, char* stream) { note("record", stream); }
  void wait_event(char*, char* stream) { note("wait", stream); }
  void synchronize_event(char*) { note("synchronize"); }
  // Never, so that the runtime cannot skip a wait.
  bool event_is_done(char*) { return false; }
};

void add(pd::Context context, pd::TensorRef x, pd::TensorRef y, pd::TensorMut out) {
  note("launch", context.stream());
  auto* sums = context.allocate<float>(out);
  for (int64_t i = 0; i < out.size(); ++i) sums[i] = x.data<float>()[i] + y.data<float>()[i];
}

void infer_alias(pd::MetaRef x, pd::MetaMut out) { out.set(x.dtype(), x.shape()); }
void alias(pd::Context, pd::TensorRef x, pd::TensorMut out) { out.share_data_with(x); }

void infer_total(pd::Span<pd::MetaRef>, std::optional<pd::MetaRef>, pd::MetaMut total,
                 pd::MetaMut count) {
  total.set(PD_DTYPE_FLOAT32, {});
  count.set(PD_DTYPE_FLOAT32, {});
}

void total(pd::Context context, pd::Span<pd::TensorRef> terms, std::optional<pd::TensorRef> start,
           pd::TensorMut total, pd::TensorMut count) {
  float sum = start ? *start->data<float>() : 0;
  for (const pd::TensorRef& term : terms) sum += *term.data<float>();
  *context.allocate<float>(total) = sum;
  *context.allocate<float>(count) = static_cast<float>(terms.size());
}

void spread(pd::Context context, pd::TensorRef x, pd::Span<pd::TensorMut> parts) {
  for (size_t i = 0; i < parts.size(); ++i) *context.allocate<float>(parts[i]) = x.data<float>()[i];
}

void echo(pd::Context, bool flag, pd::Span<double> weights, pd::Span<std::string_view> words,
          pd::Place place) {
  std::ostringstream text;
  text << flag << ' ' << weights << ' ' << words << ' ' << place;
  note(text.str().c_str());
}

void init(pd::Plugin& plugin) {
  plugin.device<MockCuda>("mockcuda");
  plugin.kernel<add, float>("add");

  const pd::KernelOptions on_host = pd::KernelOptions().on("cpu");
  plugin.op<infer_alias>("mock_alias(Tensor x) -> (Tensor out)");
  plugin.kernel<alias, float>("mock_alias", on_host);
  plugin.op<infer_total>(
      "mock_total(Tensor[] terms, Tensor? start) -> (Tensor total, Tensor count)");
  plugin.kernel<total, float>("mock_total", on_host);
  plugin.op("mock_spread(Tensor x) -> (Tensor[] parts)");
  plugin.kernel<spread, float>("mock_spread", on_host);
  plugin.op("mock_echo(bool flag, double[] weights, str[] words, Place place) -> ()");
  plugin.kernel<echo>("mock_echo", on_host);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const char* mock_take_calls() {
  static std::string taken;
  taken = std::exchange(calls, {});
  return taken.c_str();
}

PD_CPP_PLUGIN("mockcuda", "1.0", init);
