// Constants are made once, and every replay trusts them. No caller has a handle to one, so none
// could tell which program a later failure had spoilt. They are therefore waited for.
#include "device/allocate.hpp"
#include "device/recorder.hpp"
#include "device/tracked_storage.hpp"
#include "program/passes.hpp"

namespace pdplug {
namespace {

void add_constants_of(const Nodes& nodes, std::vector<StorageRef>& constants) {
  for (const Node& node : nodes) {
    node.for_each_read([&](const Tensor& read) {
      const Buffer& buffer = buffer_of(read);
      if (buffer.role == Buffer::Role::kConstant && !buffer.memory.empty())
        constants.push_back(buffer.memory[0]);
    });
  }
}

void run_on_real_memory(Node& node, Device& device) {
  node.for_each_tensor([&](Tensor& tensor) {
    Buffer& buffer = buffer_of(tensor);
    if (buffer.memory.empty()) {
      buffer.memory.push_back(allocate_unrecorded(device, buffer.bytes));
      buffer.address = buffer.memory[0].get()->data;
    }
    const StorageRef real = buffer.memory[0];
    tensor.set_storage(real, tensor.offset());
  });
  node.run();
}

// A failure is reported once, so another wait, perhaps on another thread, may already have taken
// it.
void wait_until_sound(TrackedStorage& constant) {
  constant.order_before(Access::kRead, nullptr);
  if (constant.write_may_have_failed())
    fail(PD_ERROR_DEVICE, "work on their stream has failed; record the program again");
}

}  // namespace

void make_constants(Nodes work, const Nodes& launches, Device& device) try {
  const RecorderScope runs(device, nullptr);
  std::vector<StorageRef> constants;
  add_constants_of(work, constants);  // those that were copied from the host
  for (Node& node : work) run_on_real_memory(node, device);
  add_constants_of(launches, constants);
  for (const StorageRef& constant : constants) {
    if (TrackedStorage* memory = tracked(*constant.get())) wait_until_sound(*memory);
  }
} catch (const Error&) {
  rethrow_in("making the program's constants");
}

}  // namespace pdplug
