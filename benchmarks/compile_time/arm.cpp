// The Jacobian of an arm's torques. Its twin is arm_jets.cpp.
#include <constgrad/constgrad.hpp>

#include "../arm.hpp"

Jacobian<7> slopes(const Arm<7>& arm, const State<7>& state) {
  const auto [angle, rate, acceleration] =
      constgrad::jacobian<0, 1, 2>(constgrad::untraced(arm))(state.col(0), state.col(1), state.col(2));
  return (Jacobian<7>() << angle, rate, acceleration).finished();
}
