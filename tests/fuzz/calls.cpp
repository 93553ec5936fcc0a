// The target for sequences of C API calls, and its steps that make, change and copy tensors.
#include <dlpack/dlpack.h>

#include "program.hpp"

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

void Program::Loan::release(void* loan) {
  Loan& self = *static_cast<Loan*>(loan);
  FUZZ_CHECK(!self.read_only_bytes || self.bytes == *self.read_only_bytes);
  self.bytes = std::vector<char>();
  ++self.releases;
}

Program::Program(std::string_view input) : choices_(input) {
  places();  // which loads the plugins
  for (auto& slot : slots_) slot.reset(PD_NewTensor());
}

Program::~Program() {
  for (auto& slot : slots_) slot.reset();
  delete_streams();
  settle();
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

void Program::run() {
  constexpr bool (Program::* kSteps[])() = {&Program::make_tensor,
                                            &Program::lend_memory,
                                            &Program::make_view,
                                            &Program::change_description,
                                            &Program::convert,
                                            &Program::copy,
                                            &Program::pass_through_dlpack,
                                            &Program::clear,
                                            &Program::call_by_name,
                                            &Program::bind,
                                            &Program::call_bound,
                                            &Program::infer,
                                            &Program::use_streams};
  std::vector<Description> before;
  before.reserve(slots_.size());
  for (const auto& slot : slots_) before.emplace_back(slot.get());
  for (int steps = 0; steps < 40 && !choices_.empty(); ++steps) {
    const uint8_t step = choices_.byte();
    checks_values_ = step < 192;
    const bool succeeded = (this->*kSteps[step % std::size(kSteps)])();
    lists_.clear();
    for (size_t i = 0; i < slots_.size(); ++i) {
      Description after(slots_[i].get());
      if (after == before[i]) continue;
      FUZZ_CHECK(succeeded);
      after.check();
      before[i] = std::move(after);
    }
  }
}

PD_Tensor* Program::argument() {
  const size_t form = choices_.byte();
  if (form < 224) return slots_[form % slots_.size()].get();
  if (form < 240) return nullptr;
  std::vector<PD_Tensor*> items(form % 4);
  for (PD_Tensor*& item : items) item = slot().get();
  Owned<PD_Tensor> handle(must(PD_NewTensorList, items.data(), items.size()));
  return lists_.emplace_back(List{std::move(handle), items}).handle.get();
}

bool Program::keep(PD_Tensor* made) {
  Owned<PD_Tensor>& target = slot();
  if (made) target.reset(made);
  return made != nullptr;
}

bool Program::make_tensor() {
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

bool Program::lend_memory() {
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

bool Program::make_view() {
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

bool Program::change_description() {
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

bool Program::convert() {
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

bool Program::copy() {
  PD_Tensor* target = argument();
  const PD_Tensor* source = argument();
  const auto flags = static_cast<uint32_t>(choices_.rarely() ? choices_.byte() : choices_.flag());
  if (is_slow_to_copy(source)) return false;
  const std::optional<Values> values = checks_values_ ? values_of(source) : std::nullopt;
  if (!succeeds(PD_TensorCopy, target, source, flags)) return false;
  check_copied(values, target);
  return true;
}

bool Program::pass_through_dlpack() {
  const PD_Tensor* tensor = argument();
  DLManagedTensorVersioned* exported = made_by(PD_TensorToDLPack, tensor);
  return keep(exported ? must(PD_NewTensorFromDLPack, exported) : nullptr);
}

bool Program::clear() { return keep(PD_NewTensor()); }

void calls(std::string_view input) { Program(input).run(); }

}  // namespace fuzz
