// An empty tensor's other dims may multiply to almost 2^63 bytes. A kernel that counts through them
// never ends, and one that scales them overflows, which the run under UBSan reports.
#include "support/support.hpp"

using namespace support;

namespace {

constexpr int64_t kVastDim = (int64_t{1} << 60) - 1;

// With the 0 in each place, and the vast dim in each other.
const Longs kVastShapes[] = {{0, kVastDim, 2}, {0, 2, kVastDim}, {kVastDim, 0, 2},
                             {2, 0, kVastDim}, {kVastDim, 2, 0}, {2, kVastDim, 0}};

Tensor unfilled(pd::Shape shape) { return {pd::Place::host(), PD_DTYPE_FLOAT32, shape}; }

}  // namespace

TEST_CASE("batch_norm and its gradient finish on an empty tensor with a vast dim") {
  for (const Longs& shape : kVastShapes) {
    if (shape[1] == kVastDim) continue;  // each channel has a mean
    const Tensor x = unfilled(shape);
    const Tensor ones = filled(1, {shape[1]});
    Tensor out, x_grad, bias_grad;
    pd::call_into("batch_norm", {x, ones, ones, ones, ones}, {{"is_test", true}},
                  {out, nullptr, nullptr, nullptr, nullptr, nullptr});
    pd::call_into("batch_norm_grad", {x, ones, ones, nullptr, nullptr, ones, ones, nullptr, x}, {},
                  {x_grad, nullptr, bias_grad});
    CHECK(dims(out) == shape);
    CHECK(dims(x_grad) == shape);
    CHECK(values(bias_grad) == Floats(shape[1], 0));
  }
}

TEST_CASE("cross entropy finishes on an empty tensor with a vast dim") {
  for (const Longs& shape : kVastShapes) {
    if (shape[1] == 0) continue;  // each sample has a loss
    const Tensor x = unfilled(shape);
    Tensor softmax, loss;
    pd::call_into("cross_entropy_with_softmax", {x, x}, {{"soft_label", true}, {"axis", 1}},
                  {softmax, loss});
    CHECK(dims(softmax) == shape);
    CHECK(dims(loss) == Longs{shape[0], 1, shape[2]});
  }
}

TEST_CASE("layer_norm_grad finishes on no rows of a vast length") {
  const Tensor x = unfilled({0, kVastDim});
  const Tensor none = unfilled({0});
  Tensor x_grad;
  pd::call_into("layer_norm_grad", {x, nullptr, nullptr, none, none, x}, {},
                {x_grad, nullptr, nullptr});
  CHECK(dims(x_grad) == Longs{0, kVastDim});
}
