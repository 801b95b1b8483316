#include <constgrad/solvers/ceres.hpp>
#include <constgrad/solvers/cvode.hpp>
#include <constgrad/solvers/element_residuals.hpp>
#include <constgrad/solvers/element_sum.hpp>
#include <constgrad/solvers/ipopt.hpp>
#include <constgrad/solvers/levenberg_marquardt.hpp>

namespace cg = constgrad;

int main() {
  [[maybe_unused]] const std::vector indices{0, 1};
  [[maybe_unused]] double gain = 2;
#if CASE == 0
  cg::ceres_cost<2>([](auto x, auto k) { return k * x; }, gain);
#elif CASE == 1  // "captures"
  delete cg::ceres_cost<2>([gain](auto x) { return gain * x; }).release();
#elif CASE == 2  // "one scalar or column"
  cg::levenberg_marquardt_functor<2>([](auto x) { return x * x.transpose(); }).values();
#elif CASE == 3  // "one real scalar"
  cg::ElementSum({2, 2}).add<2>([](auto x) { return x; }, indices);
#elif CASE == 4  // "fixed number of residuals"
  cg::ElementResiduals({2, 2}).add<2>([](auto x, auto y) { return x[0] * y; }, indices, Eigen::VectorXd(3));
#elif CASE == 5  // "shape of the state"
  cg::cvode_system<3>([](auto t, auto y) { return cg::vector(t, y[0]); });
#elif CASE == 6  // "no gradient registered" "Polygamma"
  cg::ipopt_problem<2>([](auto x) { return x[0]; }, [](auto x) { return cg::polygamma(x[0], x[1]); })->start[0] = 1;
#elif CASE == 7  // "a handle is a copy"
  delete cg::ceres_cost<2>([](auto x) {
    auto first = x.head(1);
    first *= 3;
    return x;
  }).release();
#endif
}
