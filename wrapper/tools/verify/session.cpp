#include "verify/session.hpp"

#include "check/value_text.hpp"
#include "common/loaded_plugins.hpp"
#include "common/op_info.hpp"
#include "common/text.hpp"
#include "verify/judge.hpp"
#include "verify/saved_case.hpp"

namespace verifier {
namespace {

std::string launches_text(size_t count) {
  return std::to_string(count) + (count == 1 ? " launch" : " launches");
}

std::string labelled(std::string label, const std::string& text) {
  label.resize(10, ' ');
  return text.empty() ? "" : "\n  " + label + common::printable(text);
}

std::string tensor_text(const Launch& launch, const ArgTensor& input) {
  const pd::Tensor& tensor = input.tensor;
  return launch.op.args[input.arg]->name +
         (": " + check::type_text(tensor.dtype(), tensor.shape().to_vector())) +
         (tensor.is_contiguous() ? ""
                                 : ", strides " + check::dims_text(tensor.strides().to_vector()));
}

std::string replay_line(const Launch& launch, const char* folder) try {
  // The kit's limit for one call includes the time of its reference.
  const auto seconds = static_cast<int64_t>(reference_work(launch) / 1e6);
  return labelled("replay", "pdplug check " + common::shell_word(launch.plugin_path) + " --cases " +
                                common::shell_word(save_case(launch, folder)) +
                                (seconds > 20 ? " --timeout " + std::to_string(seconds) : ""));
} catch (const std::exception& error) {
  return labelled("replay",
                  std::string("none: cannot save the case in ") + folder + ": " + error.what());
}

// The lines that follow the fault, laid out as the kit's report has them.
std::string details(const Launch& launch, const check::Finding& finding, const char* folder) {
  std::string text = finding.detail.empty() ? "" : "\n  " + finding.detail;
  for (const ArgTensor& input : launch.inputs)
    text += labelled(&input == launch.inputs.data() ? "input" : "", tensor_text(launch, input));
  std::vector<std::string> attrs;
  attrs.reserve(launch.attrs.size());
  for (const check::Attribute& attr : launch.attrs) attrs.push_back(attr.name + "=" + attr.text);
  return text + labelled(launch.inputs.empty() ? "input" : "", common::join(attrs, " ")) +
         labelled("expected", finding.expected) + labelled("actual", finding.actual) +
         replay_line(launch, folder);
}

}  // namespace

const char* Session::verify(const verifier_interface::Launch& given) {
  if (!stop_reason_.empty()) return nullptr;
  try {
    if (launch_count_++ == 0) prepare_folder(given.folder);
  } catch (const std::system_error& error) {
    stop_reason_ = "cannot save cases in " + common::printable(given.folder) + ": " + error.what();
    return stop_reason_.c_str();
  }

  const std::string kernel = std::string(given.kernel->op) + " " + PD_DataTypeGetName(given.dtype) +
                             " on " + common::device_type_of(*given.kernel);
  Tally& tally = by_kernel_[kernel];
  try {
    if (given.was_captured) throw NotVerified("the program captured it in a graph of its own");
    const Launch launch(given);
    if (const std::optional<check::Finding> finding = judge(launch, tally.was_judged)) {
      wrong_kernel_ = kernel;
      stop_reason_ = kernel + " " + finding->fault + ", in launch " +
                     std::to_string(launch_count_) + details(launch, *finding, given.folder);
      return stop_reason_.c_str();
    }
    ++tally.verified;
  } catch (const std::exception& error) {
    if (tally.not_verified++ == 0) tally.reason = error.what();
  }
  return nullptr;
}

std::string Session::summary() const {
  if (by_kernel_.empty()) return "";
  size_t launches = 0;
  size_t kernels = 0;
  std::vector<std::vector<std::string>> others;
  for (const auto& [kernel, tally] : by_kernel_) {
    launches += tally.verified;
    kernels += tally.verified > 0;
    if (tally.not_verified > 0)
      others.push_back({kernel, launches_text(tally.not_verified), tally.reason});
  }
  std::string text = "pdplug: PDPLUG_VERIFY: verified " + launches_text(launches) + " of " +
                     common::counted(kernels, "kernel");
  text += wrong_kernel_.empty() ? ", and found none wrong.\n"
                                : ", and then stopped at " + wrong_kernel_ + ", which is wrong.\n";
  if (!others.empty()) text += "It could not verify:\n" + common::table(others, "  ");
  return text;
}

}  // namespace verifier
