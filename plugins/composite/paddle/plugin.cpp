// The kernels that Paddle's models ask for, defined in the built-in ops, for any device.
#include "composite/paddle/definitions.hpp"

namespace pd::composite::paddle {
namespace {

void init(Plugin& plugin) {
  define_sums(plugin);
}

}  // namespace
}  // namespace pd::composite::paddle

PD_CPP_PLUGIN("paddle", PDPLUG_VERSION, pd::composite::paddle::init);
