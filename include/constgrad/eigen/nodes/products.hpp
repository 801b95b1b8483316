// Dense products as nodes. For C = A B, dA = dC B' and dB = A' dC.
#pragma once
#include <constgrad/eigen/nodes/call.hpp>

namespace constgrad::detail::active {

/// `total += alpha * term`, with no statement where that is just the term.
template <HasNodes S> class ScaledSum {
 public:
  explicit ScaledSum(const S& alpha)
      : alpha_(alpha), is_one_(active::is_constant(alpha) && active::value_of(alpha) == 1) {}

  void operator()(S& total, const S& term) const {
    if (!is_one_) {
      total += alpha_ * term;
    } else if (active::is_constant_zero(total)) {
      total = term;
    } else {
      total += term;
    }
  }

 private:
  S alpha_;
  bool is_one_;
};

template <int Mode, std::floating_point P> DynamicMatrix<P> ones_where_stored(const DynamicMatrix<P>& x) {
  return DynamicMatrix<P>::NullaryExpr(x.rows(), x.cols(), [](Index i, Index j) {
    return P(is_stored<Mode>(i, j) || (i == j && (Mode & Eigen::UnitDiag) != 0));
  });
}

template <int LeftMode, int RightMode, std::floating_point P>
Pullback<P> product_pullback(NodeOperand<P> left, NodeOperand<P> right) {
  return [left = std::move(left), right = std::move(right)](DynamicMatrix<P> dc, bool is_probe) {
    std::vector<DynamicMatrix<P>> pulled;
    const auto pull = [&](const DynamicMatrix<P>& a, const DynamicMatrix<P>& b) {
      if (left.varies) pulled.emplace_back(dc * b.transpose());
      if (right.varies) pulled.emplace_back(a.transpose() * dc);
    };
    if (is_probe) {
      // A NaN would pass through the zeros that fill a triangle up, so the paths are counted.
      dc = dc.array().isNaN().template cast<P>();
      pull(active::ones_where_stored<LeftMode>(left.values), active::ones_where_stored<RightMode>(right.values));
    } else {
      pull(left.values, right.values);
    }
    return pulled;
  };
}

/// Adds alpha A B to C. The operands are dense expressions, of which only the entries of these modes are read.
template <int LeftMode, int RightMode, class C, class A, class B, HasNodes S>
[[gnu::noinline]] void add_product(C& c, const A& a, const B& b, const S& alpha) {
  const Index rows = a.rows(), depth = a.cols(), cols = b.cols();
  const ScaledSum<S> add(alpha);
  if (NodeCall<S>::pays(multiplications(rows, depth, cols))) {
    NodeCall<S> call;
    auto left = call.read(rows, depth, EntriesOf<S, LeftMode, A>(a));
    auto right = call.read(depth, cols, EntriesOf<S, RightMode, B>(b));
    const DynamicMatrix<Plain<S>> values = left.values * right.values;
    // Each entry of an operand is a factor in one of the product.
    if (active::is_finite(values)) {
      const auto output =
          call.record(rows, cols, active::product_pullback<LeftMode, RightMode>(std::move(left), std::move(right)));
      for (Index j = 0; j < cols; ++j)
        for (Index i = 0; i < rows; ++i) add(c.coeffRef(i, j), output(i, j, values(i, j)));
      return;
    }
  }

  const typename Eigen::internal::nested_eval<A, Eigen::Dynamic>::type evaluated_a(a);
  const typename Eigen::internal::nested_eval<B, Eigen::Dynamic>::type evaluated_b(b);
  const EntriesOf<S, LeftMode, std::remove_cvref_t<decltype(evaluated_a)>> left(evaluated_a);
  const EntriesOf<S, RightMode, std::remove_cvref_t<decltype(evaluated_b)>> right(evaluated_b);
  constexpr int left_side = LeftMode & ~Eigen::UnitDiag, right_side = RightMode & ~Eigen::UnitDiag;
  for (Index j = 0; j < cols; ++j) {
    for (Index i = 0; i < rows; ++i) {
      S sum(0);
      for (Index k = 0; k < depth; ++k)
        if (is_stored<left_side>(i, k) && is_stored<right_side>(k, j)) sum += left(i, k) * right(k, j);
      add(c.coeffRef(i, j), sum);
    }
  }
}

/// What Eigen asks of the implementation of a product.
template <class A, class B> struct NodeProduct : Eigen::internal::generic_product_impl_base<A, B, NodeProduct<A, B>> {
  template <class C> static void scaleAndAddTo(C& c, const A& a, const B& b, const typename A::Scalar& alpha) {
    active::add_product<mode_of<A>(), mode_of<B>()>(c, dense(a), dense(b), alpha);
  }

 private:
  template <class X> using Shape = typename Eigen::internal::evaluator_traits<X>::Shape;

  template <class X> static constexpr int mode_of() {
    if constexpr (std::is_same_v<Shape<X>, Eigen::TriangularShape>) return X::Mode;
    return 0;
  }

  template <class X> static decltype(auto) dense(const X& x) {
    if constexpr (std::is_same_v<Shape<X>, Eigen::TriangularShape>) {
      return x.nestedExpression();
    } else if constexpr (std::is_same_v<Shape<X>, Eigen::SelfAdjointShape>) {
      return DynamicMatrix<typename X::Scalar>(x);
    } else {
      return x;
    }
  }
};

/// Adds alpha times a product to the triangle of C that has this mode.
template <int Mode, class C, class Product, HasNodes S>
void add_to_triangle(C& c, const Product& product, const S& alpha) {
  const DynamicMatrix<S> whole = product;
  const ScaledSum<S> add(alpha);
  for (Index j = 0; j < whole.cols(); ++j)
    for (Index i = 0; i < whole.rows(); ++i)
      if (is_stored<Mode>(i, j)) add(c.coeffRef(i, j), whole(i, j));
}

template <class A, class B>
concept NodeFactors = OfNodeScalars<A> && std::same_as<typename A::Scalar, typename B::Scalar>;

}  // namespace constgrad::detail::active

namespace Eigen::internal {

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of templates
#define CONSTGRAD_NODE_PRODUCT(LeftShape, RightShape, Kind, ...) \
  template <class A, class B __VA_ARGS__>                        \
    requires constgrad::detail::active::NodeFactors<A, B>        \
  struct generic_product_impl<A, B, LeftShape, RightShape, Kind> : constgrad::detail::active::NodeProduct<A, B> {};
CONSTGRAD_NODE_PRODUCT(DenseShape, DenseShape, GemmProduct, )
CONSTGRAD_NODE_PRODUCT(DenseShape, DenseShape, GemvProduct, )
CONSTGRAD_NODE_PRODUCT(TriangularShape, DenseShape, Kind, , int Kind)
CONSTGRAD_NODE_PRODUCT(DenseShape, TriangularShape, Kind, , int Kind)
CONSTGRAD_NODE_PRODUCT(SelfAdjointShape, DenseShape, Kind, , int Kind)
CONSTGRAD_NODE_PRODUCT(DenseShape, SelfAdjointShape, Kind, , int Kind)
#undef CONSTGRAD_NODE_PRODUCT
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace Eigen::internal

namespace Eigen {

// `c.triangularView<Mode>() = a * b`, and `rankUpdate`.
template <constgrad::detail::active::OfNodeScalars C, class Product, int Mode>
struct general_product_to_triangular_selector<C, Product, Mode, false> {
  static void run(C& c, const Product& product, const typename C::Scalar& alpha, bool adds) {
    if (!adds) c.template triangularView<Mode>().setZero();
    constgrad::detail::active::add_to_triangle<Mode>(c, product, alpha);
  }
};

template <constgrad::detail::active::OfNodeScalars C, class A, int Mode>
struct selfadjoint_product_selector<C, A, Mode, false> {
  static void run(C& c, const A& a, const typename C::Scalar& alpha) {
    const auto& factor = a.eval();
    constgrad::detail::active::add_to_triangle<Mode>(c, factor * factor.transpose(), alpha);
  }
};

}  // namespace Eigen
