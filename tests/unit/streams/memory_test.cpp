// Memory is cached, and is neither reused nor released while a stream needs it.
#include "support/foreign.hpp"

using namespace support;

namespace {

constexpr int64_t kMebibyte = 1 << 20;

Tensor bytes_on(pd::Place place, int64_t count) { return {place, PD_DTYPE_UINT8, {count}}; }

}  // namespace

TEST_CASE_METHOD(Sim, "a freed block goes straight back to work on its own stream") {
  const PD_MemoryStats before = first.memory_stats();
  stall({first});
  const void* block = bytes_on(first, kMebibyte).raw_data();
  Tensor again = bytes_on(first, kMebibyte - 100);
  CHECK(again.raw_data() == block);
  const PD_MemoryStats during = first.memory_stats();
  CHECK(during.allocated == before.allocated + kMebibyte);
  CHECK(during.reserved == before.reserved + kMebibyte);
  CHECK(during.peak_allocated >= during.allocated);
  CHECK(during.cache_hits == before.cache_hits + 1);
  CHECK(during.cache_misses == before.cache_misses + 1);
  CHECK(during.device_free == before.device_free - kMebibyte);

  resume();
  again = Tensor();
  CHECK(first.memory_stats().allocated == before.allocated);
  CHECK(first.memory_stats().reserved == during.reserved);
  first.empty_cache();
  CHECK(first.memory_stats().reserved == before.reserved);
  CHECK(first.memory_stats().device_free == before.device_free);
  CHECK(pd::Place::host().memory_stats().reserved == 0);
}

TEST_CASE_METHOD(Sim, "host memory can be pinned for a chosen device") {
  const int64_t count = 3;
  const auto pinned_for = [&](pd::Place place) {
    return Tensor(
        checked(PD_NewTensorPinned, place.handle(), PD_DTYPE_FLOAT32, 1, &count, nullptr));
  };
  const Tensor source = counting({count}, first);
  const Tensor pinned = pinned_for(first);
  stall({first});
  checked(PD_TensorCopy, pinned.handle(), source.handle(), PD_TO_NON_BLOCKING);
  resume();
  CHECK(values(pinned) == Floats{0, 1, 2});
  CHECK_THROWS_AS(pinned_for(pd::Place::host()), pd::Error);
}

TEST_CASE_METHOD(Sim, "the peaks can be lowered to the present figures") {
  bytes_on(first, kMebibyte);
  CHECK(first.memory_stats().peak_allocated >= first.memory_stats().allocated + kMebibyte);
  first.empty_cache();
  checked(PD_PlaceResetMemoryPeaks, first.handle());
  CHECK(first.memory_stats().peak_allocated == first.memory_stats().allocated);
  CHECK(first.memory_stats().peak_reserved == first.memory_stats().reserved);
}

TEST_CASE_METHOD(Sim, "a block is not reused while a side stream still reads it") {
  const pd::Stream side(first);
  Tensor source = counting({3}, first);
  const void* block = source.raw_data();
  Tensor copy;
  stall(side);
  {
    const pd::StreamScope scope(side);
    copy = source.copy_to(first);
  }
  source = Tensor();
  const Tensor next = filled(-1, {3}, first);
  CHECK(next.raw_data() != block);
  resume();
  CHECK(values(copy) == Floats{0, 1, 2});
  first.synchronize();
  CHECK(counting({3}, first).raw_data() == block);
}

TEST_CASE_METHOD(Sim, "a lent block waits for what the borrower queued before its release") {
  const pd::Stream borrower(first);
  Tensor lent = counting({3}, first);
  const void* block = lent.raw_data();
  checked(PD_TensorUseOnStream, lent.handle(), borrower.handle());
  borrower.synchronize();
  stall(borrower);
  lent = Tensor();
  CHECK(counting({3}, first).raw_data() != block);
  resume();
}

TEST_CASE_METHOD(Sim, "with no room the cache is emptied and the allocation tried again") {
  limit_memory(3 * kMebibyte);
  const uint64_t retries = first.memory_stats().retries;
  const Tensor held = bytes_on(first, kMebibyte);
  Tensor busy = bytes_on(first, kMebibyte);
  stall_briefly({first});
  pd::call_into("fill", {busy}, {}, {busy});
  busy = Tensor();
  CHECK(bytes_on(first, 2 * kMebibyte).has_storage());
  CHECK(first.memory_stats().retries == retries + 1);
  CHECK_FAILS(bytes_on(first, 2 * kMebibyte + 1), OUT_OF_MEMORY, "sim:0 is out of memory",
              "2097153 bytes were asked for", "tensors hold 1048576 bytes", "the cache 0");
  CHECK_FAILS(pd::call("cast", {held}, {{"dtype", "int64"}}), OUT_OF_MEMORY, "op 'cast'",
              "8388608");
  CHECK(bytes_on(second, 3 * kMebibyte).has_storage());
}

TEST_CASE_METHOD(Sim, "an import's deleter runs once, after the work queued on it") {
  const Tensor owner = counting({3}, first);
  Foreign source({});
  source.point_at(owner);
  stall({first});
  const Tensor sum = pd::call("add", {source.import(), owner});
  const Tensor unrelated = bytes_on(first, 8);
  CHECK(source.deletions == 0);
  resume();
  first.synchronize();
  CHECK(source.deletions == 1);
  CHECK(values(sum) == Floats{0, 2, 4});
  first.empty_cache();
  CHECK(source.deletions == 1);
}

TEST_CASE_METHOD(Sim, "an import that waits for one stream does not hold back the others") {
  const Tensor owner = counting({3}, first);
  const pd::Stream slow(first);
  Foreign waiting({});
  Foreign finished({});
  waiting.point_at(owner);
  finished.point_at(owner);
  stall(slow);
  {
    const pd::StreamScope scope(slow);
    pd::call("contiguous", {waiting.import()});
  }
  pd::call("contiguous", {finished.import()});
  pd::current_stream(first).synchronize();
  CHECK(finished.deletions == 1);
  CHECK(waiting.deletions == 0);
  resume();
  slow.synchronize();
  CHECK(waiting.deletions == 1);
}

TEST_CASE_METHOD(Sim, "memory is released while its stream goes on being busy") {
  const Tensor owner = counting({3}, first);
  const pd::Stream busy(first);
  const pd::Stream consumer(first);
  const pd::StreamScope scope(busy);
  const pd::Event early_work(first);
  Foreign source({});
  source.point_at(owner);
  stall_briefly(busy);
  pd::call("contiguous", {source.import()});
  early_work.record(busy);
  stall(busy);
  const Tensor later = pd::call("contiguous", {owner});
  checked(PD_TensorUseOnStream, later.handle(), consumer.handle());
  early_work.synchronize();
  CHECK(source.deletions == 1);
  resume();
}

TEST_CASE_METHOD(Sim, "the cache stays within twice the peak, and still serves a repeating job") {
  first.empty_cache();
  checked(PD_PlaceResetMemoryPeaks, first.handle());
  const auto job = [&] {
    for (int64_t size = 30; size > 0; --size) bytes_on(first, size * kMebibyte);
  };
  job();
  const PD_MemoryStats after_one = first.memory_stats();
  job();
  CHECK(first.memory_stats().cache_misses <= after_one.cache_misses + 2);
  CHECK(first.memory_stats().peak_reserved <= 2 * after_one.peak_allocated + 64 * kMebibyte);
}

TEST_CASE_METHOD(Sim, "an address leads to its storage only while that is in use") {
  const auto storage_at = [&](const char* address) {
    return checked(PD_NewTensorOnStorageAt, first.handle(), address);
  };
  Tensor row = bytes_on(first, 100);
  const auto* start = static_cast<const char*>(row.view().data);
  {
    const Tensor found(storage_at(start + 99));
    CHECK(checked(PD_TensorGetHolder, found.handle()) == checked(PD_TensorGetHolder, row.handle()));
    CHECK(dims(found) == Longs{100});
  }
  CHECK(storage_at(start + 100) == nullptr);
  row = Tensor();
  CHECK(storage_at(start) == nullptr);
}
