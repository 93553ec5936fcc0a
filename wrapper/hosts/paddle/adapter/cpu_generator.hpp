// A few of Paddle's CPU kernels draw from the CPU's global generator, not from their context's. The
// state of the device's generator would then not repeat them.
#ifndef PDPLUG_HOSTS_PADDLE_ADAPTER_CPU_GENERATOR_HPP
#define PDPLUG_HOSTS_PADDLE_ADAPTER_CPU_GENERATOR_HPP

#include <pdplug/detail/paddle_fallback.hpp>

#include <memory>
#include <random>

namespace pd::paddle_adapter {

// If `op` is one of those, the CPU's generator and the device's trade states while this lives.
class LentGenerator {
 public:
  LentGenerator(std::string_view op, const PD_DeviceContext* context) {
    if (op != "fractional_max_pool2d" && op != "fractional_max_pool3d" &&
        op != "uniform_random_batch_size_like")
      return;
    void* generator =
        PD_DETAIL_MANGLED(void*(const void*), "_ZNK3phi13DeviceContext12GetGeneratorEv")(context);
    devices_ = PD_DETAIL_MANGLED(Engine(void*), "_ZN3phi9Generator12GetCPUEngineEv")(generator);
    cpus_ = PD_DETAIL_MANGLED(Engine(uint64_t), "_ZN3phi18GetCPURandomEngineEm")(0);
    std::swap(*devices_, *cpus_);
  }
  LentGenerator(const LentGenerator&) = delete;
  LentGenerator& operator=(const LentGenerator&) = delete;
  ~LentGenerator() {
    if (cpus_) std::swap(*devices_, *cpus_);
  }

 private:
  using Engine = std::shared_ptr<std::mt19937_64>;
  Engine devices_, cpus_;
};

}  // namespace pd::paddle_adapter

#endif
