#include "interpreter.hpp"

#include <unistd.h>

#include <cstring>
#include <exception>

#include "interrupts.hpp"

namespace pdplug::python {
namespace {

PyObject* exception_type(PD_ErrorCode code) {
  switch (code) {
    case PD_ERROR_INVALID_ARGUMENT:
    case PD_ERROR_NOT_FOUND:
    case PD_ERROR_READ_ONLY:
      return PyExc_ValueError;
    case PD_ERROR_WRONG_TYPE:
      return PyExc_TypeError;
    case PD_ERROR_OUT_OF_RANGE:
      return PyExc_IndexError;
    case PD_ERROR_UNSUPPORTED:
      return PyExc_NotImplementedError;
    case PD_ERROR_OUT_OF_MEMORY:
      return PyExc_MemoryError;
    default:
      return PyExc_RuntimeError;
  }
}

template <class Acquire>
auto acquire_or_sleep(Acquire acquire) noexcept {
  try {
    return acquire();
  } catch (...) {
    sleep_if_thread_is_being_ended();
    std::terminate();
  }
}

}  // namespace

const char* text_of(nb::handle string) {
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(string.ptr(), &size);
  if (!text) throw nb::python_error();
  if (std::strlen(text) != static_cast<size_t>(size))
    throw_python(PyExc_ValueError, "the string holds a null character");
  return text;
}

nb::object python_function(const char* module, const char* name) {
  return nb::module_::import_(module).attr(name);
}

void set_python_error(const pd::Error& error) {
  if (error.code() == PD_ERROR_INTERRUPTED) return set_interrupt_as_error();
  // Unlike PyErr_SetString, this copes with a plugin's message that is not UTF-8.
  PyErr_Format(exception_type(error.code()), "%s", error.what());
}

void sleep_if_thread_is_being_ended() noexcept {
  while (!std::current_exception()) pause();  // the unwinding is no C++ exception
}

void set_python_error_from_exception() noexcept {
  sleep_if_thread_is_being_ended();
  try {
    throw;
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const pd::Error& error) {
    set_python_error(error);
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_Format(PyExc_RuntimeError, "%s", error.what());
  }
}

void WithoutGil::reacquire() noexcept {
  acquire_or_sleep([this] { PyEval_RestoreThread(state_); });
}

void release_with_gil(void (*release)(void*), void* owner) noexcept {
  if (!Py_IsInitialized()) return;
  const PyGILState_STATE state = acquire_or_sleep([] { return PyGILState_Ensure(); });
  {
    const nb::error_scope pending;
    release(owner);
  }
  PyGILState_Release(state);
}

}  // namespace pdplug::python
