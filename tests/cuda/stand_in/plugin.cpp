// The device `standin`: the CUDA plugin's device and its `matmul`, which need no kernel of ours.
#include "cuda/device.hpp"
#include "cuda/layers.hpp"

namespace {

// What a kernel does when it divides an integer by 0.
void divide_by_zero(pd::Context, pd::TensorRef) {
  pd::cuda::value_fault()->raise(pd::cuda::ValueFault::kZeroDivisor);
}

// The blocking members, which Paddle calls and pdplug seldom does.
void use_blocking_members(pd::Context, pd::TensorRef) {
  pd::cuda::Device device(0);
  char byte = 0;
  void* data = device.allocate(1);
  device.set_bytes(data, 7, 1);
  device.copy_to_peer(1, data, data, 0);
  device.copy_to_host(&byte, data, 1);
  device.deallocate(data, 1);
  pd::require(byte == 7, "the byte was not set");
}

void init(pd::Plugin& plugin) {
  pd::cuda::register_device(plugin, "standin");
  plugin.kernel<pd::cuda::matmul, float>("matmul");
  plugin.kernel<divide_by_zero>("divide_by_zero");
  plugin.kernel<use_blocking_members>("use_blocking_members");
}

}  // namespace

PD_CPP_PLUGIN("standin", "1", init);
