// The traced arm, against Jets and against the function of arm.hpp under cg::untraced.
#include "traced_arm.hpp"

#include "arm.hpp"
#include "compare.hpp"

#if __has_include(<ceres/jet.h>)
#include "arm_jets.hpp"
#endif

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
