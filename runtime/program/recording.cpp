#include "program/recording.hpp"

#include "device/allocate.hpp"
#include "device/stream_set.hpp"
#include "dispatch/launch.hpp"

namespace pdplug {
namespace {

constexpr int64_t kFirstSeed = INT32_MIN;  // the placeholders count up from it

bool only_moves_data(const Schema& op) {
  return op.has(Schema::kMovesData) || (op.is_builtin() && op.name == "assign");
}

}  // namespace

std::shared_ptr<Recording> Recording::begin(Device& device) {
  Stream& stream = device.streams().current();
  refuse_if_recorded(device, "another recording");
  auto recording = std::make_shared<Recording>(device);
  attach_recorder(stream, recording);
  return recording;
}

void Recording::end() noexcept {
  detach_recorder(*this);
  const std::lock_guard lock(mutex_);
  has_ended_ = true;
  for (const std::vector<Storage*>* storages : {&made_, &marked_}) {
    for (Storage* storage : *storages) storage->awaits_replay = false;
  }
  made_.clear();
  marked_.clear();
  snapshots_.clear();
  buffers_.clear();
  recorded_ = {};
}

void Recording::check_active() const {
  if (has_ended_) fail(PD_ERROR_INVALID_ARGUMENT, "the recording on ", device_.name, " has ended");
}

void Recording::refuse(std::string_view what) {
  fail(PD_ERROR_UNSUPPORTED, what, " is not possible while calls on ", device_.name,
       " are being recorded, since they run only at a replay");
}

int32_t Recording::add_seed(int32_t (*draw)(void*), void (*release)(void*), void* user) {
  const std::lock_guard lock(mutex_);
  check_active();
  // `user` is taken over only once nothing more can fail.
  const auto armed = std::make_shared<bool>(false);
  std::shared_ptr<void> held(user, [release, armed](void* pointer) {
    if (release && *armed) release(pointer);
  });
  recorded_.seeds.push_back({draw, std::move(held)});
  *armed = true;
  return static_cast<int32_t>(kFirstSeed + static_cast<int64_t>(recorded_.seeds.size()) - 1);
}

// The memory of a tensor whose handles have all gone goes back to the cache.
void Recording::let_go_of_unused() {
  const auto let_go = [&](Storage* real) {
    if (real->is_shared()) return false;
    const auto entry = buffers_.extract(real);
    auto& buffer = static_cast<Buffer&>(*entry.mapped().get());
    real->awaits_replay = false;
    buffer.role = Buffer::Role::kTemporary;
    buffer.memory.clear();
    return true;
  };
  made_.erase(std::remove_if(made_.begin(), made_.end(), let_go), made_.end());
}

Buffer& Recording::add_buffer(const StorageRef& real, Buffer::Role role) {
  const Storage& storage = *real.get();
  StorageRef made = Buffer::make(storage.place, storage.bytes, role,
                                 role == Buffer::Role::kKept ? storage.data : nullptr);
  auto& buffer = static_cast<Buffer&>(*made.get());
  buffer.address = storage.data;
  buffer.memory = {real};
  buffers_[&storage] = std::move(made);
  return buffer;
}

StorageRef Recording::allocate(int64_t bytes) {
  const std::lock_guard lock(mutex_);
  check_active();
  let_go_of_unused();
  StorageRef real = allocate_unrecorded(device_, bytes);
  add_buffer(real, Buffer::Role::kOutput);
  made_.push_back(real.get());
  return real;
}

Tensor Recording::view_of(const Tensor& real) {
  if (real.lod() && !real.lod()->empty()) refuse("a tensor with a LoD");
  Tensor view(real);
  if (real.numel() == 0) {
    view.set_storage(Buffer::make(*real.place(), 0, Buffer::Role::kTemporary), 0);
    return view;
  }
  if (!buffers_.count(real.storage())) {
    check_has_values(real);
    add_buffer(real.storage_ref(), Buffer::Role::kKept);
  }
  view.set_storage(buffers_.at(real.storage()), real.offset());
  return view;
}

// The node's tensors are real ones, apart from any constant.
void Recording::add(Node node) {
  node.for_each_tensor([&](Tensor& tensor) {
    if (!dynamic_cast<Buffer*>(tensor.storage())) tensor = view_of(tensor);
  });
  // A device's tensor from before the recording keeps its old values, which other streams may read.
  std::vector<Storage*> without_values;
  node.for_each_written([&](const Tensor& written) {
    const Buffer& buffer = buffer_of(written);
    const bool is_kept = buffer.role == Buffer::Role::kKept;
    if (buffer.memory.empty() || (is_kept && !buffer.place.is_host())) return;
    if (is_kept) marked_.push_back(buffer.memory[0].get());
    without_values.push_back(buffer.memory[0].get());
  });
  recorded_.nodes.push_back(std::move(node));
  // Only now that nothing more can fail, since a call that fails must leave no trace.
  for (Storage* storage : without_values) storage->awaits_replay = true;
}

bool Recording::take_call(const Call& call, const Plan& plan, Tensors inputs, Tensors outputs) {
  const std::lock_guard lock(mutex_);
  check_active();
  if (plan.has_unknown_dims) refuse("a result whose shape depends on its input's values");
  // Each output without storage, with the description that it goes back to if the call fails.
  std::vector<std::pair<Tensor*, Tensor>> blanks;
  try {
    const OutputPlan* next = plan.outputs.data();
    for_each_tensor(outputs, [&](Tensor& output) {
      const OutputPlan& planned = *next++;
      if (output.storage() || planned.target == OutputPlan::Target::kNone) return;
      blanks.emplace_back(&output, output);
      if (planned.target == OutputPlan::Target::kView) {
        output.describe(planned.dtype, {});
        return pdplug::allocate(output, device_, bytes_for_view(planned));
      }
      output.describe(planned.dtype, call.infers ? planned.dims : output.dims());
      output.set_layout(planned.layout);
      pdplug::allocate(output, device_);
    });
    add_planned(call, plan, inputs, outputs);
  } catch (...) {
    for (const auto& [output, before] : blanks) output->replace(before);
    throw;
  }
  if (!blanks.empty() && call.schema().has(Schema::kWritesView))
    with_view(*outputs[0], plan.outputs[0]);
  return true;
}

void Recording::add_planned(const Call& call, const Plan& plan, Tensors inputs, Tensors outputs) {
  const Schema& op = call.schema();
  if (only_moves_data(op)) {
    Tensor dst(*outputs[0]);
    if (op.has(Schema::kWritesView)) with_view(dst, plan.outputs[0]);
    if (equal(dst.dims(), inputs[0]->dims())) return add(Node::copy(dst, *inputs[0]));
    refuse(concat("a copy from the shape ", inputs[0]->dims(), " to ", dst.dims()));
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (op.inputs[i].is_written) inputs[i]->check_writable();
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    const ArgDef& def = call.kernel.args.outputs[i];
    for_each_tensor(outputs[i], [&](Tensor& output) {
      if (def.names_layout() && output.storage()) output.set_layout(def.layout);
    });
  }
  Node node = Node::of_call(call, inputs, outputs);
  if (const auto index = seed_attribute(op)) {
    const auto position = static_cast<size_t>(call.attrs[*index].scalar.i - kFirstSeed);
    if (position < recorded_.seeds.size()) node.seed = position;
  }
  add(std::move(node));
}

bool Recording::take_copy(const Tensor& dst, const Tensor& src, Blocking blocking) {
  const std::lock_guard lock(mutex_);
  check_active();
  const Tensor& other = dst.place() == &device_ ? src : dst;
  const bool in_background = other.storage()->pinned_for && blocking == Blocking::kNo;
  if (other.place() == &device_ || (in_background && !device_.is_host())) {
    const Storage& source = *src.storage();
    decltype(snapshots_) snapshot;  // made first, so that nothing fails once the copy is recorded
    if (device_.is_host() && source.reusable && !source.awaits_replay)
      snapshot.emplace_back(recorded_.nodes.size(), new_constant(device_, src));
    add(Node::copy(dst, src));
    snapshots_.splice(snapshots_.end(), snapshot);
  } else if (!other.place()->is_host()) {
    refuse(concat("a copy from ", src.place()->name, " to ", dst.place()->name));
  } else if (&other == &dst) {
    refuse("reading a tensor on the host");
  } else {
    add(Node::copy(dst, new_constant(device_, src)));
  }
  return true;
}

std::vector<Tensor> Recording::views_of(Tensors tensors, const char* role) {
  std::vector<Tensor> views;
  for (const Tensor* tensor : tensors) {
    try {
      if (!tensor) fail(PD_ERROR_INVALID_ARGUMENT, "it is null");
      tensor->check_usable();
      if (tensor->place() != &device_)
        fail(PD_ERROR_INVALID_ARGUMENT, "it is on ", tensor->place()->name,
             ", but the recording is on ", device_.name);
      views.push_back(view_of(*tensor));
    } catch (const Error&) {
      rethrow_in(role, " ", views.size());
    }
  }
  return views;
}

void Recording::use_snapshots() {
  const auto addresses = [](const Tensor& tensor) {
    const Extent span = span_in_storage(tensor);
    return std::pair(buffer_of(tensor).address + span.begin, buffer_of(tensor).address + span.end);
  };
  for (const auto& [index, snapshot] : snapshots_) {
    Tensor& source = recorded_.nodes[index].inputs[0].tensors[0];
    const auto holds_source = [&](const Tensor& input) {
      return addresses(input).first < addresses(source).second &&
             addresses(source).first < addresses(input).second;
    };
    if (std::none_of(recorded_.inputs.begin(), recorded_.inputs.end(), holds_source))
      source = snapshot;
  }
}

Recorded Recording::finish(Tensors inputs, Tensors outputs) {
  const std::lock_guard lock(mutex_);
  check_active();
  let_go_of_unused();
  recorded_.inputs = views_of(inputs, "input");
  recorded_.outputs = views_of(outputs, "output");
  use_snapshots();
  Recorded recorded = std::move(recorded_);
  end();
  divide_into_regions(recorded);
  return recorded;
}

}  // namespace pdplug
