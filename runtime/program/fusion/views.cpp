#include "program/fusion/views.hpp"

namespace pdplug {
namespace {

struct Dim {
  int64_t size;
  int64_t stride;
};

// Where a view's elements are in its storage. The offset and the strides count elements.
struct Geometry {
  explicit Geometry(const Tensor& tensor) : offset(tensor.offset() / tensor.element_size()) {
    dims.reserve(tensor.rank() + 1);
    for (size_t i = 0; i < tensor.rank(); ++i)
      dims.push_back({tensor.dims()[i], tensor.strides()[i]});
  }

  Dim take_last() {
    const Dim last = dims.back();
    dims.pop_back();
    return last;
  }

  // The view of that tensor's storage.
  Tensor on(const Tensor& tensor) const {
    DimArray sizes, strides;
    for (const Dim& dim : dims) sizes.push_back(dim.size), strides.push_back(dim.stride);
    return tensor.with_geometry(sizes, strides.data(), offset * tensor.element_size());
  }

  std::vector<Dim> dims;
  int64_t offset;
};

// A dim of what a call wrote, with its stride there and in the call's source.
struct SharedDim {
  int64_t size;
  int64_t written_stride;
  int64_t source_stride;
  int64_t last_index = 0;  // the greatest that the view reaches
};

// From the greatest stride to the least, with neighbours merged where both tensors allow it.
std::optional<std::vector<SharedDim>> shared_dims(const Geometry& written, const Geometry& source) {
  if (source.dims.size() > written.dims.size()) return std::nullopt;
  const size_t missing = written.dims.size() - source.dims.size();
  std::vector<SharedDim> dims;
  for (size_t i = 0; i < written.dims.size(); ++i) {
    const Dim to = written.dims[i], from = i < missing ? Dim{1, 0} : source.dims[i - missing];
    if (from.size != 1 && from.size != to.size) return std::nullopt;
    if (to.size == 1) continue;
    if (to.stride <= 0) return std::nullopt;
    dims.push_back({to.size, to.stride, from.size == 1 ? 0 : from.stride});
  }
  std::sort(dims.begin(), dims.end(),
            [](const auto& a, const auto& b) { return a.written_stride > b.written_stride; });
  std::vector<SharedDim> merged;
  for (SharedDim dim : dims) {
    if (!merged.empty() && merged.back().written_stride == dim.written_stride * dim.size &&
        merged.back().source_stride == dim.source_stride * dim.size) {
      dim.size *= merged.back().size;
      merged.pop_back();
    }
    merged.push_back(dim);
  }
  return merged;
}

std::optional<Geometry> pull_back(Geometry view, const Geometry& written, const Geometry& source) {
  std::optional<std::vector<SharedDim>> dims = shared_dims(written, source);
  if (!dims) return std::nullopt;
  // Turns a distance in `written`, which the view goes `times` times, into one in `source`.
  bool is_inside = true;
  const auto translate = [&](int64_t distance, int64_t times) {
    int64_t translated = 0;
    for (SharedDim& dim : *dims) {
      const int64_t steps = std::clamp<int64_t>(distance / dim.written_stride, 0, dim.size - 1);
      distance -= steps * dim.written_stride;
      translated += steps * dim.source_stride;
      is_inside &= (dim.last_index += steps * times) < dim.size;
    }
    is_inside &= distance == 0;
    return translated;
  };
  view.offset = source.offset + translate(view.offset - written.offset, 1);
  for (Dim& dim : view.dims) dim.stride = dim.size == 1 ? 0 : translate(dim.stride, dim.size - 1);
  return is_inside ? std::optional(view) : std::nullopt;
}

// Pulls back where the rows start, and then adds the last `kept` dims of `source`.
std::optional<Geometry> pull_back_row_starts(const Tensor& view, const Tensor& written,
                                             const Tensor& source, size_t kept) {
  if (view.rank() < kept || written.rank() < kept || source.rank() < kept) return std::nullopt;
  Geometry seen(view), to(written), from(source);
  const Dim seen_row = seen.take_last(), written_row = to.take_last();
  // A row of one element may be broadcast.
  const bool is_whole_row = written_row.size == 1 ? has_uniform_rows(view)
                                                  : seen_row.size == written_row.size &&
                                                        seen_row.stride == written_row.stride;
  if (!is_whole_row) return std::nullopt;
  const std::vector<Dim> tail(from.dims.end() - static_cast<ptrdiff_t>(kept), from.dims.end());
  from.dims.resize(from.dims.size() - kept);
  if (kept == 2) from.dims.push_back({1, 0});
  std::optional<Geometry> starts = pull_back(seen, to, from);
  if (!starts || (kept == 2 && starts->take_last().stride != 0)) return std::nullopt;
  starts->dims.insert(starts->dims.end(), tail.begin(), tail.end());
  return starts;
}

std::optional<Tensor> view_on(const Tensor& tensor, const std::optional<Geometry>& geometry) {
  return geometry ? std::optional(geometry->on(tensor)) : std::nullopt;
}

}  // namespace

std::optional<Tensor> pull_back(const Tensor& view, const Tensor& written, const Tensor& source) {
  if (is_same_view(view, written) && equal(source.dims(), view.dims())) return source;
  return view_on(source, pull_back(Geometry(view), Geometry(written), Geometry(source)));
}

std::optional<Tensor> pull_back_rows(const Tensor& view, const Tensor& written,
                                     const Tensor& source) {
  return view_on(source, pull_back_row_starts(view, written, source, 1));
}

std::optional<Tensor> pull_back_matrices(const Tensor& view, const Tensor& written,
                                         const Tensor& source) {
  return view_on(source, pull_back_row_starts(view, written, source, 2));
}

std::optional<Tensor> reshaped(const Tensor& tensor, Dims dims) {
  const auto row_major = [&](Dims sizes) {
    return Geometry(Tensor(tensor.dtype(), sizes, nullptr, tensor.numel(), {}, 0));
  };
  return view_on(tensor, pull_back(row_major(dims), row_major(tensor.dims()), Geometry(tensor)));
}

bool has_uniform_rows(const Tensor& tensor) {
  const size_t rank = tensor.rank();
  return rank == 0 || tensor.dims()[rank - 1] == 1 || tensor.strides()[rank - 1] == 0;
}

bool is_broadcast(const Tensor& tensor) {
  for (size_t i = 0; i < tensor.rank(); ++i) {
    if (tensor.dims()[i] > 1 && tensor.strides()[i] == 0) return true;
  }
  return false;
}

Tensor transposed(const Tensor& tensor) {
  Geometry view(tensor);
  std::swap(view.dims.end()[-1], view.dims.end()[-2]);
  return view.on(tensor);
}

Tensor half_of(const Tensor& whole, int half) {
  Geometry view(whole);
  Dim& row = view.dims.back();
  row.size /= 2;
  view.offset += half * row.size * row.stride;
  return view.on(whole);
}

std::optional<Tensor> whole_of(const Tensor& part, int half) {
  if (part.rank() == 0) return std::nullopt;
  Geometry view(part);
  Dim& row = view.dims.back();
  if (row.size == 1) row.stride = 1;  // such a dim's own stride means nothing
  if (row.stride <= 0) return std::nullopt;
  const int64_t distance = row.size * row.stride;
  const Extent span = span_in_storage(part);
  const int64_t room = half == 0 ? part.storage()->bytes - span.end : span.begin;
  if (room < distance * part.element_size()) return std::nullopt;
  view.offset -= half * distance;
  row.size *= 2;
  return view.on(part);
}

Tensor heads_in_runs(const Tensor& tensor, int64_t run) {
  Geometry view(tensor);
  const Dim heads = view.dims.end()[-3];
  view.dims.end()[-3].size = run;
  view.dims.insert(view.dims.end() - 3, {heads.size / run, heads.stride * run});
  return view.on(tensor);
}

Tensor first_of_each_run(const Tensor& runs) {
  Geometry view(runs);
  view.dims.erase(view.dims.end() - 3);
  return view.on(runs);
}

Tensor compacted(const Tensor& tensor) {
  Geometry view(tensor);
  for (size_t i = 0; i + 1 < view.dims.size(); ++i) {
    if (view.dims[i].stride == 0) view.dims[i].size = 1;
  }
  while (view.dims.size() > 1 && view.dims[0].size == 1) view.dims.erase(view.dims.begin());
  return view.on(tensor);
}

}  // namespace pdplug
