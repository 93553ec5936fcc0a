// Ranks that disagree, leave or never come give an error and no hang, and the devices go on
// working.
#include "collectives/ranks.hpp"

using namespace support;

namespace {

struct TwoRanks : Sim {
  TwoRanks() : Sim(0) {}

  // No failure is left over, and a new communicator works.
  void check_recovery() const {
    first.synchronize();
    second.synchronize();
    const Ranks fresh(2);
    const Tensor x = filled(1, {2}, first);
    const Tensor y = filled(2, {2}, second);
    fresh[0].all_reduce(x, x);
    fresh[1].all_reduce(y, y);
    CHECK(values(x) == Floats{3, 3});
  }

  Tensor a = counting({4}, first);
  Tensor b = counting({4}, second);
};

// Creating a communicator has the same timeout, which a busy machine may miss.
std::vector<std::unique_ptr<pd::Communicator>> impatient_pair() {
  for (double timeout = 0.1;; timeout *= 2) {
    std::vector<std::unique_ptr<pd::Communicator>> pair(2);
    const pd::Communicator::Id id = pd::Communicator::make_id("sim:0");
    const auto failures = on_ranks(2, [&](int rank) {
      pair[rank] = std::make_unique<pd::Communicator>(place_of_rank(rank), id, rank, 2, timeout);
    });
    if (failures == std::vector<std::string>(2)) return pair;
    REQUIRE(timeout < kAmpleTimeout);
  }
}

}  // namespace

TEST_CASE_METHOD(TwoRanks, "ranks that disagree are both told how") {
  using Call = std::function<void(const pd::Communicator&)>;
  const auto check_disagreement = [&](const Call& of_first, const Call& of_second,
                                      const char* first_does, const char* second_does) {
    const Ranks ranks(2);
    of_first(ranks[0]);
    of_second(ranks[1]);
    CHECK_FAILS(values(a), DEVICE, "disagree", first_does, second_does);
    CHECK_FAILS(values(b), DEVICE, "disagree", first_does, second_does);
    CHECK_FAILS(ranks[0].check(), DEVICE, "aborted", first_does, second_does);
    CHECK_FAILS(ranks[1].all_reduce(b, b), DEVICE, "aborted", first_does, second_does);
    check_recovery();
  };
  const Call sum = [&](const auto& group) { group.all_reduce(a, a); };
  const char* const sums = "rank 0 calls all_reduce for the sum of 4 elements of float32";
  const Tensor none = b.slice(0, 0, 0);
  const Tensor three = b.slice(0, 0, 3);
  const Tensor integers = b.cast(PD_DTYPE_INT32);
  check_disagreement(
      sum, [&](const auto& group) { group.all_reduce(three, three); }, sums,
      "rank 1 calls all_reduce for the sum of 3 elements");
  check_disagreement(
      sum, [&](const auto& group) { group.all_reduce(none, none); }, sums, "of 0 elements");
  check_disagreement(
      sum, [&](const auto& group) { group.all_reduce(integers, integers); }, sums, "of int32");
  check_disagreement(
      sum, [&](const auto& group) { group.all_reduce(b, b, PD_REDUCE_MAX); }, sums, "maximum");
  check_disagreement(
      sum, [&](const auto& group) { group.all_to_all(b, b); }, sums, "all_to_all with 8 bytes");
  check_disagreement([&](const auto& group) { group.broadcast(a, 1); },
                     [&](const auto& group) { group.broadcast(b, 0); }, "root 1", "root 0");
}

TEST_CASE_METHOD(TwoRanks, "a message of another size than its receiver expects fails") {
  const Ranks ranks(2);
  ranks[0].send_and_receive({{a, 1}}, {});
  CHECK(values(a) == Floats{0, 1, 2, 3});
  ranks[1].send_and_receive({}, {{b.slice(0, 0, 3), 0}});
  CHECK_FAILS(values(b), DEVICE, "rank 0 sends 16 bytes, but rank 1 receives 12 bytes");
  CHECK_FAILS(ranks[0].check(), DEVICE, "rank 0 sends 16 bytes");
  check_recovery();
}

// sim's aborted work just ends, so only the runtime can report these.
TEST_CASE_METHOD(TwoRanks, "a timeout reaches whoever reads the result, on any stream") {
  auto pair = impatient_pair();
  {
    const pd::Stream side(first);
    {
      const pd::StreamScope scope(side);
      pair[0]->all_reduce(a, a);
    }
    CHECK_FAILS(values(pd::call("add", {a, a})), DEVICE, "rank 0 on sim:0",
                "all_reduce was not done within the timeout");
  }
  CHECK_FAILS(pair[0]->broadcast(a, 0), DEVICE, "within the timeout");
  pair[0].reset();
  CHECK_FAILS(pair[1]->check(), DEVICE, "rank 0 has aborted");
  check_recovery();
}

TEST_CASE_METHOD(TwoRanks, "the timeout does not count the time behind other work") {
  auto pair = impatient_pair();
  const auto clock = impatient_pair();
  stall({first});
  pair[0]->all_reduce(a, a);
  // Another communicator's timeout shows that enough time has passed.
  clock[1]->all_reduce(b, b);
  CHECK_FAILS(values(b), DEVICE, "timeout");
  pair[0]->check();
  pair[0]->abort();
  resume();
  CHECK_FAILS(values(a), DEVICE, "aborted");
  check_recovery();
}

TEST_CASE_METHOD(TwoRanks, "an abort from another thread ends a wait") {
  const Ranks ranks(2);
  ranks[0].all_reduce(a, a);
  ranks[0].check();
  const auto failures = on_ranks(2, [&](int i) { i == 0 ? void(values(a)) : ranks[0].abort(); });
  CHECK(contains(failures[0], "was aborted: the program asked for that"));
  CHECK(failures[1].empty());
  check_recovery();
}

TEST_CASE_METHOD(TwoRanks,
                 "an abort spares finished work, and fails the other ranks' pending work") {
  const Ranks ranks(2);
  ranks[0].all_reduce(a, a);
  ranks[1].all_reduce(b, b);
  first.synchronize();
  second.synchronize();
  ranks[1].broadcast(b, 0);
  ranks[0].abort();
  CHECK(values(a) == Floats{0, 2, 4, 6});
  CHECK_FAILS(values(b), DEVICE, "rank 0 has aborted");
  check_recovery();
}

TEST_CASE_METHOD(TwoRanks, "a rank may leave once its part is done, and not before") {
  Ranks ranks(2);
  ranks[0].send_and_receive({{filled(5, {4}, first), 1}}, {});
  ranks.remove(0);
  ranks[1].send_and_receive({}, {{b, 0}});
  CHECK(values(b) == Floats{5, 5, 5, 5});
  ranks[1].all_reduce(b, b);
  CHECK_FAILS(values(b), DEVICE, "rank 0 has died or deleted its communicator");
  check_recovery();
}

TEST_CASE_METHOD(TwoRanks, "deleting a communicator ends work that would never finish") {
  auto pair = impatient_pair();
  pair[0]->all_reduce(a, a);
  pair[0].reset();
  CHECK_FAILS(values(a), DEVICE, "within the timeout");
  check_recovery();
}

TEST_CASE_METHOD(TwoRanks, "a failure to queue a collective aborts its communicator") {
  // The fourth use of an event records the collective's end.
  for (const char* point : {"launch", "event:3"}) {
    const Ranks ranks(2);
    plan_failure(point);
    CHECK_FAILS(ranks[0].all_reduce(a, a), DEVICE, "simulated failure");
    CHECK_FAILS(ranks[0].check(), DEVICE, "simulated failure");
    check_recovery();
  }
}

TEST_CASE_METHOD(TwoRanks, "ranks that cannot form a group are told why") {
  const auto id = [&] { return pd::Communicator::make_id(first); };
  CHECK_FAILS(pd::Communicator(first, id(), 0, 3, 0.01), DEVICE, "ranks 1, 2 did not arrive");
  CHECK_FAILS(pd::Communicator(first, id(), 1, 2, 0.01), DEVICE, "rank 0 did not arrive");
  CHECK_FAILS(pd::Communicator(first, {}, 0, 1, 1), INVALID_ARGUMENT, "not made by sim");
  const auto check_refusal = [&](std::vector<std::pair<int, int>> claims, const char* reason) {
    const pd::Communicator::Id shared = id();
    for (const std::string& failure : on_ranks(static_cast<int>(claims.size()), [&](int i) {
           pd::Communicator(first, shared, claims[i].first, claims[i].second, kAmpleTimeout);
         }))
      CHECK(contains(failure, reason));
  };
  check_refusal({{0, 2}, {1, 3}}, "rank 0 counts 2 ranks, but rank 1 counts 3");
  check_refusal({{0, 3}, {1, 3}, {1, 3}}, "two callers claim to be rank 1");
  check_recovery();
}
