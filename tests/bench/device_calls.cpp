// Times calls on a device whose kernels do nothing, beside the host's one-element add. It prints a
// line for each case in each round: its name and its nanoseconds per call.
//
//   device_calls NULL_PLUGIN ROUNDS
#include <pdplug/pdplug.hpp>

#include "bound_calls.hpp"
#include "timing.hpp"

namespace {

auto into_new(const Bound& op, PD_Tensor* const* inputs) {
  return [op = op.get(), inputs] {
    PD_Status status;
    PD_Tensor* out = PD_NewTensor();
    PD_BoundOpCall(op, inputs, 2, &out, 1, &status);
    PD_DeleteTensor(out);
    return status == C_SUCCESS;
  };
}

void compare(const char* plugin, int rounds) {
  const pd::Tensor two = pd::Tensor::from<float>({2.0F}, {1});
  const pd::Tensor five = pd::Tensor::from<float>({5.0F}, {1});
  const pd::Tensor sum = pd::Tensor::from<float>({0.0F}, {1});
  PD_Tensor* const on_host[] = {two.handle(), five.handle(), sum.handle()};
  const Bound host_add = bind("add", pd::Place::host());

  const pd::Place device(pd::load_plugin(plugin).device_type);
  const pd::Tensor x(device, PD_DTYPE_FLOAT32, {16, 16});
  const pd::Tensor y(device, PD_DTYPE_FLOAT32, {16, 16});
  const pd::Tensor out(device, PD_DTYPE_FLOAT32, {16, 16});
  PD_Tensor* const handles[] = {x.handle(), y.handle(), out.handle()};
  const Bound add = bind("add", device);
  const Bound matmul = bind("matmul", device);
  const pd::Attr attrs[] = {{"transpose_x", false}, {"transpose_y", true}};
  const auto by_name = [&] {
    PD_Status status;
    PD_CallOp("matmul", nullptr, handles, 2, attrs, 2, handles + 2, 1, &status);
    return status == C_SUCCESS;
  };

  for (int round = 0; round < rounds; ++round) {
    time_calls("host_add", static_cast<float*>(sum.view().data), 7, into_given(host_add, on_host));
    time_calls("add", into_given(add, handles));
    time_calls("matmul", into_given(matmul, handles));
    time_calls("add_new", into_new(add, handles));
    time_calls("matmul_new", into_new(matmul, handles));
    time_calls("by_name", by_name);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: device_calls NULL_PLUGIN ROUNDS");
  compare(argv[1], std::stoi(argv[2]));
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
