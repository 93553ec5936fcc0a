#include "torch_adapter.hpp"

#include <algorithm>
#include <string_view>

#include "capsule.hpp"
#include "producer.hpp"

namespace pdplug::python {
namespace {

// The GIL guards all of this. The functions are pdplug.torch's, and are held for good.
nb::handle on_new_devices;
nb::handle on_stream_deletion;  // this and the next come once it has taken PyTorch's slot
nb::handle find_displaced_stream;
const void* torch_deleters[2];
std::vector<PD_Place*> named_places;
bool simulator_is_named = false;

void announce(std::string_view device_type) {
  simulator_is_named |= device_type == "sim";
  if (on_new_devices.is_valid()) on_new_devices();
}

template <class Managed>
const void* deleter_of(nb::handle capsule) {
  void* managed = PyCapsule_GetPointer(capsule.ptr(), CapsuleNames<Managed>::kFresh);
  if (!managed) throw nb::python_error();
  return reinterpret_cast<const void*>(static_cast<Managed*>(managed)->deleter);
}

}  // namespace

void note_named_device(pd::Place place) {
  if (std::count(named_places.begin(), named_places.end(), place.handle()) > 0) return;
  named_places.push_back(place.handle());
  const std::string_view name = place.name();
  announce(name.substr(0, name.find(':')));
}

void note_loaded_plugin(const PD_PluginInfo& plugin) { announce(plugin.device_type); }

void note_stream_deletion(pd::Place place, PD_Stream stream) noexcept try {
  const nb::error_scope pending;
  if (on_stream_deletion.is_valid())
    on_stream_deletion(place.name(), reinterpret_cast<uintptr_t>(stream));
} catch (nb::python_error& error) {
  error.discard_as_unraisable(on_stream_deletion);
} catch (...) {
  sleep_if_thread_is_being_ended();
}

std::optional<pd::Tensor> share_with_torch(const DLTensor& view) {
  if (!on_stream_deletion.is_valid())
    throw_python(PyExc_BufferError, "the PyTorch tensor is on another package's device");
  const pd::Place place = place_of(view.device);
  const Memory memory = memory_of(view, false);
  if (std::count(memory.dims, memory.dims + memory.rank, 0) > 0) return std::nullopt;
  PD_Tensor* found = pd::checked(PD_NewTensorOnStorageAt, place.handle(), memory.data);
  if (!found) {
    const WithoutGil unlocked;
    place.synchronize();
    return std::nullopt;
  }
  const pd::Tensor storage(found);
  const int64_t offset =
      static_cast<char*>(memory.data) - static_cast<const char*>(storage.raw_data());
  pd::Tensor tensor(
      pd::checked(PD_NewTensorAsStrided, found, memory.rank, memory.dims, memory.strides, offset));
  pd::TensorMut(tensor).set_dtype(memory.dtype);
  return tensor;
}

bool is_torch_deleter(const void* deleter) {
  return deleter && (deleter == torch_deleters[0] || deleter == torch_deleters[1]);
}

std::optional<void*> displaced_torch_stream(DLDevice device) {
  if (!find_displaced_stream.is_valid()) return std::nullopt;
  const nb::object handle = find_displaced_stream(int{device.device_type}, device.device_id);
  return reinterpret_cast<void*>(nb::cast<uintptr_t>(handle));
}

void bind_torch_adapter(nb::module_& module) {
  module.def("simulator_is_named", [] { return simulator_is_named; });
  module.def("watch_devices", [](nb::callable observer) { on_new_devices = observer.release(); });
  module.def("serve_torch", [](nb::callable forget_stream, nb::callable displaced_stream,
                               nb::handle capsule, nb::handle legacy_capsule) {
    torch_deleters[0] = deleter_of<DLManagedTensorVersioned>(capsule);
    torch_deleters[1] = deleter_of<DLManagedTensor>(legacy_capsule);
    on_stream_deletion = forget_stream.release();
    find_displaced_stream = displaced_stream.release();
  });
}

}  // namespace pdplug::python
