// Index arithmetic on row-major shapes.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace check::ops {

using Shape = std::vector<int64_t>;
// Row-major positions of elements.
using Indices = std::vector<int64_t>;

// Returns the product of the dims from `first` on.
int64_t count(const Shape& shape, size_t first = 0);
// A negative axis counts from the end. Rank 0 has the axes 0 and -1.
size_t axis_in(const Shape& shape, int64_t axis);
// Returns `shape` with another size along `axis`. Rank 0 stays as it is.
Shape with_dim(Shape shape, int64_t axis, int64_t size);

Shape coordinates(int64_t index, const Shape& shape);
int64_t index_at(const Shape& coordinates, const Shape& shape);

Shape broadcast(const Shape& a, const Shape& b);
// For each element of `to`, returns the element of `from` that broadcasting puts there.
Indices broadcast_sources(const Shape& from, const Shape& to);
// For each element of `from`, returns the elements of `to` that it is broadcast to, in order.
std::vector<Indices> broadcast_targets(const Shape& from, const Shape& to);
// Returns the lines along `axis`. A line is the elements whose other coordinates are all the same.
std::vector<Indices> lines_along(const Shape& shape, int64_t axis);

// Writes a list as an attribute's text, such as "[2,3]".
std::string text_of(const Shape& list);

}  // namespace check::ops
