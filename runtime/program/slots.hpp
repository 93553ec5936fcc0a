// Slots: the blocks of a program's memory that may be somewhere else at each replay. There is one
// for each region of the inputs and of the outputs, and one for all the temporaries.
#pragma once

#include "device/tracked_storage.hpp"
#include "program/launches.hpp"
#include "program/passes.hpp"

namespace pdplug {

struct Slot {
  // Puts its buffers, and so their tensors, at `address`.
  void place(char* new_address);

  Buffer::Role role;
  int64_t bytes = 0;
  bool is_written = false;
  std::vector<std::pair<Buffer*, int64_t>> buffers;  // each with its offset
  std::vector<Tensor*> tensors;
  char* address = nullptr;
};

// Where one replay has a slot.
struct Placement {
  char* address = nullptr;
  StorageRef allocated;  // new, or the caller's for an output; none for an input
};

// Matches a replay's tensors to a program's buffers. One thread at a time may use it.
class Slots {
 public:
  // `inputs` and `outputs` are the recording's. Places the constants and the kept buffers for good.
  Slots(Device& device, Span<const Tensor> inputs, Span<const Tensor> outputs, Launches& launches);

  std::vector<Slot>& all() { return slots_; }
  size_t input_count() const { return inputs_.size(); }
  size_t output_count() const { return outputs_.size(); }
  int64_t temporary_bytes() const { return slots_[0].bytes; }

  // A placement for each slot, in which those of the inputs are filled in. Fails with the reason if
  // the program does not hold for these inputs.
  std::vector<Placement> match(Tensors inputs);

  // Fills in the placement of each output that the program can write straight into the memory that
  // the caller has given for it. The others are copied there afterwards.
  void place_in_given_outputs(Tensors inputs, Tensors outputs,
                              std::vector<Placement>& placements) const;

  // Calls `visit(storage, access)` on the inputs, the constants and the kept memory.
  template <class Visit>
  void for_each_access(Tensors inputs, Visit&& visit) const {
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (const std::optional<size_t> slot = inputs_[i].slot)
        visit(*inputs[i]->storage(), slots_[*slot].is_written ? Access::kWrite : Access::kRead);
    }
    for (const auto& [storage, access] : fixed_) visit(*storage, access);
  }

  // A replay's output, on real storage.
  Tensor output(size_t index, Tensors inputs, const std::vector<Placement>& placements) const;

 private:
  struct Port {
    Tensor recorded;
    std::optional<size_t> slot;  // none if it is empty, is kept, or is an input that nothing uses
    int64_t alignment = 1;       // for an input: the most that any view of its buffer needs
  };
  struct Range {
    char* begin;
    char* end;
    bool is_written;
    std::optional<size_t> slot;
  };

  void check_input(const Tensor* given, const Port& port) const;
  void check_apart(const std::vector<Placement>& placements);
  bool is_all_of_its_slot(const Port& output) const;
  std::string name_of(const Range& range) const;

  Device& device_;
  std::vector<Slot> slots_;  // the temporaries' comes first
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::vector<std::pair<Storage*, Access>> fixed_;  // their buffers hold them
  std::vector<Range> kept_;                         // on the device
  std::vector<char*> last_apart_;                   // the addresses that check_apart last passed
};

}  // namespace pdplug
