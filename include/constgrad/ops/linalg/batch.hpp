// What the linear-algebra ops share: matrices are the last two axes, and the axes before them are a batch.
#pragma once
#include <constgrad/ops/linalg/kernels/panel.hpp>
#include <constgrad/ops/linalg/kernels/unrolled.hpp>
#include <constgrad/ops/matmul.hpp>
#include <constgrad/ops/operators.hpp>

namespace constgrad::detail {

class Scratch;

/// An op whose kernel takes any strides.
struct StridedOp : OpaqueOp {
  static constexpr Needs needs = Needs::anything;
};

/// One that also computes in floating point, and takes room from the Workspace.
struct FactorOp : StridedOp {
  static constexpr bool floating = true, uses_workspace = true;

 protected:
  /// The evaluator defines Scratch, so its name is made to depend on the kernel's arguments.
  template <class W> using ScratchOf = std::conditional_t<never<W>, W, Scratch>;
};

constexpr Shape batch_of(const Shape& x, int core = 2) { return x.axes(0, x.rank() - core); }

/// Requires square matrices, and returns their order.
constexpr Extent order_of(const Shape& a) { return match(a[-2], a[-1]); }

constexpr Shape square_of(const Shape& a) {
  const Extent n = order_of(a);
  return batch_of(a).push_back(n).push_back(n);
}

/// `x` as a tensor. An Eigen column counts as n x 1.
template <class X> constexpr auto as_matrices(const X& x) { return as_tensor(as_grid(x)); }

/// The tensor `z` in the kind that a result of the operands X has.
template <class... X, class Z> constexpr auto in_kind_of(const Z& z) { return as_kind<result_kind<X...>()>(z); }

/// A function of one batch of matrices. `F{}(tensor)` gives its result, or a tuple of Results.
template <class F, int Results = 1> struct OnMatrices {
  static constexpr int results = Results;
  template <class A> constexpr auto operator()(const A& a) const {
    return std::apply([](const auto&... part) { return std::tuple{in_kind_of<A>(part)...}; }, F{}(as_matrices(a)));
  }
};
template <class F> struct OnMatrices<F, 1> {
  template <class A> constexpr auto operator()(const A& a) const { return in_kind_of<A>(F{}(as_matrices(a))); }
};

template <class O, int Core> struct CommonBatch {
  static constexpr std::string_view name = O::name;
  static constexpr Shape shape(const Shape& x, const Shape& other) {
    return broadcast(batch_of(x, Core), batch_of(other, Core)).append(x.axes(x.rank() - Core, x.rank()));
  }
};

/// The tensor `x`, with its batch broadcast against that of `other` on behalf of O. Items have Core axes.
template <class O, int Core, class X, class Y> constexpr auto in_common_batch(const X& x, const Y& other) {
  if constexpr (rank_of<Y> <= Core || rank_of<X> < Core) {
    return x;
  } else {
    return apply_shaped<op::Broadcast>(x, derive_shape<CommonBatch<O, Core>>(x, other));
  }
}

/// The shape of the solution of `a x = b`, where the batch of `a` broadcasts to that of `b`.
constexpr Shape solution_of(const Shape& a, Shape b) { return b.set(-2, match(order_of(a), b[-2])); }

/// A solver. `F{}(a, b)` is given tensors, with `b` as matrices of the whole batch.
template <class O, class F> struct Solving {
  struct WithoutColumn {
    static constexpr std::string_view name = O::name;
    static constexpr Shape shape(const Shape& x) { return batch_of(x, 1); }
  };

  template <class A, class B> constexpr auto operator()(const A& a, const B& b) const {
    if constexpr (rank_of<B> == 1) {
      const auto x = (*this)(a, NewAxis<1>{}(b));
      return in_kind_of<B, A>(reshaped(x, derive_shape<WithoutColumn>(x)));
    } else {
      const auto square = as_matrices(a);
      return in_kind_of<B, A>(dispatch<F>(square, in_common_batch<O, 2>(as_tensor(b), square)));
    }
  }
};

}  // namespace constgrad::detail
