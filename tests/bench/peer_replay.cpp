// Times replays and TVM-FFI's held calls in alternating rounds, and prints a line for each case in
// each round: its name and its nanoseconds per op.
//
//   peer_replay NULL_PLUGIN PROBE_PLUGIN TVM_MODULE ROUNDS
#include <pdplug/pdplug.hpp>

#include "timing.hpp"
#include "tvm_probe.hpp"

namespace {

constexpr int kLong = 1000;  // about as many launches as a small language model has for a token
static_assert(kCalls % kLong == 0);

// A program in which each call reads the result of the one before, and `y`.
class Chain {
 public:
  Chain(const char* op, int length, pd::Tensor x, const pd::Tensor& y)
      : length_(length), x_(std::move(x)), program_(record(op, y)) {
    if (program_.stats().calls[PD_PROGRAM_LAUNCHES] != static_cast<uint64_t>(length))
      throw std::runtime_error("the program does not have a launch for each call");
  }

  // Makes kCalls launches. Each replay gives a new output, and `is_right` checks it.
  template <class IsRight>
  bool replay(IsRight is_right) const {
    PD_Tensor* const input = x_.handle();
    bool right = true;
    for (int i = 0; right && i < kCalls / length_; ++i) {
      PD_Status status;
      PD_Tensor* out = PD_NewTensor();
      PD_ProgramReplay(program_.handle(), &input, 1, &out, 1, &status);
      right = status == C_SUCCESS && is_right(out);
      PD_DeleteTensor(out);
    }
    return right && program_.stats().plain_launches == static_cast<uint64_t>(length_);
  }

 private:
  pd::Program record(const char* op, const pd::Tensor& y) const {
    pd::Recording recording(x_.place());
    pd::Tensor result = pd::call(op, {x_, y});
    for (int i = 1; i < length_; ++i) result = pd::call(op, {result, y});
    return recording.finish({x_}, {result}, PD_PROGRAM_NO_GRAPHS);
  }

  int length_;
  pd::Tensor x_;
  pd::Program program_;
};

pd::Tensor on_host(float value) { return pd::Tensor::from<float>({value}, {1}); }

void compare(const char* null_plugin, const char* probe_plugin, const char* tvm_module,
             int rounds) {
  const pd::Tensor x = on_host(2);
  const pd::Tensor y = on_host(5);
  const pd::Tensor out = on_host(0);
  constexpr float kStep = 5 + 3;  // what the probe adds to x
  const TvmProbe tvm(tvm_module, x, y, out);
  pd::load_plugin(probe_plugin);
  const Chain probes("inferred_probe", kLong, on_host(2), y);

  const pd::Place device(pd::load_plugin(null_plugin).device_type);
  const auto matrix = [&] { return pd::Tensor(device, PD_DTYPE_FLOAT32, {16, 16}); };
  const Chain adds("add", kLong, matrix(), matrix());
  const Chain one_add("add", 1, matrix(), matrix());

  const auto anything = [](PD_Tensor*) { return true; };
  const auto has_each_step = [](PD_Tensor* result) {
    return *pd::TensorRef(result).data<float>() == 2 + kLong * kStep;
  };
  for (int round = 0; round < rounds; ++round) {
    time_batch("adds", [&] { return adds.replay(anything); });
    tvm.time_held_calls(static_cast<float*>(out.view().data), 2 + kStep);
    time_batch("probes", [&] { return probes.replay(has_each_step); });
    time_batch("one_add", [&] { return one_add.replay(anything); });
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 5)
    throw std::runtime_error("usage: peer_replay NULL_PLUGIN PROBE_PLUGIN TVM_MODULE ROUNDS");
  compare(argv[1], argv[2], argv[3], std::stoi(argv[4]));
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
