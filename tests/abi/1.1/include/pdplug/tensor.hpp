// An owned tensor.
#ifndef PDPLUG_TENSOR_HPP
#define PDPLUG_TENSOR_HPP

#include <pdplug/detail/view_geometry.hpp>
#include <pdplug/tensor_options.hpp>

#include <memory>
#include <utility>

namespace pd {

// Owns one handle, and is move-only. Views and the results of `to` are tensors of their own that
// may share its storage. A tensor that has been moved from may only be assigned to or destroyed.
class Tensor : public detail::TensorBase {
 public:
  // Blank, to receive an op's result or to be given a shape.
  Tensor() : Tensor(PD_NewTensor()) {}

  // Blank. mutable_data() will allocate it on `place`.
  explicit Tensor(Place place) : Tensor() { home_ = place; }

  // Uninitialised.
  Tensor(Place place, DataType dtype, Shape shape)
      : Tensor(checked(PD_NewTensorOn, place.handle(), dtype, rank_of(shape), shape.data(),
                       nullptr)) {}

  // Takes ownership of `handle`.
  explicit Tensor(PD_Tensor* handle) : TensorBase(handle, nullptr) {
    if (!handle) detail::throw_last_error();
    view_ = PD_TensorGetView(handle, nullptr);
    if (view_) return;
    snapshot_ = std::make_unique<detail::Snapshot>();
    view_ = snapshot_->fill(handle);
  }

  // A copy of `values`, which are in row-major order.
  template <class T>
  static Tensor from(Span<T> values, Shape shape, Place place = Place::host()) {
    Tensor result(place, dtype_of<T>, shape);
    require(static_cast<int64_t>(values.size()) == result.size(), "got ", values.size(),
            " values for the shape ", shape);
    const Tensor source(checked(PD_NewTensorFromMemory, nullptr, dtype_of<T>, rank_of(shape),
                                shape.data(), nullptr, const_cast<T*>(values.data()),
                                uint32_t{PD_TENSOR_READ_ONLY}, nullptr, nullptr));
    result.copy_from(source);
    return result;
  }

  // See dlpack.h: `source` is taken over only on success.
  static Tensor from_dlpack(DLManagedTensorVersioned* source) {
    return Tensor(checked(PD_NewTensorFromDLPack, source));
  }
  static Tensor from_dlpack(DLManagedTensor* source) {
    return Tensor(checked(PD_NewTensorFromDLPackLegacy, source));
  }

  Tensor(Tensor&& other) noexcept : TensorBase(nullptr, nullptr) { swap(other); }
  Tensor& operator=(Tensor&& other) noexcept {
    Tensor(std::move(other)).swap(*this);
    return *this;
  }
  ~Tensor() {
    if (handle_) PD_DeleteTensor(handle_);
  }

  operator TensorMut() { return {handle_, view_}; }

  // Hands the handle to the caller, and leaves this as if moved from.
  [[nodiscard]] PD_Tensor* release() { return std::exchange(handle_, nullptr); }

  // The caller owns the result, and must call its deleter.
  [[nodiscard]] DLManagedTensorVersioned* to_dlpack() const {
    return checked(PD_TensorToDLPack, handle_);
  }
  [[nodiscard]] DLManagedTensor* to_dlpack_legacy() const {
    return checked(PD_TensorToDLPackLegacy, handle_);
  }

  DataType type() const { return dtype(); }

  // Unlike a borrowed tensor, one without storage has a place too: where it will be allocated.
  Place place() const {  // NOLINT(bugprone-derived-method-shadowing-base-method)
    return has_storage() ? TensorBase::place() : home_ ? *home_ : Place::host();
  }

  // The calling thread's current stream on the tensor's place, for queueing work of one's own.
  PD_Stream stream() const { return checked(PD_PlaceGetCurrentStream, place().handle()); }

  // Sets the shape. With as many elements as before, the values stay, in row-major order. Otherwise
  // the tensor lets go of its storage, and mutable_data() allocates anew.
  void reshape(Shape shape) {
    Tensor result(place());
    TensorMut(result).set_shape(shape);
    if (has_storage() && result.size() == size()) {
      const Tensor packed = contiguous();
      result = Tensor(checked(PD_NewTensorAsStrided, packed.handle(), rank_of(shape), shape.data(),
                              nullptr, packed.offset()));
    }
    *this = std::move(result);
    shaped_ = true;
  }

  // The data, for writing. Allocates it if there is none, and moves it if it is not on `where`.
  template <class T>
  T* mutable_data(std::optional<Place> where = std::nullopt) {
    if (!has_storage()) {
      require(shaped_ || rank() > 0,
              "the tensor has no shape yet: call reshape() before mutable_data()");
      *this = Tensor(where ? *where : place(), dtype_of<T>, shape());
    } else if (where && *where != place() && dtype() == dtype_of<T>) {
      *this = copy_to(*where);
    }
    return writable_data<T>();
  }

  // The values in row-major order, wherever the tensor is.
  template <class T>
  std::vector<T> to_vector() const {
    const Tensor host = to(Place::host(), dtype(), false, false, PD_FORMAT_CONTIGUOUS);
    return std::vector<T>(host.data<T>(), host.data<T>() + size());
  }

  void copy_from(TensorRef source, bool non_blocking = false) {
    TensorMut(*this).copy_from(source, non_blocking);
  }

  // These two always give new storage.
  Tensor copy_to(Place where) const { return to(where, dtype(), false, true); }
  Tensor cast(DataType new_dtype) const { return to(new_dtype, false, true); }

  Tensor contiguous(MemoryFormat format = PD_FORMAT_CONTIGUOUS) const {
    return to(TensorOptions(), false, false, format);
  }

  // PyTorch's five overloads. With nothing to change and no `copy`, the result shares this storage.
  using Format = std::optional<MemoryFormat>;
  Tensor to(const TensorOptions& options = {}, bool non_blocking = false, bool copy = false,
            Format format = {}) const {
    require(!format || !options.format_,
            "the memory format is given both in the options and as an argument");
    const DataLayout wanted = options.layout_.value_or(PD_LAYOUT_STRIDED);
    if (wanted != PD_LAYOUT_STRIDED && wanted != PD_LAYOUT_ANY && wanted != layout()) {
      fail(PD_ERROR_UNSUPPORTED, "to() cannot change the layout from ",
           PD_DataLayoutGetName(layout()), " to ", PD_DataLayoutGetName(wanted),
           "; use permute() or a memory format");
    }
    const uint32_t flags = (non_blocking ? PD_TO_NON_BLOCKING : 0) | (copy ? PD_TO_COPY : 0) |
                           (options.pinned_.value_or(false) ? PD_TO_PINNED : 0);
    return Tensor(checked(PD_NewTensorTo, handle_,
                          options.device_ ? options.device_->handle() : nullptr,
                          options.dtype_.value_or(PD_DTYPE_UNDEFINED),
                          format.value_or(options.format_.value_or(PD_FORMAT_PRESERVE)), flags));
  }
  Tensor to(std::optional<DataType> dtype, std::optional<DataLayout> layout,
            std::optional<Place> device, std::optional<bool> pin_memory, bool non_blocking = false,
            bool copy = false, Format format = {}) const {
    return to(TensorOptions().dtype(dtype).layout(layout).device(device).pinned_memory(pin_memory),
              non_blocking, copy, format);
  }
  Tensor to(Place device, DataType dtype, bool non_blocking = false, bool copy = false,
            Format format = {}) const {
    return to(TensorOptions(device).dtype(dtype), non_blocking, copy, format);
  }
  Tensor to(DataType dtype, bool non_blocking = false, bool copy = false,
            Format format = {}) const {
    return to(TensorOptions().dtype(dtype), non_blocking, copy, format);
  }
  Tensor to(TensorRef other, bool non_blocking = false, bool copy = false,
            Format format = {}) const {
    return to(other.place(), other.dtype(), non_blocking, copy, format);
  }

  // Views, which share this storage. Axes may be negative. `slice` follows Python: indices may be
  // negative and are clamped, and a negative step runs backwards. In `expand`, -1 keeps a dim. The
  // offset of `as_strided` counts bytes from the start of the storage, and defaults to this
  // tensor's.
  Tensor slice(int64_t axis, int64_t start, int64_t stop, int64_t step = 1) const {
    return viewed(detail::sliced(*this, axis, start, stop, step));
  }
  Tensor permute(Shape axes) const { return viewed(detail::permuted(*this, axes)); }
  Tensor expand(Shape shape) const { return viewed(detail::expanded(*this, shape)); }
  Tensor as_strided(Shape shape, Shape strides,
                    std::optional<int64_t> byte_offset = std::nullopt) const {
    require(shape.size() == strides.size(), "the strides ", strides, " do not match the shape ",
            shape);
    return Tensor(checked(PD_NewTensorAsStrided, handle_, rank_of(shape), shape.data(),
                          strides.data(), byte_offset.value_or(offset())));
  }

 private:
  static int64_t rank_of(Shape shape) { return static_cast<int64_t>(shape.size()); }
  Tensor viewed(const detail::Geometry& view) const {
    return as_strided(view.dims, view.strides, view.offset);
  }

  void swap(Tensor& other) noexcept {
    std::swap(handle_, other.handle_);
    std::swap(view_, other.view_);
    std::swap(snapshot_, other.snapshot_);
    std::swap(home_, other.home_);
    std::swap(shaped_, other.shaped_);
  }

  std::unique_ptr<detail::Snapshot> snapshot_;
  std::optional<Place> home_;
  bool shaped_ = false;
};

}  // namespace pd

#endif
