// Every built-in op that is not a core one, defined in other ops, for any device.
#include "composite/definitions.hpp"

namespace pd::composite {
namespace {

void init(Plugin& plugin) {
  define_widening(plugin);  // first, so that a vendor's fused float32 kernel is preferred
  define_activation(plugin);
  define_arithmetic(plugin);
  define_attention(plugin);
  define_convolution(plugin);
  define_division(plugin);
  define_embedding_bag(plugin);
  define_grid_sample(plugin);
  define_index_by_embedding(plugin);
  define_indexing(plugin);
  define_linear(plugin);
  define_loss(plugin);
  define_math(plugin);
  define_movement(plugin);
  define_normalization(plugin);
  define_optimizer(plugin);
  define_padding(plugin);
  define_patterns(plugin);
  define_pooling(plugin);
  define_quantization(plugin);
  define_random(plugin);
  define_reduction(plugin);
  define_resize(plugin);
  define_scatter(plugin);
  define_softmax(plugin);
  define_sorting(plugin);
  define_spatial_convolution(plugin);
  define_statistics(plugin);
  define_transformer(plugin);
  define_trigonometry(plugin);
}

}  // namespace
}  // namespace pd::composite

PD_CPP_PLUGIN("composite", PDPLUG_VERSION, pd::composite::init);
