// Borrowed arrays, and the small containers that keep a call off the heap.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <type_traits>
#include <vector>

#include <pdplug/base.h>

namespace pdplug {

template <class T>
class Span {
 public:
  constexpr Span() = default;
  constexpr Span(T* data, size_t size) : data_(data), size_(size) {}
  template <class Container, class = std::enable_if_t<std::is_convertible_v<
                                 decltype(std::declval<Container&>().data()), T*>>>
  constexpr Span(Container&& items)
      : data_(items.data()),
        size_(items.size()) {}  // NOLINT(bugprone-forwarding-reference-overload)

  constexpr T* data() const { return data_; }
  constexpr size_t size() const { return size_; }
  constexpr bool empty() const { return size_ == 0; }
  constexpr T* begin() const { return data_; }
  constexpr T* end() const { return data_ + size_; }
  constexpr T& operator[](size_t i) const { return data_[i]; }

 private:
  T* data_ = nullptr;
  size_t size_ = 0;
};

using Dims = Span<const int64_t>;

inline bool equal(Dims a, Dims b) {
  if (a.size() != b.size()) return false;
  for (size_t i = 0; i < a.size(); ++i) {
    if (a[i] != b[i]) return false;
  }
  return true;
}

inline bool contains(Dims values, int64_t value) {
  return std::find(values.begin(), values.end(), value) != values.end();
}

// Dims or strides on the stack. The caller has checked the rank.
class DimArray {
 public:
  explicit DimArray(size_t size = 0) : size_(size) {}
  int64_t* data() { return items_; }
  const int64_t* data() const { return items_; }
  size_t size() const { return size_; }
  int64_t& operator[](size_t i) { return items_[i]; }
  int64_t operator[](size_t i) const { return items_[i]; }
  void push_back(int64_t value) { items_[size_++] = value; }

 private:
  size_t size_;
  int64_t items_[PD_MAX_RANK];
};

// Scratch arrays that all die together. The first kilobyte is part of the arena itself.
class Arena {
 public:
  Arena() {}  // NOLINT(modernize-use-equals-default): leaves the buffer uninitialised
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;

  template <class T>
  Span<T> make(size_t count) {
    static_assert(std::is_trivially_destructible_v<T> && alignof(T) <= sizeof(Word));
    constexpr size_t kItemBytes = sizeof(T);  // NOLINT(bugprone-sizeof-expression)
    if (count > SIZE_MAX / 2 / kItemBytes) throw std::bad_alloc();
    T* items = static_cast<T*>(take((count * kItemBytes + sizeof(Word) - 1) / sizeof(Word)));
    std::uninitialized_value_construct_n(items, count);
    return {items, count};
  }

  template <class T>
  Span<T> copy(Span<const T> items) {
    const Span<T> result = make<T>(items.size());
    std::copy(items.begin(), items.end(), result.begin());
    return result;
  }

 private:
  struct alignas(8) Word {
    std::byte bytes[8];
  };

  void* take(size_t words) {
    if (words > buffer_.size() - used_) {
      return overflow_.emplace_back(std::make_unique<Word[]>(words)).get();
    }
    used_ += words;
    return buffer_.data() + used_ - words;
  }

  size_t used_ = 0;
  std::vector<std::unique_ptr<Word[]>> overflow_;
  std::array<Word, 128> buffer_;
};

}  // namespace pdplug
