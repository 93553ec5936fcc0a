#include "export.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>

#include "capsule.hpp"
#include "import.hpp"
#include "names.hpp"
#include "streams.hpp"
#include "tensor.hpp"
#include "torch_adapter.hpp"

namespace pdplug::python {
namespace {

template <class Managed>
void release_if_unused(PyObject* capsule) {
  if (!PyCapsule_IsValid(capsule, CapsuleNames<Managed>::kFresh)) return;
  const nb::error_scope pending;
  auto* managed =
      static_cast<Managed*>(PyCapsule_GetPointer(capsule, CapsuleNames<Managed>::kFresh));
  managed->deleter(managed);
}

template <class Managed>
nb::object make_capsule(Managed* managed) {
  PyObject* capsule =
      PyCapsule_New(managed, CapsuleNames<Managed>::kFresh, release_if_unused<Managed>);
  if (!capsule) managed->deleter(managed);
  return owned(capsule);
}

nb::object to_capsule(const TensorObject& self, nb::handle stream,
                      std::optional<std::pair<int64_t, int64_t>> max_version, nb::handle dl_device,
                      std::optional<bool> copy) {
  exchanging([&] { self.check_readable(); });
  const auto asked =
      dl_device.is_none() ? std::nullopt : std::optional(to_dlpack_device(dl_device));
  const pd::Place target = asked ? place_of(*asked) : self.place();
  const std::optional<PD_Stream> consumer = stream_from_dlpack(target, stream);
  const bool copying = copy == true || target != self.place();
  if (copying && copy == false) refuse_to_copy(self.place(), target);

  std::optional<TensorObject> copied;
  const auto export_as = [&](auto to_managed) {
    auto* managed = exchanging([&] {
      const WithoutGil unlocked(target != host_place() ||
                                (copying ? may_take_long(self) : may_wait(self)));
      const pd::Tensor& tensor = copying ? copied.emplace(self.copy_to(target)) : self;
      if (consumer && target != host_place())
        pd::checked(PD_TensorUseOnStream, tensor.handle(), *consumer);
      return (tensor.*to_managed)();
    });
    managed->dl_tensor.device = as_numbered_in_python(managed->dl_tensor.device);
    // A device with a DLPack type of its own also answers to kDLExtDev, as in pdplug.torch.
    if (asked && asked->device_type == kDLExtDev) managed->dl_tensor.device = *asked;
    return managed;
  };
  if (!max_version || max_version->first < 1)
    return make_capsule(export_as(&pd::Tensor::to_dlpack_legacy));
  DLManagedTensorVersioned* managed = export_as(&pd::Tensor::to_dlpack);
  if (copying) managed->flags |= DLPACK_FLAG_BITMASK_IS_COPIED;
  return make_capsule(managed);
}

}  // namespace

void bind_export(nb::class_<TensorObject>& tensor_class) {
  using namespace nb::literals;
  tensor_class.def("__dlpack__", to_capsule, nb::kw_only(), "stream"_a = nb::none(),
                   "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none(),
                   "A DLPack capsule, by the array API standard.");
  tensor_class.def(
      "__dlpack_device__", [](const TensorObject& self) { return dlpack_device(self.place()); },
      "DLPack's (type, id) for the device.");
}

}  // namespace pdplug::python
