#include "cpu/gemm.hpp"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <stdexcept>

#include "cpu/gemm_loops.hpp"
#include "cpu/long_sum.hpp"
#include "cpu/onednn/onednn.hpp"
#include "cpu/thread_pool.hpp"

namespace pd::plugins::host {
namespace {

// A packed block of `a` stays in the L2 cache, and one panel of `b` in the L1.
constexpr int64_t block_rows = 24 * gemm_tile_rows;
constexpr int64_t block_cols = 512;
constexpr int64_t block_depth = 256;

int threads_worth(double cost, int limit) {
  constexpr double min_cost_per_thread = 256 * 1024;
  return static_cast<int>(std::clamp<double>(cost / min_cost_per_thread, 1, limit));
}

// parallel_for by index, for a body that may throw. It keeps no exception_ptr, which would corrupt
// the heap in a host that uses libc++.
void run_tasks(int64_t count, int threads, const std::function<void(int64_t)>& body) {
  std::atomic<bool> out_of_memory{false};
  std::atomic<bool> failed{false};
  char reason[256] = {};
  // A higher limit lets the pool cut finer pieces; it never gives more than thread_count().
  parallel_for(count, threads == thread_count() ? count : threads, [&](int64_t begin, int64_t end) {
    try {
      for (int64_t i = begin; i < end; ++i) body(i);
    } catch (const std::bad_alloc&) {
      out_of_memory = true;
    } catch (const std::exception& error) {
      if (!failed.exchange(true)) std::snprintf(reason, sizeof reason, "%s", error.what());
    }
  });
  if (out_of_memory) throw std::bad_alloc();
  if (failed) throw std::runtime_error(reason);
}

template <class T>
class PortableProduct {
 public:
  explicit PortableProduct(const Product& product)
      : p_(product), kernels_(std::get<GemmKernels<T>>(gemm_kernels(default_target()))) {}

  void run(int threads) {
    if (p_.n == 1) p_ = p_.transposed();
    const bool has_dense_lines = p_.b.row_stride == 1 || p_.b.col_stride == 1;
    const int64_t down = pieces_of(p_.m, block_rows);
    // Narrower blocks, if there would be too few for the threads.
    const int64_t share = pieces_of(p_.n, pieces_of(threads, down));
    const int64_t width =
        std::min(block_cols, pieces_of(share, kernels_.tile_cols) * kernels_.tile_cols);
    run_tasks(down * pieces_of(p_.n, width), threads, [&](int64_t index) {
      const int64_t row = index % down * block_rows;
      const int64_t col = index / down * width;
      const int64_t cols = std::min(width, p_.n - col);
      if (p_.m == 1 && has_dense_lines) return single_row(col, cols);
      block(row, std::min(block_rows, p_.m - row), col, cols);
    });
  }

 private:
  // Copies `from`, which is [depth, count], as dense [depth, width] panels, padded with zeros.
  static void pack(T* to, Matrix from, int64_t depth, int64_t count, int64_t width) {
    for (int64_t first = 0; first < count; first += width) {
      const int64_t used = std::min(width, count - first);
      if (used < width) std::fill_n(to, depth * width, T{0});
      for (int64_t p = 0; p < depth; ++p, to += width) {
        const T* line = &from.at<T>(p, first);
        for (int64_t j = 0; j < used; ++j) to[j] = line[j * from.col_stride];
      }
    }
  }

  // Puts a line of sums into the output. `done` is the depth that it has had already.
  void store(int64_t row, int64_t col, const T* sums, int64_t count, int64_t done) const {
    T* out = &p_.out.at<T>(row, col);
    const int64_t step = p_.out.col_stride;
    const bool add = p_.accumulate || done > 0;
    for (int64_t j = 0; j < count; ++j) out[j * step] = add ? out[j * step] + sums[j] : sums[j];
  }

  void block(int64_t row, int64_t rows, int64_t col, int64_t cols) const {
    const int64_t width = kernels_.tile_cols;
    const int64_t max_depth = std::min(block_depth, p_.k);
    const std::unique_ptr<T[]> a(new T[(rows + gemm_tile_rows) * max_depth]);
    const std::unique_ptr<T[]> b(new T[(cols + width) * max_depth]);
    T tile[gemm_tile_rows * max_gemm_tile_bytes / sizeof(T)];
    for (int64_t done = 0; done < p_.k; done += block_depth) {
      const int64_t depth = std::min(block_depth, p_.k - done);
      pack(a.get(), p_.a.from<T>(row, done).transposed(), depth, rows, gemm_tile_rows);
      pack(b.get(), p_.b.from<T>(done, col), depth, cols, width);
      for (int64_t j = 0; j < cols; j += width) {
        for (int64_t i = 0; i < rows; i += gemm_tile_rows) {
          kernels_.tile(tile, &a[i * depth], &b[j * depth], depth);
          for (int64_t line = 0; line < std::min(gemm_tile_rows, rows - i); ++line)
            store(row + i + line, col + j, tile + line * width, std::min(width, cols - j), done);
        }
      }
    }
  }

  // Each element of `b` is used once, so packing it would only add work.
  void single_row(int64_t col, int64_t cols) const {
    constexpr int64_t max_depth = 4 * block_depth;
    T a[max_depth];
    T sums[block_cols];
    for (int64_t done = 0; done < p_.k; done += max_depth) {
      const int64_t depth = std::min(max_depth, p_.k - done);
      for (int64_t p = 0; p < depth; ++p) a[p] = p_.a.at<T>(0, done + p);
      if (p_.b.row_stride == 1) {
        for (int64_t j = 0; j < cols; ++j)
          sums[j] = kernels_.dot(a, &p_.b.at<T>(done, col + j), depth);
      } else {
        std::fill_n(sums, cols, T{0});
        for (int64_t p = 0; p < depth; ++p)
          kernels_.add_scaled(sums, a[p], &p_.b.at<T>(done + p, col), cols);
      }
      store(0, col, sums, cols, done);
    }
  }

  Product p_;
  const GemmKernels<T>& kernels_;
};

void multiply_floats(const Product& p, int threads) {
  if (!onednn::gemm(p, threads)) PortableProduct<float>(p).run(threads);
}

// For a product of moderate size, oneDNN reads `b` where it lies. Rows that are a multiple of 2 KiB
// apart then fall in the same few cache sets, which can halve the speed, so it gets copied panels.
constexpr int64_t panel_cols = 144;

bool needs_panels(const Product& p, int threads) {
  return p.b.col_stride == 1 && p.b.row_stride % 512 == 0 && p.m >= 16 && p.m <= 512 && p.k >= 64 &&
         p.n > panel_cols * threads && onednn::is_available();
}

void multiply_by_panels(const Product& p, int threads) {
  run_tasks(pieces_of(p.n, panel_cols), threads, [&](int64_t index) {
    const int64_t col = index * panel_cols;
    const int64_t cols = std::min(panel_cols, p.n - col);
    const std::unique_ptr<float[]> panel(new float[block_depth * panel_cols]);
    for (int64_t done = 0; done < p.k; done += block_depth) {
      const int64_t depth = std::min(block_depth, p.k - done);
      for (int64_t i = 0; i < depth; ++i)
        std::copy_n(&p.b.at<float>(done + i, col), cols, &panel[i * panel_cols]);
      multiply_floats(
          {p.dtype, p.m, cols, depth, p.out.from<float>(0, col), p.a.from<float>(0, done),
           Matrix{panel.get(), panel_cols, 1}, p.accumulate || done > 0},
          1);
    }
  });
}

void multiply_long_floats(const Product& whole, int threads) {
  // A product of two matrices already sums its depth in blocks, so it can take more.
  const int64_t max_depth = (whole.m == 1 || whole.n == 1 ? 1 : 16) * max_float_terms;
  const auto multiply = [&](Matrix out, Interval depth) {
    const Product p{whole.dtype,
                    whole.m,
                    whole.n,
                    depth.size(),
                    out,
                    whole.a.from<float>(0, depth.begin),
                    whole.b.from<float>(depth.begin, 0),
                    whole.accumulate && depth.begin == 0};
    const int used = threads_worth(p.cost(), threads);
    needs_panels(p, used) ? multiply_by_panels(p, used) : multiply_floats(p, used);
  };
  sum_in_halves(whole.out, whole.m, whole.n, {0, whole.k}, max_depth, multiply);
}

}  // namespace

void gemm(const Product& product, int threads) {
  const bool by_columns = std::abs(product.out.row_stride) < std::abs(product.out.col_stride);
  const Product p = by_columns ? product.transposed() : product;
  threads = threads_worth(p.cost(), threads);
  switch (p.dtype) {
    case PD_DTYPE_FLOAT32:
      return multiply_long_floats(p, threads);
    case PD_DTYPE_FLOAT64:
      return PortableProduct<double>(p).run(threads);
    case PD_DTYPE_INT32:
      return PortableProduct<uint32_t>(p).run(threads);
    default:
      return PortableProduct<uint64_t>(p).run(threads);
  }
}

void for_each_task(int64_t count, double cost_each, const std::function<void(int64_t, int)>& body) {
  const int across = threads_worth(static_cast<double>(count) * cost_each, thread_count());
  const bool shares_evenly = count % across == 0 || count >= 4 * across;
  if (shares_evenly || threads_worth(cost_each, across) < across / 2 + 1)
    return run_tasks(count, across, [&](int64_t index) { body(index, 1); });
  for (int64_t index = 0; index < count; ++index) body(index, across);
}

}  // namespace pd::plugins::host
