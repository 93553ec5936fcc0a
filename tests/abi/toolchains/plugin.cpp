// The device NAME. Its `add` and its download throw, in the way that the number of elements picks.
#include <pdplug/plugin.hpp>

#include <cstdlib>
#include <cstring>
#include <thread>

// These have external linkage and are the same in every build, like a header that vendors share.
namespace vendor {

struct Fault : std::logic_error {
  using logic_error::logic_error;
};

// Shows that unwinding ran the destructors.
struct Counted {
  explicit Counted(int& live) : live(++live) {}
  ~Counted() { --live; }
  int& live;
};

}  // namespace vendor

namespace {

int live = 0;

void throw_for(int64_t count, const char* where) {
  if (live != 0) std::abort();
  const vendor::Counted counted(live);
  const std::string text = std::string(where) + " of " NAME " throws a text too long to be inline";
  if (count == 101) throw std::runtime_error(text);
  if (count == 102) pd::fail(PD_ERROR_OUT_OF_RANGE, text, ' ', 2.5, ' ', pd::Shape({2, 3}));
  if (count == 103) throw vendor::Fault(text);
  if (count == 104) throw 104;
  // These two come from inside the standard library's own binary.
  if (count == 105) live += std::stoi(text);
  if (count == 106) std::thread().join();
  if (count == 107) throw std::bad_alloc();
  pd::require(count != 108);
  if (count == 109 && std::getenv("USE_EXCEPTION_PTR")) {
    try {
      throw vendor::Fault(text);
    } catch (...) {
      std::rethrow_exception(std::current_exception());
    }
  }
}

struct Device {
  void* allocate(size_t bytes) { return std::malloc(bytes); }
  void deallocate(void* data, size_t) { std::free(data); }
  void copy_to_device(void* to, const void* from, size_t bytes) { std::memcpy(to, from, bytes); }
  void copy_to_host(void* to, const void* from, size_t bytes) {
    throw_for(static_cast<int64_t>(bytes / sizeof(float)), "the download");
    std::memcpy(to, from, bytes);
  }
};

void add(pd::Context context, pd::TensorRef x, pd::TensorRef y, pd::TensorMut out) {
  throw_for(x.size(), "the kernel");
  float* sum = context.allocate<float>(out);
  for (int64_t i = 0; i < out.size(); ++i) sum[i] = x.data<float>()[i] + y.data<float>()[i];
}

void init(pd::Plugin& plugin) {
  plugin.device<Device>(NAME);
  plugin.kernel<add, float>("add");
}

}  // namespace

PD_CPP_PLUGIN(NAME, "1.0", init);
