// A vector that needs the heap only beyond its first few items.
#pragma once

#include <algorithm>
#include <memory>
#include <type_traits>

namespace pdplug::python {

template <class T, size_t kInlineCount = 8>
class SmallVector {
  static_assert(std::is_trivial_v<T>);

 public:
  // Not defaulted, so that the inline items are never zeroed.
  SmallVector() {}
  SmallVector(size_t count, T value) {
    while (size_ < count) push_back(value);
  }
  SmallVector(const SmallVector&) = delete;
  SmallVector& operator=(const SmallVector&) = delete;

  void push_back(T item) {
    if (size_ == capacity_) grow();
    items_[size_++] = item;
  }

  size_t size() const { return size_; }
  T* data() { return items_; }
  T* begin() { return items_; }
  T* end() { return items_ + size_; }
  T& back() { return items_[size_ - 1]; }
  T& operator[](size_t index) { return items_[index]; }

 private:
  [[gnu::cold]] void grow() {
    auto larger = std::make_unique<T[]>(2 * capacity_);
    std::copy_n(items_, size_, larger.get());
    heap_ = std::move(larger);
    items_ = heap_.get();
    capacity_ *= 2;
  }

  T inline_[kInlineCount];
  std::unique_ptr<T[]> heap_;
  T* items_ = inline_;
  size_t size_ = 0;
  size_t capacity_ = kInlineCount;
};

}  // namespace pdplug::python
