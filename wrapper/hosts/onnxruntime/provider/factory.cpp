// The library's two exports, and the factory that lists devices and makes providers for them.
#include "provider/memory.hpp"
#include "provider/provider.hpp"
#include "provider/stream.hpp"

namespace pd::onnx {
namespace {

constexpr const char* kVendor = "pdplug";
constexpr const char* kDeviceKey = "device";  // in a device's metadata, for its name

// A library that is registered as "pdplug:DEVICE" has that device. Under any other name it has all
// the hardware that can be found, and any device that the process has already loaded.
std::vector<Place> devices_for(std::string_view registered_name, const Ort::Logger& logger) {
  constexpr std::string_view kPrefix = "pdplug:";
  if (registered_name.substr(0, kPrefix.size()) == kPrefix) {
    const Place place{std::string(registered_name.substr(kPrefix.size()))};
    require(!place.is_host(),
            "'cpu' is not a plugin's device; for the CPU, use ONNX Runtime's own");
    return {place};
  }
  try {
    checked(PD_LoadHardwarePlugins);
  } catch (const Error& error) {
    write_log(logger, ORT_LOGGING_LEVEL_WARNING, error.what());  // the other plugins have loaded
  }
  const std::vector<Place> all = places();
  return {all.begin() + 1, all.end()};
}

class Factory : public OrtEpFactory {
 public:
  Factory(std::string_view registered_name, const OrtLogger* logger)
      : OrtEpFactory(no_callbacks<OrtEpFactory>()), logger_(logger), kernels_(copy_kernels()) {
    for (const Place place : devices_for(registered_name, logger_)) add_device(place);

    GetName = [](const OrtEpFactory*) noexcept { return kProviderName; };
    GetVendor = [](const OrtEpFactory*) noexcept { return kVendor; };
    GetVendorId = [](const OrtEpFactory*) noexcept { return kVendorId; };
    GetVersion = [](const OrtEpFactory*) noexcept { return PDPLUG_VERSION; };
    GetSupportedDevices = [](OrtEpFactory* self, const OrtHardwareDevice* const*, size_t,
                             OrtEpDevice** results, size_t room, size_t* count) noexcept {
      return guarded([&] { *count = of(self).list_devices(results, room); });
    };
    CreateEp = [](OrtEpFactory* self, const OrtHardwareDevice* const*,
                  const OrtKeyValuePairs* const* metadata, size_t count,
                  const OrtSessionOptions* options, const OrtLogger* session_logger,
                  OrtEp** result) noexcept {
      return guarded(
          [&] { *result = of(self).provider_for({metadata, count}, options, session_logger); });
    };
    ReleaseEp = [](OrtEpFactory*, OrtEp* provider) noexcept { delete_provider(provider); };
    CreateAllocator = [](OrtEpFactory*, const OrtMemoryInfo* memory, const OrtKeyValuePairs*,
                         OrtAllocator** result) noexcept {
      return guarded([&] { *result = new_allocator(memory); });
    };
    ReleaseAllocator = [](OrtEpFactory*, OrtAllocator* it) noexcept { delete_allocator(it); };
    CreateDataTransfer = [](OrtEpFactory*, OrtDataTransferImpl** result) noexcept {
      return guarded([&] { *result = new_data_transfer(); });
    };
    IsStreamAware = [](const OrtEpFactory*) noexcept { return true; };
    CreateSyncStreamForDevice = [](OrtEpFactory*, const OrtMemoryDevice* memory,
                                   const OrtKeyValuePairs*, OrtSyncStreamImpl** result) noexcept {
      return guarded([&] {
        const std::optional<Place> place = place_of(memory);
        *result = place && !place->is_host() ? new_stream(*place) : nullptr;
      });
    };
  }

 private:
  struct ReleaseHardware {
    void operator()(OrtHardwareDevice* it) const { Ort::GetEpApi().ReleaseHardwareDevice(it); }
  };
  struct Device {
    Place place;
    Ort::MemoryInfo memory;
    std::unique_ptr<OrtHardwareDevice, ReleaseHardware> hardware;
  };

  static Factory& of(OrtEpFactory* self) { return *static_cast<Factory*>(self); }

  // ONNX Runtime lists only the hardware that it knows of, so each device is described here.
  void add_device(Place place) {
    Device& device = devices_.emplace_back(Device{place, describe_memory(place), nullptr});
    OrtHardwareDevice* hardware = nullptr;
    Ort::ThrowOnError(Ort::GetEpApi().CreateHardwareDevice(
        OrtHardwareDeviceType_NPU, kVendorId, static_cast<uint32_t>(device.memory.GetDeviceId()),
        kVendor, nullptr, &hardware));
    device.hardware.reset(hardware);
  }

  size_t list_devices(OrtEpDevice** results, size_t room) {
    const size_t count = std::min(devices_.size(), room);
    if (count < devices_.size()) {
      write_log(logger_, ORT_LOGGING_LEVEL_WARNING,
                "only " + std::to_string(room) +
                    " devices can be listed; for another, register pdplug's library under a name "
                    "such as 'pdplug:" +
                    devices_[room].place.name() + "'");
    }
    for (size_t i = 0; i < count; ++i) {
      Ort::KeyValuePairs metadata;
      metadata.Add(kDeviceKey, devices_[i].place.name());
      Ort::ConstHardwareDevice hardware(devices_[i].hardware.get());
      Ort::EpDevice listed(*this, hardware, metadata.GetConst());
      Ort::ThrowOnError(Ort::GetEpApi().EpDevice_AddAllocatorInfo(listed, devices_[i].memory));
      results[i] = listed.release();
    }
    return count;
  }

  // A policy such as PREFER_NPU chooses every device that is listed.
  OrtEp* provider_for(Span<const OrtKeyValuePairs*> chosen, const OrtSessionOptions* options,
                      const OrtLogger* session_logger) const {
    require(!chosen.empty(), "no device was chosen");
    const Place place = Ort::ConstKeyValuePairs(chosen[0]).GetValue(kDeviceKey);
    // In Python, `providers` overrides the options' device with the first that is listed.
    const std::string meant =
        Ort::ConstSessionOptions(options).GetConfigEntryOrDefault("pdplug.device", place.name());
    require(meant == place.name(), "the session's options are for ", meant,
            ", but its providers have chosen ", place, "; leave `providers` out");
    if (chosen.size() > 1) {
      write_log(Ort::Logger(session_logger), ORT_LOGGING_LEVEL_WARNING,
                std::string("a session runs on one of pdplug's devices, and this one on ") +
                    place.name());
    }
    return new_provider(place, kernels_, session_logger);
  }

  Ort::Logger logger_;
  Ort::KernelRegistry kernels_;
  std::vector<Device> devices_;
};

}  // namespace
}  // namespace pd::onnx

#pragma GCC visibility push(default)
extern "C" {

// NOLINTBEGIN(readability-identifier-naming): ONNX Runtime looks for these names
OrtStatus* CreateEpFactories(const char* registered_name, const OrtApiBase* base,
                             const OrtLogger* logger, OrtEpFactory** factories, size_t room,
                             size_t* count) {
  const OrtApi* api = base->GetApi(pd::onnx::kApiVersion);
  if (!api) {
    char message[128];
    std::snprintf(message, sizeof message,
                  "pdplug needs ONNX Runtime 1.%u or later, but this is %s", pd::onnx::kApiVersion,
                  base->GetVersionString());
    return base->GetApi(1)->CreateStatus(ORT_FAIL, message);
  }
  Ort::InitApi(api);
  return pd::onnx::guarded([&] {
    pd::require(room > 0, "there is no room for a factory");
    factories[0] = new pd::onnx::Factory(registered_name, logger);
    *count = 1;
  });
}

OrtStatus* ReleaseEpFactory(OrtEpFactory* factory) {
  delete static_cast<pd::onnx::Factory*>(factory);
  return nullptr;
}
// NOLINTEND(readability-identifier-naming)
}
#pragma GCC visibility pop
