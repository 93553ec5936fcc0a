// A tensor as a job sees it, and ways to use it as another element type. With these, code written
// for float also serves the 16-bit floats.
#ifndef PDPLUG_PLUGINS_CPU_OPS_BUFFER_HPP
#define PDPLUG_PLUGINS_CPU_OPS_BUFFER_HPP

#include <pdplug/numeric.hpp>

#include <cstdint>
#include <memory>

#include "common/types.hpp"
#include "cpu/thread_pool.hpp"

namespace pd::plugins::host {

// Borrowed for the length of a job. It is dense unless the kernel registered as strided.
struct Buffer {
  void* data = nullptr;  // may be null if `size` is 0
  PD_DataType dtype = PD_DTYPE_UNDEFINED;
  int64_t size = 0;  // in elements

  // False for an optional tensor that was left out.
  explicit operator bool() const { return dtype != PD_DTYPE_UNDEFINED; }

  template <class T>
  T* as() const {
    return static_cast<T*>(data);
  }

  Buffer part(int64_t first, int64_t count) const {
    return {as<char>() + first * static_cast<int64_t>(size_of(dtype)), dtype, count};
  }
};

template <class T>
Buffer buffer_of(const T* data, int64_t size) {
  return {const_cast<T*>(data), dtype_of<T>, size};
}

// Converts `from.size` dense elements, with SIMD and, if there are many, threads.
void convert_elements(Buffer to, Buffer from);

// The elements of `from` as T: its own memory if it holds T, and otherwise `scratch`, filled.
template <class T>
const T* read_block(Buffer from, T* scratch) {
  if (from.dtype == dtype_of<T>) return from.as<T>();
  convert_elements(buffer_of(scratch, from.size), from);
  return scratch;
}

// Gives `to` the values, unless they are in its memory already.
template <class T>
void write_block(Buffer to, const T* values) {
  if (to.data != values) convert_elements(to, buffer_of(values, to.size));
}

// A whole buffer as T, through the heap if it holds another type. Null for an absent buffer.
template <class T>
class ReadAs {
 public:
  explicit ReadAs(Buffer from)
      : scratch_(from && from.dtype != dtype_of<T> ? new T[from.size] : nullptr),
        data_(from ? read_block(from, scratch_.get()) : nullptr) {}
  const T* data() const { return data_; }
  const T& operator[](int64_t index) const { return data_[index]; }

 private:
  std::unique_ptr<T[]> scratch_;
  const T* data_;
};

// The same for an output. It starts as junk, and the buffer has the values after finish().
template <class T>
class WriteAs {
 public:
  explicit WriteAs(Buffer to)
      : to_(to), scratch_(to && to.dtype != dtype_of<T> ? new T[to.size] : nullptr) {}
  T* data() const { return scratch_ ? scratch_.get() : to_.as<T>(); }
  T& operator[](int64_t index) const { return data()[index]; }
  void finish() const { write_block(to_, data()); }

 private:
  Buffer to_;
  std::unique_ptr<T[]> scratch_;
};

}  // namespace pd::plugins::host

#endif
