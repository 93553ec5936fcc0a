// The calls target's step that uses a communicator. It has one rank, so each collective that
// succeeds gives back its input's elements, in row-major order.
#include "sequence.hpp"

namespace fuzz {
namespace {

PD_Communicator* join_alone(PD_Place* place) {
  char id[PD_COMMUNICATOR_ID_BYTES] = {};
  if (!succeeds(PD_PlaceMakeCommunicatorId, place, id)) return nullptr;
  return must(PD_NewCommunicator, place, id, 0, 1, 100.0);
}

bool run_collective(Choices& choices, PD_Communicator* communicator, PD_Tensor*& out,
                    PD_Tensor* in) {
  const auto op = static_cast<PD_ReduceOp>(choices.below(PD_REDUCE_MEAN + 2));
  const auto peer = static_cast<int32_t>(choices.rarely() ? choices.integer() : 0);
  switch (choices.below(6)) {
    case 0:
      return succeeds(PD_CommunicatorAllReduce, communicator, out, in, op);
    case 1:
      return succeeds(PD_CommunicatorReduceScatter, communicator, out, in, op);
    case 2:
      return succeeds(PD_CommunicatorAllGather, communicator, out, in);
    case 3:
      return succeeds(PD_CommunicatorAllToAll, communicator, out, in);
    case 4:
      return succeeds(PD_CommunicatorBroadcast, communicator, out = in, peer);
    default:
      return succeeds(PD_CommunicatorSendAndReceive, communicator, &in, &peer, 1U, &out, &peer, 1U);
  }
}

}  // namespace

bool Sequence::use_communicator() {
  const size_t index = choices_.below(places().size());
  Owned<PD_Communicator>& communicator = communicators_[index];
  if (!communicator) communicator.reset(join_alone(places()[index]));
  const size_t action = choices_.below(8);
  if (action == 0) return communicator.reset(), true;
  if (action == 1) {
    const bool aborted = succeeds(PD_CommunicatorAbort, communicator.get());
    FUZZ_CHECK(!succeeds(PD_CommunicatorCheck, communicator.get()));
    return aborted;
  }

  PD_Tensor* out = argument();
  PD_Tensor* in = argument();
  for (const PD_Tensor* tensor : {out, in}) {
    if (tensor && is_slow(must(PD_TensorGetElementCount, tensor))) return false;
  }
  std::optional<Values> sent = checks_values_ && settle() ? values_of(in) : std::nullopt;
  if (!run_collective(choices_, communicator.get(), out, in)) return false;
  const std::optional<Values> received = sent ? values_of(out) : std::nullopt;
  if (!received) return true;
  // A message is bytes, which the receiver may take as another dtype.
  sent->dtype = received->dtype;
  sent->dims = received->dims;
  FUZZ_CHECK(sent->bytes.size() == received->bytes.size() && same_values(*sent, *received));
  reached("a collective that gives back its input");
  return true;
}

}  // namespace fuzz
