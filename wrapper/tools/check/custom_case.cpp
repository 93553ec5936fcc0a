// Making a custom case into one that can be run.
#include "check/custom_case.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>
#include <unordered_map>

#include "check/case_run.hpp"
#include "check/ops/case_list.hpp"
#include "check/values.hpp"
#include "common/op_info.hpp"
#include "common/suggestion.hpp"

namespace check {
namespace {

// To time a case, this many random values are drawn for a tensor, and this many are kept of a file.
constexpr int64_t kRandomValuesToTime = 4093;
constexpr int64_t kLoadedValuesToTime = 1 << 24;

[[noreturn]] void mistake_at(const std::string& origin, const std::string& cause) {
  throw std::runtime_error(origin + ": " + cause);
}

// The `count` arguments of an op from the position `first` on, which are of one kind.
struct ArgumentGroup {
  const PD_OpInfo& op;
  size_t first;
  size_t count;
  const char* noun;

  std::vector<std::string_view> names() const {
    std::vector<std::string_view> all;
    for (size_t i = first; i < first + count; ++i) all.emplace_back(op.args[i]->name);
    return all;
  }

  bool has(std::string_view name) const {
    const std::vector<std::string_view> all = names();
    return std::count(all.begin(), all.end(), name) > 0;
  }

  size_t position(const std::string& name, const std::string& origin) const {
    const std::vector<std::string_view> all = names();
    const auto found = std::find(all.begin(), all.end(), name);
    if (found != all.end()) return first + (found - all.begin());
    const std::string meant = common::suggestion(name, all);
    mistake_at(origin, common::quote(op.name) + " has no " + noun + " " + common::quote(name) +
                           (meant.empty() ? std::string("; it is ") + op.signature : meant));
  }
};

// Whether a built-in op's sample calls mark an input with `mark`: '<' for indices, and '>' for
// positive numbers.
bool samples_mark(const PD_OpInfo& op, size_t input, char mark) {
  std::istringstream words(op.samples + (" " + std::string(op.timed_sample)));
  for (std::string word; words >> word;) {
    if (common::starts_with(word, op.args[input]->name + std::string("=")) &&
        word.find(mark) != std::string::npos)
      return true;
  }
  return false;
}

// Elements that the strides put at one address must be equal. Random ones are made so.
void equate_overlapping(Array& array, const CustomTensor& tensor) {
  std::unordered_map<int64_t, size_t> first_at;
  for (size_t i = 0; i < array.values.size(); ++i) {
    const Dims index = ops::coordinates(static_cast<int64_t>(i), array.shape);
    int64_t address = 0;
    for (size_t axis = 0; axis < index.size(); ++axis)
      address += index[axis] * tensor.strides[axis];
    const Value& first = array.values[first_at.try_emplace(address, i).first->second];
    const bool is_given = tensor.load || !tensor.values.empty();
    if (is_given && (first.real < array.values[i].real || first.real > array.values[i].real))
      mistake_at(tensor.origin, "the strides put elements with different values at one address");
    array.values[i] = first;
  }
}

class CaseMaker {
 public:
  CaseMaker(const CustomCase& custom, const PD_OpInfo& op, uint64_t seed, Purpose purpose)
      : custom_(custom), op_(op), purpose_(purpose), list_(op, custom.dtype, seed) {}

  Case make() {
    test_.label = custom_.label();
    add_attributes();
    add_inputs();
    if (!indices_.empty()) draw_indices();
    return std::move(test_);
  }

 private:
  void add_attributes() {
    const ArgumentGroup group{op_, op_.input_count, op_.attr_count, "attribute"};
    for (const auto& [origin, attribute] : custom_.attrs) {
      const PD_ArgInfo& declared = *op_.args[group.position(attribute.name, origin)];
      Attribute& added = test_.attrs.emplace_back(attribute);
      if (declared.kind == PD_ARG_TYPE_DATA_TYPE) added.text = common::lower_case(added.text);
    }
    // A built-in op with no inputs has its kernel chosen by this attribute.
    const auto is_dtype = [](const Attribute& attr) { return attr.name == "dtype"; };
    if (op_.tier != 0 && op_.input_count == 0 && group.has("dtype") &&
        std::none_of(test_.attrs.begin(), test_.attrs.end(), is_dtype))
      test_.attrs.push_back({"dtype", PD_DataTypeGetName(custom_.dtype)});
  }

  void add_inputs() {
    const ArgumentGroup inputs{op_, 0, op_.input_count, "input"};
    const ArgumentGroup outputs{op_, op_.input_count + op_.attr_count, op_.output_count, "output"};
    for (const CustomArgument& output : custom_.outputs)
      outputs.position(output.name, output.origin);
    test_.inputs.resize(op_.input_count);
    for (const auto& [origin, name, tensors] : custom_.inputs) {
      if (custom_.traced_calls > 0 && outputs.has(name)) continue;
      const size_t arg = inputs.position(name, origin);
      if (tensors.size() > 1 && !op_info::is_list(*op_.args[arg]))
        mistake_at(origin, "the input " + common::quote(name) + " is one tensor, not a list");
      for (const CustomTensor& tensor : tensors) {
        if (is_free_index(arg, tensor))
          indices_.push_back({arg, test_.inputs[arg].size(), &tensor});
        test_.inputs[arg].push_back(finished(elements_for(arg, tensor), tensor));
      }
    }
    for (size_t arg = 0; arg < op_.input_count; ++arg) {
      if (test_.inputs[arg].empty() && !op_info::is_optional(*op_.args[arg]))
        mistake_at(custom_.origin, "the case lacks the input " +
                                       common::quote(op_.args[arg]->name) + " of " + op_.signature);
    }
  }

  // Whether the tensor holds indices, and the user has not said which.
  bool is_free_index(size_t arg, const CustomTensor& tensor) const {
    if (tensor.range || tensor.load || !tensor.values.empty()) return false;
    const bool is_wide = tensor.dtype == PD_DTYPE_INT32 || tensor.dtype == PD_DTYPE_INT64;
    return is_wide && (tensor.dtype != custom_.dtype || samples_mark(op_, arg, '<'));
  }

  // Each dim of the other inputs may be what bounds the indices, so the largest that the CPU
  // accepts is taken. An own op has no such judge, and gets the smallest.
  void draw_indices() {
    std::set<int64_t, std::greater<>> bounds;
    for (const Argument& argument : test_.inputs) {
      for (const Array& array : argument) {
        const auto is_it = [&](const Index& at) {
          return &test_.inputs[at.arg][at.item] == &array;
        };
        if (std::none_of(indices_.begin(), indices_.end(), is_it))
          bounds.insert(array.shape.begin(), array.shape.end());
      }
    }
    bounds.erase(0);
    if (op_.tier != 0 || bounds.empty()) bounds.insert(1);
    for (const int64_t bound : bounds) {
      if (op_.tier == 0 && bound != *bounds.rbegin()) continue;
      for (const auto& [arg, item, tensor] : indices_)
        test_.inputs[arg][item] = finished(random(*tensor, 0, bound - 1), *tensor);
      if (op_.tier == 0 || !refusal_by_cpu(op_, custom_.dtype, test_)) return;
    }
  }

  // Integers include both ends of the range, so that an end that the op refuses always shows.
  Array random(const CustomTensor& tensor, long double low, long double high) {
    const int64_t count = ops::count(tensor.shape);
    const Dims drawn{purpose_ == Purpose::kTiming ? std::min(count, kRandomValuesToTime) : count};
    if (ops::is_inexact(tensor.dtype)) return list_.random_between(low, high, drawn, tensor.dtype);
    Array array = list_.random_between(0, 1, drawn, PD_DTYPE_FLOAT64);
    array.dtype = tensor.dtype;
    for (Value& value : array.values)
      value.real = std::min(high, low + std::floor(value.real * (high - low + 1)));
    if (count > 0) array.values.front().real = low, array.values.back().real = high;
    return array;
  }

  Array loaded(const CustomTensor& tensor) const {
    const pd::Tensor stored = tensor.load();
    std::string bytes = elements_of(stored, Driver(pd::Place::host()));
    if (purpose_ == Purpose::kTiming)
      bytes.resize(std::min(stored.size(), kLoadedValuesToTime) *
                   PD_DataTypeGetSize(stored.dtype()));
    Array array{tensor.dtype, {}, decoded(bytes, stored.dtype())};
    if (stored.dtype() == tensor.dtype) return array;
    for (Value& value : array.values) value = ops::converted(value, stored.dtype(), tensor.dtype);
    return array;
  }

  Array elements_for(size_t arg, const CustomTensor& tensor) {
    if (tensor.load) return loaded(tensor);
    if (!tensor.values.empty()) return {tensor.dtype, {}, tensor.values};
    if (tensor.range) return random(tensor, tensor.range->first, tensor.range->second);
    const bool is_timed = purpose_ == Purpose::kTiming;
    if (tensor.dtype == PD_DTYPE_BOOL) return random(tensor, 0, 1);
    if (ops::is_inexact(tensor.dtype)) {
      if (is_timed) return random(tensor, 0.125, 0.875);
      return random(tensor, samples_mark(op_, arg, '>') ? 0.125 : -4, 4);
    }
    // An integer of one byte is probably a quantised number, and a wider one may be a divisor.
    if (PD_DataTypeGetSize(tensor.dtype) > 1 || custom_.traced_calls > 0)
      return random(tensor, 1, 100);
    return random(tensor, ops::lowest(tensor.dtype), ops::highest(tensor.dtype));
  }

  Array finished(Array array, const CustomTensor& tensor) const {
    array.shape = tensor.shape;
    const auto count = static_cast<size_t>(ops::count(tensor.shape));
    if (purpose_ == Purpose::kChecking && array.values.size() != count)
      array = ops::repeated(array, tensor.shape);
    if (array.values.size() == count && may_overlap(tensor.shape, tensor.strides))
      equate_overlapping(array, tensor);
    return array;
  }

  struct Index {
    size_t arg;
    size_t item;
    const CustomTensor* tensor;
  };

  const CustomCase& custom_;
  const PD_OpInfo& op_;
  Purpose purpose_;
  ops::CaseList list_;
  Case test_;
  std::vector<Index> indices_;
};

}  // namespace

bool may_overlap(const Dims& shape, const Dims& strides) {
  std::multimap<int64_t, int64_t> dim_by_stride;
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    if (shape[axis] > 1) dim_by_stride.emplace(std::abs(strides[axis]), shape[axis]);
  }
  int64_t reach = 0;
  for (const auto& [stride, dim] : dim_by_stride) {
    if (stride <= reach) return true;
    reach += stride * (dim - 1);
  }
  return false;
}

Case make_case(const CustomCase& custom, const PD_OpInfo& op, uint64_t seed, Purpose purpose) {
  return CaseMaker(custom, op, seed, purpose).make();
}

std::optional<std::string> refusal_by_cpu(const PD_OpInfo& op, PD_DataType dtype,
                                          const Case& test) {
  const std::optional<pd::Error> error = error_of([&] {
    const pd::Place host = pd::Place::host();
    if (const auto* kernel = pd::checked(PD_GetKernelOn, op.qualified_name, host.handle(), dtype))
      RepeatedCall(*kernel, dtype, test.inputs, test.attrs, host).run_with_new_outputs();
  });
  if (!error || error->code() == PD_ERROR_UNSUPPORTED) return std::nullopt;
  return error->what();
}

Dims strides_in(const CustomCase& custom, std::string_view argument, size_t item) {
  for (const std::vector<CustomArgument>* arguments : {&custom.inputs, &custom.outputs}) {
    for (const CustomArgument& given : *arguments) {
      if (given.name == argument && item < given.tensors.size()) return given.tensors[item].strides;
    }
  }
  return {};
}

}  // namespace check
