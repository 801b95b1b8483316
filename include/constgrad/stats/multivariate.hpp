// Log densities of vectors, of correlation matrices, and of a choice among categories.
// A vector is the last axis and a matrix the last two. The axes before them are a batch, with one result for each item.
#pragma once
#include <constgrad/ops/gather.hpp>
#include <constgrad/ops/linalg/all.hpp>
#include <constgrad/ops/softmax.hpp>
#include <constgrad/stats/continuous.hpp>

namespace constgrad {
namespace detail {

/// Runs Fn on tensors of one floating dtype. The result has the operands' kind.
template <class Fn> struct OnTensors {
  struct AsTensors {
    template <class... X> constexpr auto operator()(const X&... x) const {
      return in_kind_of<X...>(Fn{}(as_tensor(x)...));
    }
  };
  constexpr auto operator()(const auto&... x) const { return Widened<AsTensors>{}(x...); }
};

/// Whether a sum that should be 1 is further from it than rounding explains. NaN is not.
template <class X> constexpr auto misses_one(const X& total) {
  return constgrad::abs(total - 1) > (sizeof(Computed<ElementOf<X>>) == 4 ? 1e-4 : 1e-8);
}

constexpr auto is_off_simplex(const auto& x) { return any_of<-1>(x < 0) || misses_one(sum<-1>(x)); }

/// The tensor `x`, whose last axis must be as long as that of `other`. The broadcasting of tensors would stretch a 1.
template <class Named> struct SameLength {
  static constexpr std::string_view name = Named::name;
  static constexpr Shape shape(Shape x, const Shape& other) { return x.set(-1, match(x[-1], other[-1])); }
  static constexpr auto checked(const auto& x, const auto& other) {
    return reshaped(x, derive_shape<SameLength>(x, other));
  }
};

// Independent gamma variates of the rate A = sum(alpha), given that they add up to 1. Each keeps its digits at a large
// shape. Their density lacks exp(A (sum(y) - 1)), which is 1 on the simplex, but has a slope across it.
struct DirichletLpdf {
  static constexpr std::string_view name = "dirichlet_lpdf";
  constexpr auto operator()(const auto& y, const auto& concentrations) const {
    const auto alpha = SameLength<DirichletLpdf>::checked(concentrations, y);
    const auto total = sum<-1>(alpha);
    const auto constant = simd::half_log_two_pi - 0.5 * constgrad::log(total) + stirling_error(total);
    const auto across = total * sum<-1>(y - stop_gradient(y));
    return log_density(all_of<-1>(is_finite_positive(alpha) && is_number(y)), is_off_simplex(y),
                       constant + across + sum<-1>(log_gamma_density(y, alpha, sum<-1, keep>(alpha))));
  }
};

struct MultiNormalCholeskyLpdf {
  static constexpr std::string_view name = "multi_normal_cholesky_lpdf";
  template <class L> constexpr auto operator()(const auto& y, const auto& mean, const L& factor) const {
    const auto pivots = diagonal(factor);
    const auto residual = SameLength<MultiNormalCholeskyLpdf>::checked(y, pivots) - mean;
    const auto constant = sum<-1>(constgrad::log(pivots) + simd::half_log_two_pi);
    const auto valid =
        all_of<-1>(is_finite_positive(pivots)) && all_of<-1>(is_finite_number(mean + zeros_like(pivots)));
    return log_density(valid, any_of<-1>(isinf(y)), -0.5 * squared_distance(factor, residual) - constant);
  }

 private:
  /// Many vectors with one factor are the columns of one system.
  template <class L, class R> static constexpr auto squared_distance(const L& factor, const R& residual) {
    if constexpr (rank_of<L> == 2 && rank_of<R> == 2) {
      return sum<0>(square(triangular_solve<lower>(factor, adjoint(residual))));
    } else {
      return sum<-2, -1>(square(triangular_solve<lower>(factor, expand_dims<-1>(residual))));
    }
  }
};

struct MultiNormalLpdf {
  constexpr auto operator()(const auto& y, const auto& mean, const auto& covariance) const {
    return MultiNormalCholeskyLpdf{}(y, mean, cholesky(covariance));
  }
};

// Row i, from 0, has the power K - i - 3 + 2 eta. The constant is the product of B(eta + (i - 1) / 2, 1/2)^i
// (Lewandowski, Kurowicka and Joe, 2009, with Legendre's duplication formula).
struct LkjCorrCholeskyLpdf {
  static constexpr std::string_view name = "lkj_corr_cholesky_lpdf";
  static constexpr Shape shape(const Shape& factor) { return square_of(factor); }

  template <class L> constexpr auto operator()(const L& given, const auto& eta) const {
    const auto factor = reshaped(given, derive_shape<LkjCorrCholeskyLpdf>(given));
    const auto pivots = diagonal(factor);
    const auto row = cast<ElementOf<L>>(index_along<-1>(pivots));
    const auto order = cast<ElementOf<L>>(traced_extent<rank_of<L> - 1>(factor));
    const auto each_eta = per_vector(eta);
    const auto terms =
        (order - row - 3 + 2 * each_eta) * constgrad::log(pivots) - row * betaln(each_eta + 0.5 * (row - 1), 0.5);
    const auto outside = any_of<-1>(pivots <= 0 || misses_one(sum<-1>(square(tril(factor)))));
    return log_density(is_finite_positive(eta), outside, sum<-1>(where(row == 0, 0, terms)));
  }

 private:
  template <class X> static constexpr auto per_vector(const X& x) {
    if constexpr (rank_of<X> == 0)
      return x;
    else
      return expand_dims<-1>(x);
  }
};

template <bool Logits> struct CategoricalLpmf {
  static constexpr std::string_view name = "categorical_lpmf";

  template <class N, class W> constexpr auto operator()(const N& n, const W& weights) const {
    if constexpr (!is_indices<N> || is_complex_v<ElementOf<W>>) {
      return refuse<UnsupportedDtype<CategoricalLpmf, ElementOf<N>, ElementOf<W>>>();
    } else if constexpr (rank_of<W> == 0) {
      return refuse<ShapeMisfit<CategoricalLpmf, StaticShapeOf<N>, StaticShapeOf<W>>>();
    } else {
      return in_kind_of<N, W>(of_tensors(cast<Index>(as_tensor(n)), as_tensor(weights)));
    }
  }

 private:
  template <class W> static constexpr auto of_tensors(const auto& n, const W& weights) {
    const auto outside = n < 0 || n >= traced_extent<rank_of<W> - 1>(weights);
    const auto category = where(outside, 0, n);
    if constexpr (Logits) {
      const auto valid = all_of<-1>(weights < plus_infinity) && any_of<-1>(weights > -plus_infinity);
      return log_density(valid, outside, chosen(log_softmax<-1>(weights), category));
    } else {
      const auto valid = all_of<-1>(weights >= 0) && !misses_one(sum<-1>(weights));
      return log_density(valid, outside, constgrad::log(chosen(weights, category)));
    }
  }

  template <class W> static constexpr auto chosen(const W& values, const auto& category) {
    if constexpr (rank_of<W> == 1) {
      return gather(values, category);
    } else {
      return sum<-1>(where(index_along<-1>(values) == expand_dims<-1>(category), values, 0));
    }
  }
};

}  // namespace detail

namespace stats {

/// (y, concentrations), for y on the simplex.
inline constexpr detail::FunctionOf<detail::OnTensors<detail::DirichletLpdf>, 2> dirichlet_lpdf;
/// (y, mean, covariance), and (y, mean, its lower Cholesky factor).
inline constexpr detail::FunctionOf<detail::OnTensors<detail::MultiNormalLpdf>, 3> multi_normal_lpdf;
inline constexpr detail::FunctionOf<detail::OnTensors<detail::MultiNormalCholeskyLpdf>, 3> multi_normal_cholesky_lpdf;
/// (the lower Cholesky factor of a correlation matrix, eta).
inline constexpr detail::FunctionOf<detail::OnTensors<detail::LkjCorrCholeskyLpdf>, 2> lkj_corr_cholesky_lpdf;
/// (n, probabilities), and (n, logits). The categories count from 0.
inline constexpr detail::FunctionOf<detail::CategoricalLpmf<false>, 2> categorical_lpmf;
inline constexpr detail::FunctionOf<detail::CategoricalLpmf<true>, 2> categorical_logit_lpmf;

}  // namespace stats
}  // namespace constgrad
