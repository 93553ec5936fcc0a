// The rerun of a kernel in a native graph. Two of its cases become one program, since a single
// launch gets no graph, and since a kernel that keeps its arguments in one place then mixes them
// up.
#include <pdplug/program.hpp>

#include <algorithm>
#include <deque>

#include "check/case_checker.hpp"
#include "check/case_run.hpp"
#include "check/device_checks.hpp"
#include "check/kernel_under_test.hpp"
#include "check/ops/numbers.hpp"
#include "check/value_text.hpp"

namespace check {
namespace {

// The runtime captures a graph once a replay's addresses have come before, and gives up soon after.
constexpr int kMostReplaysToCapture = 6;

// Each replay of such an op draws a new seed on the host, so no graph can hold it.
bool takes_seed(const PD_OpInfo& op) {
  return std::any_of(op.args, op.args + op.input_count + op.attr_count,
                     [](const PD_ArgInfo* arg) { return std::string_view(arg->name) == "seed"; });
}

// Puts the elements of each float input in reverse order. They are then still in the op's domain,
// but a kernel that reads them as it is captured keeps the wrong ones.
void reverse_floats(const PreparedCase& prepared, const CaseRun& run, const Driver& driver) {
  for (size_t i = 0; i < prepared.operands().size(); ++i) {
    const Operand& input = prepared.operands()[i];
    if (input.is_output || input.dtype == PD_DTYPE_BOOL || ops::is_integer(input.dtype)) continue;
    const size_t size = PD_DataTypeGetSize(input.dtype);
    std::string reversed;
    for (size_t end = input.bytes.size(); end > 0; end -= size)
      reversed.append(input.bytes, end - size, size);
    driver.write(run.tensor(i).view().data, reversed);
  }
}

class GraphRerun {
 public:
  GraphRerun(const KernelUnderTest& tested, const std::vector<PreparedCase>& cases)
      : tested_(tested),
        cases_{&cases.front(), &cases.back()},
        arrangements_{cases.front().dense(), cases.back().dense()} {
    for (size_t i = 0; i < cases_.size(); ++i)
      runs_.emplace_back(*cases_[i], arrangements_[i], tested.device);
  }

  std::optional<Finding> run() {
    const std::optional<pd::Program> program = record();
    if (!program || program->stats().calls[PD_PROGRAM_LAUNCHES] < 2) return std::nullopt;
    for (int i = 0; i < kMostReplaysToCapture && program->stats().graph_launches == 0; ++i) {
      for (size_t k = 0; k < runs_.size(); ++k) {
        runs_[k].upload();
        reverse_floats(*cases_[k], runs_[k], tested_.device.driver);
      }
      // These results are not looked at. A failure will come again.
      error_of(*program);
      error_of([&] { tested_.device.stream.synchronize(); });
    }
    for (int i = 0; i < 2; ++i) {
      if (const std::optional<Finding> finding = replay(*program))
        return with_cause(*finding, "graph", "does not work in a graph");
    }
    if (program->stats().plain_launches == 0 || takes_seed(tested_.op)) return std::nullopt;
    Finding finding("graph", "cannot be captured in a graph",
                    "The capture failed, so each replay of a program launches it by itself.");
    finding.is_warning = true;
    return finding;
  }

 private:
  // Empty if the op cannot be in a program, as when its result's shape depends on values.
  std::optional<pd::Program> record() try {
    pd::Recording recording(tested_.device.driver.place());
    for (CaseRun& run : runs_) run.call();
    return recording.finish({}, {}, PD_PROGRAM_NO_FUSION);
  } catch (const pd::Error& error) {
    if (error.code() != PD_ERROR_UNSUPPORTED) throw;
    return std::nullopt;
  }

  std::optional<Finding> replay(const pd::Program& program) {
    for (CaseRun& run : runs_) run.upload();
    const std::optional<pd::Error> error = error_of(program);
    for (size_t i = 0; i < runs_.size(); ++i) {
      if (auto finding = tested_.fault_of(*cases_[i], runs_[i].finish(error))) {
        tested_.worker.set_input(call_text(tested_.op, cases_[i]->test()));
        return finding;
      }
    }
    return std::nullopt;
  }

  const KernelUnderTest& tested_;
  std::array<const PreparedCase*, 2> cases_;
  std::array<Arrangement, 2> arrangements_;
  std::deque<CaseRun> runs_;
};

// A kernel is not blamed for what the device does wrong in every graph.
void skip_if_graphs_are_faulty(const KernelUnderTest& tested) {
  const auto skip = [] { throw SkipCase(Status::kUnchecked, "the check of graphs failed"); };
  try {
    check_graph_results(tested.worker, tested.device.driver);
  } catch (const DeviceFault&) {
    skip();
  } catch (const pd::Error&) {
    skip();
  } catch (const SkipCase&) {  // NOLINT(bugprone-empty-catch): only kernels can be captured there
  }
  tested.worker.set_activity("");
}

}  // namespace

std::optional<Finding> in_a_graph(const KernelUnderTest& tested) {
  if (!tested.device.driver.has_graphs()) return std::nullopt;
  const std::vector<PreparedCase> cases = tested.passing_cases(2, 200);
  const pd::StreamScope scope(tested.device.stream);
  std::optional<Finding> finding = GraphRerun(tested, cases).run();
  if (finding) skip_if_graphs_are_faulty(tested);
  return finding;
}

}  // namespace check
