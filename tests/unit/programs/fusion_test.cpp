// The built-in patterns. A program must give what its calls give when they are made one by one.
#include <cstdlib>

#include "programs/formulas.hpp"

using namespace support;
using namespace spelling;

namespace {

using Doubles = std::vector<double>;

Tensor noise(std::mt19937& random, const Longs& shape, pd::Place place, pd::DataType dtype) {
  int64_t count = 1;
  for (const int64_t dim : shape) count *= dim;
  Doubles numbers(count);
  for (double& number : numbers) number = static_cast<double>(random() % 40'001) / 10'000 - 2;
  return Tensor::from<double>(numbers, shape).to(dtype).to(place, dtype);
}

Tensors noise(uint32_t seed, const std::vector<Longs>& shapes, pd::Place place,
              pd::DataType dtype = PD_DTYPE_FLOAT32) {
  std::mt19937 random(seed);
  Tensors tensors;
  for (const Longs& shape : shapes) tensors.push_back(noise(random, shape, place, dtype));
  return tensors;
}

Doubles doubles(Ref x) {
  return x.to(pd::Place::host(), x.dtype()).to(PD_DTYPE_FLOAT64).to_vector<double>();
}

// `attention` gives zeros for a row that sees no key, where a softmax gives NaN.
void check_near(const Tensors& actual, const Tensors& expected, double tolerance,
                bool has_attention = false) {
  REQUIRE(actual.size() == expected.size());
  for (size_t i = 0; i < actual.size(); ++i) {
    REQUIRE(dims(actual[i]) == dims(expected[i]));
    const Doubles got = doubles(actual[i]), wanted = doubles(expected[i]);
    size_t wrong = 0;
    for (size_t j = 0; j < got.size(); ++j) {
      wrong +=
          !(got[j] == wanted[j] ||
            (std::isnan(wanted[j]) && (std::isnan(got[j]) || (has_attention && got[j] == 0))) ||
            std::fabs(got[j] - wanted[j]) <= tolerance * (1 + std::fabs(wanted[j])));
    }
    CHECK(wrong == 0);
  }
}

double tolerance_of(pd::DataType dtype) {
  if (dtype == PD_DTYPE_FLOAT64) return 1e-12;
  return dtype == PD_DTYPE_FLOAT32 ? 1e-5 : dtype == PD_DTYPE_FLOAT16 ? 1e-2 : 8e-2;
}

std::vector<pd::Input> as_inputs(const Tensors& tensors) {
  return {tensors.begin(), tensors.end()};
}

// Compares a program with eager calls, and gives its ops. Gives "" if a twist makes no valid calls.
std::string run_both(const Formula& formula, pd::Place place, pd::DataType dtype, uint32_t seed,
                     Twist twist = Twist::kNone, int twisted_place = 0) {
  const Tensors eager_inputs = noise(seed, formula.inputs, place, dtype);
  Speller eager(eager_inputs, seed, twist, twisted_place);
  try {
    eager.finish(formula.spell(eager));
  } catch (const pd::Error&) {
    if (twist == Twist::kNone) throw;
    return "";
  }
  const Tensors inputs = noise(seed, formula.inputs, place, dtype);
  pd::Recording recording(place);
  Speller recorded(inputs, seed, twist, twisted_place);
  recorded.finish(formula.spell(recorded));
  const pd::Program program = recording.finish(as_inputs(inputs), as_inputs(recorded.outputs));
  INFO(program.text(PD_PROGRAM_RECORDED) << "became\n" << program.text());
  check_near(program(as_inputs(inputs)), eager.outputs, tolerance_of(dtype),
             contains(ops_of(program), "attention"));
  check_near(recorded.kept, eager.kept, tolerance_of(dtype));
  check_near(inputs, eager_inputs, 0);
  return ops_of(program);
}

// The ops that remain of `spell`, once its results have been checked.
std::string fused(Ref (*spell)(Speller&), std::vector<Longs> inputs,
                  pd::DataType dtype = PD_DTYPE_FLOAT32) {
  const Sim sim(20);
  return run_both({"", spell, std::move(inputs), ""}, sim.first, dtype, 1);
}

}  // namespace

TEST_CASE("each spelling of a pattern becomes its op, and gives the eager result") {
  const Sim sim(20);
  for (const Formula& formula : formulas()) {
    for (uint32_t seed = 0; seed < (SANITIZED ? 4 : 24); ++seed) {
      constexpr pd::DataType kDtypes[] = {PD_DTYPE_FLOAT32, PD_DTYPE_FLOAT64, PD_DTYPE_FLOAT16,
                                          PD_DTYPE_BFLOAT16};
      INFO(formula.name << ", seed " << seed);
      CHECK(run_both(formula, seed % 3 == 2 ? pd::Place::host() : sim.first, kDtypes[seed % 4],
                     seed) == formula.fused_ops);
    }
  }
}

// FUSION_ROUNDS asks for more spellings of each.
TEST_CASE("a near miss of a pattern gives the eager result") {
  const Sim sim(5);
  const char* asked = std::getenv("FUSION_ROUNDS");
  const uint32_t rounds = asked ? std::strtoul(asked, nullptr, 10) : 1;
  uint32_t seed = 0;
  for (uint32_t round = 0; round < rounds; ++round) {
    for (const Formula& formula : formulas()) {
      int spoiled = 0;
      for (int kind = 1; kind < static_cast<int>(Twist::kCount); ++kind) {
        const auto twist = static_cast<Twist>(kind);
        const Tensors inputs = noise(++seed, formula.inputs, pd::Place::host());
        Speller counter(inputs, seed, twist, -1);
        formula.spell(counter);
        for (int place = 0; place < counter.places(); place += SANITIZED ? 4 : 1) {
          INFO(formula.name << ", seed " << seed << ", twist " << kind << " at " << place);
          const std::string ops = run_both(formula, place % 2 ? pd::Place::host() : sim.first,
                                           PD_DTYPE_FLOAT64, seed, twist, place);
          spoiled += !ops.empty() && ops != formula.fused_ops;
        }
      }
      CHECK(spoiled > 0);
    }
  }
}

TEST_CASE("nothing is fused on a device that would run the op on the CPU") {
  const ScopedEnv quietly("PDPLUG_FALLBACK", "allow");
  const pd::Place bare = device("bare");
  for (const Formula& formula : formulas()) {
    if (formula.spell == called_attention) continue;
    const std::string_view all = formula.fused_ops;
    INFO(formula.name);
    CHECK(!contains(run_both(formula, bare, PD_DTYPE_FLOAT32, 1), all.substr(all.rfind(' ') + 1)));
  }
}

TEST_CASE("calls that work in place are fused") {
  const auto in_place = [](Speller& s) -> Ref {
    Ref power = s.mean(s.times(s[0], s[0]));
    pd::call_into("scale", {power}, {{"bias", 0.25}}, {alias(power)});
    pd::call_into("rsqrt", {power}, {}, {alias(power)});
    pd::call_into("multiply", {s[0], power}, {}, {alias(s[0])});
    pd::call_into("multiply", {s[0], s[1]}, {}, {alias(s[0])});
    return s[0];
  };
  const Sim sim(20);
  const Tensors eager_inputs = noise(1, {{3, 8}, {8}}, sim.first),
                inputs = noise(1, {{3, 8}, {8}}, sim.first);
  Speller eager(eager_inputs, 1), recorded(inputs, 1);
  in_place(eager);
  pd::Recording recording(sim.first);
  recorded.finish(in_place(recorded));
  const pd::Program program = recording.finish(as_inputs(inputs));
  program(as_inputs(inputs));
  CHECK(contains(ops_of(program), "rms_norm"));
  check_near(inputs, eager_inputs, 1e-5);
}

TEST_CASE("tables whose halves may differ are no rotary embedding") {
  const auto rotate = [](Speller& s) -> Ref {
    Ref turned = s.concat(s.times(s.half(s[0], 1), -1), s.half(s[0], 0));
    return s.add(s.times(s[0], s.call("cos", s[1])), s.times(turned, s.call("sin", s[1])));
  };
  CHECK(!contains(fused(rotate, {{3, 4}, {3, 4}}), "rotary_embedding"));
}

TEST_CASE("a row that a finite number hides all of keeps its mean of the values") {
  const auto hide_all = [](Speller& s) -> Ref {
    Ref is_seen = s.call("not_equal", s[3], s[3]);
    return attend(s, s[1], s[2],
                  [&](Ref x) -> Ref { return s.where(is_seen, x, s.tensor_of(-3e38, x)); });
  };
  const auto add_lowest = [](Speller& s) -> Ref {
    Ref mask = s.add(s[3], std::numeric_limits<float>::lowest());
    return attend(s, s[1], s[2], [&](Ref scores) -> Ref { return s.add(scores, mask); });
  };
  const std::vector<Longs> inputs{{2, 4, 4, 4}, {2, 4, 4, 4}, {2, 4, 4, 4}, {4, 4}};
  CHECK(!contains(fused(hide_all, inputs), "attention"));
  CHECK(contains(fused(add_lowest, inputs), "attention"));
}

TEST_CASE("a row that sees no key may have its NaNs made zeros, but no other number") {
  static double replacement;
  const auto spell = [](Speller& s) -> Ref {
    pd::call_into("fill", {s[3].slice(0, 0, 1)}, {{"value", -HUGE_VAL}}, {s[3].slice(0, 0, 1)});
    Ref shares = s.softmax(s.add(s.call("matmul", s[0], s[1], {{"transpose_y", true}}), s[3]));
    Ref weights = s.where(s.call("isnan", shares), s.tensor_of(replacement, shares), shares);
    return s.call("matmul", weights, s[2]);
  };
  const std::vector<Longs> inputs{{2, 4, 4, 4}, {2, 4, 4, 4}, {2, 4, 4, 4}, {4, 4}};
  for (const double number : {0.0, 0.25}) {
    replacement = number;
    CHECK(contains(fused(spell, inputs), "attention") == (number == 0));
  }
}

TEST_CASE("a key that `where` hides may be NaN") {
  for (const int64_t queries : {1, 40}) {
    const auto spell = [](Speller& s) -> Ref {
      pd::call_into("fill", {s[1].slice(2, 1, 2)}, {{"value", NAN}}, {s[1].slice(2, 1, 2)});
      Ref first = s.call("mean", s[1], {{"axis", {0, 1, 3}}});
      Ref scores = s.call("matmul", s[0], s[1], {{"transpose_y", true}});
      Ref masked = s.where(s.call("equal", first, first), scores, s.tensor_of(-HUGE_VAL, scores));
      return s.call("matmul", s.softmax(masked), s[2]);
    };
    CHECK(contains(fused(spell, {{1, 2, queries, 8}, {1, 2, 5, 8}, {1, 2, 5, 8}}), "attention"));
  }
}

TEST_CASE("fusion takes no digits away, and keeps a rounding that the program asks for") {
  const auto in_float64 = [](Speller& s) -> Ref {
    Ref x = s.cast(s[0], PD_DTYPE_FLOAT64);
    return s.cast(s.times(x, s.call("sigmoid", x)), s[0].dtype());
  };
  CHECK(fused(in_float64, {{8}}) == "copy silu copy");

  // `layer_norm` has its epsilon as a float.
  const auto tenth_as_epsilon = [](Speller& s) -> Ref {
    Ref centred = s.call("subtract", s[0], s.mean(s[0]));
    return s.times(centred, s.call("rsqrt", s.add(s.mean(s.square(centred)), 0.1)));
  };
  CHECK(fused(tenth_as_epsilon, {{2, 8}}) == "layer_norm");
  CHECK(fused(tenth_as_epsilon, {{2, 8}}, PD_DTYPE_FLOAT64) == "mean subtract rms_norm");

  const auto rounded_weight = [](Speller& s) -> Ref {
    Ref unit = s.times(s[0], s.call("rsqrt", s.add(s.mean(s.square(s[0])), 0.25)));
    return s.times(unit, s.cast(s.call("cos", s.wide(s[1])), s[0].dtype()));
  };
  CHECK(fused(rounded_weight, {{2, 8}, {8}}, PD_DTYPE_BFLOAT16) == "copy cos copy rms_norm");

  // The constant is right for float32 alone.
  const auto short_constant = [](Speller& s) -> Ref {
    return half_of_product(s, s[0], s.add(s.call("erf", s.times(s[0], 0.70710678)), 1));
  };
  CHECK(fused(short_constant, {{8}}) == "gelu");
  CHECK(fused(short_constant, {{8}}, PD_DTYPE_FLOAT64) != "gelu");
}

TEST_CASE("attention with dropout stays as it was called") {
  const auto spell = [](Speller& s) -> Ref {
    Ref key = s.heads_twice(s[1]);
    return s.first_of_two("attention", {s[0], key, key, nullptr}, {{"dropout", 0.5}, {"seed", 7}});
  };
  CHECK(fused(spell, {{1, 4, 3, 4}, {1, 2, 3, 4}}) == "copy attention");
}

TEST_CASE("a value in between is not taken for an input") {
  const auto squared_silu = [](Speller& s) -> Ref {
    Ref opened = s.call("silu", s[0]);
    return s.times(opened, opened);
  };
  CHECK(fused(squared_silu, {{8}}) == "silu multiply");
}

TEST_CASE("a view that takes one element of each row is not taken for the rows") {
  const auto first_weights = [](Speller& s) -> Ref {
    Ref weights = s.softmax(s.call("matmul", s[0], s[1], {{"transpose_y", true}}));
    return s.call("matmul", weights.slice(3, 0, 1).expand(weights.shape()), s[2]);
  };
  CHECK(fused(first_weights, {{1, 2, 4, 4}, {1, 2, 4, 4}, {1, 2, 4, 4}}) ==
        "matmul softmax matmul");
}
