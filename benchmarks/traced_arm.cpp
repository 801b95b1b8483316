// The function of arm.hpp, written for tracing, against Jets and against that function under cg::untraced.
#include <vector>

#include "arm.hpp"
#include "compare.hpp"

#if __has_include(<ceres/jet.h>)
#include "arm_jets.hpp"
#endif

constexpr int N = 7;

constexpr auto torques = [](auto q, auto v, auto a, auto frame, auto inertia, auto offset, auto centre, auto mass) {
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
  std::array<decltype(q[0]), N> tau;
  for (int i = N - 1; i >= 0; --i) {
    tau[i] = moment[i][2];
    if (i == 0) break;
    const auto passed = R[i] * force[i];
    force[i - 1] += passed;
    moment[i - 1] += R[i] * moment[i] + offset[i].cross(passed);
  }
  return tau;
};

// One member of each link.
template <class T> std::array<T, N> each(const Arm<N>& arm, T Link::* member) {
  std::array<T, N> all;
  std::ranges::transform(arm.links, all.begin(), member);
  return all;
}

auto blocks_of(Jacobian<N>& jacobian) {
  return std::tuple{jacobian.leftCols<N>(), jacobian.middleCols<N>(N), jacobian.rightCols<N>()};
}

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  const Arm<N> arm;
  const auto frame = each(arm, &Link::axes), inertia = each(arm, &Link::inertia);
  const auto offset = each(arm, &Link::origin), centre = each(arm, &Link::mass_centre);
  const auto mass = each(arm, &Link::mass);
  const State<N> state = State<N>::Random();
  Jacobian<N> ours, theirs;
  const auto traced = [&] {
    cg::jacobian<0, 1, 2>(torques).into(blocks_of(ours), state.col(0), state.col(1), state.col(2), frame, inertia,
                                        offset, centre, mass);
  };
  const auto same = [&] { return bench::agree(ours, theirs); };

  const auto on_duals = cg::jacobian<0, 1, 2>(cg::untraced(arm));
  bench::compare(
      {"an arm's Jacobian, 7 x 21", "our cg::untraced", 1}, traced,
      [&] { on_duals.into(blocks_of(theirs), state.col(0), state.col(1), state.col(2)); }, same);
#if __has_include(<ceres/jet.h>)
  bench::compare(
      {"an arm's Jacobian, 7 x 21", "inlined Jets", 0.35}, traced, [&] { with_jets(arm, state, theirs); }, same);
#else
  bench::skip("Ceres");
#endif
}
