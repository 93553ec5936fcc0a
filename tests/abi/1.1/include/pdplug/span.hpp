// A borrowed array.
#ifndef PDPLUG_SPAN_HPP
#define PDPLUG_SPAN_HPP

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <ostream>
#include <type_traits>
#include <vector>

namespace pd {

// Read-only, and valid only as long as what it was made from. One made from braces lasts to the end
// of the statement, so use those for arguments alone.
template <class T>
class Span {
 public:
  constexpr Span() = default;
  // A template, so that {0, 3} is two items and not a null pointer with a size.
  template <class Item, class = std::enable_if_t<std::is_same_v<std::remove_const_t<Item>, T>>>
  constexpr Span(Item* data, size_t size) : data_(data), size_(size) {}
  constexpr Span(std::initializer_list<T> items) : Span(items.begin(), items.size()) {}
  template <class Items, class = std::enable_if_t<std::is_same_v<
                             decltype(std::data(std::declval<const Items&>())), const T*>>>
  constexpr Span(const Items& items) : Span(std::data(items), std::size(items)) {}

  constexpr const T* data() const { return data_; }
  constexpr size_t size() const { return size_; }
  constexpr bool empty() const { return size_ == 0; }
  constexpr const T* begin() const { return data_; }
  constexpr const T* end() const { return data_ + size_; }
  constexpr const T& operator[](size_t index) const { return data_[index]; }
  std::vector<T> to_vector() const { return std::vector<T>(begin(), end()); }

  friend bool operator==(Span a, Span b) {
    bool same = a.size() == b.size();
    for (size_t i = 0; same && i < a.size(); ++i) same = a[i] == b[i];
    return same;
  }
  friend bool operator!=(Span a, Span b) { return !(a == b); }

  friend std::ostream& operator<<(std::ostream& out, Span items) {
    out << '[';
    for (size_t i = 0; i < items.size(); ++i) out << (i > 0 ? ", " : "") << items[i];
    return out << ']';
  }

 private:
  const T* data_ = nullptr;
  size_t size_ = 0;
};

// Dims or strides.
using Shape = Span<int64_t>;

}  // namespace pd

#endif
