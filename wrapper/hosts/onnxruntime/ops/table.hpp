// The table from ONNX's ops to ours. Each family of ops has a file of rows:
//
//   Results flatten(const Operands& in) { return {in[0].reshape(...)}; }
//   table.add("Flatten", 1, flatten);
//   table.add("Erf", 9, same_as("erf")).dtypes(kFloats);
//
// A row's function is its *lowering*. It runs while a program is recorded, so once for each set of
// shapes, and cannot read a device's values. It checks the arguments, makes views and calls ops.
// A formula belongs in plugins/composite, where every host gets it.
#ifndef PDPLUG_HOSTS_ONNXRUNTIME_OPS_TABLE_HPP
#define PDPLUG_HOSTS_ONNXRUNTIME_OPS_TABLE_HPP

#include <functional>

#include "graph/node.hpp"

namespace pd::onnx {

using namespace composite;  // NOLINT(google-build-using-namespace): lowerings are written with it

// What a lowering is given.
struct Operands {
  const Node& node;
  // Where results go: the device, or the host if the node only computes a shape.
  Place place;
  // Views with any strides, which a lowering must not write. Each is on `place`, except for those
  // that the row `reads_on_host`, or takes the `shape_of`.
  std::vector<Value> values;
  // For a row that `updates` inputs: the caller has given each one's memory for its output. If the
  // shapes agree, the lowering must then write those inputs, and give them as those results.
  bool in_place = false;

  // Absent if the input is left out.
  Value operator[](size_t index) const { return index < values.size() ? values[index] : Value(); }

  // The elements of an input that the row `reads_on_host`. One that is left out has none.
  Dims integers(size_t index) const;
  std::vector<double> reals(size_t index) const;
  // The same for an input that must have one element.
  int64_t integer(size_t index) const;
  double real(size_t index) const;
  Number number(size_t index) const;
  // A list that was an attribute in early opsets, and is an input in later ones.
  Dims integers(std::string_view attribute, size_t index) const;

  // The host's copy of any input that is a constant with one element. Otherwise it is absent.
  Value single_constant(size_t index) const;

  // A tensor on `place` with these elements.
  Value upload(Span<int64_t> elements, Shape shape) const;
};

// A result for each of the node's outputs, in order. It may be any view, of an input too, and is
// cast to the output's dtype. One that the node leaves out may be absent.
using Results = std::vector<Value>;
using Lowering = std::function<Results(const Operands&)>;

enum DataTypes : uint8_t { kFloats = 1, kIntegers = 2, kBool = 4, kNumbers = 3, kAnyType = 7 };

// A set of positions of inputs.
class Positions {
 public:
  Positions(std::initializer_list<size_t> positions = {}) {
    for (const size_t position : positions) bits_ |= uint32_t{1} << position;
  }
  bool has(size_t position) const { return position < 32 && (bits_ >> position & 1) != 0; }

 private:
  uint32_t bits_ = 0;
};

// Says why a node cannot be lowered, as in "its mode is not supported", or gives null if it can.
// It sees no shapes that a model leaves open. A node is also declined if this throws.
using Check = const char* (*)(const Node& node);

// Converts weights once, on the host, to the form that our op takes. `constants` has an entry for
// each input, which is absent unless that is a constant. The function may replace an entry, clear
// it, which leaves the input out, or add more. The tensors that it is given are read-only.
using Prepare = void (*)(const Node& node, std::vector<Value>& constants);

struct Row {
  enum Trait : uint8_t {
    kGrows = 1,       // small inputs can give a large result, as with Range
    kRandom = 2,      // each run gives new values
    kEager = 4,       // the result's shape depends on a device's values, so it cannot be recorded
    kNeedsRange = 8,  // 16 bits are too few between such nodes; see partition/precision.hpp
  };

  int since;  // the earliest version that the lowering serves
  Lowering lower;
  DataTypes first_input_types = kAnyType;
  Positions host_inputs = {};
  Positions shape_inputs = {};
  Positions four_bit_inputs = {};
  std::vector<std::pair<size_t, size_t>> updated = {};
  std::optional<std::pair<size_t, std::string_view>> known = {};
  std::optional<size_t> cache_input = {};
  Check check = nullptr;
  Prepare preparation = nullptr;
  uint8_t traits = 0;

  bool is(Trait trait) const { return (traits & trait) != 0; }

  // What the first input may be. A node with a tensor that has no dtype of ours is always declined.
  Row& dtypes(DataTypes types) { return first_input_types = types, *this; }
  // Inputs whose values the lowering reads, such as a shape. If one comes from the device, each run
  // waits for it, and each new value records a new program.
  Row& reads_on_host(Positions inputs) { return host_inputs = inputs, *this; }
  // Inputs of which only the shape and the dtype are used.
  Row& shape_of(Positions inputs) { return shape_inputs = inputs, *this; }
  // Constants that may have 4 bits, which `prepare` must then convert.
  Row& takes_4_bits(Positions inputs) { return four_bit_inputs = inputs, *this; }
  // An output that is an input with a few elements changed, such as a cache. See `in_place`.
  Row& updates(size_t input, size_t output) { return updated.emplace_back(input, output), *this; }
  // An input that holds the past tokens. A node that has it needs a new program at each step of
  // decoding, so it is recorded apart from the nodes around it, which keep theirs.
  Row& has_cache(size_t input) { return cache_input = input, *this; }
  // ONNX Runtime's own ops gain arguments with no new version, so their rows must say how many
  // inputs and which attributes, with spaces between, they handle or check. A node is declined if
  // it has another input, or another attribute that is not 0 or empty.
  Row& knows(size_t inputs, std::string_view attributes) {
    return known = {inputs, attributes}, *this;
  }
  Row& only_if(Check function) { return check = function, *this; }
  Row& prepare(Prepare function) { return preparation = function, *this; }
  Row& mark(Trait trait) { return traits |= trait, *this; }
};

class Table {
 public:
  // The rows follow ONNX's definitions up to this opset. A later definition may mean something
  // else.
  static constexpr int kNewestOpset = 28;

  // Every row. Any thread may use it.
  static const Table& all();

  Row& add(const char* type, int since, Lowering lowering);

  // The row of a node that has no `objection`.
  const Row& row_for(const Node& node) const { return rows_.at(node.type); }
  // Why the node must be left to ONNX Runtime, or else nothing.
  std::optional<std::string> objection(const Node& node) const;

 private:
  std::map<std::string, Row, std::less<>> rows_;
};

// The lowering for an op of ours that takes the same inputs, and no attributes.
Lowering same_as(const char* op);

// The element of a tensor that has one, and is on the host.
Number number_in(const Value& value);

// An axis from 0 up, for one that may count from the end. Fails if it is out of range.
int64_t checked_axis(int64_t axis, size_t rank);

void add_activation_rows(Table& table);
void add_attention_rows(Table& table);
void add_convolution_rows(Table& table);
void add_creation_rows(Table& table);
void add_elementwise_rows(Table& table);
void add_group_query_attention_rows(Table& table);
void add_gelu_rows(Table& table);
void add_indexing_rows(Table& table);
void add_integer_product_rows(Table& table);
void add_loss_rows(Table& table);
void add_multi_head_attention_rows(Table& table);
void add_normalization_rows(Table& table);
void add_packed_weight_rows(Table& table);
void add_padding_rows(Table& table);
void add_pooling_rows(Table& table);
void add_product_rows(Table& table);
void add_quantized_rows(Table& table);
void add_reduction_rows(Table& table);
void add_resize_rows(Table& table);
void add_rotary_rows(Table& table);
void add_tensor_scatter_rows(Table& table);
void add_softmax_rows(Table& table);
void add_view_rows(Table& table);

}  // namespace pd::onnx

#endif
