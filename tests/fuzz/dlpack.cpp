// The target for DLPack import. The input chooses every field of a producer's struct; only the
// pointers are kept honest, and those of a huge tensor are never followed.
#include <dlpack/dlpack.h>

#include <atomic>

#include "tensors.hpp"

namespace fuzz {
namespace {

constexpr std::pair<DLDataType, PD_DataType> kDLPackTypes[] = {
    {{kDLFloat, 32, 1}, PD_DTYPE_FLOAT32},
    {{kDLFloat, 16, 1}, PD_DTYPE_FLOAT16},
    {{kDLFloat, 64, 1}, PD_DTYPE_FLOAT64},
    {{kDLBfloat, 16, 1}, PD_DTYPE_BFLOAT16},
    {{kDLInt, 8, 1}, PD_DTYPE_INT8},
    {{kDLInt, 16, 1}, PD_DTYPE_INT16},
    {{kDLInt, 32, 1}, PD_DTYPE_INT32},
    {{kDLInt, 64, 1}, PD_DTYPE_INT64},
    {{kDLUInt, 8, 1}, PD_DTYPE_UINT8},
    {{kDLUInt, 16, 1}, PD_DTYPE_UINT16},
    {{kDLUInt, 32, 1}, PD_DTYPE_UINT32},
    {{kDLUInt, 64, 1}, PD_DTYPE_UINT64},
    {{kDLBool, 8, 1}, PD_DTYPE_BOOL},
    {{kDLComplex, 64, 1}, PD_DTYPE_COMPLEX64},
    {{kDLComplex, 128, 1}, PD_DTYPE_COMPLEX128},
    {{kDLFloat8_e4m3fn, 8, 1}, PD_DTYPE_FLOAT8_E4M3FN},
    {{kDLFloat8_e5m2, 8, 1}, PD_DTYPE_FLOAT8_E5M2},
};

DLDataType choose_type(Choices& choices) {
  if (!choices.rarely()) return kDLPackTypes[choices.below(std::size(kDLPackTypes))].first;
  return {choices.byte(), choices.byte(), static_cast<uint16_t>(choices.integer())};
}

PD_DataType dtype_meant_by(DLDataType type) {
  for (const auto& [known, dtype] : kDLPackTypes) {
    if (std::memcmp(&known, &type, sizeof type) == 0) return dtype;
  }
  return PD_DTYPE_UNDEFINED;
}

// Sets the device, and gives the place that it means, if any.
PD_Place* choose_device(Choices& choices, DLDevice& device) {
  const size_t index = choices.below(8);
  int32_t fields[] = {index < 2 ? kDLExtDev : kDLCPU, index == 1};
  if (choices.rarely()) {
    for (int32_t& field : fields) field = static_cast<int32_t>(choices.integer());
  }
  std::memcpy(&device, fields, sizeof device);
  const auto [type, id] = fields;
  if (type == kDLCPU || type == kDLCUDAHost || type == kDLROCMHost) return places()[0];
  return type == kDLExtDev && (id == 0 || id == 1) ? places()[1 + id] : nullptr;
}

// A producer's tensor, and what an import must make of it.
struct Offer {
  explicit Offer(Choices& choices) {
    described.dtype = choose_type(choices);
    dtype = dtype_meant_by(described.dtype);
    place = choose_device(choices, described.device);
    dims = choices.dims();
    strides = choices.strides(dims.size());
    described.ndim = choices.rarely() ? -1 - choices.byte() : static_cast<int32_t>(dims.size());
    described.shape = choices.rarely() ? nullptr : dims.data();
    described.strides = strides ? strides->data() : nullptr;
    described.byte_offset = choices.integer();
    reach = reach_of(dtype, dims, described.strides);
    choose_memory(choices);
  }

  void choose_memory(Choices& choices) {
    if (choices.rarely() || !place || !reach || reach->numel > kMostElements ||
        reach->bytes() > 16 * kMostElements) {
      described.data = reinterpret_cast<void*>(choices.integer());
      return;
    }
    const int64_t skew = choices.rarely() ? choices.byte() % 16 : 0;
    std::vector<char> contents = choose_contents(choices, dtype, reach->bytes());
    contents.insert(contents.begin(), skew, 0);
    host_memory = std::vector<char>(contents.begin(), contents.end());
    const void* start = host_memory.data();
    if (place != places()[0]) {
      const auto count = static_cast<int64_t>(contents.size());
      device_memory.reset(must(PD_NewTensorOn, place, PD_DTYPE_UINT8, 1, &count, nullptr));
      set_storage(device_memory.get(), contents);
      start = must(PD_TensorGetDataPointer, device_memory.get());
    }
    const uintptr_t first = reinterpret_cast<uintptr_t>(start) + skew - reach->begin;
    described.data = reinterpret_cast<void*>(first - described.byte_offset);
    values = gather(dtype, dims, described.strides, contents.data() + skew - reach->begin);
  }

  Wide address() const {
    const auto data = reinterpret_cast<uintptr_t>(described.data);
    return data == 0 ? 0 : Wide{data} + described.byte_offset;
  }

  bool is_sound() const {
    return place && reach && described.ndim >= 0 && (described.shape || dims.empty()) &&
           (described.data || reach->numel == 0) && address() + reach->begin >= 0 &&
           address() + reach->end <= UINTPTR_MAX;
  }

  DLTensor described{};
  PD_DataType dtype;
  PD_Place* place;
  Integers dims;
  std::optional<Integers> strides;
  std::optional<Reach> reach;
  std::vector<char> host_memory;
  Owned<PD_Tensor> device_memory;
  std::optional<Values> values;  // none if the address is made up
};

void check_imported(PD_Tensor* tensor, const Offer& offer, bool read_only) {
  const Description got(tensor);
  got.check();
  FUZZ_CHECK(got.view.dtype == offer.dtype && got.dims == offer.dims);
  FUZZ_CHECK(must(PD_TensorGetPlace, tensor) == offer.place);
  FUZZ_CHECK(((got.view.flags & PD_TENSOR_READ_ONLY) != 0) == read_only);
  if (got.view.numel == 0) return;
  FUZZ_CHECK(reinterpret_cast<uintptr_t>(got.view.data) == offer.address());
  FUZZ_CHECK(got.view.offset == -offer.reach.value_or(Reach{}).begin);
  FUZZ_CHECK(got.bytes_from_offset == offer.reach.value_or(Reach{}).end);
  if (!offer.values) return;
  const Owned<PD_Tensor> packed(must(PD_NewTensorTo, tensor, places()[0], PD_DTYPE_UNDEFINED,
                                     PD_FORMAT_CONTIGUOUS, uint32_t{PD_TO_COPY}));
  const std::optional<Values> read = values_of(packed.get());
  FUZZ_CHECK(read && same_values(*read, *offer.values));
  if (read_only) FUZZ_CHECK(!succeeds(PD_TensorCopy, tensor, packed.get(), 0U));
}

// One of our exports, whose holder may have changed its shape, must not come back any larger.
template <class Export, class Import>
Owned<PD_Tensor> sent_out_and_back(Choices& choices, const PD_Tensor* tensor, Export to_dlpack,
                                   Import from_dlpack) {
  const Description sent(tensor);
  auto* exported = made_by(to_dlpack, tensor);
  const bool has_flags = std::is_same_v<decltype(exported), DLManagedTensorVersioned*>;
  FUZZ_CHECK((exported != nullptr) == (has_flags || !(sent.view.flags & PD_TENSOR_READ_ONLY)));
  if (!exported) return nullptr;
  const bool edits = choices.flag();
  Integers dims = edits ? choices.dims() : Integers();
  std::optional<Integers> strides = edits ? choices.strides(dims.size()) : std::nullopt;
  if (edits) {
    exported->dl_tensor.dtype = choose_type(choices);
    exported->dl_tensor.ndim = static_cast<int32_t>(dims.size());
    exported->dl_tensor.shape = dims.data();
    exported->dl_tensor.strides = strides ? strides->data() : nullptr;
  }
  Owned<PD_Tensor> back(made_by(from_dlpack, exported));
  FUZZ_CHECK(back || edits);
  if (!back) {
    exported->deleter(exported);
    return nullptr;
  }
  const Description got(back.get());
  got.check();
  FUZZ_CHECK(edits ? got.storage == sent.storage && got.dims == dims : got == sent);
  return back;
}

template <class Managed, class Import>
void check_import(Choices& choices, Managed& source, Import from_dlpack, bool known_version,
                  bool read_only) {
  const Offer offer(choices);
  std::atomic<int> deletions{0};
  source.dl_tensor = offer.described;
  source.manager_ctx = &deletions;
  const bool has_deleter = !choices.rarely();
  if (has_deleter)
    source.deleter = [](Managed* self) { ++*static_cast<std::atomic<int>*>(self->manager_ctx); };
  const std::string_view bytes(reinterpret_cast<const char*>(&source), sizeof source);
  const std::string bytes_before(bytes);

  Owned<PD_Tensor> tensor(made_by(from_dlpack, &source));
  const bool accepted = tensor != nullptr;
  FUZZ_CHECK(accepted == (known_version && offer.is_sound()));
  if (accepted) {
    check_imported(tensor.get(), offer, read_only);
    Owned<PD_Tensor> back =
        choices.flag()
            ? sent_out_and_back(choices, tensor.get(), PD_TensorToDLPack, PD_NewTensorFromDLPack)
            : sent_out_and_back(choices, tensor.get(), PD_TensorToDLPackLegacy,
                                PD_NewTensorFromDLPackLegacy);
    if (back) tensor = std::move(back);
    FUZZ_CHECK(deletions == 0);
    tensor.reset();
    must(PD_PlaceSynchronize, offer.place);
    if (offer.device_memory) must(PD_PlaceEmptyCache, offer.place);
  }
  FUZZ_CHECK(deletions == (accepted && has_deleter ? 1 : 0));
  FUZZ_CHECK(bytes == bytes_before);
}

}  // namespace

void dlpack(std::string_view input) {
  Choices choices(input);
  if (choices.flag()) {
    DLManagedTensor legacy{};
    return check_import(choices, legacy, PD_NewTensorFromDLPackLegacy, true, false);
  }
  DLManagedTensorVersioned source{};
  source.version.major = choices.rarely() ? static_cast<uint32_t>(choices.integer()) : 1;
  source.version.minor = static_cast<uint32_t>(choices.integer());
  source.flags = choices.integer();
  check_import(choices, source, PD_NewTensorFromDLPack, source.version.major == 1,
               (source.flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0);
}

}  // namespace fuzz
