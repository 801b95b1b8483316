// A solve by SparseLU as a node. For A X = B, dB = A'^-1 dX, and dA = -dB X' at the stored entries.
//
// The factors are those of the plain numbers. Any member that needs them as Vars factorises the scalars, on first use.
#pragma once
#include <constgrad/eigen/nodes/call.hpp>
#include <constgrad/eigen/stock.hpp>
#include <string>

namespace Eigen {

template <class Scalar, int Options, class StorageIndex> class SparseMatrix;
template <class Derived> class SparseMatrixBase;
template <class Derived> class SparseSolverBase;
template <class M, class Ordering> class SparseLU;

template <constgrad::detail::active::OfNodeScalars M, class Ordering>
  requires(!constgrad::detail::active::is_stock_ordering<Ordering>)
class SparseLU<M, Ordering> : public SparseSolverBase<SparseLU<M, Ordering>> {
 public:
  using MatrixType = M;
  using OrderingType = Ordering;
  using Scalar = typename M::Scalar;
  using RealScalar = Scalar;
  using StorageIndex = typename M::StorageIndex;
  using PermutationType = PermutationMatrix<Dynamic, Dynamic, StorageIndex>;
  enum { ColsAtCompileTime = M::ColsAtCompileTime, MaxColsAtCompileTime = M::MaxColsAtCompileTime };

  SparseLU() = default;
  explicit SparseLU(const M& a) { compute(a); }

  void compute(const M& a) {
    analyzePattern(a);
    factorize(a);
  }

  /// A node keeps its factors, so each factorisation is a new one, with its own analysis.
  void analyzePattern(const M& a) {
    a_ = a;
    a_.makeCompressed();
    factors_ = nullptr;
    has_scalars_ = false;
  }

  [[gnu::noinline]] void factorize(const M& a) {
    namespace active = constgrad::detail::active;
    analyzePattern(a);
    this->m_isInitialized = true;
    if (!active::NodeCall<Scalar>::pays(static_cast<double>(a_.nonZeros()))) return (void)scalars();
    auto factors = std::make_shared<Factors>();
    factors->a = a_.unaryExpr([](const Scalar& entry) { return active::value_of(entry); });
    factors->lu.isSymmetric(is_symmetric_);
    factors->lu.setPivotThreshold(threshold_);
    factors->lu.compute(factors->a);
    if (!active::succeeded(factors->lu.info()) || !active::is_finite(factors->a.coeffs())) return (void)scalars();
    factors_ = std::move(factors);
  }

  Index rows() const { return a_.rows(); }
  Index cols() const { return a_.cols(); }
  ComputationInfo info() const { return factors_ != nullptr ? factors_->lu.info() : scalars().info(); }
  std::string lastErrorMessage() const { return factors_ != nullptr ? std::string() : scalars().lastErrorMessage(); }
  void isSymmetric(bool is_symmetric) { is_symmetric_ = is_symmetric; }
  void setPivotThreshold(const Scalar& threshold) { threshold_ = constgrad::detail::active::value_of(threshold); }

#define CONSTGRAD_ON_SCALARS(name) \
  decltype(auto) name() const { return scalars().name(); }
  CONSTGRAD_ON_SCALARS(absDeterminant)
  CONSTGRAD_ON_SCALARS(adjoint)
  CONSTGRAD_ON_SCALARS(colsPermutation)
  CONSTGRAD_ON_SCALARS(determinant)
  CONSTGRAD_ON_SCALARS(logAbsDeterminant)
  CONSTGRAD_ON_SCALARS(matrixL)
  CONSTGRAD_ON_SCALARS(matrixU)
  CONSTGRAD_ON_SCALARS(nnzL)
  CONSTGRAD_ON_SCALARS(nnzU)
  CONSTGRAD_ON_SCALARS(rowsPermutation)
  CONSTGRAD_ON_SCALARS(signDeterminant)
  CONSTGRAD_ON_SCALARS(transpose)
#undef CONSTGRAD_ON_SCALARS

  template <class B, class X> void _solve_impl(const MatrixBase<B>& b, MatrixBase<X>& x) const {
    const constgrad::detail::active::DynamicMatrix<Scalar> given = b.template cast<Scalar>();
    if (factors_ == nullptr || given.size() == 0 || !solve_as_node(given, x.derived())) x = scalars().solve(given);
  }
  template <class B, class X> void _solve_impl(const SparseMatrixBase<B>& b, SparseMatrixBase<X>& x) const {
    x.derived() = scalars().solve(b.derived());
  }

 private:
  using Plain = constgrad::detail::active::Plain<Scalar>;
  using Values = constgrad::detail::active::DynamicMatrix<Plain>;
  using PlainSparse = SparseMatrix<Plain, ColMajor, StorageIndex>;

  struct Factors {
    PlainSparse a;
    SparseLU<PlainSparse, Ordering> lu;
  };

  [[gnu::noinline]] auto& scalars() const {
    if (!has_scalars_) {
      scalars_.isSymmetric(is_symmetric_);
      scalars_.setPivotThreshold(threshold_);
      scalars_.compute(a_);
      has_scalars_ = true;
    }
    return scalars_;
  }

  template <class X>
  [[gnu::noinline]] bool solve_as_node(const constgrad::detail::active::DynamicMatrix<Scalar>& b, X& x) const {
    namespace active = constgrad::detail::active;
    active::NodeCall<Scalar> call;
    const bool a_varies =
        call.read(a_.nonZeros(), 1, [&](Index k, Index /*col*/) -> const Scalar& { return a_.valuePtr()[k]; }).varies;
    const auto right = call.read(b.rows(), b.cols(), b);
    const Values solution = factors_->lu.solve(right.values);
    if (!active::is_finite(solution)) return false;

    const auto pullback = [factors = factors_, a_varies, b_varies = right.varies, solution](const Values& dx,
                                                                                            bool /*is_probe*/) {
      Values db = factors->lu.transpose().solve(dx), da(a_varies ? factors->a.nonZeros() : 0, 1);
      for (Index j = 0, k = 0; a_varies && j < factors->a.cols(); ++j)
        for (typename PlainSparse::InnerIterator it(factors->a, j); it; ++it)
          da(k++) = -db.row(it.row()).dot(solution.row(j));
      std::vector<Values> pulled = active::only(std::move(da));
      if (b_varies) pulled.push_back(std::move(db));
      return pulled;
    };
    const auto output = call.record(solution.rows(), solution.cols(), pullback);
    for (Index j = 0; j < solution.cols(); ++j)
      for (Index i = 0; i < solution.rows(); ++i) x.coeffRef(i, j) = output(i, j, solution(i, j));
    return true;
  }

  SparseMatrix<Scalar, ColMajor, StorageIndex> a_;
  std::shared_ptr<Factors> factors_;
  mutable SparseLU<M, constgrad::detail::active::StockOrdering<Ordering>> scalars_;
  mutable bool has_scalars_ = false;
  bool is_symmetric_ = false;
  Plain threshold_ = 1;
};

}  // namespace Eigen
