// Convolution by oneDNN's primitives, in the layouts that are fastest for them.
#include <array>
#include <atomic>
#include <cstring>
#include <list>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "cpu/onednn/library.hpp"
#include "cpu/onednn/onednn.hpp"
#include "cpu/thread_pool.hpp"

namespace pd::plugins::host::onednn {
namespace {

template <class T>
using Owned = std::unique_ptr<T, dnnl_status_t (*)(T*)>;

// Calls a function whose first argument receives a new object.
template <class T, class Create, class... Args>
Owned<T> make(dnnl_status_t (*destroy)(T*), Create create, Args... args) {
  T* object = nullptr;
  check(create(&object, args...));
  return {object, destroy};
}

// Memory for one call. The last block is kept for the next, which saves its page faults.
class Scratch {
 public:
  static constexpr size_t alignment = 64;

  explicit Scratch(size_t bytes) : block_(spare.exchange(nullptr)) {
    if (block_ && block_->size() >= bytes + alignment) return;
    block_.reset();
    block_ = std::make_unique<std::vector<char>>(bytes + alignment);
  }
  ~Scratch() {
    if (block_->size() <= max_kept) delete spare.exchange(block_.release());
  }
  char* data() const {
    return block_->data() + -reinterpret_cast<uintptr_t>(block_->data()) % alignment;
  }

 private:
  static constexpr size_t max_kept = size_t{128} << 20;
  static inline std::atomic<std::vector<char>*> spare{nullptr};
  std::unique_ptr<std::vector<char>> block_;
};

// Each of these has the input, the filter and the output, in the order of ConvolutionResult.
using Formats = std::array<dnnl_format_tag_t, 3>;
using Layouts = std::array<Owned<dnnl_memory_desc>, 3>;

// The primitives for one convolution: its own, with reorders around it. It is not changed once
// made, so threads share it.
class Plan {
 public:
  Plan(const Library& library, const Convolution& shape, ConvolutionResult result)
      : dnnl_(library), shape_(shape), result_(static_cast<size_t>(result)) {
    const auto any = dnnl_format_tag_any;
    const auto images = shape.channels_last ? dnnl_nhwc : dnnl_nchw;
    const Formats given = {images, shape.groups > 1 ? dnnl_goihw : dnnl_oihw, images};
    // Left to choose, oneDNN takes NHWC, but NCHW is much cheaper to reorder into blocks.
    if (!shape.channels_last) {
      const bool wide =
          (dnnl_.get_effective_cpu_isa() & dnnl_cpu_isa_avx512_core) == dnnl_cpu_isa_avx512_core;
      const auto blocks = wide ? dnnl_nChw16c : dnnl_nChw8c;
      if (shape.in_channels < 4 && try_formats(given, {images, any, blocks})) return;
      if (try_formats(given, {blocks, any, blocks})) return;
    }
    try_formats(given, {any, any, any});
  }

  bool exists() const { return !steps_.empty(); }

  void run(Session& session, const std::array<float*, 3>& tensors) const {
    const Scratch scratch(scratch_bytes_);
    const auto stream = make(dnnl_.stream_destroy, dnnl_.threadpool_interop_stream_create,
                             dnnl_.engine, session.pool());
    for (const Step& step : steps_) {
      std::vector<Owned<dnnl_memory>> memories;
      std::vector<dnnl_exec_arg_t> arguments;
      for (const Binding& binding : step.bindings) {
        void* data = binding.where.in_scratch
                         ? static_cast<void*>(scratch.data() + binding.where.index)
                         : tensors[binding.where.index];
        memories.push_back(
            make(dnnl_.memory_destroy, dnnl_.memory_create, binding.layout, dnnl_.engine, data));
        arguments.push_back({binding.argument, memories.back().get()});
      }
      check(dnnl_.primitive_execute(step.primitive.get(), stream.get(),
                                    static_cast<int>(arguments.size()), arguments.data()));
    }
  }

 private:
  using Descriptor = Owned<dnnl_primitive_desc>;

  // One of the caller's tensors, or an offset in the scratch memory.
  struct Location {
    bool in_scratch;
    size_t index;
  };
  struct Binding {
    int argument;
    Location where;
    const_dnnl_memory_desc_t layout;  // belongs to the step's descriptor
  };
  struct Step {
    Descriptor descriptor;
    Owned<dnnl_primitive> primitive;
    std::vector<Binding> bindings;
  };

  Layouts layouts(const Formats& formats) const {
    const auto layout = [&](int tensor, const std::vector<dnnl_dim_t>& dims) {
      return make(dnnl_.memory_desc_destroy, dnnl_.memory_desc_create_with_tag,
                  static_cast<int>(dims.size()), dims.data(), dnnl_f32, formats[tensor]);
    };
    const auto& [batch, groups, in_channels, out_channels, h, w, channels_last] = shape_;
    std::vector<dnnl_dim_t> filter{out_channels / groups, in_channels / groups, h.kernel, w.kernel};
    if (groups > 1) filter.insert(filter.begin(), groups);
    return {layout(0, {batch, in_channels, h.in, w.in}), layout(1, filter),
            layout(2, {batch, out_channels, h.out, w.out})};
  }

  // Null if oneDNN cannot do it.
  Descriptor describe(const Formats& formats) const {
    const auto [input, filter, output] = layouts(formats);
    const WindowAxis& h = shape_.height;
    const WindowAxis& w = shape_.width;
    const dnnl_dims_t strides = {h.stride, w.stride};
    const dnnl_dims_t gaps = {h.dilation - 1, w.dilation - 1};
    const dnnl_dims_t before = {h.before, w.before};
    const dnnl_dims_t after = {h.after, w.after};
    const auto direct = dnnl_convolution_direct;
    const auto result = static_cast<ConvolutionResult>(result_);
    dnnl_primitive_desc_t made = nullptr;
    dnnl_.convolution_forward_primitive_desc_create(
        &made, dnnl_.engine,
        result == ConvolutionResult::output ? dnnl_forward_inference : dnnl_forward_training,
        direct, input.get(), filter.get(), nullptr, output.get(), strides, gaps, before, after,
        dnnl_.attributes);
    Descriptor forward(std::exchange(made, nullptr), dnnl_.primitive_desc_destroy);
    if (!forward || result == ConvolutionResult::output) return forward;
    if (result == ConvolutionResult::input) {
      dnnl_.convolution_backward_data_primitive_desc_create(
          &made, dnnl_.engine, direct, input.get(), filter.get(), output.get(), strides, gaps,
          before, after, forward.get(), dnnl_.attributes);
    } else {
      dnnl_.convolution_backward_weights_primitive_desc_create(
          &made, dnnl_.engine, direct, input.get(), filter.get(), nullptr, output.get(), strides,
          gaps, before, after, forward.get(), dnnl_.attributes);
    }
    return {made, dnnl_.primitive_desc_destroy};
  }

  // oneDNN's reference code is a thousand times slower than our own way.
  bool is_fast(const Descriptor& descriptor) const {
    const char* name = nullptr;
    check(dnnl_.primitive_desc_query(descriptor.get(), dnnl_query_impl_info_str, 0, &name));
    return std::strstr(name, "ref") == nullptr;
  }

  const_dnnl_memory_desc_t layout_of(const Descriptor& descriptor, int argument) const {
    return dnnl_.primitive_desc_query_md(descriptor.get(), dnnl_query_exec_arg_md, argument);
  }

  Location reserve(const_dnnl_memory_desc_t layout) {
    const size_t bytes = dnnl_.memory_desc_get_size(layout);
    const size_t rounded = bytes + -bytes % Scratch::alignment;
    return {true, std::exchange(scratch_bytes_, scratch_bytes_ + rounded)};
  }

  void add_step(Descriptor descriptor, std::vector<Binding> bindings) {
    bindings.push_back(
        {DNNL_ARG_SCRATCHPAD, reserve(layout_of(descriptor, DNNL_ARG_SCRATCHPAD)), nullptr});
    for (Binding& binding : bindings) binding.layout = layout_of(descriptor, binding.argument);
    auto primitive = make(dnnl_.primitive_destroy, dnnl_.primitive_create, descriptor.get());
    steps_.push_back({std::move(descriptor), std::move(primitive), std::move(bindings)});
  }

  void add_reorder(const Binding& to, const Binding& from) {
    add_step(make(dnnl_.primitive_desc_destroy, dnnl_.reorder_primitive_desc_create, from.layout,
                  dnnl_.engine, to.layout, dnnl_.engine, dnnl_.attributes),
             {{DNNL_ARG_FROM, from.where, nullptr}, {DNNL_ARG_TO, to.where, nullptr}});
  }

  bool try_formats(const Formats& given, const Formats& wanted) {
    Descriptor descriptor = describe(wanted);
    if (!descriptor || !is_fast(descriptor)) return false;
    constexpr int arguments[3][3] = {{DNNL_ARG_DIFF_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DIFF_DST},
                                     {DNNL_ARG_SRC, DNNL_ARG_DIFF_WEIGHTS, DNNL_ARG_DIFF_DST},
                                     {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST}};
    const Layouts plain = layouts(given);
    const auto callers = [&](size_t i) { return Binding{0, {false, i}, plain[i].get()}; };
    std::vector<Binding> used;
    for (size_t i = 0; i < plain.size(); ++i) {
      const int argument = arguments[result_][i];
      const const_dnnl_memory_desc_t layout = layout_of(descriptor, argument);
      const bool differs = !dnnl_.memory_desc_equal(layout, plain[i].get());
      used.push_back({argument, differs ? reserve(layout) : callers(i).where, layout});
      if (differs && i != result_) add_reorder(used[i], callers(i));
    }
    add_step(std::move(descriptor), used);
    if (used[result_].where.in_scratch) add_reorder(callers(result_), used[result_]);
    return true;
  }

  const Library& dnnl_;
  Convolution shape_;
  size_t result_;
  std::vector<Step> steps_;
  size_t scratch_bytes_ = 0;
};

// The plans that were used last, the latest first. Use it only inside a session.
class PlanCache {
 public:
  std::shared_ptr<const Plan> find(const Library& library, const Convolution& s,
                                   ConvolutionResult result) {
    const WindowAxis& h = s.height;
    const WindowAxis& w = s.width;
    const Key key = {s.in_channels,
                     s.out_channels,
                     s.batch,
                     s.groups,
                     s.channels_last,
                     h.in,
                     h.kernel,
                     h.stride,
                     h.before,
                     h.after,
                     w.in,
                     w.kernel,
                     w.stride,
                     w.before,
                     w.after,
                     h.dilation,
                     w.dilation,
                     static_cast<int64_t>(result)};
    const std::lock_guard lock(mutex_);
    const auto known = std::find_if(plans_.begin(), plans_.end(),
                                    [&](const auto& entry) { return entry.first == key; });
    if (known != plans_.end()) {
      plans_.splice(plans_.begin(), plans_, known);
    } else {
      plans_.emplace_front(key, std::make_shared<Plan>(library, s, result));
      if (plans_.size() > capacity) plans_.pop_back();
    }
    return plans_.front().second;
  }

 private:
  static constexpr size_t capacity = 512;
  using Key = std::array<int64_t, 18>;
  std::mutex mutex_;
  std::list<std::pair<Key, std::shared_ptr<const Plan>>> plans_;
};

// Sizes that could overflow oneDNN's 32-bit arithmetic, and paddings wider than the window, are
// left to the caller.
bool is_ordinary(const WindowAxis& axis) {
  const int64_t extent = (axis.kernel - 1) * axis.dilation + 1;
  return std::max({axis.in, axis.stride, axis.dilation, extent}) < (1 << 15) &&
         std::max(axis.before, axis.after) < extent;
}

}  // namespace

bool convolve(const Convolution& shape, ConvolutionResult result, float* input, float* filter,
              float* output) {
  if (!is_ordinary(shape.height) || !is_ordinary(shape.width)) return false;
  Session session(thread_count());
  if (!session.library()) return false;
  static auto* const cache = new PlanCache;
  const auto plan = cache->find(*session.library(), shape, result);
  if (plan->exists()) plan->run(session, {input, filter, output});
  return plan->exists();
}

}  // namespace pd::plugins::host::onednn
