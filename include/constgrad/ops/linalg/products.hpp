// Outer and cross products, along the last axis.
#pragma once
#include <constgrad/ops/linalg/batch.hpp>
#include <constgrad/ops/slice.hpp>

namespace constgrad {
namespace op {

/// z(i, j) = a(i) * b(j). Neither side is conjugated.
struct Outer : detail::StridedOp {
  static constexpr std::string_view name = "Outer";

  static constexpr Shape shape(const Shape& a, const Shape& b) {
    return match(detail::batch_of(a, 1), detail::batch_of(b, 1)).push_back(a[-1]).push_back(b[-1]);
  }

  template <class Z, class A, class B> CONSTGRAD_INLINE static void eval(const Z& z, const A& a, const B& b) {
    using namespace detail::linalg;
    const auto kernel = [](auto to, auto x, auto y) {
      using T = typename Z::Scalar;
      if (to.down <= to.across) return to.generate([&](Index i, Index j) { return static_cast<T>(x(i) * y(j)); });
      to.transposed().generate([&](Index j, Index i) { return static_cast<T>(x(i) * y(j)); });
    };
    for_each_item(kernel, matrices(z), vectors(a), vectors(b));
  }

  static constexpr int unrolled_order = 9, unrolled_rank = 1;
  static constexpr detail::List<int> unrolled(Attributes<> /*none*/, detail::Builder& to,
                                              const detail::List<detail::EntryMatrix>& x) {
    return detail::linalg::Unroller(to, x[0]).outer(x[0].entries, x[1].entries);
  }
};

/// Neither side is conjugated, and nor is the result.
struct Cross : detail::StridedOp {
  static constexpr std::string_view name = "Cross";

  static constexpr Shape shape(const Shape& a, const Shape& b) {
    return match(detail::batch_of(a, 1), detail::batch_of(b, 1)).push_back(match(match(a[-1], 3), b[-1]));
  }

  template <class Z, class A, class B> CONSTGRAD_INLINE static void eval(const Z& z, const A& a, const B& b) {
    using namespace detail::linalg;
    const auto kernel = [](auto to, auto x, auto y) {
      using T = typename Z::Scalar;
      to(0) = static_cast<T>(x(1) * y(2) - x(2) * y(1));
      to(1) = static_cast<T>(x(2) * y(0) - x(0) * y(2));
      to(2) = static_cast<T>(x(0) * y(1) - x(1) * y(0));
    };
    for_each_item(kernel, vectors(z), vectors(a), vectors(b));
  }

  static constexpr int unrolled_order = 3, unrolled_rank = 1;
  static constexpr detail::List<int> unrolled(Attributes<> /*none*/, detail::Builder& to,
                                              const detail::List<detail::EntryMatrix>& x) {
    return detail::linalg::Unroller(to, x[0]).cross(x[0].entries, x[1].entries);
  }
};

}  // namespace op

namespace detail {

/// The op O on two batches of vectors, which broadcast together.
template <class O> struct OnVectors {
  template <class A, class B> constexpr auto operator()(const A& a, const B& b) const {
    const auto left = in_common_batch<O, 1>(as_tensor(a), as_tensor(b));
    return in_kind_of<A, B>(traced<O>(left, in_common_batch<O, 1>(as_tensor(b), left)));
  }
};

}  // namespace detail

inline constexpr detail::Function<detail::OnVectors<op::Outer>> outer;
inline constexpr detail::Function<detail::OnVectors<op::Cross>> cross;

// da(i) = sum_j g(i, j) conj(b(j)), and db(j) = sum_i conj(a(i)) g(i, j).
template <> struct Gradient<op::Outer> {
  static constexpr auto vjp(auto g, auto /*z*/, auto a, auto b) {
    return std::tuple{sum<-1>(g * expand_dims<-2>(conj(b))), sum<-2>(g * expand_dims<-1>(conj(a)))};
  }
};

// g . (a x b) = a . (b x g) = b . (g x a).
template <> struct Gradient<op::Cross> {
  static constexpr auto vjp(auto g, auto /*z*/, auto a, auto b) {
    return std::tuple{detail::traced<op::Cross>(conj(b), g), detail::traced<op::Cross>(g, conj(a))};
  }
};

}  // namespace constgrad
