#pragma once
// Packs of float or double, as wide as Eigen's packets.
#include <Eigen/Core>
#include <algorithm>
#include <concepts>
#include <constgrad/core/simd/scalar.hpp>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace constgrad::detail::simd {

/// The types that can fill a pack.
template <class T>
concept Lane = std::same_as<T, float> || std::same_as<T, double>;

/// How many T a pack holds. Where it is 1, use plain scalars.
template <class T> inline constexpr int lanes = 1;
#if defined(EIGEN_VECTORIZE) && !defined(EIGEN_DONT_VECTORIZE) && !defined(EIGEN_GPU_COMPILE_PHASE)
template <> inline constexpr int lanes<float> = Eigen::internal::packet_traits<float>::size;
template <> inline constexpr int lanes<double> = Eigen::internal::packet_traits<double>::size;
#endif

/// The same for short rows. A pack of 512 bits that is half empty is slower than a full one of 256.
template <class T> inline constexpr int narrow_lanes = std::min(lanes<T>, static_cast<int>(32 / sizeof(T)));

/// The lanes of the narrowest pack that holds `count` entries, or of the widest.
template <class T> constexpr int lanes_for(Eigen::Index count) {
  return count <= narrow_lanes<T> ? narrow_lanes<T> : lanes<T>;
}

/// The lanes of the widest pack that divides `Size` entries evenly, or else of the narrowest.
template <Lane T, int Size>
inline constexpr int dividing_lanes = sizeof(typename Eigen::internal::find_best_packet<T, Size>::type) / sizeof(T);

/// Whether `mul_add` rounds once.
#if defined(EIGEN_VECTORIZE_FMA) || (defined(EIGEN_VECTORIZE_NEON) && defined(__aarch64__))
inline constexpr bool has_fma = true;
#else
inline constexpr bool has_fma = false;
#endif

/// The compiler's view of an Eigen packet. Unlike Eigen 3.4, it has integer lanes on every instruction set.
template <class T, int W> struct Register {
  using Word = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  using Packet = typename Eigen::internal::find_best_packet<T, W>::type;
  // GCC ignores a dependent vector_size on an alias declaration.
  typedef T Values __attribute__((vector_size(sizeof(T) * W)));
  typedef Word Words __attribute__((vector_size(sizeof(T) * W)));
};

/// One truth value for each lane of a `Pack<T, W>`.
template <class T, int W = lanes<T>> struct Mask {
  using Word = typename Register<T, W>::Word;
  using Words = typename Register<T, W>::Words;
  Words words;  // All ones or all zeros.

  Mask() = default;
  template <std::same_as<bool> Bool> CONSTGRAD_INLINE Mask(Bool value) : words(Words{} - Word{value}) {}

  /// From a register whose lanes are all ones or all zeros.
  template <class Raw> CONSTGRAD_INLINE static Mask from(Raw raw) {
    Mask mask;
    mask.words = __builtin_bit_cast(Words, raw);
    return mask;
  }

  /// True in lanes 0 to count - 1.
  CONSTGRAD_INLINE static Mask first(int count) {
    return from(indices(std::make_integer_sequence<int, W>{}) < static_cast<T>(count));
  }

  CONSTGRAD_INLINE bool operator[](int i) const { return words[i] != 0; }
  CONSTGRAD_INLINE void set(int i, bool value) { words[i] = Word{0} - Word{value}; }

  CONSTGRAD_INLINE friend Mask operator&&(Mask a, Mask b) { return from(a.words & b.words); }
  CONSTGRAD_INLINE friend Mask operator||(Mask a, Mask b) { return from(a.words | b.words); }
  CONSTGRAD_INLINE friend Mask operator!(Mask a) { return from(~a.words); }
  CONSTGRAD_INLINE friend Mask operator==(Mask a, Mask b) { return from(~(a.words ^ b.words)); }
  CONSTGRAD_INLINE friend Mask operator!=(Mask a, Mask b) { return from(a.words ^ b.words); }

 private:
  template <int... I> CONSTGRAD_INLINE static auto indices(std::integer_sequence<int, I...>) {
    return typename Register<T, W>::Values{static_cast<T>(I)...};
  }
};

/// W numbers that behave as one.
template <class T, int W = lanes<T>> struct Pack {
  static constexpr int width = W;
  using Scalar = T;
  using Packet = typename Register<T, W>::Packet;
  using Values = typename Register<T, W>::Values;
  using Word = typename Register<T, W>::Word;
  using Words = typename Register<T, W>::Words;
  // Not the bits of -0.0, which -fno-signed-zeros may turn into +0.0.
  static constexpr Word sign_bit = Word{1} << (8 * sizeof(T) - 1);
  Values values;

  Pack() = default;
  template <Arithmetic Number>
  CONSTGRAD_INLINE Pack(Number value)
      : values(__builtin_bit_cast(Values, Eigen::internal::pset1<Packet>(static_cast<T>(value)))) {}

  /// From the bits of any register of the same size.
  template <class Raw> CONSTGRAD_INLINE static Pack from(Raw raw) {
    Pack pack;
    pack.values = __builtin_bit_cast(Values, raw);
    return pack;
  }
  CONSTGRAD_INLINE Packet packet() const { return __builtin_bit_cast(Packet, values); }
  CONSTGRAD_INLINE Words words() const { return __builtin_bit_cast(Words, values); }

  CONSTGRAD_INLINE static Pack load(const T* source) { return from(Eigen::internal::ploadu<Packet>(source)); }
  CONSTGRAD_INLINE void store(T* target) const { Eigen::internal::pstoreu(target, packet()); }

  /// Every `stride`-th element.
  CONSTGRAD_INLINE static Pack gather(const T* source, Eigen::Index stride) {
    return gather(source, stride, std::make_integer_sequence<int, W>{});
  }
  template <int... I>
  CONSTGRAD_INLINE static Pack gather(const T* source, Eigen::Index stride,
                                      std::integer_sequence<int, I...> /*lanes*/) {
    return from(Values{source[I * stride]...});
  }

  /// The same for `count` >= 1 lanes. The spare ones repeat element 0.
  CONSTGRAD_INLINE static Pack gather_first(const T* source, Eigen::Index stride, int count) {
    return gather_first(source, stride, count, std::make_integer_sequence<int, W>{});
  }
  template <int... I>
  CONSTGRAD_INLINE static Pack gather_first(const T* source, Eigen::Index stride, int count,
                                            std::integer_sequence<int, I...> /*lanes*/) {
    return from(Values{source[I < count ? I * stride : 0]...});
  }

  /// Reads only `count` >= 1 elements. The spare lanes repeat element 0, so they take no slow path of their own.
  CONSTGRAD_INLINE static Pack load(const T* source, int count) { return load_first(Pack(*source), source, count); }
  /// Writes only the first `count` lanes, for 1 <= count < W.
  CONSTGRAD_INLINE void store(T* target, int count) const { store_first(*this, target, count); }

  CONSTGRAD_INLINE T operator[](int i) const { return values[i]; }
  CONSTGRAD_INLINE void set(int i, T value) { values[i] = value; }

  CONSTGRAD_INLINE friend Pack operator+(Pack a, Pack b) { return from(a.values + b.values); }
  CONSTGRAD_INLINE friend Pack operator-(Pack a, Pack b) { return from(a.values - b.values); }
  CONSTGRAD_INLINE friend Pack operator*(Pack a, Pack b) { return from(a.values * b.values); }
  CONSTGRAD_INLINE friend Pack operator/(Pack a, Pack b) { return from(a.values / b.values); }
  CONSTGRAD_INLINE friend Pack operator-(Pack a) { return from(-a.values); }

  CONSTGRAD_INLINE friend Mask<T, W> operator==(Pack a, Pack b) { return Mask<T, W>::from(a.values == b.values); }
  CONSTGRAD_INLINE friend Mask<T, W> operator!=(Pack a, Pack b) { return Mask<T, W>::from(a.values != b.values); }
  CONSTGRAD_INLINE friend Mask<T, W> operator<(Pack a, Pack b) { return Mask<T, W>::from(a.values < b.values); }
  CONSTGRAD_INLINE friend Mask<T, W> operator<=(Pack a, Pack b) { return Mask<T, W>::from(a.values <= b.values); }
  CONSTGRAD_INLINE friend Mask<T, W> operator>(Pack a, Pack b) { return Mask<T, W>::from(a.values > b.values); }
  CONSTGRAD_INLINE friend Mask<T, W> operator>=(Pack a, Pack b) { return Mask<T, W>::from(a.values >= b.values); }
};

}  // namespace constgrad::detail::simd
