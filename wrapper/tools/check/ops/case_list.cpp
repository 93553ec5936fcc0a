#include "ops/case_list.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace check::ops {
namespace {

bool is_finite(const Array& array) {
  return std::all_of(array.values.begin(), array.values.end(),
                     [](const Value& value) { return std::isfinite(value.real); });
}

}  // namespace

CaseList::CaseList(const PD_OpInfo& op, PD_DataType dtype, uint64_t seed)
    : dtype(dtype), op_(op), seed_(seed), state_(seed) {
  for (const char* letter = op.name; *letter; ++letter) state_ = next_bits() + *letter;
  state_ += dtype;
}

// This is SplitMix64. A seed must give the same cases everywhere, and the standard library's
// distributions differ between implementations.
uint64_t CaseList::next_bits() {
  uint64_t bits = state_ += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30U) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27U) * 0x94d049bb133111eb;
  return bits ^ bits >> 31U;
}

void CaseList::add(std::string label, std::vector<Array> inputs, const std::string& attrs) {
  Case& c = cases_.emplace_back();
  c.label = std::move(label);
  c.inputs.resize(op_.input_count);
  const bool is_list = op_.input_count == 1 && op_.args[0]->kind == PD_ARG_TYPE_LIST_TENSOR;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].dtype != PD_DTYPE_UNDEFINED)
      c.inputs.at(is_list ? 0 : i).push_back(std::move(inputs[i]));
  }
  for (size_t end = 0, start; (start = attrs.find_first_not_of(' ', end)) != std::string::npos;) {
    const size_t equals = attrs.find('=', start);
    end = attrs.find(' ', start);
    c.attrs.push_back(
        {attrs.substr(start, equals - start), attrs.substr(equals + 1, end - equals - 1)});
  }
}

std::vector<Case> CaseList::take() {
  std::vector<std::pair<size_t, size_t>> order(cases_.size());
  for (size_t i = 0; i < order.size(); ++i) order[i] = {cases_[i].input_size(), i};
  std::sort(order.begin(), order.end());
  std::vector<Case> sorted(order.size());
  for (size_t i = 0; i < order.size(); ++i) sorted[i] = std::move(cases_[order[i].second]);
  cases_.clear();
  return sorted;
}

int64_t CaseList::random_integer(int64_t low, int64_t high) {
  return low + static_cast<int64_t>(next_bits() % static_cast<uint64_t>(high - low + 1));
}

Shape CaseList::random_shape(size_t rank, int64_t longest) {
  Shape shape(rank);
  for (int64_t& dim : shape) dim = random_integer(1, longest);
  return shape;
}

Array CaseList::random(const Shape& shape, PD_DataType type) {
  if (type == kKernelDtype) type = dtype;
  if (is_inexact(type)) return random_between(-4, 4, shape, type);
  return random_integers(lowest(type) < 0 ? -100 : 0, std::fmin(highest(type), 100), shape, type);
}

Array CaseList::random_between(Real low, Real high, const Shape& shape, PD_DataType type) {
  Array array{type == kKernelDtype ? dtype : type, shape, std::vector<Value>(count(shape))};
  const auto draw = [&] { return low + (high - low) * (next_bits() * 0x1p-64L); };
  const bool has_imag = is_complex(array.dtype);
  for (Value& value : array.values) value = rounded({draw(), has_imag ? draw() : 0}, array.dtype);
  return array;
}

Array CaseList::random_integers(int64_t low, int64_t high, const Shape& shape, PD_DataType type) {
  std::vector<Real> values(count(shape));
  for (Real& value : values) value = random_integer(low, high);
  return filled(values, shape, type);
}

Array CaseList::filled(const std::vector<Real>& values, const Shape& shape,
                       PD_DataType type) const {
  Array array{type == kKernelDtype ? dtype : type, shape, std::vector<Value>(count(shape))};
  for (size_t i = 0; i < array.values.size(); ++i) {
    const Value value{values[i % values.size()], values[(i + 1) % values.size()]};
    array.values[i] = rounded({value.real, is_complex(array.dtype) ? value.imag : 0}, array.dtype);
  }
  return array;
}

Array CaseList::described_by(const std::string& text) const {
  const size_t open = text.find('['), close = text.find(']');
  const std::string name = text.substr(0, open);
  const PD_DataType type = name.empty()     ? dtype
                           : name == "wide" ? wide(dtype)
                                            : PD_DataTypeFromName(name.c_str(), nullptr);
  return {type, integers_in(text.substr(open, close - open)), {}};
}

Array CaseList::random_bits(const Shape& shape) {
  if (dtype == PD_DTYPE_BOOL) return random(shape);
  const Real least = is_inexact(dtype) ? least_normal(dtype) : 0;
  std::vector<Real> values;
  while (static_cast<int64_t>(values.size()) < count(shape)) {
    const uint64_t bits[] = {next_bits(), 0};
    const Real value = decode(bits, dtype).real;
    if (std::isfinite(value) && std::fabs(value) >= least) values.push_back(value);
  }
  return filled(values, shape);
}

std::vector<LabelledArray> CaseList::common_shapes() {
  return {
      {"rank 0", random({})},       {"empty", random({0, 3})},
      {"one element", random({1})}, {"small", random({2, 3})},
      {"tail", random({67})},       {"random shape", random(random_shape(random_integer(2, 4), 5))},
      {"large", random({3, 691})}};
}

std::vector<LabelledArray> CaseList::edge_values() const {
  if (dtype == PD_DTYPE_BOOL)
    return {{"true bytes other than 1", {dtype, {5}, {{0}, {1}, {2}, {128}, {255}}}}};
  const Real low = lowest(dtype);
  const Real high = highest(dtype);
  if (is_integer(dtype)) {
    // The last two are the first integers that float32 and float64 cannot hold.
    return {{"extremes",
             filled({0, 1, -1, 2, low, low + 1, high - 1, high, 0x1p24L + 1, 0x1p53L + 1}, {10})}};
  }
  const Real normal = least_normal(dtype);
  const Real least = normal * epsilon(dtype);
  return {{"signed zeros", filled({0, -0.0L, 1, -1}, {4})},
          {"NaN and infinity", filled({kNaN, kInfinity, -kInfinity, 0, 1.5, -2}, {6})},
          {"extremes", filled({low, high, normal, -normal, 0.5, 2}, {6})},
          {"subnormals", filled({least, -3 * least, normal - least, normal, 0, 0.5}, {6})}};
}

std::vector<LabelledArray> CaseList::shapes_and_edge_values() {
  std::vector<LabelledArray> samples = common_shapes();
  for (const auto& [label, array] : edge_values())
    samples.push_back({label, repeated(array, {75})});
  samples.push_back({"whole range", random_bits({257})});
  return samples;
}

Array CaseList::non_finite_lines(int axis) {
  Array array = random(axis == 0 ? Shape{67, 9} : Shape{9, 67});
  const std::vector<Indices> line = lines_along(array.shape, axis);
  const auto set = [&](Real value, const Indices& indices) {
    for (const int64_t i : indices) array.values[i] = {value};
  };
  set(kNaN, {line[0][0], line[1][66], line[2][21], line[2][40], line[3][30]});
  set(kInfinity, {line[3][2], line[4][35], line[5][9]});
  set(-kInfinity, {line[5][65], line[6][0], line[6][1], line[6][50]});
  set(-kInfinity, line[7]);
  return array;
}

std::vector<ForwardCase> CaseList::forward_cases(const char* op) const {
  const PD_OpInfo* info = PD_GetOp(op, nullptr);
  if (!info) throw std::logic_error(std::string("there is no op ") + op);
  std::vector<ForwardCase> all;
  for (const Case& c : cases_for(*info, dtype, seed_)) {
    ForwardCase f{c.label, {}, {}, ""};
    for (const Argument& input : c.inputs) f.inputs.push_back(input.empty() ? kOmitted : input[0]);
    if (!std::all_of(f.inputs.begin(), f.inputs.end(), is_finite)) continue;
    if (const auto results = reference(*info, dtype, c)) {
      for (const Expected& result : *results) f.outputs.push_back(result.array);
    }
    for (const Attribute& attr : c.attrs) f.attrs += attr.name + "=" + attr.text + " ";
    all.push_back(std::move(f));
  }
  return all;
}

void CaseList::add_gradients_of(const char* op) {
  for (ForwardCase& f : forward_cases(op)) {
    f.inputs.push_back(random(f.outputs[0].shape));
    add(f.label, f.inputs, f.attrs);
  }
}

Array repeated(const Array& array, const Shape& shape) {
  Array result{array.dtype, shape, std::vector<Value>(count(shape))};
  for (size_t i = 0; i < result.values.size(); ++i)
    result.values[i] = array.values[i % array.values.size()];
  return result;
}

Array with_value(Array array, int64_t i, Real value) {
  array.values.at(i) = {value};
  return array;
}

}  // namespace check::ops
