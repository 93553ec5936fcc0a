// Finding the kernels that custom cases are for, and the mistakes in those cases. Mistakes are
// found before any kernel runs, so that none is taken for the kernel's fault.
#include <algorithm>
#include <cmath>

#include "check/case_inference.hpp"
#include "check/custom_case.hpp"
#include "check/kernel_call.hpp"
#include "check/ops/numbers.hpp"
#include "check/supervisor.hpp"
#include "check/value_text.hpp"
#include "common/child_process.hpp"
#include "common/op_info.hpp"
#include "common/text.hpp"

namespace check {
namespace {

// The kit holds each element in 32 bytes, and several copies of it.
constexpr double kMostElementsToCheck = 1 << 26;

// Counts the gaps between the elements too.
double elements_spanned(const Dims& shape, const Dims& strides) {
  double count = 1, span = 1;
  for (const int64_t dim : shape) count *= static_cast<double>(dim);
  for (size_t axis = 0; axis < strides.size(); ++axis)
    span += std::fabs(static_cast<double>(strides[axis]) * static_cast<double>(shape[axis] - 1));
  return std::max(count, span);
}

double input_elements(const CustomCase& custom) {
  double count = 0;
  for (const CustomArgument& input : custom.inputs) {
    for (const CustomTensor& tensor : input.tensors)
      count += elements_spanned(tensor.shape, tensor.strides);
  }
  return count;
}

class CaseValidator {
 public:
  CaseValidator(const CustomCase& custom, const PD_OpInfo& op, Purpose purpose)
      : custom_(custom), op_(op), purpose_(purpose) {}

  void run() const {
    for (size_t i = 0; i < op_.output_count; ++i) {
      if (op_info::is_list(op_info::output(op_, i)))
        fail(common::quote(op_.name) +
             " gives a list of tensors, whose length the kit cannot know");
    }
    check_size(input_elements(custom_));
    const Case test = make_case(custom_, op_, 0, Purpose::kTiming);
    bool has_integers = false, has_dtype = op_.input_count == 0;
    for (const Argument& argument : test.inputs) {
      for (const Array& array : argument) {
        has_integers |= ops::is_integer(array.dtype);
        has_dtype |= array.dtype == custom_.dtype;
      }
    }
    if (!has_dtype)
      fail("no input has the case's dtype, " + dtype_name() +
           "; an input's 'dtype' converts a file");
    if (op_.tier == 0 && op_.input_count > 0 && !test.inputs[0].empty() &&
        test.inputs[0][0].dtype != custom_.dtype)
      fail("the first input chooses the kernel, so it must have the case's dtype, " + dtype_name());
    if (!op_info::has_lists(op_) && has_inference(op_)) check_inference(test);
    // Inference takes no lists, and sees no index or divisor.
    if (op_.tier == 0 || !(has_integers || op_info::has_lists(op_))) return;
    if (const auto refusal = refusal_by_cpu(op_, custom_.dtype, test)) refuse(*refusal);
  }

 private:
  std::string dtype_name() const { return PD_DataTypeGetName(custom_.dtype); }

  [[noreturn]] void fail(const std::string& cause) const {
    throw std::runtime_error(custom_.origin + ": " + cause);
  }

  // A message that names an attribute gets that attribute's line.
  [[noreturn]] void refuse(const std::string& message) const {
    for (const auto& [origin, attribute] : custom_.attrs) {
      if (message.find("attribute " + common::quote(attribute.name)) != std::string::npos)
        throw std::runtime_error(std::string(origin).append(": ").append(message));
    }
    fail("the op refuses this case: " + message);
  }

  void check_size(double elements) const {
    if (purpose_ == Purpose::kChecking && elements > kMostElementsToCheck)
      fail("the case has more than 2^26 elements, so it can be timed but not checked");
  }

  void check_inference(const Case& test) const {
    const op_info::Inferred inferred = inferred_for(op_, test);
    if (!inferred.accepted && !forgot_an_output(inferred.refusal)) refuse(inferred.refusal);
    const bool names_a_dtype =
        std::any_of(test.attrs.begin(), test.attrs.end(),
                    [](const Attribute& attr) { return attr.name == "dtype"; });
    double elements = input_elements(custom_);
    for (size_t i = 0; i < inferred.outputs.size(); ++i) {
      const auto& [dtype, shape] = inferred.outputs[i];
      const std::string name = op_info::output(op_, i).name;
      if (i == 0 && op_.input_count == 0 && op_.tier != 0 && names_a_dtype &&
          dtype != custom_.dtype)
        fail("the attributes ask for " + type_text(dtype, shape) + ", but the case's dtype is " +
             dtype_name());
      const Dims strides = strides_in(custom_, name, 0);
      if (!strides.empty() && (strides.size() != shape.size() || may_overlap(shape, strides)))
        fail("the strides " + dims_text(strides) + " do not suit the output " +
             common::quote(name) + ", whose shape is " + dims_text(shape));
      elements += elements_spanned(shape, strides);
    }
    check_size(elements);
  }

  const CustomCase& custom_;
  const PD_OpInfo& op_;
  Purpose purpose_;
};

// Returns the positions in `entries` of those that run the case: its dtype's kernels, or else one
// for any dtype, or else a composite. The composites come last in `entries`.
std::vector<size_t> entries_running(const CustomCase& custom, const PD_PluginInfo& plugin,
                                    const std::vector<KernelEntry>& entries) {
  std::vector<size_t> exact, others;
  for (size_t i = 0; i < entries.size(); ++i) {
    if (!common::ends_with(custom.op, entries[i].op)) continue;
    const PD_KernelInfo& kernel = kernel_of(plugin, entries[i]);
    const PD_OpInfo& op = *kernel.definition;
    if (custom.op != op.name && custom.op != op.qualified_name) continue;
    const bool is_kernel = entries[i].index != KernelEntry::kComposite;
    if (entries[i].dtype == custom.dtype) {
      (is_kernel ? exact : others).push_back(i);
    } else if (is_kernel && kernel.dtype == PD_DTYPE_UNDEFINED && op.tier == 0) {
      others.push_back(i);
    }
  }
  others.resize(std::min<size_t>(others.size(), 1));
  return exact.empty() ? others : exact;
}

[[noreturn]] void fail_for_no_kernel(const CustomCase& custom, const PluginSummary& summary,
                                     const std::vector<KernelEntry>& entries) {
  std::vector<std::string> dtypes;
  for (const KernelEntry& entry : entries) {
    const std::string qualified = (entry.tier == 0 ? summary.name : "pdplug") + "::" + entry.op;
    if (custom.op == entry.op || custom.op == qualified)
      dtypes.emplace_back(PD_DataTypeGetName(entry.dtype));
  }
  throw std::runtime_error(
      custom.op_origin + ": " +
      no_kernel_message(summary, custom.op, PD_DataTypeGetName(custom.dtype), dtypes));
}

// Runs in a child process. Returns a record for each case, with the positions of its entries.
std::string match_cases(const std::vector<CustomCase>& cases, const PluginSummary& summary,
                        const std::vector<KernelEntry>& entries, Purpose purpose) {
  const PD_PluginInfo& plugin = pd::load_plugin(summary.path);
  std::string bytes;
  for (const CustomCase& custom : cases) {
    const std::vector<size_t> positions = entries_running(custom, plugin, entries);
    if (custom.traced_calls == 0 && !positions.empty())
      CaseValidator(custom, *kernel_of(plugin, entries[positions[0]]).definition, purpose).run();
    // Without the hardware it is not known which composites would run.
    const bool may_be_composite =
        summary.lacks_hardware() && summary.built_in.count(unqualified_name(custom.op));
    if (custom.traced_calls == 0 && positions.empty() && !may_be_composite)
      fail_for_no_kernel(custom, summary, entries);
    Record record;
    for (const size_t position : positions) record.push_back(std::to_string(position));
    bytes += packed(record);
  }
  return bytes;
}

}  // namespace

std::vector<KernelEntry> kernels_for(const std::vector<CustomCase>& cases,
                                     const PluginSummary& summary, Purpose purpose,
                                     double timeout) {
  std::vector<KernelEntry> entries = summary.kernels;
  entries.insert(entries.end(), summary.composites.begin(), summary.composites.end());
  std::string answer;
  try {
    const double limit = time_to_load(timeout) + timeout * static_cast<double>(cases.size());
    answer = common::run_in_child([&] { return match_cases(cases, summary, entries, purpose); },
                                  std::chrono::duration<double>(limit));
  } catch (const common::ChildLost& lost) {
    throw std::runtime_error(std::string("cannot try the cases on their ops' shape inference: ") +
                             lost.what());
  }

  // The tier is unsigned, so subtracting 1 puts the plugin's own ops last.
  std::map<std::tuple<uint32_t, std::string, PD_DataType, size_t>, KernelEntry> chosen;
  std::string_view rest = answer;
  for (const CustomCase& custom : cases) {
    const Record positions = take_record(rest).value_or(Record());
    for (const std::string& position : positions) {
      KernelEntry entry = entries.at(std::stoul(position));
      if (std::exchange(entry.dtype, custom.dtype) != custom.dtype)
        entry.label = entry.op + " " + PD_DataTypeGetName(custom.dtype);
      chosen.try_emplace({entry.tier - 1, entry.op, entry.dtype, entry.index}, entry)
          .first->second.custom_cases.push_back(&custom);
    }
  }
  entries.clear();
  for (auto& [key, entry] : chosen) {
    std::stable_sort(entry.custom_cases.begin(), entry.custom_cases.end(),
                     [](auto* a, auto* b) { return input_elements(*a) < input_elements(*b); });
    entries.push_back(std::move(entry));
  }
  return entries;
}

}  // namespace check
