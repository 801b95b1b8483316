// The tangents of a dual number, in whole SIMD packs.
//
// Most tangents are zero in most of a function, as each value depends on few inputs. So a bit for each direction says
// whether its tangent is *masked*: zero by structure, and not by arithmetic. Only such a zero beats an infinite
// partial. Once the function is inlined those bits are constants, and the optimiser drops the work on the packs that
// are all masked. Where they are not constants only a guard tests them: the packs hold real zeros.
#pragma once
#include <bit>
#include <constgrad/core/cost_model.hpp>
#include <constgrad/core/simd/pack.hpp>
#include <constgrad/core/storage.hpp>
#include <constgrad/core/unroll.hpp>
#include <constgrad/dual/factors.hpp>
#include <constgrad/dual/speculation.hpp>
#include <cstddef>
#include <cstdint>
#include <utility>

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

/// What Eigen's allocations can be relied on for. A macro may lower it to malloc's.
inline constexpr std::size_t heap_alignment = std::max<std::size_t>(EIGEN_MAX_ALIGN_BYTES, alignof(std::max_align_t));

/// `Stored` asks for no more than that. A reference to one would lose the attribute, so it is only used by value.
template <class T, int Width> struct VectorOf {
  // GCC ignores a dependent vector_size on an alias declaration.
  typedef T type __attribute__((vector_size(sizeof(T) * Width)));
  typedef T Stored
      __attribute__((vector_size(sizeof(T) * Width), aligned(std::min(sizeof(T) * Width, heap_alignment))));
};
template <class T> struct VectorOf<T, 1> {
  using type = T;
  using Stored = T;
};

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
    assign_values(other);
    for_each_word([&](Index i) CONSTGRAD_INLINE_LAMBDA { bits_[i] = other.bits_[i]; });
    return *this;
  }

  template <EigenDense V> Tangents(const V& vector) : Tangents() {
    if (vector.size() != N)
      raise_misfit("Dual", std::array{vector.size()}, std::array{Index{N}}, vector.size(), " is not ", N);
    const auto& entries = vector.eval();
    for (int k = 0; k < N; ++k)
      if (const T entry = entries(k); !duals::vanishes(entry)) set_unmasked(k, entry);
  }

  operator Eigen::Matrix<T, N, 1>() const { return Eigen::Map<const Eigen::Matrix<T, N, 1>>(data()); }

  /// 1 in the direction k, and zeros if there is none such.
  CONSTGRAD_HOST_INLINE static Tangents unit(Index k) {
    Tangents result;
    for_each_word([&](Index i) CONSTGRAD_INLINE_LAMBDA {
      result.bits_[i] = k >= 0 && k < N && k / per_word == i ? unmasked_bit(k) : 0;
    });
    for_each_pack([&](Index i)
                      CONSTGRAD_INLINE_LAMBDA { result.packs_[i] = unit_pack(k - i * width, Count<width>{}); });
    return result;
  }

  /// The sum of some Terms, none of which may refer to this.
  template <class... Terms> CONSTGRAD_HOST_INLINE void assign_sum(const Terms&... terms) {
    if (is_speculating() || ((terms.factor.is_harmless() && ...) && !any_written(terms.source...))) [[likely]] {
      assign_unguarded_sum(terms...);
    } else {
      *this = guarded_sum(terms.copy()...);
      // This changes nothing, but the optimiser learns which bits are still clear.
      for_each_word(
          [&](Index i) CONSTGRAD_INLINE_LAMBDA { bits_[i] &= (Word{0} | ... | terms.source.bits_[i]) & all_unmasked; });
    }
  }

  /// The same, but a masked tangent times an infinite factor is NaN, and a zero that the user wrote is no mask.
  template <class... Terms> CONSTGRAD_HOST_INLINE void assign_unguarded_sum(const Terms&... terms) {
    for_each_pack([&](Index i) CONSTGRAD_INLINE_LAMBDA {
      Pack total{};
      [[maybe_unused]] bool is_first = true;
      (add_term(total, is_first, terms, i), ...);
      packs_[i] = total;
    });
    for_each_word([&](Index i) CONSTGRAD_INLINE_LAMBDA {
      bits_[i] = (Word{0} | ... | (is_dropped(terms) ? 0 : terms.source.bits_[i])) & all_unmasked;
    });
  }

  /// Replaces an unguarded sum by its guarded form. That has no fewer masks, so the bits that are clear stay constants.
  CONSTGRAD_HOST_INLINE void assign_guarded(const Tangents& guarded) {
    assign_values(guarded);
    for_each_word([&](Index i) CONSTGRAD_INLINE_LAMBDA { bits_[i] &= guarded.bits_[i]; });
  }

  template <std::same_as<Tangents>... V> CONSTGRAD_HOST_INLINE static bool any_written(const V&... tangents) {
    return (Word{0} | ... | tangents.any_bits()) > all_unmasked;
  }

  /// Takes the numbers of `other`, which has the same masks. So the bits stay constants.
  CONSTGRAD_HOST_INLINE void assign_values(const Tangents& other) {
    for_each_pack([&](Index i) CONSTGRAD_INLINE_LAMBDA { packs_[i] = other.packs_[i]; });
  }

  /// Whether the tangent k is zero by structure: in a seed, or on a side that was not chosen.
  CONSTGRAD_HOST_INLINE bool is_masked(Index k) const {
    const Word word = bits_[k / per_word];
    return (word & unmasked_bit(k)) == 0 || ((word & written_bit(k)) != 0 && duals::vanishes((*this)[k]));
  }

  /// It may be false where the user wrote zeros.
  CONSTGRAD_HOST_INLINE bool is_all_masked() const { return any_bits() == 0; }

  /// Sets a tangent that is no mask, even if it is zero.
  CONSTGRAD_HOST_INLINE void set_unmasked(Index k, const T& value) {
    Word& word = bits_[k / per_word];
    word = (word | unmasked_bit(k)) & ~written_bit(k);
    reinterpret_cast<T*>(packs_)[k] = value;
  }

  void set_masked(Index k) {
    set_unmasked(k, T(0));
    bits_[k / per_word] &= ~unmasked_bit(k);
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
    lend(k);
    return reinterpret_cast<T*>(packs_)[k];
  }
  CONSTGRAD_HOST_INLINE decltype(auto) operator()(Index k) const { return (*this)[k]; }
  CONSTGRAD_HOST_INLINE T& operator()(Index k) { return (*this)[k]; }

  const T* data() const { return reinterpret_cast<const T*>(packs_); }
  T* data() {
    for (int k = 0; k < N; ++k) lend(k);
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
      const Pack whole = packs_[pack];
      __builtin_memcpy(out, &whole, sizeof(Pack));
    } else {
      expand([&](int k) CONSTGRAD_INLINE_LAMBDA { out[k] = (*this)[First + k]; }, Count<taken>{});
    }
    if constexpr (taken < Length) copy_to<First + taken, Length - taken>(out + taken);
  }

  CONSTGRAD_HOST_INLINE T sum() const {
    Pack total{};
    bool is_first = true;
    for_each_pack([&](Index i) CONSTGRAD_INLINE_LAMBDA { add_term(total, is_first, Same{*this, {}}, i); });
    if constexpr (width == 1) {
      return total;
    } else {
      return sum_of_lanes<0, std::min(N, width)>(total);
    }
  }

  CONSTGRAD_HOST_INLINE Tangents& setZero() { return *this = Tangents(); }
  CONSTGRAD_HOST_INLINE Tangents& setConstant(const T& value) {
    if (duals::vanishes(value)) return setZero();
    for_each_pack([&](Index i) CONSTGRAD_INLINE_LAMBDA { packs_[i] = filled(value, N - i * width, Count<width>{}); });
    for_each_word([&](Index i) CONSTGRAD_INLINE_LAMBDA { bits_[i] = all_unmasked; });
    return *this;
  }

  CONSTGRAD_HOST_INLINE friend Tangents operator+(const Tangents& x, const Tangents& y) {
    return sum_of(Same{x, {}}, Same{y, {}});
  }
  CONSTGRAD_HOST_INLINE friend Tangents operator-(const Tangents& x, const Tangents& y) {
    return sum_of(Same{x, {}}, Negated{y, {}});
  }
  CONSTGRAD_HOST_INLINE friend Tangents operator-(const Tangents& x) { return sum_of(Negated{x, {}}); }
  CONSTGRAD_HOST_INLINE friend Tangents operator*(const T& factor, const Tangents& x) {
    return sum_of(Scaled{x, {factor}});
  }
  CONSTGRAD_HOST_INLINE friend Tangents operator*(const Tangents& x, const T& factor) { return factor * x; }
  CONSTGRAD_HOST_INLINE friend Tangents operator/(const Tangents& x, const T& divisor) { return T(1) / divisor * x; }
  CONSTGRAD_HOST_INLINE Tangents& operator+=(const Tangents& y) { return *this = *this + y; }
  CONSTGRAD_HOST_INLINE Tangents& operator-=(const Tangents& y) { return *this = *this - y; }
  CONSTGRAD_HOST_INLINE Tangents& operator*=(const T& factor) { return *this = factor * *this; }
  CONSTGRAD_HOST_INLINE Tangents& operator/=(const T& divisor) { return *this = *this / divisor; }

  friend bool operator==(const Tangents& x, const Tangents& y) { return std::equal(x.begin(), x.end(), y.begin()); }

 private:
  // The lower half of a word has a bit for each direction that is not masked. The upper half marks those that the user
  // may have written, where a zero is a mask all the same.
  using Word = std::uint64_t;
  static constexpr int per_word = 32, word_count = (N + per_word - 1) / per_word;
  static constexpr Word all_unmasked = (Word{1} << per_word) - 1;

  using Same = Term<const Tangents&, UnitFactor<1>>;
  using Negated = Term<const Tangents&, UnitFactor<-1>>;
  using Scaled = Term<const Tangents&, ValueFactor<const T&>>;

  CONSTGRAD_HOST_INLINE static constexpr Word unmasked_bit(Index k) { return Word{1} << (k % per_word); }
  CONSTGRAD_HOST_INLINE static constexpr Word written_bit(Index k) { return unmasked_bit(k) << per_word; }

  /// Before a reference is handed out. It may only be read, so a zero that arithmetic made must not become a mask.
  CONSTGRAD_HOST_INLINE void lend(Index k) {
    Word& word = bits_[k / per_word];
    if ((word & unmasked_bit(k)) == 0 || !duals::vanishes(std::as_const(*this)[k])) word |= written_bit(k);
    word |= unmasked_bit(k);
  }

  CONSTGRAD_HOST_INLINE Word any_bits() const {
    Word all = 0;
    for_each_word([&](Index i) CONSTGRAD_INLINE_LAMBDA { all |= bits_[i]; });
    return all;
  }

  /// Without guards the bits stay constants, and too few directions are masked. That can only make a NaN.
  CONSTGRAD_HOST_INLINE static bool is_dropped(const auto& term) { return term.factor.masks() && !is_speculating(); }

  template <class... Terms> CONSTGRAD_COLD static Tangents guarded_sum(const Terms&... terms) noexcept {
    Tangents sum;
    [[maybe_unused]] const auto add = [&](const auto& term) {
      if (term.factor.masks()) return;
      for (int k = 0; k < N; ++k)
        if (!term.source.is_masked(k)) sum.set_unmasked(k, std::as_const(sum)[k] + term.factor.guarded(term.source[k]));
    };
    (add(terms), ...);
    return sum;
  }

  template <class... Terms> CONSTGRAD_HOST_INLINE static Tangents sum_of(const Terms&... terms) {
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

  CONSTGRAD_HOST_INLINE bool may_be_nonzero(Index pack) const {
    const Word live = bits_[pack * width / per_word] & ((Word{1} << width) - 1) << (pack * width % per_word);
    return pack_count > cost::most_expanded_packs || !__builtin_constant_p(live) || live != 0;
  }

  template <class F> CONSTGRAD_HOST_INLINE static void for_each_word(const F& f) {
    for_each_index<word_count, cost::most_expanded_packs>(word_count, f);
  }

  template <class F> CONSTGRAD_HOST_INLINE static void for_each_pack(const F& f) {
    for_each_index<pack_count, cost::most_expanded_packs>(pack_count, f);
  }

  CONSTGRAD_HOST_INLINE static void add_term(Pack& total, bool& is_first, const auto& term, Index i) {
    if (!term.source.may_be_nonzero(i)) return;
    const Pack part = is_dropped(term) ? Pack{} : term.factor.times(term.source.pack_at(i));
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

  /// The value in the first `count` lanes, and zeros.
  template <int... Lane>
  CONSTGRAD_HOST_INLINE static Pack filled(const T& value, Index count, Ints<Lane...> /*lanes*/) {
    return Pack{(Lane < count ? value : T(0))...};
  }

  CONSTGRAD_HOST_INLINE std::conditional_t<width == 1, const T&, Pack> pack_at(Index i) const { return packs_[i]; }

  typename VectorOf<T, width>::Stored packs_[pack_count];
  Word bits_[word_count] = {};
};

}  // namespace constgrad::detail::duals
