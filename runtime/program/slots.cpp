#include "program/slots.hpp"

#include "device/allocate.hpp"

namespace pdplug {

void Slot::place(char* new_address) {
  if (address == new_address) return;
  address = new_address;
  for (const auto& [buffer, offset] : buffers) buffer->data = new_address + offset;
  for (Tensor* tensor : tensors) tensor->follow_storage();
}

Slots::Slots(Device& device, Span<const Tensor> inputs, Span<const Tensor> outputs,
             Launches& launches)
    : device_(device) {
  using Role = Buffer::Role;
  UsesByBuffer uses = find_uses(launches.nodes());
  MemoryPlan plan = plan_memory(launches.nodes());
  slots_.push_back({Role::kTemporary, plan.bytes, true, std::move(plan.offsets), {}});

  std::unordered_map<const Storage*, std::optional<size_t>> known;
  const auto slot_of = [&](const Tensor& tensor) -> std::optional<size_t> {
    Buffer& buffer = buffer_of(tensor);
    if (buffer.is_temporary()) return 0;
    const auto [entry, is_new] = known.emplace(&buffer, std::nullopt);
    if (!is_new) return entry->second;
    const bool is_written = !uses[&buffer].writes.empty();
    if (buffer.role == Role::kInput || buffer.role == Role::kOutput) {
      slots_.push_back({buffer.role, buffer.bytes, is_written, {{&buffer, 0}}, {}});
      return entry->second = slots_.size() - 1;
    }
    buffer.data = buffer.address;
    for (const StorageRef& real : buffer.memory)
      fixed_.emplace_back(real.get(), is_written ? Access::kWrite : Access::kRead);
    if (buffer.role == Role::kKept && &buffer.place == &device)
      kept_.push_back({buffer.data, buffer.data + buffer.bytes, is_written, std::nullopt});
    return std::nullopt;
  };
  std::unordered_map<const Storage*, int64_t> alignments;
  launches.for_each_tensor([&](Tensor& tensor) {
    const std::optional<size_t> slot = slot_of(tensor);
    slot ? slots_[*slot].tensors.push_back(&tensor) : tensor.follow_storage();
    int64_t& alignment = alignments[tensor.storage()];
    alignment = std::max<int64_t>(alignment, dtype_alignment(tensor.dtype()));
  });
  outputs_.reserve(outputs.size());
  for (const Tensor& output : outputs)
    outputs_.push_back({output, output.numel() > 0 ? slot_of(output) : std::nullopt});
  inputs_.reserve(inputs.size());
  for (const Tensor& input : inputs) {
    inputs_.push_back(
        {input, known[input.storage()], std::max<int64_t>(alignments[input.storage()], 1)});
  }
}

void Slots::check_input(const Tensor* given, const Port& port) const {
  const Tensor& recorded = port.recorded;
  if (!given) fail(PD_ERROR_INVALID_ARGUMENT, "it is null");
  given->check_usable();
  if (given->place() != &device_)
    fail(PD_ERROR_INVALID_ARGUMENT, "it is on ", given->place()->name, ", but the program is on ",
         device_.name);
  if (given->dtype() != recorded.dtype())
    fail(PD_ERROR_WRONG_TYPE, "it is ", given->dtype(), ", but was recorded as ", recorded.dtype());
  if (!equal(given->dims(), recorded.dims()))
    fail(PD_ERROR_INVALID_ARGUMENT, "it has the shape ", given->dims(), ", but was recorded with ",
         recorded.dims(), "; record a program for each shape");
  if (!same_strides(given->dims(), given->strides(), recorded.strides()))
    fail(PD_ERROR_INVALID_ARGUMENT, "it has the strides ", given->strides(),
         ", but was recorded with ", recorded.strides());
  if (given->layout() != recorded.layout())
    fail(PD_ERROR_INVALID_ARGUMENT, "it has the layout ", given->layout(),
         ", but was recorded with ", recorded.layout());
  if (!port.slot) return;
  if (((given->data() - (buffer_of(recorded).address + recorded.offset())) &
       (port.alignment - 1)) != 0)
    fail(PD_ERROR_INVALID_ARGUMENT, "its address is not aligned as the recorded one was");
  if (slots_[*port.slot].is_written && given->storage()->read_only)
    fail(PD_ERROR_READ_ONLY, "the program writes it, and its memory is read-only");
}

std::vector<Placement> Slots::match(Tensors inputs) {
  if (inputs.size() != inputs_.size())
    fail(PD_ERROR_INVALID_ARGUMENT, "the program takes ", inputs_.size(), " inputs, but got ",
         inputs.size());
  std::vector<Placement> placements(slots_.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Port& port = inputs_[i];
    try {
      check_input(inputs[i], port);
      if (!port.slot) continue;
      char* const address = inputs[i]->data() - port.recorded.offset();
      char* const earlier = std::exchange(placements[*port.slot].address, address);
      if (earlier && earlier != address)
        fail(PD_ERROR_INVALID_ARGUMENT,
             "it overlapped another input when it was recorded, so it must do so in the same way");
    } catch (const Error&) {
      rethrow_in("input ", i);
    }
  }
  check_apart(placements);
  return placements;
}

std::string Slots::name_of(const Range& range) const {
  for (size_t i = 0; range.slot && i < inputs_.size(); ++i) {
    if (inputs_[i].slot == range.slot) return concat("input ", i);
  }
  return "a tensor that the program keeps";
}

// Copies were dropped and calls were fused on the grounds that separate buffers are separate.
void Slots::check_apart(const std::vector<Placement>& placements) {
  const auto is_at = [](const Placement& placement, char* address) {
    return placement.address == address;
  };
  if (std::equal(placements.begin(), placements.end(), last_apart_.begin(), last_apart_.end(),
                 is_at))
    return;
  std::vector<char*> addresses(placements.size());
  for (size_t i = 0; i < placements.size(); ++i) addresses[i] = placements[i].address;
  std::vector<Range> ranges = kept_;
  for (size_t i = 0; i < slots_.size(); ++i) {
    if (addresses[i])
      ranges.push_back({addresses[i], addresses[i] + slots_[i].bytes, slots_[i].is_written, i});
  }
  std::sort(ranges.begin(), ranges.end(),
            [](const Range& a, const Range& b) { return a.begin < b.begin; });
  for (auto range = ranges.begin(); range != ranges.end(); ++range) {
    for (auto later = range + 1; later != ranges.end() && later->begin < range->end; ++later) {
      if (range->is_written || later->is_written)
        fail(PD_ERROR_INVALID_ARGUMENT, name_of(*range), " overlaps ", name_of(*later),
             ", and the program writes one of them; they were apart when it was recorded");
    }
  }
  last_apart_ = std::move(addresses);
}

bool Slots::is_all_of_its_slot(const Port& output) const {
  const auto shares_slot = [&](const Port& other) { return other.slot == output.slot; };
  return output.slot && slots_[*output.slot].role == Buffer::Role::kOutput &&
         covers_storage(output.recorded) &&
         std::count_if(outputs_.begin(), outputs_.end(), shares_slot) == 1;
}

void Slots::place_in_given_outputs(Tensors inputs, Tensors outputs,
                                   std::vector<Placement>& placements) const {
  constexpr uintptr_t kWidestElement = 16;  // the program may view the memory as any dtype
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Tensor* given = outputs[i];
    const Tensor& recorded = outputs_[i].recorded;
    const std::optional<size_t> slot = outputs_[i].slot;
    if (!slot || !given || !given->is(traits::kUsable) || !given->is(traits::kWritable) ||
        given->place() != &device_ || given->dtype() != recorded.dtype() ||
        !equal(given->dims(), recorded.dims()) ||
        !same_strides(given->dims(), given->strides(), recorded.strides()) ||
        reinterpret_cast<uintptr_t>(given->data()) % kWidestElement != 0 ||
        !is_all_of_its_slot(outputs_[i]))
      continue;
    const int64_t bytes = slots_[*slot].bytes;
    const auto overlaps = [&](const Tensor* other) { return other && other->may_overlap(*given); };
    const auto overlaps_kept = [&](const Range& kept) {
      return kept.begin < given->data() + bytes && given->data() < kept.end;
    };
    if (std::none_of(inputs.begin(), inputs.end(), overlaps) &&
        std::count_if(outputs.begin(), outputs.end(), overlaps) == 1 &&
        std::none_of(kept_.begin(), kept_.end(), overlaps_kept))
      placements[*slot] = {given->data() - recorded.offset(), given->storage_ref()};
  }
}

Tensor Slots::output(size_t index, Tensors inputs, const std::vector<Placement>& placements) const {
  const auto& [recorded, slot, unused] = outputs_[index];
  Tensor result(recorded);
  if (recorded.numel() == 0) return allocate(result, device_), result;
  const char* const data =
      (slot ? placements[*slot].address : buffer_of(recorded).address) + recorded.offset();
  const auto is_on = [&](const StorageRef& storage) {
    result.set_storage(storage, data - storage.get()->data);
    return result.is(traits::kUsable);
  };
  if (slot && placements[*slot].allocated.get()) return is_on(placements[*slot].allocated), result;
  for (const StorageRef& storage : buffer_of(recorded).memory) {
    if (is_on(storage)) return result;
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (slot && inputs_[i].slot == slot && is_on(inputs[i]->storage_ref())) return result;
  }
  fail(PD_ERROR_INVALID_ARGUMENT, "output ", index, " is a view that no one input holds");
}

}  // namespace pdplug
