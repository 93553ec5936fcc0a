// PyTorch's products with weights of 8 or 4 bits. The CPU lacks the 4-bit ones, and so cannot be
// left to refuse a wrong call.
#include "mapping.hpp"

namespace bridge::quantized {
namespace {

void check_tensor(const Tensor& tensor, const char* name, int64_t rank, ScalarType type) {
  TORCH_CHECK(tensor.dim() == rank && tensor.scalar_type() == type, "'", name, "' must be a ", rank,
              "-D tensor of ", type, ", but has the shape ", tensor.sizes(), " and is ",
              tensor.scalar_type());
}

void check_activations(const Tensor& x) {
  TORCH_CHECK(x.dim() == 2 && x.is_floating_point(), "'self' must be a matrix of floats, but has ",
              "the shape ", x.sizes(), " and is ", x.scalar_type());
}

Tensor int8_mm(const Tensor& x, const Tensor& weight, const Tensor& scales) {
  check_activations(x);
  check_tensor(weight, "mat2", 2, at::kChar);
  check_tensor(scales, "scales", 1,
               scales.scalar_type() == at::kFloat ? wide(x.scalar_type()) : x.scalar_type());
  TORCH_CHECK(weight.size(1) == x.size(1), "'mat2' has rows of ", weight.size(1),
              " weights, but 'self' has rows of ", x.size(1));
  TORCH_CHECK(scales.size(0) == weight.size(0), "'scales' has ", scales.size(0),
              " elements, but 'mat2' has ", weight.size(0), " rows");
  return builtin("quantized_linear", {x, weight, scales.unsqueeze(1)});
}

// Packed weights have CUDA's shape, which PyTorch's tracers expect, but each device has its own
// order. Here the bytes are those of quantized_linear's `weight`.
Tensor bytes_of(const Tensor& packed) {
  return packed.view({-1}).view(at::kByte).view(
      {packed.size(0) * 8, packed.size(1) * packed.size(3) * 16});
}

Tensor pack_int4(const Tensor& weight, int64_t tiles) {
  check_tensor(weight, "self", 2, at::kByte);
  TORCH_CHECK(tiles == 2 || tiles == 4 || tiles == 8, "'innerKTiles' is ", tiles,
              ", but must be 2, 4 or 8");
  TORCH_CHECK(weight.size(0) % 8 == 0 && weight.size(1) % (8 * tiles) == 0, "'self' has the shape ",
              weight.sizes(), ", but with an 'innerKTiles' of ", tiles, " its dims must be ",
              "multiples of 8 and of ", 8 * tiles);
  Tensor packed = new_tensor(weight.device(), at::kInt,
                             {weight.size(0) / 8, weight.size(1) / (8 * tiles), 32, tiles / 2});
  if (packed.numel() == 0) return packed;
  // PyTorch has the first of each two weights in the high half of their byte, so the halves swap.
  const Tensor bytes = converted(weight, at::kInt);
  const Tensor sixteen = scalar_on(weight.device(), at::kInt, 16);
  copy_tensor(bytes_of(packed), builtin("add", {builtin("multiply", {bytes, sixteen}),
                                                builtin("divide", {bytes, sixteen})}));
  return packed;
}

Tensor int4_mm(const Tensor& x, const Tensor& packed, int64_t group_size, const Tensor& groups) {
  check_activations(x);
  check_tensor(packed, "mat2", 4, at::kInt);
  check_tensor(groups, "qScaleAndZeros", 3, x.scalar_type());
  const int64_t depth = x.size(1);
  TORCH_CHECK(packed.size(2) == 32 && packed.size(1) * packed.size(3) * 32 == depth,
              "'mat2' has the shape ", packed.sizes(), ", which is not that of packed rows of ",
              depth, " weights, as 'self' needs");
  TORCH_CHECK(group_size > 0 && group_size % 2 == 0 && depth % group_size == 0, "'qGroupSize' is ",
              group_size, ", but must be even and divide the ", depth, " weights in a row");
  const Dims expected{depth / group_size, packed.size(0) * 8, 2};
  TORCH_CHECK(groups.sizes() == IntArrayRef(expected), "'qScaleAndZeros' has the shape ",
              groups.sizes(), ", but the groups of 'mat2' need ", IntArrayRef(expected));
  if (packed.numel() == 0) return x.new_zeros({x.size(0), expected[1]});
  return builtin(
      "quantized_linear",
      {x, bytes_of(packed.contiguous()), groups.select(2, 0).t(), groups.select(2, 1).t()},
      {group_size});
}

const Family kQuantized([] {
  map("_weight_int8pack_mm", int8_mm);
  map("_convert_weight_to_int4pack", pack_int4);
  map("_weight_int4pack_mm", int4_mm);
});

}  // namespace
}  // namespace bridge::quantized
