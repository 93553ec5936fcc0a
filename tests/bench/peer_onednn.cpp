// oneDNN's primitives as a program would use them, for onednn_cases.py. All that can be made
// beforehand is. A failure ends the process.
#include <oneapi/dnnl/dnnl.hpp>

#include <unordered_map>
#include <vector>

namespace {

using dnnl::memory;
using Tag = memory::format_tag;

struct Step {
  dnnl::primitive primitive;
  std::unordered_map<int, memory> arguments;
};

struct Plan {
  dnnl::engine engine{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream{engine};
  std::vector<Step> steps;
  size_t main_step = 0;

  memory wrap(const memory::dims& dims, Tag tag, float* data) const {
    return {{dims, memory::data_type::f32, tag}, engine, data};
  }

  void reorder(const memory& to, const memory& from) {
    if (to == from) return;
    steps.push_back({dnnl::reorder(from, to), {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}}});
  }

  template <class Descriptor>
  void add(const Descriptor& descriptor, const memory& x, const memory& y, const memory& out) {
    const auto as = [&](const memory::desc& layout, const memory& given) {
      return layout == given.get_desc() ? given : memory(layout, engine);
    };
    const memory source = as(descriptor.src_desc(), x);
    const memory weights = as(descriptor.weights_desc(), y);
    const memory result = as(descriptor.dst_desc(), out);
    reorder(source, x);
    reorder(weights, y);
    main_step = steps.size();
    steps.push_back(
        {dnnl::primitive(descriptor),
         {{DNNL_ARG_SRC, source}, {DNNL_ARG_WEIGHTS, weights}, {DNNL_ARG_DST, result}}});
    reorder(out, result);
  }
};

}  // namespace

// Plans last until the process ends.
extern "C" {

void* plan_matmul(const int64_t* sizes, float* x, float* y, float* out, int transposed) {
  const int64_t batch = sizes[0], m = sizes[1], k = sizes[2], n = sizes[3];
  auto* plan = new Plan;
  const memory a = plan->wrap({batch, m, k}, Tag::abc, x);
  const memory b = plan->wrap({batch, k, n}, transposed != 0 ? Tag::acb : Tag::abc, y);
  const memory c = plan->wrap({batch, m, n}, Tag::abc, out);
  plan->add(dnnl::matmul::primitive_desc(plan->engine, a.get_desc(), b.get_desc(), c.get_desc()), a,
            b, c);
  return plan;
}

// The tensors are NCHW. The primitive works on blocks of `block` channels, or as it likes for 0.
void* plan_conv2d(const int64_t* sizes, float* x, float* filter, float* out, int block) {
  const int64_t batch = sizes[0], in_channels = sizes[1], side = sizes[2], out_channels = sizes[3];
  const int64_t kernel = sizes[4], stride = sizes[5], groups = sizes[6], padding = kernel / 2;
  const int64_t out_side = (side - 1) / stride + 1;
  auto* plan = new Plan;
  memory::dims filter_dims{out_channels / groups, in_channels / groups, kernel, kernel};
  if (groups > 1) filter_dims.insert(filter_dims.begin(), groups);
  const memory a = plan->wrap({batch, in_channels, side, side}, Tag::nchw, x);
  const memory b = plan->wrap(filter_dims, groups > 1 ? Tag::goihw : Tag::oihw, filter);
  const memory c = plan->wrap({batch, out_channels, out_side, out_side}, Tag::nchw, out);
  const auto in = [](const memory& tensor, Tag tag) {
    return memory::desc(tensor.get_desc().get_dims(), memory::data_type::f32, tag);
  };
  const Tag images = block == 0 ? Tag::any : block == 8 ? Tag::nChw8c : Tag::nChw16c;
  plan->add(
      dnnl::convolution_forward::primitive_desc(
          plan->engine, dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct,
          in(a, in_channels < block ? Tag::nchw : images), in(b, Tag::any), in(c, images),
          {stride, stride}, {padding, padding}, {padding, padding}),
      a, b, c);
  return plan;
}

void run_plan(void* handle, int with_reorders) {
  Plan& plan = *static_cast<Plan*>(handle);
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    if (with_reorders == 0 && i != plan.main_step) continue;
    plan.steps[i].primitive.execute(plan.stream, plan.steps[i].arguments);
  }
  plan.stream.wait();
}
}
