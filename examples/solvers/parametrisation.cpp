// Usage: parametrisation [PICTURE.bmp]
// Flattens a hilly surface of 100,000 triangles with the least distortion, by projected Newton on the symmetric
// Dirichlet energy. The picture shows a chequerboard laid on the surface by the first map, and by the last.
#include <Eigen/Geometry>
#include <Eigen/SparseCholesky>
#include <chrono>
#include <constgrad/solvers/element_sum.hpp>
#include <cstdio>

#include "picture.hpp"

namespace cg = constgrad;

// J takes the triangle on the surface to its image a, b, c. |J|^2 + |J^-1|^2 is 4 if it keeps all lengths, and in two
// dimensions |J^-1| = |J| / det J. A flipped triangle costs infinitely much.
constexpr auto distortion = [](auto a, auto b, auto c, auto rest_inverse, auto area) {
  const auto j = cg::stack<1>(b - a, c - a).matrix() * rest_inverse;
  const auto det = j(0, 0) * j(1, 1) - j(0, 1) * j(1, 0);
  return cg::where(det > 0, area * j.squaredNorm() * (1 + 1 / (det * det)), std::numeric_limits<double>::infinity());
};

struct Mesh {
  Eigen::Matrix3Xd vertices;
  std::vector<std::array<int, 3>> triangles;
};

Mesh hills(int across, int along) {
  Mesh mesh{Eigen::Matrix3Xd(3, (across + 1) * (along + 1)), {}};
  for (int j = 0, v = 0; j <= along; ++j) {
    for (int i = 0; i <= across; ++i, ++v) {
      const double x = 2.5 * i / across - 1.25, y = 2.0 * j / along - 1;
      const double peak = std::exp(-4 * (std::pow(x - 0.3, 2) + std::pow(y - 0.1, 2)));
      mesh.vertices.col(v) << x, y, 0.6 * peak + 0.22 * std::sin(5 * x + 1.5 * y);
      if (i == across || j == along) continue;
      mesh.triangles.push_back({v, v + 1, v + across + 2});
      mesh.triangles.push_back({v, v + across + 2, v + across + 1});
    }
  }
  return mesh;
}

/// The mean distortion over the surface.
cg::ElementSum energy_of(const Mesh& mesh) {
  std::vector<Eigen::Matrix2d> rest_inverses;
  Eigen::VectorXd areas(mesh.triangles.size());
  for (Eigen::Index k = 0; const auto& [a, b, c] : mesh.triangles) {
    const Eigen::Vector3d u = mesh.vertices.col(b) - mesh.vertices.col(a),
                          v = mesh.vertices.col(c) - mesh.vertices.col(a);
    const Eigen::Matrix2d rest = Eigen::Matrix2d{{u.dot(u), u.dot(v)}, {0, u.cross(v).norm()}} / u.norm();
    rest_inverses.emplace_back(rest.inverse());
    areas[k++] = rest.determinant() / 2;
  }
  cg::ElementSum energy({.count = mesh.vertices.cols(), .size = 2});
  energy.add<2, 2, 2>(distortion, mesh.triangles, cg::per_element(rest_inverses), cg::per_element(areas / areas.sum()));
  return energy;
}

double milliseconds(const auto& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

/// Returns whether it converged.
bool minimise(cg::ElementSum& energy, Eigen::VectorXd& x) {
  Eigen::VectorXd gradient, step;
  Eigen::SparseMatrix<double> hessian;
  Eigen::SimplicialLDLT<Eigen::SparseMatrix<double>> factors;
  std::puts("step        energy   decrement  assembly, ms  solve, ms");
  for (int iteration = 0; iteration < 50; ++iteration) {
    double value = 0;
    const double assembly =
        milliseconds([&] { value = energy.value_grad_hessian(x, gradient, hessian, cg::PositiveDefinite{}); });
    if (iteration == 0) factors.analyzePattern(hessian);
    const double solve = milliseconds([&] { factors.factorize(hessian), step = -factors.solve(gradient); });
    const double decrement = -gradient.dot(step);
    std::printf("%4d  %12.9f  %10.3e  %12.1f  %9.1f\n", iteration, value, decrement, assembly, solve);
    std::fflush(stdout);
    if (factors.info() != Eigen::Success) return false;
    if (decrement < 1e-8) return true;
    double length = 1;
    while (energy.value(x + length * step) > value - 1e-4 * length * decrement) length /= 2;
    x += length * step;
  }
  return false;
}

void draw(Picture& picture, const Mesh& mesh, const Eigen::VectorXd& map, double centre) {
  const Eigen::Matrix3d view =
      (Eigen::AngleAxisd(-0.85, Eigen::Vector3d::UnitX()) * Eigen::AngleAxisd(-0.35, Eigen::Vector3d::UnitZ()))
          .matrix();
  const Eigen::Matrix3Xd seen = (200 * view * mesh.vertices).colwise() + Eigen::Vector3d(centre, 230, 0);
  const Eigen::Matrix2Xd squares = 8 * map.reshaped(2, mesh.vertices.cols());
  for (const auto& triangle : mesh.triangles) {
    Eigen::Matrix3d corners;
    Eigen::Matrix<double, 2, 3> places;
    for (int k = 0; const int v : triangle) corners.col(k) = seen.col(v), places.col(k++) = squares.col(v);
    const Eigen::Vector3d normal = (corners.col(1) - corners.col(0)).cross(corners.col(2) - corners.col(0));
    picture.draw(corners, places, 0.45 + 0.55 * std::abs(normal.normalized().dot(Eigen::Vector3d(-0.36, 0.48, 0.8))));
  }
}

int main(int argc, char** argv) {
  const Mesh mesh = hills(250, 200);
  std::printf("%zu triangles, %td vertices\n", mesh.triangles.size(), mesh.vertices.cols());
  cg::ElementSum energy = energy_of(mesh);
  const Eigen::VectorXd from_above = mesh.vertices.topRows(2).reshaped();
  Eigen::VectorXd map = from_above;
  if (!minimise(energy, map)) return std::fputs("Newton's method did not converge\n", stderr), 1;

  Picture picture(1320, 470);
  draw(picture, mesh, from_above, 330);
  draw(picture, mesh, map, 990);
  const std::filesystem::path path = argc > 1 && *argv[1] != 0 ? argv[1] : "parametrisation.bmp";
  if (!picture.save(path)) return std::fprintf(stderr, "cannot write %s\n", path.c_str()), 1;
  std::printf("wrote %s\n", std::filesystem::absolute(path).c_str());
}
