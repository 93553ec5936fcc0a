// The table of built-in ops. Each op is one row, and each file in this folder has the rows of one
// family. The rows are published through PD_OpInfo, from which the conformance kit, the tests, the
// Python stubs and the op reference learn what ops there are. CONTRIBUTING.md shows how to add one.
#pragma once

#include "ops/builtin/arguments.hpp"

namespace pdplug {

// The ABI version that added an op. The value is the minor version.
enum Since : uint8_t { kSince1_0 = 0, kSince1_1 = 1 };

// The order in which a device should gain kernels. The first tier is the core ops, with which every
// model runs. Each later one is named for the work that its kernels make faster.
enum Tier : uint8_t {
  kEveryModel = 1,
  kTransformers,
  kConvolutions,
  kTorchTraining,
  kPaddleTraining
};

// catalog.h says what the levels mean.
enum Level : uint8_t {
  kCore = PD_OP_LEVEL_CORE,
  kComposite = PD_OP_LEVEL_COMPOSITE,
  kFused = PD_OP_LEVEL_FUSED,
};

// The dtypes that an op is defined for, and its shape inference. infer<> makes one.
struct Inference {
  const DtypeSet& dtypes;
  Schema::Infer function;
};

// `Describe` checks a call's arguments and describes its outputs. It reads `Dtypes` as op.dtypes(),
// so one function can serve ops that are defined for different dtypes.
template <const DtypeSet& Dtypes, void (*Describe)(const OpArguments&)>
inline constexpr Inference infer{
    Dtypes, [](PD_InferMetaContext* context) { Describe(OpArguments(*context, Dtypes)); }};

// Calls that are valid in each of the op's dtypes. catalog.h gives their syntax.
struct Samples {
  const char* small;  // one or more calls for the tests, with "; " between them
  const char* timed;  // one call of a realistic size, for `pdplug bench`
  double timed_flops = 0;
};

inline constexpr Samples kOneInput{"x=[3,4]", "x=[2048,1024]"};

struct OpRow {
  Since since;
  Tier tier;
  Level level;
  // The argument kinds are those of Paddle 3.3's kernel of the same name, and the argument names
  // are those of Paddle's op.
  const char* signature;
  const char* summary;  // in Markdown, for the op reference
  Inference inference;
  Samples samples;
  uint32_t flags = 0;  // Schema::Flag bits
};

using OpRows = Span<const OpRow>;

template <size_t Count>
OpRows rows_of(const OpRow (&ops)[Count]) {
  return {ops, Count};
}

OpRows movement_ops();
OpRows creation_ops();
OpRows elementwise_ops();
OpRows indexing_ops();
OpRows reduction_ops();
OpRows matmul_ops();
OpRows window_ops();
OpRows spatial_ops();
OpRows normalisation_ops();
OpRows loss_ops();
OpRows optimizer_ops();
OpRows math_ops();
OpRows activation_ops();
OpRows scatter_ops();
OpRows sorting_ops();
OpRows padding_ops();
OpRows attention_ops();
OpRows transformer_ops();
OpRows quantization_ops();
OpRows resize_ops();

}  // namespace pdplug
