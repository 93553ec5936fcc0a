// The programs of one segment, and the private ops through which _segments.py records and replays
// them.
#include <ATen/EmptyTensor.h>
#include <c10/core/InferenceMode.h>

#include <bit>
#include <cstring>
#include <list>

#include "programs.hpp"

namespace bridge::programs {
namespace {

using c10::DispatchKey;

constexpr size_t kMostPrograms = 16;
// A recording costs about ten eager runs. So a full cache takes a new program only this often.
constexpr int64_t kCallsPerReplacement = 64;

// All that a segment's calls can depend on, apart from the values on the device.
using Key = std::vector<int64_t>;

// Whether the tensor is no more than its memory and its description.
bool is_plain(const Tensor& tensor) {
  constexpr c10::DispatchKeySet kUsual({kKey, DispatchKey::CPU, DispatchKey::AutogradPrivateUse1,
                                        DispatchKey::AutogradCPU, DispatchKey::AutocastPrivateUse1,
                                        DispatchKey::AutocastCPU, DispatchKey::ADInplaceOrView,
                                        DispatchKey::Conjugate, DispatchKey::Negative});
  return tensor.defined() && (tensor.key_set().raw_repr() & ~kUsual.raw_repr()) == 0 &&
         !tensor._fw_grad(0).defined();
}

struct Cache {
  struct Entry {
    Key key;
    std::unique_ptr<SegmentProgram> program;  // null if the recording could not be finished
  };

  // Nothing if no program can take these arguments.
  std::optional<Key> key_of(Values inputs, Values numbers) const {
    Key key{checked_index(-1), c10::InferenceMode::is_enabled()};
    key.reserve(8 * inputs.size() + 2 * numbers.size() + 2);
    for (const IValue& number : numbers) {
      if (number.isDouble()) {
        key.insert(key.end(), {0, std::bit_cast<int64_t>(number.toDouble())});
      } else if (number.isBool()) {
        key.insert(key.end(), {1, number.toBool()});
      } else if (number.isInt()) {
        key.insert(key.end(), {2, number.toInt()});
      } else {
        return std::nullopt;
      }
    }
    for (size_t i = 0; i < inputs.size(); ++i) {
      const bool is_seed = std::ranges::count(seed_inputs, static_cast<int64_t>(i)) > 0;
      if (inputs[i].isNone() && !is_seed) {
        key.push_back(0);
      } else if (!inputs[i].isTensor() || !describe(inputs[i].toTensor(), is_seed, key)) {
        return std::nullopt;
      }
    }
    return key;
  }

  bool describe(const Tensor& tensor, bool is_seed, Key& key) const {
    if (!is_plain(tensor)) return false;
    key.push_back(static_cast<int64_t>(tensor.key_set().raw_repr()));
    key.push_back(tensor.dim() << 8 | static_cast<int64_t>(tensor.scalar_type()));
    if (!tensor.is_cpu()) {
      for (const int64_t size : tensor.sizes()) key.push_back(size);
      for (const int64_t stride : tensor.strides()) key.push_back(stride);
      return tensor.device() == device && !is_seed;
    }
    // The calls hold a CPU tensor's value. Pinned memory may be waiting for a download.
    if (tensor.dim() > 0 || owner_of(tensor.storage())) return false;
    if (is_seed) return tensor.scalar_type() == at::kLong;
    int64_t value[2] = {};
    std::memcpy(value, tensor.const_data_ptr(), tensor.itemsize());
    key.insert(key.end(), {value[0], value[1]});
    return true;
  }

  // The first call is recorded, and after that only a key that has come before, and lately. So
  // shapes that never repeat cost no recordings.
  bool is_worth_recording(const Key& key) {
    for (const Entry& entry : entries) {
      if (!entry.program && entry.key == key) return false;
    }
    if (entries.empty()) return true;
    if (missed.remove(key) > 0 && (entries.size() < kMostPrograms || calls >= kCallsPerReplacement))
      return true;
    missed.push_front(key);
    if (missed.size() > kMostPrograms) missed.pop_back();
    return false;
  }

  c10::Device device;
  std::vector<int64_t> seed_inputs;
  std::mutex mutex;          // for the rest
  std::list<Entry> entries;  // the one that was used last comes first
  std::list<Key> missed;     // likewise
  int64_t calls = 0;         // since the latest recording
};

// This thread's recording. It is on the default stream, which takes no other thread's calls.
struct Attempt {
  ~Attempt() { PD_PlaceSetCurrentStream(place, callers_stream, nullptr); }

  PD_Place* place;
  PD_Stream callers_stream;
  Key key;
  Stack inputs;
  Stack numbers;
  RecordingHandle recording;
};
thread_local std::unique_ptr<Attempt> attempt;

// Python holds a cache as an empty tensor, whose storage owns it.
void delete_cache(void* cache) { delete static_cast<Cache*>(cache); }

Cache& cache_in(const IValue& holder) {
  auto* cache = holder.toTensor().storage().data_ptr().cast_context<Cache>(delete_cache);
  TORCH_CHECK(cache, "expected a result of new_cache");
  return *cache;
}

void new_cache(const c10::OperatorHandle&, Stack* stack) {
  const Values arguments = torch::jit::last(stack, 2);
  const Tensor holder = at::detail::empty_cpu({0}, at::kByte);
  auto* cache = new Cache{arguments[0].toDevice(), arguments[1].toIntVector()};
  holder.storage().set_data_ptr_noswap({nullptr, cache, delete_cache, at::kCPU});
  torch::jit::drop(stack, 2);
  stack->emplace_back(holder);
}

// While a graph is captured the nodes must run, so that they become part of it.
std::optional<Key> key_unless_capturing(const Cache& cache, Values arguments) {
  if (checked(PD_PlaceIsRecording, place_of(cache.device))) return std::nullopt;
  return cache.key_of(arguments[1].toListRef(), arguments[2].toListRef());
}

// Gives the segment's results, or None if it has no program for the arguments.
IValue replay(Values arguments) {
  Cache& cache = cache_in(arguments[0]);
  const std::optional<Key> key = key_unless_capturing(cache, arguments);
  const std::lock_guard lock(cache.mutex);
  ++cache.calls;
  for (auto entry = cache.entries.begin(); key && entry != cache.entries.end(); ++entry) {
    if (!entry->program || entry->key != *key) continue;
    if (auto results = entry->program->replay(arguments[1].toListRef())) {
      cache.entries.splice(cache.entries.begin(), cache.entries, entry);
      return *std::move(results);
    }
  }
  return {};
}

// Starts a recording, or gives None. The results are the tensors to give the nodes. They have
// the inputs' memory on the device but nothing else of theirs, so a failed recording changes none.
IValue begin_recording(Values arguments) {
  Cache& cache = cache_in(arguments[0]);
  std::optional<Key> key = key_unless_capturing(cache, arguments);
  if (const std::lock_guard lock(cache.mutex); !key || !cache.is_worth_recording(*key)) return {};
  c10::impl::GenericList inputs(c10::AnyType::get());
  for (const IValue& input : arguments[1].toListRef()) {
    inputs.push_back(replace_tensors(input, [](const Tensor& tensor) {
      const Tensor detached = tensor.variable_data();
      return tensor.is_cpu() ? detached.clone() : detached;
    }));
  }
  PD_Place* place = place_of(cache.device);
  std::unique_ptr<Attempt> begun(new Attempt{place, checked(PD_PlaceGetCurrentStream, place),
                                             *std::move(key), inputs.vec(),
                                             arguments[2].toListRef().vec()});
  checked(PD_PlaceSetCurrentStream, place, nullptr);
  begun->recording.reset(checked(PD_NewRecording, place));
  attempt = std::move(begun);
  return inputs;
}

// Makes a program that gives these results. Gives None, or else the reason why there is none.
IValue finish_recording(Values arguments) {
  Cache& cache = cache_in(arguments[0]);
  const std::unique_ptr<Attempt> ended = std::move(attempt);
  TORCH_CHECK(ended, "this thread is recording no segment");
  Cache::Entry entry{ended->key};
  IValue failure;
  try {
    TORCH_CHECK(cache.key_of(ended->inputs, ended->numbers) == ended->key,
                "the nodes changed an input on the host");
    entry.program =
        std::make_unique<SegmentProgram>(ended->recording.get(), cache.device, ended->inputs,
                                         arguments[1].toListRef(), cache.seed_inputs);
  } catch (const c10::OutOfMemoryError&) {
    throw;
  } catch (const c10::Error& error) {
    failure = error.msg();
  }
  const std::lock_guard lock(cache.mutex);
  cache.calls = 0;
  cache.entries.push_front(std::move(entry));
  if (cache.entries.size() > kMostPrograms) cache.entries.pop_back();
  return failure;
}

void abandon_recording(const c10::OperatorHandle&, Stack*) { attempt.reset(); }

// A tuple for each program, in the order of the fields of _segments.CompiledProgram.
IValue list_programs(Values arguments) {
  Cache& cache = cache_in(arguments[0]);
  const std::lock_guard lock(cache.mutex);
  c10::impl::GenericList all(c10::AnyType::get());
  for (const auto& [key, program] : cache.entries) {
    if (!program) continue;
    PD_ProgramStats stats{};
    stats.size = sizeof stats;
    checked(PD_ProgramGetStats, program->handle(), &stats);
    Stack fields;
    for (const PD_ProgramStage stage : {PD_PROGRAM_RECORDED, PD_PROGRAM_FUSED, PD_PROGRAM_LAUNCHES})
      fields.emplace_back(checked(PD_ProgramGetText, program->handle(), stage));
    fields.emplace_back(program->replay_count());
    for (const uint64_t count :
         {stats.calls[PD_PROGRAM_LAUNCHES], stats.plain_launches, stats.graph_launches})
      fields.emplace_back(static_cast<int64_t>(count));
    all.push_back(c10::ivalue::Tuple::create(std::move(fields)));
  }
  return all;
}

template <IValue (*Function)(Values)>
void with_one_result(const c10::OperatorHandle& op, Stack* stack) {
  const size_t count = op.schema().arguments().size();
  IValue result = Function(torch::jit::last(stack, count));
  torch::jit::drop(stack, count);
  stack->push_back(std::move(result));
}

}  // namespace

void define_segment_ops(torch::Library& library) {
  using torch::CppFunction;
  library.def("new_cache(Device device, int[] seed_inputs) -> Tensor",
              CppFunction::makeFromBoxedFunction<new_cache>());
  library.def("replay(Tensor cache, Tensor?[] inputs, Any[] numbers) -> Any[]?",
              CppFunction::makeFromBoxedFunction<with_one_result<replay>>());
  library.def("begin_recording(Tensor cache, Tensor?[] inputs, Any[] numbers) -> Any[]?",
              CppFunction::makeFromBoxedFunction<with_one_result<begin_recording>>());
  library.def("finish_recording(Tensor cache, Any[] results) -> str?",
              CppFunction::makeFromBoxedFunction<with_one_result<finish_recording>>());
  library.def("abandon_recording() -> ()", CppFunction::makeFromBoxedFunction<abandon_recording>());
  library.def("list_programs(Tensor cache) -> Any[]",
              CppFunction::makeFromBoxedFunction<with_one_result<list_programs>>());
  // PyTorch would otherwise hand these ops a copy of a tensor that is lazy in one of these ways.
  for (const char* name : {"replay", "begin_recording", "finish_recording"}) {
    for (const DispatchKey key :
         {DispatchKey::Conjugate, DispatchKey::Negative, DispatchKey::ZeroTensor})
      library.impl(name, torch::dispatch(key, CppFunction::makeFallthrough()));
  }
}

}  // namespace bridge::programs
