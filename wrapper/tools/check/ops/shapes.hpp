// Where the elements of a shape lie.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace check::ops {

using Shape = std::vector<int64_t>;
// Row-major positions of elements.
using Indices = std::vector<int64_t>;

// The product of the dims from `first` on.
int64_t count(const Shape& shape, size_t first = 0);
// A negative axis counts from the end. Rank 0 has the axes 0 and -1.
size_t axis_in(const Shape& shape, int64_t axis);
// `shape` with another size along `axis`. Rank 0 stays as it is.
Shape with_dim(Shape shape, int64_t axis, int64_t size);

Shape coordinates(int64_t index, const Shape& shape);
int64_t index_at(const Shape& coordinates, const Shape& shape);

Shape broadcast(const Shape& a, const Shape& b);
// For each element of `to`, the element of `from` that broadcasting puts there.
Indices sources(const Shape& from, const Shape& to);
// The inverse: for each element of `from`, all that it is broadcast to, in order.
std::vector<Indices> groups(const Shape& from, const Shape& to);
// Each run of elements along `axis`.
std::vector<Indices> lines(const Shape& shape, int64_t axis);

// As an attribute is written: "[2,3]".
std::string text_of(const Shape& list);

}  // namespace check::ops
