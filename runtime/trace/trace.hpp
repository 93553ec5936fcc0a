// PDPLUG_TRACE: the calls, copies and fallbacks of each host thread and each stream.
#pragma once

#include "device/stream.hpp"
#include "ops/schema.hpp"
#include "trace/trace_file.hpp"

namespace pdplug {
struct Call;
}

namespace pdplug::trace {

// Call the functions below only if this holds.
inline bool is_on() { return kPath != nullptr; }

// Each gives the time at which work begins, and must come just before that work is queued. On a
// device with timers it also marks the stream. Work that begins at a plain now() has no such mark,
// so its slice includes any wait for another stream.
Time begin_work(Stream& stream) noexcept;
Time begin_copy(const Tensor& dst, const Tensor& src) noexcept;

// Each records work that this thread began at `begin`, and has just done or queued. If tracing
// fails, the slice is dropped and the work goes on.
// `composite` is the op whose composite made the call, or null.
void add_call(const Call& call, const Schema* composite, Device& device, Tensors inputs,
              Tensors outputs, Time begin) noexcept;
void add_copy(const Tensor& dst, const Tensor& src, Time begin) noexcept;
void add_graph_launch(Device& device, size_t graph, size_t launches, Time begin) noexcept;
void add_collective(const char* name, Device& device, int32_t rank, int32_t rank_count,
                    size_t bytes, Time begin) noexcept;
// A program's replay, which the slices of its launches nest in.
void add_replay(Device& device, size_t plain_launches, size_t graph_launches, Time begin) noexcept;

// The calls in a native graph have no times of their own. Each is listed once, as it is captured,
// with the number that the graph's launches have too.
size_t new_graph_number() noexcept;
void add_captured_call(size_t graph, const Call& call, Tensors inputs, Tensors outputs) noexcept;

void add_fallback(std::string_view op, Device& device, PD_DataType dtype, double seconds);

}  // namespace pdplug::trace
