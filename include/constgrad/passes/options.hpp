// The switches of the passes, and how they reach the bodies of loops and branches.
#pragma once
#include <constgrad/ir/built_program.hpp>

namespace constgrad {

/// An option of `with`. A pass changes the result by rounding at most. Fields are only ever appended.
struct Passes {
  bool identity_removal = true;
  bool arithmetic = true;
  bool pruning = true;
  bool fusion = true;
  bool splitting = true;  ///< of small fixed tensors into scalars. It needs `arithmetic`
  bool batching = true;   ///< of `vmap` into array ops. Without it, `vmap` is a plain loop
  bool blocking = true;   ///< of a sum over samples, to fit the cache. It needs `fusion`
  bool lanes = true;      ///< for a `vmap` of loops, branches or indices. Without it, such a `vmap` is a plain loop
};

namespace detail {

/// A body that is optimised and run under these switches.
template <StaticProgram Body, Passes Switches> struct SwitchedBody {
  static constexpr Program program = Body::program;
};

template <class Body> inline constexpr Passes passes_of{};
template <class Body, Passes Switches> inline constexpr Passes passes_of<SwitchedBody<Body, Switches>> = Switches;

template <Passes Switches> struct PassesTag {};
template <Passes Switches> inline constexpr bool is_default = std::is_same_v<PassesTag<Switches>, PassesTag<Passes{}>>;

/// The default switches leave the type as it is, so that they cost no instantiation.
/// GCC 12 crashes on an alias whose switches depend on a template parameter, so this is a class.
template <StaticProgram Body, Passes Switches>
struct BodyUnder : std::conditional<is_default<Switches>, Body, SwitchedBody<Body, Switches>> {};

template <Passes Switches> struct SwitchBodies {
  static constexpr bool OpInfo::* flag = &OpInfo::runs_bodies;
  template <class Body> using Switched = typename BodyUnder<Body, Switches>::type;
  template <class C> static constexpr const OpInfo* op_for() {
    return op_info<typename C::Op::template WithBodies<Switched>>;
  }
};

/// P, with the switches handed to each of its ops' bodies. Optimising a body hands them on to the bodies inside it.
template <StaticProgram P, Passes Switches> constexpr auto with_switched_bodies() {
  if constexpr (!is_default<Switches>) {
    constexpr bool has_bodies = nodes_flagged(P::program, &OpInfo::runs_bodies).size > 0;
    return std::type_identity<std::conditional_t<has_bodies, WithOpsSwapped<P, SwitchBodies<Switches>>, P>>{};
  } else {
    return std::type_identity<P>{};
  }
}

}  // namespace detail
}  // namespace constgrad
