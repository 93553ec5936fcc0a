// The timed half of scale.py. It prints a name and a figure on each line.
//
//   scale_probe lookup PLUGIN | threads PLUGIN | to
#include <sched.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <pdplug/pdplug.hpp>

#include <chrono>
#include <future>

#include "timing.hpp"

namespace {

constexpr int kRounds = 15;

double seconds_now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

pd::Tensor one(float value) { return pd::Tensor::from<float>({value}, {1}); }

// Keeps this thread on the nth of the process's CPUs.
void pin_to(int nth) {
  static const cpu_set_t allowed = [] {
    cpu_set_t all;
    sched_getaffinity(0, sizeof all, &all);
    return all;
  }();
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (!CPU_ISSET(cpu, &allowed) || nth-- != 0) continue;
    cpu_set_t chosen{};
    CPU_SET(cpu, &chosen);
    sched_setaffinity(0, sizeof chosen, &chosen);
  }
}

// Ten ops, spread over all that the plugin has, are called in turn. A bound call, which looks
// nothing up, shows how fast the machine is meanwhile.
void lookup(const char* plugin) {
  pd::load_plugin("cpu");
  const double start = seconds_now();
  const size_t ops = pd::checked(PD_LoadPlugin, plugin)->kernel_count / 10;
  std::cout << "load " << (seconds_now() - start) * 1e3 << '\n';
  std::vector<std::string> names(10);
  for (size_t i = 0; i < 10; ++i) names[i] = "op_" + std::to_string(10'000 + ops * i / 10);
  const pd::Tensor x = one(0);
  pd::Tensor out = one(0);
  PD_Tensor* const handles[] = {x.handle(), out.handle()};
  const pd::BoundOp bound("op_10000", pd::Place::host(), PD_DTYPE_FLOAT32);
  for (int round = 0; round < kRounds; ++round) {
    time_calls("bound", out.mutable_data<float>(), kCalls, [&] { return bound({x}, {out}), true; });
    time_calls("call", out.mutable_data<float>(), kCalls, [&, next = size_t{0}]() mutable {
      PD_Status status;
      PD_CallOp(names[next++ % 10].c_str(), nullptr, handles, 1, nullptr, 0, handles + 1, 1,
                &status);
      return status == C_SUCCESS;
    });
  }
}

// The threads share the inputs, the op and the bound op, and each has an output of its own.
void threads(const char* plugin) {
  pd::load_plugin(plugin);
  const pd::Tensor x = one(2);
  const pd::Tensor y = one(5);
  const pd::BoundOp bound("probe", pd::Place::host(), PD_DTYPE_FLOAT32);
  const auto time = [](const char* name, int batches, float expected, auto call) {
    const auto work = [&](int nth) {
      pin_to(nth);
      pd::Tensor out = one(0);
      for (int i = 0; i < batches; ++i) repeat([&] { return call(out), true; });
      pd::require(*out.data<float>() == expected, name, " gave a wrong result");
    };
    const auto report = [&](const char* way, int count, auto run) {
      const double start = seconds_now();
      run();
      std::cout << name << '_' << way << ' ' << (seconds_now() - start) / count << '\n';
    };
    report("alone", 1, [&] { work(0); });
    report("threads", 2, [&] {
      std::future<void> other = std::async(std::launch::async, work, 1);
      work(0);
      other.get();
    });
    // Processes share nothing, so they show what the machine's two CPUs can give.
    report("processes", 2, [&] {
      const pid_t child = fork();
      work(child == 0 ? 1 : 0);
      if (child == 0) _exit(0);
      pd::require(child > 0 && waitpid(child, nullptr, 0) == child, "fork failed");
    });
  };
  for (int round = 0; round < kRounds; ++round) {
    time("bound", 40, 10, [&](pd::Tensor& out) { bound({x, y}, {out}); });
    time("by_name", 25, 10, [&](pd::Tensor& out) { pd::call_into("probe", {x, y}, {}, {out}); });
    time("fresh", 5, 7, [&](pd::Tensor& out) { out = pd::call("add", {x, y}); });
  }
}

double peak_mebibytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) / 1024;
}

// Every result is kept, so that each conversion raises the peak by what it needed. sim's memory is
// the process's too.
void conversions() {
  constexpr int64_t kSide = 8192;
  const auto full = [](int64_t side) {
    return pd::call("full", {}, {{"shape", {side, side}}, {"value", 3}});
  };
  full(512).to(pd::Place("sim:1"), PD_DTYPE_FLOAT16);  // starts the threads
  std::vector<pd::Tensor> kept;
  const pd::Tensor source = full(kSide);
  const auto measure = [&](const char* name, const pd::Tensor& from, const char* place,
                           pd::DataType dtype) {
    const double before = peak_mebibytes();
    pd::Tensor result =
        from.permute({1, 0}).to(pd::Place(place), dtype, false, false, PD_FORMAT_CONTIGUOUS);
    pd::Place(place).synchronize();
    const double output = static_cast<double>(kSide * kSide * pd::size_of(dtype)) / (1 << 20);
    std::cout << name << ' ' << peak_mebibytes() - before - output << '\n';
    pd::require(result.slice(0, -1, kSide).cast(PD_DTYPE_FLOAT32).to_vector<float>().back() == 3,
                name, " gave a wrong result");
    kept.push_back(std::move(result));
  };
  measure("cpu to cpu", source, "cpu", PD_DTYPE_BFLOAT16);
  measure("cpu to sim:0", source, "sim:0", PD_DTYPE_FLOAT64);
  measure("sim:0 to sim:1", kept[1], "sim:1", PD_DTYPE_FLOAT32);
  measure("sim:1 to cpu", kept[2], "cpu", PD_DTYPE_INT64);
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string mode = argc > 1 ? argv[1] : "";
  if (mode == "lookup" && argc == 3) {
    lookup(argv[2]);
  } else if (mode == "threads" && argc == 3) {
    threads(argv[2]);
  } else {
    pd::require(mode == "to", "usage: scale_probe lookup PLUGIN | threads PLUGIN | to");
    conversions();
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
