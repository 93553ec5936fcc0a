// Cuts a copy into tiles whose rows and columns are each a group of dims, found through tables of
// offsets. It serves loops in which no two dims make a good tile.
#ifndef PDPLUG_PLUGINS_CPU_GROUPING_HPP
#define PDPLUG_PLUGINS_CPU_GROUPING_HPP

#include <cstdint>

#include "common/loop.hpp"
#include "cpu/kernels.hpp"

namespace pd::plugins::host {

// Whether a GroupedCopy can run the loop, and should be faster than tiles of two dims.
bool is_better_grouped(const Loop<2>& loop);

// The columns are the last dims, over which the output is dense. The rows are those of the others
// in which the input is closest to dense. The last dim to join each group may be cut.
class GroupedCopy {
 public:
  // The output's last stride must be 1. A null `convert` copies bits. The loop must outlive this.
  GroupedCopy(const Loop<2>& loop, ConvertRow convert, const MoveKernels& moves);

  int64_t tile_count() const { return tile_count_; }
  void run(int64_t begin, int64_t end) const;

 private:
  static constexpr int64_t max_rows = 256;

  struct Group {
    int64_t size = 1;
    int last_dim = -1;
    int64_t per_step = 1;  // elements for each index of `last_dim`
  };

  void choose_groups(int64_t room);
  void join(Group& group, int dim, int64_t limit);
  void list_offsets();
  int64_t size_at(const Group& group, const int64_t* index) const;
  int64_t furthest_col(int64_t cols) const;
  void run_tile(char* out, const char* in, int64_t rows, int64_t cols) const;

  const Loop<2>& loop_;
  const ConvertRow convert_;
  const MoveKernels& moves_;
  const int64_t out_size_;
  const int64_t in_size_;
  Group rows_;
  Group cols_;
  int row_dims_[PD_MAX_RANK];
  int row_dim_count_ = 0;
  int64_t extents_[PD_MAX_RANK];  // of a tile
  int64_t counts_[PD_MAX_RANK];   // tiles along each dim
  int64_t tile_count_ = 1;
  bool rows_adjoin_ = true;  // in the output
  bool streams_ = false;     // whether the output is written past the cache
  const char* input_end_;    // how far a vector load may reach
  // In bytes.
  int64_t out_rows_[max_rows];
  int64_t in_rows_[max_rows];
  int64_t in_cols_[max_listed_cols];
};

}  // namespace pd::plugins::host

#endif
