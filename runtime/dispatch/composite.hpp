// Composites: definitions of an op in other ops, for a device that has no kernel for it. A
// composite is a Kernel with needs, and it is planned and launched like one.
#pragma once

#include <functional>

#include "dispatch/call.hpp"

namespace pdplug {

// Reads the text that PD_RegisterComposite takes. `find` gives the qualified op for a name.
std::vector<Need> parse_needs(std::string_view text,
                              const std::function<const Op&(const std::string&)>& find);

// Fails, naming the circle, if some of these composites need each other.
void refuse_circles(const std::vector<const Kernel*>& composites);

// The first composite for `op` that `backend` has all the needs of, or null. Each thread keeps its
// answers until another plugin is loaded.
const Kernel* find_composite(const Op& op, const DeviceType& backend, PD_DataType dtype);

// For a message: the kernels that `backend` lacks for the op's last composite, or "".
std::string unmet_needs(const Op& op, const DeviceType& backend, PD_DataType dtype);

// Marks a composite as running on this thread, and enters it in the report as it ends.
class RunningComposite {
 public:
  // Refuses the call if the composite is running already. That can follow a kernel's refusal.
  explicit RunningComposite(const Call& call);
  ~RunningComposite();
  RunningComposite(const RunningComposite&) = delete;
  RunningComposite& operator=(const RunningComposite&) = delete;

  // Counts a kernel's launch. Returns the op of the outermost running composite, or null.
  static const Schema* note_launch() {
    if (!innermost_) return nullptr;
    ++innermost_->outermost_.launches_;
    return &innermost_->outermost_.call_.schema();
  }

 private:
  static inline thread_local RunningComposite* innermost_ = nullptr;

  const Call& call_;
  RunningComposite* const outer_ = innermost_;
  RunningComposite& outermost_ = outer_ ? outer_->outermost_ : *this;
  uint64_t launches_ = 0;
};

}  // namespace pdplug
