// scaled_dot_product_attention. PyTorch's own would first turn a bool mask into floats, so this
// takes its place. For autograd it calls the pair of "overrideable" ops, which PyTorch leaves to a
// device.
#include <ATen/Context.h>
#include <ATen/EmptyTensor.h>
#include <ATen/ExpandUtils.h>
#include <ATen/ops/scaled_dot_product_attention_native.h>

#include "mapping.hpp"

namespace bridge::attention {
namespace {

constexpr std::string_view kFusedOp = "_scaled_dot_product_fused_attention_overrideable";

struct Options {
  double dropout;
  bool is_causal;
  std::optional<double> scale;

  const char* causal() const { return is_causal ? "top_left" : "none"; }
};

// The strides of a result whose dims lie in memory as those of `model` do. PyTorch's meta functions
// promise this, and it lets a model merge the heads again with no copy.
Tensor laid_out_like(const Tensor& model, IntArrayRef sizes) {
  if (sizes == model.sizes()) {
    if (model.is_non_overlapping_and_dense())
      return new_tensor(model.device(), model.scalar_type(), sizes, model.strides());
    return new_tensor(model.device(), model.scalar_type(), sizes,
                      at::infer_dense_strides(sizes, model.strides()));
  }
  Dims strides(4, 1);
  for (int64_t d = 0; d < 4; ++d) {
    for (int64_t inner = 0; inner < 4; ++inner) {
      if (std::pair(model.stride(inner), -inner) < std::pair(model.stride(d), -d))
        strides[d] *= std::max<int64_t>(sizes[inner], 1);
    }
  }
  return new_tensor(model.device(), model.scalar_type(), sizes, strides);
}

// Gives the result, and if it is wanted the logsumexp.
Results attend(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
               const Options& options, int64_t seed, bool wants_logsumexp) {
  TORCH_CHECK(query.dim() == 4 && value.dim() == 4,
              "fused attention needs 4-D tensors, but 'query' ", "has the shape ", query.sizes(),
              " and 'value' ", value.sizes());
  TORCH_CHECK(options.scale != 0.0, "fused attention needs a 'scale' other than 0");
  const Tensor out =
      laid_out_like(query, {query.size(0), query.size(1), query.size(2), value.size(3)});
  return builtin_all("attention", {query, key, value, mask},
                     {options.scale, options.causal(), options.dropout, seed},
                     {out, output_if(wants_logsumexp)});
}

int64_t seed_for(const Tensor& query, double dropout) {
  return dropout > 0 ? next_seed(std::nullopt, query.device()) : 0;
}

Tensor zero_on_cpu() {
  const Tensor tensor = at::detail::empty_cpu({}, at::kLong);
  *tensor.mutable_data_ptr<int64_t>() = 0;
  return tensor;
}

// The seed stays on the CPU, so the gradient reads it without waiting for the device. If the call
// is recorded, each replay writes the tensor.
Stack fused_forward(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
                    double dropout, bool is_causal, bool, std::optional<double> scale) {
  const Tensor kept = zero_on_cpu();
  const auto draw_and_keep = [kept, generator = default_generator(query.device().index())] {
    return *kept.mutable_data_ptr<int64_t>() = draw_seed(generator);
  };
  const int64_t seed = dropout > 0 ? seed_from(draw_and_keep, query.device()) : 0;
  const Results results = attend(query, key, value, mask, {dropout, is_causal, scale}, seed, true);
  return {results[0],  results[1], Tensor(),      Tensor(), query.size(2),
          key.size(2), kept,       zero_on_cpu(), Tensor()};
}

int64_t seed_in(const Tensor& kept, c10::Device device) {
  TORCH_CHECK(kept.numel() == 1 && kept.scalar_type() == at::kLong,
              "'philox_seed' must be the one that the forward op gave");
  return seed_from([on_cpu = kept.cpu()] { return *on_cpu.const_data_ptr<int64_t>(); }, device);
}

void fused_backward(Call& call) {
  const auto tensor = [&](size_t i) -> const Tensor& { return unbox(call[i], As<Tensor>()); };
  const Dims wanted = unbox(call[5], As<Dims>());
  const Options options{call[12].toDouble(), call[13].toBool(), call[16].toOptional<double>()};
  const int64_t seed = options.dropout > 0 ? seed_in(tensor(14), call.device) : 0;
  // The gradients of the query, key, value and mask, which are arguments 1 to 4.
  Tensor grads[4];
  for (size_t i = 0; i < 4; ++i) {
    const Tensor& input = tensor(i + 1);
    if (wanted[i] && input.defined()) grads[i] = laid_out_like(input, input.sizes());
  }
  const auto into = [&](size_t i) {
    return grads[i].defined() ? Output(grads[i]) : output_if(false);
  };
  call.give(
      builtin_all("attention_grad",
                  {tensor(1), tensor(2), tensor(3), tensor(4), tensor(6), tensor(7), tensor(0)},
                  {options.scale, options.causal(), options.dropout, seed},
                  {into(0), into(1), into(2), into(3)}));
}

// Forward-mode gradients and torch.func have rules only for the ops of PyTorch's own formula.
bool needs_formula(const Tensor& tensor) {
  constexpr c10::DispatchKeySet kTransforms(
      {c10::DispatchKey::FuncTorchBatched, c10::DispatchKey::FuncTorchGradWrapper,
       c10::DispatchKey::Batched, c10::DispatchKey::Negative, c10::DispatchKey::ZeroTensor});
  return tensor.defined() && (tensor.key_set().has_any(kTransforms) || tensor.is_nested() ||
                              tensor.is_cpu() || tensor._fw_grad(0).defined());
}

// The sizes may be symbolic.
void check_mask(const Tensor& mask, const Tensor& query, const Tensor& key) {
  c10::SymDimVector scores(query.sym_sizes());
  scores.back() = key.sym_size(-2);
  bool fits = mask.dim() <= query.dim();
  for (int64_t back = 1; fits && back <= mask.dim(); ++back)
    fits = mask.sym_size(-back) == scores.end()[-back] || mask.sym_size(-back) == 1;
  TORCH_CHECK(fits, "'attn_mask' has the shape ", mask.sym_sizes(),
              ", which does not broadcast to ", "that of the scores, ",
              c10::SymIntArrayRef(scores));
}

// Whether pdplug's op can run the call. The rest are left to PyTorch's formula, or to its errors.
bool can_fuse(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
              const Options& options, bool enable_gqa) {
  // torch.nn.attention.sdpa_kernel sets these. Any fused backend stands for this one.
  const at::Context& context = at::globalContext();
  if (!context.userEnabledOverrideableSDP() && !context.userEnabledFlashSDP() &&
      !context.userEnabledMemEfficientSDP() && !context.userEnabledCuDNNSDP()) {
    return false;
  }
  const int64_t rank = query.dim();
  const ScalarType type = query.scalar_type();
  if (rank < (enable_gqa ? 3 : 2) || !query.is_floating_point() || query.itemsize() == 1)
    return false;
  if (!(options.dropout >= 0 && options.dropout < 1) || !std::isnormal(options.scale.value_or(1)))
    return false;
  for (const Tensor* each : {&query, &key, &value}) {
    if (needs_formula(*each) || each->dim() != rank || each->scalar_type() != type ||
        each->sym_numel() == 0)
      return false;
  }
  const auto agree = [](const Tensor& a, const Tensor& b, int64_t dims) {
    return dims <= 0 || a.sym_sizes().slice(0, dims) == b.sym_sizes().slice(0, dims);
  };
  if (!agree(query, key, rank - 3) || !agree(key, value, rank - 1) ||
      query.sym_size(-1) != key.sym_size(-1))
    return false;
  if (rank > 2 && query.sym_size(-3) != key.sym_size(-3)) {
    const c10::SymInt heads = query.sym_size(-3), key_heads = key.sym_size(-3);
    if (!enable_gqa && heads == 1) return false;
    TORCH_CHECK(
        enable_gqa ? heads % key_heads == 0 : key_heads == 1, "'key' has ", key_heads,
        " heads, and 'query' has ", heads,
        enable_gqa ? ", which they do not divide" : "; to group them, pass enable_gqa=True");
  }
  if (!mask.defined()) return true;
  check_mask(mask, query, key);
  const ScalarType mask_type = mask.scalar_type();
  return !needs_formula(mask) &&
         (mask_type == at::kBool || mask_type == type || mask_type == wide(type));
}

// A view, if it can be, with the batch dims of `query` as one. `x` broadcasts to those.
Tensor with_four_dims(Tensor x, const Tensor& query) {
  if (!x.defined()) return x;
  while (x.dim() < 4) x = x.unsqueeze(0);
  if (query.dim() <= 4) return x;
  c10::SymDimVector sizes(query.sym_sizes());
  std::copy_n(x.sym_sizes().end() - 3, 3, sizes.end() - 3);
  return x.expand_symint(sizes).flatten(0, -4);
}

Tensor scaled_dot_product(const Call& call, const Tensor& query, const Tensor& key,
                          const Tensor& value, const Tensor& mask, double dropout, bool is_causal,
                          std::optional<double> scale, bool enable_gqa) {
  const Options options{dropout, is_causal, scale};
  const auto given = [](const Tensor& x) { return x.defined() ? std::optional(x) : std::nullopt; };
  if (!can_fuse(query, key, value, mask, options, enable_gqa)) {
    return at::native::scaled_dot_product_attention(query, key, value, given(mask), dropout,
                                                    is_causal, scale, enable_gqa);
  }
  const Tensor q = with_four_dims(query, query), k = with_four_dims(key, query),
               v = with_four_dims(value, query), m = with_four_dims(mask, query);
  Tensor out = call.is_watched()
                   ? aten(kFusedOp, {q, k, v, given(m), dropout, is_causal, false, scale})
                   : attend(q, k, v, m, options, seed_for(q, dropout), false)[0];
  // The fused kernels of the CPU and of CUDA take only such a query. Any other gets a dense result.
  if (query.dim() == 4 && query.sym_stride(3) == 1) return out;
  if (kAsInTorch2_16 && query.dim() == 3 && query.sym_stride(2) == 1) return out.squeeze(0);
  c10::SymDimVector sizes(query.sym_sizes());
  sizes.back() = value.sym_size(-1);
  return out.contiguous().view_symint(sizes);
}

int64_t choose_backend(const Tensor& query, const Tensor& key, const Tensor& value,
                       const Tensor& mask, double dropout, bool is_causal,
                       std::optional<double> scale, bool enable_gqa) {
  const bool fuses = can_fuse(query, key, value, mask, {dropout, is_causal, scale}, enable_gqa);
  return static_cast<int64_t>(fuses ? at::SDPBackend::overrideable : at::SDPBackend::math);
}

const Family kAttention([] {
  map("scaled_dot_product_attention", scaled_dot_product, {.above_autograd = true});
  map("_fused_sdp_choice", choose_backend);
  map(kFusedOp, fused_forward, kOwnLayout);
  map_boxed(std::string(kFusedOp) + "_backward", fused_backward, kOwnLayout);
});

}  // namespace
}  // namespace bridge::attention
