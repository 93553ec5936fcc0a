#include "cpu/gemm.hpp"

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <optional>

#include "cpu/gemm_loops.hpp"
#include "cpu/kernels.hpp"
#include "cpu/long_sum.hpp"
#include "cpu/thread_pool.hpp"

namespace pd::plugins::host {
namespace {

int threads_worth(double cost, int limit) {
  constexpr double min_cost_per_thread = 256 * 1024;
  return static_cast<int>(std::clamp<double>(cost / min_cost_per_thread, 1, limit));
}

// parallel_for by index.
void run_tasks(int64_t count, int threads, const std::function<void(int64_t)>& body) {
  // A higher limit lets the pool cut finer pieces; it never gives more than thread_count().
  parallel_for(count, threads == thread_count() ? count : threads, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) body(i);
  });
}

constexpr int64_t round_up(int64_t size, int64_t unit) { return pieces_of(size, unit) * unit; }

// Uninitialised memory that starts on a cache line.
template <class T>
class Scratch {
 public:
  explicit Scratch(int64_t count) : memory_(new T[count + cache_line / sizeof(T)]) {}
  T* data() const {
    return memory_.get() + -reinterpret_cast<uintptr_t>(memory_.get()) % cache_line / sizeof(T);
  }

 private:
  std::unique_ptr<T[]> memory_;
};

// The part of a product that some of its depth contributes. Each task computes a block of the
// output. It packs as much of `b` as stays in the L2 cache, and passes its rows of `a` over that.
template <class T>
class BlockedProduct {
 public:
  BlockedProduct(const Product& product, Interval depth, const BlockWriter* write_b)
      : p_(product),
        depth_(depth),
        write_b_(write_b),
        kernels_(std::get<GemmKernels<T>>(gemm_kernels(default_target()))) {}

  void run(int threads) const {
    const bool b_is_dense = p_.b.row_stride == 1 || p_.b.col_stride == 1;
    if (p_.m == 1 && (write_b_ || b_is_dense)) {
      const Cuts cols = cut_columns(write_b_ ? max_block_cols : max_single_row_cols, threads);
      return run_tasks(cols.count(), threads, [&](int64_t index) { single_row(cols[index]); });
    }
    // Tasks with the same columns each pack them, so only a narrow product is divided by rows.
    const int across_threads =
        p_.n >= std::min(p_.m, max_block_cols / 2 * threads)
            ? static_cast<int>(std::min<int64_t>(threads, pieces_of(p_.n, kernels_.tile_cols)))
            : 1;
    const bool rows_are_dense =
        !write_b_ && p_.a.col_stride == 1 && p_.b.col_stride == 1 && p_.out.col_stride == 1;
    if (rows_are_dense && p_.m <= max_few_rows && across_threads == threads &&
        p_.n >= kernels_.tile_cols) {
      const Cuts cols = cut_columns(max_single_row_cols, threads);
      return run_tasks(cols.count(), threads, [&](int64_t index) { few_rows(cols[index]); });
    }
    const Cuts cols = cut_columns(write_b_ ? max_written_cols : max_block_cols, across_threads);
    const int64_t across = cols.count();
    const int64_t parts_down = pieces_of(threads, across_threads);
    const int64_t height = round_up(pieces_of(p_.m, parts_down), gemm_tile_rows);
    run_tasks(across * pieces_of(p_.m, height), threads, [&](int64_t index) {
      block(piece(index / across, height, p_.m), cols[index % across]);
    });
  }

 private:
  static constexpr int64_t max_packed = 256 * 1024 / sizeof(T);
  static constexpr int64_t max_block_cols = 256;
  // A BlockWriter is at its best with a deep block, which must then be narrow.
  static constexpr int64_t max_written_cols = 128;
  static constexpr int64_t max_few_rows = 256;
  static constexpr int64_t max_single_row_cols = 4096;
  // How many rows of `a` or of the output are copied at a time, if they are not dense.
  static constexpr int64_t copied_rows = 8 * gemm_tile_rows;
  // How many rows of `b` are read side by side. A BlockWriter makes as many for a single row.
  static constexpr int64_t strip_rows = 16;

  static Interval piece(int64_t index, int64_t size, int64_t end) {
    return {index * size, std::min((index + 1) * size, end)};
  }

  // The columns in equal shares for the threads, and each share in blocks.
  struct Cuts {
    int64_t cols, share, width;

    int64_t count() const {
      return cols / share * pieces_of(share, width) + pieces_of(cols % share, width);
    }
    Interval operator[](int64_t index) const {
      const int64_t start = index / pieces_of(share, width) * share;
      const Interval part =
          piece(index % pieces_of(share, width), width, std::min(share, cols - start));
      return {start + part.begin, start + part.end};
    }
  };

  // A share has whole vectors, and a block has whole tiles, of at most `limit` columns.
  Cuts cut_columns(int64_t limit, int threads) const {
    const int64_t share = round_up(pieces_of(p_.n, threads), kernels_.lanes);
    return {p_.n, share, round_up(pieces_of(share, pieces_of(share, limit)), kernels_.tile_cols)};
  }

  // Calls visit(part) for parts of `whole` that have at most `size` elements.
  template <class Visit>
  static void for_each_part(Interval whole, int64_t size, const Visit& visit) {
    for (int64_t begin = whole.begin; begin < whole.end; begin += size)
      visit(Interval{begin, std::min(begin + size, whole.end)});
  }

  // Gives some of the matrix as dense rows: where it lies if it can, or else copied to `spare`.
  static DenseRows<T> dense(Matrix matrix, Interval rows, Interval cols, T* spare, bool copies) {
    const Matrix part = matrix.from<T>(rows.begin, cols.begin);
    if (part.col_stride == 1) return {static_cast<T*>(part.data), part.row_stride};
    if (copies) copy_matrix({spare, cols.size(), 1}, part, rows.size(), cols.size(), sizeof(T));
    return {spare, cols.size()};
  }

  // At most `strip_rows` rows of `b`, which are dense or come from the BlockWriter.
  DenseRows<const T> strip_of_b(Interval rows, Interval cols, T* spare) const {
    if (!write_b_) return {&p_.b.at<T>(rows.begin, cols.begin), p_.b.row_stride};
    (*write_b_)({spare, max_block_cols, 1}, rows, cols);
    return {spare, max_block_cols};
  }

  void pack(Panels<T> panels, Interval depth, Interval cols) const {
    const int64_t width = kernels_.tile_cols;
    if (!write_b_ && p_.b.col_stride == 1) {
      return for_each_part(depth, strip_rows, [&](Interval rows) {
        kernels_.pack({panels.data + (rows.begin - depth.begin) * width, panels.pitch},
                      strip_of_b(rows, cols, nullptr), rows.size(), cols.size());
      });
    }
    for_each_part(cols, width, [&](Interval part) {
      T* panel = panels[(part.begin - cols.begin) / width];
      if (write_b_) return (*write_b_)({panel, width, 1}, depth, part);
      if (part.size() % kernels_.lanes != 0) std::fill_n(panel, depth.size() * width, T{0});
      copy_matrix({panel, width, 1}, p_.b.from<T>(depth.begin, part.begin), depth.size(),
                  part.size(), sizeof(T));
    });
  }

  void block(Interval rows, Interval cols) const {
    const int64_t panel_count = pieces_of(cols.size(), kernels_.tile_cols);
    const int64_t limit = std::min(max_packed_depth, max_packed / panel_count / kernels_.tile_cols);
    const int64_t step =
        round_up(pieces_of(depth_.size(), pieces_of(depth_.size(), limit)), kernels_.lanes);
    // The extra row keeps the panels from starting in the same cache set.
    const int64_t pitch = (step + 1) * kernels_.tile_cols;
    const int64_t a_size = p_.a.col_stride == 1 ? 0 : copied_rows * step;
    const int64_t out_size = p_.out.col_stride == 1 ? 0 : copied_rows * cols.size();
    const Scratch<T> scratch(panel_count * pitch + a_size + out_size);
    T* const spare_a = scratch.data() + panel_count * pitch;
    T* const spare_out = spare_a + a_size;

    for_each_part(depth_, step, [&](Interval depth) {
      const bool add = p_.accumulate || depth.begin > depth_.begin;
      pack({scratch.data(), pitch}, depth, cols);
      for_each_part(rows, a_size + out_size > 0 ? copied_rows : rows.size(), [&](Interval part) {
        const std::optional<Finish> finish = finish_after(depth, part.begin, cols.begin);
        const DenseRows<T> a = dense(p_.a, part, depth, spare_a, true);
        const DenseRows<T> out = dense(p_.out, part, cols, spare_out, add);
        kernels_.multiply(out, {a.data, a.pitch}, {scratch.data(), pitch}, part.size(), cols.size(),
                          depth.size(), add, finish ? &*finish : nullptr);
        if (out_size > 0) write_back(part, cols, spare_out);
      });
    });
  }

  // With few rows, reading `b` from memory takes about as long as the arithmetic. So the two must
  // overlap: each block of `b` is fetched while the one before it is multiplied.
  void few_rows(Interval cols) const {
    const int64_t step = max_unpacked_depth;
    const int64_t blocks = pieces_of(cols.size(), max_block_cols);
    const int64_t width = round_up(pieces_of(cols.size(), blocks), kernels_.tile_cols);
    Prefetcher next;
    const auto fetch = [&](int64_t row, int64_t col) {
      if (col >= cols.end) return next.stop();
      next.start({reinterpret_cast<char*>(&p_.b.at<T>(row, col)), p_.b.row_stride, 1},
                 std::min(step, depth_.end - row), std::min(width, cols.end - col), sizeof(T));
    };
    fetch(depth_.begin, cols.begin);
    next.advance(step * width);
    for_each_part(cols, width, [&](Interval part) {
      for_each_part(depth_, step, [&](Interval depth) {
        depth.end < depth_.end ? fetch(depth.end, part.begin) : fetch(depth_.begin, part.end);
        const std::optional<Finish> finish = finish_after(depth, 0, part.begin);
        kernels_.multiply_unpacked({&p_.out.at<T>(0, part.begin), p_.out.row_stride},
                                   {&p_.a.at<T>(0, depth.begin), p_.a.row_stride},
                                   {&p_.b.at<T>(depth.begin, part.begin), p_.b.row_stride}, p_.m,
                                   part.size(), depth.size(),
                                   p_.accumulate || depth.begin > depth_.begin,
                                   finish ? &*finish : nullptr, next);
      });
    });
  }

  // The finish for the output from (row, col) on, if `depth` completes its sums.
  std::optional<Finish> finish_after(Interval depth, int64_t row, int64_t col) const {
    if (!p_.finish || depth.end < depth_.end) return std::nullopt;
    return p_.finish->from(row, col);
  }

  void write_back(Interval rows, Interval cols, T* copy) const {
    copy_matrix(p_.out.from<T>(rows.begin, cols.begin), {copy, cols.size(), 1}, rows.size(),
                cols.size(), sizeof(T));
  }

  // Each element of `b` is used once, so packing it would only add work.
  void single_row(Interval cols) const {
    constexpr int64_t max_depth = 4 * max_packed_depth;
    T spare_a[max_depth];
    T spare_out[max_single_row_cols];
    alignas(cache_line) T spare_b[strip_rows * max_block_cols];
    T* const sums = dense(p_.out, {0, 1}, cols, spare_out, p_.accumulate).data;
    if (!p_.accumulate) std::fill_n(sums, cols.size(), T{0});
    const bool by_rows = write_b_ || (p_.b.col_stride == 1 && p_.n > 1) || p_.b.row_stride != 1;
    for_each_part(depth_, write_b_ ? strip_rows : max_depth, [&](Interval depth) {
      const T* a = dense(p_.a, {0, 1}, depth, spare_a, true).data;
      if (by_rows) {
        kernels_.add_scaled_rows(sums, a, strip_of_b(depth, cols, spare_b), depth.size(),
                                 cols.size());
      } else {
        kernels_.add_dots(sums, a, {&p_.b.at<T>(depth.begin, cols.begin), p_.b.col_stride},
                          depth.size(), cols.size());
      }
    });
    if (sums == spare_out) write_back({0, 1}, cols, spare_out);
    if (p_.finish) kernels_.apply(p_.finish->from(0, cols.begin), {sums, 0}, 1, cols.size());
  }

  const Product& p_;
  Interval depth_;
  const BlockWriter* write_b_;  // null if `b` is in memory
  const GemmKernels<T>& kernels_;
};

void multiply_floats(const Product& whole, const BlockWriter* write_b, int threads) {
  // A product of several rows already sums its depth in blocks, so it can take more.
  const int64_t max_depth = (whole.m == 1 ? 1 : 16) * max_float_terms;
  const auto write_sum = [&](Matrix out, Interval depth) {
    Product part = whole;
    part.out = out;
    if (depth.size() < whole.k) part.finish = nullptr;
    part.accumulate = whole.accumulate && depth.begin == 0;
    BlockedProduct<float>(part, depth, write_b).run(threads);
  };
  sum_in_halves(whole.out, whole.m, whole.n, {0, whole.k}, max_depth, write_sum);
  if (whole.finish && whole.k > max_depth) apply_finish(*whole.finish, whole.out, whole.m, whole.n);
}

void multiply(const Product& p, const BlockWriter* write_b, int threads) {
  threads = threads_worth(p.cost(), threads);
  switch (p.dtype) {
    case PD_DTYPE_FLOAT32:
      return multiply_floats(p, write_b, threads);
    case PD_DTYPE_FLOAT64:
      return BlockedProduct<double>(p, {0, p.k}, write_b).run(threads);
    case PD_DTYPE_INT32:
      return BlockedProduct<uint32_t>(p, {0, p.k}, write_b).run(threads);
    default:
      return BlockedProduct<uint64_t>(p, {0, p.k}, write_b).run(threads);
  }
}

}  // namespace

void copy_matrix(Matrix to, Matrix from, int64_t rows, int64_t cols, int64_t size) {
  const auto tile = [](Matrix matrix) {
    return Tile{static_cast<char*>(matrix.data), matrix.row_stride, matrix.col_stride};
  };
  move_kernels(default_target()).for_size(size)(tile(to), tile(from), rows, cols);
}

void apply_finish(const Finish& finish, Matrix out, int64_t rows, int64_t cols) {
  std::get<GemmKernels<float>>(gemm_kernels(default_target()))
      .apply(finish, {static_cast<float*>(out.data), out.row_stride}, rows, cols);
}

// The loops want the output's rows to be dense, and a vector to be a row.
void gemm(const Product& p, int threads) {
  const bool by_columns =
      p.m > 1 && (p.n == 1 || std::abs(p.out.row_stride) < std::abs(p.out.col_stride));
  if (!by_columns) return multiply(p, nullptr, threads);
  multiply(p.transposed(), nullptr, threads);
  if (p.finish) apply_finish(*p.finish, p.out, p.m, p.n);
}

void gemm(const Product& product, const BlockWriter& write_b, int threads) {
  multiply(product, &write_b, threads);
}

void for_each_task(int64_t count, double cost_each, const std::function<void(int64_t, int)>& body) {
  const int across = threads_worth(static_cast<double>(count) * cost_each, thread_count());
  const bool shares_evenly = count % across == 0 || count >= 4 * across;
  if (shares_evenly || threads_worth(cost_each, across) < across / 2 + 1)
    return run_tasks(count, across, [&](int64_t index) { body(index, 1); });
  for (int64_t index = 0; index < count; ++index) body(index, across);
}

void for_each_serial_task(int64_t count, double cost_each,
                          const std::function<void(int64_t)>& body) {
  run_tasks(count, threads_worth(static_cast<double>(count) * cost_each, thread_count()), body);
}

}  // namespace pd::plugins::host
