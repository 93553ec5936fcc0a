// A generator is a seed and a count of draws. Each random op takes one draw as its own seed.
#include <ATen/EmptyTensor.h>

#include <cstring>

#include "bridge.hpp"

namespace bridge {
namespace {

class SeedSource final : public c10::GeneratorImpl {
 public:
  explicit SeedSource(c10::Device device) : GeneratorImpl(device, c10::DispatchKeySet(kKey)) {}

  // The ops take a positive int. Stepping modulo a prime repeats none before all are used.
  int64_t draw() {
    constexpr uint64_t kPrime = 0x7fffffff;
    constexpr uint64_t kStep = 1327217885;  // kPrime over the golden ratio
    const uint64_t start = c10::twang_mix64(state_.seed) % kPrime;
    return static_cast<int64_t>((start + state_.draws++ % kPrime * kStep) % kPrime + 1);
  }

 private:
  // A replay would not repeat the change, and so would not draw what the captured code expects.
  void check_not_capturing() const {
    TORCH_CHECK(!checked(PD_PlaceIsRecording, place_of(device_)),
                "the state of a generator cannot be set during a graph's capture");
  }

  void set_current_seed(uint64_t seed) override {
    check_not_capturing();
    state_ = {seed, 0};
  }
  uint64_t current_seed() const override { return state_.seed; }
  uint64_t seed() override {
    set_current_seed(c10::detail::getNonDeterministicRandom());
    return state_.seed;
  }
  void set_offset(uint64_t offset) override {
    check_not_capturing();
    state_.draws = offset;
  }
  uint64_t get_offset() const override { return state_.draws; }

  void set_state(const c10::TensorImpl& state) override {
    check_not_capturing();
    at::detail::check_rng_state(state);
    TORCH_CHECK(state.numel() == sizeof state_, "the state of a pdplug generator has ",
                sizeof state_, " bytes, but this one has ", state.numel());
    std::memcpy(&state_, state.data(), sizeof state_);
  }
  c10::intrusive_ptr<c10::TensorImpl> get_state() const override {
    const at::TensorBase state = at::detail::empty_cpu({sizeof state_}, at::kByte);
    std::memcpy(state.mutable_data_ptr(), &state_, sizeof state_);
    return state.getIntrusivePtr();
  }
  GeneratorImpl* clone_impl() const override {
    auto* clone = new SeedSource(device_);
    clone->state_ = state_;
    return clone;
  }

  struct {
    uint64_t seed = c10::default_rng_seed_val;
    uint64_t draws = 0;
  } state_;
};

}  // namespace

at::Generator new_generator(c10::DeviceIndex index) {
  return at::make_generator<SeedSource>(c10::Device(kDeviceType, checked_index(index)));
}

const at::Generator& default_generator(c10::DeviceIndex index) {
  static auto* const generators = new at::Generator[kMaxDevices];
  const std::lock_guard lock(table_mutex());
  at::Generator& generator = generators[checked_index(index)];
  if (!generator.defined()) generator = new_generator(index);
  return generator;
}

int64_t draw_seed(at::Generator generator) {
  const std::lock_guard lock(generator.mutex());
  return generator.get<SeedSource>()->draw();
}

int64_t seed_from(std::function<int64_t()> source, c10::Device device) {
  using Source = decltype(source);
  if (!checked(PD_PlaceIsRecording, place_of(device))) return source();
  auto held = std::make_unique<Source>(std::move(source));
  const int32_t placeholder = checked(
      PD_PlaceRecordSeed, place_of(device),
      +[](void* user) { return static_cast<int32_t>((*static_cast<Source*>(user))()); },
      +[](void* user) { delete static_cast<Source*>(user); }, held.get());
  std::ignore = held.release();
  return placeholder;
}

int64_t next_seed(std::optional<at::Generator> generator, c10::Device device) {
  if (!generator || !generator->defined()) generator = default_generator(device.index());
  TORCH_CHECK(generator->device().type() == kDeviceType, "Expected a generator for ", device,
              ", but got one for ", generator->device());
  return seed_from([source = *generator] { return draw_seed(source); }, device);
}

}  // namespace bridge
