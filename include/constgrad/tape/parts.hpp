// Assignment to a part of a whole Var.
//
// A part is an ordinary Var. The member that returned it leaves a note in its thread of where it came from, and the
// part has the note's number. The right side of an assignment is evaluated first, so the note is still there.
#pragma once
#include <constgrad/tape/dispatch.hpp>
#include <new>

namespace constgrad::detail {

class PartNotes {
 public:
  /// Returns the note's number. `write(entries)` gives the part these entries, a std::vector of scalar Vars.
  template <class Entries, class Write> static std::uint32_t add(const Write& write) {
    static_assert(std::is_trivially_copyable_v<Write> && sizeof(Write) <= sizeof(Note::closure));
    PartNotes& notes = of_thread();
    notes.latest_ = std::max(notes.latest_ + 1, 1U);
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
template <class V> std::vector<std::size_t> positions_of_part(const V& whole, const auto& pick) {
  constexpr std::size_t radix = 256;
  std::vector<std::size_t> positions;
  for (std::size_t unit = 1; unit == 1 || unit < static_cast<std::size_t>(whole.size()); unit *= radix) {
    auto digits = shaped<BaseOf<V>>(extents_of(whole));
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

/// `pick(whole)`, such that an assignment to it changes `whole`, or what a temporary `whole` is a part of.
template <class Whole, class Pick> auto writable_part(Whole&& whole, const Pick& pick) {
  using V = std::remove_cvref_t<Whole>;
  auto part = pick(std::as_const(whole));
  if constexpr (is_var<decltype(part)>) {
    using Entries = std::vector<ScalarOf<V>>;
    const std::uint32_t number = PartNotes::add<Entries>([target = &whole, pick](const Entries& given) {
      const std::vector<std::size_t> positions = detail::positions_of_part(*target, pick);
      Entries all = scalars_of(*target);
      for (std::size_t k = 0; k < positions.size(); ++k) all[positions[k]] = given[k];
      if constexpr (std::is_lvalue_reference_v<Whole>) {
        *target = from_scalars<BaseOf<V>>(extents_of(*target), all);
      } else {
        PartNotes::write(VarAccess::link(*target).part_note, all);
      }
    });
    VarAccess::set_part_note(part, number);
  }
  return part;
}

/// An index as a note keeps it: a number by value, and anything larger by its address.
template <class X> auto noted(const X& index) {
  if constexpr (std::is_arithmetic_v<X>) {
    return [index] { return index; };
  } else {
    return [address = &index]() -> const X& { return *address; };
  }
}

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
  PartNotes::write(VarAccess::link(part).part_note, entries);
}

}  // namespace constgrad::detail
