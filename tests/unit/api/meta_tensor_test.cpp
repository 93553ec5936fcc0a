// Meta tensors, and what inference may do with them.
#include "support/support.hpp"

using namespace support;

namespace {

struct Meta {
  Meta() = default;
  Meta(PD_DataType dtype, pd::Shape shape) { pd::MetaMut(handle).set(dtype, shape); }
  Meta(const Meta&) = delete;
  ~Meta() { PD_DeleteMetaTensor(handle); }
  Longs dims() const { return pd::Shape(pd::MetaRef(handle).shape()).to_vector(); }

  PD_MetaTensor* handle = PD_NewMetaTensor();
};

void infer(const char* op, const std::vector<PD_MetaTensor*>& inputs, pd::Span<pd::Attr> attrs,
           const Meta& out) {
  checked(PD_InferOp, op, inputs.data(), inputs.size(), attrs.data(), attrs.size(), &out.handle, 1);
}

}  // namespace

TEST_CASE("a meta tensor's dim and stride above 2^32 survive set and get") {
  constexpr int64_t kBig = (int64_t{1} << 32) + 5;
  const int64_t steps[] = {-kBig * 2, 2};
  const Meta meta(PD_DTYPE_INT8, {3, kBig});
  checked(PD_MetaTensorSetStrides, meta.handle, 2, steps);
  CHECK(checked(PD_MetaTensorGetDim, meta.handle, 1) == kBig);
  CHECK(checked(PD_MetaTensorGetStride, meta.handle, 0) == steps[0]);
  CHECK(checked(PD_MetaTensorGetElementCount, meta.handle) == 3 * kBig);
}

TEST_CASE("a meta tensor may have unknown dims") {
  const Meta meta;
  CHECK_FALSE(checked(PD_MetaTensorIsValid, meta.handle));
  pd::MetaMut(meta.handle).set(PD_DTYPE_BFLOAT16, {2, -1, 3});
  checked(PD_MetaTensorSetDataLayout, meta.handle, PD_LAYOUT_NHWC);
  CHECK(checked(PD_MetaTensorIsValid, meta.handle));
  CHECK(checked(PD_MetaTensorGetPDDataType, meta.handle) == PD_DTYPE_BFLOAT16);
  CHECK(checked(PD_MetaTensorGetDataLayout, meta.handle) == PD_LAYOUT_NHWC);
  CHECK(checked(PD_MetaTensorGetNumStrides, meta.handle) == 3);
  CHECK(checked(PD_MetaTensorGetElementCount, meta.handle) == -1);
  CHECK(checked(PD_MetaTensorGetStride, meta.handle, 0) == -1);
  CHECK(checked(PD_MetaTensorGetStride, meta.handle, 1) == 3);
  CHECK_FAILS(checked(PD_MetaTensorGetDim, meta.handle, 3), OUT_OF_RANGE, "index 3");
  CHECK_FAILS(pd::MetaMut(meta.handle).set(PD_DTYPE_INT8, {-2}), INVALID_ARGUMENT, "negative");
}

TEST_CASE("inference alone describes a result, or leaves it as it was") {
  const Meta x(PD_DTYPE_INT8, {-1, 1, -1, 1});
  const Meta y(PD_DTYPE_INT8, {4, 5, -1});
  const Meta out;
  infer("add", {x.handle, y.handle}, {}, out);
  CHECK(out.dims() == Longs{-1, 4, 5, -1});
  infer("transpose", {y.handle}, {{"perm", {-1, 0, 1}}}, out);
  CHECK(out.dims() == Longs{-1, 4, 5});
  infer("cast", {y.handle}, {{"dtype", "float16"}}, out);
  CHECK(pd::MetaRef(out.handle).dtype() == PD_DTYPE_FLOAT16);

  const Meta other(PD_DTYPE_INT8, {3, 1});
  CHECK_FAILS(infer("add", {y.handle, other.handle}, {}, out), INVALID_ARGUMENT, "op 'add'",
              "do not broadcast");
  CHECK_FAILS(infer("add", {y.handle}, {}, out), WRONG_TYPE, "expected 2 inputs, got 1");
  CHECK_FAILS(infer("add", {y.handle, Meta().handle}, {}, out), WRONG_TYPE, "'y' has no dtype");
  CHECK(out.dims() == Longs{4, 5, -1});
}

TEST_CASE("inference cannot change an op's input") {
  load_c_plugin([](CustomRuntimeParams*) {
    const auto meddle = [](PD_InferMetaContext* context) {
      PD_MetaTensorSetDataType(PD_InferMetaContextOutputAt(context, 0), PD_DTYPE_INT8, nullptr);
      PD_MetaTensorSetDims(PD_InferMetaContextInputAt(context, 0), 0, nullptr, nullptr);
    };
    PD_RegisterOp("meddle(Tensor x) -> (Tensor out)", meddle, 0);
    add_kernel("meddle", {PD_ARG_TYPE_TENSOR}, {}, {PD_ARG_TYPE_TENSOR}, [](PD_KernelContext*) {});
  });
  const Meta x(PD_DTYPE_FLOAT32, {2, -1});
  CHECK_FAILS(infer("meddle", {x.handle}, {}, Meta()), READ_ONLY, "cannot change an op's input");
  CHECK(x.dims() == Longs{2, -1});
  CHECK_FAILS(pd::call("meddle", {counting({2})}), READ_ONLY, "cannot change an op's input");
}
