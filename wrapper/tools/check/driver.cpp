#include "check/driver.hpp"

#include <exception>

#include "common/loaded_plugins.hpp"

namespace check {

Driver::Driver(pd::Place place) : place_(place) {
  for (const PD_PluginInfo* plugin : common::loaded_plugins()) {
    if (plugin->device_type == common::device_type_of(place)) plugin_ = plugin;
  }
  place.memory_stats();  // makes the runtime initialise the device, if this is its first use
}

void Driver::fail(const char* name, C_Status status) const {
  const std::string reason = PD_GetLastErrorMessage();
  pd::fail(PD_ERROR_DEVICE, name, " on ", place_, " returned status ", static_cast<int>(status),
           reason.empty() ? "" : ": ", reason);
}

void Driver::write(void* device, std::string_view bytes) const {
  if (bytes.empty()) return;
  if (!plugin_) return void(bytes.copy(static_cast<char*>(device), bytes.size()));
  call("memory_copy_h2d", table().memory_copy_h2d, device, bytes.data(), bytes.size());
}

std::string Driver::read(const void* device, size_t size) const {
  if (size == 0) return "";
  if (!plugin_) return {static_cast<const char*>(device), size};
  // The spare bytes keep a copy that overruns from damaging the heap. The device's checks report
  // such a copy.
  std::string bytes(size + 256, '\0');
  call("memory_copy_d2h", table().memory_copy_d2h, bytes.data(), device, size);
  bytes.resize(size);
  return bytes;
}

void Driver::queue_upload(C_Stream stream, void* device, const void* host, size_t size) const {
  call("async_memory_copy_h2d", table().async_memory_copy_h2d, stream, device, host, size);
}

void Driver::queue_download(C_Stream stream, void* host, const void* device, size_t size) const {
  call("async_memory_copy_d2h", table().async_memory_copy_d2h, stream, host, device, size);
}

RawBuffer::RawBuffer(const Driver& driver, Space space, size_t size)
    : driver_(driver),
      space_(space == kPinned && !driver.table().host_memory_allocate ? kHost : space),
      size_(size) {
  if (space_ == kDevice)
    driver.call("device_memory_allocate", driver.table().device_memory_allocate, &data_, size);
  if (space_ == kPinned)
    driver.call("host_memory_allocate", driver.table().host_memory_allocate, &data_, size);
  if (space_ == kHost) data_ = host_.assign(size, '\0').data();
}

// While a fault is being thrown the buffer is leaked, because freeing it might crash and hide the
// finding.
RawBuffer::~RawBuffer() {
  if (std::uncaught_exceptions() > 0) return;
  if (space_ == kDevice) driver_.try_call(driver_.table().device_memory_deallocate, data_, size_);
  if (space_ == kPinned) driver_.try_call(driver_.table().host_memory_deallocate, data_, size_);
}

void RawBuffer::write(std::string_view bytes) const {
  space_ == kDevice ? driver_.write(data_, bytes) : void(bytes.copy(data(), size_));
}

std::string RawBuffer::read() const {
  return space_ == kDevice ? driver_.read(data_, size_) : std::string(data(), size_);
}

RawStream::RawStream(const Driver& driver) : driver_(driver) {
  driver.call("create_stream", driver.table().create_stream, &stream_);
}

RawStream::~RawStream() {
  driver_.try_call(driver_.table().synchronize_stream, stream_);
  driver_.try_call(driver_.table().destroy_stream, stream_);
}

void RawStream::synchronize() const {
  driver_.call("synchronize_stream", driver_.table().synchronize_stream, stream_);
}

RawEvent::RawEvent(const Driver& driver) : driver_(driver) {
  driver.call("create_event", driver.table().create_event, &event_);
}

void RawEvent::record(const RawStream& stream) const {
  driver_.call("record_event", driver_.table().record_event, stream.get(), event_);
}

void RawEvent::synchronize() const {
  driver_.call("synchronize_event", driver_.table().synchronize_event, event_);
}

std::vector<pd::Place> places_of(pd::Place place) {
  std::vector<pd::Place> found;
  for (const pd::Place other : pd::places()) {
    if (common::device_type_of(other) == common::device_type_of(place)) found.push_back(other);
  }
  return found;
}

}  // namespace check
