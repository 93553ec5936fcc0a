// What Paddle holds as an xccl communicator.
#ifndef PDPLUG_HOSTS_PADDLE_ADAPTER_RANK_HPP
#define PDPLUG_HOSTS_PADDLE_ADAPTER_RANK_HPP

#include <pdplug/communicator.hpp>

#include "adapter/device.hpp"

namespace pd::paddle_adapter {

// One device's membership of a group. Paddle owns it, and uses it on one thread at a time.
struct Rank {
  // A vector on Paddle's memory, which Paddle keeps until the work on it is done.
  Tensor borrow(const void* data, size_t count, DataType dtype) const {
    const auto length = static_cast<int64_t>(count);
    return Tensor(checked(PD_NewTensorFromMemory, place.handle(), dtype, int64_t{1}, &length,
                          nullptr, const_cast<void*>(data), uint32_t{0}, nullptr, nullptr));
  }

  Place place;
  size_t number;
  size_t rank_count;
  std::string name;
  Communicator communicator;
};

// Runs the body of one of Paddle's callbacks. Paddle would throw for a failed status too, but
// without the reason.
template <class Body>
C_Status run_or_throw(Body&& body) {
  try {
    body();
  } catch (const Error& error) {
    glue::throw_to_paddle(error.what(), error.code());
  }
  return C_SUCCESS;
}

}  // namespace pd::paddle_adapter

#endif
