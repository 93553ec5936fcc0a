// Autograd's threads, one for each device.
#include <pthread.h>
#include <torch/csrc/autograd/engine.h>
#include <unistd.h>

#include <thread>

#include "bridge.hpp"

extern "C" int Py_IsInitialized();  // NOLINT(readability-identifier-naming)

namespace bridge {
namespace {

using torch::autograd::Engine;
using torch::autograd::ReadyQueue;

// For the engine's protected members.
struct EngineAccess : Engine {
  static bool has_started(Engine& engine) {
    return engine.*(&EngineAccess::thread_pool_shared_) != nullptr;
  }
  static auto& queues(Engine& engine) { return engine.*(&EngineAccess::device_ready_queues_); }
};

// A forked child has none of the threads, and the engine knows that only of those that it started.
void run_backward_on_this_thread() {
  c10::AutogradState::get_tls_state().set_multithreading_enabled(false);
}

std::terminate_handler previous_terminate = nullptr;

void sleep_or_terminate() {
  if (Py_IsInitialized() || gettid() == getpid()) return previous_terminate();
  Engine::get_default_engine().release_workers();  // or it would wait for this thread
  for (;;) pause();
}

}  // namespace

// The engine counts the devices only once, at the process's first backward pass.
void start_missing_autograd_threads() {
  Engine& engine = Engine::get_default_engine();
  auto& queues = EngineAccess::queues(engine);
  if (!EngineAccess::has_started(engine) || std::ssize(queues) >= device_count()) return;
  // Another thread's backward pass may be reading the old list, so that is never freed.
  auto& longer = *new std::vector(queues);
  for (int index = static_cast<int>(queues.size()); index < device_count(); ++index) {
    longer.push_back(std::make_shared<ReadyQueue>());
    std::thread(&Engine::thread_init, &engine, index, longer.back(), true).detach();
  }
  queues.swap(longer);
  pthread_atfork(nullptr, nullptr, run_backward_on_this_thread);
}

// A backward pass that fails returns while its threads are still letting go of Python objects. If
// Python shuts down first, it ends those threads by unwinding them, which terminates the process.
void let_autograd_threads_outlive_python() {
  previous_terminate = std::set_terminate(sleep_or_terminate);
}

}  // namespace bridge
