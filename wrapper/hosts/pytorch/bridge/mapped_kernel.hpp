// The kernels that PyTorch's dispatcher calls for a mapped op.
#pragma once

#include "mapping.hpp"

namespace bridge {

// A plugin's op that serves an ATen op. These are never freed, as other threads may be reading.
struct Server {
  std::function<bool(Call&)> run;
  const Server* next;
};

// What the forms of one ATen op share.
struct Mapping {
  std::function<void(Call&)> function;  // empty if the op has only servers
  std::atomic<const Server*> servers{nullptr};
  std::atomic<bool> has_run{false};
};

// `form` is the op itself, or one of its in-place and out= forms.
torch::CppFunction mapped_kernel(const c10::OperatorHandle& plain, const c10::OperatorHandle& form,
                                 Mapping& mapping, MapOptions options);
// For a mapping above autograd. Inference mode skips autograd's key, so the device's own key needs
// this kernel too.
torch::CppFunction composed_kernel(Mapping& mapping, c10::DispatchKey key);

}  // namespace bridge
