#include "check/values.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "check/ops/numbers.hpp"
#include "check/value_text.hpp"
#include "common/arithmetic_words.hpp"
#include "common/text.hpp"

namespace check {
namespace {

constexpr size_t kLeastDistinctValues = 4;
constexpr const char* kFlushesSubnormals = "flushes subnormal numbers to zero";

// Returns how many floats of `dtype` lie between 0 and `number`. That is just the bits of its
// magnitude, read as an integer.
int64_t ulps_from_zero(long double number, PD_DataType dtype) {
  if (dtype == PD_DTYPE_COMPLEX64) dtype = PD_DTYPE_FLOAT32;
  if (dtype == PD_DTYPE_COMPLEX128) dtype = PD_DTYPE_FLOAT64;
  int64_t bits = 0;
  encode({std::fabs(number), 0}, dtype, &bits);
  return bits;
}

// An element may fit several patterns. For example, flushing the smallest subnormal number to zero
// also rounds it toward zero.
void note_patterns(MismatchStats& mismatches, long double expected, long double actual,
                   PD_DataType dtype) {
  const auto note = [&](bool fits, const char* pattern) {
    mismatches.count_by_pattern[pattern] += fits;
  };
  ++mismatches.wrong;
  note(actual == 0 && expected != 0 && std::isfinite(expected),
       "gives zeros where the result is not 0");
  if (!ops::is_inexact(dtype)) return;
  note(std::isnan(expected), "gives numbers where the result is NaN");
  note(std::isnan(actual), "gives NaN where the result is a number");
  note(expected == actual, "gives zero the wrong sign");
  note(std::isinf(actual) && std::isfinite(expected), "overflows where the result is finite");
  note(std::isinf(expected) && std::isfinite(actual),
       "gives finite numbers where the result is infinite");
  if (!std::isfinite(expected) || !std::isfinite(actual)) return;
  if (mismatches.expected_values.size() < kLeastDistinctValues)
    mismatches.expected_values.insert(expected);
  const int64_t right = ulps_from_zero(expected, dtype);
  const int64_t ulps = ulps_from_zero(actual, dtype) - right;
  const bool same_sign = std::signbit(expected) == std::signbit(actual);
  note(same_sign && ulps == -1, "rounds toward zero");
  note(same_sign && ulps == 1, "rounds away from zero");
  // A number is subnormal if doubling it also doubles its count of ulps from zero.
  note(actual == 0 && right > 0 && ulps_from_zero(expected * 2, dtype) - right == right,
       kFlushesSubnormals);
}

std::string unwritten_text(const Operand& output, const std::vector<size_t>& wrong, size_t count) {
  const std::string elements = common::counted(wrong.size(), "element");
  if (wrong.size() == count) return "left " + output.name + " unwritten";
  const bool tail = wrong.front() + wrong.size() == count;
  const bool head = wrong.back() + 1 == wrong.size();
  return std::string("left ") +
         (tail   ? "the last "
          : head ? "the first "
                 : "") +
         elements + " of " + output.name + " unwritten";
}

// For an elementwise op, formats the input elements that gave the output element at `index`.
std::string inputs_at(const PreparedCase& prepared, const Operand& output, size_t index) {
  if (!(prepared.op().flags & PD_OP_ELEMENTWISE) && std::string_view(prepared.op().name) != "cast")
    return "";
  std::vector<std::string> items;
  for (const Operand& input : prepared.operands()) {
    if (input.is_output || input.shape != output.shape) continue;
    const Value value = decode(&input.bytes[index * PD_DataTypeGetSize(input.dtype)], input.dtype);
    items.push_back(input.name + " = " + value_text(value, input.dtype));
  }
  return items.empty() ? "" : ", where " + common::join(items, " and ");
}

}  // namespace

std::vector<Value> decoded(const std::string& bytes, PD_DataType dtype) {
  const size_t size = PD_DataTypeGetSize(dtype);
  std::vector<Value> values(bytes.empty() ? 0 : bytes.size() / size);
  for (size_t i = 0; i < values.size(); ++i) values[i] = decode(&bytes[i * size], dtype);
  return values;
}

std::string poison_for(const Array& expected) {
  const size_t size = PD_DataTypeGetSize(expected.dtype);
  std::string element(size, '\xff');
  element[0] = size == 1 ? '\xfd' : '\xc9';
  if (size > 2 && !ops::is_inexact(expected.dtype)) element[2] = '\x3b';
  const Value value = decode(element.data(), expected.dtype);
  // No kernel makes a NaN with this payload, or a bool with this byte.
  const bool unmistakable = expected.dtype == PD_DTYPE_BOOL || (size > 1 && std::isnan(value.real));
  std::string bytes;
  for (size_t i = 0, count = ops::count(expected.shape); i < count; ++i) {
    bytes += element;
    if (!unmistakable && i < expected.values.size() &&
        value_matches(expected.values[i], value, expected.dtype, nullptr))
      bytes[i * size] = '\x5a';
  }
  return bytes;
}

std::string MismatchStats::fault() const {
  const uint32_t cause = undeclared_arithmetic();
  if (cause == PD_ARITHMETIC_FLUSH_SUBNORMALS) return kFlushesSubnormals;
  if (cause != 0) {
    return "gives wrong values: it seems to " +
           common::join(common::arithmetic_words(cause, &common::ArithmeticWords::verb),
                        " and to ");
  }
  for (const auto& [pattern, count] : count_by_pattern) {
    if (count == wrong &&
        (expected_values.size() >= kLeastDistinctValues || !common::starts_with(pattern, "rounds")))
      return std::string(pattern);
  }
  return kNoPattern;
}

std::vector<std::string> MismatchStats::faults_since(const MismatchStats& earlier) const {
  std::vector<std::string> faults;
  for (const auto& [pattern, count] : count_by_pattern) {
    const auto before = earlier.count_by_pattern.find(pattern);
    const size_t added = count - (before == earlier.count_by_pattern.end() ? 0 : before->second);
    if (added > 0 && added == wrong - earlier.wrong) faults.emplace_back(pattern);
  }
  if (undeclared_arithmetic() != 0) faults.push_back(fault());
  if (faults.empty()) faults.emplace_back(kNoPattern);
  return faults;
}

std::optional<Finding> compare(const PreparedCase& prepared, const Operand& output,
                               const std::string& bytes, MismatchStats& mismatches) {
  const Expected& expected = prepared.expected(output);
  const std::vector<Value>& right = expected.array.values;
  const std::vector<Value> actual = decoded(bytes, output.dtype);
  const size_t size = PD_DataTypeGetSize(output.dtype);
  const bool known = prepared.has_reference() && !is_random(prepared.op());
  const auto tolerance = [&](size_t i) {
    return expected.tolerance.empty() ? nullptr : &expected.tolerance[i];
  };
  std::vector<size_t> wrong;
  size_t poisoned = 0;
  for (size_t i = 0; i < actual.size(); ++i) {
    if (known && tolerance(i) && std::isinf(*tolerance(i))) continue;
    const bool untouched =
        !output.is_written && std::memcmp(&bytes[i * size], &output.bytes[i * size], size) == 0;
    // A single byte may equal the poison by chance.
    if (known ? !untouched && expected.accepts(i, actual[i])
              : !untouched || (size == 1 && output.dtype != PD_DTYPE_BOOL))
      continue;
    wrong.push_back(i);
    poisoned += untouched;
  }
  if (wrong.empty()) return std::nullopt;

  const size_t first = wrong[0];
  Finding finding(kUnwritten, unwritten_text(output, wrong, actual.size()));
  if (known) finding.expected = excerpt(output, right, first);
  finding.actual = excerpt(output, actual, first);
  if (poisoned == wrong.size()) {
    finding.is_provisional = wrong.size() == actual.size();
    return finding;
  }

  for (const size_t i : wrong) {
    const bool real = !number_matches(right[i].real, actual[i].real, tolerance(i));
    note_patterns(mismatches, real ? right[i].real : right[i].imag,
                  real ? actual[i].real : actual[i].imag, output.dtype);
  }
  finding.kind = kWrongValues;
  finding.fault = mismatches.fault();
  finding.detail =
      std::to_string(wrong.size()) + " of " + common::counted(actual.size(), "element") +
      (wrong.size() == 1 ? " is" : " are") + " wrong: " + element_name(output, first) + " is " +
      value_text(actual[first], output.dtype) + ", not " + value_text(right[first], output.dtype);
  if (tolerance(first) && *tolerance(first) > 0) {
    char text[32];
    std::snprintf(text, sizeof text, " +- %.2Lg", *tolerance(first));
    finding.detail += text;
  }
  finding.detail += inputs_at(prepared, output, first) + ".";
  return finding;
}

}  // namespace check
