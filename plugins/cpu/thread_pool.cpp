#include "cpu/thread_pool.hpp"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <stdexcept>

namespace pd::plugins::host {
namespace {

constexpr int thread_limit = 1024;

// Waking a thread costs more than a mid-sized call, so workers stay awake between close calls.
constexpr std::chrono::microseconds spin_time{100};

// Each thread's share is cut into pieces, which others take over if it is delayed. A piece is no
// smaller than what is worth a thread, because taking one over moves its data between caches.
constexpr int64_t max_pieces_per_share = 4;

// Saving and loading the x87 unit's state too would take longer than the rest of a hand-over.
#ifdef __x86_64__
using FloatMode = unsigned;
void save(FloatMode& mode) { mode = __builtin_ia32_stmxcsr(); }
void adopt(const FloatMode& mode) { __builtin_ia32_ldmxcsr(mode); }
#else
using FloatMode = std::fenv_t;
void save(FloatMode& mode) { std::fegetenv(&mode); }
void adopt(const FloatMode& mode) { std::fesetenv(&mode); }
#endif

// The pool's owner moves a worker to `offered` or `quit`, and may take an offer back. The worker
// makes every other move.
enum class State { idle, asleep, offered, working, quit };

struct Job {
  RangeFunction function;
  const void* context;
  int64_t count;
  int threads;
  int pieces_per_share;
  // Workers round as the caller does, so a result cannot depend on which thread made it.
  FloatMode mode;
};

// Each move of a cache line between cores takes as long as a small call, so an offer and all that
// the worker needs for it share one. Slot 0 is the calling thread's, and uses only `next_piece`.
struct alignas(64) Slot {
  std::atomic<State> state;
  std::atomic<int> next_piece;
  Job job;
  sem_t wake;
  pthread_t thread;
};

// The first exception of a job. An exception_ptr would corrupt the heap in a host that uses libc++.
struct alignas(64) Failure {
  bool is_out_of_memory;
  char message[256];
};

// These have no constructors or destructors, so calls are safe at any stage of start-up and exit.
// Whoever sets `busy` owns the pool: only the owner writes jobs and `worker_count`.
alignas(64) std::atomic<bool> busy;
int worker_count;
Slot slots[thread_limit];
// Whichever thread sets `job_failed` writes `job_failure`.
alignas(64) std::atomic<bool> job_failed;
Failure job_failure;

bool try_to_own_pool() { return !busy.exchange(true, std::memory_order_acquire); }

// Yielding now and then lets the awaited thread run when it shares this CPU. A short wait does not
// yield, because the system call would take longer than what is waited for.
void relax(unsigned spins) {
  if (spins >= 256 && spins % 64 == 0) sched_yield();
#ifdef __x86_64__
  __builtin_ia32_pause();
#endif
}

void keep_failure(bool is_out_of_memory, const char* message) {
  if (job_failed.exchange(true)) return;
  job_failure.is_out_of_memory = is_out_of_memory;
  std::snprintf(job_failure.message, sizeof job_failure.message, "%s", message);
}

void run_piece(const Job& job, int64_t begin, int64_t end) try {
  job.function(job.context, begin, end);
} catch (const std::bad_alloc& error) {
  keep_failure(true, error.what());
} catch (const std::exception& error) {
  keep_failure(false, error.what());
}

// Gives up the pool, and throws the failure of the job that has just ended, if it had one.
void release_pool() {
  if (!job_failed.load(std::memory_order_relaxed))
    return busy.store(false, std::memory_order_release);
  const Failure failure = job_failure;
  job_failed.store(false);
  busy.store(false, std::memory_order_release);
  if (failure.is_out_of_memory) throw std::bad_alloc();
  throw std::runtime_error(failure.message);
}

// A thread starts on its own share, so that repeated calls find their data in the same cache.
// Only the caller takes over a share of one piece, which spares the workers a look at each other.
void run_shares(const Job& job, int self) {
  const int64_t pieces = int64_t{job.threads} * job.pieces_per_share;
  const auto start_of = [&](int64_t piece) {
    return job.count / pieces * piece + job.count % pieces * piece / pieces;
  };
  const int shares = self == 0 || job.pieces_per_share > 1 ? job.threads : 1;
  for (int i = 0; i < shares; ++i) {
    const int64_t share = (self + i) % job.threads;
    std::atomic<int>& next = slots[share].next_piece;
    while (next.load(std::memory_order_relaxed) < job.pieces_per_share) {
      const int64_t taken = next.fetch_add(1, std::memory_order_relaxed);
      if (taken >= job.pieces_per_share) break;
      const int64_t begin = start_of(share * job.pieces_per_share + taken);
      const int64_t end = start_of(share * job.pieces_per_share + taken + 1);
      if (begin < end) run_piece(job, begin, end);
    }
  }
}

void wait_while_idle(Slot& slot) {
  const auto deadline = std::chrono::steady_clock::now() + spin_time;
  for (unsigned spins = 1; slot.state.load(std::memory_order_relaxed) == State::idle; ++spins) {
    relax(spins);
    if (spins % 64 != 0 || std::chrono::steady_clock::now() < deadline) continue;
    State expected = State::idle;
    if (slot.state.compare_exchange_strong(expected, State::asleep)) {
      while (sem_wait(&slot.wake) != 0) continue;
    }
    return;
  }
}

void* work(void* argument) {
  Slot& slot = *static_cast<Slot*>(argument);
  for (;;) {
    wait_while_idle(slot);
    State seen = State::offered;
    if (slot.state.compare_exchange_strong(seen, State::working)) {
      adopt(slot.job.mode);
      run_shares(slot.job, static_cast<int>(&slot - slots));
      slot.state.store(State::idle, std::memory_order_release);
    } else if (seen == State::quit) {
      return nullptr;
    }
  }
}

void tell(Slot& slot, State state) {
  if (slot.state.exchange(state) == State::asleep) sem_post(&slot.wake);
}

// A worker that has not yet woken is not waited for.
void withdraw_or_await(Slot& slot) {
  State seen = slot.state.load(std::memory_order_relaxed);
  if (seen == State::offered && slot.state.compare_exchange_strong(seen, State::idle)) return;
  for (unsigned spins = 1; slot.state.load(std::memory_order_acquire) == State::working; ++spins) {
    relax(spins);
  }
}

// If the system refuses a thread, the job runs on those there are.
void start_workers(int wanted) {
  // Workers inherit this mask, which keeps the application's signals on its own threads.
  sigset_t blocked, previous;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE}) sigdelset(&blocked, fault);
  pthread_sigmask(SIG_BLOCK, &blocked, &previous);
  for (; worker_count < wanted; ++worker_count) {
    Slot& slot = slots[worker_count + 1];
    slot.state.store(State::idle);
    sem_init(&slot.wake, 0, 0);
    if (pthread_create(&slot.thread, nullptr, work, &slot) != 0) break;
  }
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
}

struct Lifetime {
  // A forked child has none of the parent's other threads, so it starts again from an empty pool.
  Lifetime() {
    pthread_atfork(nullptr, nullptr, [] {
      worker_count = 0;
      job_failed.store(false);
      busy.store(false);
    });
  }

  // The pool stays owned, so later calls run inline. If a call is still running as the process
  // exits, its workers are left to end with the process.
  ~Lifetime() {
    if (!try_to_own_pool()) return;
    for (int i = 1; i <= worker_count; ++i) tell(slots[i], State::quit);
    for (int i = 1; i <= worker_count; ++i) pthread_join(slots[i].thread, nullptr);
  }
} lifetime;

int available_cpus() {
  cpu_set_t cpus;
  const long count = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus)
                                                                   : sysconf(_SC_NPROCESSORS_ONLN);
  return static_cast<int>(std::clamp<long>(count, 1, thread_limit));
}

// 0 if `text` is not a valid count.
int parse_thread_count(const char* text) {
  if (text == nullptr || *text == '\0') return available_cpus();
  char* end = nullptr;
  const long count = std::strtol(text, &end, 10);
  return *end == '\0' && count >= 1 && count <= thread_limit ? static_cast<int>(count) : 0;
}

}  // namespace

int thread_count() {
  // An atomic and not a guarded static, whose lock a forked child could inherit while it is held.
  static std::atomic<int> chosen{0};
  int known = chosen.load(std::memory_order_relaxed);
  if (known != 0) return known;

  const char* text = std::getenv("PDPLUG_NUM_THREADS");
  const int parsed = parse_thread_count(text);
  const int count = parsed != 0 ? parsed : available_cpus();
  if (!chosen.compare_exchange_strong(known, count)) return known;
  if (parsed == 0) {
    std::fprintf(stderr,
                 "pdplug: warning: PDPLUG_NUM_THREADS is \"%s\", expected a whole number from 1 to "
                 "%d; using %d\n",
                 text, thread_limit, count);
  }
  return count;
}

void parallel_for(int64_t count, int64_t max_threads, RangeFunction function, const void* context) {
  const auto wanted = static_cast<int>(std::min<int64_t>({count, max_threads, thread_count()}));
  if (wanted <= 1 || !try_to_own_pool()) return function(context, 0, count);

  if (worker_count < wanted - 1) start_workers(wanted - 1);
  const int threads = std::min(wanted, worker_count + 1);
  const auto pieces = static_cast<int>(std::min(max_threads / threads, max_pieces_per_share));
  Job job = {function, context, count, threads, pieces, {}};
  save(job.mode);
  for (int i = 0; i < threads; ++i) {
    slots[i].next_piece.store(0, std::memory_order_relaxed);
    slots[i].job = job;
  }
  for (int i = 1; i < threads; ++i) tell(slots[i], State::offered);
  run_shares(job, 0);
  for (int i = 1; i < threads; ++i) withdraw_or_await(slots[i]);
  release_pool();
}

}  // namespace pd::plugins::host
