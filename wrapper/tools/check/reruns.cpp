// The reruns of kernel_under_test.hpp. A kernel that is right when it runs alone may still be wrong
// behind other work, on another device or on several threads, and it may leak.
#include "check/case_checker.hpp"
#include "check/kernel_under_test.hpp"
#include "check/leaks.hpp"
#include "check/threads.hpp"
#include "check/value_text.hpp"

namespace check {
namespace {

std::optional<Finding> behind_queued_work(const KernelUnderTest& tested) {
  if (!tested.device.driver.queues_uploads()) return std::nullopt;
  const std::vector<PreparedCase> cases = tested.passing_cases(1, 200);
  Arrangement queued = cases[0].dense();
  queued.queues_uploads = true;
  for (int round = 0; round < 3; ++round) {
    if (const auto finding = tested.fault_of(cases[0], cases[0].run(queued, tested.device)))
      return with_cause(*finding, "race", "does not wait for the earlier work on its stream");
  }
  return std::nullopt;
}

std::optional<Finding> on_last_device(const KernelUnderTest& tested) {
  const pd::Place last = places_of(tested.device.driver.place()).back();
  if (last == tested.device.driver.place()) return std::nullopt;
  const std::vector<PreparedCase> cases = tested.passing_cases(1, 200);
  const auto finding =
      tested.fault_of(cases[0], cases[0].run(cases[0].dense(), DeviceAndStream(last)));
  if (!finding) return std::nullopt;
  return with_cause(*finding, "device", std::string("does not work on ") + last.name());
}

// The threads run different cases. With equal values, a race on shared scratch memory would still
// give the right results.
std::optional<Finding> on_several_threads(const KernelUnderTest& tested) {
  const std::vector<PreparedCase> cases = tested.passing_cases(3, 5000);
  std::array<std::array<Outcome, 3>, 3> outcomes;
  on_threads(outcomes.size(), [&](size_t thread) {
    const PreparedCase& prepared = cases[thread % cases.size()];
    const DeviceAndStream device(tested.device.driver.place());
    for (Outcome& outcome : outcomes[thread]) outcome = prepared.run(prepared.dense(), device);
  });
  for (size_t thread = 0; thread < outcomes.size(); ++thread) {
    for (const Outcome& outcome : outcomes[thread]) {
      const PreparedCase& prepared = cases[thread % cases.size()];
      if (const auto finding = tested.fault_of(prepared, outcome)) {
        tested.worker.set_input(call_text(tested.op, prepared.test()));
        return with_cause(*finding, "threads", "does not work on several threads at once");
      }
    }
  }
  return std::nullopt;
}

std::optional<Finding> many_times_for_leaks(const KernelUnderTest& tested) {
  const pd::Place place = tested.device.driver.place();
  const Case test = tested.passing_cases(1, 200)[0].test();
  const pd::StreamScope scope(tested.device.stream);
  RepeatedCall call(tested.kernel, tested.dtype, test.inputs, test.attrs, place);
  const auto wait = [&] {
    tested.device.stream.synchronize();
    tested.worker.heartbeat();
  };
  return find_leak(place, [&] { call.run_with_new_outputs(); }, wait);
}

}  // namespace

std::optional<Finding> KernelUnderTest::fault_of(const PreparedCase& prepared,
                                                 const Outcome& outcome) const {
  MismatchStats ignored;
  return CaseChecker(prepared, device, worker, ignored).fault_in(outcome);
}

std::vector<PreparedCase> KernelUnderTest::passing_cases(size_t count, size_t most_elements) const {
  std::vector<PreparedCase> passing;
  for (size_t i = cases.size(); i-- > 0 && passing.size() < count;) {
    if (cases[i].range != Range::kEveryday || worker.is_known(i)) continue;
    if (cases[i].input_size() > most_elements && (i > 0 || !passing.empty())) continue;
    PreparedCase prepared = prepare(cases[i]);
    if (!fault_of(prepared, prepared.run(prepared.dense(), device)))
      passing.push_back(std::move(prepared));
  }
  if (passing.empty())
    throw SkipCase(has_reference() ? Status::kUnsupported : Status::kUnchecked, "");
  worker.set_input(call_text(op, passing.back().test()));
  return passing;
}

const std::array<Rerun, 5> kReruns{{{"behind queued uploads", behind_queued_work},
                                    {"on the last device", on_last_device},
                                    {"on several threads", on_several_threads},
                                    {"many calls", many_times_for_leaks},
                                    {"in a graph", in_a_graph}}};

}  // namespace check
