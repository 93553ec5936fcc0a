// Reading dtypes, devices and memory formats from Python arguments.
#pragma once

#include <pdplug/tensor_options.hpp>

#include <utility>

#include "interpreter.hpp"

namespace pdplug::python {

pd::Place host_place();

// DLPack's (type, id).
std::pair<int32_t, int32_t> dlpack_device(pd::Place place);

// Runs `find`. If that fails with the code `missing`, runs it again with the plugins that pip
// installed.
template <class Find>
auto with_installed_plugins(PD_ErrorCode missing, Find&& find) {
  try {
    return find();
  } catch (const pd::Error& error) {
    if (error.code() != missing) throw;
  }
  python_function("pdplug._installed", "add_to_search")();
  return find();
}

// Whether `object` is meant as a dtype: one of our names, or another library's dtype object.
bool is_dtype(nb::handle object);

pd::DataType to_dtype(nb::handle object);
pd::Place to_place(nb::handle object);
pd::MemoryFormat to_memory_format(nb::handle object);

}  // namespace pdplug::python
