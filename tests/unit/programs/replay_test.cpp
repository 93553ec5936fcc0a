#include "support/support.hpp"

using namespace support;

TEST_CASE("a replay computes the recorded calls on new inputs") {
  const Sim sim;
  for (const pd::Place place : {pd::Place::host(), sim.first}) {
    const Tensor weight = counting({2, 2}, place);
    const Tensor x = filled(1, {2, 2}, place);
    pd::Recording recording(place);
    const Tensor y =
        pd::call("mean", {pd::call("matmul", {pd::call("add", {x, x}), weight})}, {{"axis", {0}}});
    const pd::Program program = recording.finish({x}, {y});
    INFO(program.text(PD_PROGRAM_LAUNCHES));
    CHECK(values(program({x})[0]) == Floats{4, 8});
    CHECK(values(program({weight})[0]) == Floats{8, 14});
  }
}
