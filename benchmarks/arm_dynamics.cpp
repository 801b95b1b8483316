// The Jacobian of an arm's torques through cg::untraced, against Jets and against the C that CasADi generates.
#include "arm.hpp"
#include "compare.hpp"

#if __has_include(<ceres/jet.h>)
#include "arm_jets.hpp"
#endif
#ifdef CONSTGRAD_HAS_CASADI
#include "casadi_arm.hpp"
#endif

template <int Joints>
[[gnu::noinline]] void with_duals(const auto& slopes, const State<Joints>& state, Jacobian<Joints>& jacobian) {
  const auto block = [&](int k) { return Eigen::Map<Eigen::Matrix<double, Joints, Joints>>(&jacobian(0, k * Joints)); };
  slopes.into(std::tuple{block(0), block(1), block(2)}, state.col(0), state.col(1), state.col(2));
}

template <int Joints> void compare([[maybe_unused]] double target) {
  const Arm<Joints> arm;
  const State<Joints> state = State<Joints>::Random();
  const auto slopes = cg::jacobian<0, 1, 2>(cg::untraced(arm));
  Jacobian<Joints> ours, theirs;
  [[maybe_unused]] const auto against = [&](const char* peer, double most, const auto& baseline) {
    bench::compare(
        {"untraced: an arm's torques, " + std::to_string(Joints) + " x " + std::to_string(3 * Joints), peer, most},
        [&] { with_duals<Joints>(slopes, state, ours); }, baseline, [&] { return bench::agree(ours, theirs); });
  };
#if __has_include(<ceres/jet.h>)
  against("inlined Jets", target, [&] { with_jets(arm, state, theirs); });
#else
  bench::skip("Ceres");
#endif
  if constexpr (Joints == 7) {
#ifdef CONSTGRAD_HAS_CASADI
    GeneratedJacobian generated(arm);
    against("CasADi's generated C", bench::no_target, [&] { generated(state.data(), theirs.data()); });
#else
    bench::skip("CasADi");
#endif
  }
}

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  compare<7>(0.35);
  compare<30>(0.2);
}
