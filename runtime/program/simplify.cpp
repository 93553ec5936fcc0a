#include <map>
#include <unordered_set>

#include "program/passes.hpp"

namespace pdplug {
namespace {

// A result that is used again, or made a constant, holds its memory for longer. So it must be
// small.
constexpr int64_t kMostReusedBytes = int64_t{64} << 10;
constexpr int64_t kMostConstantBytes = int64_t{4} << 10;

void erase_nodes(Nodes& nodes, const std::vector<bool>& erased) {
  size_t count = 0;
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (!erased[i] && count++ != i) nodes[count - 1] = std::move(nodes[i]);
  }
  nodes.resize(count);
}

void drop_dead_work(Nodes& nodes) {
  std::unordered_set<const Storage*> read_later;
  std::vector<bool> dead(nodes.size());
  for (size_t i = nodes.size(); i-- > 0;) {
    bool is_needed = !nodes[i].is_pure();
    nodes[i].for_each_written([&](const Tensor& written) {
      is_needed |= !buffer_of(written).is_temporary() || read_later.count(written.storage());
    });
    dead[i] = !is_needed;
    if (is_needed)
      nodes[i].for_each_read([&](const Tensor& read) { read_later.insert(read.storage()); });
  }
  erase_nodes(nodes, dead);
}

bool has_same_bytes(const Tensor& a, const Tensor& b) {
  return same_strides(a.dims(), a.strides(), b.strides()) && is_packed(a.dims(), a.strides());
}

// Whether a second call, on the same values, would add nothing: not even another error.
bool is_repeatable(const Node& node) { return node.is_pure() || node.calls("check_range"); }

bool gives_integer_zeros(const Node& node) {
  const auto is_zero = [&](size_t attribute) { return node.call().attrs[attribute].scalar.i == 0; };
  if (!node.calls("full") && !node.calls("arange")) return false;
  const Tensor& result = node.outputs[0].tensors[0];
  return (result.dtype() == PD_DTYPE_INT64 || result.dtype() == PD_DTYPE_INT32) &&
         (node.calls("full") ? is_zero(1) : is_zero(0) && result.numel() == 1);
}

// Removes nodes by having others use another tensor in place of a temporary.
class Rewriter {
 public:
  explicit Rewriter(Nodes& nodes) : nodes_(nodes), uses_(find_uses(nodes)), erased_(nodes.size()) {}

  void run() {
    for (size_t i = 0; i < nodes_.size(); ++i) {
      if (erased_[i]) continue;
      copy_instead_of_adding_zero(i);
      const bool is_needless = is_plain_copy(nodes_[i]) && (read_source(i) || write_target(i));
      if (is_needless || reuse_earlier(i)) {
        erase(i);
      } else if (is_plain_copy(nodes_[i])) {
        read_source_at_once(i);
      }
    }
    erase_nodes(nodes_, erased_);
  }

 private:
  static bool is_plain_copy(const Node& node) {
    if (!node.is_copy) return false;
    const Tensor& dst = node.outputs[0].tensors[0];
    const Tensor& src = node.inputs[0].tensors[0];
    return dst.dtype() == src.dtype() && dst.place() == src.place() &&
           dst.layout() == src.layout() && dst.storage() != src.storage();
  }

  Uses& uses_of(const Tensor& tensor) { return uses_[tensor.storage()]; }

  // Whether the tensor is all of a temporary that is written once, before it is read.
  bool is_assigned_once(const Tensor& tensor) {
    const Uses& uses = uses_of(tensor);
    return buffer_of(tensor).is_temporary() && covers_storage(tensor) && uses.writes.size() == 1 &&
           (uses.reads.empty() || uses.reads.front() > uses.writes[0]);
  }

  // The node's one result, if that is small and assigned once, and the node is repeatable.
  const Tensor* small_result_of(const Node& node) {
    if (!is_repeatable(node) || node.outputs.size() != 1 || node.outputs[0].tensors.size() != 1)
      return nullptr;
    const Tensor& result = node.outputs[0].tensors[0];
    const bool is_small = result.storage()->bytes <= kMostReusedBytes;
    return is_small && is_assigned_once(result) ? &result : nullptr;
  }

  // Positions are often `arange(n) + offset`, and n is 1 in decoding.
  void copy_instead_of_adding_zero(size_t at) {
    const Node& node = nodes_[at];
    if (node.is_lowered || !node.calls("add")) return;
    const Tensor sum = node.outputs[0].tensors[0];
    for (const size_t side : {0, 1}) {
      const Tensor& zeros = node.inputs[side].tensors[0];
      Tensor other = node.inputs[1 - side].tensors[0];
      if (zeros.numel() == 0 || !is_assigned_once(zeros) ||
          !gives_integer_zeros(nodes_[uses_of(zeros).writes[0]]))
        continue;
      if (other.numel() == 1 && sum.numel() == 1) other.describe(other.dtype(), sum.dims());
      const bool is_integer = sum.dtype() == PD_DTYPE_INT64 || sum.dtype() == PD_DTYPE_INT32;
      if (!is_integer || other.dtype() != sum.dtype() || !equal(other.dims(), sum.dims())) continue;
      forget_uses(at);
      nodes_[at] = Node::copy(sum, other);
      return note_uses(at);
    }
  }

  // Has the readers of a copy read its source.
  bool read_source(size_t at) {
    const Tensor dst = nodes_[at].outputs[0].tensors[0];
    const Tensor src = nodes_[at].inputs[0].tensors[0];
    if (!is_assigned_once(dst)) return false;
    const std::vector<size_t> readers = uses_of(dst).reads;
    return !readers.empty() && !uses_of(src).is_written_in(at, readers.back()) &&
           redirect(dst, src, readers);
  }

  // The same for a source that is overwritten too soon. If the copy has one reader, which reads
  // nothing else, that takes the copy's place.
  void read_source_at_once(size_t at) {
    const Tensor dst = nodes_[at].outputs[0].tensors[0];
    const Tensor src = nodes_[at].inputs[0].tensors[0];
    const std::vector<size_t> readers = uses_of(dst).reads;
    if (!is_assigned_once(dst) || readers.size() != 1) return;
    const size_t reader = readers[0];
    size_t read_count = 0;
    nodes_[reader].for_each_read([&](const Tensor&) { ++read_count; });
    if (read_count != 1 || !small_result_of(nodes_[reader]) || !redirect(dst, src, readers)) return;
    forget_uses(at);
    erase(reader);
    nodes_[at] = nodes_[reader];
    note_uses(at);
  }

  // Has the node that wrote a copy's source write its target.
  bool write_target(size_t at) {
    const Tensor dst = nodes_[at].outputs[0].tensors[0];
    const Tensor src = nodes_[at].inputs[0].tensors[0];
    if (!is_assigned_once(src)) return false;
    const size_t writer = uses_of(src).writes[0];
    std::vector<size_t> users = uses_of(src).reads;
    const Node& node = nodes_[writer];
    // A lowered kernel has been planned for tensors that do not overlap, and may hold the offset.
    if (node.is_lowered && node.call().schema().has(Schema::kWritesView)) return false;
    const Uses& target = uses_of(dst);
    if (target.is_read_in(node.is_lowered || !node.is_pure() ? writer : writer + 1, at) ||
        target.is_written_in(writer, at - 1) || target.is_written_in(at + 1, users.back()))
      return false;
    bool writes_all = false;
    node.for_each_written([&](const Tensor& written) {
      writes_all |= written.storage() == src.storage() && covers_storage(written);
    });
    users.erase(std::find(users.begin(), users.end(), at));
    users.insert(users.begin(), writer);
    return writes_all && redirect(src, dst, users);
  }

  // Has the readers of a call's result read that of an equal call before it.
  bool reuse_earlier(size_t at) {
    const Tensor* const small_result = small_result_of(nodes_[at]);
    if (!small_result) return false;
    const Tensor result = *small_result;
    const auto [known, is_new] = results_.emplace(key_of(at), result);
    if (is_new) return false;
    const std::vector<size_t> readers = uses_of(result).reads;
    // A rewrite since then may have given the earlier result another home.
    return is_assigned_once(known->second) && redirect(result, known->second, readers);
  }

  // Equal for two nodes only if they compute the same values.
  std::vector<uint64_t> key_of(size_t at) {
    const Node& node = nodes_[at];
    std::vector<uint64_t> key;
    const auto describe = [&](const Tensor& tensor) {
      key.push_back(tensor.traits());
      key.insert(key.end(), tensor.dims().begin(), tensor.dims().end());
      key.insert(key.end(), tensor.strides().begin(), tensor.strides().end());
    };
    key.push_back(node.is_copy ? 0 : reinterpret_cast<uintptr_t>(&node.call().kernel));
    describe(node.outputs[0].tensors[0]);
    for (const Operand& input : node.inputs) key.push_back(input.tensors.size());
    node.for_each_read([&](const Tensor& tensor) {
      describe(tensor);
      key.push_back(reinterpret_cast<uintptr_t>(tensor.data()));
      // The latest write tells the values of one buffer apart.
      const std::vector<size_t>& writes = uses_of(tensor).writes;
      const auto later = std::lower_bound(writes.begin(), writes.end(), at);
      key.push_back(later == writes.begin() ? 0 : *std::prev(later) + 1);
    });
    if (!node.is_copy)
      key.insert(key.end(), node.call().attr_words.begin(), node.call().attr_words.end());
    return key;
  }

  // Has `users` use `to` where they use the buffer of `from`, which `from` covers. Returns false,
  // with nothing changed, if one of them cannot.
  bool redirect(const Tensor& from, const Tensor& to, const std::vector<size_t>& users) {
    // Other strides are for one user alone, since each may have to make a dense copy again.
    const bool moves_bytes = has_same_bytes(from, to);
    if (!moves_bytes && (users.size() != 1 || nodes_[users[0]].is_lowered)) return false;
    std::vector<std::pair<Tensor*, Tensor>> changes;
    bool is_possible = true;
    for (const size_t user : users) {
      nodes_[user].for_each_tensor([&](Tensor& tensor) {
        if (tensor.storage() != from.storage()) return;
        Tensor& changed = changes.emplace_back(&tensor, moves_bytes ? tensor : to).second;
        if (moves_bytes)
          changed.set_storage(to.storage_ref(), tensor.offset() - from.offset() + to.offset());
        is_possible &= moves_bytes ? changed.is(traits::kAligned) : is_same_view(tensor, from);
      });
    }
    if (!is_possible) return false;
    for (const size_t user : users) forget_uses(user);
    for (const auto& [tensor, changed] : changes) *tensor = changed;
    for (const size_t user : users) forget_uses(user), note_uses(user);
    return true;
  }

  template <class Change>
  void change_uses(size_t at, Change&& change) {
    nodes_[at].for_each_read([&](const Tensor& read) { change(uses_of(read).reads); });
    nodes_[at].for_each_written([&](const Tensor& written) { change(uses_of(written).writes); });
  }
  void forget_uses(size_t at) {
    change_uses(at, [&](std::vector<size_t>& list) {
      const auto [first, last] = std::equal_range(list.begin(), list.end(), at);
      list.erase(first, last);
    });
  }
  void note_uses(size_t at) {
    change_uses(at, [&](std::vector<size_t>& list) {
      list.insert(std::upper_bound(list.begin(), list.end(), at), at);
    });
  }
  void erase(size_t at) {
    forget_uses(at);
    erased_[at] = true;
  }

  Nodes& nodes_;
  UsesByBuffer uses_;
  std::vector<bool> erased_;
  std::map<std::vector<uint64_t>, Tensor> results_;
};

}  // namespace

void simplify(Nodes& nodes) {
  drop_dead_work(nodes);
  Rewriter(nodes).run();
}

Nodes take_constant_work(Nodes& nodes) {
  UsesByBuffer uses = find_uses(nodes);
  Nodes taken;
  std::vector<bool> erased(nodes.size());
  for (size_t i = 0; i < nodes.size(); ++i) {
    bool is_constant = nodes[i].is_pure();
    nodes[i].for_each_read([&](const Tensor& read) {
      is_constant &= buffer_of(read).role == Buffer::Role::kConstant;
    });
    nodes[i].for_each_written([&](const Tensor& written) {
      const Buffer& buffer = buffer_of(written);
      is_constant &= buffer.is_temporary() && buffer.bytes <= kMostConstantBytes &&
                     uses[&buffer].writes.size() == 1;
    });
    if (!is_constant) continue;
    nodes[i].for_each_written(
        [](const Tensor& written) { buffer_of(written).role = Buffer::Role::kConstant; });
    taken.push_back(std::move(nodes[i]));
    erased[i] = true;
  }
  erase_nodes(nodes, erased);
  return taken;
}

}  // namespace pdplug
