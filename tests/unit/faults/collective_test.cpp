// Each allocation and each device callback fails in turn, through a communicator of one rank.
#include "faults/scenario.hpp"

using namespace faults;

namespace {

// A collective that fails has either queued nothing, or aborted its communicator. This then goes on
// with a new communicator, as a caller would.
class OneRank {
 public:
  explicit OneRank(PD_Place* place) : place_(place) { join(); }

  template <class Function, class... Args>
  void call(Function function, Args... args) {
    const size_t queued = strict::collective_count();
    step([&](PD_Status* status) { function(communicator_, args..., status); },
         [&] {
           if (is_aborted()) return replace();
           pd::require(strict::collective_count() == queued, "a call that failed took part");
         });
  }

  void leave() {
    must(PD_PlaceSynchronize, place_);
    step([&](PD_Status*) { PD_DeleteCommunicator(communicator_); });
  }

 private:
  void join() {
    char id[PD_COMMUNICATOR_ID_BYTES];
    must(PD_PlaceMakeCommunicatorId, place_, id);
    communicator_ = must(PD_NewCommunicator, place_, id, 0, 1, 600.0);
  }

  bool is_aborted() const {
    PD_Status status = C_SUCCESS;
    PD_CommunicatorCheck(communicator_, &status);
    return status == C_FAILED;
  }

  // The next wait reports the abort too, if a collective was still queued.
  void replace() {
    const std::string cause = PD_GetLastErrorMessage();
    PD_Status status = C_SUCCESS;
    PD_PlaceSynchronize(place_, &status);
    pd::require(status == C_SUCCESS || cause == PD_GetLastErrorMessage(), PD_GetLastErrorMessage());
    leave();
    join();
  }

  PD_Place* place_;
  PD_Communicator* communicator_ = nullptr;
};

void every_collective(Session& s, const Places& at) {
  const Floats counting{0, 1, 2};
  OneRank rank(at.device);
  PD_Tensor* x = s.counting({3}, at.device);
  const auto check = [&](PD_Tensor* out, auto function, auto... args) {
    rank.call(function, out, args...);
    expect_values(out, counting);
  };
  const auto dense = [&] { return s.output({3}, at.device); };
  const auto gapped = [&] { return s.view(s.output({6}, at.device), {3}, {2}); };
  check(x, PD_CommunicatorAllReduce, x, PD_REDUCE_SUM);
  check(dense(), PD_CommunicatorReduceScatter, x, PD_REDUCE_MAX);
  check(gapped(), PD_CommunicatorAllGather, x);
  check(x, PD_CommunicatorAllToAll, x);
  check(x, PD_CommunicatorBroadcast, 0);

  // Neither device has this reduction, so the runtime widens, sums, divides and narrows.
  check(s.output({3}, at.device, PD_DTYPE_INT16), PD_CommunicatorAllReduce,
        s.to(x, nullptr, PD_DTYPE_INT16), PD_REDUCE_MEAN);

  PD_Tensor* received = gapped();
  const int32_t peer = 0;
  rank.call(PD_CommunicatorSendAndReceive, &x, &peer, 1U, &received, &peer, 1U);
  expect_values(received, counting);
  rank.call(PD_CommunicatorCheck);
  rank.leave();
}

}  // namespace

TEST_CASE("faults in a communicator and its collectives") {
  const Sweep on_strict = sweep_of(every_collective, "strict:1", "strict:0");
  on_strict.fail_each_callback();
  on_strict.fail_each_allocation();
  sweep_of(every_collective, "sim:1", "sim:0").fail_each_allocation();
}
