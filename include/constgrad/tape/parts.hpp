// Assignment to a part of a whole Var.
//
// A part is an ordinary Var. The member that returned it leaves a note in its thread of where it came from, and the
// part has the note's number. The right side of an assignment is evaluated first, so the note is still there.
#pragma once
#include <constgrad/tape/aliases.hpp>
#include <constgrad/tape/dispatch.hpp>
#include <new>
#include <numeric>

namespace constgrad::detail {

class PartNotes {
 public:
  /// Returns the note's number. `write(entries)` gives the part these entries, a std::vector of scalar Vars.
  template <class Entries, class Write> static std::uint32_t add(const Write& write) {
    static_assert(std::is_trivially_copyable_v<Write> && sizeof(Write) <= sizeof(Note::closure));
    PartNotes& notes = of_thread();
    notes.latest_ = notes.latest_ % (EntryReferences::note - 1) + 1;
    Note& note = notes.notes_[notes.latest_ % kept];
    note.number = notes.latest_;
    new (note.closure) Write(write);
    note.call = [](const void* closure, const void* entries) {
      (*std::launder(static_cast<const Write*>(closure)))(*static_cast<const Entries*>(entries));
    };
    return note.number;
  }

  template <class Entries> static void write(std::uint32_t number, const Entries& entries) {
    const Note& note = of_thread().notes_[number % kept];
    if (number == 0 || note.number != number)
      raise_misuse(
          "cannot assign to a temporary Var, or to a part of a Variable or of a Var that is const or a temporary");
    note.call(note.closure, &entries);
  }

 private:
  /// More than the longest chain of members.
  static constexpr std::uint32_t kept = 32;

  struct Note {
    std::uint32_t number;
    void (*call)(const void* closure, const void* entries);
    alignas(std::max_align_t) std::byte closure[128];
  };

  static PartNotes& of_thread() {
    thread_local constinit PartNotes notes{};
    return notes;
  }

  Note notes_[kept]{};
  std::uint32_t latest_ = 0;
};

/// Where each entry of `pick(whole)` lies in the whole, in row-major order. It picks from the positions themselves, a
/// digit at a time, as every dtype holds those exactly.
template <class V> EntryPositions positions_of_part(const ExtentsOf<V>& extents, const auto& pick) {
  constexpr std::size_t radix = 256;
  const auto size = static_cast<std::size_t>(std::reduce(extents.begin(), extents.end(), Index{1}, std::multiplies{}));
  EntryPositions positions;
  for (std::size_t unit = 1; unit == 1 || unit < size; unit *= radix) {
    auto digits = shaped<BaseOf<V>>(extents);
    std::size_t next = 0;
    for_each_by_rows(digits,
                     [&]<class T>(T& entry) { entry = entry_cast<T>(static_cast<int>(next++ / unit % radix)); });
    const auto picked = scalars_of(detail::base(pick(V(digits))));
    positions.resize(picked.size());
    for (std::size_t k = 0; k < picked.size(); ++k)
      positions[k] += unit * static_cast<std::size_t>(std::real(entry_cast<std::complex<double>>(picked[k])));
  }
  return positions;
}

/// All the entries of `whole`, with the given ones at these positions.
template <class V>
std::vector<ScalarOf<V>> with_entries(const V& whole, const EntryPositions& positions,
                                      const std::vector<ScalarOf<V>>& given) {
  std::vector<ScalarOf<V>> all = scalars_of(whole);
  for (std::size_t k = 0; k < positions.size(); ++k) all[positions[k]] = given[k];
  return all;
}

template <class V>
void assign_entries(V& whole, const EntryPositions& positions, const std::vector<ScalarOf<V>>& given) {
  VarAccess::overwrite(whole, from_scalars<BaseOf<V>>(extents_of(whole), with_entries(whole, positions, given)));
  if constexpr (!ScalarVar<V>) VarAccess::aliases(whole).note_write(&positions);
}

/// `pick(whole)`, such that an assignment to it changes `whole`, or what a temporary `whole` is a part of. IsView
/// unless the pick refers to a list of indices, which may not last.
template <bool IsView, class Whole, class Pick> auto writable_part(Whole&& whole, const Pick& pick) {
  using V = std::remove_cvref_t<Whole>;
  auto part = pick(std::as_const(whole));
  if constexpr (is_var<decltype(part)>) {
    using Entries = std::vector<ScalarOf<V>>;
    const std::uint32_t number = PartNotes::add<Entries>([target = &whole, pick](const Entries& given) {
      const EntryPositions positions = detail::positions_of_part<V>(extents_of(*target), pick);
      if constexpr (std::is_lvalue_reference_v<Whole>) {
        detail::assign_entries(*target, positions, given);
      } else {
        PartNotes::write(VarAccess::link(*target).part_note(), detail::with_entries(*target, positions, given));
      }
    });
    VarAccess::set_part_note(part, number);
    if constexpr (IsView && !ScalarVar<V> && !ScalarVar<decltype(part)>)
      VarAccess::aliases(whole).add_part(VarAccess::aliases(part), [pick, extents = extents_of(whole)] {
        return detail::positions_of_part<V>(extents, pick);
      });
  }
  return part;
}

/// Whether the indices I name one entry of a V.
template <class V, class... I>
concept NamesEntry = (std::integral<I> && ...) && sizeof...(I) > 0 && sizeof...(I) == BaseShape<V>::rank;

/// A reference to the entry of `whole` at these indices, whose value is `value`.
template <class V, std::integral... I> ScalarOf<V>& entry_of(V& whole, const ScalarOf<V>& value, I... index) {
  const ExtentsOf<V> extents = extents_of(whole);
  std::size_t position = 0, axis = 0;
  ((position = position * static_cast<std::size_t>(extents[axis++]) + static_cast<std::size_t>(index)), ...);
  return VarAccess::aliases(whole).entry(position, value, [&whole, position](const void* given) {
    if (position >= static_cast<std::size_t>(whole.size())) raise_misuse("this entry's Var has since become smaller");
    detail::assign_entries(whole, {position}, {*static_cast<const ScalarOf<V>*>(given)});
  });
}

/// An index as a note keeps it: a number by value, and anything larger by its address.
template <class X> auto noted(const X& index) {
  if constexpr (std::is_arithmetic_v<X>) {
    return [index] { return index; };
  } else {
    return [address = &index]() -> const X& { return *address; };
  }
}

template <class... I> inline constexpr bool are_noted_by_value = (std::is_arithmetic_v<I> && ...);

/// `pick(whole, indices...)`, as a function of the whole. A pack in an init-capture would break GCC 12's later `auto`s.
auto at_indices(auto pick, auto... index) {
  return [=](const auto& whole) { return pick(whole, index()...); };
}

/// The extents that are not 1.
template <std::size_t Rank> std::vector<Index> long_extents(const std::array<Index, Rank>& extents) {
  std::vector<Index> all;
  std::copy_if(extents.begin(), extents.end(), std::back_inserter(all), [](Index n) { return n != 1; });
  return all;
}

/// As in Eigen, a row and a column may meet, and a scalar fills an array.
template <class V, class X> void assign_to_part(const V& part, const X& x) {
  using Given = Wrapped<OwningOf<BaseOf<X>>, depth_of<V>>;
  constexpr bool fills = BaseShape<X>::rank == 0 && BaseShape<V>::kind != Kind::matrix;
  std::vector<ScalarOf<V>> entries;
  if constexpr (fills && Fits<X, ScalarOf<V>>) {
    entries.assign(static_cast<std::size_t>(part.size()), converted<ScalarOf<V>>(x));
  } else if constexpr (BaseShape<X>::rank > 0 && Fits<X, Given> && std::is_same_v<ScalarOf<Given>, ScalarOf<V>>) {
    const Given given = converted<Given>(x);
    if (long_extents(extents_of(given)) != long_extents(extents_of(part)))
      raise_misfit("assignment", extents_of(part), extents_of(given), part.size(), " entries cannot take these ",
                   given.size());
    entries = scalars_of(given);
  } else if constexpr (std::is_same_v<BaseElement<X>, BaseElement<V>> || Number<X>) {
    refuse<ShapeMisfit<Assignment, V, X>>();
  } else {
    refuse<MixedPrecision<V, X>>();
  }
  PartNotes::write(VarAccess::link(part).part_note(), entries);
}

}  // namespace constgrad::detail
