// A few of Paddle's CPU kernels draw from the CPU's global generator, not from their context's. The
// state of the device's generator would then not repeat them.
#ifndef PDPLUG_DETAIL_PADDLE_GENERATOR_HPP
#define PDPLUG_DETAIL_PADDLE_GENERATOR_HPP

#include <pdplug/detail/paddle_error.hpp>

#include <array>
#include <memory>
#include <string_view>

#pragma GCC visibility push(hidden)

namespace pd::detail::paddle {

inline void* generator_of(const PD_DeviceContext* context) {
  return PD_DETAIL_MANGLED(void*(const void*), "_ZNK3phi13DeviceContext12GetGeneratorEv")(context);
}

// If `op` is one of those, the CPU's generator and the device's trade states while this lives.
class LentGenerator {
 public:
  LentGenerator(std::string_view op, const PD_DeviceContext* context) {
    if (op != "fractional_max_pool2d" && op != "fractional_max_pool3d" &&
        op != "uniform_random_batch_size_like")
      return;
#ifndef __GLIBCXX__
    throw_to_paddle("op '" + std::string(op) +
                    "' needs a plugin that is built with libstdc++, or `pdplug paddle-folder`");
#endif
    devices_ = PD_DETAIL_MANGLED(Engine(void*),
                                 "_ZN3phi9Generator12GetCPUEngineEv")(generator_of(context));
    cpus_ = PD_DETAIL_MANGLED(Engine(uint64_t), "_ZN3phi18GetCPURandomEngineEm")(0);
    devices_->swap(*cpus_);
  }
  LentGenerator(const LentGenerator&) = delete;
  LentGenerator& operator=(const LentGenerator&) = delete;
  ~LentGenerator() {
    if (cpus_) devices_->swap(*cpus_);
  }

 private:
  // The state of a std::mt19937_64 is 312 words and a position among them.
  using Engine = std::shared_ptr<std::array<uint64_t, 313>>;
  Engine devices_;
  Engine cpus_;
};

}  // namespace pd::detail::paddle

#pragma GCC visibility pop

#endif
