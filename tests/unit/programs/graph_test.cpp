// Replays as native graphs, on the simulator.
#include "support/support.hpp"

using namespace support;

TEST_CASE("the second replay at the same addresses is one graph") {
  const Sim sim;
  const Tensor x = counting({3}, sim.first);
  pd::Recording recording(sim.first);
  const Tensor y = pd::call("multiply", {pd::call("add", {x, x}), x});
  const pd::Program program = recording.finish({x}, {y});
  for (int round = 0; round < 4; ++round) {  // the temporary and the output swap blocks
    CHECK(values(program({x})[0]) == Floats{0, 2, 8});
    CHECK(program.stats().graph_launches == (round > 1));
    CHECK(program.stats().plain_launches == (round > 1 ? 0 : 2));
  }
}
