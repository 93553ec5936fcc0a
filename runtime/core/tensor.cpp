#include "core/tensor.hpp"

#include "core/error.hpp"

using namespace pdplug;

// A new tensor has no old state to keep if a check fails, so one pass can both check and store its
// shape. describe() takes over for a shape that is long, empty or wrong.
PD_Tensor::PD_Tensor(PD_DataType dtype, Dims dims, const int64_t* strides) : kind_(Kind::kData) {
  check_dtype(dtype);
  int64_t numel = 1;
  int64_t bytes = 0;
  bool contiguous = true;
  const auto store = [&] {
    for (size_t i = dims.size(); i-- > 0;) {
      const int64_t dim = dims[i];
      const int64_t stride = strides ? strides[i] : numel;
      inline_[i] = dim;
      inline_[kInlineRank + i] = stride;
      if (PD_UNLIKELY(stride != numel) && dim != 1) contiguous = false;
      if (PD_UNLIKELY(dim <= 0 || __builtin_mul_overflow(numel, dim, &numel))) return false;
    }
    return !__builtin_mul_overflow(numel, dtype_size(dtype), &bytes);
  };
  if (PD_UNLIKELY(dims.size() > kInlineRank || !store())) {
    describe(dtype, dims, strides);
    return;
  }
  view_.rank = static_cast<int64_t>(dims.size());
  view_.numel = numel;
  view_.dtype = dtype;
  if (!contiguous) view_.flags = 0;
  traits_ = traits_of_description(contiguous);
}

PD_Tensor::PD_Tensor(PD_DataType dtype, Dims dims, const int64_t* strides, int64_t numel,
                     StorageRef storage, int64_t offset)
    : kind_(Kind::kData), storage_(std::move(storage)) {
  reset(dtype, dims, strides, numel, offset);
}

PD_Tensor::PD_Tensor(const PD_Tensor& other)
    : view_(other.view_),
      traits_(other.traits_ & ~traits::kWatched),
      begin_(other.begin_),
      end_(other.end_),
      layout_(other.layout_),
      kind_(Kind::kData),
      storage_(other.storage_) {
  other.check_not_list();
  store_geometry(other.dims(), other.view_.strides);
}

void PD_Tensor::destroy(PD_Tensor* tensor) {
  void* block = tensor ? tensor->storage_.release_small_block() : nullptr;
  if (!block) return delete tensor;
  tensor->~PD_Tensor();
  return_small_blocks(tensor, block);
}

void PD_Tensor::reset(PD_DataType dtype, Dims dims, const int64_t* strides, int64_t numel,
                      int64_t offset, PD_DataLayout layout) {
  layout_ = layout;
  store_geometry(dims, strides);
  view_.numel = numel;
  view_.dtype = dtype;
  view_.offset = offset;
  // The body is compiled twice, so that the common case has none of the other's branches.
  if (PD_LIKELY(!strides || is_row_major(this->dims(), this->strides()))) {
    refresh(true);
  } else {
    refresh();
  }
}

[[gnu::always_inline]] inline void PD_Tensor::copy_description(const PD_Tensor& other) {
  other.check_not_list();
  before_change();
  store_geometry(other.dims(), other.view_.strides);
  view_.data = other.view_.data;
  view_.offset = other.view_.offset;
  view_.numel = other.view_.numel;
  view_.dtype = other.view_.dtype;
  view_.flags = other.view_.flags;
  traits_ = (other.traits_ & ~traits::kWatched) | (traits_ & traits::kWatched);
  begin_ = other.begin_;
  end_ = other.end_;
  layout_ = other.layout_;
}

PD_Tensor& PD_Tensor::operator=(const PD_Tensor& other) {
  if (this == &other) return *this;
  copy_description(other);
  storage_ = other.storage_;
  return *this;
}

void PD_Tensor::take(PD_Tensor& other) {
  if (other.extras_) reserve_for(other);
  copy_description(other);
  storage_ = std::move(other.storage_);
  if (other.extras_) extras_->lod = std::move(other.extras_->lod);
}

void PD_Tensor::reserve_for(const PD_Tensor& other) {
  other.check_not_list();
  before_change();
  if (other.extras_) extras();
  if (other.rank() > kInlineRank) long_geometry();
}

void PD_Tensor::replace(const PD_Tensor& other) {
  *this = other;
  if (!extras_) return;
  extras_->lod.clear();
  if (rank() <= kInlineRank && !extras_->original) extras_.reset();
}

bool PD_Tensor::same_elements(const PD_Tensor& other) const {
  return data() == other.data() && element_size() == other.element_size() &&
         equal(dims(), other.dims()) && same_strides(dims(), strides(), other.strides());
}

void PD_Tensor::check_not_list() const {
  if (is_list()) fail(PD_ERROR_WRONG_TYPE, "expected a tensor, got a list of tensors");
}

void PD_Tensor::refuse_use() const {
  check_not_list();
  if (!storage()) fail(PD_ERROR_INVALID_ARGUMENT, "the tensor has no storage");
  check_dtype(dtype());
  fail(PD_ERROR_INVALID_ARGUMENT, "the view (", dtype(), ", shape ", dims(), ", strides ",
       strides(), ", offset ", offset(), ") reaches outside its storage of ", storage()->bytes,
       " bytes");
}

void PD_Tensor::check_writable() const {
  check_usable();
  if (is(traits::kWritable)) return;
  if (storage()->read_only) fail(PD_ERROR_READ_ONLY, "the tensor's memory is read-only");
  fail(PD_ERROR_INVALID_ARGUMENT, "the view (shape ", dims(), ", strides ", strides(),
       ") may overlap itself, so it cannot be written");
}

void PD_Tensor::describe(PD_DataType dtype, Dims dims, const int64_t* strides) {
  const int64_t numel = checked_numel(dims, dtype_size(dtype), is_meta());
  before_change();
  store_geometry(dims, strides);
  view_.numel = numel;
  view_.dtype = dtype;
  refresh();
}

void PD_Tensor::set_dims(Dims new_dims) {
  if (!equal(new_dims, dims())) describe(dtype(), new_dims);
}

void PD_Tensor::set_strides(Dims new_strides) {
  if (new_strides.size() != rank()) {
    fail(PD_ERROR_INVALID_ARGUMENT, "got ", new_strides.size(), " strides for a tensor of rank ",
         rank(), "; set the dims first");
  }
  if (!equal(new_strides, strides())) describe(dtype(), dims(), new_strides.data());
}

void PD_Tensor::set_dtype(PD_DataType new_dtype) {
  if (new_dtype == dtype()) return;
  check_dtype_or_undefined(new_dtype);
  describe(new_dtype, dims(), view_.strides);
}

void PD_Tensor::set_layout(PD_DataLayout layout) {
  if (layout == layout_) return;
  check_layout(layout);
  before_change();
  layout_ = layout;
  refresh();
}

void PD_Tensor::set_offset(int64_t offset) {
  if (offset == view_.offset) return;
  if (offset < 0) fail(PD_ERROR_INVALID_ARGUMENT, "the offset ", offset, " is negative");
  before_change();
  view_.offset = offset;
  refresh();
}

void PD_Tensor::set_storage(StorageRef storage, int64_t offset) {
  before_change();
  attach(std::move(storage), offset);
}

void PD_Tensor::attach(StorageRef storage, int64_t offset) noexcept {
  std::swap(storage_, storage);
  view_.offset = offset;
  PD_LIKELY(is(traits::kContiguous)) ? refresh_storage(true) : refresh();
}

void PD_Tensor::follow_storage() { refresh_storage(is(traits::kContiguous)); }

PD_Tensor PD_Tensor::with_geometry(Dims dims, const int64_t* strides, int64_t offset) const {
  PD_Tensor result(*this);
  result.describe(dtype(), dims, strides);
  result.set_offset(offset);
  result.check_usable();
  return result;
}

std::optional<PD_Tensor> PD_Tensor::in_layout(PD_DataLayout layout) const {
  const auto between = [&](PD_DataLayout first, PD_DataLayout last, size_t their_rank) {
    return rank() == their_rank &&
           ((layout_ == first && layout == last) || (layout_ == last && layout == first));
  };
  if (!between(PD_LAYOUT_NCHW, PD_LAYOUT_NHWC, 4) && !between(PD_LAYOUT_NCDHW, PD_LAYOUT_NDHWC, 5))
    return std::nullopt;
  const bool to_last = layout == PD_LAYOUT_NHWC || layout == PD_LAYOUT_NDHWC;
  const auto rotated = [&](Dims values) {
    std::vector<int64_t> result(values.begin(), values.end());
    std::rotate(result.begin() + 1, to_last ? result.begin() + 2 : result.end() - 1, result.end());
    return result;
  };
  PD_Tensor view = with_geometry(rotated(dims()), rotated(strides()).data(), offset());
  view.set_layout(layout);
  return view;
}

void PD_Tensor::make_list(Tensors items) {
  extras().items.assign(items.begin(), items.end());
  traits_ = traits::kList;
}

PD_Tensor::Extras::~Extras() = default;

PD_Tensor::Extras& PD_Tensor::extras() {
  if (!extras_) extras_ = std::make_unique<Extras>();
  return *extras_;
}

int64_t* PD_Tensor::long_geometry() {
  extras().geometry.resize(2 * size_t{PD_MAX_RANK});
  return extras_->geometry.data();
}

void PD_Tensor::before_change() {
  if (PD_UNLIKELY(extras_ || is(traits::kWatched))) guard_change();
}

// This is kept out of before_change(), so that an unwatched tensor needs no stack frame there.
[[gnu::noinline]] void PD_Tensor::guard_change() {
  check_not_list();
  if (is(traits::kWatched) && !extras().original)
    extras_->original = std::make_unique<PD_Tensor>(*this);
}

// The arguments may point into this tensor's own arrays: those stay where they are for any rank.
[[gnu::always_inline]] inline void PD_Tensor::store_geometry(Dims dims, const int64_t* strides) {
  int64_t* own_dims = inline_;
  int64_t* own_strides = inline_ + kInlineRank;
  if (PD_UNLIKELY(dims.size() > kInlineRank)) {
    own_dims = long_geometry();
    own_strides = own_dims + PD_MAX_RANK;
  }
  if (strides) {
    for (size_t i = 0; i < dims.size(); ++i) {
      const int64_t dim = dims[i];
      own_strides[i] = strides[i];
      own_dims[i] = dim;
    }
  } else {
    for (size_t i = 0; i < dims.size(); ++i) own_dims[i] = dims[i];
    int64_t stride = 1;
    for (size_t i = dims.size(); i-- > 0;) {
      own_strides[i] = stride;
      if (PD_LIKELY(own_dims[i] > 0 && stride > 0)) {
        stride *= own_dims[i];
      } else if (own_dims[i] < 0) {
        stride = -1;  // unknown, as the dim is
      }
    }
  }
  view_.rank = static_cast<int64_t>(dims.size());
  view_.dims = own_dims;
  view_.strides = own_strides;
}

void PD_Tensor::refresh() {
  if (!is_meta()) refresh(is_row_major(dims(), strides()));
}

[[gnu::always_inline]] inline void PD_Tensor::refresh(bool contiguous) {
  traits_ = (traits_ & traits::kWatched) | traits_of_description(contiguous);
  refresh_storage(contiguous);
}

[[gnu::always_inline]] inline uint64_t PD_Tensor::traits_of_description(bool contiguous) const {
  return dtype_index(dtype()) | rank() << traits::kRankShift |
         uint64_t{layout_} << traits::kLayoutShift | (contiguous ? traits::kContiguous : 0);
}

// Works out the flags, addresses and traits that depend on the storage.
[[gnu::always_inline]] inline void PD_Tensor::refresh_storage(bool contiguous) {
  const Storage* memory = storage();
  uint32_t flags = contiguous ? PD_TENSOR_CONTIGUOUS : 0;
  uint64_t found = traits_ & traits::kOfDescription;
  Location location;
  if (PD_LIKELY(memory)) {
    flags |= uint32_t{memory->read_only} * PD_TENSOR_READ_ONLY |
             uint32_t{memory->pinned_for != nullptr} * PD_TENSOR_PINNED;
    location = locate(view_, *memory, contiguous);
    found |= traits::kHasStorage | location.traits;
  }
  view_.flags = flags;
  view_.data = reinterpret_cast<void*>(location.data);
  begin_ = location.begin;
  end_ = location.end;
  traits_ = found;
}
