// Composites under the names and signatures of Paddle 3.3's kernels, for the ops that are not built
// in. Only Paddle's adapter loads them. ../value.hpp says how a composite is written.
//
// These ops have no shape inference, since Paddle has run its own. The adapter gives each output:
// - with storage, if Paddle knows its shape;
// - without, if Paddle has left a dim at -1, and the composite then calls `set_shape`;
// - as absent, or in a list as a tensor with no elements, if Paddle does not want it.
// An input that a gradient needs only for its shape may hold no values.
//
// A composite refuses arguments with PD_ERROR_UNSUPPORTED, before it writes anything. Paddle's CPU
// then runs the call.
#ifndef PDPLUG_PLUGINS_COMPOSITE_PADDLE_DEFINITIONS_HPP
#define PDPLUG_PLUGINS_COMPOSITE_PADDLE_DEFINITIONS_HPP

#include <pdplug/plugin.hpp>

#include "composite/value.hpp"

namespace pd::composite::paddle {

using MaybeList = std::optional<Span<TensorRef>>;

using Floats = plugins::FloatTypes;
using Numbers = plugins::RealTypes;
using NumbersAndBool = TypeList<Numbers, bool>;

// Gives each of `needs` the prefix of the built-in ops, since an op here may have the same name,
// and adds those for copies, casts and constants.
std::string built_in_needs(const std::string& needs);

// Adds an op and its composite. `Types` are the dtypes by which Paddle chooses the kernel, and also
// those of the first input if that is a mask or indices. PD_RegisterComposite gives the syntax of
// `needs`, which leaves out copies, casts and constants. `flags` holds PD_OP_* bits.
template <auto Function, class... Types>
void define(Plugin& plugin, const std::string& signature, const std::string& needs,
            uint32_t flags = 0) {
  static_assert(sizeof...(Types) > 0);
  plugin.op(signature.c_str(), flags);
  const std::string name = signature.substr(0, signature.find('('));
  plugin.composite<Function, Types...>(name.c_str(), built_in_needs(needs).c_str());
}

void define_activations(Plugin& plugin);
void define_adam(Plugin& plugin);
void define_attention(Plugin& plugin);
void define_binary_gradients(Plugin& plugin);
void define_borders(Plugin& plugin);
void define_convolution(Plugin& plugin);
void define_counting(Plugin& plugin);
void define_creation(Plugin& plugin);
void define_diagonals(Plugin& plugin);
void define_dropout(Plugin& plugin);
void define_einsum(Plugin& plugin);
void define_elements_by_index(Plugin& plugin);
void define_elementwise(Plugin& plugin);
void define_gradient_clipping(Plugin& plugin);
void define_linear(Plugin& plugin);
void define_logic(Plugin& plugin);
void define_loss(Plugin& plugin);
void define_loss_scaling(Plugin& plugin);
void define_masks(Plugin& plugin);
void define_normalization(Plugin& plugin);
void define_optimizers(Plugin& plugin);
void define_pooling(Plugin& plugin);
void define_prelu(Plugin& plugin);
void define_products(Plugin& plugin);
void define_random(Plugin& plugin);
void define_reductions(Plugin& plugin);
void define_repeating(Plugin& plugin);
void define_resize(Plugin& plugin);
void define_rotary(Plugin& plugin);
void define_sampling(Plugin& plugin);
void define_scans(Plugin& plugin);
void define_searching(Plugin& plugin);
void define_shapes(Plugin& plugin);
void define_slices_by_index(Plugin& plugin);
void define_slicing(Plugin& plugin);
void define_splitting(Plugin& plugin);
void define_subscripts(Plugin& plugin);
void define_sums(Plugin& plugin);
void define_unary_gradients(Plugin& plugin);
void define_vector_norms(Plugin& plugin);

}  // namespace pd::composite::paddle

#endif
