#include "core/error.hpp"

#include <cstring>

namespace pdplug {
namespace {

// Plain arrays: recording needs no memory, and still works while static destructors run.
template <size_t Capacity>
struct Record {
  uint64_t number;
  PD_ErrorCode code;
  char message[Capacity];

  void set(PD_ErrorCode new_code, const char* text) {
    size_t length = strnlen(text, Capacity - 1);
    while (length > 0 && (text[length] & 0xc0) == 0x80) --length;  // cut between UTF-8 characters
    code = new_code;
    std::memmove(message, text, length);
    message[length] = '\0';
  }
};

// One failure often causes more, and the first is the one to report, so a few are kept.
struct ThreadFailures {
  Record<4096> last;
  Record<1024> unhandled[4];
  size_t next_unhandled;
};

thread_local ThreadFailures failures;

}  // namespace

Error current_error(PD_ErrorCode foreign_code) {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {PD_ERROR_OUT_OF_MEMORY, "out of host memory"};
  } catch (const std::exception& error) {
    return {foreign_code, error.what()};
  } catch (...) {
    return {foreign_code, "an exception of unknown type was thrown"};
  }
}

void record_failure(PD_ErrorCode code, const char* message, bool unhandled) noexcept {
  failures.last.set(code, message);
  if (!unhandled) return;
  auto& record = failures.unhandled[failures.next_unhandled++ % std::size(failures.unhandled)];
  record.set(code, failures.last.message);
  record.number = ++FailureScope::count_;
}

void record_current_failure(bool unhandled) noexcept {
  try {
    const Error error = current_error();
    record_failure(error.code(), error.what(), unhandled);
  } catch (const std::bad_alloc&) {
    record_failure(PD_ERROR_OUT_OF_MEMORY, "out of host memory", unhandled);
  }
}

PD_ErrorCode last_failure_code() noexcept { return failures.last.code; }
const char* last_failure_message() noexcept { return failures.last.message; }

std::optional<Error> FailureScope::take_since(uint64_t start) {
  std::optional<Error> first;
  for (size_t age = 0; age < std::size(failures.unhandled); ++age) {
    auto& record =
        failures.unhandled[(failures.next_unhandled + age) % std::size(failures.unhandled)];
    if (record.number <= start) continue;
    record.number = 0;
    if (!first) first.emplace(record.code, record.message);
  }
  return first;
}

void FailureScope::throw_first() const {
  if (const auto error = take_since(start_)) throw Error(*error);
}

}  // namespace pdplug
