// Lowering makes each call as a host would, on buffers that have no memory yet, and takes down the
// kernels and copies that come of it. So composites and conversions need no second implementation.
#include "device/allocate.hpp"
#include "device/recorder.hpp"
#include "dispatch/plan.hpp"
#include "program/passes.hpp"

namespace pdplug {
namespace {

class Lowering final : public Recorder {
 public:
  Lowering(Device& device, std::vector<CompositeUse>& composites)
      : device_(device), composites_(composites) {}

  void add(const Node& node) {
    const size_t count = lowered_.size();
    composite_.reset();
    // A composite may work other attributes out from the seed.
    has_given_up_ = node.seed.has_value() || (node.is_copy && crosses_places(node));
    try {
      if (!has_given_up_) node.run();
    } catch (const Error&) {
      if (!has_given_up_) throw;
    }
    if (!has_given_up_) return note_composite(lowered_.size() - count);
    lowered_.resize(count);
    lowered_.push_back(node);
  }

  Nodes take() { return std::move(lowered_); }

  StorageRef allocate(int64_t bytes) override {
    return Buffer::make(device_, bytes, Buffer::Role::kTemporary);
  }

  bool take_call(const Call& call, const Plan& plan, Tensors, Tensors) override {
    if (plan.has_unknown_dims || call.falls_back()) refuse("a call that needs the host");
    return false;
  }

  bool take_kernel(const Call& call, Tensors inputs, Tensors outputs) override {
    if (call.kernel.is_composite()) return false;
    for_each_tensor(outputs, [&](Tensor& output) {
      if (!output.storage()) pdplug::allocate(output, device_);
    });
    Node node = Node::of_call(call, inputs, outputs);
    node.is_copy = call.schema().has(Schema::kMovesData);
    node.is_lowered = true;
    return push(std::move(node));
  }

  bool take_composite(const Call& call) noexcept override {
    composite_ = {&call.schema(), &device_.type(), call.dtype, 0, 0};
    return true;
  }

  bool take_copy(const Tensor& dst, const Tensor& src, Blocking) override {
    if (dst.place() == src.place()) return false;
    if (!src.place()->is_host()) refuse("a copy from the device");
    Node::copy(dst, new_constant(device_, src)).run();
    return true;
  }

  bool take_transfer(const Tensor& dst, const Tensor& src) override {
    return push(Node::copy(dst, src));
  }

  // Not PD_ERROR_UNSUPPORTED, which would pass for a composite's refusal of the call.
  [[noreturn]] void refuse(std::string_view what) override {
    has_given_up_ = true;
    fail(PD_ERROR_INTERNAL, what, " cannot be lowered");
  }

 private:
  static bool crosses_places(const Node& copy) {
    return copy.inputs[0].tensors[0].place() != copy.outputs[0].tensors[0].place();
  }

  void note_composite(size_t launches) {
    if (!composite_) return;
    const auto is_it = [&](const CompositeUse& use) {
      return use.op == composite_->op && use.dtype == composite_->dtype;
    };
    const auto found = std::find_if(composites_.begin(), composites_.end(), is_it);
    CompositeUse& use = found != composites_.end() ? *found : composites_.emplace_back(*composite_);
    ++use.calls;
    use.launches += launches;
  }

  bool push(Node node) {
    node.for_each_tensor([&](const Tensor& tensor) {
      if (!dynamic_cast<Buffer*>(tensor.storage())) refuse("a tensor that a composite holds");
    });
    lowered_.push_back(std::move(node));
    return true;
  }

  Device& device_;
  std::vector<CompositeUse>& composites_;
  Nodes lowered_;
  // These two are of the node that is being added.
  bool has_given_up_ = false;
  std::optional<CompositeUse> composite_;
};

}  // namespace

Nodes lower(const Nodes& nodes, Device& device, std::vector<CompositeUse>& composites) {
  Lowering lowering(device, composites);
  const RecorderScope scope(device, &lowering);
  for (const Node& node : nodes) lowering.add(node);
  return lowering.take();
}

}  // namespace pdplug
