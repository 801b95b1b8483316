// Structures of sources and targets: watching them, seeding them, and reading their cotangents.
#pragma once
#include <constgrad/core/containers.hpp>
#include <constgrad/tape/variable.hpp>

namespace constgrad::detail {

/// A std::vector that is not one value, such as one of matrices.
template <class X> inline constexpr bool is_list = false;
template <class T, class Allocator>
inline constexpr bool is_list<std::vector<T, Allocator>> =
    !PlainValue<std::vector<T, Allocator>> && !OnTape<std::vector<T, Allocator>>;

/// The leaves of a structure, looking into lists and leaving out what is Frozen.
template <class X> struct PartList {
  using type = Types<X>;
};
template <class Children> struct ChildParts;
template <class... C> struct ChildParts<Types<C...>> : Concatenated<typename PartList<C>::type...> {};
template <IsBranch X> struct PartList<X> : ChildParts<typename Branch<X>::Children> {};
template <class T> struct PartList<Frozen<T>> : Concatenated<> {};
template <class X>
  requires is_list<X>
struct PartList<X> : PartList<typename X::value_type> {};
template <class... X> using Parts = typename ChildParts<Types<X...>>::type;

/// The structure with `f(part)` for each part, in order, and `frozen(member)` for each Frozen member.
template <class X> auto map_parts(const X& x, const auto& f, const auto& frozen) {
  if constexpr (is_frozen<X>) {
    return frozen(x);
  } else if constexpr (IsBranch<X>) {
    return Branch<X>::unpack(x, [&](const auto&... child) {
      std::tuple<decltype(detail::map_parts(child, f, frozen))...> mapped{detail::map_parts(child, f, frozen)...};
      return std::apply([](auto&... each) { return branch_of<X>(std::move(each)...); }, mapped);
    });
  } else if constexpr (is_list<X>) {
    std::vector<decltype(detail::map_parts(x[0], f, frozen))> mapped;
    mapped.reserve(x.size());
    for (const auto& item : x) mapped.push_back(detail::map_parts(item, f, frozen));
    return mapped;
  } else {
    return f(x);
  }
}

template <class X> void for_each_part(const X& x, const auto& visit) {
  if constexpr (is_frozen<X>) {
    return;
  } else if constexpr (IsBranch<X>) {
    Branch<X>::unpack(x, [&](const auto&... child) { return (detail::for_each_part(child, visit), ..., 0); });
  } else if constexpr (is_list<X>) {
    for (const auto& item : x) detail::for_each_part(item, visit);
  } else {
    visit(x);
  }
}

/// In a derivative, a Frozen member holds zeros.
struct FrozenZeros {
  template <class T> Frozen<T> operator()(Frozen<T> member) const {
    if constexpr (PlainTree<T>) {
      for_each_entry(member.value, []<class E>(E& entry) { entry = E{}; });
    }
    return member;
  }
};

template <class L> constexpr auto diagnose_watched() {
  if constexpr (IsRefused<L>) {
    return Diagnosed<AlreadyRefused>{};
  } else if constexpr (!PlainValue<L> && !OnTape<L>) {
    return Diagnosed<UnsupportedValue<L>>{};
  } else {
    return Diagnosed<std::conditional_t<Trainable<BaseElement<L>>, void, IntegerArgument<BaseElement<L>>>>{};
  }
}
template <class... L> auto diagnose_watch(Types<L...>) -> FirstOf<typename decltype(diagnose_watched<L>())::type...>;

template <class L>
using SourceDiagnostic =
    std::conditional_t<IsRefused<L>, AlreadyRefused, std::conditional_t<OnTape<L>, void, NotASource<L>>>;
template <class... L> auto diagnose_sources(Types<L...>) -> FirstOf<SourceDiagnostic<L>...>;

/// A plain target is a constant, which a function may well return.
template <class L> constexpr auto diagnose_target() {
  if constexpr (PlainValue<L>) {
    return Diagnosed<std::conditional_t<Trainable<BaseElement<L>>, void, IntegerResult<L>>>{};
  } else {
    return Diagnosed<SourceDiagnostic<L>>{};
  }
}
template <class... L> auto diagnose_targets(Types<L...>) -> FirstOf<typename decltype(diagnose_target<L>())::type...>;

/// The depth of the Vars that a watch of these parts makes. A Variable's value is watched, and not the Variable.
template <class... L> constexpr int watched_depth(Types<L...> /*parts*/) {
  return std::max({1, (is_variable<L> ? 1 : depth_of<L> + 1)...});
}

/// The part as a source at this depth.
template <int Depth, class X> auto watched(Recording& recording, const X& x) {
  if constexpr (Depth == 1 && is_variable<X>) {
    return recording.watches_variables ? read_on(recording, x) : watched<1>(recording, x.value());
  } else if constexpr (VarContainer<X>) {
    std::vector<Wrapped<BaseElement<X>, Depth>> all;
    for_each_scalar(x, [&](const auto& entry) { all.push_back(watched<Depth>(recording, entry)); });
    return arranged<BaseOf<X>>(extents_of(x), std::move(all));
  } else if constexpr (OnTape<X>) {
    const auto value = converted<Wrapped<BaseOf<X>, Depth - 1>>(x);
    if (!VarAccess::link(value).is_constant()) Recording::with_id(VarAccess::link(value).recording);
    return VarAccess::make(value, recording.add_source());
  } else {
    return VarAccess::make(Wrapped<OwningOf<X>, Depth - 1>(owning_copy(x)), recording.add_source());
  }
}

/// The structure with `f(var)` for each Var, each scalar Var of a container, and the reading of each Variable.
template <class X> auto map_vars(const X& x, const auto& f) {
  const auto on_part = [&]<class Part>(const Part& part) {
    if constexpr (VarContainer<Part>) {
      return map_entries(part, f);
    } else if constexpr (OnTape<Part>) {
      return f(as_var(part));
    } else {
      return detail::evaluated(part);
    }
  };
  return detail::map_parts(x, on_part, Itself{});
}

/// Calls `visit(var)` on each Var of what `map_vars` gave, in a fixed order.
template <class X> void for_each_var(const X& x, const auto& visit) {
  detail::for_each_part(x, [&]<class Part>(const Part& part) {
    if constexpr (VarContainer<Part>) {
      for_each_scalar(part, visit);
    } else if constexpr (is_var<Part>) {
      visit(part);
    }
  });
}

template <class X> std::vector<Link> links_of(const X& x) {
  std::vector<Link> links;
  for_each_var(x, [&](const auto& var) { links.push_back(VarAccess::link(var)); });
  return links;
}

template <class C, class X, int Depth>
concept CotangentOf = OnTape<X> && Fits<C, Wrapped<BaseOf<X>, Depth>>;

/// Calls `visit(var, its cotangent)` on each Var or Variable of the target, where the cotangents are at this depth.
/// Name says who asked, in an error.
template <int Depth, class Name, class X, class C>
auto for_each_cotangent(const X& target, const C& cotangent, const auto& visit) {
  const auto require_equal = [](const auto& given, const auto& wanted) {
    for (std::size_t axis = 0; axis != given.size(); ++axis)
      if (given[axis] != wanted[axis]) raise_misfit(Name::name, given, wanted, given[axis], " is not ", wanted[axis]);
  };
  if constexpr (is_frozen<X> || PlainValue<X> || std::is_same_v<C, Zero>) {
    return;
  } else if constexpr (EqualBranches<X, C>) {
    [&]<int... K>(Ints<K...>) {
      (for_each_cotangent<Depth, Name>(child_of<K>(target), child_of<K>(cotangent), visit), ...);
    }(Count<Branch<X>::Children::size>{});
  } else if constexpr (is_list<X> && requires { cotangent.at(0); }) {
    require_equal(std::array{static_cast<Index>(cotangent.size())}, std::array{static_cast<Index>(target.size())});
    for (std::size_t k = 0; k < target.size(); ++k) for_each_cotangent<Depth, Name>(target[k], cotangent[k], visit);
  } else if constexpr (!CotangentOf<C, X, Depth>) {
    refuse<StructureMisfit<Name, C, X>>();
  } else {
    auto given = converted<Wrapped<BaseOf<X>, Depth>>(cotangent);
    require_equal(extents_of(given), extents_of(target));
    if constexpr (VarContainer<X>) {
      const auto entries = scalars_of(target);
      const auto cotangents = scalars_of(given);
      for (std::size_t k = 0; k < entries.size(); ++k) visit(entries[k], cotangents[k]);
    } else {
      visit(target, std::move(given));
    }
  }
}

/// One reverse sweep of a recording that makes Vars of this depth.
template <int Depth> class Reversal {
 public:
  /// What a part's cotangent is held in: its value's type.
  template <class X> using Cotangent = Wrapped<BaseOf<X>, Depth - 1>;

  Reversal(Recording& recording, bool zero_if_unconnected)
      : adjoints(recording), recording_(recording), lenient_(zero_if_unconnected) {}

  /// Checks a source, before the sweep.
  template <class X> void keep(const X& source) {
    if constexpr (VarContainer<X>) {
      for_each_scalar(source, [&](const auto& entry) { keep(entry); });
    } else {
      if (recording_.depth != 0 && depth_of<X> != recording_.depth) not_mine("source");
      adjoints.keep<Wrapped<BaseOf<X>, depth_of<X> - 1>>(source_slot(source));
    }
  }

  /// The slot of a target that is one Var, or 0 if it is a constant to this tape.
  template <class X> Slot target_slot(const X& target) const {
    if constexpr (depth_of<X> > Depth) {
      return target_slot(target.value());
    } else if constexpr (is_variable<X>) {
      const VariableUse* const use = Depth == 1 ? use_of(recording_, target) : nullptr;
      return use == nullptr ? 0 : VarAccess::link(read_on(recording_, target)).slot;
    } else if constexpr (depth_of<X> == Depth) {
      return checked(VarAccess::link(target), "target");
    } else {
      return 0;
    }
  }

  /// Seeds each part of the target with ones.
  template <class T> void seed(const T& targets) {
    for_each_part(targets, [&]<class X>(const X& target) {
      if constexpr (OnTape<X>) seed(target, filled<Cotangent<X>>(extents_of(target), 1));
    });
  }

  template <class X, class C> auto seed(const X& target, const C& cotangent) {
    for_each_cotangent<Depth - 1, VjpName>(target, cotangent, [&](const auto& var, auto given) {
      const Slot slot = target_slot(var);
      if (slot == 0) return;
      adjoints.root(slot);
      adjoints.add(slot, with_zeros(std::move(given), masked_zero));
    });
  }

  /// A container is one source: it is enough that the target depends on one of its entries.
  template <class X> void require_connected(const X& source) {
    if (lenient_) return;
    if constexpr (VarContainer<X>) {
      bool reached = source.size() == 0;
      for_each_scalar(source, [&](const auto& entry) { reached = reached || adjoints.reaches(source_slot(entry)); });
      if (reached) return;
    } else {
      const Slot slot = source_slot(source);
      if (slot != 0 && adjoints.reaches(slot)) return;
    }
    raise_misuse(
        "the target does not depend on a source, by any operation that this tape recorded. If zero is what you want, "
        "pass cg::unconnected_zero last");
  }

  /// A source's cotangent, after the sweep.
  template <class X> auto cotangent_of(const X& source) {
    using T = Wrapped<BaseOf<X>, depth_of<X> - 1>;
    if constexpr (VarContainer<X>) {
      std::vector<ScalarOf<T>> all;
      all.reserve(static_cast<std::size_t>(source.size()));
      for_each_scalar(source, [&](const auto& entry) { all.push_back(cotangent_of(entry)); });
      return arranged<BaseOf<X>>(extents_of(source), std::move(all));
    } else {
      return with_zeros(adjoints.take<T>(source_slot(source), [&] { return filled<T>(recorded_extents(source), 0); }),
                        0);
    }
  }

  /// A Variable may have been given another shape since it was read.
  template <class X> ExtentsOf<X> recorded_extents(const X& source) const {
    auto extents = extents_of(source);
    if constexpr (is_variable<X>) {
      const VariableUse* const use = use_of(recording_, source);
      if (use != nullptr) std::copy_n(use->extents.begin(), extents.size(), extents.begin());
    }
    return extents;
  }

  /// 0 for a Variable that was never read.
  template <class X> Slot source_slot(const X& source) const {
    if constexpr (is_variable<X>) {
      const VariableUse* const use = use_of(recording_, source);
      return use == nullptr ? 0 : use->slot;
    } else {
      if (VarAccess::link(source).is_constant())
        raise_misuse("the source is a constant: no tape watched it, or it was computed while its tape was paused");
      return checked(VarAccess::link(source), "source");
    }
  }

  Recording& recording() const { return recording_; }

  Adjoints adjoints;

 private:
  [[noreturn]] static void not_mine(const char* role) {
    raise<TapeError>("tape", std::string("the ") + role + " is a Var of another tape");
  }

  Slot checked(const Link& link, const char* role) const {
    recording_.require_not_missed(link);
    if (!link.is_constant() && link.recording != recording_.id()) {
      Recording::with_id(link.recording);
      not_mine(role);
    }
    return link.slot;
  }

  Recording& recording_;
  bool lenient_;
};

}  // namespace constgrad::detail
