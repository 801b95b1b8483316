// Elements of one sort: their function, run through vmap a chunk at a time.
#pragma once
#include <constgrad/core/hide_macros.hpp>

#include <constgrad/solvers/element_layout.hpp>

#include <constgrad/solvers/function.hpp>
#include <constgrad/transforms/vmap.hpp>
#include <ranges>
#include <span>
#include <vector>

namespace constgrad {

namespace detail {

/// One entry for each element: the rows of an Eigen object, or an array of scalars or of fixed-size Eigen objects.
template <class T>
concept ElementData = (EigenDense<T> && PlainValue<T>) ||
                      (std::ranges::contiguous_range<T> && PlainValue<std::span<const std::ranges::range_value_t<T>>>);

template <class T> struct PerElement {
  T data;
};

}  // namespace detail

/// Data of which each element gets its own entry. It is copied, unless it is wrapped in std::cref.
template <class T>
  requires detail::ElementData<detail::BoundType<T>>
auto per_element(const T& data) {
  if constexpr (std::ranges::contiguous_range<T> && !detail::EigenDense<T>) {
    // Through a span, since the range may itself be a view.
    const std::span<const std::ranges::range_value_t<T>> entries(std::ranges::data(data), std::ranges::size(data));
    return detail::PerElement<decltype(detail::kept_copy(entries))>{detail::kept_copy(entries)};
  } else {
    return detail::PerElement<decltype(detail::kept_copy(data))>{detail::kept_copy(data)};
  }
}

namespace detail {

/// How one of the function's data is mapped. This one is shared.
template <class Data> struct ElementArgument {
  static constexpr Index axis = shared;
  static constexpr Kind kind = Kind::scalar;
  static void check(const Data& /*data*/, Index /*count*/) {}
  static const Data& part(const Data& data, Index /*first*/, Index /*count*/) { return data; }
};

template <class T> struct ElementArgument<PerElement<T>> {
  using Data = BoundType<T>;
  static constexpr Index axis = 0;
  /// A std::vector of matrices is a tensor, but each entry must be a matrix again.
  static constexpr Kind kind = [] {
    if constexpr (EigenDense<Data>) {
      return Kind::scalar;
    } else {
      return Storage<std::ranges::range_value_t<Data>>::ShapeType::kind;
    }
  }();

  static void check(const PerElement<T>& each, Index count) {
    if constexpr (EigenDense<Data>) {
      require_length(elements_name, "the data of cg::per_element", bound_value(each.data).rows(), count);
    } else {
      require_length(elements_name, "the data of cg::per_element", std::ranges::ssize(bound_value(each.data)), count);
    }
  }

  static auto part(const PerElement<T>& each, Index first, Index count) {
    const Data& data = bound_value(each.data);
    if constexpr (EigenDense<Data>) {
      return data.middleRows(first, count);
    } else {
      return std::span<const std::ranges::range_value_t<Data>>(std::ranges::data(data) + first,
                                                               static_cast<std::size_t>(count));
    }
  }
};

/// The sizes of an element's variables.
template <Index... Size> struct BlockSizes {
  static constexpr int arity = sizeof...(Size), total = (Size + ...);
  static constexpr int sizes[] = {Size...};
  static constexpr int offset(int block) { return block == 0 ? 0 : offset(block - 1) + sizes[block - 1]; }

  /// Calls `visit(block, offset, size)` for each, with constants.
  template <class Visit> CONSTGRAD_INLINE static void each(const Visit& visit) {
    [&]<int... K>(Ints<K...>) __attribute__((always_inline)) {
      (visit(K, std::integral_constant<int, offset(K)>{}, std::integral_constant<int, sizes[K]>{}), ...);
    }(Count<arity>{});
  }
};

/// F on an element's variables, which arrive end to end in one column.
template <class F, class Blocks, Kind... DataKind> struct OnBlocks : BuiltIn {
  constexpr auto operator()(const auto& all, const auto&... data) const {
    return [&]<int... K>(Ints<K...>) {
      return Transformed<F>{}(as_kind<Kind::matrix>(constgrad::segment<Blocks::sizes[K]>(all, Blocks::offset(K)))...,
                              restored<DataKind>(data)...);
    }(Count<Blocks::arity>{});
  }

 private:
  template <Kind K, class X> static constexpr auto restored(const X& x) {
    if constexpr (K == Kind::scalar) {
      return x;
    } else {
      return as_kind<K>(x);
    }
  }
};

template <class F, class Blocks, Kind... DataKind>
inline constexpr bool ends_untraced<OnBlocks<F, Blocks, DataKind...>> = ends_untraced<F>;

template <class Blocks, class B> class ElementBatch;

template <class Blocks, class G, class... Data> class ElementBatch<Blocks, Bound<G, Data...>> {
  template <class D> using Argument = ElementArgument<BoundType<D>>;
  template <class D> using Part = std::remove_cvref_t<decltype(Argument<D>::part(std::declval<BoundType<D>>(), 0, 0))>;
  template <class H> using Mapped = decltype(vmap<0, Argument<Data>::axis...>(H{}));
  using Gathered = TensorMap<const double, dyn, Blocks::total>;
  template <class H> using Call = Invocation<typename Mapped<H>::Fn, H::options, Gathered, Part<Data>...>;

 public:
  /// The function of one column.
  using Function = Transformed<OnBlocks<typename G::Fn, Blocks, Argument<Data>::kind...>, G::options>;
  template <class H> using Diagnostic = typename Call<H>::Diagnostic;
  template <class H> using Result = typename Call<H>::template Source<>::Result;

  /// How many elements run together. They fill whole SIMD packs.
  static constexpr Index chunk = std::clamp<Index>(
      cost::element_chunk_entries / (Blocks::total * Blocks::total) / cost::block_unit * cost::block_unit,
      cost::block_unit, cost::longest_element_chunk);

  ElementBatch(const ElementTable& variables, const VariableLayout& layout, Bound<G, Data...> f)
      : f_(std::move(f)),
        starts_(variables.unaryExpr([&](int variable) { return layout.start(variable); })),
        gathered_(chunk * Blocks::total) {
    check();
  }

  /// Where each variable of each element starts in x.
  const ElementTable& starts() const { return starts_; }

  /// For each chunk, writes the transform H of each element into `outputs(first, count)`, and calls `use(first,
  /// count)`.
  template <class H, class Outputs, class Use> void run(const double* x, const Outputs& outputs, const Use& use) {
    check();
    for (Index first = 0; first < starts_.cols(); first += chunk) {
      const Index count = std::min(chunk, starts_.cols() - first);
      gather(x, first, count);
      TupleLike::unpack(f_.data, [&](const Data&... data) {
        Mapped<H>{}.into(workspace_, outputs(first, count), Gathered(gathered_.data(), count),
                         Argument<Data>::part(bound_value(data), first, count)...);
      });
      use(first, count);
    }
  }

 private:
  void check() const {
    TupleLike::unpack(f_.data,
                      [&](const Data&... data) { (Argument<Data>::check(bound_value(data), starts_.cols()), ...); });
  }

  void gather(const double* x, Index first, Index count) {
    const int* from = &starts_(0, first);
    double* to = gathered_.data();
    for (Index element = 0; element < count; ++element, from += Blocks::arity, to += Blocks::total)
      Blocks::each([&](int block, auto offset, auto size) {
        ColumnOut<size()>(to + offset()) = ColumnIn<size()>(x + from[block]);
      });
  }

  Bound<G, Data...> f_;
  ElementTable starts_;
  Eigen::VectorXd gathered_;
  Workspace workspace_;
};

}  // namespace detail
}  // namespace constgrad

#include <constgrad/core/restore_macros.hpp>
