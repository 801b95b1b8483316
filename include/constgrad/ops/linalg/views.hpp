// What `m.triangularView<Mode>()` and `m.selfadjointView<Side>()` return: a handle of the dense matrix, which also
// solves, and writes into one triangle of m.
#pragma once
#include <constgrad/ops/assignment.hpp>
#include <constgrad/ops/compound.hpp>
#include <constgrad/ops/linalg/members.hpp>

namespace constgrad::detail {

/// The entries of m that Mode stores, and zeros. Its flags are Eigen's.
template <unsigned Mode> constexpr auto stored_triangle(const auto& m) {
  constexpr Index gap = (Mode & (Eigen::UnitDiag | Eigen::ZeroDiag)) != 0 ? 1 : 0;
  constexpr bool is_lower = (Mode & Eigen::Lower) != 0;
  return dispatch<TrianglePart<is_lower, is_lower ? -gap : gap>>(m);
}

namespace handles {

/// A named one is an expression of m, so it may not be read once m has changed.
template <class M, unsigned Mode> class TriangleOf : public M {
 public:
  constexpr M toDenseMatrix() const { return M::eval(); }

 protected:
  template <class Whole>
  constexpr TriangleOf(Whole&& matrix, const M& dense)
      : M(dense.ref().detached(),
          [&](Ref& made) {
            made.is_computed = true;
            add_operand(made, matrix);
          }),
        matrix_(view_of(std::forward<Whole>(matrix), unchecked(matrix))) {}

  constexpr const M& whole() const { return matrix_; }

  /// Gives the stored entries those of x.
  constexpr void store(const auto& x) const {
    const M ones = M::Ones(matrix_.rows(), matrix_.cols());
    write_to_part(matrix_, M(where(stored_triangle<Mode>(ones).cwiseNotEqual(0), M(x), matrix_)), Repeats::last_stays);
  }

 private:
  M matrix_;
};

// NOLINTBEGIN(misc-unconventional-assign-operator): as in Eigen, an assignment goes to the matrix under the view
template <class M, unsigned Mode> class TriangularView : public TriangleOf<M, Mode> {
  static constexpr bool is_lower = (Mode & Eigen::Lower) != 0;
  static constexpr unsigned flipped = Mode ^ (Eigen::Lower | Eigen::Upper);

 public:
  template <class Whole>
  constexpr TriangularView(Whole&& matrix, std::in_place_t /*tag*/)
      : TriangleOf<M, Mode>(std::forward<Whole>(matrix), dense(matrix)) {}
  constexpr TriangularView(const TriangularView&) = default;
  constexpr ~TriangularView() = default;

  constexpr void operator=(const TriangularView& x) const { this->store(x); }
  constexpr void operator=(const Handle auto& x) const { this->store(x); }
  constexpr void operator+=(const Handle auto& x) const { this->store(add(this->whole(), x)); }
  constexpr void operator-=(const Handle auto& x) const { this->store(sub(this->whole(), x)); }
  constexpr void operator*=(const Traceable auto& factor) const { this->store(this->whole() * factor); }
  constexpr void operator/=(const Traceable auto& factor) const { this->store(this->whole() / factor); }
  constexpr void setConstant(const Traceable auto& value) const {
    this->store(M::Constant(this->rows(), this->cols(), value));
  }
  constexpr void fill(const Traceable auto& value) const { setConstant(value); }
  constexpr void setZero() const { setConstant(0); }
  constexpr void setOnes() const { setConstant(1); }

  constexpr auto transpose() const { return this->whole().transpose().template triangularView<flipped>(); }
  constexpr auto adjoint() const { return this->whole().adjoint().template triangularView<flipped>(); }

  template <int Side = Eigen::OnTheLeft> constexpr auto solve(const Handle auto& b) const {
    if constexpr (Side == Eigen::OnTheLeft) {
      return triangular_solve<is_lower ? lower : upper>(this->toDenseMatrix(), b);
    } else {
      return constgrad::transpose(triangular_solve<is_lower ? upper : lower>(
          constgrad::transpose(this->toDenseMatrix()), constgrad::transpose(b)));
    }
  }
  template <int Side = Eigen::OnTheLeft, class B> constexpr void solveInPlace(B&& b) const {
    std::forward<B>(b) = solve<Side>(b);
  }

 private:
  static constexpr M dense(const M& m) {
    if constexpr ((Mode & Eigen::UnitDiag) != 0) {
      return add(stored_triangle<Mode>(m), M::Identity(m.rows(), m.cols()));
    } else {
      return stored_triangle<Mode>(m);
    }
  }
};
// NOLINTEND(misc-unconventional-assign-operator)

template <class M, unsigned Side> class SelfAdjointView : public TriangleOf<M, Side> {
 public:
  template <class Whole>
  constexpr SelfAdjointView(Whole&& matrix, std::in_place_t /*tag*/)
      : TriangleOf<M, Side>(std::forward<Whole>(matrix), dense(matrix)) {}
  SelfAdjointView& operator=(const SelfAdjointView&) = delete;
  constexpr SelfAdjointView(const SelfAdjointView&) = default;
  constexpr ~SelfAdjointView() = default;

  /// Adds `scale u u^H`.
  template <Traceable S = int>
    requires(rank_of<S> == 0)
  constexpr void rankUpdate(const Handle auto& u, const S& scale = 1) const {
    this->store(this->whole() + scale * (u * constgrad::adjoint(u)));
  }
  /// Adds `scale u v^H` and its adjoint.
  template <Handle V, Traceable S = int>
    requires(rank_of<V> > 0)
  constexpr void rankUpdate(const Handle auto& u, const V& v, const S& scale = 1) const {
    const auto term = scale * (u * constgrad::adjoint(v));
    this->store(this->whole() + term + constgrad::adjoint(term));
  }

 private:
  static constexpr M dense(const M& m) {
    return add(stored_triangle<Side>(m), constgrad::adjoint(stored_triangle < Side | Eigen::ZeroDiag > (m)));
  }
};

}  // namespace handles

template <class M, unsigned Mode, class B>
inline constexpr bool takes_compound<handles::TriangularView<M, Mode>, B> = false;
template <class M, unsigned Mode, class B>
inline constexpr bool takes_compound<handles::SelfAdjointView<M, Mode>, B> = false;

}  // namespace constgrad::detail
