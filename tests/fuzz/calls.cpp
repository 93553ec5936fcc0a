// The target for sequences of C API calls, and its steps that make, change and copy tensors.
#include <dlpack/dlpack.h>

#include "sequence.hpp"

namespace fuzz {
namespace {

// The arguments that describe a new tensor.
struct Plan {
  explicit Plan(Choices& choices)
      : dtype(choices.dtype()),
        dims(choices.dims()),
        strides(choices.strides(dims.size())),
        rank(static_cast<int64_t>(dims.size())),
        reach(reach_of(dtype, dims, data_or_null(strides))) {}

  // In elements.
  int64_t storage() const {
    return reach ? reach->bytes() / static_cast<int64_t>(PD_DataTypeGetSize(dtype)) : 0;
  }

  PD_DataType dtype;
  Integers dims;
  std::optional<Integers> strides;
  int64_t rank;
  std::optional<Reach> reach;
};

bool is_slow_to_copy(const PD_Tensor* tensor) {
  return tensor && is_slow(must(PD_TensorGetElementCount, tensor));
}

// Whatever the places and strides, a copy gives what a plain cast on the host does.
void check_copied(std::optional<Values> source, const PD_Tensor* copy) {
  const std::optional<Values> copied = source ? values_of(copy) : std::nullopt;
  if (!source || !settle() || !copied) return;
  const Owned<PD_Tensor> cast(must(PD_NewTensorTo, source->tensor().get(), nullptr, copied->dtype,
                                   PD_FORMAT_CONTIGUOUS, 0U));
  const std::optional<Values> expected = values_of(cast.get());
  FUZZ_CHECK(expected && same_values(*copied, *expected));
}

}  // namespace

PD_Place* choose_place(Choices& choices) {
  const size_t index = choices.below(places().size() + 1);
  return index == 0 ? nullptr : places()[index - 1];
}

void Sequence::Loan::release(void* loan) {
  Loan& self = *static_cast<Loan*>(loan);
  FUZZ_CHECK(!self.read_only_bytes || self.bytes == *self.read_only_bytes);
  self.bytes = std::vector<char>();
  ++self.releases;
}

Sequence::Sequence(std::string_view input) : choices_(input) {
  places();  // which loads the plugins
  for (auto& slot : slots_) slot.reset(PD_NewTensor());
}

Sequence::~Sequence() {
  for (auto& slot : slots_) slot.reset();
  recorded_ = {};
  communicators_ = {};
  delete_streams();
  // A wait reports one failure. A stream may have two: its own, and a communicator's abort.
  if (!settle()) settle();
  must(
      PD_VisitCompositeUses, [](const PD_CompositeUse*, void*) { reached("a composite"); },
      nullptr);
  must(PD_ClearMissedKernels);
  for (PD_Place* place : places()) {
    PD_MemoryStats stats{};
    stats.size = sizeof stats;
    must(PD_PlaceEmptyCache, place);
    must(PD_PlaceGetMemoryStats, place, &stats);
    FUZZ_CHECK(stats.allocated == 0 && stats.reserved == 0);
  }
  for (Loan& loan : loans_) {
    if (!loan.owed) Loan::release(&loan);
    FUZZ_CHECK(loan.releases == 1);
  }
}

void Sequence::run() { take_steps(40); }

std::vector<bool> Sequence::take_steps(size_t count) {
  struct Step {
    bool (Sequence::*take)();
    bool may_be_in_body;
  };
  constexpr Step kSteps[] = {{&Sequence::make_tensor, true},
                             {&Sequence::lend_memory, false},
                             {&Sequence::make_view, true},
                             {&Sequence::change_description, true},
                             {&Sequence::convert, true},
                             {&Sequence::copy, true},
                             {&Sequence::pass_through_dlpack, false},
                             {&Sequence::clear, true},
                             {&Sequence::call_by_name, true},
                             {&Sequence::bind, false},
                             {&Sequence::call_bound, false},
                             {&Sequence::infer, false},
                             {&Sequence::use_streams, false},
                             {&Sequence::record, false},
                             {&Sequence::use_program, false},
                             {&Sequence::use_communicator, false}};
  std::vector<Description> before;
  before.reserve(slots_.size());
  for (const auto& slot : slots_) before.emplace_back(slot.get());
  std::vector<bool> successes;
  while (successes.size() < count && !choices_.empty()) {
    const uint8_t choice = choices_.byte();
    const Step& step = kSteps[choice % std::size(kSteps)];
    checks_values_ = choice < 192 && !body_trace_;
    const bool succeeded = (step.may_be_in_body || !body_trace_) && (this->*step.take)();
    successes.push_back(succeeded);
    lists_.clear();
    for (size_t i = 0; i < slots_.size(); ++i) {
      Description after(slots_[i].get());
      if (after == before[i]) continue;
      FUZZ_CHECK(succeeded);
      after.check();
      // Calls on another place are not recorded, and each replay reads pinned memory anew.
      if (body_trace_ && after.storage &&
          (must(PD_TensorGetPlace, slots_[i].get()) != body_trace_->place ||
           (after.view.flags & PD_TENSOR_PINNED)))
        body_trace_->is_repeatable = false;
      before[i] = std::move(after);
    }
  }
  return successes;
}

PD_Tensor* Sequence::argument() {
  const size_t form = choices_.byte();
  if (form < 224) return slots_[form % slots_.size()].get();
  if (form < 240) return nullptr;
  std::vector<PD_Tensor*> items(form % 4);
  for (PD_Tensor*& item : items) item = slot().get();
  Owned<PD_Tensor> handle(must(PD_NewTensorList, items.data(), items.size()));
  return lists_.emplace_back(List{std::move(handle), items}).handle.get();
}

bool Sequence::keep(PD_Tensor* made) {
  Owned<PD_Tensor>& target = slot();
  if (made) target.reset(made);
  return made != nullptr;
}

bool Sequence::make_tensor() {
  PD_Place* place = choose_place(choices_);
  const auto factory = choices_.below(4) == 3 ? PD_NewTensorPinned : PD_NewTensorOn;
  const Plan plan(choices_);
  if (is_slow(plan.storage())) return false;
  PD_Tensor* tensor =
      made_by(factory, place, plan.dtype, plan.rank, plan.dims.data(), data_or_null(plan.strides));
  if (tensor) {
    FUZZ_CHECK(plan.reach && Description(tensor).dims == plan.dims);
    if (plan.reach) set_storage(tensor, choose_contents(choices_, plan.dtype, plan.reach->bytes()));
  }
  return keep(tensor);
}

bool Sequence::lend_memory() {
  const uint32_t flags =
      choices_.rarely() ? choices_.byte() : choices_.flag() * PD_TENSOR_READ_ONLY;
  const int64_t skew = choices_.rarely() ? choices_.byte() % 16 : 0;
  const Plan plan(choices_);
  if (plan.storage() > kMostElements) return false;
  const Reach reach = plan.reach.value_or(Reach{});
  const std::vector<char> contents = choose_contents(choices_, plan.dtype, reach.bytes());
  Loan& loan = loans_.emplace_back();
  loan.bytes = std::vector<char>(skew + contents.size());
  std::copy(contents.begin(), contents.end(), loan.bytes.begin() + skew);
  if (flags != 0) loan.read_only_bytes = loan.bytes;
  void* data = loan.bytes.data() + skew - reach.begin;
  if (choices_.flag()) {
    return succeeds(PD_TensorSetMemory, argument(), nullptr, plan.dtype, plan.rank,
                    plan.dims.data(), data_or_null(plan.strides), data, flags);
  }
  loan.owed = keep(made_by(PD_NewTensorFromMemory, nullptr, plan.dtype, plan.rank, plan.dims.data(),
                           data_or_null(plan.strides), data, flags, Loan::release, &loan));
  FUZZ_CHECK(loan.owed == (plan.reach && (flags & ~PD_TENSOR_READ_ONLY) == 0));
  return loan.owed;
}

bool Sequence::make_view() {
  const PD_Tensor* base = argument();
  const Integers dims = choices_.dims();
  const auto strides = choices_.strides(dims.size());
  PD_Tensor* view = made_by(PD_NewTensorAsStrided, base, static_cast<int64_t>(dims.size()),
                            dims.data(), data_or_null(strides), choices_.integer());
  if (view) {
    const Description made(view);
    FUZZ_CHECK(made.storage == Description(base).storage && (made.view.data || !made.view.numel));
  }
  return keep(view);
}

bool Sequence::change_description() {
  PD_Tensor* tensor = argument();
  const size_t part = choices_.below(8);
  if (part < 2) {
    const Integers values = choices_.dims();
    return succeeds(part == 0 ? PD_TensorSetDims : PD_TensorSetStrides, tensor,
                    static_cast<int64_t>(values.size()), values.data());
  }
  if (part == 2) return succeeds(PD_TensorSetOffset, tensor, choices_.integer());
  if (part == 3) return succeeds(PD_TensorSetDataType, tensor, choices_.dtype());
  if (part == 4) return succeeds(PD_TensorSetDataLayout, tensor, PD_DataLayout(choices_.below(7)));
  if (part == 5) return succeeds(PD_TensorShareDataWith, tensor, argument());
  if (part == 6) return succeeds(PD_TensorShareLoDWith, tensor, argument());
  Integers lengths = choices_.dims();
  Integers starts = choices_.dims();
  if (!succeeds(PD_TensorResetLoD, tensor, PD_List{lengths.size(), lengths.data()},
                PD_List{starts.size(), starts.data()}))
    return false;
  PD_List data{};
  PD_List offset{};
  must(PD_TensorGetLoD, tensor, &data, &offset);
  FUZZ_CHECK(static_cast<int64_t>(data.size) == (starts.empty() ? 0 : starts.back() - starts[0]));
  PD_DeleteInt64List(data);
  PD_DeleteInt64List(offset);
  return true;
}

bool Sequence::convert() {
  const PD_Tensor* source = argument();
  PD_Place* place = choose_place(choices_);
  const PD_DataType dtype = choices_.dtype();
  const auto format = static_cast<PD_MemoryFormat>(choices_.below(5));
  const auto flags = static_cast<uint32_t>(choices_.below(9));
  if (is_slow_to_copy(source)) return false;
  const std::optional<Values> values = checks_values_ ? values_of(source) : std::nullopt;
  PD_Tensor* result = made_by(PD_NewTensorTo, source, place, dtype, format, flags);
  if (result) {
    const Description from(source);
    const Description to(result);
    FUZZ_CHECK(to.dims == from.dims);
    FUZZ_CHECK(to.view.dtype == (dtype == PD_DTYPE_UNDEFINED ? from.view.dtype : dtype));
    FUZZ_CHECK(must(PD_TensorGetPlace, result) ==
               (place ? place : must(PD_TensorGetPlace, source)));
    FUZZ_CHECK(format != PD_FORMAT_CONTIGUOUS || (to.view.flags & PD_TENSOR_CONTIGUOUS));
    FUZZ_CHECK(!(flags & PD_TO_PINNED) || (to.view.flags & PD_TENSOR_PINNED));
    FUZZ_CHECK(!(flags & PD_TO_COPY) || to.storage != from.storage);
    check_copied(values, result);
  }
  return keep(result);
}

bool Sequence::copy() {
  PD_Tensor* target = argument();
  const PD_Tensor* source = argument();
  const auto flags = static_cast<uint32_t>(choices_.rarely() ? choices_.byte() : choices_.flag());
  if (is_slow_to_copy(source)) return false;
  const std::optional<Values> values = checks_values_ ? values_of(source) : std::nullopt;
  if (!succeeds(PD_TensorCopy, target, source, flags)) return false;
  check_copied(values, target);
  return true;
}

bool Sequence::pass_through_dlpack() {
  const PD_Tensor* tensor = argument();
  DLManagedTensorVersioned* exported = made_by(PD_TensorToDLPack, tensor);
  return keep(exported ? must(PD_NewTensorFromDLPack, exported) : nullptr);
}

bool Sequence::clear() { return keep(PD_NewTensor()); }

void calls(std::string_view input) { Sequence(input).run(); }

}  // namespace fuzz
