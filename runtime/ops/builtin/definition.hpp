// pdplug's own ops, a family to a file. An op's argument kinds are those of Paddle 3.3's kernel of
// the same name, and its argument names those of Paddle's op.
#pragma once

#include "ops/builtin/arguments.hpp"

namespace pdplug {

// What a device's users can run once it has this tier's kernels and those before.
enum Tier : uint8_t { kViews = 1, kTransformers, kConvolutions, kTorchTraining, kPaddleTraining };

struct Definition {
  Tier tier;
  const char* signature;
  const char* summary;
  Schema::Infer infer;
  uint32_t flags = 0;
};

// Makes `Describe` an op's inference function.
template <void (*Describe)(const OpArguments&)>
void infer(PD_InferMetaContext* context) {
  Describe(OpArguments(*context));
}

using Definitions = Span<const Definition>;

template <size_t Count>
Definitions all_of(const Definition (&ops)[Count]) {
  return {ops, Count};
}

Definitions movement_ops();
Definitions creation_ops();
Definitions elementwise_ops();
Definitions indexing_ops();
Definitions reduction_ops();
Definitions matmul_ops();
Definitions window_ops();
Definitions normalisation_ops();
Definitions loss_ops();
Definitions optimizer_ops();

}  // namespace pdplug
