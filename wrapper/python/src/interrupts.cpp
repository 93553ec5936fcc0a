#include "interrupts.hpp"

#include <pdplug/stream.h>

#include <memory>
#include <utility>

namespace pdplug::python {
namespace {

// The GIL guards these two. Only the main thread runs signal handlers, so only it sets them.
nb::python_error* unraised_interrupt = nullptr;  // owned, but not freed at exit, after Python is
uint64_t interrupts = 0;

thread_local bool giving_up = false;

bool is_interrupted() {
  if (giving_up) return true;
  if (!Py_IsInitialized()) return false;
  const nb::gil_scoped_acquire locked;
  const nb::error_scope pending;
  if (PyErr_CheckSignals() == 0) return false;
  delete std::exchange(unraised_interrupt, new nb::python_error);
  ++interrupts;
  return true;
}

int watch_this_thread(void*) {
  PD_SetInterruptCheck(is_interrupted);
  return 0;
}

int raise_late(void*) {
  set_interrupt_as_error();
  return -1;
}

}  // namespace

void set_interrupt_as_error() {
  if (!unraised_interrupt) return PyErr_SetNone(PyExc_KeyboardInterrupt);
  std::unique_ptr<nb::python_error>(std::exchange(unraised_interrupt, nullptr))->restore();
}

uint64_t interrupt_count() { return interrupts; }

WaitInDestructor::WaitInDestructor(bool give_up) : interrupts_before_(interrupts) {
  giving_up = give_up;
}

WaitInDestructor::~WaitInDestructor() {
  giving_up = false;
  if (interrupts != interrupts_before_ && unraised_interrupt)
    Py_AddPendingCall(raise_late, nullptr);
}

void bind_interrupts(nb::module_& module) {
  Py_AddPendingCall(watch_this_thread, nullptr);  // such a call runs on the main thread
  module.def("raise_interrupt", [] {
    set_interrupt_as_error();
    throw nb::python_error();
  });
}

}  // namespace pdplug::python
