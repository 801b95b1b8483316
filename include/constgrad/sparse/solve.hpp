// Solves with a real sparse matrix, and the log determinant of a positive definite one, as ops.
// Their first four operands are Eigen's arrays. A matrix that cannot be factored gives NaN.
#pragma once
#include <constgrad/dual/eigen.hpp>
#include <constgrad/sparse/factor_cache.hpp>
#include <constgrad/sparse/solvers.hpp>

namespace constgrad {
namespace detail {

struct SparseFactorOp : FactorOp {
 protected:
  template <template <class, class> class Solver, class A> static auto& factors_of(Workspace& workspace, const A& a) {
    return Factorisation<Solver<typename A::Scalar, typename A::StorageIndex>>::of(Scratch(workspace), a.copy());
  }

  /// Fills z, which has the gaps of `a`, with `entry(position with no gaps)`.
  static void store(const auto& z, const auto& a, const auto& entry) {
    for (Index k = 0; k < z.size(); ++k) z(k) = 0;
    a.for_each_stored([&](Index to, Index from) { z(to) = entry(from); });
  }
};

/// Operands: Eigen's three arrays of indices. How many entries of a symmetric matrix each stored one stands for: 2 off
/// the diagonal if only one triangle is stored, and otherwise 1. Times that, (A + A^T) / 2 is the matrix in both cases.
struct MirrorCounts : StridedOp {
  static constexpr std::string_view name = "MirrorCounts";
  static constexpr Shape shape(const Shape& inner, const auto&... /*rest*/) { return inner; }

  static void eval(const auto& z, const auto& inner, const auto& starts, const auto& counts) {
    for (Index k = 0; k < z.size(); ++k) z(k) = 1;
    bool has_lower = false, has_upper = false;
    const auto for_each_off_diagonal = [&](const auto& visit) {
      for (Index line = 0; line + 1 < starts.size() && !(has_lower && has_upper); ++line) {
        const auto [first, last] = stored_range(starts, counts, line);
        for (Index k = first; k < last; ++k)
          if (inner(k) != line) visit(k, inner(k) > line);
      }
    };
    for_each_off_diagonal([&](Index /*k*/, bool is_lower) { (is_lower ? has_lower : has_upper) = true; });
    for_each_off_diagonal([&](Index k, bool /*is_lower*/) { z(k) = 2; });
  }
};

/// Which system a solve is of, where A is the matrix that its arrays give by columns.
enum : Index { symmetric_system, plain_system, transposed_system };

/// The stored entries of the inverse of (A + A^T) / 2, which are the gradient of its log determinant.
struct SparseInverse : SparseFactorOp {
  static constexpr std::string_view name = "SparseInverse";
  static constexpr Shape shape(const Shape& values, const auto&... /*indices*/) { return values; }

  template <class Z> static void eval(Workspace& workspace, const Z& z, const auto&... arrays) {
    using T = typename Z::Scalar;
    const auto a = sparse_operand(arrays...);
    auto& factors = factors_of<CholeskySolver>(workspace, a);
    if (!factors.worked()) return store(z, a, [](Index /*k*/) { return linalg::not_a_number<T>; });
    const Eigen::VectorX<T> inverse = factors.solver().stored_inverse(factors.matrix());
    store(z, a, [&](Index k) { return inverse[k]; });
  }
};

/// Its derivative along the last operand, from a factorisation of dual numbers.
struct SparseInverseSlope : SparseFactorOp {
  static constexpr std::string_view name = "SparseInverseSlope";
  static constexpr Shape shape(const Shape& values, const auto&... /*rest*/) { return values; }

  template <class Z, class I>
  static void eval(Workspace& workspace, const Z& z, const auto& values, const I& inner, const auto& starts,
                   const auto& counts, const auto& direction) {
    using T = typename Z::Scalar;
    using Solver = CholeskySolver<Dual<T, 1>, typename I::Scalar>;
    const auto a = sparse_operand(values, inner, starts, counts);
    typename Solver::Matrix moving = a.template copy<Dual<T, 1>>();
    a.for_each_stored([&](Index from, Index to) { moving.valuePtr()[to].v[0] = direction(from); });
    Solver solver;
    if (!factors_of<CholeskySolver>(workspace, a).worked() || !solver.factor(moving, true))
      return store(z, a, [](Index /*k*/) { return linalg::not_a_number<T>; });
    const auto inverse = solver.stored_inverse(moving);
    store(z, a, [&](Index k) { return inverse[k].v[0]; });
  }
};

}  // namespace detail

namespace op {

/// Attribute: which system. The last operand is a batch of matrices.
struct SparseSolve : detail::SparseFactorOp {
  static constexpr std::string_view name = "SparseSolve";
  static constexpr bool attributed = true;

  static constexpr Shape shape(auto /*system*/, const Shape& /*values*/, const Shape& /*inner*/,
                               const Shape& /*starts*/, const Shape& /*counts*/, const Shape& b) {
    return b;
  }

  template <Index System, class Z>
  static void eval(Attributes<System> /*system*/, Workspace& workspace, const Z& z, const auto& values,
                   const auto& inner, const auto& starts, const auto& counts, const auto& b) {
    using namespace detail;
    const auto a = sparse_operand(values, inner, starts, counts);
    if constexpr (System == symmetric_system) {
      solve_each(factors_of<CholeskySolver>(workspace, a), false, z, b);
    } else {
      solve_each(factors_of<LuSolver>(workspace, a), System == transposed_system, z, b);
    }
  }

 private:
  template <class Z> static void solve_each(auto& factors, bool transposed, const Z& z, const auto& b) {
    using namespace detail::linalg;
    using T = typename Z::Scalar;
    const auto kernel = [&](auto x, auto given) {
      if (!factors.worked() || x.cols() == 0) return x.fill(not_a_number<T>);
      Eigen::MatrixX<T> right(x.rows(), x.cols());
      Panel<T>{right.data(), x.rows(), x.cols(), 1, x.rows()}.generate(given);
      x.generate(factors.solver().solve(right, transposed));
    };
    for_each_item(kernel, matrices(z), matrices(b));
  }
};

struct SparseLogDet : detail::SparseFactorOp {
  static constexpr std::string_view name = "SparseLogDet";
  static constexpr Shape shape(const auto&... /*arrays*/) { return {}; }

  template <class T> static void eval(Workspace& workspace, T& z, const auto&... arrays) {
    const auto a = detail::sparse_operand(arrays...);
    auto& factors = factors_of<detail::CholeskySolver>(workspace, a);
    z = factors.worked() ? factors.solver().logdet() : detail::linalg::not_a_number<T>;
    if (a.order() == 0) z = 0;
  }
};

}  // namespace op

template <> struct Gradient<detail::MirrorCounts> : NotDifferentiable {};

// db = A^-T g, and dA is -db x^T where A has entries.
template <> struct Gradient<op::SparseSolve> {
  template <Index System>
  static constexpr auto vjp(Attributes<System> /*system*/, auto g, auto x, auto values, auto inner, auto starts,
                            auto counts, auto /*b*/) {
    using namespace detail;
    constexpr Index other = System == symmetric_system ? System : plain_system + transposed_system - System;
    const auto db = apply_factored<Call<op::SparseSolve, other>>(values, inner, starts, counts, g);
    auto dvalues = -sampled_product < System == transposed_system > (db, x, inner, starts, counts);
    if constexpr (System == symmetric_system)
      dvalues = 0.5 * (dvalues - sampled_product<true>(db, x, inner, starts, counts));
    return std::tuple{dvalues, zero, zero, zero, db};
  }
};

template <> struct Gradient<op::SparseLogDet> {
  static constexpr auto vjp(auto g, auto /*z*/, auto... arrays) {
    return std::tuple{g * detail::apply_factored<detail::Call<detail::SparseInverse>>(arrays...), zero, zero, zero};
  }
};

// Its Jacobian is a Hessian, and so is symmetric.
template <> struct Gradient<detail::SparseInverse> {
  static constexpr auto vjp(auto g, auto /*z*/, auto... arrays) {
    return std::tuple{detail::apply_factored<detail::Call<detail::SparseInverseSlope>>(arrays..., g), zero, zero, zero};
  }
};

template <> struct Gradient<detail::SparseInverseSlope> {
  static constexpr auto vjp(auto g, auto /*z*/, auto values, auto inner, auto starts, auto counts, auto /*direction*/) {
    return std::tuple{
        unregistered, zero, zero, zero,
        detail::apply_factored<detail::Call<detail::SparseInverseSlope>>(values, inner, starts, counts, g)};
  }
};

}  // namespace constgrad
