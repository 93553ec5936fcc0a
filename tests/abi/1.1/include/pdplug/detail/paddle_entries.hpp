// The functions by which Paddle calls a kernel that is an object.
//
// Paddle passes no data to a kernel's entry, and an op needs one entry for each dtype, so thousands
// of distinct functions are needed. Each is two instructions, which put the object's address in the
// last float register and jump to a common function. A plugin links to no library that could make
// them.
#ifndef PDPLUG_DETAIL_PADDLE_ENTRIES_HPP
#define PDPLUG_DETAIL_PADDLE_ENTRIES_HPP

#include <pdplug/kernel_context.h>
#include <sys/mman.h>

#include <cerrno>
#include <cstdarg>
#include <cstring>
#include <stdexcept>
#include <string>
#include <utility>

#pragma GCC visibility push(hidden)

namespace pd::detail::paddle {

// Each parameter of an eager entry is a float or fits a word. x86-64 and AArch64 pass the two sorts
// apart, so a function that is given more of both than it takes finds its own in place.
struct EagerArguments {
  static constexpr size_t kMaxWords = 64;
  static constexpr size_t kMaxFloats = 7;

  void pass_to(void* entry) const { pass_to(entry, std::make_index_sequence<kMaxWords>()); }

  void* words[kMaxWords];     // the context, the inputs, the other attributes, the outputs
  double floats[kMaxFloats];  // a float32 is in the low half

 private:
  template <size_t>
  using Word = void*;

  template <size_t... W>
  void pass_to(void* entry, std::index_sequence<W...>) const {
    using Entry = void(double, double, double, double, double, double, double, Word<W>...);
    reinterpret_cast<Entry*>(entry)(floats[0], floats[1], floats[2], floats[3], floats[4],
                                    floats[5], floats[6], words[W]...);
  }
};

// A kernel for one op and dtype. It lasts as long as the process, and runs on any of Paddle's
// threads.
class KernelObject {
 public:
  explicit KernelObject(size_t word_count) : word_count(word_count) {}
  virtual ~KernelObject() = default;
  virtual void run_eagerly(EagerArguments& arguments) const = 0;
  virtual void run_in_graph(PD_KernelContext* context) const = 0;

  const size_t word_count;  // of its eager entry
};

struct Entries {
  void (*graph)(PD_KernelContext*);
  void* eager;
};

inline const KernelObject& kernel_at(double address) {
  const KernelObject* kernel = nullptr;
  std::memcpy(static_cast<void*>(&kernel), &address, sizeof(void*));
  return *kernel;
}

inline void enter_in_graph(PD_KernelContext* context, double, double, double, double, double,
                           double, double, double address) {
  kernel_at(address).run_in_graph(context);
}

// NOLINTNEXTLINE(cert-dcl50-cpp,modernize-avoid-variadic-functions): it takes any kernel's words.
inline void enter_eagerly(double f0, double f1, double f2, double f3, double f4, double f5,
                          double f6, double address, ...) {
  const KernelObject& kernel = kernel_at(address);
  EagerArguments arguments;
  size_t count = 0;
  for (const double value : {f0, f1, f2, f3, f4, f5, f6}) arguments.floats[count++] = value;
  va_list words;
  va_start(words, address);
  for (size_t i = 0; i < kernel.word_count; ++i) arguments.words[i] = va_arg(words, void*);
  va_end(words);
  kernel.run_eagerly(arguments);
}

// What one trampoline reads. It lies kTrampolineBytes after the trampoline, which has its size.
struct TrampolineData {
  const KernelObject* kernel;
  void* target;
};
constexpr size_t kTrampolineBytes = size_t{1} << 16U;  // whole pages, on any system

// A block of trampolines that is never written again, and after it their data.
[[gnu::cold]] inline char* map_trampolines() {
#if defined(__x86_64__)
  // movsd xmm7, [rip + 65528]; jmp [rip + 65530]
  constexpr uint8_t kCode[16] = {0xf2, 0x0f, 0x10, 0x3d, 0xf8, 0xff, 0,    0,
                                 0xff, 0x25, 0xfa, 0xff, 0,    0,    0xcc, 0xcc};
#elif defined(__aarch64__)
  // ldr d7, [pc + 65536]; ldr x16, [pc + 65540]; br x16
  constexpr uint32_t kCode[4] = {0x5c080007, 0x58080030, 0xd61f0200, 0};
#else
  constexpr uint8_t kCode[sizeof(TrampolineData)] = {};
  throw std::runtime_error("pdplug runs in Paddle on x86-64 and AArch64 alone");
#endif
  static_assert(sizeof kCode == sizeof(TrampolineData));
  void* mapped = mmap(nullptr, 2 * kTrampolineBytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  auto* block = static_cast<char*>(mapped);
  for (size_t at = 0; at < kTrampolineBytes; at += sizeof kCode)
    std::memcpy(block + at, kCode, sizeof kCode);
  __builtin___clear_cache(block, block + kTrampolineBytes);
  if (mprotect(block, kTrampolineBytes, PROT_READ | PROT_EXEC) == 0) return block;
  throw std::runtime_error(std::string("the system refuses executable memory for its kernels: ") +
                           std::strerror(errno));
}

// Only while a plugin is being loaded, on that thread.
[[gnu::cold]] inline void* make_trampoline(const TrampolineData& data) {
  static char* block = nullptr;
  static size_t used = kTrampolineBytes;
  if (used == kTrampolineBytes) {
    block = map_trampolines();
    used = 0;
  }
  char* trampoline = block + std::exchange(used, used + sizeof data);
  std::memcpy(trampoline + kTrampolineBytes, &data, sizeof data);
  return trampoline;
}

// `kernel` is never freed.
[[gnu::cold]] inline Entries entries_for(const KernelObject* kernel) {
  void* graph = make_trampoline({kernel, reinterpret_cast<void*>(enter_in_graph)});
  return {reinterpret_cast<void (*)(PD_KernelContext*)>(graph),
          make_trampoline({kernel, reinterpret_cast<void*>(enter_eagerly)})};
}

}  // namespace pd::detail::paddle

#pragma GCC visibility pop

#endif
