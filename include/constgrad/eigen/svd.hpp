// JacobiSVD and BDCSVD. Their iterations skip what is already diagonal, so they run on the plain values alone.
#pragma once
#include <constgrad/core/refusals.hpp>
#include <constgrad/eigen/singular_vectors.hpp>

namespace constgrad::detail::active {

inline constexpr int svd_vector_options =
    Eigen::ComputeFullU | Eigen::ComputeThinU | Eigen::ComputeFullV | Eigen::ComputeThinV;

/// Solver is the same algorithm on plain values. `Options` are those in Self's type.
template <class Self, Object M, class Solver, int Options> class Svd : public Eigen::SVDBase<Self> {
  using Base = Eigen::SVDBase<Self>;
  using S = typename M::Scalar;
  using P = Plain<S>;
  static constexpr unsigned fixed_options = Options & svd_vector_options;

 public:
  Svd() = default;
  Svd(Index rows, Index cols, unsigned options = fixed_options) { Base::allocate(rows, cols, options); }
  template <class In> Svd(const Eigen::EigenBase<In>& a, unsigned options = fixed_options) { compute(a, options); }

  template <class In> Self& compute(const Eigen::EigenBase<In>& a) { return compute(a, this->m_computationOptions); }
  template <class In> Self& compute(const Eigen::EigenBase<In>& a, unsigned options) {
    matrix_ = a.derived();
    Base::allocate(matrix_.rows(), matrix_.cols(), options);
    factorise();
    return static_cast<Self&>(*this);
  }

  template <class Right> auto solve(const Eigen::MatrixBase<Right>& b) const {
    using Solution = typename Eigen::Solve<Base, Right>::PlainObject;
    this->template _check_solve_assertion<false>(b);
    const Index rank = this->rank();
    const DynamicMatrix<S> right = b;
    if (rank == 0) return Solution(Solution::Zero(this->cols(), b.cols()));
    if (!is_well_separated(rank)) return Solution(active::truncated_solve(matrix_, plain_, rank, right));
    DynamicMatrix<S> y = active::adjoint_times<S>(this->m_matrixU.leftCols(rank), right);
    for (Index k = 0; k < y.size(); ++k) y(k) /= this->m_singularValues(k % rank);
    return Solution(active::times<S>(this->m_matrixV.leftCols(rank), y));
  }

 protected:
  Solver solver_;

 private:
  /// Whether a solve can go through the vectors. Their derivatives grow as the gaps close, and then cancel in it.
  bool is_well_separated(Index rank) const {
    const DynamicVector<P>& s = plain_.s;
    const P least = s(0) * std::pow(std::numeric_limits<P>::epsilon(), P(1) / (4 * depth<S>));
    for (Index k = 0; k < rank; ++k)
      if (s(k) - (k + 1 < s.size() ? s(k + 1) : 0) <= least) return false;
    return true;
  }

  void factorise() {
    const bool full_u = this->m_computeFullU || (this->computeU() && this->m_matrixU.cols() == matrix_.rows());
    const bool full_v = this->m_computeFullV || (this->computeV() && this->m_matrixV.cols() == matrix_.cols());
    const bool never_thin = (Options & ~svd_vector_options) == Eigen::FullPivHouseholderQRPreconditioner;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"  // Eigen 5 prefers options in the type
    solver_.compute(active::values_of(matrix_), (full_u || never_thin ? Eigen::ComputeFullU : Eigen::ComputeThinU) |
                                                    (full_v || never_thin ? Eigen::ComputeFullV : Eigen::ComputeThinV));
#pragma GCC diagnostic pop
    this->m_isInitialized = true;
    this->m_info = solver_.info();
    if (!active::succeeded(solver_.info())) return give_up();

    const Index n = std::min(matrix_.rows(), matrix_.cols());
    plain_ = {solver_.matrixU().leftCols(n), solver_.singularValues(), solver_.matrixV().leftCols(n)};
    this->m_nonzeroSingularValues = solver_.nonzeroSingularValues();

    const P least = active::resolution(n, plain_.s.template lpNorm<Eigen::Infinity>());
    const Clusters clusters(plain_.s, least);
    // The values are exact to a higher order than the vectors that they come from.
    const int orders = this->computeU() || this->computeV() ? depth<S> : depth<S> - 1;
    SingularVectors<S> basis = active::refined_singular_vectors<S>(
        matrix_, plain_, [&](Index i, Index j) { return clusters.together(i, j); }, least, orders);

    const DynamicMatrix<S> image = active::times(matrix_, basis.v);
    const S unknown = active::undefined(matrix_);
    for (Index k = 0; k < n; ++k) {
      const bool repeated = clusters.is_repeated(k), zero = plain_.s(k) <= least;
      const bool free_u = repeated || (zero && matrix_.rows() > n), free_v = repeated || (zero && matrix_.cols() > n);
      S& value = this->m_singularValues(k);
      value = S(plain_.s(k)) + active::variation(basis.u.col(k).dot(image.col(k)));
      if (depth<S> > 1 && (free_u || free_v)) value += unknown;
      if (free_u) active::add_to_each(basis.u.col(k), unknown);
      if (free_v) active::add_to_each(basis.v.col(k), unknown);
    }

    const bool full_rank = n > 0 && plain_.s(n - 1) > least;
    if (full_u) complete(basis.u, matrix_, solver_.matrixU(), full_rank);
    if (full_v) complete(basis.v, matrix_.transpose(), solver_.matrixV(), full_rank);
    if (this->computeU()) this->m_matrixU = basis.u;
    if (this->computeV()) this->m_matrixV = basis.v;
  }

  /// Appends to `thin` the other columns of `full`, which are the left vectors of a.
  static void complete(DynamicMatrix<S>& thin, const DynamicMatrix<S>& a, const DynamicMatrix<P>& full,
                       bool full_rank) {
    const Index count = full.cols() - thin.cols();
    if (count == 0) return;
    const DynamicMatrix<P> values = full.rightCols(count);
    DynamicMatrix<S> extra = full_rank ? active::refined_complement(a, values) : active::constants<S>(values);
    if (!full_rank) active::add_to_each(extra, active::undefined(a));
    thin.conservativeResize(Eigen::NoChange, full.cols());
    thin.rightCols(count) = extra;
  }

  void give_up() {
    const S unknown = S(std::numeric_limits<P>::quiet_NaN()) + active::undefined(matrix_);
    this->m_singularValues.fill(unknown);
    this->m_matrixU.fill(unknown);
    this->m_matrixV.fill(unknown);
    this->m_nonzeroSingularValues = this->m_singularValues.size();
    plain_.s = active::values_of(this->m_singularValues);
  }

  DynamicMatrix<S> matrix_;
  PlainSvd<P> plain_;
};

}  // namespace constgrad::detail::active

namespace Eigen {
namespace internal {

// Both iterations call this on a complex matrix.
template <class M, int Options, bool IsComplex> struct svd_precondition_2x2_block_to_be_real;
template <constgrad::detail::active::OfEntries M, int Options>
struct svd_precondition_2x2_block_to_be_real<M, Options, true> {
  static bool run(const auto&... /*state*/) {
    constgrad::detail::ComplexSolver<typename M::Scalar>::say();
    return false;
  }
};

}  // namespace internal

template <constgrad::detail::active::Object M, int Options>
class JacobiSVD<M, Options>
    : public constgrad::detail::active::Svd<JacobiSVD<M, Options>, M,
                                            JacobiSVD<constgrad::detail::active::PlainMatrixOf<M>,
                                                      Options & ~constgrad::detail::active::svd_vector_options>,
                                            Options> {
 public:
  using JacobiSVD::Svd::Svd;
};

#if EIGEN_VERSION_AT_LEAST(3, 4, 90)
template <constgrad::detail::active::Object M, int Options>
class BDCSVD<M, Options>
    : public constgrad::detail::active::Svd<
          BDCSVD<M, Options>, M,
          BDCSVD<constgrad::detail::active::PlainMatrixOf<M>, Options & ~constgrad::detail::active::svd_vector_options>,
          Options> {
 public:
  using BDCSVD::Svd::Svd;
  void setSwitchSize(int size) { this->solver_.setSwitchSize(size); }
};
#else
template <constgrad::detail::active::Object M>
class BDCSVD<M>
    : public constgrad::detail::active::Svd<BDCSVD<M>, M, BDCSVD<constgrad::detail::active::PlainMatrixOf<M>>, 0> {
 public:
  using BDCSVD::Svd::Svd;
  void setSwitchSize(int size) { this->solver_.setSwitchSize(size); }
};
#endif

}  // namespace Eigen
