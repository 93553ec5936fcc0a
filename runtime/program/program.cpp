#include "program/program.hpp"

#include "copy/copy.hpp"
#include "device/allocate.hpp"
#include "device/stream_set.hpp"
#include "program/listing.hpp"
#include "trace/trace.hpp"
#include "verify/verify.hpp"

using namespace pdplug;

namespace {
PerProcess<bool> first_uses_after_fork;  // only its lock matters
}

PD_Program::PD_Program(Device& device, Recorded recorded, uint32_t flags)
    : device_(device),
      seeds_(std::move(recorded.seeds)),
      launches_(compile(recorded, flags)),
      slots_(device, recorded.inputs, recorded.outputs, launches_) {
  const bool allows_graphs = !(flags & PD_PROGRAM_NO_GRAPHS) && !verify::is_on();
  if (device.extension().launch_graph && allows_graphs && launches_.size() > 1)
    graphs_.emplace(device, slots_.all(), launches_);
}

Nodes PD_Program::compile(Recorded& recorded, uint32_t flags) {
  const bool optimises = !(flags & PD_PROGRAM_NO_FUSION);
  Nodes nodes = std::move(recorded.nodes);
  Lister lister(recorded.inputs, recorded.outputs);
  const auto reach = [&](PD_ProgramStage stage) {
    texts_.at(stage) = lister.list(nodes);
    call_counts_.at(stage) = nodes.size();
  };
  reach(PD_PROGRAM_RECORDED);
  if (optimises) {
    simplify(nodes);
    fuse(nodes, device_);
    simplify(nodes);
  }
  reach(PD_PROGRAM_FUSED);
  nodes = lower(nodes, device_, composites_);
  Nodes constant_work;
  if (optimises) {
    simplify(nodes);
    constant_work = take_constant_work(nodes);
  }
  reach(PD_PROGRAM_LAUNCHES);
  make_constants(std::move(constant_work), nodes, device_);
  return nodes;
}

// fork does not wait for a replay. A child that inherits the lock as held has a program in
// mid-replay.
std::unique_lock<std::mutex> PD_Program::take_turn() {
  if (usable_at_depth_ != process_depth) {
    const auto one_at_a_time = first_uses_after_fork.lock();
    if (usable_at_depth_ != process_depth && !std::unique_lock(mutex_, std::try_to_lock))
      fail(PD_ERROR_DEVICE,
           "another thread was using the program when the process forked; record it again in the "
           "child");
    usable_at_depth_ = process_depth.load();
  }
  return std::unique_lock(mutex_);
}

bool PD_Program::accepts(Tensors inputs) {
  const auto turn = take_turn();
  const std::optional<Error> refusal = quietly([&] { slots_.match(inputs); });
  if (refusal && refusal->code() == PD_ERROR_OUT_OF_MEMORY) throw Error(*refusal);
  return !refusal;
}

void PD_Program::check_outputs(Tensors outputs, const std::vector<Tensor>& results) const {
  for (size_t i = 0; i < outputs.size(); ++i) {
    try {
      if (!outputs[i]) fail(PD_ERROR_INVALID_ARGUMENT, "it is null");
      const Tensor& given = *outputs[i];
      outputs[i]->reserve_for(results[i]);
      if (!given.storage()) continue;
      given.check_writable();
      if (given.place() != &device_)
        fail(PD_ERROR_INVALID_ARGUMENT, "it is on ", given.place()->name,
             ", but the program is on ", device_.name);
      if (given.dtype() != results[i].dtype())
        fail(PD_ERROR_WRONG_TYPE, "expected ", results[i].dtype(), ", got ", given.dtype());
      if (!equal(given.dims(), results[i].dims()))
        fail(PD_ERROR_INVALID_ARGUMENT, "expected the shape ", results[i].dims(), ", got ",
             given.dims());
    } catch (const Error&) {
      rethrow_in("output ", i);
    }
  }
}

void PD_Program::replay(Tensors inputs, Tensors outputs) {
  const trace::Time begin = trace::is_on() ? trace::now() : trace::Time();
  Stream& stream = device_.streams().current();
  refuse_if_recorded(device_, "a replay");
  const RecorderScope runs(device_, nullptr);
  const auto turn = take_turn();
  if (outputs.size() != slots_.output_count())
    fail(PD_ERROR_INVALID_ARGUMENT, "the program gives ", slots_.output_count(),
         " outputs, but got ", outputs.size());
  std::vector<Placement> placements = slots_.match(inputs);
  if (recorders_exist()) for_each_tensor(inputs, check_has_values);
  slots_.place_in_given_outputs(inputs, outputs, placements);
  for (size_t i = 0; i < placements.size(); ++i) {
    const Slot& slot = slots_.all()[i];
    if (slot.role == Buffer::Role::kTemporary && staged(i)) {
      placements[i] = *staged(i);
    } else if (slot.role != Buffer::Role::kInput && slot.bytes > 0 && !placements[i].address) {
      placements[i].allocated = allocate_unrecorded(device_, slot.bytes);
      placements[i].address = placements[i].allocated.get()->data;
    }
  }
  std::vector<Tensor> results;
  results.reserve(outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i)
    results.push_back(slots_.output(i, inputs, placements));
  check_outputs(outputs, results);

  launch(inputs, placements, stream);
  for (const CompositeUse& use : composites_) quietly([&] { count_composite(use); });

  // A result may be a view of an input, which may also be the memory that was given for another.
  for (size_t i = 0; i < outputs.size(); ++i) {
    const auto overwrites_it = [&](const Tensor* other) { return other->may_overlap(results[i]); };
    if (outputs[i]->storage() && std::any_of(outputs.begin(), outputs.begin() + i, overwrites_it))
      results[i] = to(results[i], {nullptr, PD_DTYPE_UNDEFINED, PD_FORMAT_PRESERVE, PD_TO_COPY});
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i]->storage()) copy(*outputs[i], results[i], Blocking::kNo);
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!outputs[i]->storage()) outputs[i]->take(results[i]);
  }
  if (trace::is_on()) trace::add_replay(device_, latest_.plain, latest_.graphs, begin);
}

const Placement* PD_Program::staged(size_t slot) const {
  return graphs_ && graphs_->staged(slot).address ? &graphs_->staged(slot) : nullptr;
}

// Before the launches, reads each staged input. After them, writes back whatever they wrote.
void PD_Program::copy_staged(const std::vector<Placement>& placements, Access direction) {
  for (size_t i = 0; graphs_ && i < placements.size(); ++i) {
    const Slot& slot = slots_.all()[i];
    const bool is_read = direction == Access::kRead;
    if (!staged(i) || slot.role == Buffer::Role::kTemporary ||
        !(is_read ? slot.role == Buffer::Role::kInput : slot.is_written))
      continue;
    const auto bytes_at = [&](char* address) {
      Tensor bytes = new_temporary(device_, PD_DTYPE_UINT8, {&slot.bytes, 1});
      bytes.storage()->data = address;
      bytes.follow_storage();
      return bytes;
    };
    const Tensor own = bytes_at(staged(i)->address);
    const Tensor callers = bytes_at(placements[i].address);
    copy(is_read ? own : callers, is_read ? callers : own, Blocking::kNo);
    ++latest_.plain;
  }
}

void PD_Program::launch(Tensors inputs, const std::vector<Placement>& placements, Stream& stream) {
  std::vector<int32_t> seeds;
  seeds.reserve(seeds_.size());
  for (const SeedSource& source : seeds_) seeds.push_back(source.draw(source.user.get()));
  if (!seeds.empty()) Device::Current::forget();

  std::vector<Slot>& slots = slots_.all();
  const Device::Current current(device_);
  const Graph* graph = graphs_ ? graphs_->place(slots, placements, launches_, stream) : nullptr;
  for (size_t i = 0; !graphs_ && i < slots.size(); ++i) slots[i].place(placements[i].address);

  const auto for_each_access = [&](auto&& visit) {
    slots_.for_each_access(inputs, visit);
    for (size_t i = 0; i < placements.size(); ++i) {
      Storage* const own = staged(i) ? staged(i)->allocated.get() : nullptr;
      Storage* const allocated = placements[i].allocated.get();
      if (own) visit(*own, Access::kScratch);
      if (allocated && allocated != own) visit(*allocated, Access::kWrite);
    }
    if (!graph) return;
    visit(graphs_->turn(), Access::kScratch);
    for (const StorageRef& scratch : graph->scratch()) visit(*scratch.get(), Access::kScratch);
  };
  latest_ = {};
  queue_in_order(stream, for_each_access, [&] {
    copy_staged(placements, Access::kRead);
    LaunchCounts counts{launches_.size(), 0};
    if (graph) {
      counts = graph->run(launches_, stream, seeds);
    } else {
      launches_.run(0, launches_.size(), stream, seeds);
    }
    latest_ = {latest_.plain + counts.plain, counts.graphs};
    copy_staged(placements, Access::kWrite);
  });
}

PD_ProgramStats PD_Program::stats() {
  const auto turn = take_turn();
  return {sizeof(PD_ProgramStats),
          slots_.input_count(),
          slots_.output_count(),
          {call_counts_[0], call_counts_[1], call_counts_[2]},
          static_cast<uint64_t>(slots_.temporary_bytes()),
          latest_.plain,
          latest_.graphs};
}
