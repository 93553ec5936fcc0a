// A simulated accelerator that is as unforgiving as a real one. docs/sim.md says how to drive it.
#include <cstdlib>

#include "common/kernels.hpp"
#include "cpu/engine.hpp"
#include "cpu/ops/launch.hpp"
#include "cpu/ops/ops.hpp"
#include "sim/controls.hpp"
#include "sim/device.hpp"
#include "sim/fused_conv.hpp"
#include "sim/wrong_kernel.hpp"

namespace sim {

// This is defined at the end of the file, after the table that it points into.
static RegisterKernel& register_kernel_slot();

namespace {

using namespace pd::plugins;

std::shared_ptr<Stream> stream_of(pd::Context context) {
  return Device::find_stream(context.stream<Stream*>());
}

// A job that waits in a stream or a graph. Its device addresses are checked, and replaced by the
// bytes behind them, each time that its turn comes: memory that was freed too early is then caught.
class QueuedJob {
 public:
  QueuedJob(const host::Job& job, Memory& memory)
      : body_(job.copy(job.body), job.destroy), run_(job.run), memory_(&memory) {
    arguments_.reserve(job.arguments.size());
    reaches_.reserve(job.arguments.size());
    for (const host::Argument& argument : job.arguments) {
      arguments_.push_back({argument.buffer});
      reaches_.push_back(reach_of(argument));
    }
  }

  void operator()() {
    for (size_t k = 0; k < arguments_.size(); ++k) {
      host::Buffer& buffer = arguments_[k].buffer;
      Reach& reach = reaches_[k];
      if (buffer.size > 0) reach.held = memory_->resolve(reach.address, reach.begin, reach.end);
      buffer.data = reach.held.get();
    }
    run_(body_.get(), arguments_.data());
    for (Reach& reach : reaches_) reach.held.reset();
  }

 private:
  // The bytes that an argument spans, counted from its device address.
  struct Reach {
    const void* address = nullptr;
    int64_t begin = 0;
    int64_t end = 0;
    std::shared_ptr<char> held;
  };

  static Reach reach_of(const host::Argument& argument) {
    Reach reach;
    if (argument.buffer.size == 0) return reach;
    const auto size = static_cast<int64_t>(pd::size_of(argument.buffer.dtype));
    reach.address = argument.buffer.data;
    reach.end = size;
    for (int d = 0; d < argument.rank; ++d) {
      const int64_t stride = argument.strides[d];
      (stride < 0 ? reach.begin : reach.end) += (argument.dims[d] - 1) * stride * size;
    }
    return reach;
  }

  std::shared_ptr<void> body_;
  decltype(host::Job::run) run_;
  Memory* memory_;
  std::vector<host::Argument> arguments_;
  std::vector<Reach> reaches_;
};

struct RunOnStream {
  static void copy(pd::Context context, const Loop<2>& loop) {
    host::launch_loop(context, loop, [](const Loop<2>& resolved) { host::copy(resolved); });
  }
  static void fill(pd::Context context, const Loop<1>& loop, const Element& value) {
    host::launch_loop(context, loop,
                      [value](const Loop<1>& resolved) { host::fill(resolved, value); });
  }
  static void binary(pd::Context context, BinaryOp op, const Loop<3>& loop) {
    host::launch_loop(context, loop, [op](const Loop<3>& resolved) { host::binary(op, resolved); });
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

// The ops that PDPLUG_SIM_KERNELS gives the device kernels for. Null stands for all.
auto kernel_filter() -> bool (*)(const char*) {
  const char* setting = std::getenv("PDPLUG_SIM_KERNELS");
  const std::string_view choice = setting && *setting ? setting : "all";
  if (choice == "core")
    return [](const char* op) { return pd::checked(PD_GetOp, op)->level == PD_OP_LEVEL_CORE; };
  if (choice == "1.0")
    return [](const char* op) { return pd::checked(PD_GetOp, op)->since_minor == 0; };
  pd::require(choice == "all", "PDPLUG_SIM_KERNELS is '", choice, "'; it must be all, core or 1.0");
  return nullptr;
}

void init(pd::Plugin& plugin) {
  read_environment();
  const WrongKernels wrong(register_kernel_slot());
  plugin.device<Device>("sim");
  plugin.filter_kernels(kernel_filter());
  Kernels<RunOnStream>::register_all<host::concat_at_once>(plugin);
  host::register_ops(plugin);
  plugin.filter_kernels(nullptr);
  if (!kernel_filter()) register_fused_conv(plugin);
  WrongKernels::check_was_planted();

  plugin.op("sim_configure(int64 delay_us = -1, int64 memory_bytes = -1, str fail = \"\") -> ()");
  plugin.op("sim_stall(int64 microseconds = -1) -> ()");
  plugin.op("sim_resume() -> ()");
  plugin.kernel<configure>("sim_configure");
  plugin.kernel<stall>("sim_stall");
  plugin.kernel<resume_streams>("sim_resume");
}

}  // namespace
}  // namespace sim

void pd::plugins::host::submit(Context context, const Job& job) {
  sim::maybe_fail("launch");
  const auto stream = sim::stream_of(context);
  stream->launch(sim::QueuedJob(job, stream->memory()));
}

PD_CPP_PLUGIN("sim", PDPLUG_VERSION, sim::init);

sim::RegisterKernel& sim::register_kernel_slot() { return pd_detail_table.PD_RegisterPhiKernel; }
