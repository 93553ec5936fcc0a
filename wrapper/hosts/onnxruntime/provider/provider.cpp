#include "provider/provider.hpp"

#include "partition/partition.hpp"
#include "provider/graph_reader.hpp"
#include "provider/memory.hpp"
#include "provider/stream.hpp"

namespace pd::onnx {
namespace {

// The stream on which the calling thread's run has queued work, if it has.
std::optional<StreamRef>& stream_of_run() {
  thread_local std::optional<StreamRef> stream;
  return stream;
}

// The node that stands for a partition in the model.
class FusedNode : public OrtNodeComputeInfo {
 public:
  FusedNode(Graph graph, Place device, UploadedWeights& uploaded)
      : OrtNodeComputeInfo(no_callbacks<OrtNodeComputeInfo>()),
        device_(device),
        partition_(std::move(graph), device, uploaded) {
    CreateState = [](OrtNodeComputeInfo*, OrtNodeComputeContext*, void** state) -> OrtStatus* {
      *state = nullptr;
      return nullptr;
    };
    ReleaseState = [](OrtNodeComputeInfo*, void*) {};
    Compute = [](OrtNodeComputeInfo* self, void*, OrtKernelContext* context) {
      return guarded([&] { static_cast<FusedNode*>(self)->run(Ort::KernelContext(context)); });
    };
  }

 private:
  void run(const Ort::KernelContext& context) {
    const StreamScope scope(stream_of_run().emplace(stream_for(context, device_)));
    std::vector<Value> inputs(context.GetInputCount());
    for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = view_of(context.GetInput(i));
    partition_.run(inputs, [&](size_t index, Shape shape) {
      return view_of(context.GetOutput(index, shape.data(), shape.size()));
    });
  }

  Place device_;
  Partition partition_;
};

// A node that is left to ONNX Runtime's CPU.
struct Declined {
  std::string op;  // its name in the report of missed kernels
  DataType dtype;
  std::string reason;
};

Declined describe_declined(const Node& node, const std::string& reason) {
  return {"onnx::" + node.type, node.has_input(0) ? node.input(0).dtype : PD_DTYPE_UNDEFINED,
          node.type + " node '" + node.name + "' is left to ONNX Runtime's CPU: " + reason};
}

class Provider : public OrtEp {
 public:
  Provider(Place device, const OrtKernelRegistry* kernels, const OrtLogger* logger)
      : OrtEp(no_callbacks<OrtEp>()), device_(device), kernels_(kernels), logger_(logger) {
    GetName = [](const OrtEp*) noexcept { return kProviderName; };
    GetKernelRegistry = [](OrtEp* self, const OrtKernelRegistry** result) noexcept {
      return guarded([&] { *result = of(self).kernels_; });
    };
    IsConcurrentRunSupported = [](OrtEp* self, bool* result) noexcept {
      return guarded([&] { *result = keeps_failures_apart(of(self).device_); });
    };
    GetCapability = [](OrtEp* self, const OrtGraph* graph, OrtEpGraphSupportInfo* taken) noexcept {
      return guarded([&] { of(self).choose_nodes(Ort::ConstGraph(graph), taken); });
    };
    Compile = [](OrtEp* self, const OrtGraph** graphs, const OrtNode** fused, size_t count,
                 OrtNodeComputeInfo** results, OrtNode**) noexcept {
      return guarded([&] { of(self).compile({graphs, count}, fused, results); });
    };
    ReleaseNodeComputeInfos = [](OrtEp*, OrtNodeComputeInfo** nodes, size_t count) noexcept {
      for (size_t i = 0; i < count; ++i) delete static_cast<FusedNode*>(nodes[i]);
    };
    OnRunStart = [](OrtEp* self, const OrtRunOptions*) noexcept {
      stream_of_run().reset();
      return guarded([&] { of(self).report_declined(); });
    };
    // After a run has failed, ONNX Runtime gives its stream to the next without waiting for it.
    // That run must not be told of this one's queued failures.
    OnRunEnd = [](OrtEp*, const OrtRunOptions*, bool waits) noexcept {
      const std::optional<StreamRef> stream = std::exchange(stream_of_run(), std::nullopt);
      return waits && stream ? guarded([&] { stream->synchronize(); }) : nullptr;
    };
  }

 private:
  static Provider& of(OrtEp* self) { return *static_cast<Provider*>(self); }

  // ONNX Runtime asks again after it has expanded functions, so only the last answer holds.
  void choose_nodes(Ort::ConstGraph model, OrtEpGraphSupportInfo* taken) {
    if (model.GetParentNode()) return;  // the body of an If or a Loop stays with that node
    const std::vector<Ort::ConstNode> nodes = model.GetNodes();
    const Graph graph = read_nodes(nodes);
    declined_.clear();
    bool cpu_comes_first = false;
    std::vector<bool> is_taken(nodes.size());
    for (size_t i = 0; i < nodes.size(); ++i) {
      const std::string owner = nodes[i].GetEpName();
      const std::optional<std::string> objection = Table::all().objection(graph.nodes[i]);
      is_taken[i] = owner.empty() && !objection;
      if (is_taken[i] || !(owner.empty() || owner == "CPUExecutionProvider")) continue;
      cpu_comes_first |= !objection;
      declined_.push_back(
          describe_declined(graph.nodes[i], objection.value_or("the CPU comes first in the list")));
    }
    if (cpu_comes_first) {
      write_log(
          logger_, ORT_LOGGING_LEVEL_WARNING,
          "the CPU comes before pdplug among the session's providers, and so takes its nodes");
    }
    auto options = no_callbacks<OrtNodeFusionOptions>();
    options.drop_constant_initializers = true;  // or else even shapes would be put on the device
    for (const std::vector<size_t>& partition : find_partitions(graph, is_taken)) {
      std::vector<const OrtNode*> members(partition.size());
      for (size_t i = 0; i < members.size(); ++i) members[i] = nodes[partition[i]];
      Ort::ThrowOnError(Ort::GetEpApi().EpGraphSupportInfo_AddNodesToFuse(
          taken, members.data(), members.size(), &options));
    }
  }

  void compile(Span<const OrtGraph*> graphs, const OrtNode** fused, OrtNodeComputeInfo** results) {
    // On the default stream, the weights would tie each run to the failures of other work there.
    const Stream uploads(device_);
    const StreamScope scope(uploads);
    std::vector<std::unique_ptr<FusedNode>> nodes(graphs.size());
    for (size_t i = 0; i < nodes.size(); ++i) {
      nodes[i] = std::make_unique<FusedNode>(
          read_partition(Ort::ConstGraph(graphs[i]), Ort::ConstNode(fused[i])), device_, uploaded_);
    }
    uploads.synchronize();
    for (size_t i = 0; i < nodes.size(); ++i) results[i] = nodes[i].release();
  }

  // ONNX Runtime does not tell a provider how long its CPU took, so the report has no time.
  void report_declined() {
    std::call_once(logged_, [&] {
      for (const Declined& node : declined_)
        write_log(logger_, ORT_LOGGING_LEVEL_INFO, node.reason);
    });
    for (const Declined& node : declined_) {
      try {
        checked(PD_BeginFallback, node.op.c_str(), device_.handle(), node.dtype);
      } catch (const Error& error) {
        fail(error.code(), error.what(), ". ", node.reason);
      }
      checked(PD_EndFallback, node.op.c_str(), device_.handle(), node.dtype, 0.0);
    }
  }

  Place device_;
  const OrtKernelRegistry* kernels_;
  Ort::Logger logger_;
  UploadedWeights uploaded_;
  std::vector<Declined> declined_;
  std::once_flag logged_;
};

}  // namespace

OrtEp* new_provider(Place device, const OrtKernelRegistry* kernels, const OrtLogger* logger) {
  return new Provider(device, kernels, logger);
}

void delete_provider(OrtEp* provider) { delete static_cast<Provider*>(provider); }

}  // namespace pd::onnx
