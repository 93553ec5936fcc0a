#include "sim/channels.hpp"

#include <pdplug/error.hpp>
#include <pdplug/numeric.hpp>

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstring>

namespace sim {

// These two live in the shared file, which starts as zeros: one Shared, and then the queues.
struct alignas(4096) Channels::Shared {
  struct alignas(64) Rank {
    std::atomic<uint32_t> is_asleep;  // the futex that the rank waits on
    std::atomic<int32_t> has_failed;
    char reason[312];
  };

  std::atomic<int32_t> first_failed;  // 1 more than the rank whose reason counts, or 0
  Rank ranks[kMostRanks];
};

struct alignas(4096) Channels::Queue {
  alignas(64) std::atomic<uint32_t> sent;
  alignas(64) std::atomic<uint32_t> released;
  alignas(64) Operation operations[kChunksInQueue];
  alignas(4096) char chunks[kChunksInQueue][kChunkBytes];
};

namespace {

// A rank that dies wakes nobody, so one that waits looks for it this often.
constexpr timespec kPresenceInterval{0, 50'000'000};

bool is_same(const Operation& a, const Operation& b) {
  return a.kind == b.kind && a.bytes == b.bytes && a.dtype == b.dtype && a.op == b.op &&
         a.root == b.root;
}

std::string describe(int rank, const Operation& operation, bool is_sender) {
  constexpr const char* kNames[] = {"all_reduce", "all_gather", "reduce_scatter", "broadcast",
                                    "all_to_all"};
  constexpr const char* kOps[] = {"sum", "product", "minimum", "maximum", "mean"};
  std::ostringstream text;
  text << "rank " << rank;
  if (operation.kind == Operation::kMessage) {
    text << (is_sender ? " sends " : " receives ") << operation.bytes << " bytes";
  } else if (operation.dtype != PD_DTYPE_UNDEFINED) {
    text << " calls " << kNames[operation.kind] << " for the " << kOps[operation.op - PD_REDUCE_SUM]
         << " of " << operation.bytes / pd::size_of(operation.dtype) << " elements of "
         << pd::name_of(operation.dtype);
  } else {
    text << " calls " << kNames[operation.kind] << " with " << operation.bytes << " bytes";
    if (operation.kind == Operation::kBroadcast) text << " from the root " << operation.root;
  }
  return text.str();
}

}  // namespace

Channels::Channels(const void* id, int rank, int rank_count, double timeout_seconds)
    : rank_(rank),
      rank_count_(rank_count),
      bytes_(sizeof(Shared) + sizeof(Queue) * rank_count * rank_count) {
  if (rank_count > kMostRanks)
    pd::fail(PD_ERROR_UNSUPPORTED, "sim has at most ", kMostRanks, " ranks, not ", rank_count);
  const Descriptor locked = meet_ranks(id, rank, rank_count, timeout_seconds, bytes_);
  file_ = reopen(locked);
  // From here on only the mapping holds this rank's lock. A child of fork does not inherit it, so
  // the lock goes when this process does.
  void* const memory = mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_SHARED, locked.get(), 0);
  if (memory == MAP_FAILED) checked_call(-1, "mmap");
  madvise(memory, bytes_, MADV_DONTFORK);
  shared_ = static_cast<Shared*>(memory);
}

Channels::~Channels() { munmap(shared_, bytes_); }

Channels::Queue& Channels::queue(int from, int to) const {
  return reinterpret_cast<Queue*>(shared_ + 1)[from * rank_count_ + to];
}

bool Channels::can_send(int peer) const {
  const Queue& out = queue(rank_, peer);
  return out.sent - out.released < kChunksInQueue;
}

bool Channels::can_receive(int peer) const {
  const Queue& in = queue(peer, rank_);
  return in.sent != in.released;
}

void Channels::send(int peer, const Operation& operation, const char* data, size_t bytes) {
  wait([&] { return can_send(peer); }, [&](int other) { return other == peer; });
  Queue& out = queue(rank_, peer);
  const uint32_t slot = out.sent % kChunksInQueue;
  out.operations[slot] = operation;
  if (bytes > 0) std::memcpy(out.chunks[slot], data, bytes);
  ++out.sent;
  wake(peer);
}

const char* Channels::receive(int peer, const Operation& operation) {
  wait([&] { return can_receive(peer); }, [&](int other) { return other == peer; });
  const Queue& in = queue(peer, rank_);
  const uint32_t slot = in.released % kChunksInQueue;
  if (!is_same(in.operations[slot], operation)) {
    const std::string ours = describe(rank_, operation, false);
    const std::string theirs = describe(peer, in.operations[slot], true);
    fail_everywhere("the ranks disagree: " + (rank_ < peer ? ours : theirs) + ", but " +
                    (rank_ < peer ? theirs : ours));
  }
  return in.chunks[slot];
}

void Channels::release(int peer) {
  Queue& in = queue(peer, rank_);
  // The peer can be waiting for room only if the queue was full.
  const uint32_t released = in.released++;
  if (in.sent - released >= kChunksInQueue) wake(peer);
}

void Channels::wake(int rank) {
  std::atomic<uint32_t>& is_asleep = shared_->ranks[rank].is_asleep;
  if (is_asleep.exchange(0)) syscall(SYS_futex, &is_asleep, FUTEX_WAKE, 1, nullptr, nullptr, 0);
}

// The flag is set before the last look, so whoever changes the answer after that look sees it.
void Channels::wait(const std::function<bool()>& is_ready,
                    const std::function<bool(int)>& is_awaited) {
  std::atomic<uint32_t>& is_asleep = shared_->ranks[rank_].is_asleep;
  while (!is_ready()) {
    is_asleep = 1;
    if (is_ready()) break;
    check();
    if (syscall(SYS_futex, &is_asleep, FUTEX_WAIT, 1, &kPresenceInterval, nullptr, 0) == 0 ||
        errno == EAGAIN)
      continue;
    for (int peer = 0; peer < rank_count_; ++peer) {
      // A peer may have done its part and then left, which is no failure.
      if (!is_awaited(peer) || is_present(file_, peer) || is_ready()) continue;
      fail_everywhere("rank " + std::to_string(peer) +
                      " has died or deleted its communicator, while rank " + std::to_string(rank_) +
                      " waits for it");
    }
  }
  is_asleep = 0;
}

// Each rank writes a reason of its own first, so one that dies here leaves nothing half written.
void Channels::fail_all(const std::string& reason) {
  Shared::Rank& own = shared_->ranks[rank_];
  if (own.has_failed.exchange(1)) return;
  reason.copy(own.reason, sizeof own.reason - 1);
  int32_t none = 0;
  shared_->first_failed.compare_exchange_strong(none, rank_ + 1);
  for (int rank = 0; rank < rank_count_; ++rank) wake(rank);
}

void Channels::fail_everywhere(const std::string& reason) {
  fail_all(reason);
  check();
  pd::fail(PD_ERROR_DEVICE, reason);
}

void Channels::check() const {
  if (const int32_t failed = shared_->first_failed)
    pd::fail(PD_ERROR_DEVICE, shared_->ranks[failed - 1].reason);
}

}  // namespace sim
