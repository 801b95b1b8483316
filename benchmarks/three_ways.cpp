// One gradient by tracing, through cg::untraced, and on a tape. The guide's table of the three comes from here.
#include "compare.hpp"

/// The energy of a chain of pendulums that are coupled by springs.
template <class Vector> constexpr auto chain_energy(const Vector& x, Eigen::Index size) {
  auto energy = -cos(x[0]) * 1.0;
  for (Eigen::Index i = 1; i < size; ++i) {
    const auto twist = x[i] - x[i - 1];
    energy += twist * twist * (1.0 + twist * twist) - cos(x[i]);
  }
  return energy;
}

constexpr auto by_entries = [](const auto& x) { return chain_energy(x, x.size()); };

constexpr auto by_arrays = [](auto x) {
  const auto squares = (x.tail(x.size() - 1) - x.head(x.size() - 1)).array().square();
  return (squares * (1.0 + squares)).sum() - x.array().cos().sum();
};

template <class Vector> void compare(const std::string& name, const Vector& x, const auto& traced) {
  cg::Workspace workspace;
  cg::GradientTape tape;
  Vector ours = x, theirs = x;
  const auto baseline = [&] { cg::grad(traced).into(workspace, theirs, x); };
  const auto same = [&] { return bench::agree(ours, theirs); };
  const auto on_tape = [&] {
    tape.reset();
    const auto entries = tape.watch(x).entries();
    ours = tape.gradient(by_entries(entries), entries);
  };
  const auto untraced = [&] { cg::grad(cg::untraced(by_entries)).into(workspace, ours, x); };
  bench::compare({name + ", untraced", "the traced gradient", bench::no_target}, untraced, baseline, same);
  bench::compare({name + ", on a tape", "the traced gradient", bench::no_target}, on_tape, baseline, same);
}

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  compare("a chain of 12, fixed", Eigen::Vector<double, 12>::Random().eval(),
          [](auto x) { return chain_energy(x, 12); });
  compare("a chain of 1,000, run-time size", Eigen::VectorXd::Random(1000).eval(), by_arrays);
}
