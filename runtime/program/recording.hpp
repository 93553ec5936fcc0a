// Recording: taking a stream's calls down as nodes. Tensors get real memory meanwhile, as they do
// when calls run, so that any of them can outlive the recording.
#pragma once

#include <list>

#include "device/recorder.hpp"
#include "program/node.hpp"

namespace pdplug {

// See PD_PlaceRecordSeed.
struct SeedSource {
  int32_t (*draw)(void* user);
  std::shared_ptr<void> user;
};

// What a recording leaves. Every tensor is a view of a buffer, whose role is settled.
struct Recorded {
  Nodes nodes;
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  std::vector<SeedSource> seeds;
};

// Any thread may call it.
class Recording final : public Recorder {
 public:
  // It is attached to the device's current stream.
  static std::shared_ptr<Recording> begin(Device& device);
  explicit Recording(Device& device) : device_(device) {}

  Device& device() const { return device_; }
  int32_t add_seed(int32_t (*draw)(void*), void (*release)(void*), void* user);
  Recorded finish(Tensors inputs, Tensors outputs);
  void end() noexcept;

  StorageRef allocate(int64_t bytes) override;
  bool take_call(const Call& call, const Plan& plan, Tensors inputs, Tensors outputs) override;
  bool take_copy(const Tensor& dst, const Tensor& src, Blocking blocking) override;
  [[noreturn]] void refuse(std::string_view what) override;

 private:
  void check_active() const;
  void let_go_of_unused();
  Buffer& add_buffer(const StorageRef& real, Buffer::Role role);
  Tensor view_of(const Tensor& real);
  void add(Node node);
  void add_planned(const Call& call, const Plan& plan, Tensors inputs, Tensors outputs);
  void use_snapshots();
  std::vector<Tensor> views_of(Tensors tensors, const char* role);

  Device& device_;
  std::recursive_mutex mutex_;  // a call's outputs are allocated while it is being added
  bool has_ended_ = false;
  Recorded recorded_;
  // By real storage, which the buffer holds. A buffer's role is kOutput while a tensor that was
  // made during the recording may still have a handle, and kTemporary once it is known to have
  // none.
  std::unordered_map<const Storage*, StorageRef> buffers_;
  std::vector<Storage*> made_;    // those of the role kOutput
  std::vector<Storage*> marked_;  // the others whose `awaits_replay` this has set
  // On the host: each node that copies borrowed memory, with the values that it had. They serve
  // unless the memory turns out to be an input's.
  std::list<std::pair<size_t, Tensor>> snapshots_;
};

// regions.cpp: replaces the buffers that stand for real storages with one for each region of memory
// that the program uses. Several storages may describe one region, and one may hold several inputs.
void divide_into_regions(Recorded& recorded);

}  // namespace pdplug
