// Matrix products.
#pragma once
#include <algorithm>
#include <constgrad/core/threads.hpp>
#include <constgrad/ops/reshape.hpp>
#include <constgrad/ops/small_products.hpp>

namespace constgrad {
namespace op {

/// Attributes: whether each operand is taken adjoint. Operands: a, b, and the result's shape.
/// The batch axes of all three broadcast together, and products that land on one result add up. So each gradient is
/// again one MatMul, with no broadcast copy and no separate sum.
struct MatMul : OpaqueOp {
  static constexpr std::string_view name = "MatMul";
  static constexpr detail::Role role = detail::Role::matmul;
  static constexpr detail::Needs needs = detail::Needs::unit_stride;
  static constexpr bool attributed = true, takes_threads = true;

  static constexpr Shape shape(auto /*adjoints*/, const Shape& /*a*/, const Shape& /*b*/, const Shape& z) { return z; }

  template <Index AdjointA, Index AdjointB, class Z, class A, class B>
  CONSTGRAD_INLINE static void eval(Attributes<AdjointA, AdjointB> /*adjoints*/, const Z& z, const A& a, const B& b) {
    if constexpr (Z::rank == 2 && A::rank == 2 && B::rank == 2 && (A::fixed_size < 0 || B::fixed_size < 0)) {
      CONSTGRAD_ON_HOST(product_apart<AdjointA, AdjointB>(z, a, b));
    } else if constexpr (Z::rank == 2 && A::rank == 2 && B::rank == 2) {
      product(z.matrix(), oriented<AdjointA>(a.matrix()), oriented<AdjointB>(b.matrix()));
    } else {
      batched<AdjointA, AdjointB>(z, a, b);
    }
  }

  /// Each thread takes whole results. Where several products add into one, their order would matter, so none does.
  template <Index AdjointA, Index AdjointB, class Z, class A, class B>
  CONSTGRAD_DEVICE static void eval(Attributes<AdjointA, AdjointB> adjoints, Threads threads, const Z& z, const A& a,
                                    const B& b) {
    std::array<Index, std::max({Z::rank, A::rank, B::rank}) - 2> space;
    space.fill(1);
    const auto z_step = join(space, z), a_step = join(space, a), b_step = join(space, b);
    Index count = 1;
    for (const Index extent : space) count *= extent;
    if (count < 2 || batch_size(z) != count ||
        z.size() * a.extent(A::rank - (AdjointA ? 2 : 1)) < detail::cost::least_threaded_product)
      return eval(adjoints, z, a, b);
    detail::run_pieces(threads.count, count, [&](Index piece) {
      Index at = 0, left = 0, right = 0;
      for (std::size_t axis = space.size(); axis-- > 0; piece /= space[axis]) {
        const Index i = piece % space[axis];
        at += i * z_step[axis];
        left += i * a_step[axis];
        right += i * b_step[axis];
      }
      product(z.matrix(at), oriented<AdjointA>(a.matrix(left)), oriented<AdjointB>(b.matrix(right)));
    });
  }

  /// Eigen would sum across a pack for each entry of such a product. It is quicker to turn so small a matrix round in
  /// registers.
  template <class Z, class A> CONSTGRAD_DEVICE static constexpr bool turns_first_factor() {
    constexpr int rows = A::RowsAtCompileTime, depth = A::ColsAtCompileTime;
    constexpr int width = detail::simd::lanes_for<typename Z::Scalar>(rows);
    return width > 1 && rows == width && depth > 1 && depth <= detail::cost::deepest_turned_factor && A::IsRowMajor &&
           !Z::IsRowMajor && Z::ColsAtCompileTime > 1;
  }

 private:
  /// Eigen's blocked products do not run in a CUDA kernel.
  CONSTGRAD_INLINE static auto times(const auto& a, const auto& b) {
#ifdef __CUDA_ARCH__
    return a.lazyProduct(b);
#else
    return a * b;
#endif
  }

  template <class Z, class A, class B> CONSTGRAD_INLINE static void product(Z z, const A& a, const B& b) {
    if constexpr (turns_first_factor<Z, A>()) {
      using T = typename Z::Scalar;
      constexpr int rows = A::RowsAtCompileTime, depth = A::ColsAtCompileTime;
      Eigen::Matrix<T, rows, depth> turned;
      for (int k = 0; k < depth; ++k)
        detail::simd::Pack<T, rows>::gather(a.data() + k, a.outerStride()).store(&turned(0, k));
      z.noalias() = turned * b;
    } else {
      z.noalias() = times(a, b);
    }
  }

  /// Products of equal types share one copy of Eigen's code.
  template <Index AdjointA, Index AdjointB, class Z, class A, class B>
  [[gnu::noinline]] static void product_apart(const Z& z, const A& a, const B& b) {
    using T = typename Z::Scalar;
    if constexpr (detail::simd::lanes<T> > 1)
      if (detail::is_small_product(strided<0>(z), strided<AdjointA>(a).cols))
        return detail::small_product(strided<0>(z), strided<AdjointA>(a), strided<AdjointB>(b));
    large_product<AdjointA, AdjointB>(z, a, b);
  }

  /// Apart, so that a small product does not pay for its stack frame.
  template <Index AdjointA, Index AdjointB, class Z, class A, class B>
  [[gnu::noinline]] static void large_product(const Z& z, const A& a, const B& b) {
#ifndef EIGEN_USE_BLAS
    using T = typename Z::Scalar;
    if constexpr (detail::simd::lanes<T> > 1 && Z::fixed[0] != 1 && Z::fixed[1] != 1)
      if (detail::ThinProduct<T>::run(strided<0>(z), strided<AdjointA>(a), strided<AdjointB>(b))) return;
#endif
    product(z.matrix(), oriented<AdjointA>(a.matrix()), oriented<AdjointB>(b.matrix()));
  }

  template <Index Transposed, class T, detail::Layout L, Index... E>
  static detail::StridedMatrix<T> strided(const detail::View<T, L, E...>& x) {
    // What the type knows is spelled out, so that the compiler drops the loops and tests that it settles.
    constexpr auto fixed = detail::View<T, L, E...>::fixed_extents();
    const Index rows = fixed[Transposed] < 0 ? x.extent(Transposed) : fixed[Transposed];
    const Index cols = fixed[1 - Transposed] < 0 ? x.extent(1 - Transposed) : fixed[1 - Transposed];
    return {x.data, rows, cols, L.inner == Transposed ? 1 : x.stride(Transposed),
            L.inner == 1 - Transposed ? 1 : x.stride(1 - Transposed)};
  }

  template <Index Adjoint, class M> CONSTGRAD_INLINE static auto oriented(const M& m) {
    if constexpr (Adjoint == 0) {
      return m;
    } else {
      // A map of the other storage order, so that products share their instantiations.
      using Flipped = Eigen::Matrix<typename M::Scalar, M::ColsAtCompileTime, M::RowsAtCompileTime,
                                    M::IsRowMajor || M::SizeAtCompileTime == 1 ? Eigen::ColMajor : Eigen::RowMajor>;
      const auto flipped = [&] {
        if constexpr (std::is_same_v<M, Eigen::Map<const typename M::PlainObject>>) {
          return Eigen::Map<const Flipped>(m.data(), m.cols(), m.rows());
        } else {
          return Eigen::Map<const Flipped, 0, Eigen::OuterStride<>>(m.data(), m.cols(), m.rows(), m.outerStride());
        }
      }();
      if constexpr (detail::is_complex_v<typename M::Scalar>) {
        return flipped.conjugate();
      } else {
        return flipped;
      }
    }
  }

  template <class V> CONSTGRAD_DEVICE static Index batch_size(const V& v) {
    Index count = 1;
    for (int axis = 0; axis < V::rank - 2; ++axis) count *= v.extent(axis);
    return count;
  }

  /// Lines the batch axes of `v` up with the end of `space`, which grows to hold them. Returns its strides there.
  template <std::size_t N, class V>
  CONSTGRAD_DEVICE static std::array<Index, N> join(std::array<Index, N>& space, const V& v) {
    std::array<Index, N> strides{};
    for (int axis = 0; axis < V::rank - 2; ++axis) {
      const std::size_t at = N + 2 + static_cast<std::size_t>(axis) - V::rank;
      if (v.extent(axis) != 1) {
        space[at] = v.extent(axis);
        strides[at] = v.stride(axis);
      }
    }
    return strides;
  }

  template <class V>
  static constexpr bool stacks = V::layout.dense && V::layout.inner == V::rank - 1 && V::fixed[V::rank - 2] < 0;

  template <Index AdjointA, Index AdjointB, class Z, class A, class B>
  CONSTGRAD_DEVICE static void batched(Z z, A a, B b) {
    constexpr int axes = std::max({Z::rank, A::rank, B::rank}) - 2;
    std::array<Index, axes> space;
    space.fill(1);
    const auto z_step = join(space, z), a_step = join(space, a), b_step = join(space, b);
    std::fill_n(z.data, z.size(), typename Z::Scalar(0));

    // Row-major matrices that lie end to end are one tall matrix, and one large product beats many small ones.
    Index count = 1;
    for (const Index extent : space) count *= extent;
    const auto stack = [&](auto& first, auto& second, const auto& shared) {
      if (batch_size(first) != count || batch_size(second) != count || batch_size(shared) != 1) return;
      first.extents[first.rank - 2] *= count;
      second.extents[second.rank - 2] *= count;
      space.fill(1);
    };
    if constexpr (!AdjointA && stacks<Z> && stacks<A>) stack(z, a, b);
    if constexpr (AdjointA && !AdjointB && stacks<A> && stacks<B>) stack(a, b, z);

    detail::for_each_offset<axes>(
        [&](Index at, Index left, Index right) {
          z.matrix(at).noalias() += times(oriented<AdjointA>(a.matrix(left)), oriented<AdjointB>(b.matrix(right)));
        },
        space, z_step, a_step, b_step);
  }
};

}  // namespace op

namespace detail {

template <bool AdjointA, bool AdjointB> constexpr auto product_into(const auto& a, const auto& b, const auto& form) {
  return traced<op::MatMul, AdjointA, AdjointB>(a, b, form);
}

/// NumPy's matmul: a vector is a row on the left and a column on the right, and its axis is then dropped.
template <bool AdjointA, bool AdjointB> struct Product {
  static constexpr std::string_view name = "MatMul";

  /// The product's shape, with an axis of 1 for each vector.
  static constexpr Shape shape(const Shape& a, const Shape& b) {
    if (!a.require(a.rank() > 0 && b.rank() > 0)) return {};
    const bool row = a.rank() == 1, column = b.rank() == 1;
    match(row || !AdjointA ? a[-1] : a[-2], column || AdjointB ? b[-1] : b[-2]);
    Shape z = broadcast(a.axes(0, row ? 0 : a.rank() - 2), b.axes(0, column ? 0 : b.rank() - 2));
    return z.push_back(row ? Extent(1) : a[AdjointA ? -1 : -2]).push_back(column ? Extent(1) : b[AdjointB ? -2 : -1]);
  }

  template <bool Row, bool Column> struct Dropped {
    static constexpr std::string_view name = Product::name;
    static constexpr Shape shape(const Shape& z) {
      Shape rest = z.axes(0, z.rank() - 2);
      if (!Row) rest.push_back(z[-2]);
      if (!Column) rest.push_back(z[-1]);
      return rest;
    }
  };

  /// A vector lies so that its adjoint flag turns it the right way, and only conjugates it.
  template <bool AsRow, class X> static constexpr auto as_matrix(const X& x) {
    if constexpr (rank_of<X> == 1) {
      return NewAxis<AsRow ? 0 : 1>{}(x);
    } else {
      return as_tensor(x);
    }
  }

  template <class A, class B> constexpr auto operator()(const A& a, const B& b) const {
    const auto form = derive_shape<Product>(a, b);
    const auto z = product_into<AdjointA, AdjointB>(as_matrix<!AdjointA>(a), as_matrix<AdjointB>(b), form);
    return reshaped(z, derive_shape<Dropped<rank_of<A> == 1, rank_of<B> == 1>>(form));
  }
};

/// Eigen's `*`: a column is n x 1, and a product that is 1 x 1 by type is a scalar.
struct EigenProduct {
  static constexpr std::string_view name = "MatMul";
  static constexpr Shape shape(const Shape& a, const Shape& b) {
    match(a.rank() == 1 ? Extent(1) : a[1], b[0]);
    return {a[0], b.rank() == 1 ? Extent(1) : b[1]};
  }

  template <class A, class B> constexpr auto operator()(const A& a, const B& b) const {
    using Plain = Product<false, false>;
    const auto form = derive_shape<EigenProduct>(a, b);
    const auto z = product_into<false, false>(Plain::as_matrix<false>(a), Plain::as_matrix<false>(b), form);
    if constexpr (StaticShapeOf<decltype(form)>::size == 1) {
      return Reshaping<>{}(z);
    } else {
      return reshaped(z, form);
    }
  }
};

}  // namespace detail

template <bool AdjointA = false, bool AdjointB = false, Value A, Value B>
constexpr auto matmul(const A& a, const B& b) {
  return detail::dispatch<detail::Product<AdjointA, AdjointB>>(a, b);
}

// For z = a b: da = g b^H and db = a^H g. An operand that was taken adjoint gets the adjoint of that.
template <> struct Gradient<op::MatMul> {
  template <Index AdjointA, Index AdjointB>
  static constexpr auto vjp(Attributes<AdjointA, AdjointB> /*adjoints*/, auto g, auto /*z*/, auto a, auto b,
                            auto /*shape*/) {
    return std::tuple{left<AdjointA, AdjointB>(g, b, detail::shape_of(a)),
                      right<AdjointA, AdjointB>(g, a, detail::shape_of(b))};
  }

 private:
  template <bool AdjointA, bool AdjointB> static constexpr auto left(auto g, auto b, auto form) {
    if constexpr (AdjointA) {
      return detail::product_into<AdjointB, true>(b, g, form);
    } else {
      return detail::product_into<false, !AdjointB>(g, b, form);
    }
  }
  template <bool AdjointA, bool AdjointB> static constexpr auto right(auto g, auto a, auto form) {
    if constexpr (AdjointB) {
      return detail::product_into<true, AdjointA>(g, a, form);
    } else {
      return detail::product_into<!AdjointA, false>(a, g, form);
    }
  }
};

}  // namespace constgrad
