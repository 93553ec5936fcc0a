// The host's kernels. The host's memory belongs to the runtime, so this plugin has no device.
#include "common/kernels.hpp"
#include "cpu/engine.hpp"
#include "cpu/ops/launch.hpp"
#include "cpu/ops/ops.hpp"

namespace {

using namespace pd::plugins;

struct RunNow {
  static void copy(pd::Context, const Loop<2>& loop) { host::copy(loop); }
  static void fill(pd::Context, const Loop<1>& loop, const Element& value) {
    host::fill(loop, value);
  }
  static void binary(pd::Context, BinaryOp op, const Loop<3>& loop) { host::binary(op, loop); }
};

void init(pd::Plugin& plugin) {
  Kernels<RunNow>::register_all<host::concat_at_once>(plugin);
  host::register_ops(plugin);
}

}  // namespace

void pd::plugins::host::submit(Context, const Job& job) { job.run(job.body, job.arguments.data()); }

PD_CPP_PLUGIN("cpu", PDPLUG_VERSION, init);
