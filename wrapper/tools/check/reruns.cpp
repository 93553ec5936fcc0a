// A kernel that is right on its own may still be wrong among other work, devices or threads.
#include "check/examiner.hpp"
#include "check/leaks.hpp"
#include "check/subject.hpp"
#include "check/threads.hpp"
#include "check/value_text.hpp"

namespace check {
namespace {

std::optional<Finding> fault_of(const Subject& subject, const Trial& trial,
                                const Outcome& outcome) {
  Evidence ignored;
  return Examiner(trial, subject.station, subject.worker, ignored).fault_in(outcome);
}

// Up to `count` cases that pass when they are run plainly: the largest up to a size. The last of
// them is the one that a finding shows.
std::vector<Trial> passing_trials(const Subject& subject, size_t count, size_t most_elements) {
  std::vector<Trial> trials;
  for (size_t i = subject.cases.size(); i-- > 0 && trials.size() < count;) {
    if (subject.cases[i].range != Range::kEveryday) continue;
    if (subject.cases[i].input_size() > most_elements && (i > 0 || !trials.empty())) continue;
    Trial trial = subject.prepare(subject.cases[i]);
    if (!fault_of(subject, trial, trial.run(trial.dense(), subject.station)))
      trials.push_back(std::move(trial));
  }
  if (trials.empty())
    throw NoVerdict(subject.has_reference() ? Status::kUnsupported : Status::kUnchecked, "");
  subject.worker.describe_input(call_text(subject.op, trials.back().test()));
  return trials;
}

std::optional<Finding> behind_queued_work(const Subject& subject) {
  if (!subject.station.driver.queues_uploads()) return std::nullopt;
  const std::vector<Trial> trials = passing_trials(subject, 1, 200);
  Arrangement queued = trials[0].dense();
  queued.queues_uploads = true;
  for (int round = 0; round < 3; ++round) {
    if (const auto finding = fault_of(subject, trials[0], trials[0].run(queued, subject.station)))
      return explained(*finding, "race", "does not wait for the earlier work on its stream");
  }
  return std::nullopt;
}

std::optional<Finding> on_last_device(const Subject& subject) {
  const pd::Place last = places_of(subject.station.driver.place()).back();
  if (last == subject.station.driver.place()) return std::nullopt;
  const std::vector<Trial> trials = passing_trials(subject, 1, 200);
  const auto finding =
      fault_of(subject, trials[0], trials[0].run(trials[0].dense(), Station(last)));
  if (!finding) return std::nullopt;
  return explained(*finding, "device", std::string("does not work on ") + last.name());
}

// Each thread has other values, or scratch memory that they share would do no harm.
std::optional<Finding> on_several_threads(const Subject& subject) {
  const std::vector<Trial> trials = passing_trials(subject, 3, 5000);
  std::array<std::array<Outcome, 3>, 3> outcomes;
  on_threads(outcomes.size(), [&](size_t thread) {
    const Trial& trial = trials[thread % trials.size()];
    const Station station(subject.station.driver.place());
    for (Outcome& outcome : outcomes[thread]) outcome = trial.run(trial.dense(), station);
  });
  for (size_t thread = 0; thread < outcomes.size(); ++thread) {
    for (const Outcome& outcome : outcomes[thread]) {
      const Trial& trial = trials[thread % trials.size()];
      if (const auto finding = fault_of(subject, trial, outcome)) {
        subject.worker.describe_input(call_text(subject.op, trial.test()));
        return explained(*finding, "threads", "does not work on several threads at once");
      }
    }
  }
  return std::nullopt;
}

std::optional<Finding> for_leaks(const Subject& subject) {
  const pd::Place place = subject.station.driver.place();
  const Case test = passing_trials(subject, 1, 200)[0].test();
  const pd::StreamScope scope(subject.station.stream);
  ResidentCall call(subject.kernel, subject.dtype, test.inputs, test.attrs, place);
  const auto settle = [&] {
    subject.station.stream.synchronize();
    subject.worker.beat();
  };
  return find_leak(place, [&] { call.into_new_outputs(); }, settle);
}

}  // namespace

const std::array<Rerun, 4> kReruns{{{"behind queued uploads", behind_queued_work},
                                    {"on the last device", on_last_device},
                                    {"on several threads", on_several_threads},
                                    {"many calls", for_leaks}}};

}  // namespace check
