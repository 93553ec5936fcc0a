#include "sim/device.hpp"

#include <cstring>

#include "sim/controls.hpp"

namespace sim {
namespace {

// Never destroyed, because streams may still be running as the process exits.
struct Machine {
  Memory memories[2] = {Memory(0), Memory(1)};
  std::mutex mutex;
  std::map<Stream*, std::shared_ptr<Stream>> streams;
};

Machine& machine() {
  static auto* const shared = new Machine();
  return *shared;
}

std::shared_ptr<char> bytes_at(Memory& memory, const void* address, size_t bytes) {
  return memory.resolve(address, 0, static_cast<int64_t>(bytes));
}

void write(Memory& memory, void* dst, const void* src, size_t bytes) {
  if (bytes > 0) std::memmove(bytes_at(memory, dst, bytes).get(), src, bytes);
}

void read(Memory& memory, void* dst, const void* src, size_t bytes) {
  if (bytes > 0) std::memcpy(dst, bytes_at(memory, src, bytes).get(), bytes);
}

void move(Memory& to, Memory& from, void* dst, const void* src, size_t bytes) {
  if (bytes > 0) write(to, dst, bytes_at(from, src, bytes).get(), bytes);
}

void launch_copy(Stream& stream, const void* on_host, std::function<void()> copy) {
  is_pinned(on_host) ? stream.launch(std::move(copy)) : stream.launch_and_wait(std::move(copy));
}

}  // namespace

Device::Device(int id) : id_(id), memory_(machine().memories[id]) {}

std::string Device::describe(int id) { return "simulated accelerator " + std::to_string(id); }

void Device::get_device_properties(int, PD_DeviceProperties& properties) {
  properties.total_memory = static_cast<uint64_t>(memory_bytes());
  properties.compute_units = std::thread::hardware_concurrency();
  properties.major = 1;
}

pd::MemoryInfo Device::memory_info() {
  const auto total = static_cast<size_t>(memory_bytes());
  return {total, total - std::min(total, memory_.used())};
}

void Device::refuse_if_thread_captures() {
  if (!Stream::is_any_capturing()) return;
  for (const auto& stream : own_streams()) stream->refuse_if_thread_captures("a synchronous copy");
}

void Device::set_bytes(void* data, unsigned char value, size_t bytes) {
  refuse_if_thread_captures();
  if (bytes > 0) std::memset(bytes_at(memory_, data, bytes).get(), value, bytes);
}

void Device::copy_to_device(void* dst, const void* src, size_t bytes) {
  maybe_fail("copy");
  refuse_if_thread_captures();
  write(memory_, dst, src, bytes);
}

void Device::copy_to_host(void* dst, const void* src, size_t bytes) {
  maybe_fail("copy");
  refuse_if_thread_captures();
  read(memory_, dst, src, bytes);
}

void Device::copy_to_peer(int peer, void* dst, const void* src, size_t bytes) {
  maybe_fail("copy");
  refuse_if_thread_captures();
  move(machine().memories[peer], memory_, dst, src, bytes);
}

void Device::copy_to_device_async(void* dst, const void* src, size_t bytes, Stream* stream) {
  maybe_fail("copy");
  launch_copy(*live(stream), src, [=] { write(memory_, dst, src, bytes); });
}

void Device::copy_to_host_async(void* dst, const void* src, size_t bytes, Stream* stream) {
  maybe_fail("copy");
  launch_copy(*live(stream), dst, [=] { read(memory_, dst, src, bytes); });
}

void Device::copy_to_peer_async(int peer, void* dst, const void* src, size_t bytes,
                                Stream* stream) {
  maybe_fail("copy");
  find_stream(stream)->launch([=] { move(machine().memories[peer], memory_, dst, src, bytes); });
}

std::shared_ptr<Stream> Device::find_stream(Stream* handle) {
  const std::lock_guard lock(machine().mutex);
  const auto found = machine().streams.find(handle);
  if (found == machine().streams.end())
    pd::fail(PD_ERROR_DEVICE, static_cast<void*>(handle), " is not a live stream");
  return found->second;
}

std::shared_ptr<Stream> Device::live(Stream* handle) {
  auto stream = find_stream(handle);
  if (&stream->memory() != &memory_)
    pd::fail(PD_ERROR_DEVICE, "the stream does not belong to sim:", id_);
  return stream;
}

Stream* Device::create_stream() {
  maybe_fail("stream");
  const auto stream = std::make_shared<Stream>(memory_);
  const std::lock_guard lock(machine().mutex);
  machine().streams[stream.get()] = stream;
  return stream.get();
}

void Device::destroy_stream(Stream* stream) {
  const auto last_reference = live(stream);  // so that the thread is joined with no lock held
  const std::lock_guard lock(machine().mutex);
  machine().streams.erase(stream);
}

void Device::synchronize_stream(Stream* stream) {
  maybe_fail("synchronize");
  live(stream)->wait_until_idle();
  report_stream_failure(stream);
}

std::vector<std::shared_ptr<Stream>> Device::own_streams() {
  std::vector<std::shared_ptr<Stream>> own;
  const std::lock_guard lock(machine().mutex);
  for (const auto& [handle, stream] : machine().streams) {
    if (&stream->memory() == &memory_) own.push_back(stream);
  }
  return own;
}

void Device::synchronize() {
  maybe_fail("synchronize");
  const std::vector<std::shared_ptr<Stream>> own = own_streams();
  for (const auto& stream : own) stream->wait_until_idle();
  for (const auto& stream : own) stream->report_failure();
}

Event* Device::create_event() {
  maybe_fail("event");
  return new Event(false);
}

Event* Device::create_timing_event() {
  maybe_fail("event");
  return new Event(true);
}

double Device::elapsed_seconds(Event* start, Event* end) {
  maybe_fail("event");
  return std::chrono::duration<double>(end->time() - start->time()).count();
}

void Device::record_event(Event* event, Stream* stream) {
  maybe_fail("event");
  event->set(live(stream)->mark());
}

bool Device::event_is_done(Event* event) {
  const Point point = event->point();
  return !point.valid() || point.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

void Device::synchronize_event(Event* event) {
  maybe_fail("synchronize");
  if (const Point point = event->point(); point.valid()) point.wait();
}

void Device::begin_capture(Stream* stream) {
  maybe_fail("graph");
  live(stream)->begin_capture();
}

Graph* Device::end_capture(Stream* stream) {
  const std::shared_ptr<Graph> graph = live(stream)->end_capture();
  maybe_fail("graph");
  const std::lock_guard lock(graphs_mutex_);
  graphs_[graph.get()] = graph;
  return graph.get();
}

std::shared_ptr<Graph> Device::live(Graph* handle) {
  const std::lock_guard lock(graphs_mutex_);
  const auto found = graphs_.find(handle);
  if (found == graphs_.end())
    pd::fail(PD_ERROR_DEVICE, static_cast<void*>(handle), " is not a live graph of sim:", id_);
  return found->second;
}

void Device::launch_graph(Graph* graph, Stream* stream) {
  maybe_fail("launch");
  live(stream)->launch_graph(live(graph));
}

// Each queued launch has a reference of its own. A planned failure leaves nothing behind.
void Device::destroy_graph(Graph* graph) {
  const auto last_reference = live(graph);
  const std::lock_guard lock(graphs_mutex_);
  graphs_.erase(graph);
  maybe_fail("graph");
}

}  // namespace sim
