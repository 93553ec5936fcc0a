// Data that changes only when a plugin loads, and that calls read without a lock.
#pragma once

#include <atomic>
#include <memory>
#include <tuple>

#include "core/lazy.hpp"

namespace pdplug {

// Old versions are never freed, so a reader's reference stays valid for good. There is no
// destructor either: a plugin's static destructors may still call in. Writers hold the loader's
// lock.
template <class T>
class Published {
 public:
  struct Version {
    T value;
    const Version* previous;
  };
  using Draft = std::unique_ptr<Version>;

  // Null until the first version is published.
  const T* latest() const {
    const Version* version = current_.load(std::memory_order_acquire);
    return version ? &version->value : nullptr;
  }
  const T& get() const {
    const T* value = latest();
    return value ? *value : nothing_.get();
  }

  // Publishes the first version, unless there is one. This alone needs no lock.
  void begin_with(T value) {
    Draft first(new Version{std::move(value), nullptr});
    const Version* none = nullptr;
    if (current_.compare_exchange_strong(none, first.get())) std::ignore = first.release();
  }

  // A private copy to change. Making it can fail; publishing it cannot.
  Draft draft() const { return Draft(new Version{get(), current_.load()}); }
  void publish(Draft draft) noexcept { current_.store(draft.release(), std::memory_order_release); }

 private:
  static inline Lazy<const T> nothing_;
  std::atomic<const Version*> current_{nullptr};
};

}  // namespace pdplug
