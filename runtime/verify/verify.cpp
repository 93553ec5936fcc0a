#include "verify/verify.hpp"

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <forward_list>

#include "copy/transfer.hpp"
#include "core/environment.hpp"
#include "device/allocate.hpp"
#include "device/stream_set.hpp"
#include "dispatch/launch.hpp"
#include "loader/loader.hpp"
#include "loader/search.hpp"
#include "loader/shared_object.hpp"
#include "ops/attribute_text.hpp"
#include "support/verifier_interface.hpp"

namespace pdplug::verify {
namespace {

using verifier_interface::Snapshot;
using verifier_interface::Verify;

std::atomic<const std::string*> case_folder{nullptr};
std::atomic<bool> has_stopped{false};
std::atomic<Verify*> loaded_verifier{nullptr};

// A host may swallow the error, or show only a part of it, so it is printed too.
[[noreturn]] void stop(std::string_view reason) {
  const std::string message = concat("PDPLUG_VERIFY: ", reason);
  if (!has_stopped.exchange(true)) std::fprintf(stderr, "pdplug: error: %s\n", message.c_str());
  fail(PD_ERROR_KERNEL, message);
}

// It gets the C API as a plugin does, since Paddle exports functions of the same names.
Verify* open_verifier(const std::string& path) {
  void* module = open_shared_object(path);
  const auto descriptor = reinterpret_cast<decltype(&pdplug_plugin_descriptor)>(
      dlsym(module, "pdplug_plugin_descriptor"));
  auto* verify = reinterpret_cast<Verify*>(dlsym(module, verifier_interface::kVerifySymbol));
  if (!descriptor || !verify ||
      !descriptor()->bind([](const char* name) { return find_api_function(name); }))
    fail(PD_ERROR_PLUGIN, "it is not of this release");
  return verify;
}

PerProcess<bool> opening_verifier;  // only its lock matters

Verify& verifier() {
  if (Verify* loaded = loaded_verifier) return *loaded;
  const auto one_at_a_time = opening_verifier.lock();
  const std::string path = bundled_file("verifier.so");
  if (const auto failure = quietly([&] { loaded_verifier = open_verifier(path); })) {
    stop(concat("cannot load ", path,
                ", which is installed with the pdplug command: ", failure->what()));
  }
  return *loaded_verifier;
}

// The copies are of plain bytes, since the device's own kernels for copying may be what is wrong.
class Snapshots {
 public:
  void add(size_t arg, Tensor* argument) {
    for_each_tensor(argument, [&](const Tensor& tensor) {
      Tensor& copy = tensors_.emplace_front(
          make_tensor(host_device(), tensor.dtype(), tensor.dims(), tensor.strides().data()));
      transfer(copy, tensor, Blocking::kYes);
      all_.push_back({arg, &copy});
    });
  }
  const std::vector<Snapshot>& all() const { return all_; }

 private:
  std::forward_list<Tensor> tensors_;
  std::vector<Snapshot> all_;
};

bool has_results(const Schema& op) {
  const auto is_written = [](const Argument& input) { return input.is_written; };
  return !op.outputs.empty() || std::any_of(op.inputs.begin(), op.inputs.end(), is_written);
}

}  // namespace

void read_setting() {
  if (!case_folder) case_folder = path_in_variable("PDPLUG_VERIFY");
}

bool is_on() { return case_folder && !has_stopped; }

// A composite launches nothing itself, and each call that it makes is verified.
bool applies_to(const Call& call) {
  return is_on() && !call.kernel_device().is_host() && !call.kernel.is_composite() &&
         has_results(call.schema());
}

void run_and_verify(const Call& call, const Plan& plan, Tensors inputs, Tensors outputs) {
  Verify& verify = verifier();
  const RecorderScope runs(host_device(), nullptr);
  const bool is_captured = call.device.streams().current().is_capturing();
  Snapshots before;
  for (size_t i = 0; !is_captured && i < inputs.size(); ++i) before.add(i, inputs[i]);

  run_kernel<Tensors, Tensors>(call, plan, inputs, outputs);

  for_each_tensor(outputs, check_allocated);
  Snapshots after;
  for (size_t i = 0; !is_captured && i < inputs.size(); ++i) {
    if (call.schema().inputs[i].is_written) after.add(i, inputs[i]);
  }
  for (size_t i = 0; !is_captured && i < outputs.size(); ++i)
    after.add(inputs.size() + i, outputs[i]);

  std::forward_list<std::string> texts;
  std::vector<const char*> attrs;
  for (const Attr& attr : call.attrs)
    attrs.push_back(texts.emplace_front(attr_text(attr, TextStyle::kExact)).c_str());
  const char* reason =
      verify({case_folder.load()->c_str(), call.kernel.plugin, &call.kernel.info, call.dtype,
              call.infers, is_captured, attrs.data(), before.all().data(), before.all().size(),
              after.all().data(), after.all().size()});
  if (reason) stop(reason);
}

}  // namespace pdplug::verify
