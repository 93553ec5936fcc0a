// pdplug run
#include <algorithm>
#include <csignal>
#include <deque>
#include <system_error>

#include "commands.hpp"
#include "common/inference.hpp"
#include "common/op_info.hpp"
#include "common/text.hpp"
#include "console.hpp"
#include "files/input_file.hpp"
#include "files/output_file.hpp"
#include "loading.hpp"
#include "op_arguments.hpp"

namespace cli {
namespace {

struct Job {
  const PD_OpInfo& op;
  const char* name;  // as it was typed, so that a bare name which two plugins claim is refused
  pd::Place place;
  std::vector<pd::Attr> attrs;
  std::vector<InputFile> inputs;
  std::vector<size_t> file_counts;  // how many of `inputs` each of the op's inputs takes
};

// Whether the plugins loaded so far, and the one named after the device, have the job's kernel.
bool has_kernel(const RunOptions& options, PD_DataType dtype) {
  PD_Status status = C_SUCCESS;
  PD_Place* place = PD_GetPlace(options.device.c_str(), &status);
  const PD_OpInfo* op = place ? PD_GetOpOn(options.op.c_str(), place, &status) : nullptr;
  if (!op) return false;
  common::OpSummaries ops = common::summarise_ops(common::loaded_plugins());
  const auto& dtypes = ops[op][common::device_type_of(pd::Place(place))];
  if (dtype == PD_DTYPE_UNDEFINED) return !dtypes.empty();
  return dtypes.count(dtype) || dtypes.count(PD_DTYPE_UNDEFINED);
}

Job prepare_job(const RunOptions& options, const TextAttrs& attrs) {
  std::vector<InputFile> inputs;
  for (const std::string& word : options.inputs) {
    if (word != kNoInput) inputs.emplace_back(word);
  }
  load_named_plugins(options.plugins);
  // Starting another vendor's driver can take seconds, so other plugins load only when needed.
  if (!has_kernel(options, inputs.empty() ? PD_DTYPE_UNDEFINED : inputs[0].stored().dtype))
    load_findable_plugins();
  const pd::Place place(options.device);
  const PD_OpInfo& op = *pd::checked(PD_GetOpOn, options.op.c_str(), place.handle());
  return {op,
          options.op.c_str(),
          place,
          attrs.attrs(),
          std::move(inputs),
          count_files_per_input(op, options.inputs)};
}

// Returns the outputs' dtypes and shapes, or nothing if inference cannot tell. Any mistake in the
// arguments is left for the call to report, because a kernel may ask for conversions that inference
// alone does not make.
std::vector<op_info::TensorType> predict_outputs(const Job& job) {
  std::vector<op_info::TensorType> inputs(job.op.input_count);
  auto next = job.inputs.begin();
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (job.file_counts[i] == 0) continue;
    if (op_info::is_list(*job.op.args[i])) return {};
    const StoredTensor& stored = next++->stored();
    inputs[i] = {stored.dtype, stored.shape};
  }
  return op_info::infer(job.op, inputs, job.attrs).outputs;
}

// The results stay on the device. The inputs are freed on return, before any result is copied.
// Outputs after the first `wanted` are left out, and one that the op does not make stays blank.
std::vector<pd::Tensor> compute(const Job& job, size_t wanted) {
  std::vector<pd::Tensor> tensors;
  tensors.reserve(job.inputs.size());
  for (const InputFile& file : job.inputs) tensors.push_back(file.load().to(job.place));

  std::deque<pd::TensorList> lists;
  std::vector<pd::Input> inputs;
  auto next = tensors.begin();
  for (size_t i = 0; i < job.op.input_count; ++i) {
    const std::vector<pd::TensorRef> items(next, next + job.file_counts[i]);
    next += job.file_counts[i];
    if (items.empty()) {
      inputs.emplace_back(nullptr);
    } else if (op_info::is_list(*job.op.args[i])) {
      inputs.emplace_back(lists.emplace_back(items));
    } else {
      inputs.emplace_back(items[0]);
    }
  }
  std::vector<pd::Tensor> results(wanted);
  std::vector<pd::Output> outputs(results.begin(), results.end());
  outputs.resize(job.op.output_count, nullptr);
  pd::call_into(job.name, inputs, job.attrs, outputs, job.place);
  job.place.synchronize();
  return results;
}

void report_written(const std::string& path, const std::vector<std::string>& names,
                    const std::vector<pd::Tensor>& results) {
  std::ostringstream line;
  line << "wrote " << common::printable(path) << ":";
  for (size_t i = 0; i < results.size(); ++i) {
    line << (i > 0 ? ", " : " ") << names[i] << " " << PD_DataTypeGetName(results[i].dtype()) << " "
         << results[i].shape();
  }
  // The file is in place by now, so a failure to print this line is only a warning.
  std::signal(SIGPIPE, SIG_IGN);
  try {
    print(line.str() + "\n");
  } catch (const std::system_error& error) {
    print_warning(error.what());
  }
}

}  // namespace

void run_op(const RunOptions& options) {
  const TextAttrs attrs(options.attrs);
  const std::optional<FileFormat> format = format_by_ending(options.output);
  if (!format)
    throw UsageError("the output " + common::quote(options.output) +
                     " must end in .npy or .safetensors");

  const Job job = prepare_job(options, attrs);
  const std::vector<std::string> names = output_names(job.op, *format == FileFormat::kNpy);
  const OutputFile output(options.output, *format, names);
  const std::vector<op_info::TensorType> predicted = predict_outputs(job);
  for (size_t i = 0; i < std::min(predicted.size(), names.size()); ++i) {
    if (predicted[i].dtype != PD_DTYPE_UNDEFINED) output.check_dtype(predicted[i].dtype);
  }

  std::vector<pd::Tensor> results = compute(job, names.size());
  std::vector<pd::Tensor> made;
  std::vector<std::string> made_names;
  for (size_t i = 0; i < results.size(); ++i) {
    const pd::Tensor result = std::move(results[i]);
    if (!result.has_storage()) continue;
    made.push_back(
        result.to(pd::Place::host(), result.dtype(), false, false, PD_FORMAT_CONTIGUOUS));
    made_names.push_back(names[i]);
  }
  pd::require(!made.empty(), "op ", common::quote(job.op.name),
              " gave no output for these arguments");
  output.write(made_names, made);
  report_written(options.output, made_names, made);
}

}  // namespace cli
