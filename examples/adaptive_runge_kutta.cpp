// Differentiates an integration that chooses its own steps: the Bogacki-Shampine 3(2) pair, on logistic growth.
// That equation has a closed solution, whose gradient is the check. cg::odeint is a ready-made solver of this kind.
#include <Eigen/Core>
#include <constgrad/constgrad.hpp>
#include <cstdio>

namespace cg = constgrad;

// The parameters are the starting population, its rate of growth, and the capacity.
constexpr auto growth = [](auto y, auto p) { return p[1] * y * (1 - y / p[2]); };

constexpr auto integrated = [](auto p, auto end, auto tolerance) {
  const auto is_unfinished = [&](auto state) { return std::get<0>(state) < end; };

  // Tries one step. It is kept if its error is small enough, and either way that error sets the size of the next.
  const auto attempt = [&](auto state) {
    const auto [t, y, proposed] = state;
    const auto h = cg::min(proposed, end - t);
    const auto k1 = growth(y, p);
    const auto k2 = growth(y + h / 2 * k1, p);
    const auto k3 = growth(y + 3 * h / 4 * k2, p);
    const auto next = y + h * (2 * k1 + 3 * k2 + 4 * k3) / 9;
    const auto error = cg::abs(h * (-5 * k1 + 6 * k2 + 8 * k3 - 9 * growth(next, p)) / 72) / tolerance;

    // The steps are a choice of the method, and no part of the solution.
    const auto factor = cg::stop_gradient(cg::clip(0.9 / cg::cbrt(error), 0.2, 5.0));
    return std::tuple{cg::where(error <= 1, t + h, t), cg::where(error <= 1, next, y), h * factor};
  };
  return std::get<1>(cg::while_loop(is_unfinished, attempt, std::tuple{0.0, p[0], 0.1}));
};

constexpr auto exact = [](auto p, auto end) { return p[2] / (1 + (p[2] / p[0] - 1) * cg::exp(-p[1] * end)); };

int main() {
  const Eigen::Vector3d p(0.1, 1.3, 5);
  constexpr double end = 4;
  const Eigen::Vector3d right = cg::grad(exact)(p, end);

  double miss = 0;
  for (const double tolerance : {1e-3, 1e-6, 1e-9}) {
    const auto [population, gradient] = cg::value_and_grad(integrated)(p, end, tolerance);
    miss = (gradient - right).norm() / right.norm();
    std::printf("tolerance %.0e  population %.8f  gradient %.8f %.8f %.8f  off by %.1e\n", tolerance, population,
                gradient[0], gradient[1], gradient[2], miss);
  }
  return miss < 1e-6 ? 0 : 1;
}
