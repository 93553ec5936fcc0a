// The ops that add or remove elements at the edges of a tensor.
#include <numeric>

#include "ops/table.hpp"
#include "ops/windows.hpp"

namespace pd::onnx {
namespace {

// Sums of such counts and a dim cannot overflow.
constexpr int64_t kMostPadding = int64_t{1} << 60;

// What is left of a tensor after its negative pads, and what the others then add to it.
struct Cropped {
  Value kept;
  Dims paddings;  // as `pad_nd` takes them, and none is negative
  Dims padded_shape;

  bool grows() const { return kept.shape() != Shape(padded_shape); }
};

// `pads` has a count for the start of each of `axes`, and then one for the end of each.
Cropped crop_for(const Value& x, const Dims& axes, const Dims& pads) {
  require(pads.size() == 2 * axes.size(), "there are ", pads.size(), " pads for ", axes.size(),
          " axes");
  Cropped result{x, Dims(2 * x.rank()), x.shape().to_vector()};
  std::vector<bool> is_named(x.rank());
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t axis = checked_axis(axes[i], x.rank());
    require(!is_named[axis], "the axis ", axis, " is named twice");
    is_named[axis] = true;
    const int64_t size = x.dim(axis), before = pads[i], after = pads[axes.size() + i];
    require(std::min(before, after) >= -kMostPadding &&
                std::max({before, after, size}) <= kMostPadding && size + before + after >= 0,
            "the pads ", before, " and ", after, " do not fit a dim of ", size);
    const int64_t length = result.padded_shape[axis] = size + before + after;
    const int64_t start = std::clamp<int64_t>(-before, 0, size);
    const int64_t stop = std::clamp(size + after, start, size);
    if (stop - start != size) result.kept = result.kept.slice(axis, start, stop);
    result.paddings[2 * axis] = std::clamp<int64_t>(before, 0, length);
    result.paddings[2 * axis + 1] = length - (stop - start) - result.paddings[2 * axis];
  }
  return result;
}

Dims every_axis_of(const Value& x) {
  Dims axes(x.rank());
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Value padded_with(const Cropped& x, const char* mode, Number value = 0) {
  if (!x.grows()) return x.kept;
  return call("pad_nd", {x.kept}, {{"paddings", x.paddings}, {"mode", mode}, value.named("value")});
}

// For a value that only the device knows.
Value padded_with_tensor(const Cropped& x, const Value& value) {
  Dims before, after;
  for (size_t i = 0; i < x.paddings.size(); ++i)
    (i % 2 == 0 ? before : after).push_back(x.paddings[i]);
  return pad_with_tensor(x.kept, before, after, value.reshape({}));
}

// `pad_nd` goes round at most once, so whole turns are made first, by repeating the tensor.
Value wrapped_around(Cropped x) {
  for (const int64_t axis : every_axis_of(x.kept)) {
    const int64_t size = x.kept.dim(axis);
    int64_t &before = x.paddings[2 * axis], &after = x.paddings[2 * axis + 1];
    if (size == 0 || std::max(before, after) <= size) continue;
    const int64_t turns = 1 + before / size + after / size;
    Dims repeated = x.kept.shape().to_vector(), joined = repeated;
    repeated.insert(repeated.begin() + axis, turns);
    joined[axis] *= turns;
    x.kept = x.kept.unsqueeze(axis).expand(repeated).reshape(joined);
    before %= size;
    after %= size;
  }
  return padded_with(x, "circular");
}

Results pad_edges(const Operands& in) {
  const Dims axes = in[3] ? in.integers(3) : every_axis_of(in[0]);
  const Cropped x = crop_for(in[0], axes, in.integers("pads", 1));
  const std::string mode = in.node.text("mode", "constant");
  if (mode == "wrap") return {wrapped_around(x)};
  if (mode != "constant") return {padded_with(x, mode == "edge" ? "replicate" : "reflect")};
  if (!in[2]) return {padded_with(x, "constant", in.node.real("value", 0))};
  require(in[2].size() == 1, "the value has the shape ", in[2].shape(), "; expected one element");
  const Value known = in.single_constant(2);
  return {known ? padded_with(x, "constant", number_in(known)) : padded_with_tensor(x, in[2])};
}

const char* check_pad_mode(const Node& node) {
  const std::string mode = node.text("mode", "constant");
  const bool is_known = mode == "constant" || mode == "reflect" || mode == "edge" || mode == "wrap";
  return is_known ? nullptr : "its mode is not supported";
}

Results center_crop_pad(const Operands& in) {
  const Dims axes = in.node.has("axes") ? in.node.integers("axes") : every_axis_of(in[0]);
  const Dims sizes = in.integers(1);
  require(sizes.size() == axes.size(), "there are ", sizes.size(), " sizes for ", axes.size(),
          " axes");
  Dims pads(2 * axes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    require(sizes[i] >= 0, "the size ", sizes[i], " is negative");
    const int64_t added = sizes[i] - in[0].dim(checked_axis(axes[i], in[0].rank()));
    pads[i] = added / 2;
    pads[axes.size() + i] = added - pads[i];
  }
  return {padded_with(crop_for(in[0], axes, pads), "constant")};
}

}  // namespace

void add_padding_rows(Table& table) {
  table.add("Pad", 2, pad_edges).reads_on_host({1, 3}).only_if(check_pad_mode).mark(Row::kGrows);
  table.add("CenterCropPad", 18, center_crop_pad).reads_on_host({1}).mark(Row::kGrows);
}

}  // namespace pd::onnx
