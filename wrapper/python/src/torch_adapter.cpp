#include "torch_adapter.hpp"

#include <algorithm>
#include <atomic>
#include <string>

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
std::vector<std::string> named_types;
std::string torch_device_type;

// The vendor's devices, in the runtime's numbering. This alone is read without the GIL.
struct alignas(8) VendorDevices {
  int32_t start;
  int32_t count;
};
std::atomic<VendorDevices> vendor_devices{{0, 0}};

// Renumbers a device as if the first `front` devices had changed places with the next `back`.
DLDevice with_groups_swapped(DLDevice device, int32_t front, int32_t back) {
  int32_t& id = device.device_id;
  if (device.device_type == kDLExtDev && id >= 0 && id < front + back)
    id += id < front ? back : -front;
  return device;
}

void announce(std::string_view device_type) {
  if (std::count(named_types.begin(), named_types.end(), device_type) == 0)
    named_types.emplace_back(device_type);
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

bool is_torch_device_type(std::string_view type) { return type == torch_device_type; }

DLDevice as_numbered_in_python(DLDevice in_runtime) {
  const VendorDevices vendor = vendor_devices;
  return with_groups_swapped(in_runtime, vendor.start, vendor.count);
}

DLDevice as_numbered_in_runtime(DLDevice in_python) {
  const VendorDevices vendor = vendor_devices;
  return with_groups_swapped(in_python, vendor.count, vendor.start);
}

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
  module.def("is_named", [](const char* device_type) {
    return std::count(named_types.begin(), named_types.end(), device_type) > 0;
  });
  module.def("name_torch_devices", [](const char* type, int32_t start, int32_t count) {
    torch_device_type = type;
    vendor_devices = {start, count};
  });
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
