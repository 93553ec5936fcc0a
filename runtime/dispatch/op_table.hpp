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
    for (size_t at = home_of(name);; at = (at + 1) & mask_) {
      const Slot& slot = slots_[at];
      if (slot.name == name || !slot.op || same_text(slot.name, name)) return slot.op;
    }
  }

  // `name`, which is not in the table, lasts as long as it does.
  void add(const char* name, Op* op) {
    if (4 * count_++ >= slots_.size()) {
      std::vector<Slot> old(2 * slots_.size());
      old.swap(slots_);
      mask_ = slots_.size() - 1;
      for (const Slot& slot : old) {
        if (slot.op) place(slot);
      }
    }
    if (!std::strchr(name, ':')) bare_names_.push_back(op);
    place({name, op});
  }

 private:
  struct Slot {
    const char* name = nullptr;
    Op* op = nullptr;
  };

  static bool same_text(const char* a, const char* b) {
    for (size_t i = 0; a[i] == b[i]; ++i) {
      if (!a[i]) return true;
    }
    return false;
  }

  // The multiplication spreads names that differ only in their last character.
  size_t home_of(const char* name) const {
    uint64_t hash = 0;
    for (; *name; ++name) hash = hash * 127 + static_cast<unsigned char>(*name);
    return hash * 0x9e3779b97f4a7c15 >> 32U & mask_;
  }

  void place(const Slot& slot) {
    size_t at = home_of(slot.name);
    while (slots_[at].op) at = (at + 1) & mask_;
    slots_[at] = slot;
  }

  std::vector<Slot> slots_ =
      std::vector<Slot>(4);  // a power of two of them, at most a quarter in use
  size_t mask_ = 3;
  size_t count_ = 0;
  std::vector<Op*> bare_names_;
};

}  // namespace pdplug
