// at::add_out on one element, at its best: in inference mode, into an output made beforehand.
#include <ATen/ops/add.h>
#include <ATen/ops/from_blob.h>
#include <c10/core/InferenceMode.h>

// The loop is here, so that ATen is called directly.
extern "C" [[gnu::visibility("default")]] void aten_add(float* x, float* y, float* out, int calls) {
  const c10::InferenceMode mode;
  const at::Tensor left = at::from_blob(x, {1});
  const at::Tensor right = at::from_blob(y, {1});
  at::Tensor result = at::from_blob(out, {1});
  for (int i = 0; i < calls; ++i) at::add_out(result, left, right);
}
