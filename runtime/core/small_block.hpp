// Memory for handles and small tensors, which programs make and free by the million.
//
// Each thread keeps a few freed blocks, of one size, and any thread may free any block. That costs
// a third of what malloc and free do, and spares the alignment that malloc cannot give.
#pragma once

#include <cstddef>
#include <forward_list>
#include <new>
#include <type_traits>

#include "core/likely.hpp"

namespace pdplug {

constexpr size_t kSmallBlockBytes = 448;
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

[[gnu::noinline]] void* new_block();
[[gnu::noinline]] void keep_first_or_free(void* block) noexcept;

}  // namespace detail

inline void* take_small_block() {
  detail::FreeBlocks& blocks = detail::free_blocks;
  detail::FreeBlock* block = blocks.first;
  if (PD_UNLIKELY(!block)) return detail::new_block();
  blocks.first = block->next;
  ++blocks.room;
  return block;
}

inline void return_small_block(void* block) noexcept {
  detail::FreeBlocks& blocks = detail::free_blocks;
  if (PD_UNLIKELY(blocks.room == 0)) return detail::keep_first_or_free(block);
  blocks.first = new (block) detail::FreeBlock{blocks.first};
  --blocks.room;
}

// Finding the thread's blocks costs more than returning one, so this finds them once for both.
inline void return_small_blocks(void* one, void* other) noexcept {
  detail::FreeBlocks& blocks = detail::free_blocks;
  if (PD_UNLIKELY(blocks.room < 2)) {
    return_small_block(one);
    return_small_block(other);
    return;
  }
  blocks.first = new (one) detail::FreeBlock{new (other) detail::FreeBlock{blocks.first}};
  blocks.room -= 2;
}

// Makes an `Extra` in the unused end of the small block that holds `owner`, which must come from
// `new`. It is valid until the owner is deleted.
template <class Extra, class Owner>
Extra& make_beside(Owner& owner) {
  static_assert(sizeof(Owner) + sizeof(Extra) <= kSmallBlockBytes);
  static_assert(sizeof(Owner) % alignof(Extra) == 0 && std::is_trivially_destructible_v<Extra>);
  return *new (&owner + 1) Extra;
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
