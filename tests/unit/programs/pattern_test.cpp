// A plugin's own patterns: the language, their priority, and the mistakes that refuse the plugin.
#include "programs/speller.hpp"

using namespace support;
using spelling::ops_of;

namespace {

// relu(x * factor + y)
void shift_relu(pd::Context context, pd::TensorRef x, pd::TensorRef y, float factor,
                pd::TensorMut out) {
  float* result = context.allocate<float>(out);
  for (int64_t i = 0; i < x.size(); ++i)
    result[i] = std::max(x.data<float>()[i] * factor + y.data<float>()[i], 0.0F);
}
void infer_shift_relu(pd::MetaRef x, pd::MetaRef, float, pd::MetaMut out) {
  out.set(x.dtype(), x.shape());
}

// A plugin stays loaded. So each pattern in this file is true, and is of calls that no other test
// makes.
void load_vendor() {
  [[maybe_unused]] static const PD_PluginInfo& info = load_cpp_plugin([](pd::Plugin& plugin) {
    plugin.op<infer_shift_relu>("shift_relu(Tensor x, Tensor y, float factor = 1) -> (Tensor out)");
    plugin.kernel<shift_relu, float>("shift_relu");
    plugin.pattern(
        "scaled = multiply(trunc(x), $factor) | trunc(x);"
        "relu(add(scaled, y)) -> shift_relu(trunc(x), y, factor = $factor)");
  });
}

const char* pattern_to_load = nullptr;

void load_pattern(const char* text) {
  pattern_to_load = text;
  load_cpp_plugin([](pd::Plugin& plugin) { plugin.pattern(pattern_to_load); });
}

template <class Spell>
pd::Program record(const Tensor& x, const Tensor& y, Spell&& spell) {
  pd::Recording recording(x.place());
  const Tensor result = spell();
  return recording.finish({x, y}, {result});
}

}  // namespace

TEST_CASE("a plugin's pattern calls its own op, where that has a kernel") {
  load_vendor();
  const Sim sim;
  for (const pd::Place place : {pd::Place::host(), sim.first}) {
    for (const pd::DataType dtype : {PD_DTYPE_FLOAT32, PD_DTYPE_FLOAT64}) {
      const Tensor x = counting({2, 3}, place).to(dtype);
      const Tensor y = Tensor::from<float>({5, 1, 9}, {3}, place).to(dtype);
      const pd::Program program = record(x, y, [&] {
        const Tensor scaled = pd::call("scale", {pd::call("trunc", {x})}, {{"scale", -2}});
        return pd::call("relu", {pd::call("add", {y, scaled})});
      });
      const bool has_kernel = place.is_host() && dtype == PD_DTYPE_FLOAT32;
      CHECK(ops_of(program) == (has_kernel ? "trunc shift_relu" : "trunc scale add relu"));
      CHECK(values(program({x, y})[0]) == Floats{5, 0, 5, 0, 0, 0});
    }
  }
}

TEST_CASE("the larger match wins, and of two that are as large a plugin's own") {
  load_cpp_plugin([](pd::Plugin& plugin) {
    // As large as the built-in `linear`, and for this one spelling.
    plugin.pattern(
        "add(matmul(x, y, transpose_x = true, transpose_y = true), x)"
        " -> linear(x, y, x, transpose_x = true, transpose_weight = true, dtype = int64)");
    plugin.pattern("floor(floor(x)) -> floor(x)");
    plugin.pattern("floor(floor(floor(x))) -> maximum(floor(x), floor(x))");
  });
  const Tensor x = counting({2, 2}).to(PD_DTYPE_INT64), y = counting({2, 2}).to(PD_DTYPE_INT64);
  const pd::Program product = record(x, y, [&] {
    return pd::call(
        "add", {pd::call("matmul", {x, y}, {{"transpose_x", true}, {"transpose_y", true}}), x});
  });
  CHECK(contains(product.text(), "dtype=int64"));
  CHECK(values(product({x, y})[0]) == Floats{2, 7, 5, 14});

  const Tensor a = filled(1.5, {2}), b = filled(0, {2});
  const pd::Program floors = record(
      a, b, [&] { return pd::call("floor", {pd::call("floor", {pd::call("floor", {a})})}); });
  CHECK(ops_of(floors) == "floor maximum");
  CHECK(values(floors({a, b})[0]) == Floats{1, 1});
}

TEST_CASE("a pattern never takes the place of a random op") {
  load_pattern(
      "copysign(abs(x), uniform(shape = _, dtype = _, min = 1, max = 2, seed = _)) -> abs(x)");
  const Tensor x = filled(-1, {4}), y = filled(0, {4});
  const pd::Program program = record(x, y, [&] {
    const Tensor signs =
        pd::call("uniform", {}, {{"shape", {4}}, {"min", 1}, {"max", 2}, {"seed", 1}});
    return pd::call("copysign", {pd::call("abs", {x}), signs});
  });
  CHECK(ops_of(program) == "uniform abs copysign");
}

TEST_CASE("a bad pattern refuses its plugin, with the position and the cause") {
  const std::pair<const char*, const char*> mistakes[] = {
      {"", "line 1, column 1: expected a call, a variable or a number, got the end"},
      {"relu(x)", "column 8: expected '->', got the end"},
      {"relu(x -> abs(x)", "column 8: expected ',' or ')', got '-> abs(x)'"},
      {"relu(x) -> abs(x) abs", "column 19: expected the end"},
      {"a = relu(x);\n  rlu(a) -> abs(x)",
       "line 2, column 3: there is no op 'rlu'; did you mean 'relu'?"},
      {"relu(x) -> abs(y)", "column 16: there is no variable 'y'"},
      {"add(x, y) -> abs(x)", "column 8: the replacement does not use 'y'"},
      {"add(x) -> abs(x)", "column 1: 'add' needs the input 'y'"},
      {"relu(x, y) -> abs(x)", "column 9: too many inputs"},
      {"softmax(x, axes = 1) -> abs(x)", "column 12: there is no attribute 'axes'"},
      {"softmax(x, axis = one) -> abs(x)", "column 19: cannot read 'one' as int"},
      {"softmax(x, axis = 1, axis = 1) -> abs(x)", "column 22: 'axis' is given twice"},
      {"full_like(x) -> abs(x)", "'full_like' needs the attribute 'value'"},
      {"softmax(x, axis = $a) -> pow(x, y = $a)", "column 37: '$a' is of the kind int, not Scalar"},
      {"relu(x) -> pow(x, y = $a)", "there is no variable '$a'"},
      {"relu(x) -> pow(x, y = _)", "'_' cannot be in the replacement"},
      {"relu(x) -> abs(x | x)", "a choice cannot be in the replacement"},
      {"relu(x) -> add(x, 1)", "a number in place of a tensor cannot be in the replacement"},
      {"relu(x) -> abs(transposed(x))", "'transposed' cannot be in the replacement"},
      {"relu(compact(x)) -> abs(x)", "'compact' can only be in the replacement"},
      {"relu(x) -> x", "column 12: the replacement must be a call"},
      {"relu(x) | maybe_cast(x) -> abs(x)", "column 1: a pattern must be a call"},
      {"a = relu(x); a = abs(x); a -> abs(x)", "column 14: the name 'a' is in use already"},
      {"a = relu(y); relu(x) -> abs(x)", "column 1: 'a' is never used"},
      {"concat(x) -> abs(x)", "column 8: expected '['"},
      {"add(x, $ a) -> abs(x)", "column 8: expected a name after '$'"},
      {"cast(x, dtype = float16) -> abs(x)",
       "'cast' cannot be in a pattern, because it is recorded as a copy"},
      {"a = add(x, x); b = add(a, a); c = add(b, b); d = add(c, c); e = add(d, d); f = add(e, e);"
       "g = add(f, f); h = add(g, g); i = add(h, h); add(i, i) -> abs(x)",
       "more than 1000 terms"},
  };
  for (const auto& [text, message] : mistakes) {
    INFO(text);
    CHECK_FAILS(load_pattern(text), PLUGIN, "pattern 1: line ", message);
  }
  std::string deep;
  for (int i = 0; i < 10'000; ++i) deep += "abs(";
  CHECK_FAILS(load_pattern(deep.c_str()), PLUGIN, "nested more than 32 deep");
  CHECK_FAILS(load_pattern(nullptr), PLUGIN, "pattern", "null");
}

TEST_CASE("a refused plugin leaves none of its patterns behind") {
  const auto init = [](pd::Plugin& plugin) {
    plugin.pattern("cosh(cosh(x)) -> abs(x)");
    plugin.pattern("cosh(");
  };
  CHECK_FAILS(load_cpp_plugin(init), PLUGIN, "pattern 2: line 1, column 6");
  const Tensor x = filled(0, {2}), y = filled(0, {2});
  CHECK(ops_of(record(x, y, [&] { return pd::call("cosh", {pd::call("cosh", {x})}); })) ==
        "cosh cosh");
}
