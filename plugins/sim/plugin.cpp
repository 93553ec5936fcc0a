// A simulated accelerator that is as unforgiving as a real one. docs/sim.md says how to drive it.
#include "common/host/engine.hpp"
#include "common/kernels.hpp"
#include "sim/controls.hpp"
#include "sim/device.hpp"

namespace sim {
namespace {

using namespace pd::plugins;

std::shared_ptr<Stream> stream_of(pd::Context context) {
  return Device::find_stream(context.stream<Stream*>());
}

// Queues `run` on the loop. Its device addresses are checked, and replaced by the bytes behind
// them, only when its turn comes: memory that was freed too early is then caught.
template <int N, class Run>
void launch(pd::Context context, const Loop<N>& device_loop, Run run) {
  maybe_fail("launch");
  const auto stream = stream_of(context);
  stream->launch([loop = device_loop, run, &memory = stream->memory()]() mutable {
    std::shared_ptr<char> held[N];
    for (int k = 0; k < N; ++k) {
      const auto size = static_cast<int64_t>(pd::size_of(loop.operands[k].dtype));
      int64_t begin = 0;
      int64_t end = size;
      for (int d = 0; d < loop.rank; ++d)
        (loop.strides[k][d] < 0 ? begin : end) += (loop.dims[d] - 1) * loop.strides[k][d] * size;
      held[k] = memory.resolve(loop.operands[k].data, begin, end);
      loop.operands[k].data = held[k].get();
    }
    run(loop);
  });
}

struct RunOnStream {
  static void copy(pd::Context context, const Loop<2>& loop) {
    launch(context, loop, [](const Loop<2>& resolved) { host::copy(resolved); });
  }
  static void fill(pd::Context context, const Loop<1>& loop, const Element& value) {
    launch(context, loop, [value](const Loop<1>& resolved) { host::fill(resolved, value); });
  }
  static void binary(pd::Context context, BinaryOp op, const Loop<3>& loop) {
    launch(context, loop, [op](const Loop<3>& resolved) { host::binary(op, resolved); });
  }
};

void configure(pd::Context, int64_t delay_us, int64_t memory, std::string_view fail) {
  plan_failure(fail);
  if (delay_us >= 0) set_delay_microseconds(delay_us);
  if (memory >= 0) set_memory_bytes(memory);
}

void stall(pd::Context context, int64_t microseconds) {
  stream_of(context)->launch([microseconds, seen = resume_count()] {
    if (microseconds < 0) return wait_for_resume(seen);
    std::this_thread::sleep_for(std::chrono::microseconds(microseconds));
  });
}

void resume_streams(pd::Context) { resume(); }

void init(pd::Plugin& plugin) {
  read_environment();
  plugin.device<Device>("sim");
  Kernels<RunOnStream>::register_all(plugin);

  plugin.op("sim_configure(int64 delay_us = -1, int64 memory_bytes = -1, str fail = \"\") -> ()");
  plugin.op("sim_stall(int64 microseconds = -1) -> ()");
  plugin.op("sim_resume() -> ()");
  plugin.kernel<configure>("sim_configure");
  plugin.kernel<stall>("sim_stall");
  plugin.kernel<resume_streams>("sim_resume");
}

}  // namespace
}  // namespace sim

PD_CPP_PLUGIN("sim", PDPLUG_VERSION, sim::init);
