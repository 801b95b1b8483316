// Tridiagonal systems, in O(n).
#pragma once
#include <constgrad/ops/linalg/batch.hpp>

namespace constgrad {
namespace op {

/// Operands: the three diagonals from the lowest up, and b. The outer two have n - 1 entries, and all have b's batch.
struct TridiagonalSolve : detail::FactorOp {
  static constexpr std::string_view name = "TridiagonalSolve";

  static constexpr Shape shape(const Shape& /*below*/, const Shape& middle, const Shape& /*above*/, Shape b) {
    return b.set(-2, match(middle[-1], b[-2]));
  }

  template <class W, class Z, class L, class D, class U, class B>
  CONSTGRAD_DEVICE static void eval(W& workspace, const Z& z, const L& below, const D& middle, const U& above,
                                    const B& b) {
    using namespace detail::linalg;
    using T = typename Z::Scalar;
    const ScratchOf<W> scratch(workspace);
    const Room<T, Z::fixed[Z::rank - 2], 3> factor(scratch, z.extent(Z::rank - 2), 3);
    const auto kernel = [&](auto x, auto given, auto... bands) {
      x.generate(given);
      if (!eliminate(factor, x, bands...)) return x.fill(not_a_number<T>);
      substitute(factor, x);
    };
    for_each_item(kernel, matrices(z), matrices(b), vectors(below), vectors(middle), vectors(above));
  }

 private:
  /// Gaussian elimination with row exchanges, as in LAPACK's gtsv. Row i of `factor` gets the three entries of U from
  /// its diagonal on. Returns false if a pivot is 0.
  template <class X>
  CONSTGRAD_DEVICE static bool eliminate(const auto& factor, const X& x, const auto& below, const auto& middle,
                                         const auto& above) {
    using T = typename X::Scalar;
    const Index n = x.rows();
    std::array<T, 3> row{middle(0), n > 1 ? above(0) : T(0), T(0)};
    for (Index i = 0; i + 1 < n; ++i) {
      std::array<T, 3> next{below(i), middle(i + 1), i + 2 < n ? above(i + 1) : T(0)};
      if (std::abs(next[0]) > std::abs(row[0])) {
        std::swap(row, next);
        x.swap_rows(i, i + 1);
      }
      if (row[0] == T(0)) return false;
      const T multiple = next[0] / row[0];
      for (Index j = 0; j < x.cols(); ++j) x(i + 1, j) -= multiple * x(i, j);
      for (std::size_t k = 0; k < 3; ++k) factor(i, static_cast<Index>(k)) = row[k];
      row = {next[1] - multiple * row[1], next[2] - multiple * row[2], T(0)};
    }
    for (std::size_t k = 0; k < 3; ++k) factor(n - 1, static_cast<Index>(k)) = row[k];
    return row[0] != T(0);
  }

  template <class X> CONSTGRAD_DEVICE static void substitute(const auto& factor, const X& x) {
    using T = typename X::Scalar;
    for (Index j = 0; j < x.cols(); ++j) {
      T next = 0, after = 0;
      for (Index i = x.rows() - 1; i >= 0; --i) {
        x(i, j) = (x(i, j) - factor(i, 2) * after - factor(i, 1) * next) / factor(i, 0);
        after = next;
        next = x(i, j);
      }
    }
  }
};

}  // namespace op

namespace detail {

struct TridiagonalSolution {
  static constexpr std::string_view name = op::TridiagonalSolve::name;

  /// The shape of b, in the batch that it and the diagonals broadcast to.
  static constexpr Shape shape(const Shape& below, const Shape& middle, const Shape& above, const Shape& b) {
    const Extent n = match(middle[-1], b[-2]);
    for (const Extent length : {below[-1], above[-1]}) {
      within(0, nonnegative(n - 1), length);
      within(0, length, n);
    }
    const Shape bands = broadcast(broadcast(batch_of(below, 1), batch_of(above, 1)), batch_of(middle, 1));
    return broadcast(bands, batch_of(b)).push_back(n).push_back(b[-1]);
  }

  /// That batch, and then n less Fewer.
  template <Index Fewer> struct Band {
    static constexpr std::string_view name = op::TridiagonalSolve::name;
    static constexpr Shape shape(const Shape& b) { return batch_of(b).push_back(b[-2] - Fewer); }
  };

  template <class L, class D, class U, class B>
  constexpr auto operator()(const L& below, const D& middle, const U& above, const B& b) const {
    if constexpr (rank_of<B> == 1) {
      const auto x = (*this)(below, middle, above, NewAxis<1>{}(b));
      return in_kind_of<B, D>(
          reshaped(x, derive_shape<typename Solving<op::TridiagonalSolve, void>::WithoutColumn>(x)));
    } else {
      return in_kind_of<B, D>(of_tensors(as_tensor(below), as_tensor(middle), as_tensor(above), as_tensor(b)));
    }
  }

 private:
  template <class L, class U>
  static constexpr auto of_tensors(const L& below, const auto& middle, const U& above, const auto& b) {
    const auto form = derive_shape<TridiagonalSolution>(below, middle, above, b);
    if constexpr (IsRefused<decltype(form)>) {
      return form;
    } else {
      const auto count = extent<-1>(middle) - 1;
      const auto outer = derive_shape<Band<1>>(form);
      const auto low = along<rank_of<L> - 1, given_size>(below, extent<-1>(below) - count, count);
      const auto high = along<rank_of<U> - 1, given_size>(above, 0, count);
      return traced<op::TridiagonalSolve>(
          apply_shaped<op::Broadcast>(low, outer), apply_shaped<op::Broadcast>(middle, derive_shape<Band<0>>(form)),
          apply_shaped<op::Broadcast>(high, outer), apply_shaped<op::Broadcast>(b, form));
    }
  }
};

}  // namespace detail

/// a^-1 b, from the diagonals of `a`. The outer two have n - 1 entries, or n with the first of `below` and the last of
/// `above` unused. A `b` of rank 1 is a vector.
template <Value L, Value D, Value U, Value B>
constexpr auto tridiagonal_solve(const L& below, const D& middle, const U& above, const B& b) {
  return detail::dispatch<detail::TridiagonalSolution>(below, middle, above, b);
}

// db = a^-H g, and da is -db x^H on the three diagonals.
template <> struct Gradient<op::TridiagonalSolve> {
  template <class X> static constexpr auto vjp(auto g, X x, auto below, auto middle, auto above, auto /*b*/) {
    using namespace detail;
    const auto db = traced<op::TridiagonalSolve>(conj(above), conj(middle), conj(below), g);
    const auto rows = [&](const auto& of, int first) {
      return along<rank_of<X> - 2, given_size>(of, first, extent<-1>(below));
    };
    const auto band = [](const auto& left, const auto& right) { return -sum<-1>(left * conj(right)); };
    return std::tuple{band(rows(db, 1), rows(x, 0)), band(db, x), band(rows(db, 0), rows(x, 1)), db};
  }
};

}  // namespace constgrad
