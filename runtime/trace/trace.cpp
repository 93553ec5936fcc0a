#include "trace/trace.hpp"

#include <unistd.h>

#include <atomic>

#include "device/stream_set.hpp"
#include "dispatch/call.hpp"
#include "ops/attribute_text.hpp"
#include "trace/stream_timeline.hpp"

namespace pdplug::trace {
namespace {

std::string this_thread_track() { return concat("host thread ", gettid()); }

std::string described(Tensor* argument) {
  std::vector<std::string> parts;
  for_each_tensor(argument, [&](const Tensor& tensor) {
    parts.push_back(concat(tensor.dtype(), " ", tensor.dims()));
  });
  return join(parts);
}

// Returns the strides of each of an argument's tensors, or "" if all are dense.
std::string unusual_strides(Tensor* argument) {
  std::vector<std::string> parts;
  bool are_dense = true;
  for_each_tensor(argument, [&](const Tensor& tensor) {
    are_dense &= tensor.is(traits::kContiguous);
    parts.push_back(concat(tensor.strides()));
  });
  return are_dense ? "" : join(parts);
}

// It has all that `pdplug bench` needs to make the call again. Only a tensor's key has no space.
Slice slice_of(const Call& call, const char* category, Tensors inputs, Tensors outputs) {
  const Schema& op = call.schema();
  Slice slice{op.name,
              category,
              {{"on device", call.kernel_device().name},
               {"of kernel", concat(op.info().qualified_name, " ", call.dtype)}}};
  const auto add = [&](const std::vector<Argument>& declared, Tensors given) {
    for (size_t i = 0; i < given.size(); ++i) {
      if (!given[i]) continue;
      slice.details.emplace_back(declared[i].name, described(given[i]));
      if (std::string strides = unusual_strides(given[i]); !strides.empty())
        slice.details.emplace_back("strides of " + declared[i].name, std::move(strides));
    }
  };
  add(op.inputs, inputs);
  add(op.outputs, outputs);
  for (size_t i = 0; i < call.attrs.size(); ++i)
    slice.details.emplace_back("attribute " + op.attrs[i].name,
                               attr_text(call.attrs[i], TextStyle::kExact));
  return slice;
}

// The host's track shows the time in the call, and the stream's the time that the work took.
void add_work(Slice slice, Device& device, Time begin) {
  const Time end = now();
  write_slice(this_thread_track(), slice, begin, end);
  if (device.is_host()) return;
  Stream& stream = device.streams().current();
  if (!device.type().has_streams()) return write_slice(track_of(stream), slice, begin, end);
  add_when_done(stream, std::move(slice), begin);
}

// The device on whose stream a copy is shown.
Device& copying_device(const Tensor& dst, const Tensor& src) {
  return device_of(src.place()->is_host() ? *dst.place() : *src.place());
}

}  // namespace

Time begin_work(Stream& stream) noexcept {
  const Time begin = now();
  if (stream.device().type().has_timers()) quietly([&] { mark_start(stream, begin); });
  return begin;
}

Time begin_copy(const Tensor& dst, const Tensor& src) noexcept {
  Time begin = now();
  quietly([&] { begin = begin_work(copying_device(dst, src).streams().current()); });
  return begin;
}

void add_call(const Call& call, const Schema* composite, Device& device, Tensors inputs,
              Tensors outputs, Time begin) noexcept {
  quietly([&] {
    Slice slice = slice_of(call, "call", inputs, outputs);
    if (composite) slice.details.emplace_back("for composite", composite->name);
    add_work(std::move(slice), device, begin);
  });
}

void add_copy(const Tensor& dst, const Tensor& src, Time begin) noexcept {
  quietly([&] {
    Device& from = device_of(*src.place());
    Device& to = device_of(*dst.place());
    const Extent extent = checked_extent(src.dims(), src.strides(), src.element_size());
    add_work({concat("copy ", from.name, " to ", to.name),
              "copy",
              {{"bytes", concat(extent.end - extent.begin)}}},
             copying_device(dst, src), begin);
  });
}

size_t new_graph_number() noexcept {
  static std::atomic<size_t> count{0};
  return ++count;
}

void add_captured_call(size_t graph, const Call& call, Tensors inputs, Tensors outputs) noexcept {
  quietly([&] {
    Slice slice = slice_of(call, "captured", inputs, outputs);
    slice.details.emplace_back("of graph", concat(graph));
    const Time time = now();
    write_slice("calls in graphs", slice, time, time);
  });
}

void add_graph_launch(Device& device, size_t graph, size_t launches, Time begin) noexcept {
  quietly([&] {
    add_work(
        {"graph",
         "graph",
         {{"on device", device.name}, {"of graph", concat(graph)}, {"launches", concat(launches)}}},
        device, begin);
  });
}

void add_collective(const char* name, Device& device, int32_t rank, int32_t rank_count,
                    size_t bytes, Time begin) noexcept {
  quietly([&] {
    add_work({name,
              "collective",
              {{"on device", device.name},
               {"rank", concat(rank, " of ", rank_count)},
               {"bytes", concat(bytes)}}},
             device, begin);
  });
}

void add_replay(Device& device, size_t plain_launches, size_t graph_launches, Time begin) noexcept {
  quietly([&] {
    write_slice(this_thread_track(),
                {"program",
                 "program",
                 {{"on device", device.name},
                  {"plain launches", concat(plain_launches)},
                  {"graph launches", concat(graph_launches)}}},
                begin, now());
  });
}

// Fallbacks have their own track, because they would not nest with their copies on the stream's.
void add_fallback(std::string_view op, Device& device, PD_DataType dtype, double seconds) {
  const Time end = now();
  const auto length =
      std::chrono::duration_cast<Time::duration>(std::chrono::duration<double>(seconds));
  device.start();
  write_slice(concat(track_of(device.streams().current()), " fallbacks"),
              {std::string(op), "fallback", {{"dtype", concat(dtype)}}}, end - length, end);
}

}  // namespace pdplug::trace
