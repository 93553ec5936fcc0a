#include "ops/definition.hpp"

namespace pdplug {

void describe_like(Tensor& out, const Tensor& model, PD_DataType dtype, Dims dims) {
  out.describe(dtype, dims);
  out.set_layout(model.layout());
}

size_t checked_axis(const char* attribute, int64_t axis, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  if (axis < -count || axis >= count) {
    fail(PD_ERROR_OUT_OF_RANGE, "attribute ", quote(attribute), " has the axis ", axis,
         ", but input 'x' has rank ", rank);
  }
  return static_cast<size_t>(axis < 0 ? axis + count : axis);
}

void check_same_dtype(const Tensor& x, const Tensor& y) {
  if (x.dtype() == y.dtype()) return;
  fail(PD_ERROR_WRONG_TYPE, "input 'y' is ", y.dtype(), ", but 'x' is ", x.dtype(),
       "; cast one of them first");
}

// An unknown dim against a known one above 1 must turn out equal to it, or 1.
DimArray broadcast_dims(Dims x, Dims y, size_t kept) {
  const size_t rank = std::max({x.size(), y.size(), kept});
  DimArray dims(rank - kept);
  for (size_t back = kept + 1; back <= rank; ++back) {
    const int64_t a = back <= x.size() ? x[x.size() - back] : 1;
    const int64_t b = back <= y.size() ? y[y.size() - back] : 1;
    if (!may_agree(a, b) && a != 1 && b != 1) {
      fail(PD_ERROR_INVALID_ARGUMENT, "the shapes of 'x', ", x, ", and of 'y', ", y,
           ", do not broadcast");
    }
    dims[rank - back] = a == 1 || (a == -1 && b != 1) ? b : a;
  }
  return dims;
}

const std::vector<const Schema*>& builtin_schemas() {
  static const auto* const schemas = [] {
    auto list = std::make_unique<std::vector<const Schema*>>();
    for (const Span<const Definition> group : {basic_ops(), layer_ops()}) {
      for (const Definition& op : group)
        list->push_back(new Schema(Signature::parse(op.signature), op.infer, op.flags));
    }
    return list.release();
  }();
  return *schemas;
}

}  // namespace pdplug
