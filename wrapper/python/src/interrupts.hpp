// Ctrl-C, and any other signal whose handler raises, during a wait for a device.
#pragma once

#include "interpreter.hpp"

namespace pdplug::python {

// Sets, as Python's current exception, the one that interrupted the main thread's wait.
void set_interrupt_as_error();

// How many waits have been interrupted.
uint64_t interrupt_count();

// For a wait in a destructor. An interrupt cannot be raised there, so Python raises it a moment
// later. With `give_up`, the wait ends as if interrupted, and nothing is raised.
class WaitInDestructor {
 public:
  explicit WaitInDestructor(bool give_up);
  WaitInDestructor(const WaitInDestructor&) = delete;
  WaitInDestructor& operator=(const WaitInDestructor&) = delete;
  ~WaitInDestructor();

 private:
  uint64_t interrupts_before_;
};

void bind_interrupts(nb::module_& module);

}  // namespace pdplug::python
