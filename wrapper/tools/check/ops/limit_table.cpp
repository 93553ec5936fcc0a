#include "ops/limit_table.hpp"

namespace check::ops {
namespace {

constexpr unsigned kFloatsOnly = LimitRow::kFloatsOnly;
constexpr unsigned kLarge = LimitRow::kLarge;
constexpr unsigned kFavoured = LimitRow::kFavoured;

constexpr const char* kMaskedRun = "a long masked run in a row";
constexpr const char* kLongerMaskedRun = "a masked run of thousands in a row";
constexpr const char* kRowLength = "elements in a row";
constexpr const char* kReductions = "sum mean max min vector_norm var_mean";

// A row with an empty `what` is described by its attributes.
std::vector<LimitRow> fixed_rows() {
  return {
      {"softmax log_softmax", kMaskedRun, "[4,130]~"},
      {"softmax log_softmax", "a long masked run in a column", "[130,4]| axis=0"},
      {"softmax log_softmax", kLongerMaskedRun, "[4,8209]~", kLarge},
      {"cross_entropy_with_softmax", kMaskedRun, "[4,130]~ int64[4,1]=129"},
      {"cross_entropy_with_softmax", kLongerMaskedRun, "[1,8209]~ int64[1,1]=8208", kLarge},
      {"attention", kMaskedRun, "[1,1,4,2] [1,1,130,2] [1,1,130,2] [4,130]~"},
      {"attention", "a long run of false in a mask",
       "[1,1,4,2] [1,1,130,2] [1,1,130,2] bool[4,130]~"},
      {"attention", kLongerMaskedRun, "[1,1,4,2] [1,1,2053,2] [1,1,2053,2] [4,2053]~", kLarge},
      {"attention", "a run of thousands of false in a mask",
       "[1,1,4,2] [1,1,2053,2] [1,1,2053,2] bool[4,2053]~", kLarge},
      {"attention", "heads of 576 elements", "[1,1,2,576]+ [1,1,3,576]+ [1,1,3,512]", kLarge},
      {"attention", "128 heads that share their keys", "[1,128,1,2] [1,1,3,2] [1,1,3,2]"},
      {"scan", kMaskedRun, "[4,130]~ combine=logsumexp", kFloatsOnly},
      {"argmax", kMaskedRun, "[4,130]~", kFloatsOnly},
      {"topk", kMaskedRun, "[4,130]~ k=2", kFloatsOnly},

      {"attention", "", "[1,1,2,4] [1,1,5,4] [1,1,5,4] scale=1e-20"},
      {"attention", "", "[1,1,3,4] [1,1,9,4] [1,1,9,4] dropout=0.9 seed=2147483647"},
      {"layer_norm", "", "[2,9] [9] [9] epsilon=0"},
      {"layer_norm", "", "[2,9] [9] [9] epsilon=100000"},
      {"rms_norm", "", "[2,9] [9] epsilon=0"},
      {"rms_norm", "", "[2,9] [9] epsilon=100000"},
      {"group_norm", "", "[2,4,5] [4] [4] groups=4 epsilon=100000"},
      {"batch_norm", "", "[5,2] wide[2] wide[2]+ wide[2] wide[2] momentum=0 epsilon=100000"},
      {"batch_norm", "", "[5,2] wide[2] wide[2]+ wide[2] wide[2] momentum=1 epsilon=0"},
      {"scale", "", "[9]+ scale=70000 bias=-10000", kFloatsOnly},
      {"scale", "", "[9] scale=1e-9", kFloatsOnly},
      {"linear", "", "[2,3]+ [3,2]+ [2]+ alpha=1e-9 beta=70000", kFloatsOnly},
      {"clip", "", "[9] min=-1e30 max=1e30", kFloatsOnly},
      {"pow", "", "[9]+ y=-5", kFloatsOnly},
      {"pow", "", "[9]+ y=33", kFloatsOnly},
      {"leaky_relu", "", "[9] negative_slope=-1000"},
      {"softplus", "", "[9] beta=1000 threshold=0"},
      {"arange", "", "start=0 end=100 step=2147483648"},
      {"roll", "", "[3,5] shifts=[4294967297,-4294967298] axis=[0,1]"},
      {"slice", "", "[3,5] axes=[0,1] starts=[-4294967297,1] ends=[4294967297,4294967298]"},
      {"check_range", "", "[9]<100 min=-4294967295 max=4294967297"},
      {"nll_loss", "", "[9,3] int64[9]<3 ignore_index=4294967297"},
      {"uniform gaussian", "", "shape=[1031] dtype=key seed=2147483647"},
      {"topk", "", "[1,1031] k=1031", kLarge},
      {"histc", "", "[9]<100 bins=66001 min=0 max=66001", kLarge},
      {"pad_nd", "", "[1,2] paddings=[0,0,1031,1031]", kLarge},
      {"conv2d", "", "[1,1,5,5] [1,1,2,2] strides=[65537,65537]"},
      {"conv2d", "", "[1,1,3,3] [1,1,3,3] paddings=[300,300] dilations=[300,300]"},
      {"conv2d", "", "[1,1,2,2] [1,1,1,1] paddings=[9,9]"},
      {"conv2d", "a filter of 33 by 33", "[1,1,34,33] [1,1,33,33]", kLarge},
      {"pool2d max_pool2d_with_index max_pool avg_pool", "",
       "[1,1,5,5] kernel_size=[2,2] strides=[65537,65537]"},
      {"pool2d max_pool2d_with_index max_pool avg_pool", "", "[1,1,34,33]! kernel_size=[33,33]",
       kLarge},
      {"transpose", "8 dims", "[2,2,2,2,2,2,2,3] perm=[7,5,3,1,6,4,2,0]", kLarge},
      {"sum max", "8 dims", "[2,2,2,2,2,2,2,3]+ axis=[0,2,4,6]", kLarge},
  };
}

// The dim N is summed, sorted or searched along, so the reference must compute all of it.
std::vector<LimitRow> long_rows() {
  return {
      {"softmax log_softmax", kRowLength, "[1,N]!"},
      {"cross_entropy_with_softmax", "classes", "[1,N]! int64[1,1]<N"},
      {"nll_loss", "rows", "[N,2]+ int64[N]<2"},
      {"elementwise_loss", "elements", "[N]+ [N]+"},
      {"layer_norm", kRowLength, "[1,N]! [N] [N]"},
      {"rms_norm", kRowLength, "[1,N]! [N]"},
      {"group_norm", "elements in a group", "[1,1,N]! [1] [1]"},
      {"batch_norm batch_norm_training", "rows", "[N,1]! wide[1] wide[1]+ wide[1] wide[1]"},
      {"weight_norm", kRowLength, "[1,N]! [1]"},
      {kReductions, kRowLength, "[1,N]! axis=[1]"},
      {"prod", kRowLength, "[1,N]=1 axis=[1]"},
      {"mean_all", "elements", "[N]!"},
      {"argmax argmin cumsum", kRowLength, "[1,N]!"},
      {"scan", kRowLength, "[1,N]! combine=max"},
      {"argsort", kRowLength, "[1,N] stable=true"},
      {"topk", kRowLength, "[1,N]! k=1"},
      {"searchsorted", "sorted elements", "[N]/ [9]"},
      {"nonzero", "elements", "[N]<2"},
      {"histc", "elements", "[N]<100 bins=100 min=0 max=100"},
      {"flip", "elements", "[N] axis=[0]"},
      {"roll", "elements", "[N] shifts=[5] axis=[0]"},
      {"tril triu", "rows", "[N,1] diagonal=-7"},
      {"strided_copy", "rows", "[N,1] dims=[N,1] out_stride=[2,1]"},
      {"arange", "elements", "start=0 end=N", kFloatsOnly},
      {"put_along_axis", "indices in a row", "[1,N] int64[1,N]# [1,N] axis=1"},
      {"index_add", "indices", "[N] int64[N]# [N]"},
      {"index_put", "indices", "[N] int64[N]# [N]"},
      {"embedding_bag", "indices in a bag", "int64[N]<5 [5,1]+ int64[1]=0 [N]+"},
      {"matmul linear", "terms in a product", "[1,N]+ [N,1]+"},
      {"integer_matmul", "terms in a product", "[1,N]+ [N,1]+"},
      {"quantized_linear", "terms in a product", "[1,N]+ int8[1,N]+ [1,1]+"},
      {"cdist", kRowLength, "[1,1,N]+ [1,1,N]+"},
      {"attention", "keys", "[1,1,1,1]+ [1,1,N,1]! [1,1,N,1]!"},
      {"conv2d convolution", "input channels", "[1,N,1,1]+ [1,N,1,1]+"},
      {"conv2d", "rows in an image", "[1,1,N,1]+ [1,1,2,1]+"},
      {"pool2d max_pool2d_with_index", "pixels in an image",
       "[1,1,1,N]! kernel_size=[1,1] global_pooling=true"},
      {"add_grad", "rows", "[N,1] [1] [N,1]+"},
      {"adam_step", "elements", "[N] [N] [N] [N]+ - float32[]=3"},
      {"unscale_and_check", "elements", "[N] float32[]+ float32[]=0"},
  };
}

// Each index along the dim N gives a result of its own.
std::vector<LimitRow> independent_rows() {
  return {
      {"softmax log_softmax argmax argmin cumsum glu swiglu", "rows", "[N,2]"},
      {"softmax log_softmax cumsum argmax", "columns", "[2,N] axis=0"},
      {"cross_entropy_with_softmax", "rows", "[N,2] int64[N,1]<2"},
      {"nll_loss", "losses", "[N,2] int64[N]<2 reduction=none"},
      {"layer_norm rms_norm", "rows", "[N,3]"},
      {"group_norm", "images", "[N,1,3]"},
      {"batch_norm batch_norm_training", "channels", "[3,N] wide[N] wide[N]+ wide[N] wide[N]"},
      {"weight_norm", "rows", "[N,2]+ [N]"},
      {kReductions, "rows", "[N,2] axis=[1]"},
      {kReductions, "columns", "[2,N] axis=[0]"},
      {"prod", "rows", "[N,2] axis=[1]"},
      {"scan", "rows", "[N,2] combine=max"},
      {"argsort", "rows", "[N,3] stable=true"},
      {"topk", "rows", "[N,3] k=2"},
      {"searchsorted", "rows", "[N,3]/ [N,1]"},
      {"sample_multinomial", "rows", "[N,3]+ float32[N,1]+ replacement=true"},
      {"assign contiguous", "rows", "[N,2]"},
      {"cast", "rows", "[N,2]+ dtype=other"},
      {"check_range", "indices", "[N]<100 min=0 max=99"},
      {"full", "rows", "shape=[N,2] value=1 dtype=key"},
      {"full_like", "rows", "[N,2] value=1"},
      {"uniform gaussian random_exponential", "rows", "shape=[N,2] dtype=key seed=1"},
      {"reshape", "rows", "[N,2,2] shape=[-1,4]"},
      {"transpose", "rows", "[N,2] perm=[1,0]"},
      {"transpose", "columns", "[2,N] perm=[1,0]"},
      {"transpose", "matrices", "[N,2,3] perm=[0,2,1]"},
      {"concat", "rows", "[N,2] [N,1] axis=1"},
      {"concat", "columns", "[2,N] [1,N] axis=0"},
      {"slice", "rows", "[N,3] axes=[1] starts=[1] ends=[3]"},
      {"flip", "rows", "[N,2] axis=[1]"},
      {"roll", "rows", "[N,3] shifts=[1] axis=[1]"},
      {"pad_nd", "rows", "[N,2] paddings=[0,0,1,1]"},
      {"tril triu", "matrices", "[N,2,2]"},
      {"embedding", "rows", "int64[N]<7 [7,2]"},
      {"embedding", kRowLength, "int64[2]<2 [2,N]"},
      {"gather_nd", "indices", "[7,2] int64[N,1]<7"},
      {"index_select", "indices", "[7,2] int64[N]<7"},
      {"take_along_axis", "rows", "[N,3] int64[N,2]<3 axis=1"},
      {"take_along_axis", "indices in a row", "[1,7] int64[1,N]<7 axis=1"},
      {"put_along_axis", "rows", "[N,3] int64[N,1]<3 [N,1] axis=1"},
      {"matmul linear integer_matmul", "rows", "[N,2]+ [2,2]+"},
      {"matmul linear integer_matmul", "columns", "[2,2]+ [2,N]+"},
      {"matmul cdist", "matrices", "[N,1,2] [N,2,2]"},
      {"solve_triangular", "matrices", "[N,2,2] [N,2,1] unit_diagonal=true"},
      {"quantized_linear", "rows", "[N,2] int8[2,2] [2,1]+"},
      {"quantized_linear", "columns", "[2,2] int8[N,2] [N,1]+"},
      {"attention", "sequences", "[N,1,1,2] [N,1,2,2] [N,1,2,2]"},
      {"attention", "heads", "[1,N,1,2] [1,N,2,2] [1,N,2,2]"},
      {"attention", "queries", "[1,1,N,1]+ [1,1,2,1]+ [1,1,2,1]+"},
      {"rotary_embedding", "tokens", "[N,2] [N,1] [N,1]"},
      {"conv2d convolution", "images", "[N,1,1,2]+ [1,1,1,2]+"},
      {"conv2d convolution", "filters", "[1,1,1,2]+ [N,1,1,2]+"},
      {"pool2d max_pool2d_with_index max_pool avg_pool", "images", "[N,1,2,2] kernel_size=[2,2]"},
      {"pool2d max_pool2d_with_index max_pool avg_pool", "channels", "[1,N,2,2] kernel_size=[2,2]"},
      {"resize", "channels", "[1,N,1,2] size=[2,3]"},
      {"resize_grad", "channels", "[1,N,2,3] size=[1,2]"},
      {"grid_sample", "images", "[N,1,2,2] [N,1,1,2]+"},
      {"unfold", "images", "[N,1,2,3] kernel_sizes=[2,2]"},
      {"fold", "images", "[N,4,2] output_sizes=[2,3] kernel_sizes=[2,2]"},
  };
}

// With rows of 120 elements, 2^26 elements are also more rows than 65535 blocks of 8 warps have.
std::vector<LimitRow> vast_rows() {
  return {
      {"contiguous", "rows", "[N,120]", kFavoured},
      {"cast", "rows", "[N,120]<100 dtype=other"},
      {"sum", "rows", "[N,120] axis=[1]", kFavoured},
      {"softmax", "rows", "[N,120]", kFavoured},
      {"concat", "rows", "[N,100] [N,20] axis=1"},
      {"transpose", "matrices", "[N,2,256] perm=[0,2,1]"},
      {"embedding", "rows", "int64[N]<7 [7,512]", kFavoured},
      {"matmul", "rows", "[N,120] [120,1]", kFavoured},
      {"linear", "rows", "[N,120] [120,1]"},
      {"layer_norm rms_norm", "rows", "[N,120]"},
      {"assign log_softmax cumsum argmax argmin swiglu glu", "rows", "[N,120]"},
      {"max min mean", "rows", "[N,120] axis=[1]"},
      {"argsort", "rows", "[N,120] stable=true"},
      {"topk", "rows", "[N,120] k=1"},
      {"full", "elements", "shape=[N] value=1 dtype=key"},
      {"full_like", "elements", "[N] value=1"},
      {"uniform gaussian", "elements", "shape=[N] dtype=key seed=1"},
      {"slice", "rows", "[N,120] axes=[1] starts=[1] ends=[3]"},
      {"tril triu", "matrices", "[N,12,10]"},
      {"take_along_axis", "rows", "[N,512] int64[N,1]<512 axis=1", kFavoured},
      {"put_along_axis", "rows", "[N,512] int64[N,1]<512 [N,1] axis=1"},
      {"cross_entropy_with_softmax", "rows", "[N,512] int64[N,1]<512"},
      {"nll_loss", "rows", "[N,512] int64[N]<512 reduction=none", kFavoured},
      {"group_norm", "images", "[N,2,60]"},
      {"rotary_embedding", "rows", "[N,120] [60] [60]"},
      {"attention", "sequences", "[N,1,1,64]+ [N,1,8,64]+ [N,1,8,64]"},
      {"conv2d", "images", "[N,2,8,8] [1,2,1,1]"},
      {"pool2d max_pool2d_with_index", "images", "[N,2,8,8] kernel_size=[2,2] strides=[2,2]"},
  };
}

std::vector<LimitRow> lookup_rows() {
  return {
      {"embedding", "rows in the table", "int64[16]<N [N,120]", kFavoured},
      {"index_select", "rows in the table", "[N,120] int64[16]<N", kFavoured},
      {"gather_nd", "rows in the table", "[N,120] int64[16,1]<N", kFavoured},
      {"take_along_axis", "rows in the table", "[N,120] int64[2,120]<N axis=0", kFavoured},
  };
}

}  // namespace

const std::vector<LimitTable>& limit_tables() {
  static const std::vector<LimitTable> tables{{LimitCase::kFixed, fixed_rows()},
                                              {LimitCase::kLong, long_rows()},
                                              {LimitCase::kRows, independent_rows()},
                                              {LimitCase::kVast, vast_rows()},
                                              {LimitCase::kLookup, lookup_rows()}};
  return tables;
}

// One op stands for each way in which such kernels are usually launched.
bool is_favoured_elementwise(std::string_view op) {
  return op == "fill" || op == "exp" || op == "add";
}

}  // namespace check::ops
