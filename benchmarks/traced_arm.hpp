// The function of arm.hpp, written for tracing.
#pragma once
#include <constgrad/traced.hpp>
#include <vector>

namespace cg = constgrad;

inline constexpr int N = 7;

inline constexpr auto torques = [](auto q, auto v, auto a, auto frame, auto inertia, auto offset, auto centre,
                                   auto mass) {
  const auto z = cg::vector(0.0, 0.0, 1.0);
  auto w = cg::zeros_like(offset[0]), dw = w, acceleration = w + 9.81 * z;
  std::vector<decltype(frame[0] * frame[0])> R;
  std::vector<decltype(w)> force, moment;
  for (int i = 0; i < N; ++i) {
    const auto c = cos(q[i]), s = sin(q[i]);
    R.push_back(frame[i] * cg::matrix<3, 3>(c, -s, 0, s, c, 0, 0, 0, 1));
    acceleration = R[i].transpose() * (acceleration + dw.cross(offset[i]) + w.cross(w.cross(offset[i])));
    w = R[i].transpose() * w;
    dw = R[i].transpose() * dw + w.cross(z * v[i]) + z * a[i];
    w += z * v[i];
    force.push_back(mass[i] * (acceleration + dw.cross(centre[i]) + w.cross(w.cross(centre[i]))));
    moment.push_back(inertia[i] * dw + w.cross(inertia[i] * w) + centre[i].cross(force[i]));
  }
  std::array<decltype(q.sum()), N> tau;
  for (int i = N - 1; i >= 0; --i) {
    tau[i] = moment[i][2];
    if (i == 0) break;
    const auto passed = R[i] * force[i];
    force[i - 1] += passed;
    moment[i - 1] += R[i] * moment[i] + offset[i].cross(passed);
  }
  return tau;
};
