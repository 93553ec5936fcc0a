// A host in C++, for what 1.1 added:  cpp_host FOLDER_OF_PLUGINS
#include <pdplug/pdplug.hpp>

#include "expect.h"

namespace {

using Floats = std::vector<float>;

pd::Tensor pair(float first, pd::Place place) {
  return pd::Tensor::from<float>({first, first + 1}, {2}, place);
}
Floats values(const pd::Tensor& tensor) { return tensor.to_vector<float>(); }

void programs(pd::Place place) {
  const pd::Tensor x = pair(0, place), factor = pair(10, place);
  pd::Recording recording(place);
  const pd::Tensor result = pd::call("multiply", {pd::call("multiply", {x, x}), factor});
  const pd::Program program = recording.finish({x}, {result});
  EXPECT(program.handle() && program.accepts({factor}) && !program.accepts({pair(0, pd::Place::host())}));
  EXPECT(values(program({pair(1, place)})[0]) == Floats{10, 44});
  pd::Tensor out = pair(0, place);
  const pd::Tensor in = pair(2, place);
  for (int i = 0; i < 8; ++i) program.replay_into({in}, {out});
  EXPECT(values(out) == Floats{40, 99} && program.stats().graph_launches == 1);
  EXPECT(program.text().find("squared") != std::string_view::npos);
  EXPECT(program.text(PD_PROGRAM_RECORDED).find("squared") == std::string_view::npos);
}

void collectives(pd::Place place) {
  const pd::Communicator::Id id = pd::Communicator::make_id(place);
  const pd::Communicator group(place, id, 0, 1, 60);
  const pd::Tensor out = pair(0, place);
  group.all_reduce(out, pair(1, place));
  EXPECT(values(out) == Floats{1, 2});
  group.all_gather(out, pair(2, place));
  EXPECT(values(out) == Floats{2, 3});
  group.reduce_scatter(out, pair(3, place), PD_REDUCE_MIN);
  EXPECT(values(out) == Floats{3, 4});
  group.all_to_all(out, pair(4, place));
  group.broadcast(out, 0);
  EXPECT(values(out) == Floats{4, 5});
  const pd::Tensor sent = pair(5, place);
  group.send_and_receive({{sent, 0}}, {{out, 0}});
  EXPECT(values(out) == Floats{5, 6} && group.handle());
  group.check();
  group.abort();
}

}  // namespace

int main(int argc, char** argv) {
  EXPECT(argc == 2);
  pd::checked(PD_AddPluginFolder, argv[1]);
  const pd::Place place("old_cpp:0");
  EXPECT(place.properties().compute_units == 9 && !place.has_dtype(PD_DTYPE_INT8));
  EXPECT(!pd::checked(PD_GetKernelOn, "add", place.handle(), PD_DTYPE_FLOAT32));
  EXPECT(values(pd::call("squared_grad", {pair(1, place), pair(3, place)})) == Floats{3, 8});
  programs(place);
  collectives(place);
  puts("ok");
}
