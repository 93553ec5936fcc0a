// A value that is made at its first use and never destroyed, so it serves during exit too.
#pragma once

#include <atomic>
#include <memory>

namespace pdplug {

// A function's static would take a lock, which a child of fork could inherit while it is held.
// Here threads that race each make a value, and all but the first throw theirs away.
template <class T>
class Lazy {
 public:
  // `make` returns a std::unique_ptr. If it throws, the next use tries again.
  template <class Make>
  T& get(Make make) {
    T* value = value_.load(std::memory_order_acquire);
    return value ? *value : make_first(make);
  }
  T& get() {
    return get([] { return std::make_unique<T>(); });
  }

 private:
  template <class Make>
  [[gnu::noinline]] T& make_first(Make make) {
    std::unique_ptr<T> made = make();
    T* first = nullptr;
    return value_.compare_exchange_strong(first, made.get()) ? *made.release() : *first;
  }

  std::atomic<T*> value_{nullptr};
};

}  // namespace pdplug
