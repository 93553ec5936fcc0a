// host.c, through the wrapper.
#include <pdplug/call.hpp>

#include <iostream>

namespace {

template <class Body>
void report(const char* device, const char* what, int count, Body body) {
  std::cout << device << ' ' << what << ' ' << count << ": ";
  try {
    body();
  } catch (const std::runtime_error& error) {
    std::cout << dynamic_cast<const pd::Error&>(error).what();
  }
  std::cout << std::endl;
}

pd::Tensor ones(int count) { return pd::call("full", {}, {{"shape", count}, {"value", 1}}); }

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<pd::Place> places(argv + 1, argv + argc);
  pd::Tensor number = ones(1);
  for (int i = 1; i < argc; ++i) {
    for (int count = 101; count <= 109; ++count) {
      const pd::Tensor x = ones(count).to(places[i - 1]);
      report(argv[i], "kernel", count, [&] { pd::call("add", {x, x}); });
      report(argv[i], "download", count, [&] { x.to("cpu"); });
    }
    number = number.to(places[i - 1]);
    number = pd::call("add", {number, number});
  }
  std::cout << "result: " << static_cast<int64_t>(number.to_vector<float>()[0]) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
