#include "recording.hpp"

#include <pdplug/program.h>

#include <algorithm>

#include "names.hpp"
#include "tensor.hpp"

namespace pdplug::python {
namespace {

// Never destroyed, since a daemon thread may be recording at exit.
std::vector<Recording*>& active_recordings = *new std::vector<Recording*>();

}  // namespace

Recording::Active::Active(Recording& recording) : recording_(recording) {
  active_recordings.push_back(&recording);
  ++active_count_;
}

Recording::Active::~Active() {
  active_recordings.erase(
      std::find(active_recordings.begin(), active_recordings.end(), &recording_));
  --active_count_;
  recording_.inputs.clear();
  recording_.foreign.clear();
}

std::shared_ptr<Recording> Recording::find(pd::Place place) {
  if (!pd::checked(PD_PlaceIsRecording, place.handle())) return nullptr;
  PD_Stream stream = pd::current_stream(place).handle;
  Recording* of_this_stream = nullptr;  // for a thread that the function has handed its stream to
  for (auto latest = active_recordings.rbegin(); latest != active_recordings.rend(); ++latest) {
    Recording* recording = *latest;
    if (recording->place != place) continue;
    if (recording->thread_ == std::this_thread::get_id()) return recording->shared_from_this();
    if (recording->stream_ == stream) of_this_stream = recording;
  }
  return of_this_stream ? of_this_stream->shared_from_this() : nullptr;
}

[[gnu::noinline]] void Recording::use(pd::TensorRef tensor, bool written) {
  if (on(place).get() != this) {
    throw_python(PyExc_NotImplementedError, "a tensor on ", tensor.place(),
                 " has no values, because it belongs to a recording; only the recorded function "
                 "can use it, on the recording's stream");
  }
  for (Input& input : inputs)
    input.is_written |= written && same_storage(input.placeholder.handle(), tensor.handle());
}

void Recording::use_foreign(nb::handle tensor, bool written) {
  if (PyCapsule_CheckExact(tensor.ptr())) return;  // no library stands behind it any more
  ForeignUse use{nb::borrow(tensor), written, place != host_place()};
  if (const Producer producer = Producer::of(tensor);
      producer.library == Producer::Library::kPyTorch && producer.can_lend(false)) {
    const DLTensor view = producer.describe(tensor);
    use.address = memory_of(view, false).data;
    use.has_own_stream &= !producer.is_adapted(view.device);
  }
  foreign.emplace(tensor.ptr(), std::move(use)).first->second.is_written |= written;
}

}  // namespace pdplug::python
