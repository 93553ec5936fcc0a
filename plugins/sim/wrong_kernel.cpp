#include "sim/wrong_kernel.hpp"

#include <array>
#include <cmath>
#include <cstdlib>
#include <string>
#include <vector>

#include "cpu/ops/launch.hpp"

namespace sim {
namespace {

namespace host = pd::plugins::host;
using KernelFunction = void (*)(PD_KernelContext*);

// These change only while the plugin loads.
constexpr size_t kMostKernelsOfAnOp = 32;
std::array<KernelFunction, kMostKernelsOfAnOp> right_kernels;
size_t planted_count = 0;
const char* wrong_op = nullptr;
RegisterKernel register_with_host = nullptr;

// The element becomes 0 or 1, whichever is further from its magnitude. Every dtype has both.
void spoil_last_element(PD_KernelContext* context) {
  const PD_KernelArgs* args = PD_KernelContextGetArgs(context);
  const PD_TensorView* out = args && args->output_count > 0 ? args->output_views[0] : nullptr;
  if (!out || !out->data || out->numel == 0) return;
  int64_t last = 0;
  for (int64_t d = 0; d < out->rank; ++d) last += (out->dims[d] - 1) * out->strides[d];
  const host::Buffer element = host::Buffer{out->data, out->dtype}.part(last, 1);
  host::launch(pd::Context(args->device_context), {host::Argument{element}},
               [](host::Buffer buffer) {
                 const double wrong = std::fabs(host::ReadAs<double>(buffer)[0]) < 0.5 ? 1 : 0;
                 host::write_block(buffer, &wrong);
               });
}

// A kernel gets no data of its own, so each needs a function to itself.
template <size_t... Index>
constexpr std::array<KernelFunction, sizeof...(Index)> wrong_kernels(
    std::index_sequence<Index...>) {
  return {[](PD_KernelContext* context) {
    right_kernels[Index](context);
    spoil_last_element(context);
  }...};
}

void register_kernel(const char* op, const char* backend, PD_DataType dtype, PD_DataLayout layout,
                     size_t input_count, PD_KernelArgumentType* input_kinds, size_t attr_count,
                     PD_KernelArgumentType* attr_kinds, size_t output_count,
                     PD_KernelArgumentType* output_kinds,
                     void (*define_args)(const PD_KernelKey*, PD_Kernel*), KernelFunction kernel,
                     void* eager_entry) {
  if (std::string_view(op) == wrong_op) {
    right_kernels.at(planted_count) = kernel;
    kernel = wrong_kernels(std::make_index_sequence<kMostKernelsOfAnOp>())[planted_count++];
  }
  register_with_host(op, backend, dtype, layout, input_count, input_kinds, attr_count, attr_kinds,
                     output_count, output_kinds, define_args, kernel, eager_entry);
}

}  // namespace

WrongKernels::WrongKernels(RegisterKernel& slot) : slot_(slot) {
  wrong_op = std::getenv("PDPLUG_SIM_WRONG");
  planted_count = 0;
  register_with_host = slot;
  if (wrong_op && *wrong_op) slot = register_kernel;
}

WrongKernels::~WrongKernels() { slot_ = register_with_host; }

void WrongKernels::check_was_planted() {
  if (!wrong_op || !*wrong_op) return;
  pd::require(planted_count > 0, "PDPLUG_SIM_WRONG is '", wrong_op,
              "'; it must name an op that sim has a kernel for");
}

}  // namespace sim
