// The differential test: every member and operator of a handle is run by plain Eigen and by cg::compile. The two must
// give the same dtype, shape and entries. tests/meaning/differences.cpp has what the guide lists as different.
#pragma once
#include <Eigen/Dense>
#include <tuple>

#include "support/check.hpp"

namespace test {

template <class Body> struct Spelling {
  const char* text;
  Body body;
};
template <class Body> Spelling(const char*, Body) -> Spelling<Body>;

/// An expression in `a` and `b`, which have one type and one shape. `finish` reads it while its temporaries exist.
#define SPELLING(...)                                                                               \
  Spelling {                                                                                        \
    #__VA_ARGS__, []([[maybe_unused]] const auto& a, [[maybe_unused]] const auto& b, auto finish) { \
      return finish(__VA_ARGS__);                                                                   \
    }                                                                                               \
  }

struct Copy {
  constexpr auto operator()(const auto& x) const { return x; }
};

template <class... Body> struct AllSpellings {
  constexpr auto operator()(const auto& a, const auto& b) const { return std::tuple{Body{}(a, b, Copy{})...}; }
};

/// A result, with nothing of its type left to instantiate the comparison for.
struct Outcome {
  std::string_view dtype;
  cg::Index rows = 1, cols = 1;
  std::vector<Complex> entries;
};

struct OutcomeOf {
  template <cg::Scalar X> Outcome operator()(X x) const { return {cg::dtype_traits<X>::name, 1, 1, {widen(x)}}; }

  template <class X> Outcome operator()(const Eigen::DenseBase<X>& x) const {
    using Scalar = std::remove_const_t<typename X::Scalar>;
    Outcome outcome{cg::dtype_traits<Scalar>::name, x.rows(), x.cols(), {}};
    const Eigen::internal::evaluator<X> entries(x.derived());
    for (cg::Index i = 0; i < x.size(); ++i)
      outcome.entries.push_back(widen(entries.coeff(i / x.cols(), i % x.cols())));
    return outcome;
  }
};

inline void check_agreement(const char* spelling, const Outcome& ours, const Outcome& eigens) {
  CAPTURE(spelling);
  CHECK(ours.dtype == eigens.dtype);
  CHECK(std::pair(ours.rows, ours.cols) == std::pair(eigens.rows, eigens.cols));
  CHECK(near(ours.entries, eigens.entries, ours.dtype == "float32" ? 1e-5 : 1e-12));
}

/// Checks the spellings on the type M.
template <class M> class Differential {
  using T = typename M::Scalar;
  static constexpr bool is_array = std::is_base_of_v<Eigen::ArrayBase<M>, M>;
  static constexpr bool is_vector = M::IsVectorAtCompileTime;
  static constexpr bool is_bool = std::is_same_v<T, bool>, is_floating = std::is_floating_point_v<T>;

 public:
  static void check_all() {
    const Differential differential;
    differential.parts();
    differential.comparisons();
    if constexpr (!is_bool) differential.arithmetic();
    if constexpr (is_floating) differential.analysis();
  }

 private:
  /// No entry is 0, but for bools. Sums and products of the integers pass the range of 8 bits.
  static M sample(int first) {
    M m;
    m.resize(M::RowsAtCompileTime == 1 ? 1 : 3, M::ColsAtCompileTime == 1 ? 1 : is_vector ? 3 : 4);
    for (int i = 0; i < m.size(); ++i) {
      const int k = (first + 5 * i) % 13, sign = std::is_signed_v<T> && k % 3 == 0 ? -1 : 1;
      m(i) = static_cast<T>(is_bool ? k % 2 : is_floating ? sign * (k + 1) / 14.5 : k == 5 ? 1 : sign * (9 * k + 11));
    }
    return m;
  }

  template <class... Body> void check(const Spelling<Body>&... spelling) const {
    const auto ours = cg::compile(AllSpellings<Body...>{})(a_, b_);
    [&]<std::size_t... K>(std::index_sequence<K...>) {
      (check_agreement(spelling.text, OutcomeOf{}(std::get<K>(ours)), spelling.body(a_, b_, OutcomeOf{})), ...);
    }(std::index_sequence_for<Body...>{});
  }

  void parts() const {
    check(SPELLING(a.size()), SPELLING(a.rows()), SPELLING(a.cols()), SPELLING(a(2)), SPELLING(a.matrix()),
          SPELLING(a.array()), SPELLING(a.eval()), SPELLING(a.template cast<double>()), SPELLING(a.real()),
          SPELLING(a.imag()), SPELLING(a.conjugate()), SPELLING(a.transpose()), SPELLING(a.matrix().adjoint()),
          SPELLING(a.reverse()), SPELLING(a.replicate(2, 1)), SPELLING(a.template replicate<1, 2>()),
          SPELLING(a.reshaped()), SPELLING(a.reshaped(1, a.size())), SPELLING(a.row(0)), SPELLING(a.col(0)),
          SPELLING(a.matrix().diagonal()), SPELLING(a.colwise().reverse()), SPELLING(a.rowwise().replicate(2)));
    if constexpr (is_vector) {
      check(SPELLING(a[1]), SPELLING(a.x()), SPELLING(a.y()), SPELLING(a.z()), SPELLING(a.head(2)),
            SPELLING(a.template tail<2>()), SPELLING(a.segment(1, 1).value()), SPELLING(a.template segment<2>(1)),
            SPELLING(a(std::array{2, 0})), SPELLING(a.matrix().asDiagonal().toDenseMatrix()), SPELLING(a.topRows(1)),
            SPELLING(a.rightCols(1)));
    } else {
      check(SPELLING(a(1, 2)), SPELLING(a.row(1).w()), SPELLING(a.block(1, 0, 2, 3)),
            SPELLING(a.template block<1, 2>(2, 1)), SPELLING(a.topRows(2)), SPELLING(a.middleRows(1, 2)),
            SPELLING(a.template bottomRows<1>()), SPELLING(a.template leftCols<1>()), SPELLING(a.middleCols(1, 2)),
            SPELLING(a.rightCols(3)), SPELLING(a.topLeftCorner(1, 2)), SPELLING(a.template topRightCorner<2, 3>()),
            SPELLING(a.bottomLeftCorner(2, 1)), SPELLING(a.bottomRightCorner(2, 3)));
    }
  }

  void comparisons() const {
    check(SPELLING(a == b), SPELLING(a != b), SPELLING(a == a), SPELLING(a.cwiseEqual(b)), SPELLING(a.cwiseNotEqual(b)),
          SPELLING(a.all()), SPELLING(a.any()), SPELLING(a.count()), SPELLING(a.minCoeff()), SPELLING(a.maxCoeff()),
          SPELLING(a.cwiseEqual(b).colwise().all()), SPELLING(a.cwiseNotEqual(b).rowwise().any()),
          SPELLING(a.colwise().minCoeff()), SPELLING(a.rowwise().maxCoeff()),
          SPELLING((a.array() < b.array()).select(a, b)), SPELLING((a.array() <= b.array()).colwise().count()),
          SPELLING(a(0) >= b(0)), SPELLING(a(0) + b(0)), SPELLING(a(0) - b(0)), SPELLING(a(1) * b(1)), SPELLING(-a(0)),
          SPELLING(+a(0)));
    if constexpr (is_array)
      check(SPELLING(a > b), SPELLING(a >= b(0)), SPELLING(a < b && a != b), SPELLING(a < b || !(a > b)));
  }

  // A matrix product of narrow integers is in int. The casts wrap it, as Eigen does.
  void arithmetic() const {
    check(SPELLING(a + b), SPELLING(a - b), SPELLING(-a), SPELLING(a * b(0)), SPELLING(b(1) * a), SPELLING(a / b(0)),
          SPELLING(a(2) / b(0)), SPELLING(a.cwiseProduct(b)), SPELLING(a.cwiseQuotient(b)), SPELLING(a.cwiseMin(b)),
          SPELLING(a.cwiseMax(b(0))), SPELLING(a.cwiseAbs()), SPELLING(a.cwiseAbs2()), SPELLING(a.cwiseInverse()),
          SPELLING(a.cwiseSign()), SPELLING(a.allFinite()), SPELLING(a.hasNaN()));
    check(SPELLING(a.sum()), SPELLING(a.mean()), SPELLING(a.cwiseSign().prod()), SPELLING(a.col(0).prod()),
          SPELLING(a.matrix().squaredNorm()), SPELLING(a.matrix().trace()), SPELLING(a.matrix().template lpNorm<1>()),
          SPELLING(a.matrix().template lpNorm<Eigen::Infinity>()), SPELLING(a.colwise().sum()),
          SPELLING(a.rowwise().mean()), SPELLING(a.colwise().mean()), SPELLING(a.rowwise().prod()),
          SPELLING(a.colwise().squaredNorm()), SPELLING(a.colwise() + b.col(0)), SPELLING(a.rowwise() - b.row(0)));
    if constexpr (!is_floating) check(SPELLING(a(2) % b(0)), SPELLING(a(0) * 2 / 3));
    if constexpr (is_array) {
      check(SPELLING(a * b), SPELLING(a / b), SPELLING(a + b(0)), SPELLING(b(0) - a), SPELLING(b(0) / a),
            SPELLING(a.abs()), SPELLING(a.abs2()), SPELLING(a.square()), SPELLING(a.cube()), SPELLING(a.inverse()),
            SPELLING(a.sign()), SPELLING(a.min(b)), SPELLING(a.max(b)), SPELLING(a.isNaN()), SPELLING(a.isInf()),
            SPELLING(a.isFinite()), SPELLING(a.colwise() * b.col(0)), SPELLING(a.rowwise() / b.row(0)));
    } else if constexpr (is_vector) {
      check(SPELLING(a.dot(b)), SPELLING(a.dot(b.transpose())), SPELLING((a * b.transpose()).template cast<T>()),
            SPELLING((a.transpose() * b).template cast<T>()),
            SPELLING(a.template head<3>().cross(b.template head<3>())),
            SPELLING(a.template head<3>().cross(b.template head<3>().transpose())), SPELLING(a.homogeneous()),
            SPELLING(a.hnormalized()), SPELLING(a.asDiagonal() * b.reshaped()));
    } else {
      check(SPELLING((a * b.transpose()).template cast<T>()), SPELLING((a.transpose() * b.col(0)).template cast<T>()),
            SPELLING(a * b.row(0).asDiagonal()));
    }
  }

  void analysis() const {
    check(SPELLING(a * 2), SPELLING(a / 4), SPELLING(a.cwiseAbs().cwiseSqrt()), SPELLING(a.matrix().norm()),
          SPELLING(a.matrix().stableNorm()), SPELLING(a.matrix().normalized()),
          SPELLING(a.matrix().template lpNorm<3>()), SPELLING(a.colwise().norm()),
          SPELLING(a.matrix().rowwise().stableNorm()), SPELLING(a.matrix().colwise().normalized()));
    if constexpr (is_array) {
      check(SPELLING(a.acos()), SPELLING(a.asin()), SPELLING(a.atan()), SPELLING((a + 2).acosh()), SPELLING(a.asinh()),
            SPELLING(a.atanh()), SPELLING(a.cos()), SPELLING(a.sin()), SPELLING(a.tan()), SPELLING(a.cosh()),
            SPELLING(a.sinh()), SPELLING(a.tanh()), SPELLING(a.arg()));
      check(SPELLING(a.exp()), SPELLING(a.expm1()), SPELLING((1 + a).log()), SPELLING(a.log1p()),
            SPELLING(a.abs().log2()), SPELLING(a.abs().log10()), SPELLING(a.logistic()), SPELLING(a.abs().sqrt()),
            SPELLING(a.abs().rsqrt()), SPELLING(a.pow(3)), SPELLING(a.abs().pow(b)), SPELLING((5 * a).floor()),
            SPELLING((5 * a).ceil()), SPELLING((5 * a).round()));
    } else if constexpr (!is_vector) {
      // a a^T is positive definite, and the first three columns of b are independent.
      check(SPELLING((a * a.transpose()).llt().solve(b)), SPELLING((a * a.transpose()).llt().matrixLLT()),
            SPELLING((a * a.transpose()).llt().matrixU().toDenseMatrix()),
            SPELLING((a * a.transpose()).llt().matrixL().solve(b)), SPELLING((a * a.transpose()).ldlt().solve(b)),
            SPELLING(b.template leftCols<3>().determinant()), SPELLING(b.template leftCols<3>().inverse()),
            SPELLING(b.template leftCols<3>().lu().solve(a)),
            SPELLING(b.template leftCols<3>().partialPivLu().determinant()));
    }
  }

  M a_ = sample(0), b_ = sample(4);
};

#undef SPELLING

}  // namespace test
