// The test cases for each op, and their right results. The folder ops/ implements this header.
//
// A case is one set of inputs and attributes. A reference is a plain implementation of an op, which
// gives the right result for a case. Nothing here touches a device, and only one thread at a time
// may call these functions.
#pragma once

#include <pdplug/catalog.h>

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace check {

// One element of any dtype. It is exact, because a long double holds every 64-bit integer.
struct Value {
  long double real = 0;
  long double imag = 0;
};

// A tensor as plain numbers, in row-major order. Each value is one that `dtype` can hold, except
// that a bool input may be any byte: encode() writes it, and decode() reads it as 0 or 1.
struct Array {
  PD_DataType dtype = PD_DTYPE_UNDEFINED;
  std::vector<int64_t> shape;
  std::vector<Value> values;
};

// The tensors of one argument: usually one, none if an optional argument is left out, and any
// number for a list.
using Argument = std::vector<Array>;

struct Attribute {
  std::string name;
  std::string text;  // as PD_VALUE_TEXT
};

// Returns the numbers in a text such as "[6, -1]".
std::vector<int64_t> integers_in(std::string text);

// How large the input values are in a case for a plugin's own op. The kit does not know such an
// op's domain, so with extreme values a correct kernel may differ from its reference.
enum class Range { kEveryday, kLarge, kExtreme };

struct Case {
  std::string label;  // what it tries, such as "broadcast" or "NaN and infinity"
  std::vector<Argument> inputs;
  std::vector<Attribute> attrs;  // those left out have their defaults
  Range range = Range::kEveryday;

  // Returns the number of elements in all the inputs together.
  size_t input_size() const {
    size_t elements = 0;
    for (const Argument& argument : inputs) {
      for (const Array& array : argument) elements += array.values.size();
    }
    return elements;
  }
};

// The right result for one output.
struct Expected {
  Array array;  // of dtype UNDEFINED for an optional output that this case does not make
  // How far each element may be off. Empty means that all must match exactly, the sign of a zero
  // included; 0, that either zero will do; infinity, that the element is unspecified. Otherwise a
  // NaN matches only a NaN, and an infinity only itself. It holds for each part of a complex
  // number.
  std::vector<long double> tolerance;

  // Other values that are right on a device that flushes subnormals, by the element's index.
  struct Alternative {
    Value value;
    long double tolerance;
    bool spans = false;  // any number from this to the element's own value is right too
  };
  std::multimap<size_t, Alternative> alternatives{};

  // Whether `actual` is a right value for that element.
  bool accepts(size_t index, Value actual) const;
};

// These compare by the rules of Expected::tolerance, where null stands for an empty one.
bool number_matches(long double expected, long double actual, const long double* tolerance);
bool value_matches(Value expected, Value actual, PD_DataType dtype, const long double* tolerance);

// Returns the PD_ARITHMETIC_* bits that hold for a kernel or a composite on a device of that type.
// They are those of its own plugin and of the device's. Pass them to reference() or
// expected_from().
uint32_t declared_arithmetic(const PD_KernelInfo& kernel, const std::string& device_type);
// Returns the PD_ARITHMETIC_* bits that can affect the op. There are none if it only moves data.
uint32_t arithmetic_that_affects(const PD_OpInfo& op, PD_DataType dtype, const Case& c);
constexpr uint32_t kAnyArithmetic =
    PD_ARITHMETIC_FLUSH_SUBNORMALS | PD_ARITHMETIC_TF32 | PD_ARITHMETIC_APPROXIMATE_FUNCTIONS;

// Returns the cases for the kernel of `op` whose key is `dtype`, smallest first. The same seed
// gives the same cases. There are none if the op is not defined for `dtype`. A plugin's own op gets
// cases of the generic shapes that its inference accepts.
std::vector<Case> cases_for(const PD_OpInfo& op, PD_DataType dtype, uint64_t seed);

// Explains why a plugin's own op has no cases: returns the first few errors that its inference
// gave.
std::vector<std::string> refusals_of(const PD_OpInfo& op, PD_DataType dtype);

// Whether this error message means that an inference function accepted its arguments, but returned
// without describing an output.
bool forgot_an_output(std::string_view message);

// Returns the "value faults": cases with a bad value, such as an index out of range. They have no
// right result.
std::vector<Case> value_faults_for(const PD_OpInfo& op, PD_DataType dtype);

// A case big enough to time, and the floating-point operations in it (0 if memory bounds it).
struct TimedCase {
  std::string label;  // the shape of its first input, or else of its result
  // As in Case, but an array may have fewer values than elements: they are then repeated.
  std::vector<Argument> inputs;
  std::vector<Attribute> attrs;
  double flops = 0;
};
std::optional<TimedCase> timed_case_for(const PD_OpInfo& op, PD_DataType dtype);

// Runs the reference. Returns one entry for each output, or nothing if the op is not one of
// pdplug's. For strided_copy, the result holds the elements of the view that is written. For the
// random ops the values are unspecified: see judge_random. The tolerances allow for the
// PD_ARITHMETIC_* bits in `arithmetic`.
std::optional<std::vector<Expected>> reference(const PD_OpInfo& op, PD_DataType dtype,
                                               const Case& c, uint32_t arithmetic = 0);

// Adds tolerances to a result that a plugin's own reference kernel gave for the case `c`.
Expected expected_from(Array result, const Case& c, uint32_t declared = 0);

// The random ops are those with a seed and no input. judge_random returns what is wrong with the
// range or the distribution of a result, or "" if nothing is.
bool is_random(const PD_OpInfo& op);
std::string judge_random(const PD_OpInfo& op, const Case& c, const Array& result);

// The first two convert one element to and from its bytes. The third returns the nearest value that
// `dtype` can hold, by the rule for casts.
void encode(Value value, PD_DataType dtype, void* bytes);
Value decode(const void* bytes, PD_DataType dtype);
Value rounded(Value value, PD_DataType dtype);

}  // namespace check
