// paddle.sparse, which no plugin's device has.
#ifndef PDPLUG_HOSTS_PADDLE_ADAPTER_SPARSE_HPP
#define PDPLUG_HOSTS_PADDLE_ADAPTER_SPARSE_HPP

namespace pd::paddle_adapter {

// Gives the device a kernel that raises for each op of COO or CSR tensors. Paddle would otherwise
// run its CPU's kernel on the device's addresses.
void refuse_sparse_ops(const char* device_type);

}  // namespace pd::paddle_adapter

#endif
