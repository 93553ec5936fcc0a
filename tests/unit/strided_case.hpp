// Strided operands between unmapped pages, and a naive loop that says what the engine must write.
#ifndef PDPLUG_TESTS_UNIT_STRIDED_CASE_HPP
#define PDPLUG_TESTS_UNIT_STRIDED_CASE_HPP

#include <sys/mman.h>
#include <unistd.h>

#include <memory>
#include <numeric>
#include <random>
#include <stdexcept>
#include <vector>

#include "common/loop.hpp"
#include "ops/exact_cast.hpp"

namespace strided {

using Longs = std::vector<int64_t>;
using Random = std::mt19937_64;

// Zeroed pages that take memory only once touched, with a forbidden page on each side.
class Pages {
 public:
  explicit Pages(int64_t bytes) : size_((bytes + page_ - 1) / page_ * page_) {
    void* mapped = mmap(nullptr, size_ + 2 * page_, PROT_NONE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped == MAP_FAILED) throw std::runtime_error("mmap failed");
    begin_ = static_cast<unsigned char*>(mapped) + page_;
    if (mprotect(begin_, size_, PROT_READ | PROT_WRITE) != 0) {
      throw std::runtime_error("mprotect failed");
    }
  }
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages() { munmap(begin_ - page_, size_ + 2 * page_); }

  unsigned char* begin() const { return begin_; }
  unsigned char* end() const { return begin_ + size_; }

 private:
  int64_t page_ = sysconf(_SC_PAGESIZE);
  int64_t size_;
  unsigned char* begin_;
};

// Random bytes, placed against one forbidden page or the other, or at the least alignment allowed.
struct Array {
  Array(const exact::DType& dtype, const Longs& dims, const Longs& steps, Random& random)
      : type(dtype), strides(steps) {
    int64_t below = 0, span = type.size;
    for (size_t d = 0; d < dims.size(); ++d) {
      const int64_t reach = (dims[d] - 1) * std::abs(strides[d]) * type.size;
      span += reach;
      below += strides[d] < 0 ? reach : 0;
    }
    pages = std::make_shared<Pages>(span + 128);
    for (unsigned char* at = pages->begin(); at != pages->end(); at += sizeof(uint64_t)) {
      const uint64_t bits = random();
      std::memcpy(at, &bits, sizeof bits);
    }
    unsigned char* const places[] = {pages->begin(), pages->end() - span,
                                     pages->begin() + (1 + random() % 15) * type.part_size()};
    data = places[random() % 3] + below;
  }

  exact::DType type;
  Longs strides;
  std::shared_ptr<Pages> pages;
  unsigned char* data;
};

inline Longs random_dims(Random& random, int64_t max_elements) {
  Longs dims(1 + random() % 6);
  for (int64_t& dim : dims) {
    const int64_t limits[] = {4, 4, 20, 150, 700, max_elements};
    dim = 1 + random() % std::min(max_elements, limits[random() % 6]);
    max_elements /= dim;
  }
  std::shuffle(dims.begin(), dims.end(), random);
  return dims;
}

// Dense in some order of the dims, then perhaps with gaps, reversals and broadcasts.
inline Longs random_strides(Random& random, const Longs& dims, bool is_input) {
  std::vector<size_t> order(dims.size());
  std::iota(order.rbegin(), order.rend(), 0);
  if (random() % 2) std::shuffle(order.begin(), order.end(), random);
  Longs strides(dims.size());
  int64_t stride = random() % 4 == 0 ? 2 + (random() % 4 == 0) : 1;
  for (const size_t d : order) {
    if (is_input && random() % 8 == 0) continue;
    strides[d] = random() % 8 == 0 ? -stride : stride;
    stride = stride * dims[d] + (random() % 6 == 0 ? 1 + random() % 3 : 0);
  }
  return strides;
}

inline const exact::DType& any_dtype(Random& random) {
  return exact::dtypes[random() % std::size(exact::dtypes)];
}

inline Array random_array(Random& random, const exact::DType& type, const Longs& dims,
                          bool is_input) {
  return {type, dims, random_strides(random, dims, is_input), random};
}

// Calls visit(elements) with each operand's element, in the plainest order.
template <int N, class Visit>
void for_each_element(const Longs& dims, const Array* arrays, const Visit& visit) {
  Longs index(dims.size());
  unsigned char* elements[N];
  for (int k = 0; k < N; ++k) elements[k] = arrays[k].data;
  for (int d = 0; d >= 0;) {
    visit(elements);
    for (d = static_cast<int>(dims.size()) - 1; d >= 0; --d) {
      const int64_t step = index[d] + 1 < dims[d] ? 1 : -index[d];
      index[d] += step;
      for (int k = 0; k < N; ++k) elements[k] += step * arrays[k].strides[d] * arrays[k].type.size;
      if (step == 1) break;
    }
  }
}

// Whether run(loop, variant) writes what compute(result, elements) does for every element, and
// leaves every other byte of the output's pages alone, for each of `variants`.
template <int N, class Variants, class Run, class Compute>
bool matches(const Longs& dims, const Array (&arrays)[N], const Variants& variants, const Run& run,
             const Compute& compute) {
  const Array& out = arrays[0];
  unsigned char* const base = out.pages->begin();
  const std::vector<unsigned char> before(base, out.pages->end());
  std::vector<unsigned char> expected = before;
  for_each_element<N>(dims, arrays,
                      [&](unsigned char** at) { compute(&expected[at[0] - base], at); });

  pd::plugins::Loop<N> loop;
  loop.rank = static_cast<int>(dims.size());
  std::copy(dims.begin(), dims.end(), loop.dims);
  for (int k = 0; k < N; ++k) {
    loop.operands[k] = {arrays[k].data, arrays[k].type.id};
    std::copy(arrays[k].strides.begin(), arrays[k].strides.end(), loop.strides[k]);
  }
  simplify(loop);

  // Only a copy within one dtype must keep a NaN's payload.
  const bool payloads_may_differ = N == 3 || arrays[1].type.id != out.type.id;
  for (const auto& variant : variants) {
    std::memcpy(base, before.data(), before.size());
    run(loop, variant);
    if (std::memcmp(base, expected.data(), expected.size()) == 0) continue;
    if (!payloads_may_differ) return false;
    for_each_element<1>(dims, arrays, [&](unsigned char** at) {
      const unsigned char* wanted = &expected[at[0] - base];
      if (exact::same(out.type, at[0], wanted)) std::memcpy(at[0], wanted, out.type.size);
    });
    if (std::memcmp(base, expected.data(), expected.size()) != 0) return false;
  }
  return true;
}

}  // namespace strided

#endif
