// paddle::optional: std::optional, with the members that Paddle's has besides.
#ifndef PDPLUG_COMPAT_OPTIONAL_H
#define PDPLUG_COMPAT_OPTIONAL_H

#include <optional>

namespace paddle {

using none_t = std::nullopt_t;
inline constexpr none_t none = std::nullopt;

template <class T>
class optional : public std::optional<T> {
 public:
  using std::optional<T>::optional;
  optional() = default;
  optional(bool present, const T& value) {
    if (present) this->emplace(value);
  }

  bool is_initialized() const { return this->has_value(); }
  T& get() { return this->value(); }
  const T& get() const { return this->value(); }
  T* get_ptr() { return *this ? &**this : nullptr; }
  const T* get_ptr() const { return *this ? &**this : nullptr; }
  const T& get_value_or(const T& otherwise) const { return *this ? **this : otherwise; }
};

template <class T>
optional<T> make_optional(const T& value) {
  return {true, value};
}

template <class T>
optional<T> make_optional(bool present, const T& value) {
  return {present, value};
}

}  // namespace paddle

#endif
