#include "adapter/device.hpp"

#include <pdplug/stream.h>

#include <pdplug/detail/paddle_device.hpp>

#include <array>
#include <atomic>

#include "adapter/collectives.hpp"

namespace pd::paddle_adapter {
namespace {

using Table = C_DeviceInterface;

struct DeviceState {
  PD_Place* place = nullptr;
  std::atomic<bool> has_given_default_stream{false};
  PD_Stream default_stream = nullptr;
};

std::array<DeviceState, 128> devices;  // by id
const Table* vendors_table = nullptr;

// Paddle gets a status alone, so the runtime's reason for a failure is passed on beside it.
C_Status with_reason(C_Status status) {
  if (status != C_SUCCESS) glue::set_error(PD_GetLastErrorCode(), PD_GetLastErrorMessage());
  return status;
}

template <auto Slot, class... Args>
C_Status call_vendor(Args... args) {
  PD_SetError(PD_ERROR_DEVICE, "one of its callbacks failed, and gave no reason");
  return with_reason((vendors_table->*Slot)(args...));
}

template <auto... Slots>
void pass_reasons_on(Table& table) {
  ((table.*Slots = table.*Slots
                       ? static_cast<std::decay_t<decltype(table.*Slots)>>(call_vendor<Slots>)
                       : nullptr),
   ...);
}

// The runtime's first use of a device runs the plugin's own `init_device`. The state's default
// stream is written before Paddle can ask for a stream.
C_Status start(C_Device device) {
  DeviceState& state = devices.at(device->id);
  PD_Status status = C_SUCCESS;
  state.default_stream = PD_PlaceGetCurrentStream(state.place, &status);
  return with_reason(status);
}

// Paddle computes on the first stream that it makes. That is the runtime's default, so a kernel
// seldom has to change the current stream.
C_Status create_stream(C_Device device, C_Stream* stream) {
  DeviceState& state = devices.at(device->id);
  PD_Status status = C_SUCCESS;
  *stream = state.has_given_default_stream.exchange(true) ? PD_NewStream(state.place, &status)
                                                          : state.default_stream;
  return with_reason(status);
}

C_Status destroy_stream(C_Device device, C_Stream stream) {
  const DeviceState& state = devices.at(device->id);
  PD_Status status = C_SUCCESS;
  if (stream != state.default_stream) PD_DeleteStream(state.place, stream, &status);
  return with_reason(status);
}

// The runtime may have kept a failure of queued work, so waits go through it.
C_Status synchronize_stream(C_Device device, C_Stream stream) {
  PD_Status status = C_SUCCESS;
  PD_StreamSynchronize(devices.at(device->id).place, stream, &status);
  return with_reason(status);
}

C_Status synchronize_device(C_Device device) {
  PD_Status status = C_SUCCESS;
  PD_PlaceSynchronize(devices.at(device->id).place, &status);
  return with_reason(status);
}

// The runtime refuses a device in a child of `fork`, whose copy of the driver cannot be trusted.
C_Status copy_from_host(C_Device device, void* dst, const void* src, size_t size) {
  PD_Status status = C_SUCCESS;
  PD_PlaceGetCurrentStream(devices.at(device->id).place, &status);
  if (status != C_SUCCESS) return with_reason(status);
  return call_vendor<&Table::memory_copy_h2d>(device, dst, src, size);
}

// The runtime caches the memory of composites' temporaries, and gives it up if Paddle needs it.
C_Status allocate_block(C_Device device, void** data, size_t size) {
  if (vendors_table->device_memory_allocate(device, data, size) == C_SUCCESS) return C_SUCCESS;
  glue::wait_for(device);  // which keeps a failure of queued work for the next read
  PD_Status ignored = C_SUCCESS;
  PD_PlaceEmptyCache(devices.at(device->id).place, &ignored);
  return vendors_table->device_memory_allocate(device, data, size);
}

template <DataType kDtype>
C_Status has_matmul(C_Device device, bool* answer) {
  PD_Status ignored = C_SUCCESS;
  PD_Place* place = devices.at(device->id).place;
  *answer = PD_GetKernelOn("pdplug::matmul", place, kDtype, &ignored) != nullptr;
  return C_SUCCESS;
}

// Unless Paddle's slots `is_float16_supported` and `is_bfloat16_supported` say yes,
// `Layer.float16()` and `Layer.bfloat16()` leave a layer as it is.
void answer_for_16_bits(Table& table) {
  void*& float16_slot = table.paddle_only[8];
  void*& bfloat16_slot = table.paddle_only[9];
  if (!float16_slot) float16_slot = reinterpret_cast<void*>(&has_matmul<PD_DTYPE_FLOAT16>);
  if (!bfloat16_slot) bfloat16_slot = reinterpret_cast<void*>(&has_matmul<PD_DTYPE_BFLOAT16>);
}

}  // namespace

void give_device(const PD_PluginInfo& plugin, C_DeviceInterface& host) {
  const std::string prefix = std::string(plugin.device_type) + ":";
  for (size_t i = 0; PD_Place* place = PD_GetPlaceAt(i); ++i) {
    if (std::string_view(PD_PlaceGetName(place)).substr(0, prefix.size()) == prefix)
      devices.at(Place(place).id()).place = place;
  }

  vendors_table = plugin.device_table;
  Table& table = glue::own_table = *vendors_table;
  table.initialize = table.finalize = nullptr;
  table.init_device = start;
  table.deinit_device = nullptr;
  table.device_memory_allocate = allocate_block;
  table.memory_copy_h2d = copy_from_host;
  pass_reasons_on<&Table::memory_copy_d2h, &Table::memory_copy_d2d, &Table::memory_copy_p2p,
                  &Table::async_memory_copy_d2d, &Table::create_event, &Table::record_event,
                  &Table::synchronize_event, &Table::stream_wait_event>(table);
  if (table.create_stream) {
    table.create_stream = create_stream;
    table.destroy_stream = destroy_stream;
    table.synchronize_stream = synchronize_stream;
    table.synchronize_device = synchronize_device;
  }
  answer_for_16_bits(table);
  give_collectives(table);
  glue::give_table(host);
}

Place place_of(int device_id) { return Place(devices.at(device_id).place); }

Place first_place() {
  return Place(std::find_if(devices.begin(), devices.end(), [](const DeviceState& state) {
                 return state.place != nullptr;
               })->place);
}

}  // namespace pd::paddle_adapter
