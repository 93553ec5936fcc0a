// PyTorch's two ways to time a device. torch.profiler asks a child profiler of Kineto, its tracing
// library, for the device's kernels. Without Kineto, torch.autograd.profiler puts a timestamp on
// each side of each op.
#include <torch/csrc/profiler/stubs/base.h>

#define KINETO_NAMESPACE libkineto
#include <libkineto.h>
#include <output_base.h>
#include <time_since_epoch.h>
#pragma push_macro("USE_KINETO")
#define USE_KINETO
#include <torch/csrc/profiler/standalone/privateuse1_profiler.h>
#pragma pop_macro("USE_KINETO")

#include "activity.hpp"

namespace bridge {
namespace {

using libkineto::ActivityType;
using ActivityTypes = std::set<ActivityType>;

class ProfilerSession final : public libkineto::IActivityProfilerSession {
 public:
  explicit ProfilerSession(ActivityTypes wanted) : wanted_(std::move(wanted)) {}

 private:
  void start() override {
    note_device_is_profiled();
    start_recording_activity();
    status_ = libkineto::TraceStatus::RECORDING;
  }
  void stop() override {
    activities_ = stop_recording_activity();
    status_ = libkineto::TraceStatus::PROCESSING;
  }
  void pushCorrelationId(uint64_t id) override { enter_profiled_op(id); }
  void popCorrelationId() override { leave_profiled_op(); }
  // A record_function is an op too, for work such as a graph's replay that is in no other.
  void pushUserCorrelationId(uint64_t id) override { enter_profiled_op(id); }
  void popUserCorrelationId() override { leave_profiled_op(); }
  std::vector<std::string> errors() override { return {}; }

  void processTrace(libkineto::ActivityLogger& logger) override {
    processTrace(logger, [](int32_t) { return nullptr; }, 0, 0);
  }
  void processTrace(libkineto::ActivityLogger& logger, libkineto::getLinkedActivityCallback find_op,
                    int64_t begin, int64_t end) override {
    buffer_->span = libkineto::TraceSpan(begin, end, "pdplug");
    buffer_->gpuOpCount = 0;
    int32_t id = 0;
    for (const Activity& each : std::exchange(activities_, {}))
      add(each, ++id, each.profiled_op ? find_op(static_cast<int32_t>(each.profiled_op)) : nullptr);
    for (const auto& added : buffer_->activities) logger.handleActivity(*added);
    // getDeviceInfo can give only one device.
    for (const auto& [index, streams] : streams_) {
      if (index != streams_.begin()->first) logger.handleDeviceInfo(track_of(index), begin);
    }
  }

  std::unique_ptr<libkineto::DeviceInfo> getDeviceInfo() override {
    if (streams_.empty()) return nullptr;
    return std::make_unique<libkineto::DeviceInfo>(track_of(streams_.begin()->first));
  }
  std::vector<libkineto::ResourceInfo> getResourceInfos() override {
    std::vector<libkineto::ResourceInfo> tracks;
    for (const auto& [index, streams] : streams_) {
      for (const c10::StreamId id : streams)
        tracks.push_back({id, id, index, c10::str("stream ", id)});
    }
    return tracks;
  }
  // Kineto then keeps the activities alive for the logger, which has only their addresses.
  std::unique_ptr<libkineto::CpuTraceBuffer> getTraceBuffer() override {
    return std::move(buffer_);
  }

  // It sorts below the tracks of the host's processes.
  static libkineto::DeviceInfo track_of(c10::DeviceIndex index) {
    const c10::Device device(kDeviceType, index);
    return {index, libkineto::kExceedMaxPid + index, device.str(),
            PD_PlaceGetName(place_of(device))};
  }

  // As for CUDA, the work gets a slice on its stream, and its launch one on the host's thread, with
  // an arrow between them. Both are linked to the ATen op, if the profile has that.
  void add(const Activity& work, int32_t id, const libkineto::ITraceActivity* op) {
    const auto add_slice = [&](ActivityType type, const std::string& name) -> auto& {
      buffer_->emplace_activity(buffer_->span, type, name);
      libkineto::GenericTraceActivity& slice = *buffer_->activities.back();
      slice.id = id;
      slice.linked = op;
      slice.flow.id = id;
      slice.flow.type = libkineto::kLinkAsyncCpuGpu;
      return slice;
    };
    const auto type = work.is_copy ? ActivityType::GPU_MEMCPY : ActivityType::CONCURRENT_KERNEL;
    if (!wanted_.contains(type)) return;
    if (op && wanted_.contains(ActivityType::PRIVATEUSE1_RUNTIME)) {
      auto& launch = add_slice(ActivityType::PRIVATEUSE1_RUNTIME, "pdplug launch");
      launch.startTime = work.call_begin;
      launch.endTime = work.call_end;
      launch.device = libkineto::processId();
      launch.resource = launch.threadId = work.thread;
      launch.flow.start = 1;
    }
    auto& run = add_slice(type, work.name);
    run.startTime = work.run_begin;
    run.endTime = work.run_end;
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): PyTorch keeps a device's index in a byte
    run.device = work.stream.device_index();
    run.resource = static_cast<int32_t>(work.stream.id());
    streams_[work.stream.device_index()].insert(work.stream.id());
  }

  ActivityTypes wanted_;
  std::vector<Activity> activities_;
  std::map<c10::DeviceIndex, std::set<c10::StreamId>> streams_;
  std::unique_ptr<libkineto::CpuTraceBuffer> buffer_ =
      std::make_unique<libkineto::CpuTraceBuffer>();
};

class KinetoProfiler final : public libkineto::IActivityProfiler {
  using Session = std::unique_ptr<libkineto::IActivityProfilerSession>;

  const std::string& name() const override { return name_; }
  const ActivityTypes& availableActivities() const override { return available_; }
  Session configure(const ActivityTypes& wanted, const libkineto::Config&) override {
    if (!wanted.contains(ActivityType::CONCURRENT_KERNEL) &&
        !wanted.contains(ActivityType::GPU_MEMCPY)) {
      return nullptr;
    }
    return std::make_unique<ProfilerSession>(wanted);
  }
  Session configure(int64_t, int64_t, const ActivityTypes& wanted,
                    const libkineto::Config& config) override {
    return configure(wanted, config);
  }

  std::string name_ = "pdplug";
  ActivityTypes available_{ActivityType::CONCURRENT_KERNEL, ActivityType::GPU_MEMCPY,
                           ActivityType::PRIVATEUSE1_RUNTIME};
};

// As for CUDA, it times the current stream of the current device.
class OpTimer final : public torch::profiler::impl::ProfilerStubs {
  using Slot = torch::profiler::impl::ProfilerVoidEventStub;

  bool enabled() const override { return true; }
  void record(c10::DeviceIndex* index, Slot* slot, int64_t* host_time) const override {
    const c10::Device device(kDeviceType, checked_index(-1));
    note_device_is_profiled();
    if (index) *index = device.index();
    if (host_time) *host_time = libkineto::timeSinceEpoch(std::chrono::system_clock::now());
    *slot = mark_current_stream(device);
  }
  // In microseconds. An op that changed the current device has no time.
  float elapsed(const Slot* start, const Slot* end) const override {
    if (!*start || !*end) return 0;
    PD_Status status = C_SUCCESS;
    const double seconds = PD_TimestampGetSecondsSince(
        static_cast<PD_Timestamp*>(end->get()), static_cast<PD_Timestamp*>(start->get()), &status);
    if (status != C_SUCCESS && PD_GetLastErrorCode() != PD_ERROR_INVALID_ARGUMENT)
      throw_last_error();
    return static_cast<float>(seconds * 1e6);
  }
  void onEachDevice(std::function<void(int)> visit) const override {
    for (c10::DeviceIndex index = 0; index < device_count(); ++index) {
      const c10::DeviceGuard guard({kDeviceType, index});
      visit(index);
    }
  }
  void synchronize() const override { checked(PD_PlaceSynchronize, place_of(kDeviceType)); }

  // These are for a vendor's own tool, as NVTX is for NVIDIA's. A plugin has no such callbacks.
  void mark(const char*) const override {}
  void rangePush(const char*) const override {}
  void rangePop() const override {}
};

}  // namespace

void install_profiler() {
  torch::profiler::impl::registerPrivateUse1Methods(new OpTimer());
  torch::profiler::impl::PrivateUse1ProfilerRegistry::instance().registerFactory(
      [] { return std::make_unique<KinetoProfiler>(); });
}

}  // namespace bridge
