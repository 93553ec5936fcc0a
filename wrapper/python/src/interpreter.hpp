// Living with the interpreter: its exceptions and its lock.
#pragma once

#include <nanobind/nanobind.h>
#include <pdplug/error.hpp>

namespace pdplug::python {

namespace nb = nanobind;

// Raises a Python exception whose message is the parts, streamed one after another.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void throw_python(PyObject* type, const Parts&... parts) {
  std::ostringstream message;
  (message << ... << parts);
  PyErr_Format(type, "%s", message.str().c_str());
  throw nb::python_error();
}

// Takes over the result of a CPython call, and throws if that call failed.
inline nb::object owned(PyObject* result) {
  if (!result) throw nb::python_error();
  return nb::steal(result);
}

inline const char* class_name(nb::handle object) { return Py_TYPE(object.ptr())->tp_name; }

// The text of a str, which lasts as long as the object does.
const char* text_of(nb::handle string);

// A function from one of the package's Python modules.
nb::object python_function(const char* module, const char* name);

void set_python_error(const pd::Error& error);

// For a catch block. CPython ends a thread that asks for the GIL during shutdown by unwinding it,
// which C++ code cannot survive. If that is what was caught, this sleeps until the process ends.
void sleep_if_thread_is_being_ended() noexcept;

// For a catch block in a function that CPython or another library calls directly.
void set_python_error_from_exception() noexcept;

// Runs `body`, and reports its refusals as the BufferError that DLPack asks for.
template <class Body>
auto exchanging(Body&& body) {
  try {
    return body();
  } catch (const pd::Error& error) {
    for (const auto code : {PD_ERROR_OUT_OF_MEMORY, PD_ERROR_DEVICE, PD_ERROR_INTERRUPTED}) {
      if (error.code() == code) throw;
    }
    throw_python(PyExc_BufferError, error.what());
  }
}

// Lets other threads run until the end of the scope.
class WithoutGil {
 public:
  explicit WithoutGil(bool release = true) : state_(release ? PyEval_SaveThread() : nullptr) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() {
    if (state_) reacquire();
  }

 private:
  void reacquire() noexcept;

  PyThreadState* state_;
};

// Runs `release(owner)` from any thread, with the GIL and with any pending exception set aside.
// Once Python has shut down it does nothing.
void release_with_gil(void (*release)(void*), void* owner) noexcept;

}  // namespace pdplug::python
