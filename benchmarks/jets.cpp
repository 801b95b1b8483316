// Small Jacobians, against ceres::Jet on the same source.
#include <array>
#include <vector>

#include "compare.hpp"

#if __has_include(<ceres/jet.h>)
#include <ceres/jet.h>

#include "reprojection.hpp"

constexpr auto both = cg::value_and_jacobian([](auto x) { return reproject(cg::unpack(x)); });

struct Results {
  explicit Results(int count) : values(count), jacobians(count) {}
  bool agrees(const Results& other) const {
    using bench::flat;
    return bench::agree(flat(values), flat(other.values)) && bench::agree(flat(jacobians), flat(other.jacobians));
  }
  cg::Tensor<double, cg::dyn, 2> values;
  cg::Tensor<double, cg::dyn, 2, 12> jacobians;
};

[[gnu::noinline, gnu::flatten]] void with_jets(const Vector12d& x, double* value, double* jacobian) {
  std::array<ceres::Jet<double, 12>, 12> jets;
  for (int i = 0; i < 12; ++i) jets[i] = {x[i], i};
  for (const auto& residual : reproject(jets))
    *value++ = residual.a, jacobian = std::copy_n(residual.v.data(), 12, jacobian);
}

[[gnu::noinline]] void with_constgrad(const Vector12d& x, double* value, double* jacobian) {
  using Rows = Eigen::Matrix<double, 2, 12, Eigen::RowMajor>;
  both.into(std::tuple{Eigen::Map<Eigen::Vector2d>(value), Eigen::Map<Rows>(jacobian)}, x);
}

void compare(const std::string& name, double target, int count, auto evaluate) {
  std::vector<Vector12d> observations(count);
  for (Vector12d& x : observations) x = 0.55 + 0.45 * Vector12d::Random().array(), x[5] += 5;
  Results mine(count), theirs(count);
  const auto each = [&](auto kernel, Results& out) {
    for (std::size_t i = 0; i < observations.size(); ++i)
      kernel(observations[i], out.values.data() + 2 * i, out.jacobians.data() + 24 * i);
  };
  bench::compare(
      {name, "ceres::Jet<12>", target}, [&] { evaluate(each, observations, mine); }, [&] { each(with_jets, theirs); },
      [&] { return mine.agrees(theirs); });
}

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  compare("reprojection Jacobian, 256 calls", 0.33, 256,
          [](const auto& each, const auto& /*observations*/, Results& out) { each(with_constgrad, out); });
  cg::Workspace workspace;
  compare("reprojection Jacobian, 100,000 through vmap", 0.14, 100'000,
          [&](const auto& /*each*/, const auto& observations, Results& out) {
            cg::vmap(both).into(workspace, std::tie(out.values, out.jacobians), observations);
          });
}
#else
int main() { bench::skip("ceres::Jet"); }
#endif
