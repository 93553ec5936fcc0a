#include <pdplug/detail/paddle_entries.hpp>

#include <catch2/catch_test_macros.hpp>

#include <tuple>
#include <vector>

namespace {

namespace paddle = pd::detail::paddle;

// More words than either machine has registers for, with the floats among them.
using Received = std::tuple<void*, float, int32_t, double, bool, int64_t, void*, float, void*,
                            void*, void*, int32_t, void*>;
Received received;

void plain_kernel(void* a, float b, int32_t c, double d, bool e, int64_t f, void* g, float h,
                  void* i, void* j, void* k, int32_t l, void* m) {
  received = {a, b, c, d, e, f, g, h, i, j, k, l, m};
}

class Forwarder : public paddle::KernelObject {
 public:
  Forwarder() : KernelObject(10) {}

  void run_eagerly(paddle::EagerArguments& arguments) const override {
    last = this;
    arguments.pass_to(reinterpret_cast<void*>(plain_kernel));
  }
  void run_in_graph(PD_KernelContext* context) const override {
    last = this;
    throw std::runtime_error(reinterpret_cast<const char*>(context));
  }

  static inline const Forwarder* last = nullptr;
};

}  // namespace

TEST_CASE("each of Paddle's entries reaches its own object, with every argument", "[entries]") {
  const std::vector<Forwarder> kernels(5000);  // they fill more than two blocks of trampolines
  char text[] = "abcdef";
  const Received sent{text,     -1.5F, -7,       1e300,    true,     -(int64_t{1} << 40),
                      text + 1, 3e-5F, text + 2, text + 3, text + 4, INT32_MIN,
                      text + 5};
  size_t reached = 0;
  paddle::Entries entries{};
  for (const Forwarder& kernel : kernels) {
    entries = paddle::entries_for(&kernel);
    received = {};
    std::apply(reinterpret_cast<decltype(&plain_kernel)>(entries.eager), sent);
    reached += Forwarder::last == &kernel && received == sent;
  }
  CHECK(reached == kernels.size());

  Forwarder::last = nullptr;
  std::string thrown;
  try {
    entries.graph(reinterpret_cast<PD_KernelContext*>(text));
  } catch (const std::runtime_error& error) {
    thrown = error.what();
  }
  CHECK(thrown == "abcdef");
  CHECK(Forwarder::last == &kernels.back());
}
