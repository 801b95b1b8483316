// Arithmetic on whole structures, for optimisers.
#pragma once
#include <constgrad/compile/callable.hpp>

namespace constgrad {
namespace detail {

/// A plain value, or a structure of them.
template <class T>
concept PlainTree = all_plain(Leaves<T>{});

template <int K, class T> constexpr decltype(auto) child_of(const T& tree) {
  return *Branch<T>::unpack(tree, [](const auto&... child) { return std::get<K>(std::tuple{&child...}); });
}

template <class F, class First, class... T> constexpr auto mapped_tree(F& f, const First& first, const T&... trees) {
  if constexpr (is_frozen<First>) {
    return first;
  } else if constexpr (IsBranch<First>) {
    return [&]<int... K>(Ints<K...>) {
      const auto child = [&]<int At>(Ints<At>) { return mapped_tree(f, child_of<At>(first), child_of<At>(trees)...); };
      using Both = Rebuilt<First, decltype(child(Ints<K>{}))...>;
      using Result = std::conditional_t<any_handle(Leaves<First>{}), typename Both::Traced, typename Both::Plain>;
      if constexpr (std::is_same_v<Result, First> && HanaStruct<First>) {
        // The struct may have members that Hana does not know, or no such constructor.
        First result = first;
        Branch<First>::unpack(result, [&](auto&... member) { return ((member = child(Ints<K>{})), ..., 0); });
        return result;
      } else {
        return Result{child(Ints<K>{})...};
      }
    }(Count<Branch<First>::Children::size>{});
  } else {
    using Result = std::remove_cvref_t<decltype(f(first, trees...))>;
    if constexpr (EigenDense<Result>) {
      return typename Storage<Result>::Plain(f(first, trees...));
    } else {
      return f(first, trees...);
    }
  }
}

/// Calls `visit(entry)` on each entry that is not frozen: an Eigen matrix by columns, and a Tensor by rows.
template <class T, class Visit> void for_each_entry(T& tree, const Visit& visit) {
  using X = std::remove_const_t<T>;
  if constexpr (is_frozen<X>) {
    return;
  } else if constexpr (IsBranch<X>) {
    Branch<X>::unpack(tree, [&](auto&&... child) { return (for_each_entry(child, visit), ..., 0); });
  } else if constexpr (!requires { Storage<X>::view(tree); }) {
    const typename Storage<X>::Plain plain = tree;
    for_each_entry(plain, visit);
  } else {
    auto view = Storage<X>::view(tree);
    if constexpr (EigenDense<X> && view.rank == 2) {
      std::swap(view.extents[0], view.extents[1]);
      std::swap(view.strides[0], view.strides[1]);
    }
    for_each_offset<view.rank>([&](Index at) { visit(view.data[at]); }, view.extents, view.strides);
  }
}

template <class T> Index entry_total(const T& tree) {
  Index count = 0;
  for_each_entry(tree, [&](const auto& /*entry*/) { ++count; });
  return count;
}

template <class... H> auto flat_element(Types<H...>) {
  constexpr DType common = common_dtype<bool, std::conditional_t<is_frozen<H>, bool, ElementOf<H>>...>();
  constexpr bool complex = (is_complex_v<ElementOf<H>> || ...);
  return TypeOf<common != no_dtype ? common : complex ? dtype_of<std::complex<double>> : dtype_of<double>>{};
}

/// A copy of the tree that refers to nothing else.
template <class T> OwningOf<T> owning_copy(const T& tree) {
  if constexpr (std::is_same_v<OwningOf<T>, T>) {
    return tree;
  } else {
    OwningOf<T> copy{};
    Workspace workspace;
    const Scratch scratch(workspace);
    const auto sinks = map_leaves(MakeSink<true>{}, copy);
    const auto sources = map_leaves(MakeSource{scratch}, tree);
    const auto write = [](const auto& sink, const auto& source) {
      if constexpr (requires { source.value; }) {
        sink.write(source.value);
      } else {
        sink.write(source);
      }
    };
    [&]<int... K>(Ints<K...>) {
      (write(boost::hana::at_c<K>(sinks), boost::hana::at_c<K>(sources)), ...);
    }(Count<leaf_count<T>>{});
    return copy;
  }
}

template <class To, class From> To entry_cast(const From& x) {
  return op::Cast::eval(Attributes<dtype_of<To>, 1>{}, x);
}

}  // namespace detail

/// The structure of the trees, with `f(leaves...)` for each leaf. A Frozen member is that of the first tree.
template <class F, class First, class... Trees>
  requires((detail::leaf_count<Trees> == detail::leaf_count<First>) && ...)
constexpr auto tree_map(F f, const First& first, const Trees&... trees) {
  return detail::mapped_tree(f, first, trees...);
}

/// Every entry that is not Frozen, in one column. Two precisions give double.
template <detail::PlainTree T> auto flatten(const T& tree) {
  using Element = decltype(detail::flat_element(detail::Leaves<detail::HandlesOf<T>>{}));
  Eigen::Matrix<Element, Eigen::Dynamic, 1> flat(detail::entry_total(tree));
  Index next = 0;
  detail::for_each_entry(tree, [&](const auto& entry) { flat[next++] = detail::entry_cast<Element>(entry); });
  return flat;
}

/// What has been refused already gives no second error.
template <class T>
  requires(detail::any_refused(detail::Leaves<T>{}))
detail::Repeat<Eigen::VectorXd, T> flatten(const T& /*tree*/) {
  return {};
}

/// The inverse of `flatten`: a copy of `like`, with these entries.
template <detail::PlainTree T, detail::PlainValue Flat> auto unflatten(const T& like, const Flat& flat) {
  const Index wanted = detail::entry_total(like), given = detail::entry_total(flat);
  if (wanted != given)
    detail::raise_misfit("unflatten", std::array{wanted}, std::array{given}, wanted, " is not ", given);
  const auto entries = flatten(flat);
  auto tree = detail::owning_copy(like);
  Index next = 0;
  detail::for_each_entry(tree,
                         [&]<class Element>(Element& entry) { entry = detail::entry_cast<Element>(entries[next++]); });
  return tree;
}

}  // namespace constgrad
