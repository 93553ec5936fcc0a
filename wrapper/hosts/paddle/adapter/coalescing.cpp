#include "adapter/coalescing.hpp"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "adapter/messages.hpp"

namespace pd::paddle_adapter {
namespace {

// What was there before, which may belong to the adapter of another plugin.
void (*earlier_start)(void* group) = nullptr;
void (*earlier_end)(void* group, void* tasks) = nullptr;

void start_coalescing(void* group) {
  earlier_start(group);
  start_batch();
}

void end_coalescing(void* group, void* tasks) {
  earlier_end(group, tasks);
  run_or_throw(end_batch);
}

// Where ProcessGroupCustom has the virtual function that its base class has under `name`, or null.
void** find_virtual(void* library, const char* name) {
  auto** base = static_cast<void**>(dlsym(library, "_ZTVN3phi11distributed12ProcessGroupE"));
  auto** custom =
      static_cast<void**>(dlsym(library, "_ZTVN6paddle11distributed18ProcessGroupCustomE"));
  void* function = dlsym(library, name);
  Dl_info info{};
  void* symbol = nullptr;
  if (!base || !custom || !function ||
      !dladdr1(static_cast<void*>(base), &info, &symbol, RTLD_DL_SYMENT) || !symbol)
    return nullptr;
  const size_t entry_count = static_cast<ElfW(Sym)*>(symbol)->st_size / sizeof(void*);
  void** end = base + entry_count;
  void** found = std::find(base, end, function);
  return found == end ? nullptr : custom + (found - base);
}

// The dynamic linker makes such tables read-only, once it has filled them.
template <class Function>
void replace_virtual(void** entry, Function* replacement, Function*& earlier) {
  const auto page_size = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  char* page = reinterpret_cast<char*>(entry) - reinterpret_cast<uintptr_t>(entry) % page_size;
  require(mprotect(page, page_size, PROT_READ | PROT_WRITE) == 0,
          "Paddle's process group cannot be given batches of messages: ", std::strerror(errno));
  earlier =
      reinterpret_cast<Function*>(std::exchange(*entry, reinterpret_cast<void*>(replacement)));
  mprotect(page, page_size, PROT_READ);
}

}  // namespace

void follow_paddles_batches() {
  void* library = dlopen("libpaddle.so", RTLD_LAZY | RTLD_NOLOAD);
  if (!library) return;
  void** start = find_virtual(library, "_ZN3phi11distributed12ProcessGroup15StartCoalescingEv");
  void** end =
      find_virtual(library,
                   "_ZN3phi11distributed12ProcessGroup13EndCoalescingESt8optionalISt6vector"
                   "ISt10shared_ptrINS1_4TaskEESaIS6_EEE");
  if (!start || !end) return;
  replace_virtual(end, end_coalescing, earlier_end);
  replace_virtual(start, start_coalescing, earlier_start);
}

}  // namespace pd::paddle_adapter
