// phi::dtype::complex. Its arithmetic is std::complex's.
#ifndef PDPLUG_COMPAT_COMPLEX_H
#define PDPLUG_COMPAT_COMPLEX_H

#include <complex>
#include <type_traits>

namespace phi::dtype {

template <class T>
struct alignas(2 * sizeof(T)) complex {
  using value_type = T;

  T real;
  T imag;

  complex() = default;
  constexpr complex(T re, T im) : real(re), imag(im) {}
  template <class U, std::enable_if_t<std::is_convertible_v<U, T>, int> = 0>
  constexpr complex(const U& re) : complex(static_cast<T>(re), 0) {}
  template <class U>
  explicit complex(const complex<U>& other) : complex(T(other.real), T(other.imag)) {}
  template <class U>
  complex(const std::complex<U>& other) : complex(T(other.real()), T(other.imag())) {}

  template <class U>
  explicit operator std::complex<U>() const {
    return {U(real), U(imag)};
  }
  template <class U, std::enable_if_t<std::is_fundamental_v<U>, int> = 0>
  explicit operator U() const {
    return static_cast<U>(std::is_same_v<U, bool> && real == 0 ? imag : real);
  }
  std::complex<T> standard() const { return {real, imag}; }

#define PD_DETAIL_OPERATOR(sign)                                                                \
  friend complex operator sign(complex a, complex b) { return a.standard() sign b.standard(); } \
  friend complex& operator sign## = (complex & a, complex b) { return a = a sign b; }
  PD_DETAIL_OPERATOR(+)
  PD_DETAIL_OPERATOR(-)
  PD_DETAIL_OPERATOR(*)
  PD_DETAIL_OPERATOR(/)
#undef PD_DETAIL_OPERATOR
  friend complex operator-(complex a) { return {-a.real, -a.imag}; }
  friend bool operator==(complex a, complex b) { return a.standard() == b.standard(); }
  friend bool operator!=(complex a, complex b) { return !(a == b); }

  // Paddle orders complex numbers by their real parts.
  friend bool operator<(complex a, complex b) { return a.real < b.real; }
  friend bool operator<=(complex a, complex b) { return a.real <= b.real; }
  friend bool operator>(complex a, complex b) { return b < a; }
  friend bool operator>=(complex a, complex b) { return b <= a; }
  friend std::ostream& operator<<(std::ostream& out, complex a) {
    return out << "real:" << a.real << " imag:" << a.imag;
  }
};

#define PD_DETAIL_FUNCTION(Result, name, value) \
  template <class T>                            \
  Result name(const complex<T>& a) {            \
    return value;                               \
  }
#define PD_DETAIL_STANDARD(name) PD_DETAIL_FUNCTION(complex<T>, name, std::name(a.standard()))
PD_DETAIL_FUNCTION(bool, isnan, std::isnan(a.real) || std::isnan(a.imag))
PD_DETAIL_FUNCTION(bool, isinf, std::isinf(a.real) || std::isinf(a.imag))
PD_DETAIL_FUNCTION(bool, isfinite, std::isfinite(a.real) && std::isfinite(a.imag))
PD_DETAIL_FUNCTION(T, abs, std::abs(a.standard()))
PD_DETAIL_FUNCTION(T, arg, std::arg(a.standard()))
PD_DETAIL_STANDARD(conj)
PD_DETAIL_STANDARD(sqrt)
PD_DETAIL_STANDARD(exp)
PD_DETAIL_STANDARD(log)
PD_DETAIL_STANDARD(sin)
PD_DETAIL_STANDARD(cos)
PD_DETAIL_STANDARD(tan)
PD_DETAIL_STANDARD(asin)
PD_DETAIL_STANDARD(acos)
PD_DETAIL_STANDARD(atan)
PD_DETAIL_STANDARD(sinh)
PD_DETAIL_STANDARD(cosh)
PD_DETAIL_STANDARD(tanh)
PD_DETAIL_STANDARD(asinh)
PD_DETAIL_STANDARD(acosh)
PD_DETAIL_STANDARD(atanh)
#undef PD_DETAIL_STANDARD
#undef PD_DETAIL_FUNCTION

template <class T>
complex<T> pow(const complex<T>& a, const complex<T>& b) {
  return std::pow(a.standard(), b.standard());
}
template <class T>
complex<T> max(const complex<T>& a, const complex<T>& b) {
  return a >= b ? a : b;
}
template <class T>
complex<T> min(const complex<T>& a, const complex<T>& b) {
  return a < b ? a : b;
}

}  // namespace phi::dtype

// NOLINTBEGIN(bugprone-std-namespace-modification): kernels written for Paddle count on these.
namespace std {
using phi::dtype::isinf;
using phi::dtype::isnan;
}  // namespace std
// NOLINTEND(bugprone-std-namespace-modification)

#endif
