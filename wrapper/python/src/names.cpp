#include "names.hpp"

#include <string_view>

#include "torch_adapter.hpp"

namespace pdplug::python {
namespace {

bool has_type(nb::handle object, std::string_view name) { return class_name(object) == name; }

// A str, or None if the object is no library's dtype.
nb::object foreign_dtype_name(nb::handle object) {
  // A static's initialiser would hold a lock while the import lets go of the GIL.
  static nb::handle lookup;
  if (!lookup.is_valid()) lookup = python_function("pdplug._dtypes", "name_of").release();
  return lookup(object);
}

pd::Place place_named(const char* name) {
  const pd::Place place =
      with_installed_plugins(PD_ERROR_NOT_FOUND, [name] { return pd::Place(name); });
  note_named_device(place);
  return place;
}

// Under pdplug.torch, one device type has the devices of all the plugins.
pd::Place place_of_torch_device(nb::handle device) {
  const nb::str name(device);
  const std::string_view text = text_of(name);
  if (!is_torch_device_type(text.substr(0, text.find(':')))) return place_named(text_of(name));
  return place_named(text_of(python_function("pdplug.torch._device_module", "_name")(device)));
}

}  // namespace

pd::Place host_place() {
  static const pd::Place host = pd::Place::host();
  return host;
}

std::pair<int32_t, int32_t> dlpack_device(pd::Place place) {
  std::pair<int32_t, int32_t> device;
  pd::checked(PD_PlaceToDLPack, place.handle(), &device.first, &device.second);
  device.second =
      as_numbered_in_python({static_cast<DLDeviceType>(device.first), device.second}).device_id;
  return device;
}

bool is_dtype(nb::handle object) {
  if (!PyUnicode_Check(object.ptr())) return !foreign_dtype_name(object).is_none();
  const std::string_view text = text_of(object);
#define PD_MATCH(enumerator, name, bytes) \
  if (text == name) return true;
  PD_FOR_EACH_DTYPE(PD_MATCH)
#undef PD_MATCH
  return false;
}

pd::DataType to_dtype(nb::handle object) {
  const nb::object name =
      PyUnicode_Check(object.ptr()) ? nb::borrow(object) : foreign_dtype_name(object);
  if (name.is_none()) throw_python(PyExc_TypeError, "expected a dtype, got ", class_name(object));
  PD_Status status = C_SUCCESS;
  const pd::DataType dtype = PD_DataTypeFromName(text_of(name), &status);
  if (status != C_SUCCESS) throw_python(PyExc_TypeError, PD_GetLastErrorMessage());
  return dtype;
}

pd::Place to_place(nb::handle object) {
  if (PyUnicode_Check(object.ptr())) return place_named(text_of(object));
  if (has_type(object, "torch.device")) return place_of_torch_device(object);
  throw_python(PyExc_TypeError, "expected a device such as 'cpu' or 'sim:0', got ",
               class_name(object));
}

pd::MemoryFormat to_memory_format(nb::handle object) {
  if (!PyUnicode_Check(object.ptr()) && !has_type(object, "torch.memory_format"))
    throw_python(PyExc_TypeError, "expected a memory format, got ", class_name(object));
  const nb::str text(object);
  const std::string_view name = text_of(text);
  if (name == "preserve" || name == "torch.preserve_format") return PD_FORMAT_PRESERVE;
  if (name == "contiguous" || name == "torch.contiguous_format") return PD_FORMAT_CONTIGUOUS;
  if (name == "channels_last" || name == "torch.channels_last") return PD_FORMAT_CHANNELS_LAST;
  if (name == "channels_last_3d" || name == "torch.channels_last_3d")
    return PD_FORMAT_CHANNELS_LAST_3D;
  throw_python(PyExc_ValueError, "there is no memory format '", name,
               "'; they are preserve, contiguous, channels_last and channels_last_3d");
}

}  // namespace pdplug::python
