#include "check/guarded_tensor.hpp"

#include <algorithm>
#include <cstring>

#include "check/value_text.hpp"
#include "check/values.hpp"
#include "common/text.hpp"

namespace check {
namespace {

// This many bytes catch the writes of a whole work-group that lacks a bounds check.
constexpr int64_t kTrailingGuard = 4096;

// An input's guards are NaN as floats, so reading one spoils the result. An output's guards have
// another value. If the two were equal, a copy that overran both tensors would go unseen.
constexpr char kInputGuard = '\xff';
constexpr char kOutputGuard = '\xa5';

// Returns each element's distance in bytes from the first element, in row-major order.
Dims positions_of(const Dims& shape, const Dims& strides, int64_t element_size) {
  Dims positions(ops::count(shape));
  size_t known = positions.empty() ? 0 : 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    const size_t block = known;
    for (int64_t i = 1; i < shape[axis]; ++i) {
      for (size_t k = 0; k < block; ++k)
        positions[known++] = positions[k] + i * strides[axis] * element_size;
    }
  }
  return positions;
}

// Returns the range of bytes that the elements span, as [begin, end).
std::pair<int64_t, int64_t> extent_of(const Dims& positions, int64_t element_size) {
  if (positions.empty()) return {0, 0};
  const auto [low, high] = std::minmax_element(positions.begin(), positions.end());
  return {*low, *high + element_size};
}

std::string gathered(const char* origin, const Dims& positions, size_t element_size) {
  std::string bytes(positions.size() * element_size, '\0');
  for (size_t i = 0; i < positions.size(); ++i)
    std::memcpy(&bytes[i * element_size], origin + positions[i], element_size);
  return bytes;
}

}  // namespace

GuardedTensor::GuardedTensor(const Operand& operand, const Placement& placement, pd::Place place)
    : operand_(operand),
      placement_(placement),
      element_size_(static_cast<int64_t>(PD_DataTypeGetSize(operand.dtype))),
      positions_(positions_of(operand.shape, placement.strides, element_size_)) {
  const auto [begin, end] = extent_of(positions_, element_size_);
  offset_ = placement.leading_guard - begin;
  // The storage is also large enough for a kernel that wrongly treats the tensor as dense.
  const int64_t size =
      offset_ + std::max(end, static_cast<int64_t>(operand.bytes.size())) + kTrailingGuard;
  if (placement.stored_densely)
    positions_ = positions_of(operand.shape, dense_strides(operand.shape), element_size_);
  if (!placement.stored_at_start) {
    for (int64_t& position : positions_) position += offset_;
  }

  before_.assign(size, operand.is_output ? kOutputGuard : kInputGuard);
  for (size_t i = 0; i < positions_.size(); ++i) {
    char* element = &before_[positions_[i]];
    std::memcpy(element, &operand.bytes[i * element_size_], element_size_);
    if (placement.zeroed) std::memset(element, 0, element_size_);
  }
  storage_ = pd::Tensor(place, operand.dtype, {size / element_size_});
}

void GuardedTensor::upload(const Driver& driver) const {
  driver.write(storage_.view().data, before_);
}

void GuardedTensor::queue_upload(const DeviceAndStream& device) {
  const Driver& driver = device.driver;
  driver.write(storage_.view().data, std::string(before_.size(), kInputGuard));
  staging_.emplace(driver, RawBuffer::kPinned, before_.size()).write(before_);
  driver.queue_upload(device.stream.handle(), storage_.view().data, staging_->data(),
                      before_.size());
}

void GuardedTensor::download(const Driver& driver) {
  after_ = driver.read(storage_.view().data, before_.size());
}

pd::Tensor GuardedTensor::view() const {
  return storage_.as_strided(operand_.shape, placement_.strides, offset_);
}

std::string GuardedTensor::elements() const {
  return gathered(after_.data(), positions_, element_size_);
}

std::optional<Finding> GuardedTensor::broken_guards() const {
  if (after_ == before_) return std::nullopt;
  std::string guards = after_;
  for (const int64_t at : positions_) std::memcpy(&guards[at], &before_[at], element_size_);
  if (guards == before_) return std::nullopt;

  const int64_t first =
      std::mismatch(guards.begin(), guards.end(), before_.begin()).first - guards.begin();
  const int64_t past_last =
      guards.rend() - std::mismatch(guards.rbegin(), guards.rend(), before_.rbegin()).first;
  const auto [begin, end] =
      positions_.empty() ? std::pair(offset_, offset_) : extent_of(positions_, element_size_);
  const auto wrote = [&](int64_t bytes, bool maybe_more, const char* where) {
    const std::string count =
        common::counted((bytes + element_size_ - 1) / element_size_, "element");
    return Finding("bounds",
                   "wrote " + count + (maybe_more ? " or more" : "") + where + operand_.name);
  };
  if (past_last > end) {
    const bool to_the_edge = past_last == static_cast<int64_t>(guards.size());
    return wrote(past_last - end, to_the_edge, " past the end of ");
  }
  if (first < begin) return wrote(begin - first, first == 0, " before the start of ");
  return Finding("bounds", "wrote between the elements of " + operand_.name);
}

std::optional<Finding> GuardedTensor::changed_elements() const {
  if (after_ == before_) return std::nullopt;
  const std::string now = elements();
  const std::string& then = operand_.bytes;
  const size_t index =
      (std::mismatch(now.begin(), now.end(), then.begin()).first - now.begin()) / element_size_;
  Finding finding("input changed", "changed its input " + operand_.name);
  finding.expected = excerpt(operand_, decoded(then, operand_.dtype), index);
  finding.actual = excerpt(operand_, decoded(now, operand_.dtype), index);
  return finding;
}

std::string elements_of(const pd::Tensor& tensor, const Driver& driver) {
  if (tensor.size() == 0) return "";
  const auto size = static_cast<int64_t>(PD_DataTypeGetSize(tensor.dtype()));
  const Dims positions =
      positions_of(tensor.shape().to_vector(), tensor.strides().to_vector(), size);
  const auto [begin, end] = extent_of(positions, size);
  const std::string bytes =
      driver.read(static_cast<const char*>(tensor.raw_data()) + begin, end - begin);
  return gathered(bytes.data() - begin, positions, size);
}

}  // namespace check
