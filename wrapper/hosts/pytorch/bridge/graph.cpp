// torch.accelerator.Graph. A capture is a recording with no inputs or outputs, so its program keeps
// every tensor that came from before it or that outlives it.
#include <ATen/core/GraphImplInterface.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include <fstream>

#include "activity.hpp"
#include "programs.hpp"

namespace bridge::programs {
namespace {

class Graph final : public at::GraphImplInterface {
 public:
  explicit Graph(at::GraphImplArgs arguments) : keeps_graph_(arguments.keep_graph) {}

 private:
  // Every mode is served alike: other threads may do anything on other streams.
  void capture_begin(c10::MempoolId_t pool, at::GraphCaptureMode) override {
    TORCH_CHECK(!program_ && !recording_,
                "This Graph already owns a captured graph. To capture a new one, call reset() or "
                "create another Graph.");
    const c10::impl::VirtualGuardImpl guard(kDeviceType);
    const c10::Stream stream = guard.getStream(guard.getDevice());
    TORCH_CHECK(stream != guard.getDefaultStream(stream.device()),
                "Graphs must be captured on a non-default stream. After the capture, they may be "
                "replayed on the default stream.");
    recording_.reset(checked(PD_NewRecording, place_of(stream.device())));
    stream_ = stream;
    // Programs take their temporaries from the device's one cache, so a pool is only a name.
    static std::atomic<c10::CaptureId_t> captures{0};
    pool_ = pool != c10::MempoolId_t() ? pool : c10::MempoolId_t(++captures, 0);
  }

  void capture_end() override {
    TORCH_CHECK(recording_, "Called Graph.capture_end without a preceding capture_begin.");
    TORCH_CHECK(c10::impl::VirtualGuardImpl(kDeviceType).getStream(stream_.device()) == stream_,
                "Capture must end on the same stream it began on.");
    const RecordingHandle ended = std::move(recording_);
    program_.reset(checked(PD_RecordingFinish, ended.get(), nullptr, 0, nullptr, 0, 0));
  }

  // The program is ready at the end of the capture, so only the rules of the call are left.
  void instantiate() override {
    captured("instantiate");
    TORCH_CHECK(keeps_graph_, "Graph.instantiate is only for a Graph with keep_graph=True.");
  }

  void replay() override {
    PD_Program* program = captured("replay");
    profile_kernel("pdplug program", stream_.device(),
                   [&] { checked(PD_ProgramReplay, program, nullptr, 0, nullptr, 0); });
  }

  void reset() override {
    recording_.reset();
    program_.reset();
  }

  c10::MempoolId_t pool() const override {
    captured("pool");
    return pool_;
  }

  void enable_debug_mode() override { is_debugged_ = true; }

  void debug_dump(const std::string& path) override {
    if (!is_debugged_ && !keeps_graph_) {
      TORCH_WARN("Graph.debug_dump writes nothing until enable_debug_mode has been called.");
      return;
    }
    PD_Program* program = captured("debug_dump");
    std::ofstream file(path);
    for (const auto& [title, stage] : {std::pair("recorded", PD_PROGRAM_RECORDED),
                                       {"fused", PD_PROGRAM_FUSED},
                                       {"launches", PD_PROGRAM_LAUNCHES}})
      file << "# " << title << '\n' << checked(PD_ProgramGetText, program, stage) << '\n';
    TORCH_CHECK(file.flush(), "Graph.debug_dump cannot write '", path, "'");
  }

  PD_Program* captured(const char* method) const {
    TORCH_CHECK(program_, "Called Graph.", method, " without a preceding successful capture.");
    return program_.get();
  }

  bool keeps_graph_;
  bool is_debugged_ = false;
  c10::Stream stream_{c10::Stream::DEFAULT, kDeviceType};  // the capture's, once it has begun
  c10::MempoolId_t pool_;
  RecordingHandle recording_;
  ProgramHandle program_;
};

}  // namespace

// PyTorch looks it up by the device type's name in capitals.
void install_graphs() {
  at::GraphImplRegistry()->Register("PDPLUG", [](at::GraphImplArgs arguments) {
    return std::unique_ptr<at::GraphImplInterface>(new Graph(arguments));
  });
}

}  // namespace bridge::programs
