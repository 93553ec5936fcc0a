// Reading and describing tensors and meta tensors.
#include "guard.hpp"

#include "device/tracked_storage.hpp"

using namespace pdplug;

namespace {

const Tensor& readable(const Entry& entry, const PD_Tensor* tensor) {
  return entry.need(tensor, "tensor");
}
const Tensor& readable(const Entry& entry, const PD_MetaTensor* tensor) {
  return readable(entry, from_meta(tensor));
}
Tensor& writable(const Entry& entry, PD_Tensor* tensor) { return entry.need(tensor, "tensor"); }

Tensor& writable(const Entry& entry, PD_MetaTensor* tensor) {
  Tensor& meta = writable(entry, from_meta(tensor));
  if (!meta.is_meta())
    fail(PD_ERROR_READ_ONLY, entry.function, ": shape inference cannot change an op's input");
  return meta;
}

int64_t at(const Entry& entry, Dims values, size_t index) {
  entry.check_index(index, values.size(), "dims");
  return values[index];
}

}  // namespace

// The functions that tensors and meta tensors have alike.
#define PD_GETTER(Handle, Name, type, value)                          \
  type Handle##Name(const Handle* tensor, PD_Status* status) {        \
    PD_GUARD(status)->type { return readable(entry, tensor).value; }; \
  }
#define PD_DESCRIPTION_FUNCTIONS(Handle)                                                       \
  PD_GETTER(Handle, GetPDDataType, PD_DataType, dtype())                                       \
  PD_GETTER(Handle, GetDataLayout, PD_DataLayout, layout())                                    \
  PD_GETTER(Handle, GetElementCount, int64_t, numel())                                         \
  PD_GETTER(Handle, GetNumDims, int64_t, view().rank)                                          \
  PD_GETTER(Handle, GetNumStrides, int64_t, view().rank)                                       \
  PD_GETTER(Handle, IsValid, bool, dtype() != PD_DTYPE_UNDEFINED)                              \
  int64_t Handle##GetDim(const Handle* tensor, size_t index, PD_Status* status) {              \
    PD_GUARD(status) { return at(entry, readable(entry, tensor).dims(), index); };             \
  }                                                                                            \
  int64_t Handle##GetStride(const Handle* tensor, size_t index, PD_Status* status) {           \
    PD_GUARD(status) { return at(entry, readable(entry, tensor).strides(), index); };          \
  }                                                                                            \
  void Handle##SetDims(Handle* tensor, int64_t rank, const int64_t* dims, PD_Status* status) { \
    PD_GUARD(status) { writable(entry, tensor).set_dims(checked_dims(rank, dims)); };          \
  }                                                                                            \
  void Handle##SetStrides(Handle* tensor, int64_t rank, const int64_t* strides,                \
                          PD_Status* status) {                                                 \
    PD_GUARD(status) { writable(entry, tensor).set_strides(checked_dims(rank, strides)); };    \
  }                                                                                            \
  void Handle##SetDataType(Handle* tensor, PD_DataType dtype, PD_Status* status) {             \
    PD_GUARD(status) { writable(entry, tensor).set_dtype(dtype); };                            \
  }                                                                                            \
  void Handle##SetDataLayout(Handle* tensor, PD_DataLayout layout, PD_Status* status) {        \
    PD_GUARD(status) { writable(entry, tensor).set_layout(layout); };                          \
  }

PD_DESCRIPTION_FUNCTIONS(PD_Tensor)
PD_DESCRIPTION_FUNCTIONS(PD_MetaTensor)
PD_GETTER(PD_Tensor, GetOffset, size_t, offset())
PD_GETTER(PD_Tensor, GetHolder, void*, storage())
PD_GETTER(PD_Tensor, GetPlace, PD_Place*, place())
PD_GETTER(PD_Tensor, IsInitialized, bool, storage() != nullptr)

const PD_TensorView* PD_TensorGetView(const PD_Tensor* tensor, PD_Status* status) {
  if (!tensor) {
    report_null(__func__, "tensor", status);
    return nullptr;
  }
  if (status) *status = C_SUCCESS;
  return &tensor->view();
}

int64_t PD_TensorGetByteSize(const PD_Tensor* tensor, PD_Status* status) {
  PD_GUARD(status) {
    const Storage* storage = PD_NEED(tensor).storage();
    return storage ? std::max<int64_t>(storage->bytes - tensor->offset(), 0) : 0;
  };
}

void* PD_TensorGetDataPointer(const PD_Tensor* tensor, PD_Status* status) {
  PD_GUARD(status)->void* {
    PD_NEED(tensor).check_usable();
    if (tensor->place()->is_host()) order_before(*tensor->storage(), Access::kWrite, nullptr);
    return tensor->data();
  };
}

void PD_TensorSetOffset(PD_Tensor* tensor, int64_t offset, PD_Status* status) {
  PD_GUARD(status) { PD_NEED(tensor).set_offset(offset); };
}

void PD_TensorShareDataWith(PD_Tensor* dst, const PD_Tensor* src, PD_Status* status) {
  PD_GUARD(status) { PD_NEED(dst) = PD_NEED(src); };
}

void PD_TensorGetLoD(const PD_Tensor* tensor, PD_List* data, PD_List* offset, PD_Status* status) {
  PD_GUARD(status) {
    PD_NEED(data);
    PD_NEED(offset);
    std::vector<size_t> values;
    std::vector<size_t> starts{0};
    for (const auto& level : PD_NEED(tensor).lod() ? *tensor->lod() : LoD()) {
      values.insert(values.end(), level.begin(), level.end());
      starts.push_back(values.size());
    }
    const PD_List value_list =
        owned_list<size_t>(values.size(), [&](size_t i) { return values[i]; });
    std::unique_ptr<size_t[]> until_both_exist(static_cast<size_t*>(value_list.data));
    *offset = owned_list<size_t>(starts.size(), [&](size_t i) { return starts[i]; });
    *data = {value_list.size, until_both_exist.release()};
  };
}

void PD_TensorResetLoD(PD_Tensor* tensor, PD_List data, PD_List offset, PD_Status* status) {
  PD_GUARD(status) {
    const auto values = entry.array(static_cast<const size_t*>(data.data), data.size, "data");
    const auto starts = entry.array(static_cast<const size_t*>(offset.data), offset.size, "offset");
    LoD lod;
    for (size_t level = 1; level < starts.size(); ++level) {
      if (starts[level - 1] > starts[level] || starts[level] > values.size()) {
        fail(PD_ERROR_OUT_OF_RANGE, "LoD level ", level - 1, " runs from ", starts[level - 1],
             " to ", starts[level], ", but there are ", values.size(), " entries");
      }
      lod.emplace_back(values.begin() + starts[level - 1], values.begin() + starts[level]);
    }
    PD_NEED(tensor).set_lod(std::move(lod));
  };
}

void PD_TensorShareLoDWith(PD_Tensor* dst, const PD_Tensor* src, PD_Status* status) {
  PD_GUARD(status) {
    PD_NEED(dst);
    if (PD_NEED(src).lod() || dst->lod()) dst->set_lod(src->lod() ? *src->lod() : LoD());
  };
}
