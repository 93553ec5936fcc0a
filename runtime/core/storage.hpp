// A block of memory that tensors share.
#pragma once

#include <atomic>
#include <utility>

#include "core/place.hpp"

namespace pdplug {

class Storage {
 public:
  Storage(Place& place, void* data, int64_t bytes)
      : place(place), data(static_cast<char*>(data)), bytes(bytes) {}
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  virtual ~Storage() = default;

  // Whether it has another reference besides the caller's.
  bool is_shared() const { return references_.load(std::memory_order_acquire) > 1; }

  // All but `awaits_replay` are fixed before the storage is shared.
  Place& place;
  char* data;
  int64_t bytes;
  bool read_only = false;
  bool tracked = false;                    // streams may be using it: it is a TrackedStorage
  bool reusable = false;                   // foreign memory with no release callback
  std::atomic<bool> awaits_replay{false};  // a call that is only being recorded writes it
  bool is_small = false;        // it and its data are one small block, and it owns nothing else
  Place* pinned_for = nullptr;  // the device that pinned this host memory

 protected:
  // For a storage that is handed out again after its last reference has gone.
  void reset_references() { references_.store(1, std::memory_order_relaxed); }

 private:
  friend class StorageRef;

  // Runs when the last reference goes.
  virtual void release() noexcept { delete this; }

  std::atomic<int64_t> references_{1};
};

class StorageRef {
 public:
  StorageRef() = default;
  explicit StorageRef(Storage* adopted) : storage_(adopted) {}
  StorageRef(const StorageRef& other) : storage_(other.storage_) {
    if (storage_) storage_->references_.fetch_add(1, std::memory_order_relaxed);
  }
  StorageRef(StorageRef&& other) noexcept : storage_(std::exchange(other.storage_, nullptr)) {}
  StorageRef& operator=(StorageRef other) noexcept {
    std::swap(storage_, other.storage_);
    return *this;
  }
  ~StorageRef() {
    // No other thread can reach the last reference, so dropping it needs no atomic write.
    if (storage_ && (storage_->references_.load(std::memory_order_acquire) == 1 ||
                     storage_->references_.fetch_sub(1, std::memory_order_acq_rel) == 1))
      storage_->release();
  }

  // Another reference to a storage that someone else is holding.
  static StorageRef share(Storage& held) {
    held.references_.fetch_add(1, std::memory_order_relaxed);
    return StorageRef(&held);
  }

  Storage* get() const { return storage_; }

  // Returns the storage if nothing else refers to it and it has no release callback. It may then be
  // pointed at other memory. Otherwise returns null.
  Storage* reusable() const {
    const bool free = storage_ && storage_->reusable &&
                      storage_->references_.load(std::memory_order_acquire) == 1;
    return free ? storage_ : nullptr;
  }

  // If this is the last reference to a small storage, becomes null and gives the storage's block,
  // which the caller must return. Otherwise gives null.
  void* release_small_block() {
    Storage* const storage = storage_;
    if (!storage || !storage->is_small || storage->is_shared()) return nullptr;
    storage_ = nullptr;
    return storage;
  }

 private:
  Storage* storage_ = nullptr;
};

// Uninitialised memory, aligned to 64 bytes.
StorageRef allocate_host_storage(Place& host, int64_t bytes);

}  // namespace pdplug
