// The hard casts, through the runtime and the cpu plugin.
#include "cast_cases.hpp"
#include "cpu/highway_config.hpp"
#include "support/support.hpp"

#ifdef __aarch64__
static_assert((HWY_STATIC_TARGET & HWY_ALL_NEON) != 0, "the kernels would not be NEON's");
#endif

namespace {

void call_cast(const exact::DType& to, void* out, const exact::DType& from, void* in,
               int64_t count) {
  const auto row = [&](void* data, const exact::DType& type) {
    return pd::Tensor(pd::checked(PD_NewTensorFromMemory, pd::Place::host().handle(), type.id, 1,
                                  &count, nullptr, data, 0U, nullptr, nullptr));
  };
  pd::Tensor result = row(out, to);
  pd::call_into("cast", {row(in, from)}, {{"dtype", to.id}}, {result});
}

}  // namespace

TEST_CASE("the cast op matches the exact rule for every pair of dtypes") {
  exact::check_all_pairs({{"cast", call_cast}});
}

TEST_CASE("the cast op matches the exact rule on a sample of the hard inputs") {
  exact::check_all_pairs({{"cast", call_cast}}, 23);
}

TEST_CASE("the cast op settles the casts that libraries disagree on") {
  exact::check_reported_cases({{"cast", call_cast}});
}
