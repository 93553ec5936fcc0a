// The ops that pad, roll or reverse a tensor.
#include "ops/builtin/row.hpp"

namespace pdplug {
namespace {

// Checks the arguments that pad_nd and its gradient share, and returns pad_nd's output shape.
DimArray padded_dims(const OpArguments& op) {
  enum Mode : size_t { kConstant, kReflect, kReplicate, kCircular };
  const Input x = op.input(0);
  const Attribute paddings = op.attr(0);
  const size_t mode = op.attr(1).one_of({"constant", "reflect", "replicate", "circular"});
  if (paddings.size() != 2 * x.rank())
    paddings.refuse("has ", paddings.size(), " values; expected two for each dim of 'x'");
  const auto sides = op.attrs()[0].items<int64_t>();
  DimArray dims = concat_dims(x.dims());
  for (size_t d = 0; d < x.rank(); ++d) {
    const int64_t size = x.dim(d);
    if (size < 0) continue;
    const int64_t before = sides[2 * d];
    const int64_t after = sides[2 * d + 1];
    constexpr int64_t kHuge = int64_t{1} << 60;
    int64_t most = mode == kConstant || (mode == kReplicate && size > 0) ? kHuge : size;
    if (mode == kReflect && size > 0) --most;
    if (std::max(before, after) > most || std::min(before, after) < -kHuge || size > kHuge ||
        size + before + after < 0) {
      paddings.refuse("has ", before, " and ", after, " for dim ", d, " of 'x', whose size is ",
                      size, "; in this mode each may be at most ", most,
                      ", and they may not remove more than there is");
    }
    dims[d] = size + before + after;
  }
  return dims;
}

void describe_pad(const OpArguments& op) {
  op.describe(0, op.input(0), op.input(0).dtype(), padded_dims(op));
}

void describe_pad_grad(const OpArguments& op) {
  const Input x = op.input(0).require_dtype(op.dtypes());
  op.input(1).require_dtype_of(x).require_shape(padded_dims(op));
  op.describe_like(0, x);
}

void describe_roll(const OpArguments& op) {
  const Input x = op.input(0);
  const DimArray axes = op.attr(1).integers();
  for (const int64_t axis : Dims(axes)) op.attr(1).axis_index(axis, x, x.axis_count());
  if (op.attr(0).size() != std::max<size_t>(axes.size(), 1))
    op.attr(0).refuse("has ", op.attr(0).size(), " values, but 'axis' has ", axes.size());
  op.describe_like(0, x);
}

void describe_flip(const OpArguments& op) {
  op.attr(0).axes_of(op.input(0), op.input(0).axis_count());
  op.describe_like(0, op.input(0));
}

constexpr OpRow kPaddingOps[] = {
    {kSince1_1, kTransformers, kComposite, "flip(Tensor x, int[] axis) -> (Tensor out)",
     "`x` reversed along those axes.", infer<kAllDtypes, describe_flip>,
     Samples{"x=[2,3,4] axis=[0,-1]", "x=[2048,1024] axis=[1]"}},
    {kSince1_1, kTransformers, kComposite,
     "roll(Tensor x, IntArray shifts, int64[] axis = []) -> (Tensor out)",
     "`x` moved along each axis by its shift. What passes the end comes back at the start. With no "
     "axes, one shift moves the elements in row-major order.",
     infer<kAllDtypes, describe_roll>,
     Samples{"x=[3,4] shifts=[1,-1] axis=[0,1]", "x=[2048,1024] shifts=[3] axis=[1]"}},
    {kSince1_1, kConvolutions, kComposite,
     "pad_nd(Tensor x, int64[] paddings, str mode = \"constant\", Scalar value = 0) -> (Tensor "
     "out)",
     "`x` with elements added before and after each dim. `paddings` has those two counts for each "
     "dim, from the first; a negative one then removes elements. \"constant\" adds `value`, "
     "\"reflect\" mirrors `x` about its edge, \"replicate\" repeats the edge, and \"circular\" "
     "goes "
     "on from the other end.",
     infer<kAllDtypes, describe_pad>,
     Samples{"x=[3,4] paddings=[1,0,2,3] mode=reflect; x=[3,4] paddings=[0,1,-1,2]",
             "x=[32,256,256] paddings=[0,0,1,1,1,1]"}},
    {kSince1_1, kTorchTraining, kComposite,
     "pad_nd_grad(Tensor x, Tensor out_grad, int64[] paddings, str mode = \"constant\") "
     "-> (Tensor x_grad)",
     "The gradient of `pad_nd`. The data of `x` is not read.", infer<kFloats, describe_pad_grad>,
     Samples{"x=[3,4] out_grad=[4,9] paddings=[1,0,2,3] mode=reflect",
             "x=[32,256,256] out_grad=[32,258,258] paddings=[0,0,1,1,1,1] mode=reflect"}},
};

}  // namespace

OpRows padding_ops() { return rows_of(kPaddingOps); }

}  // namespace pdplug
