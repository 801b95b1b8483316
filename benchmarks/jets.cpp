// Small Jacobians, against ceres::Jet on the same source. It needs Ceres's headers, and prints nothing without them.
#include <array>
#include <vector>

#include "compare.hpp"

#if __has_include(<ceres/jet.h>)
#include <ceres/jet.h>

using Vector12d = Eigen::Vector<double, 12>;

// x: an angle-axis rotation, a translation, the focal length, two distortion terms, and the point.
template <class T> constexpr std::array<T, 2> reproject(const std::array<T, 12>& x) {
  using std::cos, std::sin, std::sqrt;
  const T angle = sqrt(x[0] * x[0] + x[1] * x[1] + x[2] * x[2]);
  const T c = cos(angle), s = sin(angle), inverse = 1.0 / angle;
  const std::array<T, 3> w{x[0] * inverse, x[1] * inverse, x[2] * inverse}, p{x[9], x[10], x[11]};
  const T along = (w[0] * p[0] + w[1] * p[1] + w[2] * p[2]) * (1.0 - c);
  std::array<T, 3> q;
  for (std::size_t i = 0; i < 3; ++i) {
    const std::size_t j = (i + 1) % 3, k = (i + 2) % 3;
    q[i] = p[i] * c + (w[j] * p[k] - w[k] * p[j]) * s + w[i] * along + x[3 + i];
  }
  const T u = -q[0] / q[2], v = -q[1] / q[2], r2 = u * u + v * v;
  const T scale = x[6] * (1.0 + r2 * (x[7] + x[8] * r2));
  return {scale * u, scale * v};
}

constexpr auto both = cg::value_and_jacobian([](auto x) { return reproject(cg::unpack(x)); });

struct Results {
  explicit Results(int count) : values(count), jacobians(count) {}
  bool agrees(const Results& other) const {
    const auto flat = [](const auto& t) { return Eigen::Map<const Eigen::VectorXd>(t.data(), t.size()); };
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
      name, target, [&] { evaluate(each, observations, mine); }, [&] { each(with_jets, theirs); },
      [&] { return mine.agrees(theirs); });
}

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  compare("reprojection Jacobian, 256 calls, against ceres::Jet", 0.33, 256,
          [](const auto& each, const auto& /*observations*/, Results& out) { each(with_constgrad, out); });
  cg::Workspace workspace;
  compare("the same, 100,000 through vmap", 0.14, 100'000,
          [&](const auto& /*each*/, const auto& observations, Results& out) {
            cg::vmap(both).into(workspace, std::tie(out.values, out.jacobians), observations);
          });
}
#else
int main() {}
#endif
