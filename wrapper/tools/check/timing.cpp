// Timing one kernel for `pdplug bench`, and the CPU's kernel on the same case.
#include <pdplug/stream.hpp>

#include <algorithm>
#include <chrono>
#include <memory>

#include "check/kernel_call.hpp"
#include "check/kernel_checks.hpp"

namespace check {
namespace {

// An input that its op does not read in full, which matters for the rate in GB/s. The op reads
// either none of its elements, or only as many bytes as it writes.
struct PartlyRead {
  std::string_view op;
  size_t input;
  bool as_much_as_output = false;
};
constexpr PartlyRead kPartlyRead[] = {{"embedding", 1, true},
                                      {"gather_nd", 0, true},
                                      {"slice", 0, true},
                                      {"nll_loss", 0, true},
                                      {"fill", 0},
                                      {"full_like", 0},
                                      {"add_grad", 0},
                                      {"add_grad", 1},
                                      {"mean_grad", 0},
                                      {"mean_all_grad", 0},
                                      {"embedding_grad", 1},
                                      {"nll_loss_grad", 0},
                                      {"max_pool2d_with_index_grad", 0}};

double bytes_moved(const PD_OpInfo& op, const TimedCase& test, const RepeatedCall& call) {
  double written = 0;
  for (const pd::Tensor& output : call.outputs())
    written += static_cast<double>(output.size() * PD_DataTypeGetSize(output.dtype()));
  double read = 0;
  for (size_t arg = 0; arg < test.inputs.size(); ++arg) {
    double whole = 0;
    for (const Array& array : test.inputs[arg])
      whole += static_cast<double>(ops::count(array.shape) * PD_DataTypeGetSize(array.dtype));
    for (const PartlyRead& part : kPartlyRead) {
      if (op.tier != 0 && part.op == op.name && part.input == arg)
        whole = part.as_much_as_output ? written : 0;
    }
    read += whole;
  }
  return read + written;
}

// Null if the device has no timers.
std::shared_ptr<PD_Timestamp> timestamp_on(pd::Place place) {
  if (!pd::checked(PD_PlaceHasTimers, place.handle())) return nullptr;
  return {pd::checked(PD_NewTimestamp, place.handle(), pd::current_stream(place).handle),
          PD_DeleteTimestamp};
}

struct BatchTime {
  double on_host;    // by the host's clock, up to the end of a wait for the whole device
  double on_device;  // by the device's timers; without those, the same as `on_host`
};

BatchTime time_batch(RepeatedCall& call, int64_t calls, pd::Place place) {
  const auto host_start = std::chrono::steady_clock::now();
  const auto start = timestamp_on(place);
  for (int64_t i = 0; i < calls; ++i) call.run_with_same_outputs();
  const auto end = timestamp_on(place);
  place.synchronize();
  const std::chrono::duration<double> on_host = std::chrono::steady_clock::now() - host_start;
  return {on_host.count(), start ? pd::checked(PD_TimestampGetSecondsSince, end.get(), start.get())
                                 : on_host.count()};
}

// Times several batches of calls, and uses the fastest. A batch is made long enough that the wait
// for the device at its end hardly counts. The host's clock decides that, so a faulty timer cannot
// make it endless.
double seconds_per_call(Worker& worker, RepeatedCall& call, pd::Place place) {
  constexpr double kBatchSeconds = 0.003;
  constexpr double kMostSeconds = 0.05;
  constexpr int kBatches = 3;
  const auto time = [&](int64_t calls) {
    worker.heartbeat();
    return time_batch(call, calls, place);
  };
  // The first call allocates the outputs, and may compile the kernel.
  call.run_with_new_outputs();
  place.synchronize();
  int64_t calls = 1;
  BatchTime first = time(calls);
  while (first.on_host < kBatchSeconds)
    first = time(calls *= first.on_host < kBatchSeconds / 8 ? 4 : 2);
  double best = first.on_device;
  for (int batch = 1; batch < kBatches && batch * first.on_host < kMostSeconds; ++batch)
    best = std::min(best, time(calls).on_device);
  return best / static_cast<double>(calls);
}

}  // namespace

void time_kernel(Worker& worker, const KernelEntry& entry) {
  const PD_KernelInfo& kernel = kernel_of(worker.plugin(), entry);
  const std::optional<TimedCase> test = timed_case_for(*kernel.definition, entry.dtype);
  if (!test) return worker.end_case(Status::kUnchecked, "there is no case to time");
  worker.begin_case(0, 1, test->label);
  const pd::Place place = place_for(worker.plugin(), kernel);
  double seconds = 0;
  try {
    RepeatedCall call(kernel, entry.dtype, test->inputs, test->attrs, place);
    seconds = seconds_per_call(worker, call, place);
    worker.report_measurement(kSeconds, seconds);
    if (pd::checked(PD_PlaceHasTimers, place.handle()))
      worker.report_measurement(kByDeviceClock, 1);
    worker.report_measurement(kBytes, bytes_moved(*kernel.definition, *test, call));
    worker.report_measurement(kFlops, test->flops);
  } catch (const pd::Error& error) {
    if (error.code() != PD_ERROR_UNSUPPORTED) throw;
    return worker.end_case(Status::kUnsupported, error.what());
  }
  const PD_KernelInfo* reference = reference_kernel(worker.plugin(), kernel, entry.dtype);
  if (entry.tier != 0 && place.is_host()) {
    worker.report_measurement(kCpuSeconds, seconds);
  } else if (entry.tier != 0 || reference) {
    worker.set_activity("on the CPU");
    try {
      const pd::Place host = pd::Place::host();
      RepeatedCall call(reference ? *reference : kernel, entry.dtype, test->inputs, test->attrs,
                        host);
      worker.report_measurement(kCpuSeconds, seconds_per_call(worker, call, host));
    } catch (const pd::Error& error) {
      if (error.code() != PD_ERROR_UNSUPPORTED) throw;
    }
  }
  // The result's `reason` carries the shape that was timed.
  worker.end_case(Status::kPassed, test->label);
}

}  // namespace check
