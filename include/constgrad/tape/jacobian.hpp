// A Jacobian on the tape: a reverse sweep for each entry of the target, or for each pack of scalar Vars.
#pragma once
#include <constgrad/tape/lanes.hpp>
#include <constgrad/tape/sources.hpp>
#include <constgrad/transforms/jacobian.hpp>

namespace constgrad::detail {

/// The target's axes and then the source's, in the type that cg::jacobian gives.
template <class Y, class X>
using BlockOf = typename PlainFor<BaseElement<X>, decltype(block_shape(BaseShape<Y>{}, BaseShape<X>{}))>::type;

/// Seeds only the entry of the target that is at this place in row-major order.
template <int Depth, class Y> void seed_entry(Reversal<Depth>& reversal, const Y& target, Index entry) {
  auto basis = filled<BaseOf<Y>>(extents_of(target), 0);
  Index at = 0;
  for_each_by_rows(basis, [&]<class T>(T& weight) { weight = entry_cast<T>(at++ == entry ? 1 : 0); });
  reversal.seed(target, basis);
}

/// The slots of the scalar Vars of a structure, as `slot_of` gives them.
std::vector<Slot> slots_of(const auto& structure, const auto& slot_of) {
  std::vector<Slot> slots;
  for_each_var(structure, [&](const auto& var) { slots.push_back(slot_of(var)); });
  return slots;
}

/// Calls `visit(row, slope)` for each scalar Var of the targets. `slope(column)` is its derivative in one of the
/// sources.
template <int Depth, class Y, class X>
void for_each_row(Reversal<Depth>& reversal, const std::vector<Y>& targets, const std::vector<X>& sources,
                  const auto& visit) {
  if constexpr (Narrow<typename X::value_type>) {
    const std::vector<Slot> rows = slots_of(targets, [&](const Y& y) { return reversal.target_slot(y); });
    const std::vector<Slot> columns = slots_of(sources, [&](const X& x) { return reversal.source_slot(x); });
    for_each_row(reversal.recording(), reversal.adjoints, rows, columns, visit);
  } else {
    for (std::size_t row = 0; row < targets.size(); ++row) {
      reversal.adjoints.clear();
      reversal.seed(targets[row]);
      reversal.adjoints.sweep();
      const auto slopes = reversal.cotangent_of(sources);
      visit(row, [&](std::size_t column) { return slopes[column]; });
    }
  }
}

template <class X>
concept OfDoubleVars = (VarContainer<X> || ScalarVar<X>) && std::same_as<ScalarOf<X>, Var<double>>;
template <class... X> constexpr bool all_of_double_vars(Types<X...> /*parts*/) { return (OfDoubleVars<X> && ...); }

/// The blocks of one part of the target, in the structure of the sources.
template <int Depth, class Y, class Sources>
auto jacobian_blocks(Reversal<Depth>& reversal, const Y& target, const Sources& sources) {
  const auto outer = extents_of(target);
  std::vector<std::unique_ptr<AnyBox>> blocks;
  std::size_t next = 0;
  const auto block = [&]<class X>(const X& /*source*/) -> auto& {
    using Rows = std::vector<Wrapped<BaseElement<X>, depth_of<X> - 1>>;
    if (next == blocks.size()) blocks.push_back(std::make_unique<Box<Rows>>(Rows{}));
    return static_cast<Box<Rows>&>(*blocks[next++]).value;
  };

  const auto both_extents = [&](const auto& source) {
    return std::apply([](auto... n) { return std::array<Index, sizeof...(n)>{n...}; },
                      std::tuple_cat(outer, reversal.recorded_extents(source)));
  };
  for_each_part(sources, [&]<class X>(const X& source) {
    checked_size("jacobian", both_extents(source), sizeof(BaseElement<X>));
  });
  if constexpr (all_of_double_vars(Parts<Y, Sources>{})) {
    std::vector<ScalarOf<Y>> columns;
    for_each_var(sources, [&](const auto& source) { columns.push_back(source); });
    for_each_row(reversal, scalars_of(target), columns, [&](std::size_t /*row*/, const auto& slope) {
      std::size_t column = 0;
      for_each_part(sources, [&](const auto& source) {
        std::vector<double>& rows = block(source);
        for (Index k = product_of(extents_of(source)); k > 0; --k) rows.push_back(slope(column++));
      });
      next = 0;
    });
  } else {
    for (Index entry = 0, count = checked_size("jacobian", outer); entry < count; ++entry, next = 0) {
      reversal.adjoints.clear();
      seed_entry(reversal, target, entry);
      reversal.adjoints.sweep();
      for_each_part(sources, [&](const auto& source) {
        const auto row = scalars_of(reversal.cotangent_of(source));
        auto& rows = block(source);
        rows.insert(rows.end(), row.begin(), row.end());
      });
    }
  }

  const auto assemble = [&]<class X>(const X& source) {
    const auto both = both_extents(source);
    // An Eigen result with one column by type is rank 1.
    ExtentsOf<BlockOf<Y, X>> extents{};
    std::copy_n(both.begin(), extents.size(), extents.begin());
    return from_scalars<BlockOf<Y, X>>(extents, block(source));
  };
  return map_parts(sources, assemble, FrozenZeros{});
}

}  // namespace constgrad::detail
