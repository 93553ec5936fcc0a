// Scaled dot-product attention, and its gradient.
#include "ops/builtin/row.hpp"

namespace pdplug {
namespace {

void check_attention_options(const OpArguments& op) {
  op.attr(0).finite_number();
  op.attr(1).one_of({"none", "top_left", "bottom_right"});
  const double dropout = op.attr(2).number();
  if (!(dropout >= 0 && dropout < 1))
    op.attr(2).refuse("is ", dropout, "; it must be at least 0, and less than 1");
}

// Checks the arguments that attention and its gradient share. Returns the shape of the result.
std::array<int64_t, 4> attention_dims(const OpArguments& op) {
  const Input query = op.input(0).require_dtype(op.dtypes()).require_rank(4);
  const Input key = op.input(1).require_dtype_of(query).require_rank(4);
  const Input value = op.input(2).require_dtype_of(query).require_rank(4);
  if (query.dim(3) == 0) query.refuse_shape("; its heads must not be empty");
  if (!may_be_equal(key.dim(0), query.dim(0)) || !may_be_equal(key.dim(3), query.dim(3)))
    key.refuse_shape(", but its batch and head size must be those of 'query', ", query.dims());
  const int64_t heads = query.dim(1);
  const int64_t key_heads = key.dim(1);
  if (heads > 0 && (key_heads == 0 || heads % key_heads != 0))
    key.refuse_shape("; its ", key_heads, " heads do not divide the ", heads, " of 'query'");
  if (!may_be_equal({value.dims().data(), 3}, {key.dims().data(), 3}))
    value.refuse_shape(", but its batch, heads and length must be those of 'key', ", key.dims());
  if (const Input mask = op.input(3)) {
    if (mask.dtype() != PD_DTYPE_BOOL && mask.dtype() != query.dtype() &&
        mask.dtype() != widened(query.dtype())) {
      fail(PD_ERROR_WRONG_TYPE, "input 'mask' is ", mask.dtype(),
           "; expected bool, or the dtype of 'query', ", query.dtype());
    }
    const int64_t scores[] = {query.dim(0), heads, query.dim(2), key.dim(2)};
    if (!broadcasts_to(mask.dims(), {scores, 4}))
      mask.refuse_shape(", which does not broadcast to that of the scores, ", Dims(scores, 4));
  }
  check_attention_options(op);
  return {query.dim(0), heads, query.dim(2), value.dim(3)};
}

void describe_attention(const OpArguments& op) {
  const auto dims = attention_dims(op);
  op.describe(0, op.input(0).dtype(), {dims.data(), 4});
  op.describe(1, widened(op.input(0).dtype()), {dims.data(), 3});
}

void describe_attention_grad(const OpArguments& op) {
  const auto dims = attention_dims(op);
  const Input query = op.input(0);
  for (const size_t i : {4, 6}) op.input(i).require_dtype_of(query).require_shape({dims.data(), 4});
  op.input(5).require_dtype(widened(query.dtype())).require_shape({dims.data(), 3});
  for (const size_t i : {0, 1, 2}) op.describe_like(i, op.input(i));
  if (op.input(3) && op.input(3).dtype() != PD_DTYPE_BOOL) op.describe_like(3, op.input(3));
}

// Two products, each of 8 heads of 512 by 512 by 64 multiplications and additions.
constexpr double kTimedAttentionFlops = 2 * 2.0 * 8 * 512 * 512 * 64;

constexpr OpRow kAttentionOps[] = {
    {kSince1_1, kTransformers, kFused,
     "attention(Tensor query, Tensor key, Tensor value, Tensor? mask, double scale = 0, "
     "str causal = \"none\", double dropout = 0, int seed = 0) -> (Tensor out, Tensor? logsumexp)",
     "`softmax(query @ key.T * scale + mask) @ value`, for tensors of [batch, heads, length, "
     "size]. "
     "`key` and `value` may have fewer heads, each of which serves a run of query heads. A `scale` "
     "of 0 means `1 / sqrt(size)`. `mask` broadcasts to [batch, heads, queries, keys]; it is a "
     "float, "
     "which may be wide, or a bool that is false for a hidden key. A `causal` of \"top_left\" "
     "hides "
     "the keys after the query's own index, and \"bottom_right\" aligns the last query with the "
     "last "
     "key instead. A key that a bool mask hides may hold anything, but other hidden keys, and "
     "hidden values, must be finite. `logsumexp` is wide, and is that of each "
     "row of scores. A row that sees no key gives zeros and -inf. A kernel may round the softmax "
     "to "
     "the op's dtype. `dropout` keeps weight j of row r, counted over batch, heads and queries, if "
     "`h(2r) * h(2j + 1) >= floor(dropout * 2^32) - 2^31` in int32, and divides it by `1 - "
     "dropout`. "
     "`h(n)` does `n = (n + seed) * 739982445; n += (n >> 16) & 32767` three times, and gives "
     "`n | 1`. A kernel that has another generator must refuse dropout.",
     infer<kFloats, describe_attention>,
     Samples{"query=[2,4,3,8] key=[2,2,5,8] value=[2,2,5,4] mask=bool[3,5]; "
             "query=[1,2,3,4] key=[1,2,3,4] value=[1,2,3,4] causal=top_left",
             "query=[1,8,512,64] key=[1,8,512,64] value=[1,8,512,64]", kTimedAttentionFlops}},
    {kSince1_1, kTorchTraining, kFused,
     "attention_grad(Tensor query, Tensor key, Tensor value, Tensor? mask, Tensor out, "
     "Tensor logsumexp, Tensor out_grad, double scale = 0, str causal = \"none\", "
     "double dropout = 0, int seed = 0) "
     "-> (Tensor? query_grad, Tensor? key_grad, Tensor? value_grad, Tensor? mask_grad)",
     "The gradients of `attention`. Only a float mask has one. A kernel may use `out` and "
     "`logsumexp`, or work them out again.",
     infer<kFloats, describe_attention_grad>,
     Samples{"query=[2,4,3,8] key=[2,2,5,8] value=[2,2,5,4] mask=[3,5] out=[2,4,3,4] "
             "logsumexp=wide[2,4,3] out_grad=[2,4,3,4]",
             "query=[1,8,512,64] key=[1,8,512,64] value=[1,8,512,64] out=[1,8,512,64] "
             "logsumexp=wide[1,8,512] out_grad=[1,8,512,64]",
             2.5 * kTimedAttentionFlops}},
};

}  // namespace

OpRows attention_ops() { return rows_of(kAttentionOps); }

}  // namespace pdplug
