// attention and its gradient, on tensors with any strides.
#include "cpu/ops/attention.hpp"

#include <vector>

#include "cpu/ops/ops.hpp"
#include "cpu/ops/stacks.hpp"

namespace pd::plugins::host {
namespace {

// A tensor's strides, with no data yet. Its dims end `trailing` before the last of the four.
Heads heads_of(Shape shape, Shape strides, size_t trailing = 0) {
  Heads heads;
  const size_t first = 4 - trailing - shape.size();
  for (size_t d = 0; d < shape.size(); ++d)
    heads.strides[first + d] = shape[d] == 1 ? 0 : strides[d];
  return heads;
}

template <class Tensor>
Heads heads_of(const Tensor& tensor) {
  return heads_of(tensor.shape(), tensor.strides());
}

template <class Tensor>
Heads heads_of(const std::optional<Tensor>& tensor) {
  return tensor ? heads_of(*tensor) : Heads{};
}

AttentionInputs with_data(const AttentionInputs& in, Buffer query, Buffer key, Buffer value,
                          Buffer mask) {
  return {in.query.at(query), in.key.at(key), in.value.at(value), in.mask.at(mask)};
}

// With fewer rows for each key head, most lanes of a tile would be empty.
constexpr int64_t min_tiled_rows = 9;

void attention(Context context, TensorRef query, TensorRef key, TensorRef value, MaybeIn mask,
               double scale, std::string_view causal, double dropout, int32_t seed, TensorMut out,
               MaybeOut logsumexp) {
  const AttentionSpec spec(query, key, value, scale, causal, dropout, seed);
  const Argument result = output(context, out, query.dtype());
  const Argument sums = output(context, logsumexp, wide(query.dtype()));
  if (!spec.has_rows()) return;
  const AttentionInputs in{heads_of(query), heads_of(key), heads_of(value), heads_of(mask)};
  const Heads out_heads = heads_of(out);
  const Heads sum_heads =
      logsumexp ? heads_of(logsumexp->shape(), logsumexp->strides(), 1) : Heads{};
  const bool is_tiled = query.dtype() != PD_DTYPE_FLOAT64 && dropout == 0 &&
                        spec.group() * spec.queries >= min_tiled_rows;
  launch(context, {input(query), input(key), input(value), input(mask), result, sums},
         [=](Buffer q, Buffer k, Buffer v, Buffer m, Buffer out_data, Buffer sum_data) {
           (is_tiled ? attend_in_tiles : attend_by_rows)(
               spec, with_data(in, q, k, v, m), out_heads.at(out_data), sum_heads.at(sum_data));
         });
}

// It works the softmax out again, which costs little more than using `logsumexp`. That is also
// right for a row whose scores are all so low that `logsumexp` has lost their count.
void attention_grad(Context context, TensorRef query, TensorRef key, TensorRef value, MaybeIn mask,
                    TensorRef, TensorRef, TensorRef out_grad, double scale, std::string_view causal,
                    double dropout, int32_t seed, MaybeOut query_grad, MaybeOut key_grad,
                    MaybeOut value_grad, MaybeOut mask_grad) {
  const AttentionSpec spec(query, key, value, scale, causal, dropout, seed);
  const DataType dtype = query.dtype();
  const Argument results[] = {output(context, query_grad, dtype), output(context, key_grad, dtype),
                              output(context, value_grad, dtype),
                              mask ? output(context, mask_grad, mask->dtype()) : Argument{}};
  const AttentionInputs in{heads_of(query), heads_of(key), heads_of(value), heads_of(mask)};
  AttentionInputs grads{heads_of(query_grad), heads_of(key_grad), heads_of(value_grad), {}};
  // The mask's gradient is summed in dense memory of the wide dtype.
  std::optional<Stack> mask_stack;
  if (mask_grad && mask_grad->size() > 0) {
    mask_stack = Stack(*mask_grad);
    const Stack sums = dense_wide_stack(*mask_stack, nullptr);
    grads.mask = heads_of(mask_grad->shape(), {sums.strides[0], mask_grad->rank()});
  }
  const auto job = [=, pulls = heads_of(out_grad)](Buffer q, Buffer k, Buffer v, Buffer m,
                                                   Buffer dy, Buffer dq, Buffer dk, Buffer dv,
                                                   Buffer dm) {
    std::vector<char> memory(mask_stack ? dm.size * size_of(wide(dtype)) : 0);
    const Buffer sums = mask_stack ? Buffer{memory.data(), wide(dtype), dm.size} : Buffer{};
    // With no rows and no keys, the other dims may be too large to loop over.
    if (spec.has_rows() || spec.keys > 0) {
      differentiate_by_rows(spec, with_data(in, q, k, v, m), pulls.at(dy),
                            with_data(grads, dq, dk, dv, sums));
    }
    if (mask_stack) copy_stack(mask_stack->at(dm), dense_wide_stack(*mask_stack, sums.data));
  };
  launch(context,
         {input(query), input(key), input(value), input(mask), input(out_grad), results[0],
          results[1], results[2], results[3]},
         job);
}

}  // namespace

void register_attention(Plugin& plugin) {
  const KernelOptions strided = KernelOptions().strided();
  plugin.kernel<attention, FloatTypes>("attention", strided);
  plugin.kernel<attention_grad, FloatTypes>("attention_grad", strided);
}

}  // namespace pd::plugins::host
