// Each allocation and each device callback fails in turn, through calls, composites, copies,
// DLPack, streams and the release of everything.
#include "faults/scenario.hpp"
#include "support/foreign.hpp"

using namespace faults;

namespace {

constexpr PD_DataType kFloat = PD_DTYPE_FLOAT32;
constexpr PD_DataType kSame = PD_DTYPE_UNDEFINED;
const Floats kCounting{0, 1, 2, 3, 4, 5};
const Floats kDoubled{0, 2, 4, 6, 8, 10};
const Floats kTransposed{0, 3, 1, 4, 2, 5};
const Longs kHighRank{1, 1, 1, 1, 1, 1, 1, 2, 3};

void calls_by_name(Session& s, const Places& at) {
  PD_Tensor* x = s.counting({2, 3}, at.device);
  expect_values(s.call("add", {x, x}, {}, {s.blank()}), kDoubled);
  expect_values(s.call("add", {x, x}, {}, {s.output({2, 3}, at.device)}), kDoubled);
  expect_values(s.call("transpose", {x}, {pd::Attr::parsed("perm", "[1, 0]")}, {s.blank()}),
                kTransposed);
}

}  // namespace

TEST_CASE("faults in calls by name, some of which fall back") { fail_everything_in(calls_by_name); }

TEST_CASE("faults in bound calls, at a rank that needs the heap") {
  fail_everything_in([](Session& s, const Places& at) {
    PD_Tensor* x = s.counting(kHighRank, at.device);
    PD_BoundOp* add = must(PD_NewBoundOp, "add", at.device, kFloat, nullptr, 0U);
    expect_values(s.call(add, {x, x}, {s.blank()}), kDoubled);
    expect_values(s.call(add, {x, x}, {s.output(kHighRank, at.device)}), kDoubled);
    step([&](PD_Status*) { PD_DeleteBoundOp(add); });
  });
}

TEST_CASE("faults in calls that convert their tensors, or that a kernel refuses") {
  fail_everything_in([](Session& s, const Places& at) {
    PD_Tensor* x = s.counting({2, 3}, at.device);
    PD_Tensor* turned = s.view(x, {3, 2}, {1, 3});
    PD_Tensor* gapped = s.view(s.output({12}, at.device), {3, 2}, {4, 2});
    expect_values(s.call("add", {turned, turned}, {}, {gapped}), {0, 6, 2, 8, 4, 10});
    expect_values(s.call("add", {x, s.view(x, {3}, {1})}, {}, {s.blank()}), {0, 2, 4, 3, 5, 7});
  });
}

TEST_CASE("faults in a composite") {
  const support::ScopedEnv kernels("PDPLUG_SIM_KERNELS", "core");
  fail_everything_in([](Session& s, const Places& at) {
    PD_Tensor* x = s.counting({3}, at.device);
    expect_values(s.call("addcmul", {x, x, x}, {}, {s.blank()}), {0, 2, 6});
    expect_values(s.call("addcmul", {x, x, x}, {}, {s.output({3}, at.device)}), {0, 2, 6});
    expect_composite_ran("addcmul", at.device);
  });
}

TEST_CASE("faults in composites that call others, take lists, give several outputs or wait") {
  const Scenario scenario = [](Session& s, const Places& at) {
    PD_Tensor* x = s.counting({1, 2}, at.device);
    PD_Tensor* mean = s.blank();
    expect_values(s.call("layer_norm", {x, nullptr, nullptr}, {{"epsilon", 0.0}},
                         {s.blank(), mean, s.blank()}),
                  {-1, 1});
    expect_values(mean, {0.5});
    PD_Tensor* const items[] = {x, x};
    expect_values(s.call("concat", {s.keep(must(PD_NewTensorList, items, 2U))}, {}, {s.blank()}),
                  {0, 1, 0, 1});
    expect_values(s.call("nonzero", {x}, {}, {s.blank()}), {0, 1});
    for (const char* op : {"layer_norm", "concat", "nonzero"}) expect_composite_ran(op, at.device);
  };
  const support::ScopedEnv kernels("PDPLUG_SIM_KERNELS", "core");
  fail_each_site_in(scenario, {"sim:1"});
}

TEST_CASE("faults in calls with lists, and with several outputs") {
  fail_everything_in([](Session& s, const Places& at) {
    PD_Tensor* x = s.counting({2}, at.device);
    PD_Tensor* const items[] = {x, x};
    expect_values(s.call("concat", {s.keep(must(PD_NewTensorList, items, 2U))}, {}, {s.blank()}),
                  {0, 1, 0, 1});
    PD_Tensor* second = s.blank();
    s.call("add_grad", {x, x, x}, {}, {s.output({2}, at.device), second});
    expect_values(second, {0, 1});
  });
}

TEST_CASE("faults in a kernel that replaces its outputs, and in inference") {
  const Scenario scenario = [](Session& s, const Places& at) {
    PD_Tensor* x = s.counting(kHighRank);
    const auto wide = [&] { return s.output(kHighRank, at.host, PD_DTYPE_FLOAT64); };
    for (const Handles& outputs : {Handles{s.blank(), s.blank()}, Handles{wide(), wide()}}) {
      s.call("twins", {x}, {}, outputs);
      for (const PD_Tensor* output : outputs) expect_values(output, kCounting);
    }
    PD_MetaTensor* metas[] = {PD_NewMetaTensor(), PD_NewMetaTensor(), PD_NewMetaTensor()};
    must(PD_MetaTensorSetDims, metas[0], 9, kHighRank.data());
    must(PD_MetaTensorSetDataType, metas[0], kFloat);
    const auto ranks = [&] {
      return PD_MetaTensorGetNumDims(metas[1], nullptr) +
             PD_MetaTensorGetNumDims(metas[2], nullptr);
    };
    step(
        [&](PD_Status* status) { PD_InferOp("twins", metas, 1, nullptr, 0, metas + 1, 2, status); },
        [&] { pd::require(ranks() == 0, "inference that failed changed an output"); });
    pd::require(ranks() == 18, "a wrong rank");
    for (PD_MetaTensor* meta : metas) PD_DeleteMetaTensor(meta);
  };
  sweep_of(scenario, "cpu", "cpu").fail_each_allocation();
}

TEST_CASE("faults in `to`") {
  fail_everything_in([](Session& s, const Places& at) {
    PD_Tensor* x = s.to(s.counting({2, 3}), at.device, PD_DTYPE_INT16, PD_TO_NON_BLOCKING);
    x = s.to(s.view(x, {3, 2}, {1, 3}), at.peer, kSame, PD_TO_NON_BLOCKING, PD_FORMAT_CONTIGUOUS);
    x = s.to(x, nullptr, kSame, PD_TO_COPY);
    expect_values(s.to(x, at.host, kSame, PD_TO_NON_BLOCKING), kTransposed);
    expect_values(s.to(x, at.host, kFloat, at.can_pin ? PD_TO_PINNED : 0), kTransposed);
  });
}

TEST_CASE("faults in copies, from pinned memory and to another vendor's device") {
  fail_everything_in([](Session& s, const Places& at) {
    const int64_t count = 100;  // more than the runtime keeps in a small block
    PD_Tensor* x = s.counting({count});
    if (at.can_pin) {
      PD_Tensor* pinned = s.keep(must(PD_NewTensorPinned, at.device, kFloat, 1, &count, nullptr));
      must(PD_TensorCopy, pinned, x, 0U);
      x = pinned;
    }
    PD_Tensor* there = s.copy(s.output({count}, at.device), x, PD_TO_NON_BLOCKING);
    s.release(x);
    there = s.copy(s.output({6}, at.peer), s.view(there, {6}, {1}));
    there = s.copy(s.output({6}, support::device("bare").handle()), there);
    expect_values(s.copy(s.output({6}, at.host), there), kCounting);
  });
}

TEST_CASE("faults in DLPack") {
  fail_everything_in([](Session& s, const Places& at) {
    PD_Tensor* x = s.counting(kHighRank, at.device);
    x = s.keep(must(PD_NewTensorFromDLPack, must(PD_TensorToDLPack, x)));
    x = s.keep(must(PD_NewTensorFromDLPackLegacy, must(PD_TensorToDLPackLegacy, x)));
    support::Foreign source({});
    must(PD_TensorFillDLTensor, x, &source.described());
    PD_Tensor* imported = s.keep(must(PD_NewTensorFromDLPack, &source.managed));
    PD_Tensor* sum = s.call("add", {imported, imported}, {}, {s.blank()});
    s.release(imported);
    must(PD_PlaceSynchronize, at.device);
    pd::require(source.deletions == 1, "the deleter ran ", source.deletions, " times");
    expect_values(sum, kDoubled);
  });
}

TEST_CASE("memory is kept for work that was queued by a call that failed") {
  const Scenario scenario = [](Session& s, const Places& at) {
    static bool was_busy;
    void* data = PD_TensorGetView(s.counting({6}, at.device), nullptr)->data;
    const int64_t count = 6;
    for (const bool by_kernel : {false, true}) {
      PD_Tensor* out = s.output({6}, at.device);
      const auto on_release = [](void* address) { was_busy |= strict::is_busy(address); };
      PD_Tensor* x = s.keep(must(PD_NewTensorFromMemory, at.device, kFloat, 1, &count, nullptr,
                                 data, 0U, on_release, data));
      PD_Tensor* const inputs[] = {x, x};
      attempt([&](PD_Status* status) {
        by_kernel ? PD_CallOp("add", nullptr, inputs, 2, nullptr, 0, &out, 1, status)
                  : PD_TensorCopy(out, x, 0, status);
      });
      s.release(x);
      must(PD_PlaceSynchronize, at.device);
    }
    pd::require(!was_busy, "memory was released under queued work");
  };
  const Sweep sweep = sweep_of(scenario, "strict:1", "strict:0");
  sweep.fail_each_allocation();
  sweep.fail_each_callback();
}

TEST_CASE("faults in streams and events") {
  const Scenario scenario = [](Session& s, const Places& at) {
    PD_Stream stream = must(PD_NewStream, at.device);
    PD_Event event = must(PD_NewEvent, at.device);
    PD_Tensor* x = s.counting({2, 3}, at.device);
    must(PD_PlaceSetCurrentStream, at.device, stream);
    PD_Tensor* sum = s.call("add", {x, x}, {}, {s.blank()});
    must(PD_PlaceSetCurrentStream, at.device, nullptr);
    sum = s.call("add", {sum, x}, {}, {s.blank()});
    must(PD_TensorUseOnStream, sum, stream);
    must(PD_EventRecord, at.device, event, stream);
    must(PD_StreamWaitEvent, at.device, nullptr, event);
    if (at.can_pin) {  // the same devices can be queried
      must(PD_EventIsDone, at.device, event);
      must(PD_StreamIsDone, at.device, stream);
    }
    must(PD_EventSynchronize, at.device, event);
    must(PD_StreamSynchronize, at.device, nullptr);
    must(PD_PlaceSetCurrentStream, at.device, stream);
    sum = s.call("add", {sum, x}, {}, {s.blank()});
    attempt([&](PD_Status* status) { PD_DeleteStream(at.device, stream, status); });
    const auto delete_event = [&](PD_Status* status) { PD_DeleteEvent(at.device, event, status); };
    if (!attempt(delete_event) && !support::contains(PD_GetLastErrorMessage(), "destroy_event"))
      attempt(delete_event);
    expect_values(sum, {0, 4, 8, 12, 16, 20});
  };
  fail_everything_in(scenario, false);
}

TEST_CASE("faults while a mistake is being reported") {
  const Scenario scenario = [](Session& s, const Places&) {
    PD_Tensor* const inputs[] = {s.counting({2}), s.counting({3})};
    PD_Tensor* out = s.blank();
    const auto call = [&](PD_Status* to) {
      PD_CallOp("add", nullptr, inputs, 2, {}, 0, &out, 1, to);
    };
    step(call, [] {}, "[3]");
    step([](PD_Status* status) { PD_GetPlace("simm", status); }, [] {}, "did you mean 'sim'");
  };
  sweep_of(scenario, "cpu", "cpu").fail_each_allocation();
}

#if !SANITIZED  // unoptimised, the products take too long
TEST_CASE("allocations that fail on the CPU plugin's own threads") {
  const Scenario scenario = [](Session& s, const Places& at) {
    constexpr int64_t kSide = 128;
    PD_Tensor* x = s.output({4, kSide, kSide}, at.host, PD_DTYPE_FLOAT64);
    PD_Tensor* product = s.call("matmul", {x, x}, {}, {s.blank()});
    expect_values(s.call("max", {product}, {}, {s.blank()}), {81 * kSide});
    expect_values(s.call("min", {product}, {}, {s.blank()}), {81 * kSide});
  };
  const support::ScopedEnv threads("PDPLUG_NUM_THREADS", "4");
  Sweep sweep = sweep_of(scenario, "cpu", "cpu");
  sweep.on_every_thread = true;
  sweep.fail_each_allocation();
}
#endif

// The trace gains a track for each thread, which would pass for a leak.
TEST_CASE("faults while tracing", "[.traced]") {
  REQUIRE(std::getenv("PDPLUG_TRACE"));
  Sweep sweep = sweep_of(calls_by_name, "sim:1", "sim:0");
  sweep.looks_for_leaks = false;
  sweep.fail_each_allocation();
}
