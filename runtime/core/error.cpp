#include "core/error.hpp"

#include <cerrno>
#include <cstring>
#include <system_error>

namespace pdplug {
namespace {

// Plain arrays: recording needs no memory, and still works while static destructors run.
template <size_t Capacity>
struct Record {
  uint64_t number;
  PD_ErrorCode code;
  char message[Capacity];

  void set(PD_ErrorCode new_code, const char* text) {
    const size_t length = whole_characters({text, strnlen(text, Capacity)}, Capacity - 1).size();
    code = new_code;
    std::memmove(message, text, length);
    message[length] = '\0';
  }
};

// One failure often causes more, and the first is the one to report, so several are kept.
struct ThreadFailures {
  using Unhandled = Record<1024>;
  Record<4096> last;
  Unhandled unhandled[8];

  // A repeated message replaces its earlier copy, so a loop of failures cannot evict their cause.
  Unhandled& place_for(const char* message) {
    Unhandled* oldest = unhandled;
    for (Unhandled& record : unhandled) {
      if (std::strcmp(record.message, message) == 0) return record;
      if (record.number < oldest->number) oldest = &record;
    }
    return *oldest;
  }
};

thread_local ThreadFailures failures;

}  // namespace

Error::Error(PD_ErrorCode code, std::string_view message) noexcept {
  try {
    message_ = std::make_shared<const std::string>(message);
    code_ = code;
  } catch (const std::bad_alloc&) {
    return;
  }
}

std::string system_reason(int number) {
  if (number == ENOMEM) throw Error();
  return std::generic_category().message(number);
}

Error current_error(PD_ErrorCode foreign_code) noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {};
  } catch (const std::exception& error) {
    return {foreign_code, error.what()};
  } catch (...) {
    return {foreign_code, "an exception of unknown type was thrown"};
  }
}

void record_failure(PD_ErrorCode code, const char* message, bool unhandled) noexcept {
  failures.last.set(code, message);
  if (!unhandled) return;
  auto& record = failures.place_for(failures.last.message);
  record.set(code, failures.last.message);
  record.number = ++FailureScope::count_;
}

void record_current_failure(bool unhandled) noexcept {
  const Error error = current_error();
  record_failure(error.code(), error.what(), unhandled);
}

PD_ErrorCode last_failure_code() noexcept { return failures.last.code; }
const char* last_failure_message() noexcept { return failures.last.message; }

std::optional<Error> FailureScope::take_since(uint64_t start) noexcept {
  const ThreadFailures::Unhandled* first = nullptr;
  uint64_t first_number = UINT64_MAX;
  for (auto& record : failures.unhandled) {
    if (record.number <= start) continue;
    if (record.number < first_number) {
      first = &record;
      first_number = record.number;
    }
    record.number = 0;
  }
  if (!first) return std::nullopt;
  return Error(first->code, first->message);
}

void FailureScope::throw_first() const {
  if (const auto error = take_since(start_)) throw Error(*error);
}

}  // namespace pdplug
