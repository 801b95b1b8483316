// A Program at run time, with what only its ops' types know: the bodies of its loops, and the names of its watches.
#pragma once
#include <constgrad/control/batch_op.hpp>
#include <constgrad/control/cond_op.hpp>
#include <constgrad/control/while_op.hpp>
#include <constgrad/debug/snapshot.hpp>

namespace constgrad::detail {

/// How an op runs its bodies. Its first operand is the number of steps, or the predicate.
struct Control {
  bool branches = false;
  int carries = 0, sums = 0, sequences = 0;
  bool backward = false;
  bool has_test = false;  ///< as its second body. Its last result is then its number of steps
};

template <class O> struct Inside {
  using Bodies = Types<>;
  static constexpr Control control{};
};
template <class Then, class Else> struct Inside<Cond<Then, Else>> {
  using Bodies = Types<Then, Else>;
  static constexpr Control control{.branches = true};
};
template <class Body, int Carries, int Sequences, bool Backward>
struct Inside<Scan<Body, Carries, Sequences, Backward>> {
  using Bodies = Types<Body>;
  static constexpr Control control{.carries = Carries, .sequences = Sequences, .backward = Backward};
};
template <class Body, int Sequences, int Summed> struct Inside<Batch<Body, Sequences, Summed>> {
  using Bodies = Types<Body>;
  static constexpr Control control{.sums = Summed, .sequences = Sequences};
};

template <class Test, class Body, int Carries> struct Inside<While<Test, Body, Carries>> {
  using Bodies = Types<Body, Test>;
  static constexpr Control control{.carries = Carries, .has_test = true};
};

struct Listing;

struct Annotation {
  std::string_view label;
  Control control;
  std::vector<Listing> bodies;
};

struct Listing {
  const Annotation& at(int id) const { return annotations[static_cast<std::size_t>(id)]; }

  Program program;
  std::vector<Annotation> annotations;  ///< by node
  /// If it was asked for: from the arguments, the value of each node.
  std::vector<Snapshot> (*evaluate)(const std::vector<Snapshot>&) = nullptr;
};

constexpr List<int> opaque_nodes(const Program& program) {
  List<int> ids;
  for (int id = 0; id < program.size; ++id)
    if (program.nodes[id].op->category == Category::opaque) ids.push(id);
  return ids;
}

template <class O> inline constexpr bool is_loop = O::body_size > 0 || Inside<O>::control.has_test;

/// `Tool::list<Body, IsStep>()` gives the Listing of a body.
template <class Tool, class O> Annotation annotation_of() {
  Annotation annotation{{}, Inside<O>::control, {}};
  if constexpr (O::role == Role::report) annotation.label = O::label;
  [&]<class... Body>(Types<Body...>) {
    (annotation.bodies.push_back(Tool::template list<Body, is_loop<O>>()), ...);
  }(typename Inside<O>::Bodies{});
  return annotation;
}

template <StaticProgram H> inline constexpr FixedList<int, H::program.size> opaque_in = opaque_nodes(H::program);

template <class Tool, StaticProgram H> Listing listing_of() {
  Listing listing{H::program, std::vector<Annotation>(static_cast<std::size_t>(H::program.size))};
  [&]<int... K>(Ints<K...>) {
    Annotation (*const annotate[])() = {
        &annotation_of<Tool, typename CallAt<H::program.nodes[opaque_in<H>[K]].op>::Op>..., nullptr};
    for (int k = 0; annotate[k] != nullptr; ++k)
      listing.annotations[static_cast<std::size_t>(opaque_in<H>[k])] = annotate[k]();
  }(Count<opaque_in<H>.size>{});
  return listing;
}

/// Lists bodies as they run.
struct AsRun {
  template <StaticProgram Body, bool IsStep> static Listing list() {
    if constexpr (IsStep) {
      return listing_of<AsRun, OptimisedStep<Body>>();
    } else {
      return listing_of<AsRun, WithMergedWhiles<OptimisedBody<Body>>>();
    }
  }
};

}  // namespace constgrad::detail
