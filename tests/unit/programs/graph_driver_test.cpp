// The rules of sim's graph callbacks, which are those of a real driver. These tests call them
// directly.
#include <functional>

#include "programs/graph_support.hpp"

namespace graphs {
namespace {

// A stream of sim:0, and two bytes of its memory.
struct SimDriver {
  SimDriver() {
    call(table.create_stream, &stream);
    call(table.device_memory_allocate, &memory, size_t{2});
    call(table.memory_copy_h2d, memory, "ab", size_t{2});
  }
  SimDriver(const SimDriver&) = delete;
  SimDriver& operator=(const SimDriver&) = delete;
  ~SimDriver() {
    table.destroy_stream(&device, stream);
    table.device_memory_deallocate(&device, memory, 2);
  }

  template <class Callback, class... Args>
  void call(Callback callback, Args... args) {
    if (callback(&device, args...) != C_SUCCESS)
      pd::fail(PD_ERROR_DEVICE, std::string(PD_GetLastErrorMessage()));
  }

  // A graph that copies the first byte to the second.
  PD_Graph capture() {
    PD_Graph graph = nullptr;
    call(extension.begin_capture, stream);
    call(table.async_memory_copy_d2d, stream, static_cast<char*>(memory) + 1, memory, size_t{1});
    call(extension.end_capture, stream, &graph);
    return graph;
  }

  const Sim sim;
  const C_DeviceInterface& table = *pd::load_plugin("sim").device_table;
  const PD_DeviceExtension& extension = *pd::load_plugin("sim").device_extension;
  C_Device_st device{0};
  C_Stream stream = nullptr;
  void* memory = nullptr;
};

}  // namespace

TEST_CASE_METHOD(SimDriver, "what a replay would miss invalidates sim's capture", "[graphs]") {
  C_Event event = nullptr;
  call(table.create_event, &event);
  call(table.record_event, stream, event);
  PD_Graph earlier = capture();
  char byte = 0;
  const std::function<void()> misuses[] = {
      [&] { call(table.synchronize_stream, stream); },
      [&] { call(table.synchronize_device); },
      [&] { call(extension.report_stream_failure, stream); },
      [&] { call(table.record_event, stream, event); },
      [&] { call(table.stream_wait_event, stream, event); },
      [&] { call(table.async_memory_copy_d2h, stream, &byte, memory, size_t{1}); },
      [&] { call(table.memory_copy_d2h, &byte, memory, size_t{1}); },
      [&] { call(extension.begin_capture, stream); },
      [&] { call(extension.launch_graph, stream, earlier); }};
  for (const auto& misuse : misuses) {
    CAPTURE(&misuse - misuses);
    PD_Graph graph = nullptr;
    call(extension.begin_capture, stream);
    CHECK_FAILS(misuse(), DEVICE, "not allowed while the stream is capturing");
    CHECK_FAILS(call(extension.end_capture, stream, &graph), DEVICE, "invalidated by");
    CHECK_FAILS(call(extension.end_capture, stream, &graph), DEVICE, "is not capturing");
    call(table.synchronize_stream, stream);
  }
  call(extension.destroy_graph, earlier);
  call(table.destroy_event, event);
}

TEST_CASE_METHOD(SimDriver, "sim launches only a live graph of the stream's device", "[graphs]") {
  PD_Graph graph = capture();
  device.id = 1;
  C_Stream foreign = nullptr;
  call(table.create_stream, &foreign);
  CHECK_FAILS(call(extension.launch_graph, foreign, graph), DEVICE, "not a live graph of sim:1");
  call(table.destroy_stream, foreign);
  device.id = 0;
  call(extension.destroy_graph, graph);
  CHECK_FAILS(call(extension.launch_graph, stream, graph), DEVICE, "not a live graph of sim:0");
  CHECK_FAILS(call(extension.destroy_graph, graph), DEVICE, "not a live graph of sim:0");
}

TEST_CASE_METHOD(SimDriver, "sim checks a graph's addresses at each launch", "[graphs]") {
  PD_Graph graph = nullptr;
  {
    const pd::StreamScope scope({sim.first, stream});
    Tensor x = filled(1, {2}, sim.first);
    call(extension.begin_capture, stream);
    accumulate(x, x);
    call(extension.end_capture, stream, &graph);
    for (int i = 0; i < 3; ++i) call(extension.launch_graph, stream, graph);
    CHECK(values(x) == Floats{8, 8});
  }
  sim.first.empty_cache();
  call(extension.launch_graph, stream, graph);
  call(extension.destroy_graph, graph);
  CHECK_FAILS(call(table.synchronize_stream, stream), DEVICE, "illegal access");
}

TEST_CASE("a device with only some of the callbacks for graphs is refused", "[graphs]") {
  const auto init = [](CustomRuntimeParams* params) {
    add_device(params, "partial");
    PD_DeviceExtension extension{};
    extension.size = sizeof extension;
    extension.begin_capture = [](C_Device, C_Stream) { return C_SUCCESS; };
    PD_RegisterDeviceExtension(&extension);
  };
  CHECK_FAILS(load_c_plugin(init), PLUGIN, "create_stream, end_capture, launch_graph",
              "destroy_graph");
}

}  // namespace graphs
