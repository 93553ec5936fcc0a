#include "collectives/operations.hpp"

#include "collectives/reduction.hpp"
#include "copy/copy.hpp"
#include "device/allocate.hpp"
#include "device/stream_set.hpp"
#include "device/tracked_storage.hpp"

namespace pdplug::collectives {
namespace {

// Runs `check_arguments` and the checks that every collective needs. A failure names the
// collective.
template <class Check>
void check_call(const Communicator& communicator, const char* name, Check&& check_arguments) {
  try {
    Device& device = communicator.device;
    Stream& stream = device.streams().current();
    refuse_if_recorded(device, "a collective");
    if (stream.is_capturing())
      fail(PD_ERROR_UNSUPPORTED, "the stream is being captured, which a collective cannot be");
    check_arguments();
  } catch (...) {
    rethrow_in(name);
  }
}

void check_tensor(const Communicator& communicator, std::string_view role, const Tensor& tensor,
                  Access access) {
  try {
    access == Access::kWrite ? tensor.check_writable() : tensor.check_usable();
    if (recorders_exist()) check_has_values(tensor);
  } catch (...) {
    rethrow_in(role);
  }
  if (tensor.place() != &communicator.device) {
    fail(PD_ERROR_INVALID_ARGUMENT, role, " is on ", tensor.place()->name,
         ", but the communicator is on ", communicator.device.name);
  }
}

void check_rank(const Communicator& communicator, std::string_view role, int32_t rank) {
  if (rank < 0 || rank >= communicator.rank_count) {
    fail(PD_ERROR_INVALID_ARGUMENT, role, " is ", rank, ", but the ranks are 0 to ",
         communicator.rank_count - 1);
  }
}

// `out` must have `out_parts` parts, and `in` must have `in_parts`, all of one size.
void check_pair(const Communicator& communicator, const Tensor& out, int64_t out_parts,
                const Tensor& in, int64_t in_parts) {
  check_tensor(communicator, "in", in, Access::kRead);
  check_tensor(communicator, "out", out, Access::kWrite);
  if (out.dtype() != in.dtype())
    fail(PD_ERROR_INVALID_ARGUMENT, "out is ", out.dtype(), ", but in is ", in.dtype());
  if (in.numel() % in_parts != 0) {
    fail(PD_ERROR_INVALID_ARGUMENT, "in has ", in.numel(), " elements, which ", in_parts,
         " ranks cannot share equally");
  }
  const int64_t part = in.numel() / in_parts;
  if (out.numel() % out_parts != 0 || out.numel() / out_parts != part) {
    fail(PD_ERROR_INVALID_ARGUMENT, "out has ", out.numel(), " elements, but must have ", part,
         out_parts > 1 ? concat(" for each of ", out_parts, " ranks") : "", ", as in has ",
         in.numel());
  }
}

bool is_dense(const Tensor& tensor) { return tensor.is(traits::kContiguous | traits::kAligned); }

Tensor dense_like(const Tensor& tensor) {
  return make_tensor(device_of(*tensor.place()), tensor.dtype(), tensor.dims());
}

Tensor flattened(const Tensor& dense) {
  const int64_t length = dense.numel();
  return {dense.dtype(), {&length, 1}, nullptr, length, dense.storage_ref(), dense.offset()};
}

// The values of `in` as a dense vector. It is a copy if `in` is not dense, or is to be overwritten.
Tensor dense_input(const Tensor& in, bool is_overwritten) {
  if (is_dense(in) && !is_overwritten) return flattened(in);
  const Tensor temporary = dense_like(in);
  copy(temporary, in, Blocking::kNo);
  return flattened(temporary);
}

// The dense vector that a collective writes, and the tensor that its values are meant for.
class DenseOutput {
 public:
  explicit DenseOutput(const Tensor& out)
      : out_(out), dense_(is_dense(out) ? out : dense_like(out)) {}

  Tensor vector() const { return flattened(dense_); }
  void copy_back() const {
    if (!is_dense(out_)) copy(out_, dense_, Blocking::kNo);
  }

 private:
  const Tensor& out_;
  Tensor dense_;
};

// Runs the steps of one call. If one fails after the collective was queued, the caller cannot tell
// whether to repeat the call, and a wrong guess would pair this rank's later calls with the wrong
// ones of the other ranks. So the communicator is then aborted.
template <class Steps>
void finish_or_abort(Communicator& communicator, Steps&& steps) {
  const uint64_t queued_before = communicator.queued_count();
  try {
    steps();
  } catch (...) {
    if (communicator.queued_count() != queued_before)
      communicator.watchdog().abort(current_error());
    throw;
  }
}

// Calls `collective(dst, src)` with dense vectors that do not overlap, or else are equal if
// `works_in_place`.
template <class Collective>
void with_dense(Communicator& communicator, const Tensor& out, const Tensor& in,
                bool works_in_place, Collective&& collective) {
  const DenseOutput output(out);
  const Tensor dst = output.vector();
  const bool in_place = works_in_place && dst.data() == in.data();
  finish_or_abort(communicator, [&] {
    collective(dst, dense_input(in, dst.may_overlap(in) && !in_place));
    output.copy_back();
  });
}

// Checks one side's messages. Returns the sizes in bytes of those that name the rank itself.
std::vector<int64_t> check_messages(const Communicator& communicator, const char* side,
                                    Tensors tensors, Span<const int32_t> peers, Access access) {
  std::vector<int64_t> own;
  for (size_t i = 0; i < tensors.size(); ++i) {
    const std::string role = concat(side, "[", i, "]");
    if (!tensors[i]) fail(PD_ERROR_INVALID_ARGUMENT, role, " is null");
    check_tensor(communicator, role, *tensors[i], access);
    check_rank(communicator, concat("the peer of ", role), peers[i]);
    if (peers[i] == communicator.rank)
      own.push_back(tensors[i]->numel() * tensors[i]->element_size());
  }
  return own;
}

// Strided tensors may interleave without sharing an element, so only dense ones are compared.
void check_receives_are_apart(Tensors receives) {
  for (size_t i = 0; i < receives.size(); ++i) {
    for (size_t j = 0; j < i; ++j) {
      if (is_dense(*receives[i]) && is_dense(*receives[j]) &&
          receives[i]->may_overlap(*receives[j]))
        fail(PD_ERROR_INVALID_ARGUMENT, "receives[", j, "] and receives[", i, "] overlap");
    }
  }
}

}  // namespace

void all_reduce(Communicator& communicator, const Tensor& out, const Tensor& in, PD_ReduceOp op) {
  check_call(communicator, "all_reduce", [&] {
    check_pair(communicator, out, 1, in, 1);
    check_reduction(in.dtype(), op);
  });
  with_dense(communicator, out, in, true, [&](const Tensor& dst, const Tensor& src) {
    reduce(communicator, Result::kWhole, dst, src, op);
  });
}

void all_gather(Communicator& communicator, const Tensor& out, const Tensor& in) {
  check_call(communicator, "all_gather",
             [&] { check_pair(communicator, out, communicator.rank_count, in, 1); });
  with_dense(communicator, out, in, false,
             [&](const Tensor& dst, const Tensor& src) { communicator.all_gather(dst, src); });
}

void reduce_scatter(Communicator& communicator, const Tensor& out, const Tensor& in,
                    PD_ReduceOp op) {
  check_call(communicator, "reduce_scatter", [&] {
    check_pair(communicator, out, 1, in, communicator.rank_count);
    check_reduction(in.dtype(), op);
  });
  with_dense(communicator, out, in, false, [&](const Tensor& dst, const Tensor& src) {
    reduce(communicator, Result::kOwnPart, dst, src, op);
  });
}

void broadcast(Communicator& communicator, const Tensor& tensor, int32_t root) {
  const bool is_root = root == communicator.rank;
  check_call(communicator, "broadcast", [&] {
    check_rank(communicator, "the root", root);
    check_tensor(communicator, "the tensor", tensor, is_root ? Access::kRead : Access::kWrite);
  });
  if (is_root) return communicator.broadcast(dense_input(tensor, false), root);
  const DenseOutput output(tensor);
  finish_or_abort(communicator, [&] {
    communicator.broadcast(output.vector(), root);
    output.copy_back();
  });
}

void all_to_all(Communicator& communicator, const Tensor& out, const Tensor& in) {
  check_call(communicator, "all_to_all", [&] {
    check_pair(communicator, out, communicator.rank_count, in, communicator.rank_count);
  });
  with_dense(communicator, out, in, false,
             [&](const Tensor& dst, const Tensor& src) { communicator.all_to_all(dst, src); });
}

void send_and_receive(Communicator& communicator, Tensors sends, Span<const int32_t> send_peers,
                      Tensors receives, Span<const int32_t> receive_peers) {
  check_call(communicator, "send_and_receive", [&] {
    const auto sent = check_messages(communicator, "sends", sends, send_peers, Access::kRead);
    const auto received =
        check_messages(communicator, "receives", receives, receive_peers, Access::kWrite);
    if (sent != received) {
      fail(PD_ERROR_INVALID_ARGUMENT, "rank ", communicator.rank, " sends itself messages of ",
           Dims(sent), " bytes, but receives ", Dims(received));
    }
    check_receives_are_apart(receives);
  });
  if (sends.empty() && receives.empty()) return communicator.watchdog().check();

  std::vector<DenseOutput> outputs;
  outputs.reserve(receives.size());
  Messages incoming{{}, {receive_peers.begin(), receive_peers.end()}};
  for (const Tensor* tensor : receives)
    incoming.tensors.push_back(outputs.emplace_back(*tensor).vector());
  Messages outgoing{{}, {send_peers.begin(), send_peers.end()}};
  for (const Tensor* tensor : sends) {
    const bool is_overwritten =
        std::any_of(incoming.tensors.begin(), incoming.tensors.end(),
                    [&](const Tensor& dst) { return dst.may_overlap(*tensor); });
    outgoing.tensors.push_back(dense_input(*tensor, is_overwritten));
  }
  finish_or_abort(communicator, [&] {
    communicator.send_and_receive(outgoing, incoming);
    for (const DenseOutput& output : outputs) output.copy_back();
  });
}

}  // namespace pdplug::collectives
