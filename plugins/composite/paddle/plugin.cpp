// The kernels that Paddle's models ask for, defined in the built-in ops, for any device.
#include <sstream>

#include "composite/paddle/definitions.hpp"

namespace pd::composite::paddle {
namespace {

void init(Plugin& plugin) {
  define_activations(plugin);
  define_adam(plugin);
  define_attention(plugin);
  define_binary_gradients(plugin);
  define_borders(plugin);
  define_convolution(plugin);
  define_counting(plugin);
  define_creation(plugin);
  define_diagonals(plugin);
  define_dropout(plugin);
  define_einsum(plugin);
  define_elements_by_index(plugin);
  define_elementwise(plugin);
  define_gradient_clipping(plugin);
  define_linear(plugin);
  define_logic(plugin);
  define_loss(plugin);
  define_loss_scaling(plugin);
  define_masks(plugin);
  define_normalization(plugin);
  define_optimizers(plugin);
  define_pooling(plugin);
  define_prelu(plugin);
  define_products(plugin);
  define_random(plugin);
  define_reductions(plugin);
  define_repeating(plugin);
  define_resize(plugin);
  define_rotary(plugin);
  define_sampling(plugin);
  define_scans(plugin);
  define_searching(plugin);
  define_shapes(plugin);
  define_slices_by_index(plugin);
  define_slicing(plugin);
  define_splitting(plugin);
  define_subscripts(plugin);
  define_sums(plugin);
  define_unary_gradients(plugin);
  define_vector_norms(plugin);
}

}  // namespace

std::string built_in_needs(const std::string& needs) {
  std::istringstream words(needs + " cast:key cast fill");
  std::string qualified;
  for (std::string word; words >> word;)
    qualified += (word.find("::") == std::string::npos ? "pdplug::" : "") + word + " ";
  return qualified;
}

}  // namespace pd::composite::paddle

PD_CPP_PLUGIN("paddle", PDPLUG_VERSION, pd::composite::paddle::init);
