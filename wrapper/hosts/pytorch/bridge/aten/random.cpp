// Random numbers, and dropout.
#include <ATen/MemoryOverlap.h>

#include "mapping.hpp"

namespace bridge::draws {
namespace {

using MaybeGenerator = std::optional<at::Generator>;

// The seed for filling `x`. It advances the generator, so a mapping must not decline afterwards.
int64_t seed_for(const Tensor& x, const MaybeGenerator& generator) {
  at::assert_no_internal_overlap(x);
  return next_seed(generator, x.device());
}

// The dtype holds every whole number from the first of the pair to the second.
std::pair<int64_t, int64_t> whole_numbers_of(ScalarType type) {
  if (type == at::kBool || type == at::kByte) return {0, type == at::kBool ? 1 : UINT8_MAX};
  if (at::isFloatingType(type)) {
    const int digits = type == at::kBFloat16 ? 8
                       : type == at::kHalf   ? 11
                       : type == at::kFloat  ? 24
                                             : 53;
    return {-(int64_t{1} << digits), int64_t{1} << digits};
  }
  const int64_t most = INT64_MAX >> (64 - 8 * c10::elementSize(type));
  return {-most - 1, most};
}

void uniform(const Tensor& x, double low, double high, const MaybeGenerator& generator) {
  require_floats({x});
  const double largest = greatest_finite(x.scalar_type());
  require(-largest <= low && low <= high && high <= largest && high - low <= largest);
  builtin("uniform", {}, {x.sizes(), x.scalar_type(), low, high, seed_for(x, generator)}, x);
}

// The op's own mean and std are float32, which is too coarse for float64.
void normal(const Tensor& x, double mean, double deviation, const MaybeGenerator& generator) {
  require_floats({x});
  require(deviation >= 0 && std::isfinite(deviation));
  const Tensor values =
      builtin("gaussian", {}, {x.sizes(), 0.0, 1.0, seed_for(x, generator), wide(x.scalar_type())},
              x.device());
  copy_tensor(x,
              mean == 0 && deviation == 1 ? values : builtin("scale", {values}, {deviation, mean}));
}

void exponential(const Tensor& x, double rate, const MaybeGenerator& generator) {
  require_floats({x});
  require(rate > 0);
  builtin("random_exponential", {}, {x.sizes(), rate, seed_for(x, generator), x.scalar_type()}, x);
}

void bernoulli(const Tensor& x, double chance, const MaybeGenerator& generator) {
  require(chance >= 0 && chance <= 1);
  builtin("random_mask", {}, {x.sizes(), chance, seed_for(x, generator), x.scalar_type()}, x);
}

// `end` is excluded. Without it, the values reach the greatest whole number of the dtype.
void integers(const Tensor& x, int64_t first, std::optional<int64_t> end,
              const MaybeGenerator& generator) {
  const auto [least, most] = whole_numbers_of(x.scalar_type());
  require(first >= least && (end ? first < *end && *end - 1 <= most : first <= most));
  const int64_t last = end ? *end - 1 : most;
  copy_tensor(x, builtin("random_integers", {}, {x.sizes(), first, last, seed_for(x, generator)},
                         x.device()));
}

// The order of random keys, which are so wide that two are hardly ever equal.
void permutation(int64_t count, const MaybeGenerator& generator, const Tensor& out) {
  require(count >= 0 && count - 1 <= whole_numbers_of(out.scalar_type()).second);
  require(out.scalar_type() != at::kBool);
  out.resize_({count});
  const Tensor keys =
      builtin("random_integers", {}, {out.sizes(), INT64_MIN, INT64_MAX, seed_for(out, generator)},
              out.device());
  copy_tensor(out, builtin_all("argsort", {keys})[1]);
}

Tensor dropout_backward(const Tensor& grad, const Tensor& kept, double scale) {
  require_floats({grad});
  require(kept.scalar_type() == at::kBool && kept.sizes() == grad.sizes());
  return builtin("masked_scale", {grad, kept}, {scale});
}

Results dropout(const Tensor& x, double chance, std::optional<bool> train) {
  require_floats({x});
  require(chance >= 0 && chance <= 1);
  if (train == false) return {x, new_tensor(x.device(), at::kBool, x.sizes()).fill_(true)};
  const Tensor kept =
      builtin("random_mask", {}, {x.sizes(), 1 - chance, next_seed({}, x.device())}, x.device());
  return {dropout_backward(x, kept, chance < 1 ? 1 / (1 - chance) : 0), kept};
}

const Family kDraws([] {
  map("uniform_", uniform);
  map("normal_", normal);
  map("exponential_", exponential);
  map("bernoulli_.float", bernoulli);
  map("random_.from", integers);
  map(
      "random_.to", +[](const Tensor& x, int64_t end, const MaybeGenerator& generator) {
        integers(x, 0, end, generator);
      });
  map(
      "random_",
      +[](const Tensor& x, const MaybeGenerator& generator) { integers(x, 0, {}, generator); });
  map("randperm.generator_out", permutation);
  map("native_dropout", dropout, {.layout = Layout::kElementwise});
  map("native_dropout_backward", dropout_backward, {.layout = Layout::kElementwise});
});

}  // namespace
}  // namespace bridge::draws
