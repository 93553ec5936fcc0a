// Flash attention, and the masked softmaxes of attention that is spelled out.
#include <limits>

#include "composite/paddle/definitions.hpp"

namespace pd::composite::paddle {
namespace {

// Paddle's tensors are [batch, length, heads, size].
Value heads_first(const Value& x) { return x ? x.transpose(1, 2) : x; }

const char* causal_rule(bool causal) { return causal ? "bottom_right" : "none"; }

// `attention` takes its seed as an attribute, so with dropout a pair is read on the host.
std::vector<int64_t> seed_and_offset(TensorRef pair) {
  require(pair.size() == 2, "a seed and an offset are 2 values, not ", pair.size());
  return Value(pair).to(PD_DTYPE_INT64).tensor().to_vector<int64_t>();
}

// It is odd, which leaves 0 to tell the gradient that nothing was dropped.
int32_t dropout_seed(Context context, const MaybeIn& fixed) {
  uint64_t bits = 0;
  if (fixed) {
    const std::vector<int64_t> pair = seed_and_offset(*fixed);
    bits = static_cast<uint64_t>(pair[0]) + 2 * static_cast<uint64_t>(pair[1]);
  } else {
    bits = context.random();
  }
  return static_cast<int32_t>(bits % (uint64_t{1} << 31U) | 1U);
}

// The adapter leaves `softmax` empty, and the shape of `softmax_lse` open.
void flash_attn(Context context, TensorRef q, TensorRef k, TensorRef v, MaybeIn fixed_seed_offset,
                MaybeIn attn_mask, float dropout, bool causal, bool return_softmax, bool is_test,
                std::string_view rng_name, TensorMut out, MaybeOut softmax, MaybeOut softmax_lse,
                MaybeOut seed_offset) {
  require(q.rank() == 4 && k.rank() == 4 && v.rank() == 4, "q, k and v must have 4 dims");
  const bool drops = dropout != 0 && !is_test;
  if (return_softmax) fail(PD_ERROR_UNSUPPORTED, "the softmax is never made whole to be returned");
  if (drops && !rng_name.empty() && !fixed_seed_offset)
    fail(PD_ERROR_UNSUPPORTED, "dropout cannot draw from the named generator ", rng_name);
  const int32_t seed = drops ? dropout_seed(context, fixed_seed_offset) : 0;
  allocated(context, softmax);
  if (softmax_lse) softmax_lse->set_shape({q.shape()[0], q.shape()[2], q.shape()[1]});
  const Value sums = allocated(context, softmax_lse), seeds = allocated(context, seed_offset);
  call_into("attention", {heads_first(q), heads_first(k), heads_first(v), attn_mask},
            {{"causal", causal_rule(causal)}, {"dropout", drops ? dropout : 0.0}, {"seed", seed}},
            {heads_first(allocated(context, out)), sums});
  store(seeds, 0);
  if (seeds && drops) store(seeds.select(0, 0), seed);
}

void flash_attn_grad(Context context, TensorRef q, TensorRef k, TensorRef v, TensorRef out,
                     TensorRef softmax_lse, TensorRef seed_offset, MaybeIn attn_mask,
                     TensorRef out_grad, float dropout, bool causal, MaybeOut q_grad,
                     MaybeOut k_grad, MaybeOut v_grad) {
  const int64_t seed = dropout == 0 ? 0 : seed_and_offset(seed_offset)[0];
  call_into(
      "attention_grad",
      {heads_first(q), heads_first(k), heads_first(v), attn_mask, heads_first(out), softmax_lse,
       heads_first(out_grad)},
      {{"causal", causal_rule(causal)}, {"dropout", seed == 0 ? 0.0 : dropout}, {"seed", seed}},
      {heads_first(allocated(context, q_grad)), heads_first(allocated(context, k_grad)),
       heads_first(allocated(context, v_grad))});
}

void masked_softmax(Context context, TensorRef x, TensorRef mask, TensorMut out) {
  const Value scores = widened(x);
  store(allocated(context, out), "softmax", {scores + Value(mask).to(scores.dtype())});
}

void causal_softmax(Context context, TensorRef x, TensorMut out) {
  const Value scores = x;
  const Value is_future =
      arange(scores.place(), scores.dim(-2)).unsqueeze(1) < arange(scores.place(), scores.dim(-1));
  store(allocated(context, out), "softmax",
        {where(is_future, -std::numeric_limits<double>::infinity(), scores)});
}

void masked_softmax_grad(Context context, TensorRef out, TensorRef out_grad, TensorMut x_grad) {
  store(allocated(context, x_grad), "softmax_grad", {out, out_grad});
}

}  // namespace

void define_attention(Plugin& plugin) {
  define<flash_attn, Floats>(
      plugin,
      "flash_attn(Tensor q, Tensor k, Tensor v, Tensor? fixed_seed_offset, Tensor? attn_mask, "
      "float dropout, bool causal, bool return_softmax, bool is_test, str rng_name) "
      "-> (Tensor out, Tensor? softmax, Tensor? softmax_lse, Tensor? seed_offset)",
      "attention:key fill:int64");
  define<flash_attn_grad, Floats>(
      plugin,
      "flash_attn_grad(Tensor q, Tensor k, Tensor v, Tensor out, Tensor softmax_lse, "
      "Tensor seed_offset, Tensor? attn_mask, Tensor out_grad, float dropout, bool causal) "
      "-> (Tensor? q_grad, Tensor? k_grad, Tensor? v_grad)",
      "attention_grad:key");
  define<masked_softmax, Floats>(
      plugin, "fused_softmax_mask(Tensor x, Tensor mask) -> (Tensor out)", "add softmax");
  define<causal_softmax, Floats>(plugin,
                                 "fused_softmax_mask_upper_triangle(Tensor x) -> (Tensor out)",
                                 "arange:int64 less_than:int64 fill:key where:key softmax:key");
  for (const std::string name : {"fused_softmax_mask", "fused_softmax_mask_upper_triangle"}) {
    define<masked_softmax_grad, Floats>(
        plugin, name + "_grad(Tensor out, Tensor out_grad) -> (Tensor x_grad)", "softmax_grad:key");
  }
}

}  // namespace pd::composite::paddle
