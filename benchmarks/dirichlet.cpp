// The symmetric Dirichlet energy of a triangle, with its gradient and Hessian, against nested Sacado SFad.
#include <array>
#include <vector>

#include "compare.hpp"

#ifdef CONSTGRAD_HAS_SACADO
// Sacado's own configuration pulls in Kokkos, Teuchos and MPI, which SFad does not use. This is the rest of it.
#define TRILINOS_NO_CONFIG_H
#define HAS_C99_TR1_CMATH
#define HAVE_SACADO_CXX11
#define SACADO_NEW_FAD_DESIGN_IS_DEFAULT
#include <Sacado_No_Kokkos.hpp>

using Vector6d = Eigen::Vector<double, 6>;

// x: the three corners in the plane. rest: the inverse of the rest shape's edge matrix by rows, and then its area.
// The energy is area (|J|^2 + |J^-1|^2), and for a 2 x 2 matrix |J^-1| = |J| / |det J|.
template <class T, class Rest> constexpr T energy(const std::array<T, 6>& x, const Rest& rest) {
  const T ux = x[2] - x[0], uy = x[3] - x[1], vx = x[4] - x[0], vy = x[5] - x[1];
  const T a = ux * rest[0] + vx * rest[2], b = ux * rest[1] + vx * rest[3];
  const T c = uy * rest[0] + vy * rest[2], d = uy * rest[1] + vy * rest[3];
  const T squared = a * a + b * b + c * c + d * d, det = a * d - b * c;
  const T det_squared = det * det;
  const T inverse_squared = squared / det_squared;
  return rest[4] * (squared + inverse_squared);
}

constexpr auto all_three = cg::value_grad_hessian([](auto x, auto rest) { return energy(cg::unpack(x), rest); });

using Rest = Eigen::Vector<double, 5>;

struct Mesh {
  explicit Mesh(int count) : corners(count), rests(count) {
    for (Vector6d& x : corners) x = Vector6d(0, 0, 1, 0, 0, 1) + 0.15 * Vector6d::Random();
    for (Rest& rest : rests) rest = Rest(1, 0, 0, 1, 0.5) + 0.15 * Rest::Random();
  }
  std::vector<Vector6d> corners;
  std::vector<Rest> rests;
};

struct Results {
  explicit Results(int count) : values(count), gradients(count), hessians(count) {}
  bool agrees(const Results& other) const {
    using bench::agree, bench::flat;
    return agree(flat(values), flat(other.values)) && agree(flat(gradients), flat(other.gradients)) &&
           agree(flat(hessians), flat(other.hessians));
  }
  cg::Tensor<double, cg::dyn> values;
  cg::Tensor<double, cg::dyn, 6> gradients;
  cg::Tensor<double, cg::dyn, 6, 6> hessians;
};

[[gnu::noinline, gnu::flatten]] void with_sacado(const Vector6d& x, const Rest& rest, double* value, double* gradient,
                                                 double* hessian) {
  using Inner = Sacado::Fad::SFad<double, 6>;
  using Outer = Sacado::Fad::SFad<Inner, 6>;
  const auto seed = [&](int i) { return Outer(6, i, Inner(6, i, x[i])); };
  const Outer result = energy(std::array{seed(0), seed(1), seed(2), seed(3), seed(4), seed(5)}, rest);
  *value = result.val().val();
  for (int i = 0; i < 6; ++i) {
    gradient[i] = result.val().fastAccessDx(i);
    for (int j = 0; j < 6; ++j) *hessian++ = result.fastAccessDx(i).fastAccessDx(j);
  }
}

[[gnu::noinline]] void with_constgrad(const Vector6d& x, const Rest& rest, double* value, double* gradient,
                                      double* hessian) {
  Eigen::Map<Vector6d> slope(gradient);
  Eigen::Map<Eigen::Matrix<double, 6, 6>> curvature(hessian);
  all_three.into(std::tie(*value, slope, curvature), x, rest);
}

[[gnu::noinline]] void with_duals(const Vector6d& x, const Rest& rest, double* value, double* gradient,
                                  double* hessian) {
  constexpr auto unchanged = cg::untraced([]<class T>(const Eigen::Vector<T, 6>& at, const Rest& data) {
    return energy(std::array{at[0], at[1], at[2], at[3], at[4], at[5]}, data);
  });
  Eigen::Map<Vector6d> slope(gradient);
  Eigen::Map<Eigen::Matrix<double, 6, 6>> curvature(hessian);
  cg::value_grad_hessian(unchanged).into(std::tie(*value, slope, curvature), x, cg::Frozen<Rest>(rest));
}

void each(auto kernel, const Mesh& mesh, Results& out) {
  for (std::size_t i = 0; i < mesh.corners.size(); ++i)
    kernel(mesh.corners[i], mesh.rests[i], out.values.data() + i, out.gradients.data() + 6 * i,
           out.hessians.data() + 36 * i);
}

void compare(const std::string& how, double target, int count, auto evaluate) {
  const Mesh mesh(count);
  Results mine(count), theirs(count);
  bench::compare(
      {"Dirichlet energy Hessian, " + how, "nested Sacado SFad<6>", target}, [&] { evaluate(mesh, mine); },
      [&] { each(with_sacado, mesh, theirs); }, [&] { return mine.agrees(theirs); });
}

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  cg::Workspace workspace;
  const auto batched = [&](const Mesh& mesh, Results& out) {
    cg::vmap(all_three).into(workspace, std::tie(out.values, out.gradients, out.hessians), mesh.corners, mesh.rests);
  };
  compare("256 calls", 1.0 / 5, 256, [](const Mesh& mesh, Results& out) { each(with_constgrad, mesh, out); });
  compare("256 calls of cg::untraced", 0.4, 256, [](const Mesh& mesh, Results& out) { each(with_duals, mesh, out); });
  compare("256 through vmap", 1.0 / 12, 256, batched);
  compare("100,000 through vmap", 1.0 / 12, 100'000, batched);
}
#else
int main() { bench::skip("Sacado"); }
#endif
