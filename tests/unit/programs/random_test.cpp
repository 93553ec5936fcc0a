// Seeded random programs, of views, writes in place, copies and spelled-out formulas. Each is run
// call by call, and again as a program on tensors of its own, and the two must agree.
#include <cmath>
#include <cstdlib>
#include <random>

#include "support/support.hpp"

using namespace support;

namespace {

constexpr int64_t kSide = 4;
using Tensors = std::vector<Tensor>;

Tensor alias(const Tensor& tensor) { return tensor.as_strided(tensor.shape(), tensor.strides()); }

Tensor noise(std::mt19937& random, pd::Shape shape, pd::Place place) {
  Floats numbers(shape[0] * shape[1]);
  for (float& number : numbers) number = static_cast<float>(random() % 2001) / 1000 - 1;
  return Tensor::from<float>(numbers, shape, place);
}

// Makes calls on a pool of square tensors, whose values all stay near 1 in size.
class Script {
 public:
  Script(uint32_t seed, pd::Place place) : random_(seed), place_(place) {}

  // `given` are square, or twice as wide. Any of them may be written.
  Tensors run(const Tensors& given) {
    for (const Tensor& tensor : given) pool_.push_back(alias(tensor));
    for (size_t steps = 3 + below(14); steps > 0; --steps) step();
    Tensors results;
    results.push_back(alias(pool_.back()));
    for (size_t count = below(3); count > 0; --count) results.push_back(any());
    pool_.clear();
    return results;
  }

 private:
  size_t below(size_t limit) { return random_() % limit; }

  // A writable view of a tensor in the pool, most often a recent one.
  Tensor any() {
    const size_t back = below(below(2) ? pool_.size() : std::min<size_t>(pool_.size(), 2));
    Tensor view = alias(pool_[pool_.size() - 1 - back]);
    if (view.shape()[1] > kSide) {
      const auto start = static_cast<int64_t>(below(kSide + 1));
      view = below(4) ? view.slice(1, start, start + kSide) : view.slice(1, 0, 2 * kSide, 2);
    }
    if (below(4) == 0) view = view.permute({1, 0});
    return below(12) == 0 ? view.slice(0, -1, -kSide - 1, -1) : std::move(view);
  }

  Tensor operand() {
    const Tensor view = any();
    return below(8) == 0 ? view.slice(0, 1, 2).expand({kSide, kSide}) : alias(view);
  }

  static Tensor scaled(const Tensor& x, double scale, double bias = 0) {
    return pd::call("scale", {x}, {{"scale", scale}, {"bias", bias}});
  }
  static Tensor row_means(const Tensor& x) {
    return pd::call("mean", {x}, {{"axis", {-1}}, {"keepdim", true}});
  }

  // The last call writes `out`, which may be blank.
  void compute(Tensor& out) {
    const Tensor x = operand();
    const Tensor y = operand();
    const auto finish = [&](const char* op, pd::Span<pd::Input> inputs,
                            pd::Span<pd::Attr> attrs = {}) {
      pd::call_into(op, inputs, attrs, {out}, place_);
    };
    const auto copy = [&](const Tensor& source) {
      out.has_storage() ? out.copy_from(source) : void(out = source.copy_to(place_));
    };
    switch (below(15)) {
      case 0:
        return finish("multiply", {x, y});
      case 1:
        return finish("maximum", {x, y});
      case 2:
        return finish("tanh", {pd::call("add", {x, y})});
      case 3:
        return finish("tanh", {scaled(pd::call("matmul", {x, y}), 0.4)});
      case 4:
        return finish("softmax", {x}, {{"axis", static_cast<int64_t>(below(2))}});
      case 5:
        return copy(x);
      case 6:
        return copy(x.copy_to(place_).permute({1, 0}).contiguous());
      case 7:
        return finish("cast", {x.cast(PD_DTYPE_FLOAT64)}, {{"dtype", PD_DTYPE_FLOAT32}});
      case 8:
        return finish("full", {}, {{"shape", {kSide, kSide}}, {"value", below(3) * 0.5 - 0.25}});
      case 9:
        return copy(noise(random_, {kSide, kSide}, pd::Place::host()));
      case 10: {
        const Longs rows{static_cast<int64_t>(below(kSide)), 0, 3, 1};
        const Tensor index = Tensor::from<int64_t>(rows, {1, kSide}, place_);
        return finish("put_along_axis", {x, index, y.slice(0, 0, 1)}, {{"axis", 0}});
      }
      case 11: {
        const Tensor mean_square = row_means(pd::call("pow", {x}, {{"y", 2}}));
        const Tensor normal =
            pd::call("multiply", {x, pd::call("rsqrt", {scaled(mean_square, 1, 0.5)})});
        return finish("multiply", {scaled(y.slice(0, 0, 1), 0.5), normal});
      }
      case 12:
        return finish("multiply", {pd::call("silu", {x}), y});
      case 13:
        return finish("tanh", {pd::call("add", {pd::call("matmul", {scaled(x, 0.3), y}),
                                                x.slice(0, 0, 1).contiguous()})});
      default:
        return finish("multiply", {pd::call("sin", {x}), pd::call("sin", {below(2) ? x : y})});
    }
  }

  void step() {
    if (below(10) == 0) {
      const Tensor left = operand();
      const Tensor right = operand();
      pool_.push_back(pd::call("concat", {pd::TensorList({left, right})}, {{"axis", 1}}));
      return;
    }
    Tensor out = below(3) == 0 ? any() : Tensor();
    compute(out);
    pool_.push_back(std::move(out));
    if (pool_.size() > 3 && below(3) == 0)
      pool_.erase(pool_.begin() + static_cast<ptrdiff_t>(below(pool_.size() - 1)));
  }

  std::mt19937 random_;
  pd::Place place_;
  Tensors pool_;
};

bool agree(const Tensor& a, const Tensor& b) {
  const Floats left = values(a);
  const Floats right = values(b);
  return dims(a) == dims(b) && std::equal(left.begin(), left.end(), right.begin(),
                                          [](float x, float y) { return std::abs(x - y) < 1e-4F; });
}

// Two inputs, and then two tensors that the program keeps.
Tensors start(uint32_t seed, pd::Place place) {
  std::mt19937 random(seed);
  Tensors tensors;
  for (const int64_t width : {kSide, 2 * kSide, 2 * kSide, kSide})
    tensors.push_back(noise(random, {kSide, width}, place));
  return tensors;
}

void check_seed(uint32_t seed, pd::Place place, uint32_t flags, int replays) {
  Tensors eager = start(seed, place);
  Tensors own = start(seed, place);
  const pd::Program program = [&] {
    pd::Recording recording(place);
    const Tensors results = Script(seed, place).run(own);
    return recording.finish({own[0], own[1]},
                            std::vector<pd::Input>(results.begin(), results.end()), flags);
  }();
  INFO("seed " << seed << " on " << place.name() << " with flags " << flags << "\n"
               << program.text(PD_PROGRAM_RECORDED) << "\n"
               << program.text(PD_PROGRAM_LAUNCHES));
  Tensors old;  // keeps the addresses moving
  for (int replay = 0; replay < replays; ++replay) {
    for (size_t i = 0; seed % 2 == 0 && i < 2; ++i) {
      eager[i] = std::move(start(seed + replay + 1, place)[i]);
      old.push_back(std::exchange(own[i], std::move(start(seed + replay + 1, place)[i])));
    }
    const Tensors got = program({own[0], own[1]});
    const Tensors expected = Script(seed, place).run(eager);
    bool same = got.size() == expected.size();
    for (size_t i = 0; same && i < got.size(); ++i) same = agree(got[i], expected[i]);
    for (size_t i = 0; same && i < own.size(); ++i) same = agree(own[i], eager[i]);
    REQUIRE(same);
  }
}

// PROGRAM_SEEDS asks for a longer run.
uint32_t seed_count(uint32_t usual) {
  const char* setting = std::getenv("PROGRAM_SEEDS");
  return setting ? std::stoul(setting) : SANITIZED ? usual / 4 : usual;
}

}  // namespace

TEST_CASE("random programs give the eager results on the host", "[random]") {
  for (uint32_t seed = 0; seed < seed_count(400); ++seed)
    check_seed(seed, pd::Place::host(), seed % 5 == 4 ? PD_PROGRAM_NO_FUSION : 0, 2);
}

TEST_CASE("random programs give the eager results on a device whose work is late", "[random]") {
  const Sim sim(20);
  const pd::Stream stream(sim.first);
  for (uint32_t seed = 1000; seed < 1000 + seed_count(40); ++seed) {
    const pd::StreamScope scope(seed % 3 == 0 ? stream : pd::StreamRef{sim.first});
    check_seed(seed, sim.first, seed % 7 < 4 ? 0 : seed % 7 - 3, 7);
  }
}

TEST_CASE("random programs give the eager results on a device with no kernel", "[random]") {
  const ScopedEnv quiet("PDPLUG_FALLBACK", "allow");
  for (uint32_t seed = 2000; seed < 2000 + seed_count(40); ++seed)
    check_seed(seed, device("bare"), 0, 2);
}
