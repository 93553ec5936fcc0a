#include "adapter/sparse.hpp"

#include <pdplug/detail/paddle_registration.hpp>

#include "adapter/device.hpp"

namespace pd::paddle_adapter {
namespace {

class SparseRefusal : public glue::CpuFallback {
 public:
  using CpuFallback::CpuFallback;
  void run_eagerly(glue::EagerArguments&) const override { refuse(); }
  void run_in_graph(PD_KernelContext*) const override { refuse(); }

 private:
  [[noreturn]] void refuse() const {
    glue::throw_to_paddle("op '" + op.name + "' cannot run on plugin '" + glue::plugin_name +
                              "', which has no sparse tensors; use paddle.sparse on the CPU",
                          PD_ERROR_UNSUPPORTED);
  }
};

bool is_sparse(const glue::TensorDef& def) { return def.mentions("SparseC"); }

}  // namespace

void refuse_sparse_ops(const char* device_type) {
  const std::vector<DataType> dtypes = glue::paddles_dtypes();
  for (const std::string& name : glue::paddles_ops()) {
    const glue::PaddlesKernel* kernel = glue::paddles_kernel(name.c_str());
    if (!kernel) continue;
    const glue::ArgsDef& defs = kernel->arguments;
    if (std::none_of(defs.inputs.begin(), defs.inputs.end(), is_sparse) &&
        std::none_of(defs.outputs.begin(), defs.outputs.end(), is_sparse))
      continue;
    const auto* op = new glue::PaddlesOp{name, glue::signature_of(*kernel)};
    for (const DataType dtype : dtypes) {
      if (SparseRefusal(*op, dtype).cpus_kernel())
        glue::register_object(device_type, new SparseRefusal(*op, dtype));
    }
  }
}

}  // namespace pd::paddle_adapter
