// Memory for handles and small tensors, which programs make and free by the million.
//
// Each thread keeps a few freed blocks, of one size, and any thread may free any block. That costs
// a third of what malloc and free do, and spares the alignment that malloc cannot give.
#pragma once

#include <cstddef>
#include <forward_list>
#include <new>

namespace pdplug {

constexpr size_t kSmallBlockBytes = 384;
constexpr size_t kSmallBlockAlignment = 64;

namespace detail {

struct FreeBlock {
  FreeBlock* next;
};

struct FreeBlocks {
  FreeBlock* first;
  size_t room;  // 0 before the thread's first block is kept, and once the thread is ending
};
inline thread_local FreeBlocks free_blocks;

void* new_block();
void keep_first_or_free(void* block) noexcept;

}  // namespace detail

inline void* take_small_block() {
  detail::FreeBlocks& blocks = detail::free_blocks;
  detail::FreeBlock* block = blocks.first;
  if (!block) return detail::new_block();
  blocks.first = block->next;
  ++blocks.room;
  return block;
}

inline void return_small_block(void* block) noexcept {
  detail::FreeBlocks& blocks = detail::free_blocks;
  if (blocks.room == 0) return detail::keep_first_or_free(block);
  blocks.first = new (block) detail::FreeBlock{blocks.first};
  --blocks.room;
}

// A base that puts each `new Derived` in a small block.
template <class Derived>
struct InSmallBlock {  // NOLINT(bugprone-crtp-constructor-accessibility): some users are aggregates
  static void* operator new(size_t) {
    static_assert(sizeof(Derived) <= kSmallBlockBytes);
    return take_small_block();
  }
  static void operator delete(void* block) noexcept { return_small_block(block); }
};

// Puts each node of a standard container in a small block.
template <class Node>
struct SmallBlockAllocator {
  using value_type = Node;

  SmallBlockAllocator() = default;
  template <class Other>
  SmallBlockAllocator(const SmallBlockAllocator<Other>&) {}

  Node* allocate(size_t) {
    static_assert(sizeof(Node) <= kSmallBlockBytes);
    return static_cast<Node*>(take_small_block());
  }
  void deallocate(Node* node, size_t) noexcept { return_small_block(node); }
};

// A list whose items never move, and that needs no malloc once the thread is warm.
template <class Item>
using SmallList = std::forward_list<Item, SmallBlockAllocator<Item>>;

}  // namespace pdplug
