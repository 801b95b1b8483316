// Eigen's kernels skip work on an entry that equals zero, which would lose its derivative. For Vars, these replace
// them.
#pragma once
#include <constgrad/tape/operators.hpp>

namespace constgrad::detail {

template <class X>
concept RealVar = is_var<X> && std::floating_point<BaseOf<X>>;

template <class M>
concept OfRealVars = RealVar<typename M::Scalar>;

template <RealVar S> struct Substitution {
  template <int Side, int Mode> static void dense(const auto& triangle, auto& x) {
    constexpr bool left = Side == Eigen::OnTheLeft, forward = ((Mode & Eigen::Lower) != 0) == left;
    const auto& a = triangle.template cast<S>();
    const Index n = x.size();
    for (Index step = 0; step < n; ++step) {
      const Index i = forward ? step : n - 1 - step;
      S& entry = x.coeffRef(i);
      for (Index j = forward ? 0 : i + 1; j < (forward ? i : n); ++j)
        entry -= (left ? a.coeff(i, j) : a.coeff(j, i)) * x.coeff(j);
      if constexpr ((Mode & Eigen::UnitDiag) == 0) entry /= a.coeff(i, i);
    }
  }

  /// For a triangle that is stored by columns.
  template <int Mode, class Triangle> static void sparse(const Triangle& a, auto& x) {
    constexpr bool forward = (Mode & Eigen::Lower) != 0;
    for (Index col = 0; col < x.cols(); ++col) {
      for (Index step = 0, n = a.cols(); step < n; ++step) {
        const Index i = forward ? step : n - 1 - step;
        S& entry = x.coeffRef(i, col);
        if constexpr ((Mode & Eigen::UnitDiag) == 0) {
          S diagonal = 0;
          for (Eigen::InnerIterator<Triangle> it(a, i); it; ++it)
            if (it.index() == i) diagonal = it.value();
          entry /= diagonal;
        }
        for (Eigen::InnerIterator<Triangle> it(a, i); it; ++it)
          if (forward ? it.index() > i : it.index() < i) x.coeffRef(it.index(), col) -= entry * it.value();
      }
    }
  }
};

/// Householder QR in Eigen's storage: each reflection is I - tau v v^T, with v = (1, the column below the diagonal).
/// Only a column with no entry to reflect, or none at all, is left as it is.
template <OfRealVars M> void reflect_columns(M& a, auto& taus) {
  using S = typename M::Scalar;
  for (Index k = 0; k < std::min(a.rows(), a.cols()); ++k) {
    auto v = a.col(k).tail(a.rows() - k - 1);
    const S head = a(k, k), squares = head * head + v.squaredNorm();
    taus.coeffRef(k) = S(0);
    if (v.size() == 0 || squares <= std::numeric_limits<BaseOf<S>>::min()) continue;
    const S beta = head < 0 ? S(constgrad::sqrt(squares)) : S(-constgrad::sqrt(squares)), tau = (beta - head) / beta;
    v /= S(head - beta), a(k, k) = beta, taus.coeffRef(k) = tau;
    for (Index j = k + 1; j < a.cols(); ++j) {
      const S amount = tau * (a(k, j) + v.dot(a.col(j).tail(v.size())));
      a(k, j) -= amount, a.col(j).tail(v.size()) -= v * amount;
    }
  }
}

}  // namespace constgrad::detail

namespace Eigen::internal {

template <class Lhs, constgrad::detail::OfRealVars Rhs, int Side, int Mode>
struct triangular_solver_selector<Lhs, Rhs, Side, Mode, NoUnrolling, 1> {
  static void run(const Lhs& lhs, Rhs& rhs) {
    constgrad::detail::Substitution<typename Rhs::Scalar>::template dense<Side, Mode>(lhs, rhs);
  }
};

template <class Lhs, class Rhs, int Mode, int UpLo, int StorageOrder> struct sparse_solve_triangular_selector;
template <class Lhs, constgrad::detail::OfRealVars Rhs, int Mode>
struct sparse_solve_triangular_selector<Lhs, Rhs, Mode, Lower, ColMajor> {
  static void run(const Lhs& lhs, Rhs& rhs) {
    constgrad::detail::Substitution<typename Rhs::Scalar>::template sparse<Mode>(lhs, rhs);
  }
};
template <class Lhs, constgrad::detail::OfRealVars Rhs, int Mode>
struct sparse_solve_triangular_selector<Lhs, Rhs, Mode, Upper, ColMajor>
    : sparse_solve_triangular_selector<Lhs, Rhs, Mode, Lower, ColMajor> {};

template <class M, class Taus, class Scalar, bool Contiguous> struct householder_qr_inplace_blocked;
template <class M, class Taus, constgrad::detail::RealVar Scalar, bool Contiguous>
struct householder_qr_inplace_blocked<M, Taus, Scalar, Contiguous> {
  static void run(M& a, Taus& taus, Index /*block*/ = 0, Scalar* /*scratch*/ = nullptr) {
    constgrad::detail::reflect_columns(a, taus);
  }
};

}  // namespace Eigen::internal
