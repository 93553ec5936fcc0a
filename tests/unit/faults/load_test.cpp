// Each allocation and each device callback fails in turn, through what a process does only once.
#include "faults/session.hpp"
#include "faults/strict_device.hpp"
#include "faults/sweep.hpp"

using namespace faults;

namespace {

template <class Item>
size_t count_of(Item (*item_at)(size_t)) {
  size_t count = 0;
  while (item_at(count)) ++count;
  return count;
}

std::vector<size_t> what_is_loaded() {
  return {count_of(PD_GetPluginAt), count_of(PD_GetOpAt), count_of(PD_GetPlaceAt)};
}

void add_on(Session& s, const char* device) {
  PD_Place* place = must(PD_GetPlace, device);
  must(PD_PlaceGetDescription, place);
  PD_Tensor* x = s.counting({3}, place);
  expect_values(s.call("add", {x, x}, {}, {s.blank()}), {0, 2, 4});
}

Sweep load_and_use(const std::function<std::string()>& find_plugin, const char* device) {
  const auto use = [=](Session& s) {
    const std::string plugin = find_plugin();
    const std::vector<size_t> before = what_is_loaded();
    step([&](PD_Status* status) { PD_LoadPlugin(plugin.c_str(), status); },
         [&] { pd::require(what_is_loaded() == before, "a refused load left a trace"); });
    add_on(s, device);
  };
  Sweep sweep{[=] { Session::run(use); }, [] { pd::load_plugin("cpu"); }};
  sweep.in_new_processes = true;
  return sweep;
}

}  // namespace

TEST_CASE("faults while a plugin loads and its devices start") {
  const Sweep sweep =
      load_and_use([] { return strict::plugin(strict::Kind::kQueuedCopies); }, "strict:1");
  sweep.fail_each_callback();
  sweep.fail_each_allocation();
}

// A process is slow to start under a sanitizer.
#if !SANITIZED

TEST_CASE("faults while a plugin in C loads") {
  load_and_use([] { return support::example("cdev"); }, "cdev").fail_each_allocation();
}

TEST_CASE("faults in a process's first call, which defines the ops and loads the CPU plugin") {
  Sweep sweep{[] { Session::run([](Session& s) { add_on(s, "cpu"); }); }};
  sweep.in_new_processes = sweep.by_call_site = true;
  sweep.fail_each_allocation();
}

// How many blocks sim holds at the end depends on its threads.
TEST_CASE("faults while the simulator starts") {
  Sweep sweep{[] { Session::run([](Session& s) { add_on(s, "sim:0"); }); },
              [] { pd::load_plugin("sim"); }};
  sweep.in_new_processes = true;
  sweep.looks_for_leaks = false;
  sweep.fail_each_allocation();
}

#endif
