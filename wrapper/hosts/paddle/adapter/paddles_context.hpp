// Running the runtime's ops as part of one of Paddle's kernels.
#ifndef PDPLUG_HOSTS_PADDLE_ADAPTER_PADDLES_CONTEXT_HPP
#define PDPLUG_HOSTS_PADDLE_ADAPTER_PADDLES_CONTEXT_HPP

#include <pdplug/device_context.h>
#include <pdplug/stream.h>

#include <pdplug/detail/paddle_tensor.hpp>

#include "adapter/device.hpp"

namespace pd::paddle_adapter {

// While this lives, the thread's ops are queued on Paddle's stream, draw from Paddle's generator,
// and may take the memory that Paddle has cached.
class InPaddlesContext {
 public:
  InPaddlesContext(Place place, const PD_DeviceContext* context)
      : place_(place.handle()),
        paddles_(PD_DETAIL_PADDLES(PD_DeviceContextGetStream)(context, nullptr)),
        earlier_(checked(PD_PlaceGetCurrentStream, place_)),
        hooks_{sizeof hooks_, const_cast<PD_DeviceContext*>(context), draw, release_cache} {
    if (paddles_ != earlier_) checked(PD_PlaceSetCurrentStream, place_, paddles_);
    PD_SetFrameworkHooks(&hooks_);
  }
  InPaddlesContext(const InPaddlesContext&) = delete;
  InPaddlesContext& operator=(const InPaddlesContext&) = delete;
  ~InPaddlesContext() {
    PD_SetFrameworkHooks(nullptr);
    if (paddles_ != earlier_) PD_PlaceSetCurrentStream(place_, earlier_, nullptr);
  }

  // Whether this is another stream than the one that Paddle usually computes on.
  bool is_on_other_stream() const { return paddles_ != earlier_; }

 private:
  static uint64_t draw(void* context) {
    return PD_DETAIL_PADDLES(PD_DeviceContextGetRandom)(static_cast<PD_DeviceContext*>(context),
                                                        nullptr);
  }

  static void release_cache(void* context) {
    PD_DETAIL_MANGLED(uint64_t(PD_Place*), "_ZN6paddle6memory7ReleaseERKN3phi5PlaceE")(
        glue::place_of(static_cast<PD_DeviceContext*>(context)));
  }

  PD_Place* place_;
  PD_Stream paddles_;
  PD_Stream earlier_;
  PD_FrameworkHooks hooks_;
};

}  // namespace pd::paddle_adapter

#endif
