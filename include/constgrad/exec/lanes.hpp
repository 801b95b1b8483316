// Several entries of any dtype side by side, and how they are loaded and stored.
#pragma once
#include <constgrad/core/simd/shuffle.hpp>
#include <constgrad/ir/primitives.hpp>

namespace constgrad::detail {

/// Entries that have no pack of the loop's width, such as integers beside doubles.
template <class T, int Width> struct ScalarisedVector {
  CONSTGRAD_INLINE T operator[](int lane) const { return entries[lane]; }
  CONSTGRAD_INLINE void set(int lane, T value) { entries[lane] = value; }
  T entries[Width];
};

/// A loop whose packs are of Lane. If Lane is void, it takes one entry at a time.
template <class Lane, int Width = simd::lanes<Lane>> struct Lanes {
  static constexpr int width = Width;

  template <class T>
  static constexpr bool is_native =
      std::is_same_v<T, Lane> || std::is_same_v<T, bool> || std::is_same_v<T, std::complex<Lane>>;
  template <DType D>
  using Of = std::conditional_t<
      D == dtype_of<Lane>, simd::Pack<Lane, Width>,
      std::conditional_t<D == dtype_of<bool>, simd::Mask<Lane, Width>,
                         std::conditional_t<D == dtype_of<std::complex<Lane>>, simd::ComplexPack<Lane, Width>,
                                            ScalarisedVector<TypeOf<D>, width>>>>;

  template <class T> CONSTGRAD_INLINE static Of<dtype_of<T>> repeat(T value) {
    if constexpr (is_native<T>) {
      return value;
    } else {
      return load(&value, 0, width);
    }
  }

  /// Lanes from `count` on repeat the first, so that they raise no error and take no slow path of their own.
  template <class T> CONSTGRAD_INLINE static Of<dtype_of<T>> load(const T* from, Index stride, int count) {
    using V = Of<dtype_of<T>>;
    if constexpr (std::is_same_v<T, Lane>) {
      if (stride == 1) [[likely]]
        return count == width ? V::load(from) : V::load(from, count);
      if (stride == 0) return *from;
      return count == width ? V::gather(from, stride) : V::gather_first(from, stride, count);
    } else if constexpr (std::is_same_v<T, std::complex<Lane>>) {
      if (stride == 1 && count == width) [[likely]]
        return V::load(from);
    }
    V lanes{};
    for (int lane = 0; lane < width; ++lane) lanes.set(lane, from[lane < count ? lane * stride : 0]);
    return lanes;
  }

  /// The same, where the stride may be known to be Stride while compiling.
  template <Index Stride, class T>
  CONSTGRAD_INLINE static Of<dtype_of<T>> load_at(const T* from, Index stride, int count) {
    if constexpr (std::is_same_v<T, Lane> && Stride > -width && Stride < width) {
      using Spaced = simd::SpacedLoad<T, width, Stride>;
      if constexpr (Spaced::pays)
        if (count == width) return Spaced::from(from);
    }
    return load(from, stride, count);
  }

  template <class T> CONSTGRAD_INLINE static void store(T* to, Index stride, int count, const Of<dtype_of<T>>& lanes) {
    if constexpr (std::is_same_v<T, Lane>) {
      if (stride == 1) [[likely]]
        return count == width ? lanes.store(to) : lanes.store(to, count);
    } else if constexpr (std::is_same_v<T, std::complex<Lane>>) {
      if (stride == 1 && count == width) [[likely]]
        return lanes.store(to);
    }
    for (int lane = 0; lane < width; ++lane)
      if (lane < count) to[lane * stride] = lanes[lane];
  }

  /// The lanes from `count` on become `filler`.
  template <class T> CONSTGRAD_INLINE static Of<dtype_of<T>> first(Of<dtype_of<T>> lanes, int count, T filler) {
    if (count == width) return lanes;
    if constexpr (is_native<T>) {
      return simd::select(simd::Mask<Lane, Width>::first(count), lanes, repeat(filler));
    } else {
      for (int lane = 0; lane < width; ++lane) lanes.set(lane, lane < count ? lanes[lane] : filler);
      return lanes;
    }
  }

  /// A packed kernel takes real packs, but need not take complex ones.
  template <class Kernel, bool Packed, DType Out, DType... In> static constexpr bool takes_packs() {
    if constexpr (Packed && is_native<TypeOf<Out>> && (is_native<TypeOf<In>> && ...))
      return requires(const Of<In>&... x) { Kernel::eval(x...); };
    return false;
  }

  /// `Kernel::eval` on packs if it takes them, and otherwise lane by lane.
  template <class Kernel, bool Packed, DType Out, DType... In>
  CONSTGRAD_INLINE static Of<Out> apply(const Of<In>&... x) {
    if constexpr (takes_packs<Kernel, Packed, Out, In...>()) {
      return Kernel::eval(x...);
    } else {
      Of<Out> z{};
      for (int lane = 0; lane < width; ++lane) z.set(lane, static_cast<TypeOf<Out>>(Kernel::eval(x[lane]...)));
      return z;
    }
  }

  template <class C, DType D> CONSTGRAD_INLINE static void apply_sincos(Of<D>& own, Of<D>& other, const Of<D>& x) {
    if constexpr (is_native<TypeOf<D>>) {
      const auto both = C::Op::sincos_pair(x);
      own = both.first;
      other = both.second;
    } else {
      own = other = x;
      for (int lane = 0; lane < width; ++lane) {
        const auto both = C::Op::sincos_pair(x[lane]);
        own.set(lane, both.first);
        other.set(lane, both.second);
      }
    }
  }

  template <class Kernel, bool Packed, class T> CONSTGRAD_INLINE static T fold(const Of<dtype_of<T>>& lanes) {
    if constexpr (Packed && std::is_same_v<T, Lane>) {
      return simd::fold_lanes<Kernel, width>(lanes);
    } else {
      T parts[width];
      for (int lane = 0; lane < width; ++lane) parts[lane] = lanes[lane];
      for (int half = width / 2; half > 0; half /= 2)
        for (int lane = 0; lane < half; ++lane) parts[lane] = Kernel::eval(parts[lane], parts[lane + half]);
      return parts[0];
    }
  }
};

template <> struct Lanes<void> {
  static constexpr int width = 1;
  template <DType D> using Of = TypeOf<D>;

  template <class T> CONSTGRAD_INLINE static T repeat(T value) { return value; }
  template <class T> CONSTGRAD_INLINE static T load(const T* from, Index /*stride*/, int /*count*/) { return *from; }
  template <Index Stride, class T> CONSTGRAD_INLINE static T load_at(const T* from, Index /*stride*/, int /*count*/) {
    return *from;
  }
  template <class T> CONSTGRAD_INLINE static void store(T* to, Index /*stride*/, int /*count*/, T value) {
    *to = value;
  }
  template <class T> CONSTGRAD_INLINE static T first(T value, int /*count*/, T /*filler*/) { return value; }
  template <class Kernel, bool Packed, DType Out, DType... In>
  CONSTGRAD_INLINE static constexpr Of<Out> apply(Of<In>... x) {
    return static_cast<Of<Out>>(Kernel::eval(x...));
  }
  template <class C, DType D> CONSTGRAD_INLINE static constexpr void apply_sincos(Of<D>& own, Of<D>& other, Of<D> x) {
    const auto both = C::Op::sincos_pair(x);
    own = both.first;
    other = both.second;
  }
  template <class Kernel, bool Packed, class T> CONSTGRAD_INLINE static T fold(T value) { return value; }
};

}  // namespace constgrad::detail
