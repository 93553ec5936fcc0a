#include "sim/collectives.hpp"

#include <algorithm>
#include <cstring>
#include <deque>

#include "sim/reduction.hpp"

namespace sim {
namespace {

constexpr size_t kChunk = Channels::kChunkBytes;

// Some bytes of a buffer.
struct Range {
  size_t offset;
  size_t bytes;
};

// The chunk with this index, which is empty if the buffer ends before it.
Range chunk_of(size_t total_bytes, size_t index) {
  const size_t offset = std::min(total_bytes, index * kChunk);
  return {offset, std::min(kChunk, total_bytes - offset)};
}

// Even an empty buffer has a chunk, so that the ranks still compare their operations.
size_t chunk_count(size_t total_bytes) {
  return std::max<size_t>(1, (total_bytes + kChunk - 1) / kChunk);
}

void copy_bytes(char* dst, const char* src, size_t bytes) {
  if (bytes > 0) std::memcpy(dst, src, bytes);
}

// One rank's part in a collective, which goes in rounds of a chunk to and from each peer.
class Rounds {
 public:
  Rounds(Channels& channels, const Operation& operation, char* dst, const char* src)
      : channels_(channels), operation_(operation), dst_(dst), src_(src), own_(channels.rank()) {
    for (int step = 1; step < channels.rank_count(); ++step)
      peers_.push_back((own_ + step) % channels.rank_count());
  }

  // Each rank reduces every n-th chunk and sends it on, so all get the same bits.
  void all_reduce() {
    const size_t ranks = channels_.rank_count();
    const auto share = [&](size_t round, int rank) { return chunk(round * ranks + rank); };
    const size_t rounds = (chunk_count(operation_.bytes) + ranks - 1) / ranks;
    for (size_t step = 0; step < rounds + 2; ++step) {
      if (step < rounds) {
        for (const int peer : peers_) send(peer, src_, share(step, peer));
      }
      if (step >= 1 && step <= rounds) {
        const Range own = share(step - 1, own_);
        reduce(src_, own);
        for (const int peer : peers_) send(peer, dst_, own);
      }
      if (step >= 2) {
        for (const int peer : peers_) receive(peer, dst_, share(step - 2, peer));
      }
    }
  }

  void reduce_scatter() {
    in_turn([&](int peer, Range range) { send(peer, src_ + part(peer), range); },
            [&](Range range) { reduce(src_ + part(own_), range); });
  }

  // An all_gather if every peer gets the same bytes, and otherwise an all_to_all.
  void gather(bool is_same_for_all) {
    const auto source_for = [&](int rank) { return is_same_for_all ? src_ : src_ + part(rank); };
    in_turn([&](int peer, Range range) { send(peer, source_for(peer), range); },
            [&](Range range) {
              copy_bytes(dst_ + part(own_) + range.offset, source_for(own_) + range.offset,
                         range.bytes);
              for (const int peer : peers_) receive(peer, dst_ + part(peer), range);
            });
  }

  // The first round has no data. It only shows that all agree on the root.
  void broadcast() {
    for (const int peer : peers_) send(peer, src_, {});
    for (const int peer : peers_) receive(peer, dst_, {});
    for (size_t round = 0; round < chunk_count(operation_.bytes); ++round) {
      if (own_ != operation_.root) {
        receive(operation_.root, dst_, chunk(round));
      } else {
        for (const int peer : peers_) send(peer, src_, chunk(round));
      }
    }
  }

 private:
  Range chunk(size_t index) const { return chunk_of(operation_.bytes, index); }
  size_t part(int rank) const { return rank * operation_.bytes; }

  void send(int peer, const char* buffer, Range range) {
    channels_.send(peer, operation_, buffer + range.offset, range.bytes);
  }

  void receive(int peer, char* buffer, Range range) {
    copy_bytes(buffer + range.offset, channels_.receive(peer, operation_), range.bytes);
    channels_.release(peer);
  }

  // Combines a range of this rank's values with the next chunk from each peer, into `dst_`.
  void reduce(const char* own_values, Range range) {
    inputs_.resize(channels_.rank_count());
    inputs_[own_] = own_values + range.offset;
    for (const int peer : peers_) inputs_[peer] = channels_.receive(peer, operation_);
    find_reduction(operation_.dtype, operation_.op)(dst_ + range.offset, inputs_, range.bytes);
    for (const int peer : peers_) channels_.release(peer);
  }

  // Sending stays a round ahead of receiving, so that a rank seldom has to wait.
  template <class Send, class Take>
  void in_turn(Send&& send_to, Take&& take) {
    const size_t rounds = chunk_count(operation_.bytes);
    for (size_t step = 0; step <= rounds; ++step) {
      if (step < rounds) {
        for (const int peer : peers_) send_to(peer, chunk(step));
      }
      if (step >= 1) take(chunk(step - 1));
    }
  }

  static_assert(Channels::kChunksInQueue >= 4, "all_reduce has up to four chunks in a queue");

  Channels& channels_;
  const Operation& operation_;
  char* dst_;
  const char* src_;
  int own_;
  std::vector<int> peers_;
  std::vector<const char*> inputs_;
};

// The messages that are left to send to one peer, or to receive from one.
class Backlog {
 public:
  void add(const PD_Message& message) { messages_.push_back(message); }
  bool empty() const { return messages_.empty(); }

  // Calls `move(operation, data, bytes)` for the next chunk.
  template <class Move>
  void advance(Move&& move) {
    const PD_Message& message = messages_.front();
    const Range range = chunk_of(message.bytes, chunks_done_);
    move(Operation{Operation::kMessage, message.bytes},
         static_cast<char*>(message.data) + range.offset, range.bytes);
    if (++chunks_done_ < chunk_count(message.bytes)) return;
    messages_.pop_front();
    chunks_done_ = 0;
  }

 private:
  std::deque<PD_Message> messages_;
  size_t chunks_done_ = 0;
};

}  // namespace

void run_collective(Channels& channels, const Operation& operation, char* dst, const char* src) {
  Rounds rounds(channels, operation, dst, src);
  if (operation.kind == Operation::kAllReduce) return rounds.all_reduce();
  if (operation.kind == Operation::kReduceScatter) return rounds.reduce_scatter();
  if (operation.kind == Operation::kBroadcast) return rounds.broadcast();
  rounds.gather(operation.kind == Operation::kAllGather);
}

// No message waits for another peer's. Those of a rank to itself go through a queue like any
// others.
void exchange_messages(Channels& channels, const std::vector<PD_Message>& sends,
                       const std::vector<PD_Message>& receives) {
  const int ranks = channels.rank_count();
  std::vector<Backlog> outgoing(ranks);
  std::vector<Backlog> incoming(ranks);
  for (const PD_Message& message : sends) outgoing.at(message.peer).add(message);
  for (const PD_Message& message : receives) incoming.at(message.peer).add(message);

  const auto may_send = [&](int peer) {
    return !outgoing[peer].empty() && channels.can_send(peer);
  };
  const auto may_receive = [&](int peer) {
    return !incoming[peer].empty() && channels.can_receive(peer);
  };
  const auto is_awaited = [&](int peer) {
    return !outgoing[peer].empty() || !incoming[peer].empty();
  };
  const auto for_any_peer = [&](auto&& holds) {
    for (int peer = 0; peer < ranks; ++peer) {
      if (holds(peer)) return true;
    }
    return false;
  };
  while (for_any_peer(is_awaited)) {
    channels.wait([&] { return for_any_peer(may_send) || for_any_peer(may_receive); }, is_awaited);
    for (int peer = 0; peer < ranks; ++peer) {
      if (may_send(peer)) {
        outgoing[peer].advance([&](const Operation& operation, char* data, size_t bytes) {
          channels.send(peer, operation, data, bytes);
        });
      }
      if (may_receive(peer)) {
        incoming[peer].advance([&](const Operation& operation, char* data, size_t bytes) {
          copy_bytes(data, channels.receive(peer, operation), bytes);
          channels.release(peer);
        });
      }
    }
  }
}

}  // namespace sim
