// The checks of when collectives run and end, and the list of all the checks of collectives.
#include "check/collective_checks.hpp"

#include <fcntl.h>

#include <memory>
#include <thread>

#include "check/rank.hpp"
#include "check/threads.hpp"

namespace check {
namespace {

// An all_gather, which no plugin may refuse, and whose data differs at each use.
class Gathering {
 public:
  explicit Gathering(Rank& rank)
      : rank_(rank),
        driver_(rank.driver()),
        src_(driver_, RawBuffer::kDevice, kSize),
        dst_(driver_, RawBuffer::kDevice, 2 * kSize),
        fresh_(driver_, RawBuffer::kPinned, kSize),
        downloaded_(driver_, RawBuffer::kPinned, 2 * kSize) {
    // A library may connect the ranks in its first call, and so wait for the others.
    rank.together("a first all_gather", [&] { return renew(), queue(), wait(), ""; });
  }

  void renew() {
    ++round_;
    src_.write(data_of(rank_.index()));
  }
  void queue() const {
    driver_.call("all_gather", rank_.extension().all_gather, stream(), rank_.communicator(),
                 dst_.data(), src_.data(), kSize);
  }
  void wait() const { rank_.stream().synchronize(); }
  bool is_right() const { return dst_.read() == data_of(0) + data_of(1); }

  // The new data is uploaded behind `filler`, which keeps the stream busy.
  bool is_right_between_copies(const RawBuffer& filler, const RawBuffer& room, size_t filler_size) {
    ++round_;
    fresh_.write(data_of(rank_.index()));
    for (int i = 0; i < 8; ++i)
      driver_.queue_upload(stream(), room.data(), filler.data(), filler_size);
    driver_.queue_upload(stream(), src_.data(), fresh_.data(), kSize);
    queue();
    driver_.queue_download(stream(), downloaded_.data(), dst_.data(), 2 * kSize);
    wait();
    return downloaded_.read() == data_of(0) + data_of(1);
  }

 private:
  static constexpr size_t kSize = 4096;

  C_Stream stream() const { return rank_.stream().get(); }
  std::string data_of(int rank) const { return byte_pattern(kSize, 2 * round_ + rank); }

  Rank& rank_;
  const Driver& driver_;
  RawBuffer src_, dst_, fresh_, downloaded_;
  size_t round_ = 0;
};

// Rank 1 calls only once rank 0's call has returned, so a call that waits for it is a hang.
void check_collective_order(Rank& rank) {
  const Driver& driver = rank.driver();
  Gathering gathering(rank);
  gathering.renew();
  const RawEvent after(driver);
  rank.alone(0, "all_gather before rank 1 has called it, which must return at once", [&] {
    gathering.queue();
    after.record(rank.stream());
    for (int asked = 0; asked < 20; ++asked) {
      if (driver.try_call(driver.table().query_event, after.get()) != C_FAILED)
        throw DeviceFault("lets its stream go on before a collective is done");
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  });
  rank.together("all_gather that rank 1 calls late", [&] {
    if (rank.index() == 1) gathering.queue();
    gathering.wait();
    if (!gathering.is_right()) throw DeviceFault("gives the wrong result in all_gather");
    return "";
  });

  if (!driver.table().async_memory_copy_h2d || !driver.table().async_memory_copy_d2h) return;
  constexpr size_t kFillerSize = size_t{4} << 20;
  const RawBuffer filler(driver, RawBuffer::kPinned, kFillerSize);
  const RawBuffer room(driver, RawBuffer::kDevice, kFillerSize);
  // A faulty plugin may pass once by luck.
  for (int round = 0; round < 4; ++round) {
    rank.together("all_gather between a queued upload and a queued download", [&] {
      if (!gathering.is_right_between_copies(filler, room, kFillerSize))
        throw DeviceFault("does not run a collective in order with its stream's other work");
      return "";
    });
  }
}

void check_collective_abort(Rank& rank) {
  const Driver& driver = rank.driver();
  Gathering gathering(rank);
  const auto abort = [&] {
    driver.call("abort_communicator", rank.extension().abort_communicator, rank.communicator());
  };
  // The aborted work may fail or just end, so the wait's status means nothing.
  rank.alone(0, "abort_communicator, which must end an all_gather that rank 1 never calls", [&] {
    gathering.queue();
    on_threads(2, [&](size_t thread) {
      if (thread == 0)
        return void(driver.try_call(driver.table().synchronize_stream, rank.stream().get()));
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      abort();
    });
  });
  rank.alone(1, "abort_communicator after the other rank has", abort);
  rank.destroy_communicator();
  rank.create_communicator();
  rank.together("all_gather on a new communicator, after an abort", [&] {
    gathering.renew();
    gathering.queue();
    gathering.wait();
    if (!gathering.is_right()) throw DeviceFault("does not work after an abort");
    return "";
  });

  const std::string id = rank.make_id();
  rank.alone(0, "create_communicator with a timeout of 0.1 s, which rank 1 never calls", [&] {
    PD_NativeCommunicator made = nullptr;
    const C_Status status =
        driver.try_call(rank.extension().create_communicator, id.data(), 0, 2, 0.1, &made);
    if (status == C_SUCCESS || status == C_WARNING)
      throw DeviceFault("returns from create_communicator before every rank has joined");
  });
}

constexpr std::pair<const char*, void (*)(Rank&)> kCollectiveChecks[] = {
    {"collectives", check_data_collectives},
    {"reductions", check_reductions},
    {"collective order", check_collective_order},
    {"collective abort", check_collective_abort}};

// After a fault the rank is leaked, because its stream may never finish.
void run_on_rank(size_t check, Rank* rank) {
  rank->create_communicator();
  kCollectiveChecks[check].second(*rank);
  rank->destroy_communicator();
  delete rank;
}

// The worker names the plugin and a check. It also reports any fault, which both ranks learn of.
void serve_as_rank_1(Link& link) {
  // What the plugin prints is seen once, from rank 0.
  const common::Descriptor nowhere(open("/dev/null", O_WRONLY));
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(nowhere.get(), stream);
  while (const std::optional<Record> request = link.receive()) {
    try {
      run_on_rank(std::stoul(request->at(1)),
                  new Rank(pd::load_plugin(request->at(0)), link, nullptr, nullptr));
    } catch (const SkipCase&) {
      continue;
    } catch (const std::exception&) {
      _exit(1);
    }
  }
}

void run_as_rank_0(Worker& worker, Partner& partner, size_t check) {
  const PD_PluginInfo& plugin = worker.plugin();
  run_as_one_case(worker, [&] {
    require_callback(plugin.device_extension->create_communicator, "collectives");
    partner.link().send({plugin.path, std::to_string(check)});
    run_on_rank(check, new Rank(plugin, partner.link(), &worker, &partner));
  });
}

}  // namespace

Task collective_task() {
  // Each worker fills this in its own copy of the supervisor's memory.
  const auto partner = std::make_shared<std::optional<Partner>>();
  Task task;
  task.stops_at_failure = true;  // each check relies on the collectives that the first one tests
  task.before_loading = [partner] { partner->emplace(serve_as_rank_1); };
  for (size_t i = 0; i < std::size(kCollectiveChecks); ++i) {
    task.checks.push_back({Result(kDevicePart, kCollectiveChecks[i].first),
                           [partner, i](Worker& worker) { run_as_rank_0(worker, **partner, i); }});
  }
  return task;
}

}  // namespace check
