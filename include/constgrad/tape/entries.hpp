// Between one Var that holds a tensor, and a scalar Var for each of its entries.
#pragma once
#include <constgrad/tape/adjoints.hpp>
#include <constgrad/tape/traits.hpp>

namespace constgrad::detail {

template <class T> class SplitNode;
template <class T> class JoinNode;

/// In row-major order.
template <VarContainer X> void for_each_scalar(const X& x, const auto& visit) {
  if constexpr (EigenDense<X>) {
    const auto& whole = x.eval();
    for (Index i = 0; i < whole.rows(); ++i)
      for (Index j = 0; j < whole.cols(); ++j) visit(whole(i, j));
  } else {
    for (const auto& entry : x) visit(entry);
  }
}

/// The entries in row-major order.
template <class X> std::vector<ScalarOf<X>> scalars_of(const X& x) {
  std::vector<ScalarOf<X>> all;
  if constexpr (std::is_same_v<ScalarOf<X>, X>) {
    all.push_back(x);
  } else if constexpr (is_var<X>) {
    const auto values = scalars_of(VarAccess::current_value(x));
    const Link& input = VarAccess::link(x);
    Link link = Recording::unrecorded(&input, 1);
    all.reserve(values.size());
    Recording* const recording = Recording::of(&input, 1);
    if (recording != nullptr && !values.empty())
      link = recording->record(std::make_unique<SplitNode<typename X::value_type>>(extents_of(x)), &input, 1,
                               values.size());
    for (const auto& value : values) {
      all.push_back(VarAccess::make(value, link));
      link.slot += link.slot != 0;
    }
  } else if constexpr (VarContainer<X>) {
    all.reserve(static_cast<std::size_t>(x.size()));
    for_each_scalar(x, [&](const auto& entry) { all.push_back(entry); });
  } else {
    for_each_by_rows(x, [&](const auto& entry) { all.push_back(entry); });
  }
  return all;
}

/// The inverse of `scalars_of`, for a plain type Base.
template <class Base, class S>
Wrapped<Base, depth_of<S>> from_scalars([[maybe_unused]] const ExtentsOf<Base>& extents, const std::vector<S>& all) {
  if constexpr (Scalar<Base>) {
    return all[0];
  } else if constexpr (is_var<S>) {
    std::vector<typename S::value_type> values;
    std::vector<Link> inputs;
    values.reserve(all.size());
    inputs.reserve(all.size());
    for (const S& entry : all) {
      values.push_back(VarAccess::value(entry));
      inputs.push_back(VarAccess::link(entry));
    }
    Recording* const recording = Recording::of(inputs.data(), inputs.size());
    auto value = from_scalars<Base>(extents, values);
    Link link = Recording::unrecorded(inputs.data(), inputs.size());
    if (recording != nullptr)
      link = recording->record(std::make_unique<JoinNode<decltype(value)>>(extents), inputs.data(), inputs.size(), 1);
    return VarAccess::make(std::move(value), link);
  } else {
    auto whole = shaped<Base>(extents);
    auto next = all.begin();
    for_each_by_rows(whole, [&](S& entry) { entry = *next++; });
    return whole;
  }
}

template <class T> class SplitNode final : public TapeNode {
 public:
  explicit SplitNode(const ExtentsOf<T>& extents) : extents_(extents) {}

  void pull(Adjoints& adjoints) const override {
    using S = ScalarOf<T>;
    std::vector<S> cotangents;
    cotangents.reserve(outputs);
    for (Slot k = 0; k < outputs; ++k)
      cotangents.push_back(adjoints.take<S>(first + k, [] { return filled<S>({}, masked_zero); }));
    adjoints.add<T>(inputs[0], from_scalars<BaseOf<T>>(extents_, cotangents));
  }

 private:
  ExtentsOf<T> extents_;
};

template <class T> class JoinNode final : public TapeNode {
 public:
  explicit JoinNode(const ExtentsOf<T>& extents) : extents_(extents) {}

  void pull(Adjoints& adjoints) const override {
    const auto cotangents = scalars_of(adjoints.take<T>(first, [&] { return filled<T>(extents_, masked_zero); }));
    for (std::size_t k = 0; k < inputs.size(); ++k) adjoints.add(inputs[k], cotangents[k]);
  }

 private:
  ExtentsOf<T> extents_;
};

/// The entries `all`, in an Eigen object like Base, or else in a std::vector. Plain entries give a Base.
template <class Base, class S> auto arranged([[maybe_unused]] const ExtentsOf<Base>& extents, std::vector<S> all) {
  if constexpr (std::is_same_v<Base, std::vector<S>>) {
    return all;
  } else if constexpr (!is_var<S>) {
    return from_scalars<Base>(extents, all);
  } else if constexpr (EigenDense<Base>) {
    typename EigenObject<S, Storage<Base>::kind, Base::RowsAtCompileTime, Base::ColsAtCompileTime>::type whole;
    whole.resize(extents[0], extents.size() == 1 ? 1 : extents.back());
    auto next = all.begin();
    for (Index i = 0; i < whole.rows(); ++i)
      for (Index j = 0; j < whole.cols(); ++j) whole(i, j) = *next++;
    return whole;
  } else {
    return all;
  }
}

/// A Variable or a container of Vars as one Var, and anything else as it is.
template <class X> CONSTGRAD_HOST_INLINE decltype(auto) as_var(const X& x) {
  if constexpr (is_variable<X>) {
    return x.read();
  } else if constexpr (VarContainer<X>) {
    return from_scalars<BaseOf<X>>(extents_of(x), scalars_of(x));
  } else {
    if constexpr (is_var<X> && !ScalarVar<X>) VarAccess::aliases(x).require_current();
    return x;
  }
}

}  // namespace constgrad::detail
