// Timing one kernel for `pdplug bench`, and the CPU's kernel on the same case.
#include <pdplug/stream.hpp>

#include <algorithm>
#include <chrono>
#include <memory>

#include "check/custom_case.hpp"
#include "check/kernel_call.hpp"
#include "check/kernel_checks.hpp"
#include "common/text.hpp"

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

// The label has the shapes of the inputs, or if there are none, the attribute that is one.
TimedCase timed_custom_case(const CustomCase& custom, const PD_OpInfo& op) {
  Case test = make_case(custom, op, 0, Purpose::kTiming);
  std::vector<std::string> shapes;
  for (const Argument& argument : test.inputs) {
    for (const Array& array : argument) shapes.push_back(ops::text_of(array.shape));
  }
  for (const Attribute& attr : test.attrs) {
    if (shapes.empty() && attr.name == "shape")
      shapes.push_back(ops::text_of(integers_in(attr.text)));
  }
  constexpr size_t kMostShapes = 3;
  if (shapes.size() > kMostShapes) shapes.resize(kMostShapes), shapes.emplace_back("...");
  return {common::join(shapes, " "), std::move(test.inputs), std::move(test.attrs), custom.flops};
}

// A kernel that takes only dense tensors is timed on those, without the copies that make them so.
std::vector<Dims> strides_to_time(const KernelEntry& entry, const PD_KernelInfo& kernel,
                                  const TimedCase& test) {
  std::vector<Dims> all;
  for (size_t arg = 0; arg < test.inputs.size() && !entry.custom_cases.empty(); ++arg) {
    for (size_t item = 0; item < test.inputs[arg].size(); ++item) {
      all.push_back(
          kernel.arg_layouts[arg] == PD_LAYOUT_STRIDED
              ? strides_in(*entry.custom_cases[0], kernel.definition->args[arg]->name, item)
              : Dims());
    }
  }
  return all;
}

// Each element of a product's result takes a multiplication and an addition for each of its terms.
double flops_of(const PD_OpInfo& op, const TimedCase& test, const RepeatedCall& call) {
  if (test.flops > 0 || op.tier == 0) return test.flops;
  int64_t terms = 0;
  if (op.name == std::string_view("conv2d")) terms = ops::count(test.inputs[1][0].shape, 1);
  if (op.name == std::string_view("matmul")) {
    const Dims& x = test.inputs[0][0].shape;
    const bool is_transposed = std::any_of(test.attrs.begin(), test.attrs.end(), [](auto& attr) {
      return attr.name == "transpose_x" && attr.text == "true";
    });
    terms = x.at(x.size() - (is_transposed && x.size() > 1 ? 2 : 1));
  }
  return terms == 0 ? 0 : 2 * static_cast<double>(terms * call.outputs()[0].size());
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
  const std::optional<TimedCase> test =
      entry.custom_cases.empty() ? timed_case_for(*kernel.definition, entry.dtype)
                                 : timed_custom_case(*entry.custom_cases[0], *kernel.definition);
  if (!test) return worker.end_case(Status::kUnchecked, "there is no case to time");
  worker.begin_case(0, 1, test->label);
  const pd::Place place = place_for(worker.plugin(), kernel);
  const std::vector<Dims> strides = strides_to_time(entry, kernel, *test);
  double seconds = 0;
  try {
    RepeatedCall call(kernel, entry.dtype, test->inputs, test->attrs, place, strides);
    seconds = seconds_per_call(worker, call, place);
    worker.report_measurement(kSeconds, seconds);
    if (pd::checked(PD_PlaceHasTimers, place.handle()))
      worker.report_measurement(kByDeviceClock, 1);
    worker.report_measurement(kBytes, bytes_moved(*kernel.definition, *test, call));
    worker.report_measurement(kFlops, flops_of(*kernel.definition, *test, call));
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
                        host, strides);
      worker.report_measurement(kCpuSeconds, seconds_per_call(worker, call, host));
    } catch (const pd::Error& error) {
      if (error.code() != PD_ERROR_UNSUPPORTED) throw;
    }
  }
  // The result's `reason` carries the shape that was timed.
  worker.end_case(Status::kPassed, test->label);
}

}  // namespace check
