// The ops that PyTorch expects of any accelerator, and which the CPU could not run in its stead.
// Each is made of other ATen ops, above autograd, which therefore finds its gradient.
#include "mapping.hpp"

namespace bridge::accelerator {
namespace {

bool equal(const Tensor& x, const Tensor& y) {
  TORCH_CHECK(x.device() == y.device(), "Expected both tensors on one device, got ", x.device(),
              " and ", y.device());
  return x.sizes() == y.sizes() && x.eq(y).all().item().toBool();
}

Tensor biased(const Tensor& gates, const Tensor& bias) {
  return bias.defined() ? widen(gates).add(bias) : widen(gates);
}

// The last result of each cell is a workspace for a fused gradient, which these do not need.
Results lstm_cell(const Tensor& from_input, const Tensor& from_hidden, const Tensor& cell,
                  const Tensor& input_bias, const Tensor& hidden_bias) {
  const Tensor sums = biased(from_input, input_bias).add(biased(from_hidden, hidden_bias));
  const Tensor candidate = sums.chunk(4, 1).at(2).tanh();
  const std::vector<Tensor> gates = sums.sigmoid().chunk(4, 1);  // admit, keep, unused, emit
  const Tensor new_cell = gates.at(1).mul(cell).add(gates.at(0).mul(candidate));
  const ScalarType type = cell.scalar_type();
  return {gates.at(3).mul(new_cell.tanh()).to(type), new_cell.to(type), sums};
}

Results gru_cell(const Tensor& from_input, const Tensor& from_hidden, const Tensor& hidden,
                 const Tensor& input_bias, const Tensor& hidden_bias) {
  const std::vector<Tensor> fresh = biased(from_input, input_bias).chunk(3, 1);
  const std::vector<Tensor> old = biased(from_hidden, hidden_bias).chunk(3, 1);
  const Tensor reset = fresh.at(0).add(old.at(0)).sigmoid();
  const Tensor keep = fresh.at(1).add(old.at(1)).sigmoid();
  const Tensor candidate = fresh.at(2).add(reset.mul(old.at(2))).tanh();
  return {candidate.add(keep.mul(hidden.sub(candidate))).to(hidden.scalar_type()), keep};
}

Results attention(const Tensor& query, const Tensor& key, const Tensor& value, int64_t width,
                  int64_t heads, const Tensor& in_weight, const Tensor& in_bias,
                  const Tensor& out_weight, const Tensor& out_bias, const Tensor& mask,
                  bool need_weights, bool average_weights, int64_t mask_type) {
  const auto project = [&](const Tensor& x, int64_t part) {
    const Tensor weight = in_weight.narrow(0, part * width, width);
    const Tensor bias = in_bias.narrow(0, part * width, width);
    return aten("linear", {x, weight, bias}).unflatten(2, {heads, -1}).transpose(1, 2);
  };
  const Tensor q = project(query, 0), k = project(key, 1), v = project(value, 2);
  Tensor hidden = mask.defined() ? mask.to(at::kBool) : mask;
  const bool pads_keys = mask.defined() && mask_type == 1 && mask.dim() == 2;
  if (pads_keys) hidden = hidden.unsqueeze(1).unsqueeze(1);

  Tensor attended, weights;
  if (need_weights) {
    Tensor scores = widen(q).div(std::sqrt(width / heads)).matmul(widen(k).mT());
    if (hidden.defined()) scores = scores.masked_fill(hidden, -INFINITY);
    weights = scores.softmax(-1);
    attended = weights.matmul(widen(v)).to(v.scalar_type());
    weights = (average_weights ? weights.mean(1) : weights).to(v.scalar_type());
  } else {
    const IValue seen = hidden.defined() ? IValue(hidden.logical_not()) : IValue();
    attended = aten("scaled_dot_product_attention", {q, k, v, seen});
  }
  return {aten("linear", {attended.transpose(1, 2).flatten(2), out_weight, out_bias}), weights};
}

Tensor encoder_layer(const Call& call, Tensor x, int64_t width, int64_t heads,
                     const Tensor& in_weight, const Tensor& in_bias, const Tensor& out_weight,
                     const Tensor& out_bias, bool use_gelu, bool norm_first, double epsilon) {
  // The positions of the later arguments. Each norm and each dense layer has a weight and a bias.
  constexpr size_t kNorms = 10, kDense = 14, kMask = 18;
  const auto attend = [&](const Tensor& y) {
    return attention(y, y, y, width, heads, in_weight, in_bias, out_weight, out_bias,
                     unbox(call[kMask], As<Tensor>()), false, true,
                     unbox(call[kMask + 1], As<int64_t>()))[0];
  };
  const auto feed_forward = [&](const Tensor& y) {
    const Tensor inner = aten("linear", {y, call[kDense], call[kDense + 1]});
    return aten("linear",
                {aten(use_gelu ? "gelu" : "relu", {inner}), call[kDense + 2], call[kDense + 3]});
  };
  const auto norm = [&](const Tensor& y, size_t weight) {
    return aten("layer_norm", {y, std::vector{width}, call[weight], call[weight + 1], epsilon});
  };
  x = norm_first ? x.add(attend(norm(x, kNorms))) : norm(x.add(attend(x)), kNorms);
  return norm_first ? x.add(feed_forward(norm(x, kNorms + 2)))
                    : norm(x.add(feed_forward(x)), kNorms + 2);
}

// PyTorch allows Fourier transforms of 16-bit floats only on a few devices. Those of bfloat16 give
// results in float32 or complex64.
Tensor transform_16_bits(const std::string& name, const Call& call) {
  const Tensor& x = call[0].toTensor();
  const bool is_half = x.scalar_type() == at::kHalf || x.scalar_type() == at::kComplexHalf;
  require(is_half || (kAsInTorch2_16 && x.scalar_type() == at::kBFloat16));
  Stack arguments = call.arguments.vec();
  arguments[0] = x.to(x.is_complex() ? at::kComplexFloat : at::kFloat);
  const Tensor result = aten(name, std::move(arguments));
  return is_half ? result.to(result.is_complex() ? at::kComplexHalf : at::kHalf) : result;
}

const Family kAccelerator([] {
  const MapOptions above{.above_autograd = true};
  map("equal", equal, above);
  map("_thnn_fused_lstm_cell", lstm_cell, above);
  map("_thnn_fused_gru_cell", gru_cell, above);
  map("_native_multi_head_attention", attention, above);
  map("_transformer_encoder_layer_fwd", encoder_layer, above);
  // nn.TransformerEncoder asks this before it makes a nested tensor, which the device lacks.
  map("_nested_tensor_from_mask_left_aligned", +[] { return false; }, above);
  map(
      "convolution_overrideable",
      +[](const Call& call) { return aten("convolution", call.arguments.vec()); }, above);
  for (const char* kind : {"", "i", "r", "ir", "h", "ih"}) {
    for (const char* dims : {"", "2", "n"}) {
      const std::string name = std::string("fft_") + kind + "fft" + dims;
      map_boxed(name, [name](Call& call) { call.give(transform_16_bits(name, call)); }, above);
    }
  }
});

}  // namespace
}  // namespace bridge::accelerator
