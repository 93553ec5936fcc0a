// Random dtypes and elements for the emulated kernels, read and written in exact arithmetic.
#pragma once

#include "unit/strided_case.hpp"

namespace emulation {

// Not a complex number or an 8-bit float, and bool only if it is allowed.
inline const exact::DType& any_real_dtype(strided::Random& random, bool or_bool) {
  for (;;) {
    const exact::DType& type = strided::any_dtype(random);
    if (type.is_integer() || (type.kind == exact::Kind::real && type.size > 1)) return type;
    if (or_bool && type.kind == exact::Kind::boolean) return type;
  }
}

// Elements in a row, between forbidden pages. They start as random bytes.
struct Dense : strided::Array {
  Dense(const exact::DType& dtype, int64_t count, strided::Random& random)
      : Array(dtype, {count}, {1}, random), size(count), before(pages->begin(), pages->end()) {}

  unsigned char* at(int64_t i) const { return data + i * type.size; }
  exact::Real operator[](int64_t i) const { return exact::decode(type, at(i)).real; }
  void set(int64_t i, exact::Real value) const { exact::encode(type, {value}, true, at(i)); }
  pd::plugins::Operand operand() const { return {data, type.id}; }

  bool margins_are_intact() const {
    return std::equal(pages->begin(), data, before.begin()) &&
           std::equal(at(size), pages->end(), before.begin() + (at(size) - pages->begin()));
  }

  int64_t size;
  std::vector<unsigned char> before;
};

}  // namespace emulation
