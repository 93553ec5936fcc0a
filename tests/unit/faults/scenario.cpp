#include "faults/scenario.hpp"

namespace faults {

Sweep sweep_of(Scenario scenario, const char* device, const char* peer, strict::Kind kind) {
  const auto use = [=](Session& session) {
    const bool can_pin = kind == strict::Kind::kQueuedCopies && device != std::string("cpu");
    scenario(session,
             {PD_GetPlaceAt(0), must(PD_GetPlace, device), must(PD_GetPlace, peer), can_pin});
  };
  return {[=] { Session::run(use); }, [=] { pd::load_plugin(strict::plugin(kind, true)); }};
}

// sim is a real plugin, whose own allocations fail too.
void fail_everything_in(Scenario scenario, bool on_host_too) {
  for (const strict::Kind kind : {strict::Kind::kQueuedCopies, strict::Kind::kBlockingCopies}) {
    INFO("strict device of kind " << static_cast<int>(kind));
    const Sweep sweep = sweep_of(scenario, "strict:1", "strict:0", kind);
    sweep.fail_each_callback();
    if (kind == strict::Kind::kQueuedCopies) sweep.fail_each_allocation();
  }
  if (on_host_too) sweep_of(scenario, "cpu", "cpu").fail_each_allocation();
  INFO("sim");
  sweep_of(scenario, "sim:1", "sim:0").fail_each_allocation();
}

void fail_each_site_in(Scenario scenario, std::initializer_list<const char*> devices) {
  for (const char* device : devices) {
    INFO(device);
    Sweep sweep = sweep_of(scenario, device, device);
    if (support::contains(device, "strict")) sweep.fail_each_callback();
    sweep.by_call_site = true;
    sweep.fail_each_allocation();
  }
}

void expect_composite_ran(const char* op, PD_Place* place) {
  if (place == PD_GetPlaceAt(0)) return;
  std::string ran;
  const auto note = [](const PD_CompositeUse* use, void* list) {
    *static_cast<std::string*>(list) += " " + std::string(use->op) + " ";
  };
  pd::checked(PD_VisitCompositeUses, note, &ran);
  pd::require(support::contains(ran, " " + std::string(op) + " "), "no composite ran for ", op);
}

}  // namespace faults
