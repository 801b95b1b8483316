// The twin of arm.cpp.
#include "../arm_jets.hpp"

Jacobian<7> slopes(const Arm<7>& arm, const State<7>& state) {
  Jacobian<7> jacobian;
  with_jets(arm, state, jacobian);
  return jacobian;
}
