// The extension module pdplug._core.
#include "devices.hpp"
#include "import.hpp"
#include "interrupts.hpp"
#include "op.hpp"
#include "paddle_support.hpp"
#include "program.hpp"
#include "streams.hpp"
#include "tensor.hpp"
#include "torch_adapter.hpp"

namespace pdplug::python {
namespace {

void translate_error(const std::exception_ptr& exception, void*) {
  sleep_if_thread_is_being_ended();
  try {
    std::rethrow_exception(exception);
  } catch (const pd::Error& error) {
    set_python_error(error);
  }
}

}  // namespace
}  // namespace pdplug::python

NB_MODULE(_core, module) {
  using namespace pdplug::python;
  // A tensor that is still alive at exit is the program's business.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate_error);
  module.attr("version") = PDPLUG_VERSION;
  bind_devices(module);
  bind_tensor(module);
  bind_import(module);
  bind_streams(module);
  bind_ops(module);
  bind_program(module);
  bind_record(module);
  bind_interrupts(module);
  bind_paddle_support(module);
  bind_torch_adapter(module);
}
