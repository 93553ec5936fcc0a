// The calls target's steps that record, finish, replay and delete programs.
//
// A program's body is a few ordinary steps, on slots of their own. Each replay is compared with the
// same steps, taken eagerly on copies of its operands.
#include <algorithm>
#include <utility>

#include "sequence.hpp"

namespace fuzz {
namespace {

Handles handles_of(const std::vector<Owned<PD_Tensor>>& tensors) {
  Handles handles;
  handles.reserve(tensors.size());
  for (const auto& tensor : tensors) handles.push_back(tensor.get());
  return handles;
}

// Row-major, on storage of its own. Null if the tensor is large or cannot be read.
Owned<PD_Tensor> packed_copy(const PD_Tensor* tensor, PD_Place* place) {
  if (!tensor || must(PD_TensorGetElementCount, tensor) > kMostElements) return nullptr;
  return Owned<PD_Tensor>(made_by(PD_NewTensorTo, tensor, place, PD_DTYPE_UNDEFINED,
                                  PD_FORMAT_CONTIGUOUS, uint32_t{PD_TO_COPY}));
}

bool share_storage(const Handles& tensors) {
  std::vector<void*> storages;
  for (const PD_Tensor* tensor : tensors) storages.push_back(must(PD_TensorGetHolder, tensor));
  std::sort(storages.begin(), storages.end());
  return std::adjacent_find(storages.begin(), storages.end()) != storages.end();
}

// A fused kernel rounds in its own way. It shows as a call that the recording does not have.
bool is_fused(PD_Program* program) {
  const std::string_view recorded = must(PD_ProgramGetText, program, PD_PROGRAM_RECORDED);
  const std::string_view fused = must(PD_ProgramGetText, program, PD_PROGRAM_FUSED);
  const auto calls_in = [](std::string_view text) {
    std::vector<std::string_view> calls;
    for (size_t at = text.find(" = "); at != text.npos; at = text.find(" = ", at + 1)) {
      const std::string_view call = text.substr(at, text.find('\n', at) - at);
      calls.push_back(call.substr(0, call.find('(')));
    }
    std::sort(calls.begin(), calls.end());
    return calls;
  };
  const auto before = calls_in(recorded);
  const auto after = calls_in(fused);
  return !std::includes(before.begin(), before.end(), after.begin(), after.end());
}

PD_ProgramStats stats_of(PD_Program* program) {
  PD_ProgramStats stats{};
  stats.size = sizeof stats;
  must(PD_ProgramGetStats, program, &stats);
  return stats;
}

void check_same(const Handles& replayed, const Handles& eager, bool exactly) {
  std::vector<std::pair<Values, Values>> pairs;
  for (size_t i = 0; i < replayed.size(); ++i) {
    std::optional<Values> got = values_of(replayed[i]);
    std::optional<Values> expected = values_of(eager[i]);
    if (!got || !expected) return;
    pairs.emplace_back(std::move(*got), std::move(*expected));
  }
  for (const auto& [got, expected] : pairs) {
    FUZZ_CHECK(got.dtype == expected.dtype && got.dims == expected.dims);
    FUZZ_CHECK(!exactly || same_values(got, expected));
  }
  reached(exactly ? "a replay that equals the eager calls" : "a replay of fused calls");
}

}  // namespace

Sequence::Trace Sequence::run_body(std::string_view body, PD_Place* place, const Handles& operands,
                                   Slots& slots) {
  for (auto& slot : slots) slot.reset(PD_NewTensor());
  for (size_t i = 0; i < operands.size(); ++i)
    must(PD_TensorShareDataWith, slots[i].get(), operands[i]);
  Trace trace{place, {}};
  const Choices outer_choices = std::exchange(choices_, Choices(body));
  const bool outer_checks_values = checks_values_;
  auto outer_lists = std::exchange(lists_, {});
  slots_.swap(slots);
  body_trace_ = &trace;
  trace.successes = take_steps(12);
  body_trace_ = nullptr;
  slots_.swap(slots);
  lists_ = std::move(outer_lists);
  checks_values_ = outer_checks_values;
  choices_ = outer_choices;
  return trace;
}

bool Sequence::record() {
  Recorded& recorded = recorded_[choices_.below(recorded_.size())] = {};
  PD_Place* place = places()[choices_.below(places().size())];
  for (size_t count = choices_.below(slots_.size()); count > 0; --count) {
    if (auto copy = packed_copy(slot().get(), place)) recorded.operands.push_back(std::move(copy));
  }
  const Handles operands = handles_of(recorded.operands);
  recorded.input_count = choices_.below(operands.size() + 1);
  recorded.body = choices_.bytes();
  if (!settle()) return false;  // so that no failure of earlier work passes for the body's

  recorded.recording.reset(must(PD_NewRecording, place));
  FUZZ_CHECK(!made_by(PD_NewRecording, place));
  Slots slots;
  recorded.trace = run_body(recorded.body, place, operands, slots);
  FUZZ_CHECK(must(PD_PlaceIsRecording, place));

  // Each slot that is chosen is an output. The others are temporaries, or rarely kept tensors.
  const unsigned low = choices_.byte();
  const unsigned chosen = low | unsigned{choices_.byte()} << 8U;
  const bool keeps_others = choices_.rarely();
  Handles outputs;
  for (size_t i = 0; i < slots.size(); ++i) {
    if ((chosen >> i & 1U) && must(PD_TensorIsInitialized, slots[i].get())) {
      outputs.push_back(slots[i].get());
      recorded.output_slots.push_back(i);
    } else if (!keeps_others) {
      slots[i].reset();
    }
  }
  const auto flags = static_cast<uint32_t>(choices_.below(5));
  if (choices_.rarely()) {
    recorded.recording.reset();
  } else {
    recorded.program.reset(made_by(PD_RecordingFinish, recorded.recording.get(), operands.data(),
                                   recorded.input_count, outputs.data(), outputs.size(), flags));
  }
  FUZZ_CHECK(!must(PD_PlaceIsRecording, place));
  return recorded.program != nullptr;
}

bool Sequence::replay(const Recorded& recorded) {
  PD_Program* program = recorded.program.get();
  PD_Place* place = recorded.trace.place;
  Handles operands = handles_of(recorded.operands);
  for (size_t i = 0; i < recorded.input_count; ++i) {
    if (choices_.flag()) operands[i] = argument();
  }
  const bool is_accepted = must(PD_ProgramAccepts, program, operands.data(), recorded.input_count);

  std::vector<Owned<PD_Tensor>> copies;
  Slots eager;
  bool compares = checks_values_ && is_accepted && recorded.trace.is_repeatable && settle();
  for (size_t i = 0; compares && i < operands.size(); ++i)
    compares = copies.emplace_back(packed_copy(operands[i], place)) != nullptr;
  if (compares) {
    const Trace trace = run_body(recorded.body, place, handles_of(copies), eager);
    compares = settle() && trace.is_repeatable && trace.successes == recorded.trace.successes;
  }

  const bool gives_memory = choices_.flag() && compares;
  std::vector<Owned<PD_Tensor>> results;
  for (const size_t slot : recorded.output_slots) {
    Owned<PD_Tensor> given = gives_memory ? packed_copy(eager[slot].get(), place) : nullptr;
    if (given) set_storage(given.get(), std::vector<char>(must(PD_TensorGetByteSize, given.get())));
    results.emplace_back(given ? given.release() : PD_NewTensor());
  }
  Handles outputs = handles_of(results);
  if (choices_.rarely() && !outputs.empty()) {
    outputs[0] = argument();
    compares = false;
  }
  if (!succeeds(PD_ProgramReplay, program, operands.data(), recorded.input_count, outputs.data(),
                outputs.size())) {
    FUZZ_CHECK(!compares || PD_GetLastErrorCode() == PD_ERROR_OUT_OF_MEMORY);
    return false;
  }
  FUZZ_CHECK(is_accepted);
  if (stats_of(program).graph_launches > 0) reached("a native graph");

  if (compares) {
    FUZZ_CHECK(settle());
    Handles expected;
    for (const size_t slot : recorded.output_slots) expected.push_back(eager[slot].get());
    if (!share_storage(operands)) {
      outputs.insert(outputs.end(), operands.begin(), operands.end());
      for (const auto& copy : copies) expected.push_back(copy.get());
    }
    check_same(outputs, expected, !is_fused(program));
  }
  return results.empty() || keep(results.back().release());
}

bool Sequence::use_program() {
  Recorded& recorded = recorded_[choices_.below(recorded_.size())];
  switch (choices_.below(8)) {
    case 0:
      recorded.recording.reset();
      return true;
    case 1:
      recorded.program.reset();
      return true;
    case 2:
      FUZZ_CHECK(
          !made_by(PD_RecordingFinish, recorded.recording.get(), nullptr, 0U, nullptr, 0U, 0U));
      return false;
    default:
      return recorded.program && replay(recorded);
  }
}

}  // namespace fuzz
