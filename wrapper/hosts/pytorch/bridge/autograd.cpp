// Autograd's threads, one for each device.
#include <pthread.h>
#include <torch/csrc/autograd/engine.h>
#include <unistd.h>

#include <future>
#include <thread>

#include "bridge.hpp"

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

const pid_t kFirstProcess = getpid();

// A thread takes the newest work first, and a new thread's nodes count as the oldest. So this pass,
// which computes nothing, returns once the device's thread has finished all else.
void pass_through_each_queue() {
  for (c10::DeviceIndex index = 0; index < device_count(); ++index) {
    if (!has_memory_on(index)) continue;
    const Tensor leaf = new_tensor({kDeviceType, index}, at::kFloat, {0}).requires_grad_();
    leaf.view({0}).backward(leaf.detach());
  }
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

// A backward pass returns, above all one that fails, while these threads still have Python objects
// to let go of. If Python shuts down first, a thread that asks for the GIL ends the process.
void wait_for_autograd_threads() {
  if (getpid() != kFirstProcess || !EngineAccess::has_started(Engine::get_default_engine())) return;
  // Twice, since one device's last node may have given work to another.
  std::packaged_task<void()> task([] { pass_through_each_queue(), pass_through_each_queue(); });
  const std::future<void> finished = task.get_future();
  std::thread waiter(std::move(task));
  const bool is_stuck = finished.wait_for(std::chrono::seconds(10)) != std::future_status::ready;
  is_stuck ? waiter.detach() : waiter.join();
}

}  // namespace bridge
