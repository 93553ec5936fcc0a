#include "program/recording.hpp"

namespace pdplug {
namespace {

using Role = Buffer::Role;

// A tensor on real memory, and the addresses that go with it.
struct Mention {
  Tensor* tensor;
  char* begin;
  char* end;
  std::optional<size_t> input;
  bool is_output = false;
};

bool is_made_in_recording(const Mention& mention) {
  return buffer_of(*mention.tensor).role == Role::kOutput;
}

std::vector<Mention> find_mentions(Recorded& recorded) {
  std::vector<Mention> mentions;
  const auto add = [&](Tensor& tensor, std::optional<size_t> input, bool is_output) {
    const Buffer& buffer = buffer_of(tensor);
    if (buffer.role != Role::kKept && buffer.role != Role::kOutput) return;
    // A new tensor's storage stays whole, so that its views are laid out as they were.
    const Extent span =
        buffer.role == Role::kOutput ? Extent{0, buffer.bytes} : span_in_storage(tensor);
    mentions.push_back(
        {&tensor, buffer.address + span.begin, buffer.address + span.end, input, is_output});
  };
  for (size_t i = 0; i < recorded.inputs.size(); ++i) add(recorded.inputs[i], i, false);
  for (Tensor& output : recorded.outputs) add(output, std::nullopt, true);
  for (Node& node : recorded.nodes)
    node.for_each_tensor([&](Tensor& tensor) { add(tensor, std::nullopt, false); });
  std::sort(mentions.begin(), mentions.end(), [](const Mention& a, const Mention& b) {
    return std::pair(a.tensor->place()->serial, a.begin) <
           std::pair(b.tensor->place()->serial, b.begin);
  });
  return mentions;
}

// A replay's inputs are all that there is of their region, so they must leave no gap in it.
void check_inputs_cover(Span<const Mention> region, const char* end, size_t input) {
  const char* covered = region[0].begin;
  for (const Mention& mention : region) {
    if (is_made_in_recording(mention))
      fail(PD_ERROR_INVALID_ARGUMENT, "input ", input,
           " was made during the recording; make it beforehand");
    if (mention.input && mention.begin <= covered)
      covered = std::max<const char*>(covered, mention.end);
  }
  if (covered != end) {
    fail(PD_ERROR_INVALID_ARGUMENT, "input ", input,
         " is only a part of a tensor that a call used; make the whole tensor the input");
  }
}

Role role_of(Span<const Mention> region, const char* end) {
  bool is_made = false;
  bool is_output = false;
  for (const Mention& mention : region) {
    if (mention.input) return check_inputs_cover(region, end, *mention.input), Role::kInput;
    is_made |= is_made_in_recording(mention);
    is_output |= mention.is_output;
  }
  return is_made && is_output ? Role::kOutput : Role::kKept;
}

void keep_memory(Buffer& buffer, const Tensor& tensor) {
  const StorageRef& real = buffer_of(tensor).memory[0];
  if (real.get()->reusable) {
    fail(PD_ERROR_INVALID_ARGUMENT, "a call used a tensor of ", tensor.dtype(), " ", tensor.dims(),
         " whose memory is only borrowed, so the program cannot keep it; make it an input");
  }
  const auto is_it = [&](const StorageRef& held) { return held.get() == real.get(); };
  if (std::none_of(buffer.memory.begin(), buffer.memory.end(), is_it))
    buffer.memory.push_back(real);
  buffer.pinned_for = real.get()->pinned_for;
}

void move_to_one_buffer(Span<const Mention> region, char* end) {
  char* const begin = region[0].begin;
  const Role role = role_of(region, end);
  const StorageRef made = Buffer::make(*region[0].tensor->place(), end - begin, role,
                                       role == Role::kOutput ? nullptr : begin);
  auto& buffer = static_cast<Buffer&>(*made.get());
  buffer.address = begin;
  for (const Mention& mention : region) {
    Tensor& tensor = *mention.tensor;
    if (role == Role::kKept) keep_memory(buffer, tensor);
    tensor.set_storage(made, buffer_of(tensor).address + tensor.offset() - begin);
  }
}

}  // namespace

void divide_into_regions(Recorded& recorded) {
  const std::vector<Mention> mentions = find_mentions(recorded);
  for (size_t first = 0, next = 0; first < mentions.size(); first = next) {
    const Place* place = mentions[first].tensor->place();
    char* end = mentions[first].end;
    for (; next < mentions.size() && mentions[next].tensor->place() == place &&
           mentions[next].begin < end;
         ++next)
      end = std::max(end, mentions[next].end);
    move_to_one_buffer({&mentions[first], next - first}, end);
  }
}

}  // namespace pdplug
