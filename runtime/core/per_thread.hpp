// A value of which each thread has its own, made at first use and deleted as the thread ends.
#pragma once

#include <pthread.h>

#include <utility>

#include "core/error.hpp"

namespace pdplug {

// A pthread key deletes the value, not a thread_local's destructor. So the main thread's outlives
// the static destructors that may still call the runtime. There is one value for each type T.
template <class T>
class PerThread {
 public:
  // Null if this thread has not called get() yet.
  static T* find() { return value_; }

  static T& get() {
    if (value_) return *value_;
    std::unique_ptr<T> made(new T);
    if (const int error = kKeyError ? kKeyError : pthread_setspecific(key_, made.get()))
      fail(PD_ERROR_INTERNAL, "cannot keep a thread's own state: ", system_reason(error));
    return *(value_ = made.release());
  }

 private:
  static void destroy(void*) { delete std::exchange(value_, nullptr); }

  static inline thread_local T* value_ = nullptr;
  static inline pthread_key_t key_;
  static inline const int kKeyError = pthread_key_create(&key_, destroy);
};

}  // namespace pdplug
