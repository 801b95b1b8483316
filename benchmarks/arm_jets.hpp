// The arm's Jacobian by Jets at their best: the whole function is inlined.
#pragma once
#include <ceres/jet.h>

#include "arm.hpp"

template <int Joints>
[[gnu::flatten, gnu::noinline]] void with_jets(const Arm<Joints>& arm, const State<Joints>& state,
                                               Jacobian<Joints>& jacobian) {
  using Jet = ceres::Jet<double, 3 * Joints>;
  Eigen::Vector<Jet, Joints> columns[3];
  for (int k = 0; k < 3 * Joints; ++k) columns[k / Joints][k % Joints] = Jet(state(k), k);
  const Eigen::Vector<Jet, Joints> torque = arm(columns[0], columns[1], columns[2]);
  for (int j = 0; j < Joints; ++j) jacobian.row(j) = torque[j].v;
}
