// oneDNN called directly, for layer_cases.py: plain float32 tensors in and out, with the
// primitives, their memory and any reorders made beforehand.
#include <oneapi/dnnl/dnnl.hpp>

#include <utility>
#include <vector>

namespace {

using dnnl::memory;
using Tag = memory::format_tag;

const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
dnnl::stream stream(engine);
std::vector<std::pair<dnnl::primitive, std::unordered_map<int, memory>>> steps;

memory::desc layout(const memory::dims& dims, Tag tag) {
  return {dims, memory::data_type::f32, tag};
}

void add_reorder(const memory& from, const memory& to) {
  steps.push_back({dnnl::reorder(from, to), {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}}});
}

}  // namespace

extern "C" void plan_matmul(float* x, float* y, float* out, int m, int n, int k, int transposed) {
  const memory a(layout({m, k}, Tag::ab), engine, x);
  const memory b(layout({k, n}, transposed ? Tag::ba : Tag::ab), engine, y);
  const memory c(layout({m, n}, Tag::ab), engine, out);
  const dnnl::matmul product({engine, a.get_desc(), b.get_desc(), c.get_desc()});
  steps = {{product, {{DNNL_ARG_SRC, a}, {DNNL_ARG_WEIGHTS, b}, {DNNL_ARG_DST, c}}}};
}

extern "C" void plan_conv(float* x, float* filter, float* out, int from, int to, int side,
                          int kernel, int stride) {
  const int pad = kernel / 2;
  const int out_side = (side + 2 * pad - kernel) / stride + 1;
  const memory::dims x_dims{1, from, side, side}, filter_dims{to, from, kernel, kernel},
      out_dims{1, to, out_side, out_side};
  const dnnl::convolution_forward::primitive_desc chosen(
      engine, dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct,
      layout(x_dims, Tag::any), layout(filter_dims, Tag::any), layout(out_dims, Tag::any),
      {stride, stride}, {pad, pad}, {pad, pad});
  const memory a(chosen.src_desc(), engine), b(chosen.weights_desc(), engine),
      c(chosen.dst_desc(), engine);
  steps.clear();
  add_reorder({layout(x_dims, Tag::nchw), engine, x}, a);
  add_reorder({layout(filter_dims, Tag::oihw), engine, filter}, b);
  steps.push_back({dnnl::convolution_forward(chosen),
                   {{DNNL_ARG_SRC, a}, {DNNL_ARG_WEIGHTS, b}, {DNNL_ARG_DST, c}}});
  add_reorder(c, {layout(out_dims, Tag::nchw), engine, out});
}

extern "C" void run_plan() {
  for (const auto& [primitive, arguments] : steps) primitive.execute(stream, arguments);
  stream.wait();
}
