// A tensor: a description, and a reference to storage. The same class serves for a meta tensor,
// which never has storage, and for a list of tensors.
#pragma once

#include <pdplug/tensor.h>

#include "core/dtype.hpp"
#include "core/geometry.hpp"
#include "core/likely.hpp"
#include "core/small_block.hpp"
#include "core/storage.hpp"
#include "core/traits.hpp"

namespace pdplug {

using Tensor = ::PD_Tensor;
using Tensors = Span<Tensor* const>;
using LoD = std::vector<std::vector<size_t>>;

}  // namespace pdplug

struct PD_Tensor : pdplug::InSmallBlock<PD_Tensor> {
 public:
  using Dims = pdplug::Dims;
  enum class Kind : uint8_t { kData, kMeta };
  static constexpr size_t kInlineRank = 8;  // a higher one needs the heap

  explicit PD_Tensor(Kind kind = Kind::kData) : kind_(kind) {}
  // A tensor with no storage yet. Fails for a bad description. Null `strides` means row-major.
  PD_Tensor(PD_DataType dtype, Dims dims, const int64_t* strides);
  // A view of `storage`, which may be null. Null `strides` means row-major. `numel` must come from
  // checked_numel().
  PD_Tensor(PD_DataType dtype, Dims dims, const int64_t* strides, int64_t numel,
            pdplug::StorageRef storage, int64_t offset);
  // Copies share the storage. They do not take the LoD, and a list cannot be copied.
  PD_Tensor(const PD_Tensor& other);
  PD_Tensor& operator=(const PD_Tensor& other);
  ~PD_Tensor() = default;
  // As `delete`, but quicker for a tensor that alone holds a small storage.
  static void destroy(PD_Tensor* tensor);

  // The view is the first member, so an array of pointers to tensors is also one of pointers to
  // views.
  const PD_TensorView& view() const { return view_; }

  uint64_t traits() const { return traits_; }
  bool is(uint64_t trait) const { return (traits_ & trait) == trait; }
  bool is_meta() const { return kind_ == Kind::kMeta; }
  PD_DataType dtype() const { return view_.dtype; }
  int64_t element_size() const { return pdplug::dtype_size(view_.dtype); }
  PD_DataLayout layout() const { return layout_; }
  size_t rank() const { return static_cast<size_t>(view_.rank); }
  Dims dims() const { return {view_.dims, rank()}; }
  Dims strides() const { return {view_.strides, rank()}; }
  int64_t numel() const { return view_.numel; }
  int64_t offset() const { return view_.offset; }
  char* data() const { return static_cast<char*>(view_.data); }
  pdplug::Storage* storage() const { return storage_.get(); }
  const pdplug::StorageRef& storage_ref() const { return storage_; }
  pdplug::Place* place() const { return storage() ? &storage()->place : nullptr; }

  // Whether the address ranges meet. The caller knows that the two are on one place.
  bool may_overlap(const PD_Tensor& other) const {
    return begin_ < other.end_ && other.begin_ < end_;
  }
  // Whether each index names the same bytes in both.
  bool same_elements(const PD_Tensor& other) const;

  // Each fails with the reason why the tensor lacks the trait.
  void check_usable() const {
    if (!is(pdplug::traits::kUsable)) refuse_use();
  }
  void check_writable() const;

  // Null `strides` means row-major. Keeps the storage and the offset.
  [[gnu::noinline]] void describe(PD_DataType dtype, Dims dims, const int64_t* strides = nullptr);
  void set_dims(Dims dims);
  void set_strides(Dims strides);
  void set_dtype(PD_DataType dtype);
  void set_layout(PD_DataLayout layout);
  void set_offset(int64_t offset);
  void set_storage(pdplug::StorageRef storage, int64_t offset);
  // The same for a tensor that has just been made, and so is neither watched nor a list.
  void attach(pdplug::StorageRef storage, int64_t offset) noexcept;

  // Works its addresses out again, after its storage has been pointed at other memory.
  void follow_storage();

  // Returns the storage if StorageRef::reusable() allows it, and the tensor owns nothing else.
  // Otherwise returns null.
  pdplug::Storage* reusable_storage() const {
    return extras_ || is(pdplug::traits::kWatched) ? nullptr : storage_.reusable();
  }
  // Whether it has neither a description nor storage, as when PD_NewTensor has made it.
  bool is_blank() const { return traits_ == 0; }
  // Describes it anew, keeping the storage. Only for a blank tensor, or one with reusable storage.
  void reset(PD_DataType dtype, Dims dims, const int64_t* strides, int64_t numel, int64_t offset,
             PD_DataLayout layout = PD_LAYOUT_NCHW);
  // Becomes `other`, keeping nothing of the old tensor.
  void replace(const PD_Tensor& other);
  // Moves from `other`, LoD included. `other` may then only be destroyed.
  void take(PD_Tensor& other);
  // Allocates whatever take(other) or assignment would need, so that those can no longer fail.
  void reserve_for(const PD_Tensor& other);
  // Points a row-major tensor with reusable host storage at `data`, if only the address would
  // change.
  bool try_move(PD_DataType dtype, Dims dims, const int64_t* strides, void* data, uint32_t flags);

  // Another view of this storage. Fails if it reaches outside.
  PD_Tensor with_geometry(Dims dims, const int64_t* strides, int64_t offset) const;

  // A view with the channel dim moved as `layout` asks, or nothing if it needs no such change.
  std::optional<PD_Tensor> in_layout(PD_DataLayout layout) const;

  const pdplug::LoD* lod() const { return extras_ ? &extras_->lod : nullptr; }
  void set_lod(pdplug::LoD lod) { extras().lod = std::move(lod); }

  bool is_list() const { return is(pdplug::traits::kList); }
  pdplug::Tensors items() const { return extras_->items; }
  void make_list(pdplug::Tensors items);

  // A kernel may redescribe or reallocate an output that the caller wants written in place. While
  // watched, the first change saves the original. unwatch() says whether there is one to take.
  void watch() { traits_ |= pdplug::traits::kWatched; }
  bool unwatch() {
    traits_ &= ~pdplug::traits::kWatched;
    return extras_ && extras_->original;
  }
  std::unique_ptr<PD_Tensor> take_original() {
    return extras_ ? std::move(extras_->original) : nullptr;
  }

 private:
  struct Extras {
    [[gnu::noinline]] ~Extras();  // few tensors have any, so ~PD_Tensor leaves this out

    std::vector<int64_t> geometry;  // dims and strides above kInlineRank
    pdplug::LoD lod;
    std::vector<PD_Tensor*> items;
    std::unique_ptr<PD_Tensor> original;
  };

  Extras& extras();
  void check_not_list() const;
  [[noreturn, gnu::cold, gnu::noinline]] void refuse_use() const;
  void copy_description(const PD_Tensor& other);
  [[gnu::noinline]] int64_t* long_geometry();
  void before_change();
  void guard_change();
  void store_geometry(Dims dims, const int64_t* strides);
  [[gnu::noinline]] void refresh();
  void refresh(bool contiguous);
  uint64_t traits_of_description(bool contiguous) const;
  void refresh_storage(bool contiguous);

  PD_TensorView view_{sizeof(PD_TensorView), nullptr, 0, inline_,
                      inline_ + kInlineRank, 0,       1, PD_DTYPE_UNDEFINED,
                      PD_TENSOR_CONTIGUOUS};
  uint64_t traits_ = 0;
  uintptr_t begin_ = 0;
  uintptr_t end_ = 0;
  std::unique_ptr<Extras> extras_;
  PD_DataLayout layout_ = PD_LAYOUT_NCHW;
  Kind kind_;
  pdplug::StorageRef storage_;
  int64_t inline_[2 * kInlineRank];
};

inline bool PD_Tensor::try_move(PD_DataType new_dtype, Dims new_dims, const int64_t* new_strides,
                                void* new_data, uint32_t flags) {
  using namespace pdplug::traits;
  constexpr uint64_t kPlain = kUsable | kAligned | kContiguous;
  pdplug::Storage* memory = reusable_storage();
  if (!memory || !memory->place.is_host() || !is(kPlain) || new_dtype != dtype() ||
      layout_ != PD_LAYOUT_NCHW || flags != (view_.flags & PD_TENSOR_READ_ONLY) ||
      new_dims.size() != rank())
    return false;
  int64_t row_major = 1;
  for (size_t i = rank(); i-- > 0;) {
    const int64_t stride = new_strides ? new_strides[i] : row_major;
    if (new_dims[i] != inline_[i] || stride != inline_[kInlineRank + i]) return false;
    row_major *= inline_[i];
  }
  const auto address = reinterpret_cast<uintptr_t>(new_data);
  const uintptr_t bytes = end_ - begin_;
  // The last is for an empty tensor too, and for an end beyond the address space.
  if (!address || (address & (element_size() - 1)) != 0 || address + bytes <= address) return false;
  view_.data = memory->data = static_cast<char*>(new_data);
  memory->bytes = static_cast<int64_t>(bytes);
  view_.offset = 0;
  begin_ = address;
  end_ = address + bytes;
  return true;
}

namespace pdplug {

// Calls `visit` on each tensor of an argument: none for null, the items of a list, or else itself.
template <class Visit>
[[gnu::always_inline]] inline void for_each_tensor(Tensor* argument, Visit&& visit) {
  if (!argument) return;
  if (PD_LIKELY(!argument->is_list())) return visit(*argument);
  for (Tensor* item : argument->items()) visit(*item);
}

template <class Visit>
[[gnu::always_inline]] inline void for_each_tensor(Tensors arguments, Visit&& visit) {
  for (Tensor* argument : arguments) for_each_tensor(argument, visit);
}

}  // namespace pdplug
