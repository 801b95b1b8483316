// The tangents of a dual number, in whole SIMD packs.
//
// Most tangents are zero in most of a function, as each value depends on few inputs. So a bit for each pack says
// whether it may be nonzero. Once the function is inlined those bits are constants, and the optimiser drops the work on
// the other packs. Where they are not constants nobody tests them: the packs hold real zeros.
#pragma once
#include <bit>
#include <constgrad/core/cost_model.hpp>
#include <constgrad/core/simd/pack.hpp>
#include <constgrad/core/storage.hpp>
#include <constgrad/core/unroll.hpp>
#include <constgrad/dual/traits.hpp>
#include <cstdint>

namespace constgrad::detail::duals {

template <class T> constexpr int pack_width(int count) {
  if (count <= cost::most_unpacked_tangents) return 1;
  const int narrow = std::min(count, cost::narrow_tangent_bytes / static_cast<int>(sizeof(T)));
  const int wanted = count > cost::most_narrow_tangents ? simd::lanes<T> : narrow;
  const int width =
      std::min(simd::lanes<T>, static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::max(wanted, 1)))));
  // A vector of less than 16 bytes would use MMX.
  return width == 1 ? 1 : std::max(width, 16 / static_cast<int>(sizeof(T)));
}

template <class T, int Width> struct VectorOf {
  // GCC ignores a dependent vector_size on an alias declaration.
  typedef T type __attribute__((vector_size(sizeof(T) * Width)));
};
template <class T> struct VectorOf<T, 1> {
  using type = T;
};

/// `factor * pack`, but 0 in each lane where `pack` is. dual/chain_rule.hpp defines it for the duals of a nested dual.
template <class Factor, class Pack>
  requires(!IsDual<Pack>)
CONSTGRAD_HOST_INLINE Pack guarded_product(const Factor& factor, const Pack& pack) {
  return (pack == 0 ? Pack{} : factor - Pack{}) * pack;
}

/// The member `v` of a Dual<T, N>: a vector with what code for Jets asks of one.
template <class T, int N> class Tangents {
 public:
  using Scalar = T;
  static constexpr int width = pack_width<T>(N);
  static constexpr int pack_count = (N + width - 1) / width;
  using Pack = typename VectorOf<T, width>::type;

  // The packs are cleared and copied singly. GCC would call memset for the whole, and keep in memory what is copied
  // whole.
  CONSTGRAD_HOST_INLINE Tangents() {
    if constexpr (!IsDual<T>) for_each_pack([&](Index i) CONSTGRAD_INLINE_LAMBDA { packs_[i] = Pack{}; });
  }
  CONSTGRAD_HOST_INLINE Tangents(const Tangents& other) { *this = other; }
  CONSTGRAD_HOST_INLINE Tangents& operator=(const Tangents& other) {
    for_each_pack([&](Index i) CONSTGRAD_INLINE_LAMBDA { packs_[i] = other.packs_[i]; });
    live_ = other.live_;
    return *this;
  }

  template <EigenDense V> Tangents(const V& vector) : Tangents() {
    if (vector.size() != N)
      raise_misfit("Dual", std::array{vector.size()}, std::array{Index{N}}, vector.size(), " is not ", N);
    const auto& entries = vector.eval();
    for (int k = 0; k < N; ++k) (*this)[k] = entries(k);
  }

  operator Eigen::Matrix<T, N, 1>() const { return Eigen::Map<const Eigen::Matrix<T, N, 1>>(data()); }

  /// 1 in the direction k, and zeros if there is none such.
  CONSTGRAD_HOST_INLINE static Tangents unit(Index k) {
    Tangents result;
    result.live_ = k < 0 || k >= N ? 0 : bit(k / width);
    for_each_pack([&](Index i)
                      CONSTGRAD_INLINE_LAMBDA { result.packs_[i] = unit_pack(k - i * width, Count<width>{}); });
    return result;
  }

  /// The sum of some terms. Each has a `source` of this type, and maps one of its packs to a pack of the sum.
  template <class... Term> CONSTGRAD_HOST_INLINE void assign_sum(const Term&... terms) {
    for_each_pack([&](Index i) CONSTGRAD_INLINE_LAMBDA {
      Pack total{};
      [[maybe_unused]] bool is_first = true;
      (add_term(total, is_first, terms, i), ...);
      packs_[i] = total;
    });
    live_ = (Live{0} | ... | terms.source.live_);
  }

  static constexpr Index size() { return N; }

  CONSTGRAD_HOST_INLINE decltype(auto) operator[](Index k) const {
    if constexpr (width == 1) {
      return packs_[k];
    } else {
      return T{packs_[k / width][k % width]};
    }
  }
  /// The reference is good until the whole is next assigned.
  CONSTGRAD_HOST_INLINE T& operator[](Index k) {
    live_ |= bit(k / width);
    return reinterpret_cast<T*>(packs_)[k];
  }
  CONSTGRAD_HOST_INLINE decltype(auto) operator()(Index k) const { return (*this)[k]; }
  CONSTGRAD_HOST_INLINE T& operator()(Index k) { return (*this)[k]; }

  const T* data() const { return reinterpret_cast<const T*>(packs_); }
  T* data() {
    live_ = ~Live{0};
    return reinterpret_cast<T*>(packs_);
  }
  const T* begin() const { return data(); }
  const T* end() const { return data() + N; }
  T* begin() { return data(); }
  T* end() { return data() + N; }

  /// Writes the Length tangents from First on. Whole packs are stored as such.
  template <int First, int Length> CONSTGRAD_HOST_INLINE void copy_to(T* out) const {
    constexpr int pack = First / width, lane = First % width, taken = std::min(Length, width - lane);
    if constexpr (width > 1 && taken == width) {
      __builtin_memcpy(out, &packs_[pack], sizeof(Pack));
    } else {
      expand([&](int k) CONSTGRAD_INLINE_LAMBDA { out[k] = (*this)[First + k]; }, Count<taken>{});
    }
    if constexpr (taken < Length) copy_to<First + taken, Length - taken>(out + taken);
  }

  CONSTGRAD_HOST_INLINE T sum() const {
    Pack total{};
    bool is_first = true;
    for_each_pack([&](Index i) CONSTGRAD_INLINE_LAMBDA { add_term(total, is_first, Same{*this}, i); });
    if constexpr (width == 1) {
      return total;
    } else {
      return sum_of_lanes<0, std::min(N, width)>(total);
    }
  }

  CONSTGRAD_HOST_INLINE Tangents& setZero() { return *this = Tangents(); }
  Tangents& setConstant(const T& value) {
    for (T& tangent : *this) tangent = value;
    return *this;
  }

  CONSTGRAD_HOST_INLINE friend Tangents operator+(const Tangents& x, const Tangents& y) {
    return sum_of(Same{x}, Same{y});
  }
  CONSTGRAD_HOST_INLINE friend Tangents operator-(const Tangents& x, const Tangents& y) {
    return sum_of(Same{x}, Negated{y});
  }
  CONSTGRAD_HOST_INLINE friend Tangents operator-(const Tangents& x) { return sum_of(Negated{x}); }
  CONSTGRAD_HOST_INLINE friend Tangents operator*(const T& factor, const Tangents& x) {
    return sum_of(Scaled{x, factor});
  }
  CONSTGRAD_HOST_INLINE friend Tangents operator*(const Tangents& x, const T& factor) { return factor * x; }
  CONSTGRAD_HOST_INLINE friend Tangents operator/(const Tangents& x, const T& divisor) { return T(1) / divisor * x; }
  CONSTGRAD_HOST_INLINE Tangents& operator+=(const Tangents& y) { return *this = *this + y; }
  CONSTGRAD_HOST_INLINE Tangents& operator-=(const Tangents& y) { return *this = *this - y; }
  CONSTGRAD_HOST_INLINE Tangents& operator*=(const T& factor) { return *this = factor * *this; }
  CONSTGRAD_HOST_INLINE Tangents& operator/=(const T& divisor) { return *this = *this / divisor; }

  friend bool operator==(const Tangents& x, const Tangents& y) { return std::equal(x.begin(), x.end(), y.begin()); }

 private:
  using Live = std::uint32_t;

  struct Same {
    const Tangents& source;
    CONSTGRAD_HOST_INLINE const Pack& operator()(const Pack& pack) const { return pack; }
  };
  struct Negated {
    const Tangents& source;
    CONSTGRAD_HOST_INLINE Pack operator()(const Pack& pack) const { return -pack; }
  };
  struct Scaled {
    const Tangents& source;
    const T& factor;
    CONSTGRAD_HOST_INLINE Pack operator()(const Pack& pack) const { return guarded_product(factor, pack); }
  };

  template <class... Term> CONSTGRAD_HOST_INLINE static Tangents sum_of(const Term&... terms) {
    Tangents result;
    result.assign_sum(terms...);
    return result;
  }

  template <int First, int Length> CONSTGRAD_HOST_INLINE static T sum_of_lanes(const Pack& pack) {
    if constexpr (Length == 1) {
      return pack[First];
    } else {
      return sum_of_lanes<First, Length / 2>(pack) + sum_of_lanes<First + Length / 2, Length - Length / 2>(pack);
    }
  }

  CONSTGRAD_HOST_INLINE static constexpr Live bit(Index pack) { return Live{1} << (pack % 32); }

  CONSTGRAD_HOST_INLINE bool may_be_nonzero(Index pack) const {
    const Live live = live_ & bit(pack);
    return pack_count > cost::most_expanded_packs || !__builtin_constant_p(live) || live != 0;
  }

  template <class F> CONSTGRAD_HOST_INLINE static void for_each_pack(const F& f) {
    for_each_index<pack_count, cost::most_expanded_packs>(pack_count, f);
  }

  template <class Term>
  CONSTGRAD_HOST_INLINE static void add_term(Pack& total, bool& is_first, const Term& term, Index i) {
    if (!term.source.may_be_nonzero(i)) return;
    const Pack part = term(term.source.packs_[i]);
    if (is_first) {
      total = part;
    } else {
      total = total + part;
    }
    is_first = false;
  }

  template <int... Lane> CONSTGRAD_HOST_INLINE static Pack unit_pack(Index lane, Ints<Lane...> /*lanes*/) {
    if constexpr (width == 1) {
      return T(lane == 0 ? 1 : 0);
    } else {
      return Pack{T{Lane}...} == static_cast<T>(lane) ? Pack{} + 1 : Pack{};
    }
  }

  Pack packs_[pack_count];
  Live live_ = 0;
};

}  // namespace constgrad::detail::duals
