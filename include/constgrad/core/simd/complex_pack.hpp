#pragma once
// Packs of complex numbers, as a pack of real parts and one of imaginary parts. Each function has a plain formula for
// the usual lanes, and leaves the others to the standard library.
#include <complex>
#include <constgrad/core/simd/arithmetic.hpp>
#include <constgrad/core/simd/shuffle.hpp>

namespace constgrad::detail::simd {

template <Lane T, int W = lanes<T>> struct ComplexPack {
  using Part = Pack<T, W>;
  using Scalar = std::complex<T>;
  static constexpr int width = W;

  ComplexPack() = default;
  CONSTGRAD_INLINE ComplexPack(Part real_part, Part imaginary_part) : re(real_part), im(imaginary_part) {}
  CONSTGRAD_INLINE ComplexPack(Scalar value) : re(value.real()), im(value.imag()) {}
  template <Arithmetic Number> CONSTGRAD_INLINE explicit ComplexPack(Number value) : re(value), im(0) {}

  CONSTGRAD_INLINE static ComplexPack load(const Scalar* source) {
    const auto* const parts = reinterpret_cast<const T*>(source);  // which the standard allows
    const Part low = Part::load(parts), high = Part::load(parts + W);
    return {shuffled<&every_second<0>>(low, high, All{}), shuffled<&every_second<1>>(low, high, All{})};
  }
  CONSTGRAD_INLINE void store(Scalar* target) const {
    auto* const parts = reinterpret_cast<T*>(target);
    shuffled<&in_turn<0>>(re, im, All{}).store(parts);
    shuffled<&in_turn<W / 2>>(re, im, All{}).store(parts + W);
  }

  CONSTGRAD_INLINE Part real() const { return re; }
  CONSTGRAD_INLINE Part imag() const { return im; }
  CONSTGRAD_INLINE Scalar operator[](int i) const { return {re[i], im[i]}; }
  CONSTGRAD_INLINE void set(int i, Scalar value) {
    re.set(i, value.real());
    im.set(i, value.imag());
  }

  CONSTGRAD_INLINE friend ComplexPack operator+(ComplexPack a, ComplexPack b) { return {a.re + b.re, a.im + b.im}; }
  CONSTGRAD_INLINE friend ComplexPack operator-(ComplexPack a, ComplexPack b) { return {a.re - b.re, a.im - b.im}; }
  CONSTGRAD_INLINE friend ComplexPack operator-(ComplexPack a) { return {-a.re, -a.im}; }
  CONSTGRAD_INLINE friend Mask<T, W> operator==(ComplexPack a, ComplexPack b) { return a.re == b.re && a.im == b.im; }
  CONSTGRAD_INLINE friend Mask<T, W> operator!=(ComplexPack a, ComplexPack b) { return !(a == b); }

  Part re, im;

 private:
  using All = std::make_integer_sequence<int, W>;
  template <int First> static constexpr int every_second(int lane) { return 2 * lane + First; }
  template <int First> static constexpr int in_turn(int lane) { return First + lane / 2 + lane % 2 * W; }
};

template <Lane T, int W>
CONSTGRAD_INLINE ComplexPack<T, W> select(Mask<T, W> mask, ComplexPack<T, W> a, ComplexPack<T, W> b) {
  return {select(mask, a.re, b.re), select(mask, a.im, b.im)};
}

template <Lane T, int W> CONSTGRAD_INLINE Mask<T, W> isnan(ComplexPack<T, W> z) { return isnan(z.re) || isnan(z.im); }
template <Lane T, int W> CONSTGRAD_INLINE Mask<T, W> isfinite(ComplexPack<T, W> z) {
  return isfinite(z.re) && isfinite(z.im);
}
template <Lane T, int W> CONSTGRAD_INLINE Mask<T, W> is_moderate(ComplexPack<T, W> z) {
  return is_moderate(z.re, z.im);
}

/// An infinite factor gives NaN in the formula, and C's rules may recover an infinity from that.
template <Lane T, int W> CONSTGRAD_INLINE ComplexPack<T, W> operator*(ComplexPack<T, W> a, ComplexPack<T, W> b) {
  const ComplexPack<T, W> z{a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  return mended(z, z.re == z.re, [](auto x, auto y) { return x * y; }, a, b);
}

template <Lane T, int W> CONSTGRAD_INLINE ComplexPack<T, W> operator/(ComplexPack<T, W> a, ComplexPack<T, W> b) {
  const Pack<T, W> size = b.re * b.re + b.im * b.im;
  const ComplexPack<T, W> z{(a.re * b.re + a.im * b.im) / size, (a.im * b.re - a.re * b.im) / size};
  const Mask<T, W> is_usual = is_moderate(b) && (is_moderate(a) || a == ComplexPack<T, W>(0));
  return mended(z, is_usual, [](auto x, auto y) { return x / y; }, a, b);
}

}  // namespace constgrad::detail::simd
