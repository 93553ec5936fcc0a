// What a program takes, keeps, gives and leaves out.
#include <algorithm>

#include "support/support.hpp"

using namespace support;

namespace {

Tensor add(const Tensor& x, const Tensor& y) { return pd::call("add", {x, y}); }

size_t count_of(std::string_view text, std::string_view part) {
  size_t count = 0;
  for (size_t at = text.find(part); at != text.npos; at = text.find(part, at + 1)) ++count;
  return count;
}

uint64_t allocated(pd::Place place) {
  PD_MemoryStats stats{};
  stats.size = sizeof stats;
  checked(PD_PlaceGetMemoryStats, place.handle(), &stats);
  return stats.allocated;
}

}  // namespace

TEST_CASE("a replay computes the recorded calls on new inputs") {
  const Sim sim;
  for (const pd::Place place : {pd::Place::host(), sim.first}) {
    const Tensor weight = counting({2, 2}, place);
    const Tensor x = filled(1, {2, 2}, place);
    pd::Recording recording(place);
    const Tensor y = pd::call("mean", {pd::call("matmul", {add(x, x), weight})}, {{"axis", {0}}});
    const pd::Program program = recording.finish({x}, {y});
    const std::vector<Tensor> first = program({x});
    CHECK(values(program({weight})[0]) == Floats{8, 14});
    CHECK(values(first[0]) == Floats{4, 8});

    const Tensor wide = filled(0, {4}, place);
    program.replay_into({x}, {wide.slice(0, 0, 4, 2)});
    CHECK(values(wide) == Floats{4, 0, 8, 0});
  }
}

TEST_CASE("nothing runs until a replay, which writes the tensors that the program keeps") {
  const Sim sim;
  Tensor total = filled(0, {2}, sim.first);
  const Tensor step = filled(1, {2}, sim.first);
  pd::Recording recording(sim.first);
  pd::call_into("add", {total, step}, {}, {total});
  const Tensor doubled = add(total, total);
  const pd::Program program = recording.finish();
  CHECK(values(total) == Floats{0, 0});
  program();
  program();
  CHECK(values(total) == Floats{2, 2});
  CHECK(values(doubled) == Floats{4, 4});
}

TEST_CASE("parts of one tensor are separate inputs, unless they overlap") {
  const Sim sim;
  const Tensor rows = counting({3, 2}, sim.first);
  const auto row = [&](int64_t index) { return rows.slice(0, index, index + 1); };
  pd::Recording recording(sim.first);
  const Tensor sum = add(add(row(0), row(1)), row(2));
  const pd::Program program = recording.finish({row(0), row(1)}, {sum, row(1).slice(1, 1, 2)});
  const std::vector<Tensor> results = program({filled(10, {1, 2}, sim.first), row(2)});
  CHECK(values(results[0]) == Floats{18, 20});
  CHECK(values(results[1]) == Floats{5});
  CHECK(share_storage(results[1], rows));
}

TEST_CASE("a copy from the host takes the values of the moment, unless it is from pinned memory") {
  const Sim sim;
  Tensor pageable = filled(1, {2});
  Tensor pinned = filled(10, {2}).to(pd::TensorOptions().pinned_memory(true));
  pd::Recording recording(sim.first);
  const Tensor sum =
      add(pageable.to(sim.first, PD_DTYPE_FLOAT32), pinned.to(sim.first, PD_DTYPE_FLOAT32, true));
  const Tensor back = sum.to(pd::Place::host(), PD_DTYPE_FLOAT32, true);
  CHECK_FAILS(add(back, back), UNSUPPORTED, "has no values");
  const pd::Program program = recording.finish();
  pageable.copy_from(filled(2, {2}));
  pinned.copy_from(filled(20, {2}));
  program();
  CHECK(values(back.copy_to(pd::Place::host())) == Floats{21, 21});
}

TEST_CASE("random ops give new numbers at each replay") {
  const Sim sim(0);
  for (const char* op : {"uniform", "gaussian"}) {
    pd::Recording recording(sim.first);
    const Tensor drawn = add(pd::call(op, {}, {{"shape", {8}}}, sim.first),
                             pd::call("full", {}, {{"shape", {8}}, {"value", 1}}, sim.first));
    const Tensor fixed = pd::call(op, {}, {{"shape", {8}}, {"seed", 5}}, sim.first);
    const pd::Program program = recording.finish({}, {drawn, fixed});
    std::vector<Floats> seen;
    for (int replay = 0; replay < 8; ++replay) {
      const std::vector<Tensor> results = program();
      CHECK(std::count(seen.begin(), seen.end(), values(results[0])) == 0);
      seen.push_back(values(results[0]));
      CHECK(values(results[1]) ==
            values(pd::call(op, {}, {{"shape", {8}}, {"seed", 5}}, sim.first)));
    }
  }
}

TEST_CASE("a framework's generator gives one seed for each replay") {
  const Sim sim(0);
  const auto gaussian = [&](int32_t seed) {
    return pd::call("gaussian", {}, {{"shape", {4}}, {"seed", seed}}, sim.first);
  };
  int32_t state = 0;
  {
    pd::Recording recording(sim.first);
    const int32_t seed = checked(
        PD_PlaceRecordSeed, sim.first.handle(),
        +[](void* user) { return ++*static_cast<int32_t*>(user); },
        +[](void* user) { *static_cast<int32_t*>(user) = -1; }, &state);
    const Tensor first = gaussian(seed);
    const Tensor second = gaussian(seed);
    const pd::Program program = recording.finish({}, {first, second});
    for (int32_t replay = 1; replay < 4; ++replay) {
      for (const Tensor& result : program()) CHECK(values(result) == values(gaussian(replay)));
    }
  }
  CHECK(state == -1);
}

TEST_CASE("dead work, needless copies, repeated calls and constants cost no launch") {
  const Sim sim(0);
  Tensor state = filled(1, {2}, sim.first);
  const Tensor x = counting({2}, sim.first);
  const auto record = [&](uint32_t flags) {
    pd::Recording recording(sim.first);
    pd::call("exp", {x});
    const auto three = [&] {
      return pd::call("full", {}, {{"shape", {2}}, {"value", 3}}, sim.first);
    };
    state.copy_from(add(add(x.copy_to(sim.first), three()), add(x, three())));
    return recording.finish({x}, {}, flags);
  };
  const pd::Program plain = record(PD_PROGRAM_NO_FUSION);
  const pd::Program lean = record(0);
  CHECK(plain.stats().calls[PD_PROGRAM_LAUNCHES] == 8);
  CHECK(lean.text(PD_PROGRAM_LAUNCHES) ==
        "t2:float32[2] = add(in0:float32[2], const0:float32[2])\n"
        "kept0:float32[2] = add(t2:float32[2], t2:float32[2])\n");
  CHECK(count_of(lean.text(PD_PROGRAM_RECORDED), "\n") == 8);
  lean({x});
  CHECK(values(state) == Floats{6, 8});
}

TEST_CASE("an index that nothing uses is still checked") {
  const Sim sim(0);
  const Tensor index = Tensor::from<int64_t>(Longs{7}, {1}, sim.first);
  pd::Recording recording(sim.first);
  pd::call("check_range", {index}, {{"min", 0}, {"max", 3}});
  recording.finish()();
  CHECK_FAILS(pd::current_stream(sim.first).synchronize(), DEVICE, "holds 7");
}

TEST_CASE("a position that is counted and checked twice takes two launches") {
  const Sim sim(0);
  for (const int64_t start : {0, 1}) {
    Tensor count = Tensor::from<int64_t>(Longs{1}, {}, sim.first);
    const Tensor one = Tensor::from<int64_t>(Longs{1}, {}, sim.first);
    pd::Recording recording(sim.first);
    Tensor total = [&] {
      const Tensor position =
          add(pd::call("arange", {}, {{"start", start}, {"end", start + 1}}, sim.first), count);
      pd::call_into("add", {count, one}, {}, {count});
      const auto valid = [&] {
        return pd::call("check_range", {position}, {{"min", 0}, {"max", 3}});
      };
      return add(valid(), valid());
    }();
    const pd::Program program = recording.finish({}, {total});
    // The last launch is the total's. A start of 1 is an addition that must stay.
    CHECK(program.stats().calls[PD_PROGRAM_LAUNCHES] == static_cast<uint64_t>(3 + start));
    for (int64_t position = 1 + start; position <= 3; ++position)
      CHECK(values(program()[0]) == Floats{static_cast<float>(2 * position)});
    program();
    CHECK_FAILS(pd::current_stream(sim.first).synchronize(), DEVICE, "holds 4");
  }
}

TEST_CASE("temporaries share memory, which a program holds only while it is replayed") {
  const Sim sim(0);
  constexpr int64_t kLength = 1 << 16;
  const Tensor x = filled(1, {kLength}, sim.first);
  const uint64_t before = allocated(sim.first);
  const pd::Program program = [&] {
    pd::Recording recording(sim.first);
    Tensor sum = add(x, x);
    for (int i = 0; i < 20; ++i) sum = add(sum, x);
    CHECK(allocated(sim.first) <= before + 2 * 4 * kLength);
    return recording.finish({x}, {sum});
  }();
  CHECK(program.stats().temporary_bytes == 2 * 4 * kLength);
  CHECK(values(program({x})[0]) == Floats(kLength, 22));
  CHECK(allocated(sim.first) == before);
}

TEST_CASE("a replay is ordered with the work of other streams") {
  const Sim sim;
  const pd::Stream producer(sim.first);
  const pd::Stream replaying(sim.first);
  Tensor x = filled(0, {2}, sim.first);
  Tensor kept = filled(0, {2}, sim.first);
  pd::Recording recording(sim.first);
  const Tensor y = add(add(x, kept), x);
  const pd::Program program = recording.finish({x}, {y});
  const Tensor one = filled(1, {2}, sim.first);
  for (int round = 1; round < 8; ++round) {
    {
      const pd::StreamScope scope(producer);
      sim.stall_briefly(producer);
      for (Tensor* written : {&x, &kept}) pd::call_into("add", {*written, one}, {}, {*written});
    }
    const std::vector<Tensor> results = [&] {
      const pd::StreamScope scope(replaying);
      return program({x});
    }();
    CHECK(values(results[0]) == Floats(2, 3.0F * round));
  }
}

TEST_CASE("a stream that waits for a recorded one joins the recording") {
  const Sim sim;
  const pd::Stream main(sim.first);
  const pd::Stream side(sim.first);
  const pd::Event event(sim.first);
  const Tensor x = counting({2}, sim.first);
  const pd::StreamScope scope(main);
  pd::Recording recording(sim.first);
  const Tensor doubled = add(x, x);
  event.record(main);
  CHECK_FAILS(event.synchronize(), UNSUPPORTED, "waiting on the host for an event");
  CHECK_FAILS(pd::StreamRef{sim.first}.wait(event), UNSUPPORTED, "default stream");
  const pd::StreamScope on_side(side);
  CHECK_FAILS(add(doubled, x), UNSUPPORTED, "has no values", "recording's stream");
  side.wait(event);
  const Tensor tripled = add(doubled, x);
  CHECK(values(recording.finish({x}, {tripled})({filled(2, {2}, sim.first)})[0]) == Floats{6, 6});
  event.synchronize();
}
