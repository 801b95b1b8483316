// The protocol of a structured value, or tree. trace/leaves.hpp and trace/structs.hpp list the types that follow it.
#pragma once
#include <constgrad/core/list.hpp>
#include <type_traits>

// The children of an aggregate fill its arrays with no braces of their own.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-braces"

namespace constgrad::detail {

/// A specialisation has:
///   Children       their types
///   unpack(x, f)   calls f with references to them
///   With<C...>     the like of this branch around other children, from which it can be brace-initialised
/// and, if it is another type around plain children, Plain<C...>.
template <class T> struct Branch {};

template <class T>
concept IsBranch = requires { typename Branch<T>::Children; };

template <class A, class B>
concept EqualBranches = IsBranch<A> && IsBranch<B> && (Branch<A>::Children::size == Branch<B>::Children::size);

template <class T, class F> constexpr void for_each_leaf(T& tree, const F& f) {
  if constexpr (IsBranch<std::remove_const_t<T>>) {
    Branch<std::remove_const_t<T>>::unpack(tree, [&](auto&&... child) { (for_each_leaf(child, f), ...); });
  } else {
    f(tree);
  }
}

/// The like of the branch around `f(child)` for each of its children.
template <IsBranch T, class F> constexpr auto map_children(const T& branch, const F& f) {
  return Branch<T>::unpack(branch, [&](const auto&... child) {
    return typename Branch<T>::template With<decltype(f(child))...>{f(child)...};
  });
}

/// The same with `f(child, std::type_identity<C>{})`, where C is the child's counterpart in the branch Model.
template <IsBranch Model, IsBranch T, class F> constexpr auto map_children_beside(const T& branch, const F& f) {
  return Branch<T>::unpack(branch, [&](const auto&... child) {
    return [&]<class... C>(Types<C...>) {
      return typename Branch<T>::template With<decltype(f(child, std::type_identity<C>{}))...>{
          f(child, std::type_identity<C>{})...};
    }(typename Branch<Model>::Children{});
  });
}

/// A tree of type T whose leaves come, in order, from `next(std::type_identity<L>{})` for the type L of each.
template <class T, class F> constexpr T make_tree(const F& next) {
  if constexpr (IsBranch<T>) {
    return [&]<class... C>(Types<C...>) { return T{make_tree<C>(next)...}; }(typename Branch<T>::Children{});
  } else {
    return next(std::type_identity<T>{});
  }
}

}  // namespace constgrad::detail

#pragma GCC diagnostic pop
