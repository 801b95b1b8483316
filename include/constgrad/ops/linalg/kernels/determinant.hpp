// The determinant, and its derivatives of every order, which exist for singular matrices too.
#pragma once
#include <constgrad/core/simd/scalar.hpp>
#include <constgrad/ops/linalg/kernels/lu.hpp>

namespace constgrad::detail::linalg {

/// A product that does not overflow or underflow on the way.
template <class T> class LongProduct {
 public:
  CONSTGRAD_INLINE void multiply(T factor) {
    const T product = mantissa_ * factor;
    if (simd::isnormal(size(product))) {
      mantissa_ = product;
    } else {
      mantissa_ = split(mantissa_);
      factor = split(factor);
      mantissa_ *= factor;
    }
  }
  CONSTGRAD_INLINE T value() const { return exponent_ == 0 ? mantissa_ : shifted(mantissa_, exponent_); }
  CONSTGRAD_DEVICE T log() const {
    return std::log(mantissa_) + static_cast<RealOf<T>>(exponent_) * std::log(RealOf<T>(2));
  }

 private:
  CONSTGRAD_DEVICE static RealOf<T> size(T x) { return std::max(std::abs(std::real(x)), std::abs(std::imag(x))); }
  CONSTGRAD_DEVICE static T shifted(T x, int by) {
    if constexpr (is_complex_v<T>) {
      return {std::ldexp(x.real(), by), std::ldexp(x.imag(), by)};
    } else {
      return std::ldexp(x, by);
    }
  }
  CONSTGRAD_DEVICE T split(T x) {
    const int power = x != T(0) && is_finite(x) ? std::ilogb(size(x)) : 0;
    exponent_ += power;
    return shifted(x, -power);
  }

  T mantissa_ = 1;
  int exponent_ = 0;
};

template <class A, class S> CONSTGRAD_INLINE auto determinant(const A& lu, const S& swaps) {
  LongProduct<typename A::Scalar> product;
  for (Index k = 0; k < lu.rows(); ++k) product.multiply(swaps(k) > k ? -lu(k, k) : lu(k, k));
  return product;
}

/// z = det(A) A^-T. Returns false if that cannot be trusted.
template <class Scratch, class Z, class A, class S>
CONSTGRAD_INLINE bool cofactors_by_inverse(const Scratch& scratch, const Z& z, const A& lu, const S& swaps) {
  const auto det = determinant(lu, swaps).value();
  if (is_singular(swaps) || !simd::isnormal(std::abs(det))) return false;
  z.set_identity();
  solve_lu<false>(scratch, lu, swaps, z.transposed());
  bool finite = true;
  z.generate([&](Index i, Index j) {
    finite = finite && is_finite(z(i, j));
    return det * z(i, j);
  });
  return finite;
}

/// P A Q = L D U in place, with complete pivoting: L and U are unit triangles with no entry above 1, whatever the
/// rank. The columns of `swaps` are P's and Q's exchanges. Returns det(P) det(Q).
template <class T> CONSTGRAD_DEVICE int factor_ldu(Panel<T> a, Panel<Index> swaps) {
  int sign = 1;
  for (Index k = 0, n = a.rows(); k < n; ++k) {
    Index row = k, col = k;
    for (Index j = k; j < n; ++j)
      for (Index i = k; i < n; ++i)
        if (!is_finite(a(i, j)) || std::abs(a(i, j)) > std::abs(a(row, col))) {
          row = i;
          col = j;
        }
    swaps(k, 0) = row;
    swaps(k, 1) = col;
    a.swap_rows(k, row);
    a.swap_cols(k, col);
    if ((row != k) != (col != k)) sign = -sign;
    eliminate(a, k);
    for (Index j = k + 1; j < n && a(k, k) != T(0); ++j) a(k, j) /= a(k, k);
  }
  return sign;
}

/// Adds the terms of `cofactor_derivative` for a diagonal D that replace the diagonal entries `at`. Row `at[0]` is the
/// result's, and row `at[m]` comes from direction m. Leibniz's formula sums over the ways to give them columns.
template <class T, std::size_t K>
CONSTGRAD_DEVICE void add_minor(Panel<T> z, Panel<T> d, const std::array<Panel<T>, K>& directions,
                                const std::array<Index, K + 1>& at) {
  LongProduct<T> others;
  for (Index i = 0; i < d.rows(); ++i)
    if (std::find(at.begin(), at.end(), i) == at.end()) others.multiply(d(i, i));
  std::array<Index, K + 1> cols = at;
  do {
    LongProduct<T> term = others;
    bool odd = false;
    for (std::size_t m = 1; m <= K; ++m) {
      term.multiply(directions[m - 1](at[m], cols[m]));
      for (std::size_t l = 0; l < m; ++l) odd = odd != ((at[l] < at[m]) != (cols[l] < cols[m]));
    }
    z(at[0], cols[0]) += odd ? -term.value() : term.value();
    std::next_permutation(cols.begin(), cols.end());
  } while (std::mismatch(cols.begin(), cols.end(), at.begin()).first != cols.end());  // a CUDA kernel has no memcmp
}

/// Calls `add_minor` for each choice of distinct entries in `at`, from position M on.
/// M is a constant, since a CUDA kernel has a stack of the right size only if nothing is recursive.
template <std::size_t M, class T, std::size_t K>
CONSTGRAD_DEVICE void add_minors(Panel<T> z, Panel<T> d, const std::array<Panel<T>, K>& directions,
                                 std::array<Index, K + 1>& at) {
  if constexpr (M > K) {
    add_minor(z, d, directions, at);
  } else {
    for (at[M] = 0; at[M] < d.rows(); ++at[M])
      if (std::find(at.data(), &at[M], at[M]) == &at[M]) add_minors<M + 1>(z, d, directions, at);
  }
}

/// z = the gradient of the K-th derivative of det at `a` along `directions`. It overwrites both of those.
/// det(A + E) = det(P) det(Q) det(D + L^-1 P E Q U^-1), and no step divides by an entry of D.
template <class T, std::size_t K>
[[gnu::noinline]] CONSTGRAD_DEVICE void cofactor_derivative(Panel<T> z, Panel<T> a, Panel<Index> swaps,
                                                            const std::array<Panel<T>, K>& directions) {
  const Index n = a.rows();
  const T sign(static_cast<RealOf<T>>(factor_ldu(a, swaps)));
  for (const Panel<T>& e : directions) {
    for (Index k = 0; k < n; ++k) {
      e.swap_rows(k, swaps(k, 0));
      e.swap_cols(k, swaps(k, 1));
    }
    substitute(a, e, {.unit = true});
    substitute(a.transposed(), e.transposed(), {.unit = true});
  }

  z.fill(0);
  std::array<Index, K + 1> at{};
  add_minors<0>(z, a, directions, at);

  const Panel<T> reversed = a.upside_down().transposed().upside_down();
  substitute(reversed, z.upside_down(), {.unit = true});
  substitute(reversed.transposed(), z.transposed().upside_down(), {.unit = true});
  for (Index k = n; k-- > 0;) {
    z.swap_rows(k, swaps(k, 0));
    z.swap_cols(k, swaps(k, 1));
  }
  z.generate([&](Index i, Index j) { return sign * z(i, j); });
}

}  // namespace constgrad::detail::linalg
