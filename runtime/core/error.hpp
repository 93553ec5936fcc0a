// Failures: an exception inside the runtime, and a per-thread record on either side of the C ABI.
#pragma once

#include <atomic>
#include <exception>
#include <memory>
#include <optional>

#include "core/text.hpp"

namespace pdplug {

// Making or copying one never throws, so it is safe in a destructor and after a step that cannot be
// undone. With no memory for its message, it becomes the error that says so.
class Error : public std::exception {
 public:
  Error() = default;
  Error(PD_ErrorCode code, std::string_view message) noexcept;
  PD_ErrorCode code() const { return code_; }
  const char* what() const noexcept override {
    return message_ ? message_->c_str() : "out of host memory";
  }

 private:
  PD_ErrorCode code_ = PD_ERROR_OUT_OF_MEMORY;
  std::shared_ptr<const std::string> message_;
};

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(PD_ErrorCode code, const Parts&... parts) {
  throw Error(code, concat(parts...));
}

// The exception in flight, of whatever type. One that is not ours gets `foreign_code`.
Error current_error(PD_ErrorCode foreign_code = PD_ERROR_INTERNAL) noexcept;

// For a step that only speeds things up, keeps a record or tidies up: returns its failure.
template <class Body>
std::optional<Error> quietly(Body&& body) noexcept {
  try {
    body();
    return std::nullopt;
  } catch (...) {
    return current_error();
  }
}

// The words for a value of errno. For ENOMEM it throws instead: that is no fault of a file's.
std::string system_reason(int number);

// Throws the exception in flight again, with `context` and a colon before its message.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void rethrow_in(const Parts&... context) {
  const Error error = current_error();
  fail(error.code(), context..., ": ", error.what());
}

// Stores the thread's latest failure. An unhandled one is also kept for the enclosing FailureScope.
void record_failure(PD_ErrorCode code, const char* message, bool unhandled) noexcept;
void record_current_failure(bool unhandled) noexcept;
PD_ErrorCode last_failure_code() noexcept;
const char* last_failure_message() noexcept;

// Catches what plugin code reports while the scope lasts. Failures are numbered by one process-wide
// counter, so a call that succeeds pays for two loads and never touches thread-local storage.
class FailureScope {
 public:
  // The first unhandled failure on this thread since the scope began. Forgets it, and any later
  // ones.
  std::optional<Error> take() const { return quiet() ? std::nullopt : take_since(start_); }

  // Runs plugin code, and throws what it reported or threw; the latter gets `thrown_code`.
  template <class Body>
  static void run(PD_ErrorCode thrown_code, Body&& body) {
    const FailureScope scope;
    try {
      body();
    } catch (...) {
      throw scope.take().value_or(current_error(thrown_code));
    }
    if (!scope.quiet()) scope.throw_first();
  }

 private:
  friend void record_failure(PD_ErrorCode, const char*, bool) noexcept;
  bool quiet() const { return count_.load(std::memory_order_relaxed) == start_; }
  [[gnu::cold]] void throw_first() const;
  static std::optional<Error> take_since(uint64_t start) noexcept;

  static inline std::atomic<uint64_t> count_{0};
  uint64_t start_ = count_.load(std::memory_order_relaxed);
};

}  // namespace pdplug
