// concat, as one job however many parts there are.
#include <cstring>
#include <vector>

#include "common/axes.hpp"
#include "cpu/engine.hpp"
#include "cpu/ops/launch.hpp"
#include "cpu/ops/ops.hpp"

namespace pd::plugins::host {
namespace {

// Its arguments are the output, and then the parts that are not empty.
struct ConcatJob {
  // Below this size, a part that is one run of bytes does not repay the engine's planning.
  static constexpr size_t kSmallBytes = 16 * 1024;

  size_t rank = 0;
  size_t axis = 0;
  // The output's dims and strides, and then each part's length along the axis and its strides.
  std::vector<int64_t> geometry;

  void run(const Argument* arguments) const {
    const int64_t* next = geometry.data();
    Loop<2> rest;
    rest.rank = static_cast<int>(rank);
    rest.operands[0] = {arguments->buffer.data, arguments->buffer.dtype};
    std::copy_n(next, rank, rest.dims);
    std::copy_n(next + rank, rank, rest.strides[0]);
    for (next += 2 * rank; next != geometry.data() + geometry.size(); next += rank + 1) {
      const Buffer& part = (++arguments)->buffer;
      rest.dims[axis] = *next;
      rest.operands[1] = {part.data, part.dtype};
      std::copy_n(next + 1, rank, rest.strides[1]);
      Loop<2> loop = rest;
      simplify(loop);
      const size_t bytes = part.size * size_of(part.dtype);
      if (bytes <= kSmallBytes && loop.rank == 1 && loop.strides[0][0] == 1 &&
          loop.strides[1][0] == 1 && part.dtype == loop.operands[0].dtype) {
        std::memcpy(loop.operands[0].data, loop.operands[1].data, bytes);
      } else {
        copy(loop);
      }
      advance(rest, 0, axis, *next);
    }
  }
};

}  // namespace

void concat_at_once(Context context, Span<TensorRef> x, Scalar axis, TensorMut out) {
  std::vector<Argument> arguments;
  arguments.reserve(x.size() + 1);
  arguments.push_back(output(context, out, x[0].dtype()));
  if (out.size() == 0) return;
  ConcatJob job{out.rank(), axis_index(axis.to<int64_t>(), out.rank()), {}};
  const auto append = [&](Shape values) {
    job.geometry.insert(job.geometry.end(), values.begin(), values.end());
  };
  job.geometry.reserve((x.size() + 2) * (job.rank + 1));
  append(out.shape());
  append(out.strides());
  for (const TensorRef& part : x) {
    if (part.size() == 0) continue;
    arguments.push_back(input(part));
    job.geometry.push_back(part.shape()[job.axis]);
    append(part.strides());
  }
  submit(context, {arguments, &job,
                   [](const void* self, const Argument* resolved) {
                     static_cast<const ConcatJob*>(self)->run(resolved);
                   },
                   [](const void* self) -> void* {
                     return new ConcatJob(*static_cast<const ConcatJob*>(self));
                   },
                   [](void* self) { delete static_cast<ConcatJob*>(self); }});
}

}  // namespace pd::plugins::host
