#include "trace/trace.hpp"

#include <unistd.h>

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

void add_call(const Schema& op, const Schema* composite, Device& device, Tensors inputs,
              Tensors outputs, Time begin) noexcept {
  quietly([&] {
    Slice slice{op.name, "call", {{"on device", device.name}}};
    if (composite) slice.details.emplace_back("for composite", composite->name);
    const auto add = [&](const std::vector<Argument>& declared, Tensors given) {
      for (size_t i = 0; i < given.size(); ++i) {
        if (given[i]) slice.details.emplace_back(declared[i].name, described(given[i]));
      }
    };
    add(op.inputs, inputs);
    add(op.outputs, outputs);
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

void add_graph_launch(Device& device, size_t launches, Time begin) noexcept {
  quietly([&] {
    add_work({"graph", "graph", {{"on device", device.name}, {"launches", concat(launches)}}},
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
