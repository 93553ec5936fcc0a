// Joining, padding and reordering, and tensors that are made from their positions.
#include <ATen/ScalarOps.h>

#include "indexing.hpp"

namespace bridge::indexing {
namespace {

Tensor new_in_format(const Call& call, ScalarType type, IntArrayRef sizes, bool channels_last) {
  if (!channels_last) return new_tensor(call.device, type, sizes);
  return new_tensor(call.device, type, sizes,
                    sizes.size() == 4 ? c10::get_channels_last_strides_2d(sizes)
                                      : c10::get_channels_last_strides_3d(sizes));
}

// The tensor of out= if it fits, or else a new one.
Tensor result_tensor(const Call& call, ScalarType type, IntArrayRef sizes, bool channels_last) {
  const Tensor out = call.out_for(type, sizes);
  return out.defined() ? out : new_in_format(call, type, sizes, channels_last);
}

Tensor cat(const Call& call, const IValue& list, int64_t dim) {
  const Values tensors = list.toListRef();
  require(!tensors.empty());
  // An empty vector may stand beside tensors of any shape.
  const auto is_skipped = [](const Tensor& part) { return part.dim() == 1 && part.numel() == 0; };
  ScalarType type = tensors[0].toTensor().scalar_type();
  bool channels_last = true;
  Dims sizes;
  int64_t length = 0;
  for (const IValue& value : tensors) {
    const Tensor& part = value.toTensor();
    if (part.scalar_type() != type) type = c10::promoteTypes(type, part.scalar_type());
    channels_last = channels_last && is_channels_last(part);
    if (is_skipped(part)) continue;
    if (sizes.empty()) {
      dim = axis_of(part, dim);
      sizes.assign(part.sizes().begin(), part.sizes().end());
    }
    require(part.dim() == std::ssize(sizes));
    length += sizes[dim] = part.size(dim);
    require(part.sizes() == sizes);
  }
  if (sizes.empty()) return new_tensor(call.device, type, {0});
  sizes[dim] = length;

  // A call reads each tensor's description several times, so a long list goes in batches that stay
  // in the cache. Those write to a new tensor, since that of out= may be among the later parts.
  constexpr size_t kBatch = 256;
  const bool is_one_batch = tensors.size() <= kBatch;
  Tensor result = is_one_batch ? result_tensor(call, type, sizes, channels_last)
                               : new_in_format(call, type, sizes, channels_last);
  std::vector<Tensor> parts;
  int64_t start = 0;
  for (size_t first = 0; first < tensors.size(); first += kBatch, parts.clear()) {
    int64_t end = start;
    for (const IValue& value : tensors.slice(first, std::min(kBatch, tensors.size() - first))) {
      if (!is_skipped(value.toTensor()))
        end += parts.emplace_back(converted(value.toTensor(), type)).size(dim);
    }
    if (end > start)
      builtin("concat", {parts}, {dim}, is_one_batch ? result : result.slice(dim, start, end));
    start = end;
  }
  return result;
}

template <bool kIsLower>
Tensor triangle(const Call& call, const Tensor& x, int64_t diagonal) {
  require(x.dim() >= 2);
  diagonal = std::clamp(diagonal, -x.size(-2), x.size(-1));
  require(std::abs(diagonal) <= INT32_MAX);
  return builtin(kIsLower ? "tril" : "triu", {x}, {diagonal},
                 call.out_for(x.scalar_type(), x.sizes()));
}

template <bool kIsLower>
Tensor triangle_indices(const Call& call, int64_t rows, int64_t columns, int64_t diagonal,
                        std::optional<ScalarType> type) {
  require(rows >= 0 && columns >= 0);
  const Tensor ones = scalar_on(call.device, at::kBool, true).expand({rows, columns});
  const Tensor found = builtin("nonzero", {triangle<kIsLower>(call, ones, diagonal)});
  return converted(found.t(), type.value_or(at::kLong));
}

Tensor flip(const Tensor& x, IntArrayRef dims) {
  Dims axes;
  for (const int64_t dim : dims) {
    const int64_t axis = axis_of(with_a_dim(x), dim);
    require(std::find(axes.begin(), axes.end(), axis) == axes.end());
    axes.push_back(axis);
  }
  return builtin("flip", {x}, {axes});
}

// The CPU's result comes from `cat`, and so keeps channels last.
Tensor roll(const Call& call, const Tensor& x, IntArrayRef shifts, IntArrayRef dims) {
  require(shifts.size() == std::max<size_t>(dims.size(), 1));
  for (const int64_t dim : dims) axis_of(x, dim);
  return builtin(
      "roll", {x}, {shifts, dims},
      result_tensor(call, x.scalar_type(), x.sizes(), !dims.empty() && is_channels_last(x)));
}

Tensor pixel_unshuffle(const Tensor& x, int64_t factor) {
  require(x.dim() >= 3 && factor > 0);
  require(x.size(-2) % factor == 0 && x.size(-1) % factor == 0);
  const Tensor blocks =
      x.unflatten(-1, {x.size(-1) / factor, factor}).unflatten(-3, {x.size(-2) / factor, factor});
  return in_format(blocks.movedim({-3, -1}, {-4, -3}).flatten(-5, -3), is_channels_last(x));
}

// PyTorch lists the paddings from the last dim, and the op from the first.
struct Paddings {
  Paddings(const Tensor& x, IntArrayRef given) : all(2 * x.dim(), 0), sizes(x.sizes()) {
    require(given.size() % 2 == 0 && given.size() <= all.size());
    for (size_t i = 0; i < given.size(); ++i) {
      const size_t dim = sizes.size() - 1 - i / 2;
      require(std::abs(given[i]) <= INT32_MAX);
      sizes[dim] += all[2 * dim + i % 2] = given[i];
    }
  }

  Dims all;
  Dims sizes;  // of the result
};

// PyTorch's own composite serves other values, since it checks that they fit the dtype.
Tensor constant_pad(const Call& call, const Tensor& x, IntArrayRef given, const Scalar& value) {
  const Paddings paddings(x, given);
  require(value.toDouble() == 0 && !given.empty() && std::ranges::min(given) >= 0 &&
          std::ranges::max(given) > 0);
  return builtin("pad_nd", {x}, {paddings.all, "constant", value},
                 result_tensor(call, x.scalar_type(), paddings.sizes, is_channels_last(x)));
}

// Checks a padding of the last `count` dims that repeats elements of `x`.
Paddings edge_paddings(const Tensor& x, IntArrayRef given, int64_t count, bool reflects) {
  require(std::ssize(given) == 2 * count && (x.dim() == count + 1 || x.dim() == count + 2));
  require(x.scalar_type() != at::kBool);
  Paddings paddings(x, given);
  for (int64_t d = x.dim() - count - 1; d < x.dim(); ++d) {
    require(x.size(d) > 0 && paddings.sizes[d] > 0);
    require(!reflects || std::max(paddings.all[2 * d], paddings.all[2 * d + 1]) < x.size(d));
  }
  return paddings;
}

void map_edge_padding(const std::string& name, int64_t count, const char* mode) {
  const bool reflects = std::string_view(mode) == "reflect";
  const auto result_like = [count](const Call& call, const Tensor& x, IntArrayRef sizes) {
    return result_tensor(call, x.scalar_type(), sizes, x.dim() == count + 2 && is_channels_last(x));
  };
  const auto forward = [=](Call& call) {
    const Tensor& x = call[0].toTensor();
    const Paddings paddings = edge_paddings(x, call[1].toDimVector(), count, reflects);
    call.give(builtin("pad_nd", {x}, {paddings.all, mode}, result_like(call, x, paddings.sizes)));
  };
  const auto backward = [=](Call& call) {
    const Tensor& grad = call[0].toTensor();
    const Tensor& x = call[1].toTensor();
    require_floats({x, grad});
    const Paddings paddings = edge_paddings(x, call[2].toDimVector(), count, reflects);
    require(grad.sizes() == paddings.sizes);
    call.give(
        builtin("pad_nd_grad", {x, grad}, {paddings.all, mode}, result_like(call, x, x.sizes())));
  };
  map_boxed(name, forward, kOwnLayout);
  map_boxed(name + "_backward", backward, kOwnLayout);
}

void arange(const Call& call, const Scalar& start, const Scalar& end, const Scalar& step,
            const Tensor& out) {
  bool is_whole = true;
  for (const Scalar& number : {start, end, step}) {
    require(!number.isBoolean() && std::isfinite(number.toDouble()));
    is_whole = is_whole && number.isIntegral(false);
  }
  const double steps = (end.toDouble() - start.toDouble()) / step.toDouble();
  require(steps >= 0 && steps < 0x1p62 && out.numel() == 0);
  require(out.is_floating_point() || (is_whole && out.scalar_type() != at::kBool));
  // Without an output the op gives int64 or float32, which are the kernels that most devices have.
  const Tensor values =
      is_whole || out.scalar_type() != at::kDouble
          ? builtin("arange", {}, {start, end, step}, call.device)
          : builtin("scale", {converted(positions(call, std::ceil(steps)), at::kDouble)},
                    {step, start});
  // torch.arange passes a new, empty tensor, which can take the values' memory.
  if (values.dtype() == out.dtype() && out.storage().nbytes() == 0 &&
      out.storage().use_count() == 1) {
    out.set_(values);
  } else {
    copy_tensor(out.resize_(values.sizes()), values);
  }
}

// As in PyTorch, each half is counted from its own end, so that both ends are exact.
void linspace(const Call& call, const Scalar& start, const Scalar& end, int64_t steps,
              const Tensor& out) {
  require(steps >= 0 && out.scalar_type() != at::kBool);
  const auto rounded = [&](const Scalar& bound) {
    return at::detail::scalar_tensor_static(bound, out.scalar_type(), at::kCPU).item().toDouble();
  };
  const double first = rounded(start);
  const double last = rounded(end);
  if (out.numel() != steps) out.resize_({steps});
  if (steps <= 1) return fill_tensor(out, start);
  const double step = (last - first) / static_cast<double>(steps - 1);
  const ScalarType type = out.is_floating_point() ? wide(out.scalar_type()) : at::kDouble;
  const auto half = [&](int64_t from, int64_t to, double origin) {
    const Tensor counts = builtin("arange", {}, {from, to, 1}, call.device);
    return builtin("scale", {converted(counts, type)}, {step, origin});
  };
  const Results halves{half(0, steps / 2, first), half(steps / 2 + 1 - steps, 1, last)};
  copy_tensor(out, reshaped(builtin("concat", {halves}), out.sizes()));
}

// `eye.out` has no argument for the columns.
void eye(const Call& call, int64_t rows) {
  const int64_t columns = call[1].isTensor() ? rows : call[1].toInt();
  const Tensor& out = call.arguments.back().toTensor();
  require(rows >= 0 && columns >= 0);
  fill_tensor(out.resize_({rows, columns}), 0);
  fill_tensor(out.diagonal(), 1);
}

const Family kShapes([] {
  map("cat", cat, kOwnLayout);
  map("tril", triangle<true>);
  map("triu", triangle<false>);
  map("tril_indices", triangle_indices<true>);
  map("triu_indices", triangle_indices<false>);
  map("flip", flip, {.layout = Layout::kElementwise});
  map("roll", roll, kOwnLayout);
  map("pixel_unshuffle", pixel_unshuffle, kOwnLayout);
  map("constant_pad_nd", constant_pad, {.layout = Layout::kAsReturned, .or_composite = true});
  for (const int64_t count : {1, 2, 3}) {
    map_edge_padding(c10::str("reflection_pad", count, "d"), count, "reflect");
    map_edge_padding(c10::str("replication_pad", count, "d"), count, "replicate");
  }
  map("arange.start_out", arange);
  map("linspace.out", linspace);
  map("eye.out eye.m_out", eye);
});

}  // namespace
}  // namespace bridge::indexing
