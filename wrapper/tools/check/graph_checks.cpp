// The check of a device's native graphs. Their work is copies within the device, which is all that
// the host captures besides kernels. graph_rerun.cpp tests the kernels.
#include "check/device_checks.hpp"
#include "check/leaks.hpp"

namespace check {
namespace {

constexpr size_t kSize = 4096;

void queue_copy(const Driver& driver, const RawStream& stream, char* to, const char* from,
                size_t size = kSize) {
  driver.call("async_memory_copy_d2d", driver.table().async_memory_copy_d2d, stream.get(), to, from,
              size);
}

void wait_for_device(const Driver& driver) {
  driver.call("synchronize_device", driver.table().synchronize_device);
}

// What `queue_work` puts on the stream, which must outlive the graph.
class RawGraph {
 public:
  RawGraph(const Driver& driver, const RawStream& stream, const std::function<void()>& queue_work)
      : driver_(driver) {
    const PD_DeviceExtension& callbacks = driver.extension();
    driver.call("begin_capture", callbacks.begin_capture, stream.get());
    try {
      queue_work();
    } catch (...) {
      if (driver.try_call(callbacks.end_capture, stream.get(), &graph_) == C_SUCCESS)
        driver.try_call(callbacks.destroy_graph, graph_);
      throw;
    }
    driver.call("end_capture", callbacks.end_capture, stream.get(), &graph_);
  }
  RawGraph(const RawGraph&) = delete;
  RawGraph& operator=(const RawGraph&) = delete;
  ~RawGraph() { driver_.try_call(driver_.extension().destroy_graph, graph_); }

  void launch(const RawStream& stream) const {
    driver_.call("launch_graph", driver_.extension().launch_graph, stream.get(), graph_);
  }

 private:
  const Driver& driver_;
  PD_Graph graph_ = nullptr;
};

// A row of blocks, and the copies that pass a message from the first to the last.
class Relay {
 public:
  static constexpr size_t kBlocks = 4;

  // Two relays hold different data if their salts are far apart.
  explicit Relay(const Driver& driver, size_t salt = 0)
      : driver_(driver), memory_(driver, RawBuffer::kDevice, kBlocks * kSize), salt_(salt) {
    refill();
  }

  char* block(size_t index) const { return memory_.data() + index * kSize; }
  std::string read(size_t index) const { return driver_.read(block(index), kSize); }
  // What the latest refill() put in a block.
  std::string filling(size_t index) const { return byte_pattern(kSize, salt_ + index); }
  bool is_untouched(size_t index) const { return read(index) == filling(index); }
  bool has_arrived() const { return read(kBlocks - 1) == filling(0); }

  void refill() {
    salt_ += kBlocks;
    for (size_t i = 0; i < kBlocks; ++i) driver_.write(block(i), filling(i));
  }

  // The host would launch a copy that cannot be captured by itself, so that is no fault.
  void capture_copies(const RawStream& stream) const try {
    for (size_t i = 1; i < kBlocks; ++i) queue_copy(driver_, stream, block(i), block(i - 1));
  } catch (const pd::Error& error) {
    throw SkipCase(Status::kUnsupported, std::string("it cannot capture copies: ") + error.what());
  }

  RawGraph capture(const RawStream& stream) const {
    return {driver_, stream, [&] { capture_copies(stream); }};
  }

 private:
  const Driver& driver_;
  RawBuffer memory_;
  size_t salt_;
};

// Large copies, which hold up whatever is queued behind them.
class Filler {
 public:
  explicit Filler(const Driver& driver)
      : driver_(driver), memory_(driver, RawBuffer::kDevice, 2 * kHalf) {}

  void queue(const RawStream& stream) const {
    for (int i = 0; i < 8; ++i)
      queue_copy(driver_, stream, memory_.data(), memory_.data() + kHalf, kHalf);
  }

 private:
  static constexpr size_t kHalf = size_t{4} << 20;

  const Driver& driver_;
  RawBuffer memory_;
};

void check_capture(const Driver& driver) {
  const Relay relay(driver);
  const Relay bystander(driver, 100);
  const RawStream capturing(driver), other(driver);
  const RawGraph graph(driver, capturing, [&] {
    relay.capture_copies(capturing);
    const RawBuffer allocated_meanwhile(driver, RawBuffer::kDevice, kSize);
    queue_copy(driver, other, bystander.block(Relay::kBlocks - 1), bystander.block(0));
    other.synchronize();
  });
  wait_for_device(driver);
  if (!relay.is_untouched(1)) throw DeviceFault("runs work that it should only capture");
  if (!bystander.has_arrived()) throw DeviceFault("holds back another stream's work in a capture");
}

void check_launches(const Driver& driver) {
  Relay relay(driver);
  const RawStream stream(driver);
  const RawGraph graph = relay.capture(stream);
  const std::string at_capture = relay.filling(0);
  for (int round = 0; round < 3; ++round) {
    relay.refill();
    graph.launch(stream);
    wait_for_device(driver);
    if (relay.has_arrived()) continue;
    size_t untouched = 0;
    for (size_t i = 1; i < Relay::kBlocks; ++i) untouched += relay.is_untouched(i);
    if (untouched == Relay::kBlocks - 1)
      throw DeviceFault(round == 0 ? "does not run a graph's work" : "runs a graph only once");
    if (untouched > 0) throw DeviceFault("leaves out some of a graph's work");
    throw DeviceFault(relay.read(1) == at_capture
                          ? "runs a graph on the values that its memory had at the capture"
                          : "does not run a graph's work in order");
  }
}

void check_order(const Driver& driver) {
  Relay relay(driver);
  Relay ends(driver, 100);
  const Filler filler(driver);
  const RawStream capturing(driver), first(driver), second(driver);
  const RawGraph graph = relay.capture(capturing);
  for (const RawStream* stream : {&first, &second, &first, &second}) {
    relay.refill();
    ends.refill();
    filler.queue(*stream);
    queue_copy(driver, *stream, relay.block(0), ends.block(0));
    graph.launch(*stream);
    queue_copy(driver, *stream, ends.block(Relay::kBlocks - 1), relay.block(Relay::kBlocks - 1));
    stream->synchronize();
    wait_for_device(driver);
    if (!ends.has_arrived())
      throw DeviceFault("does not run a graph in order with the other work on its stream");
  }
}

// Each launch moves the data down by one byte, so the result counts the launches.
void check_many_launches(const Driver& driver) {
  constexpr size_t kLaunches = 200;
  const Relay data(driver);
  const RawStream capturing(driver), stream(driver);
  const RawGraph graph(driver, capturing, [&] {
    queue_copy(driver, capturing, data.block(1), data.block(0) + 1, kSize - 1);
    queue_copy(driver, capturing, data.block(0), data.block(1), kSize - 1);
  });
  for (size_t i = 0; i < kLaunches; ++i) graph.launch(stream);
  stream.synchronize();
  if (data.read(0).substr(0, kSize - kLaunches) != data.filling(0).substr(kLaunches))
    throw DeviceFault("does not run a graph once for each of many queued launches");
}

void check_two_graphs(const Driver& driver) {
  const Relay one(driver), other(driver, 100);
  const RawStream capturing(driver), first(driver), second(driver);
  const RawGraph of_one = one.capture(capturing);
  const RawGraph of_other = other.capture(capturing);
  of_one.launch(first);
  of_other.launch(second);
  wait_for_device(driver);
  if (!one.has_arrived() || !other.has_arrived()) throw DeviceFault("mixes up two graphs");
}

void check_early_destruction(const Driver& driver) {
  const Relay relay(driver);
  const Filler filler(driver);
  const RawStream capturing(driver), stream(driver);
  {
    const RawGraph graph = relay.capture(capturing);
    filler.queue(stream);
    graph.launch(stream);
  }
  stream.synchronize();
  if (!relay.has_arrived()) throw DeviceFault("drops a queued launch when its graph is destroyed");
}

void check_graph_leaks(Worker& worker, const Driver& driver) {
  const Relay relay(driver);
  const RawStream stream(driver);
  const auto use_a_graph = [&] {
    const RawGraph graph = relay.capture(stream);
    graph.launch(stream);
    stream.synchronize();
  };
  if (const auto leak = find_leak(driver.place(), use_a_graph, [&] { worker.heartbeat(); }))
    throw DeviceFault(leak->fault, leak->detail);
}

}  // namespace

void check_graph_results(Worker& worker, const Driver& driver) {
  require_callback(driver.extension().begin_capture, "graphs");
  require_callback(driver.table().async_memory_copy_d2d, "async_memory_copy_d2d to capture");
  const std::pair<const char*, void (*)(const Driver&)> steps[] = {
      {"capturing copies, while another stream is used and memory is allocated", check_capture},
      {"launching a graph of three copies, on new values each time", check_launches},
      {"launching a graph between two copies, on other streams than its own", check_order},
      {"launching a graph many times with no wait", check_many_launches},
      {"launching two graphs at once", check_two_graphs},
      {"destroying a graph whose launch is still queued", check_early_destruction}};
  for (const auto& [activity, step] : steps) {
    worker.set_activity(activity);
    step(driver);
  }
}

void check_graphs(Worker& worker, const Driver& driver) {
  check_graph_results(worker, driver);
  worker.set_activity("capturing, launching and destroying a graph");
  check_graph_leaks(worker, driver);
}

}  // namespace check
