#include "program/graph_cache.hpp"

#include "device/stream_set.hpp"

namespace pdplug {
namespace {

constexpr size_t kMostEntries = 4;
// A capture costs many replays, so a program whose addresses never settle gives up.
constexpr size_t kMostCaptures = 16;

// Staged memory is held between replays, so it must be little beside what the program uses anyway.
int64_t staging_allowance(const std::vector<Slot>& slots, const Launches& launches) {
  constexpr int64_t kLeast = int64_t{256} << 10;
  constexpr int64_t kMost = int64_t{4} << 20;
  int64_t used = 0;
  for (const auto& [storage, unused] : find_uses(launches.nodes())) {
    if (!static_cast<const Buffer*>(storage)->is_temporary()) used += storage->bytes;
  }
  return std::max(std::clamp(used / 16, kLeast, kMost), slots[0].bytes / 8);
}

}  // namespace

GraphCache::GraphCache(Device& device, const std::vector<Slot>& slots, const Launches& launches)
    : device_(device),
      staging_allowance_(staging_allowance(slots, launches)),
      staged_(slots.size()) {}

std::vector<char*> GraphCache::addresses_for(const std::vector<Placement>& placements) const {
  std::vector<char*> addresses(placements.size());
  for (size_t i = 0; i < addresses.size(); ++i)
    addresses[i] = staged_[i].address ? staged_[i].address : placements[i].address;
  return addresses;
}

// False if the copies would cost too much.
bool GraphCache::stage_moving_slots(const std::vector<Slot>& slots,
                                    const std::vector<Placement>& placements, size_t launch_count,
                                    Stream& stream) {
  const std::vector<char*> addresses = addresses_for(placements);
  std::vector<size_t> moving;
  int64_t bytes = 0;
  size_t copies = 0;
  for (size_t i = 0; i < slots.size(); ++i) {
    const auto differs = [&](const Entry& entry) { return entry.addresses[i] != addresses[i]; };
    if (std::any_of(entries_.begin(), entries_.end(), differs)) {
      moving.push_back(i);
    } else if (!staged_[i].address) {
      continue;
    }
    if (slots[i].role == Buffer::Role::kTemporary) continue;
    bytes += slots[i].bytes;
    copies += slots[i].role == Buffer::Role::kInput && slots[i].is_written ? 2 : 1;
  }
  if (bytes > staging_allowance_ || 2 * copies >= launch_count) return false;
  for (const size_t i : moving) {
    if (slots[i].role == Buffer::Role::kTemporary) {
      staged_[i] = placements[i];
      continue;
    }
    const auto misalignment =
        static_cast<int64_t>(reinterpret_cast<uintptr_t>(addresses[i]) % Buffer::kAlignment);
    staged_[i].allocated = allocate_for_graph(slots[i].bytes + misalignment, stream);
    staged_[i].address = staged_[i].allocated.get()->data + misalignment;
  }
  return true;
}

// A graph only saves time, so a program that cannot have one goes on with plain launches.
void GraphCache::capture(Entry& entry, Launches& launches, Stream& stream) {
  const std::unique_lock lock(device_.streams().capture_mutex(), std::try_to_lock);
  if (!lock) return;
  ++captures_;
  quietly([&] {
    if (!turn_.get()) turn_ = allocate_for_graph(1, stream);
    if (!capture_stream_) capture_stream_.emplace(device_, launches.nodes());
    entry.graph = Graph::capture(launches, *capture_stream_, stream);
  });
}

const Graph* GraphCache::place(std::vector<Slot>& slots, const std::vector<Placement>& placements,
                               Launches& launches, Stream& stream) {
  std::vector<char*> addresses = addresses_for(placements);
  const auto found = std::find_if(entries_.begin(), entries_.end(),
                                  [&](const Entry& entry) { return entry.addresses == addresses; });
  const bool may_capture = captures_ < kMostCaptures;
  bool will_recur = found != entries_.end();
  if (will_recur) {
    entries_.splice(entries_.begin(), entries_, found);
  } else {
    if (entries_.size() == kMostEntries) {
      quietly([&] {
        will_recur = may_capture && stage_moving_slots(slots, placements, launches.size(), stream);
      });
      entries_.resize(will_recur ? 0 : kMostEntries - 1);
    }
    entries_.push_front({addresses_for(placements), nullptr});
  }
  Entry& entry = entries_.front();
  for (size_t i = 0; i < slots.size(); ++i) slots[i].place(entry.addresses[i]);
  // Another library is capturing the stream, and its graph can take kernels but not a graph.
  if (stream.is_capturing()) return nullptr;
  if (!entry.graph && will_recur && may_capture) capture(entry, launches, stream);
  return entry.graph.get();
}

}  // namespace pdplug
