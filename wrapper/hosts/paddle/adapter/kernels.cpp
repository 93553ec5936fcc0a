#include "adapter/kernels.hpp"

#include <pdplug/fallback.h>

#include <pdplug/detail/paddle_download.hpp>
#include <pdplug/detail/paddle_registration.hpp>

#include <chrono>
#include <map>

#include "adapter/device_call.hpp"

namespace pd::paddle_adapter {
namespace {

// Runs the first of its ops that covers the call's arguments, or else Paddle's CPU kernel.
class Kernel : public glue::CpuFallback {
 public:
  Kernel(const glue::PaddlesOp& op, DataType dtype, std::vector<DeviceOp> candidates,
         bool can_fall_back)
      : CpuFallback(op, dtype), candidates_(std::move(candidates)), can_fall_back_(can_fall_back) {}

  void run_eagerly(glue::EagerArguments& eager) const override {
    if (const auto refusal = run_on_device(eager)) {
      fall_back(static_cast<PD_DeviceContext*>(eager.words[0]), *refusal,
                [&] { CpuFallback::run_eagerly(eager); });
    }
  }

  void run_in_graph(PD_KernelContext* graph) const override {
    if (const auto refusal = run_on_device(graph)) {
      fall_back(PD_DETAIL_PADDLES(PD_KernelContextGetDeviceContext)(graph), *refusal,
                [&] { CpuFallback::run_in_graph(graph); });
    }
  }

 private:
  // Gives nothing if an op ran, and otherwise the last one's reason.
  template <class Source>
  std::optional<std::string> run_on_device(Source& source) const {
    std::string refusal;
    for (const DeviceOp& candidate : candidates_) {
      try {
        Arguments arguments(op.signature, source);
        candidate.run(arguments, dtype);
        return std::nullopt;
      } catch (const Error& error) {
        if (error.code() != PD_ERROR_UNSUPPORTED) glue::throw_to_paddle(error.what(), error.code());
        refusal = error.what();
      }
    }
    return refusal;
  }

  template <class Run>
  void fall_back(const PD_DeviceContext* context, const std::string& refusal, Run&& run) const {
    PD_Place* place = place_of(glue::device_id_of(context)).handle();
    if (!can_fall_back_) {
      glue::throw_to_paddle("op '" + op.name + "' cannot run on " + PD_PlaceGetName(place) +
                                ", and Paddle's CPU has no such kernel: " + refusal,
                            PD_ERROR_UNSUPPORTED);
    }
    PD_Status status = C_SUCCESS;
    PD_BeginFallback(op.name.c_str(), place, dtype, &status);
    if (status != C_SUCCESS) {
      const PD_ErrorCode code = PD_GetLastErrorCode();
      glue::throw_to_paddle(PD_GetLastErrorMessage() + (refusal.empty() ? "" : ": " + refusal),
                            code);
    }
    const auto start = std::chrono::steady_clock::now();
    run();
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    PD_EndFallback(op.name.c_str(), place, dtype, taken.count(), nullptr);
  }

  std::vector<DeviceOp> candidates_;
  bool can_fall_back_;
};

// `detach` in a graph, for the dtypes that Paddle's CPU lacks it in, such as bfloat16.
class DetachKernel : public glue::CpuFallback {
 public:
  using CpuFallback::CpuFallback;
  void run_eagerly(glue::EagerArguments& eager) const override { share({op.signature, eager}); }
  void run_in_graph(PD_KernelContext* graph) const override { share({op.signature, graph}); }

 private:
  static void share(const Arguments& arguments) {
    PD_DETAIL_PADDLES(PD_TensorShareDataWith)(arguments.outputs()[0].tensors[0],
                                              arguments.inputs()[0].tensors[0], nullptr);
  }
};

glue::Signature signature_of(const PD_OpInfo& op) {
  glue::Signature signature;
  const PD_ArgInfo* const* argument = op.args;
  for (size_t i = 0; i < op.input_count; ++i) signature.inputs.push_back((*argument++)->kind);
  for (size_t i = 0; i < op.attr_count; ++i) signature.attributes.push_back((*argument++)->kind);
  for (size_t i = 0; i < op.output_count; ++i) {
    const glue::Kind kind = (*argument++)->kind;
    signature.outputs.push_back(glue::is_list(kind) ? kind : PD_ARG_TYPE_TENSOR);
  }
  return signature;
}

// Whether a plugin gave kernels of that name and no op, and so meant Paddle's. The runtime names
// the arguments of such an op by position. A plugin's own op may mean anything.
bool means_paddles_op(const PD_OpInfo& op) {
  if (op.tier > 0 || op.output_count == 0) return false;
  return std::string_view(op.args[op.input_count + op.attr_count]->name) == "out0";
}

bool runs_on(const PD_OpInfo& op, Place place, DataType dtype) {
  if (op.tier > 0 && std::count(op.dtypes, op.dtypes + op.dtype_count, dtype) == 0) return false;
  PD_Status ignored = C_SUCCESS;
  return PD_GetKernelOn(op.qualified_name, place.handle(), dtype, &ignored) != nullptr;
}

// One of Paddle's ops, and the runtime's that can stand for it, the best first.
struct Offer {
  const glue::PaddlesOp* op = nullptr;
  std::vector<const PD_OpInfo*> candidates;
  bool fills_gaps = false;  // Paddle has a kernel for every device, but not for every dtype
};

class Offers {
 public:
  Offers() {
    for (const glue::PaddlesOp* op : glue::servable_ops()) by_name_[op->name].op = op;
  }

  // If Paddle has no kernel of that name at all, `candidate` gives the parameters.
  void add_unchecked(const PD_OpInfo& candidate) {
    if (by_name_.count(candidate.name) > 0 || glue::paddles_kernel(candidate.name) ||
        glue::paddles_kernel(candidate.name, glue::kCustomBackend))
      return;
    const glue::Signature signature = signature_of(candidate);
    if (signature.fits_eager_arguments())
      by_name_[candidate.name].op = new glue::PaddlesOp{candidate.name, signature};
  }

  // Lets `candidate` serve the dtypes that Paddle's own kernel for every device lacks.
  void add_for_gaps(const PD_OpInfo& candidate) {
    const auto* paddles = glue::paddles_kernel(candidate.name, glue::kCustomBackend);
    if (!paddles || by_name_.count(candidate.name) > 0) return;
    Offer& offer = by_name_[candidate.name];
    offer.op = new glue::PaddlesOp{candidate.name, glue::signature_of(*paddles)};
    offer.fills_gaps = true;
  }

  void add(const PD_OpInfo& candidate, bool warns_of_mismatch) {
    const auto found = by_name_.find(candidate.name);
    if (found == by_name_.end()) return;
    const glue::Signature& paddles = found->second.op->signature;
    if (signature_of(candidate) == paddles) return found->second.candidates.push_back(&candidate);
    if (!warns_of_mismatch) return;
    std::fprintf(stderr, "pdplug: warning: %s is kept from Paddle: it takes %s, but Paddle's %s\n",
                 candidate.qualified_name, signature_of(candidate).text().c_str(),
                 paddles.text().c_str());
  }

  void add_built_in_ops() {
    for (size_t i = 0; const PD_OpInfo* op = PD_GetOpAt(i); ++i) {
      if (op->tier > 0 && glue::paddles_kernel(op->name)) add(*op, false);
    }
  }

  void give(const char* device_type) const {
    const std::vector<DataType> dtypes = glue::paddles_dtypes();
    const Place place = first_place();
    for (const auto& [name, offer] : by_name_) {
      for (const DataType dtype : dtypes) {
        if (offer.fills_gaps &&
            glue::paddles_kernel(name.c_str(), glue::kCustomBackend, glue::paddles_number(dtype)))
          continue;
        const bool can_fall_back =
            !glue::is_for_views(name) && glue::CpuFallback(*offer.op, dtype).cpus_kernel();
        if (can_fall_back && glue::only_shares_memory(name)) {
          glue::register_object(device_type, new glue::SharingKernel(*offer.op, dtype));
          continue;
        }
        if (name == "share_data") {
          glue::register_object(device_type, new DetachKernel(*offer.op, dtype));
          continue;
        }
        // The runtime's own CPU serves where Paddle's cannot, as for many ops in 16 bits.
        std::vector<DeviceOp> candidates;
        for (const PD_OpInfo* op : offer.candidates) {
          if (runs_on(*op, place, dtype) || (!can_fall_back && runs_on(*op, Place::host(), dtype)))
            candidates.emplace_back(*op);
        }
        if (candidates.empty() && !can_fall_back) continue;
        glue::register_object(device_type,
                              new Kernel(*offer.op, dtype, std::move(candidates), can_fall_back));
      }
    }
  }

 private:
  std::map<std::string, Offer> by_name_;
};

// Each op once, in the order of its first kernel.
std::vector<const PD_OpInfo*> ops_of(const PD_KernelInfo* const* kernels, size_t count) {
  std::vector<const PD_OpInfo*> ops;
  for (const PD_KernelInfo* kernel : Span<const PD_KernelInfo*>(kernels, count)) {
    if (std::find(ops.rbegin(), ops.rend(), kernel->definition) == ops.rend())
      ops.push_back(kernel->definition);
  }
  return ops;
}

}  // namespace

void give_kernels(const PD_PluginInfo& plugin, const PD_PluginInfo& composites,
                  bool is_newest_release) {
  Offers offers;
  for (const PD_OpInfo* op : ops_of(plugin.kernels, plugin.kernel_count)) {
    if (!means_paddles_op(*op)) continue;
    offers.add_unchecked(*op);
    offers.add(*op, true);
  }
  for (const PD_OpInfo* op : ops_of(composites.composites, composites.composite_count)) {
    if (is_newest_release) offers.add_unchecked(*op);
    offers.add_for_gaps(*op);
    offers.add(*op, is_newest_release);
  }
  offers.add_built_in_ops();
  offers.give(plugin.device_type);
  for (const DataType dtype : glue::paddles_dtypes())
    glue::register_download(plugin.device_type, dtype);
}

}  // namespace pd::paddle_adapter
