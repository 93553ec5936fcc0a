// The bundled composites. Each family of ops has a file, and value.hpp says how they are written.
// To check one on the core kernels alone, or with `1.0` on that release's:
//
//   PDPLUG_SIM_KERNELS=core pdplug check sim --composites --op softmax
#ifndef PDPLUG_PLUGINS_COMPOSITE_DEFINITIONS_HPP
#define PDPLUG_PLUGINS_COMPOSITE_DEFINITIONS_HPP

#include <pdplug/plugin.hpp>

#include "composite/value.hpp"

namespace pd::composite {

// Registers a composite, for all of its op's dtypes unless some are named. PD_RegisterComposite
// gives the syntax of `needs`. Copies, casts and constants of the call's dtype need not be listed.
template <auto Function, class... Types>
void define(Plugin& plugin, const char* op, std::string needs) {
  needs += " cast:key cast fill";
  plugin.composite<Function, Types...>(op, needs.c_str());
}

void define_activation(Plugin& plugin);
void define_arithmetic(Plugin& plugin);
void define_attention(Plugin& plugin);
void define_convolution(Plugin& plugin);
void define_division(Plugin& plugin);
void define_embedding_bag(Plugin& plugin);
void define_grid_sample(Plugin& plugin);
void define_index_by_embedding(Plugin& plugin);
void define_indexing(Plugin& plugin);
void define_linear(Plugin& plugin);
void define_loss(Plugin& plugin);
void define_math(Plugin& plugin);
void define_movement(Plugin& plugin);
void define_normalization(Plugin& plugin);
void define_optimizer(Plugin& plugin);
void define_padding(Plugin& plugin);
void define_patterns(Plugin& plugin);
void define_pooling(Plugin& plugin);
void define_quantization(Plugin& plugin);
void define_random(Plugin& plugin);
void define_reduction(Plugin& plugin);
void define_resize(Plugin& plugin);
void define_scatter(Plugin& plugin);
void define_softmax(Plugin& plugin);
void define_sorting(Plugin& plugin);
void define_spatial_convolution(Plugin& plugin);
void define_statistics(Plugin& plugin);
void define_transformer(Plugin& plugin);
void define_trigonometry(Plugin& plugin);
void define_widening(Plugin& plugin);

}  // namespace pd::composite

#endif
