// The ops by name, in an open hash table. A call by name starts here, so the lookup is inline.
#pragma once

#include <cstdint>
#include <cstring>
#include <vector>

namespace pdplug {

class Op;

class OpTable {
 public:
  const std::vector<Op*>& bare_names() const { return bare_names_; }  // in order of adding

  // Null if there is none.
  Op* find(const char* name) const {
    const Key key = key_of(name);
    for (size_t at = home_of(key);; at = (at + 1) & (slots_.size() - 1)) {
      const Slot& slot = slots_[at];
      if (slot.key.word == key.word && slot.key.length == key.length &&
          (key.length <= sizeof key.word || std::memcmp(slot.name, name, key.length) == 0))
        return slot.op;
      if (!slot.op) return nullptr;
    }
  }

  // `name`, which is not in the table, lasts as long as it does.
  void add(const char* name, Op* op) {
    if (4 * count_++ >= slots_.size()) {
      std::vector<Slot> old(2 * slots_.size());
      old.swap(slots_);
      --unused_bits_;
      for (const Slot& slot : old) {
        if (slot.op) place(slot);
      }
    }
    if (!std::strchr(name, ':')) bare_names_.push_back(op);
    place({key_of(name), name, op});
  }

 private:
  // A name's bytes, folded into one word. Up to eight fit whole, and then the key is the name.
  struct Key {
    uint64_t word = 0;
    size_t length = 0;
  };

  struct Slot {
    Key key;
    const char* name = nullptr;
    Op* op = nullptr;
  };

  static Key key_of(const char* name) {
    Key key;
    for (; name[key.length]; ++key.length)
      key.word = (key.word << 8 | key.word >> 56) + static_cast<unsigned char>(name[key.length]);
    return key;
  }

  // The multiplication carries every byte into the highest bits.
  size_t home_of(Key key) const { return key.word * 0x9e3779b97f4a7c15 >> unused_bits_; }

  void place(const Slot& slot) {
    size_t at = home_of(slot.key);
    while (slots_[at].op) at = (at + 1) & (slots_.size() - 1);
    slots_[at] = slot;
  }

  // A power of two of them, at most a quarter in use.
  std::vector<Slot> slots_ = std::vector<Slot>(4);
  unsigned unused_bits_ = 62;  // of a hash, when it chooses among the slots
  size_t count_ = 0;
  std::vector<Op*> bare_names_;
};

}  // namespace pdplug
