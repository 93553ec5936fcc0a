// Loads the C++ example plugin, runs its op, and checks and times it:  cpp_host PLUGIN
//
//   c++ -std=c++17 main.cpp $(pkg-config --cflags --libs pdplug) -o cpp_host
#include <pdplug/pdplug.hpp>

#include <chrono>
#include <iostream>
#include <numeric>

int main(int argc, char** argv) try {
  const PD_PluginInfo& plugin = pd::load_plugin(argc > 1 ? argv[1] : "demo");
  const pd::Place device(plugin.device_type);
  std::cout << "loaded " << plugin.path << ": device " << device << ", " << plugin.kernel_count
            << " kernels\n";

  constexpr int64_t kSide = 1024;
  std::vector<float> values(kSide * kSide);
  std::iota(values.begin(), values.end(), 0.0F);
  const pd::Tensor host = pd::Tensor::from<float>(values, {kSide, kSide});
  const pd::Tensor x = host.to(device);
  const pd::Tensor y = pd::call("transpose", {host}, {{"perm", {1, 0}}}).to(device);

  pd::Tensor out = pd::call("axpy", {x, y}, {{"a", 2.0}});
  const pd::BoundOp axpy("axpy", device, PD_DTYPE_FLOAT32, {{"a", 2.0}});
  const auto start = std::chrono::steady_clock::now();
  axpy({x, y}, {out});
  device.synchronize();
  const std::chrono::duration<double, std::milli> elapsed =
      std::chrono::steady_clock::now() - start;

  // Every value here is a whole number below 2^24, so float32 holds it exactly.
  const std::vector<float> result = out.to_vector<float>();
  int64_t right = 0;
  for (int64_t i = 0; i < kSide; ++i) {
    for (int64_t j = 0; j < kSide; ++j)
      right += result[i * kSide + j] == static_cast<float>(2 * (i * kSide + j) + j * kSide + i);
  }
  std::cout << "axpy: 2 * x + transpose(x), " << out.shape() << " float32, on " << device << " in "
            << elapsed.count() << " ms\n"
            << right << " of " << out.size() << " elements match exact arithmetic\n";
  return right == out.size() ? 0 : 1;
} catch (const pd::Error& error) {
  std::cerr << "error: " << error.what() << "\n";
  return 1;
}
