// libFuzzer's entry points. One program holds every target, so that the runtime is linked once.
// libFuzzer leaves flags with two dashes to us: --target=NAME, and --cpu-seconds=N to stop after.
#include <pdplug/error.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <map>
#include <new>
#include <utility>

#include "fuzz.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" void __lsan_do_leak_check();

// A large request must fail as it would on a small machine. The operators below use malloc.
extern "C" const char* __asan_default_options() {
  return "allocator_may_return_null=1:max_allocation_size_mb=128:alloc_dealloc_mismatch=0";
}
extern "C" const char* __ubsan_default_options() { return "print_stacktrace=1"; }
// NOLINTEND(bugprone-reserved-identifier)

// ASan's own would end the process instead of throwing.
void* operator new(size_t bytes) {
  if (void* block = std::malloc(bytes)) return block;
  throw std::bad_alloc();
}
void* operator new[](size_t bytes) { return operator new(bytes); }

namespace {

using Target = void (*)(std::string_view);

constexpr std::pair<std::string_view, Target> kTargets[] = {
    {"npy", fuzz::npy},       {"safetensors", fuzz::safetensors},
    {"dlpack", fuzz::dlpack}, {"attributes", fuzz::attributes},
    {"calls", fuzz::calls},
};

Target chosen_target = nullptr;
long cpu_seconds = 0;

// libFuzzer's own limit is on the clock, which on a busy machine says little about the work done.
void stop_if_time_is_up() {
  static unsigned runs = 0;
  if (cpu_seconds == 0 || ++runs % 64 != 0 || std::clock() / CLOCKS_PER_SEC < cpu_seconds) return;
  __lsan_do_leak_check();
  std::fprintf(stderr, "stat::cpu_seconds: %ld\n", std::clock() / CLOCKS_PER_SEC);
  std::raise(SIGUSR1);  // libFuzzer prints its figures and exits
}

}  // namespace

void fuzz::broken(const char* property, const char* file, int line) {
  std::fprintf(stderr, "%s:%d: this does not hold: %s\nThe last error was: %s\n", file, line,
               property, PD_GetLastErrorMessage());
  std::abort();
}

void fuzz::reached(const char* what) {
  static std::map<std::string_view, std::pair<long, long>> counts;
  auto& [count, next_shown] = counts.try_emplace(what, 0, 1).first->second;
  if (++count < next_shown) return;
  next_shown *= 10;
  std::fprintf(stderr, "reached: %s: %ld\n", what, count);
}

extern "C" int LLVMFuzzerInitialize(int* count, char*** words) {
  for (int i = 1; i < *count; ++i) {
    const std::string_view word = (*words)[i];
    const size_t value = std::min(word.find('='), word.size() - 1) + 1;
    if (word.substr(0, value) == "--cpu-seconds=")
      cpu_seconds = std::strtol((*words)[i] + value, nullptr, 10);
    for (const auto& [name, target] : kTargets) {
      if (word.substr(0, value) == "--target=" && word.substr(value) == name)
        chosen_target = target;
    }
  }
  if (chosen_target) return 0;
  std::fputs("give --target=NAME, where NAME is one that ./dev fuzz runs\n", stderr);
  std::exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  chosen_target({data, size});
  stop_if_time_is_up();
  return 0;
}
