// What the attributes of attention mean, on every device.
#ifndef PDPLUG_PLUGINS_COMMON_ATTENTION_HPP
#define PDPLUG_PLUGINS_COMMON_ATTENTION_HPP

#include <pdplug/tensor.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string_view>

namespace pd::plugins {

struct AttentionSpec {
  // The factor in the hash that dropout draws from. The op's summary gives the whole rule.
  static constexpr int32_t hash_factor = 739982445;
  static constexpr int hash_rounds = 3;

  AttentionSpec(TensorRef query, TensorRef key, TensorRef value, double given_scale,
                std::string_view causal, double dropout, int32_t seed)
      : batch(query.shape()[0]),
        heads(query.shape()[1]),
        key_heads(key.shape()[1]),
        queries(query.shape()[2]),
        keys(key.shape()[2]),
        size(query.shape()[3]),
        value_size(value.shape()[3]),
        diagonal(causal == "none"       ? keys
                 : causal == "top_left" ? 0
                                        : keys - queries),
        scale(given_scale != 0 ? given_scale : 1 / std::sqrt(static_cast<double>(size))),
        dropout(dropout),
        seed(seed) {}

  bool has_rows() const { return batch > 0 && heads > 0 && queries > 0; }
  // How many query heads share each key head.
  int64_t group() const { return heads / key_heads; }
  // How many keys the causal rule lets a query see.
  int64_t keys_seen_by(int64_t query) const {
    return std::clamp<int64_t>(query + diagonal + 1, 0, keys);
  }
  // Dropout keeps a weight whose draw is at least this.
  int32_t least_kept() const { return static_cast<int32_t>(std::floor(dropout * 0x1p32) - 0x1p31); }

  int64_t batch, heads, key_heads, queries, keys, size, value_size;
  int64_t diagonal;  // query i sees the keys up to i + diagonal
  double scale, dropout;
  int32_t seed;
};

}  // namespace pd::plugins

#endif
