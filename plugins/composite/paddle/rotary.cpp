// The rotary embedding of queries, keys and values, and its gradient.
#include <cmath>

#include "composite/paddle/definitions.hpp"

namespace pd::composite::paddle {
namespace {

// Paddle's tables have an entry for each element of a pair, and the two may differ. The built-in op
// has one for the pair, so it runs once for each element.
class Rotation {
 public:
  // `q` is [batch, length, heads, size], or with `time_major` has its first two dims swapped.
  Rotation(const Value& q, const MaybeIn& sin, const MaybeIn& cos, const MaybeIn& position_ids,
           bool interleaved, bool time_major, float base)
      : interleaved_(interleaved), time_major_(time_major) {
    require(q.rank() == 4 && q.dim(3) % 2 == 0, "q must have 4 dims, the last even, not ",
            q.shape());
    const Value like = batch_first(q);
    if (sin && cos) {
      const Value sines = table(*sin, position_ids, like),
                  cosines = table(*cos, position_ids, like);
      for (int64_t i = 0; i < 2; ++i) {
        sines_[i] = side(sines, i);
        cosines_[i] = side(cosines, i);
      }
      return;
    }
    const DataType dtype = wide(q.dtype());
    const double step = -2 * std::log(static_cast<double>(base)) / static_cast<double>(q.dim(3));
    const Value rates = exp(arange(q.place(), q.dim(3) / 2).to(dtype) * step);
    const Value angles = arange(q.place(), like.dim(1)).to(dtype).unsqueeze(1).unsqueeze(1) * rates;
    sines_[0] = composite::sin(angles);
    cosines_[0] = composite::cos(angles);
  }

  // Makes this the rotation that gives the gradient.
  void transpose() {
    if (sines_[1]) std::swap(sines_[0], sines_[1]);
    for (Value& sines : sines_) {
      if (sines) sines = -sines;
    }
  }

  // Paddle wants an output even for an input that is left out.
  void apply(const Value& x, const Value& out) const {
    if (!x || !out || out.size() == 0) return store(out, 0);
    const Value source = batch_first(x), result = batch_first(out);
    const Attr order("interleaved", interleaved_);
    call_into("rotary_embedding", {source, cosines_[0], sines_[0]}, {order}, {result});
    if (!sines_[1]) return;
    store(side(result, 1),
          side(call("rotary_embedding", {source, cosines_[1], sines_[1]}, {order}), 1));
  }

 private:
  Value batch_first(const Value& x) const { return time_major_ ? x.transpose(0, 1) : x; }

  // The first or the second element of each pair.
  Value side(const Value& x, int64_t which) const {
    const int64_t size = x.dim(-1);
    return interleaved_ ? x.slice(-1, which, size, 2)
                        : x.slice(-1, which * size / 2, (which + 1) * size / 2);
  }

  // The rows for the positions of `like`, as [batch or 1, length, 1, size].
  static Value table(const Value& given, const MaybeIn& position_ids, const Value& like) {
    const int64_t size = like.dim(3), length = like.dim(1);
    const bool is_batched = given.rank() == 4 && given.dim(0) != 1;
    require(
        (given.rank() == 2 || (given.rank() == 4 && given.dim(2) == 1)) && given.dim(-1) == size,
        "sin and cos must be [length, ", size, "] or [1, length, 1, ", size, "], not ",
        given.shape());
    const int64_t rows = given.dim(given.rank() == 2 ? 0 : 1);
    if (position_ids) {
      require(!is_batched, "with position_ids, the batch shares sin and cos");
      const Value chosen = call("embedding", {position_ids, given.reshape({rows, size})});
      return chosen.unsqueeze(2).to(wide(like.dtype()));
    }
    require(rows >= length, "sin and cos have ", rows, " rows for ", length, " positions");
    return given.reshape({is_batched ? given.dim(0) : 1, rows, 1, size})
        .slice(1, 0, length)
        .to(wide(like.dtype()));
  }

  bool interleaved_, time_major_;
  Value sines_[2], cosines_[2];  // the second of each is absent if the first serves both
};

void fused_rotary(Context context, TensorRef q, MaybeIn k, MaybeIn v, MaybeIn sin, MaybeIn cos,
                  MaybeIn position_ids, bool use_neox_rotary_style, bool time_major, float base,
                  TensorMut out_q, MaybeOut out_k, MaybeOut out_v) {
  const Rotation rotation(q, sin, cos, position_ids, use_neox_rotary_style, time_major, base);
  rotation.apply(q, allocated(context, out_q));
  rotation.apply(k, allocated(context, out_k));
  rotation.apply(v, allocated(context, out_v));
}

void fused_rotary_grad(Context context, MaybeIn sin, MaybeIn cos, MaybeIn position_ids,
                       TensorRef out_q_grad, MaybeIn out_k_grad, MaybeIn out_v_grad,
                       bool use_neox_rotary_style, bool time_major, float base, MaybeOut q_grad,
                       MaybeOut k_grad, MaybeOut v_grad) {
  Rotation rotation(out_q_grad, sin, cos, position_ids, use_neox_rotary_style, time_major, base);
  rotation.transpose();
  rotation.apply(out_q_grad, allocated(context, q_grad));
  rotation.apply(out_k_grad, allocated(context, k_grad));
  rotation.apply(out_v_grad, allocated(context, v_grad));
}

}  // namespace

void define_rotary(Plugin& plugin) {
  const std::string tables = "Tensor? sin, Tensor? cos, Tensor? position_ids, ";
  const std::string attrs = "bool use_neox_rotary_style, bool time_major, float rotary_emb_base)";
  const std::string needs =
      "rotary_embedding:key embedding:key embedding arange:int64 multiply exp sin cos";
  define<fused_rotary, Floats>(plugin,
                               "fused_rotary_position_embedding(Tensor q, Tensor? k, Tensor? v, " +
                                   tables + attrs +
                                   " -> (Tensor out_q, Tensor? out_k, Tensor? out_v)",
                               needs);
  define<fused_rotary_grad, Floats>(
      plugin,
      "fused_rotary_position_embedding_grad(" + tables +
          "Tensor out_q_grad, Tensor? out_k_grad, Tensor? out_v_grad, " + attrs +
          " -> (Tensor? q_grad, Tensor? k_grad, Tensor? v_grad)",
      needs);
}

}  // namespace pd::composite::paddle
