// ONNX Runtime's C++ wrapper, and what every callback that it makes has in common.
#ifndef PDPLUG_HOSTS_ONNXRUNTIME_PROVIDER_ORT_HPP
#define PDPLUG_HOSTS_ONNXRUNTIME_PROVIDER_ORT_HPP

// The functions come from the process that loads this library, so it links to none of them.
#define ORT_API_MANUAL_INIT
#include <onnxruntime/core/session/onnxruntime_cxx_api.h>

#include <pdplug/error.hpp>

namespace pd::onnx {

constexpr const char* kProviderName = "PdplugExecutionProvider";
constexpr uint32_t kVendorId = 0x70647067;  // "pdpg", which is too large to be a PCI vendor's

// The release whose structs this library fills in. It is not that of the headers, which may be
// newer, or of the running ONNX Runtime.
constexpr uint32_t kApiVersion = 24;

// One of ONNX Runtime's tables of callbacks, with none set.
template <class Callbacks>
Callbacks no_callbacks() {
  Callbacks callbacks{};
  callbacks.ort_version_supported = kApiVersion;
  return callbacks;
}

// ONNX Runtime's own macros would put the build's paths in the library.
inline void write_log(const Ort::Logger& logger, OrtLoggingLevel level,
                      const std::string& message) {
  Ort::ThrowOnError(logger.LogMessage(level, "pdplug", 0, kProviderName, message.c_str()));
}

// Runs a callback's body, and gives null or else a status for its exception. The code is never
// ORT_EP_FAIL, after which Python's InferenceSession would run the model again on the CPU.
template <class Body>
OrtStatus* guarded(const Body& body) noexcept {
  const OrtApi& api = Ort::GetApi();
  try {
    body();
    return nullptr;
  } catch (const Ort::Exception& error) {
    return api.CreateStatus(error.GetOrtErrorCode(), error.what());
  } catch (const Error& error) {
    const bool is_callers =
        error.code() == PD_ERROR_INVALID_ARGUMENT || error.code() == PD_ERROR_OUT_OF_RANGE;
    return api.CreateStatus(is_callers ? ORT_INVALID_ARGUMENT : ORT_FAIL, error.what());
  } catch (const std::exception& error) {
    return api.CreateStatus(ORT_FAIL, error.what());
  } catch (...) {
    return api.CreateStatus(ORT_FAIL, "an exception of unknown type was thrown");
  }
}

}  // namespace pd::onnx

#endif
