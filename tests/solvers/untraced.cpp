// Untraced code that captures data, in each adapter.
#include <cvode/cvode.h>
#include <nvector/nvector_serial.h>

#include <IpIpoptApplication.hpp>
#include <constgrad/solvers/ceres.hpp>
#include <constgrad/solvers/cvode.hpp>
#include <constgrad/solvers/element_residuals.hpp>
#include <constgrad/solvers/element_sum.hpp>
#include <constgrad/solvers/ipopt.hpp>
#include <constgrad/solvers/levenberg_marquardt.hpp>
#include <constgrad/solvers/nlopt.hpp>
#include <nlopt.hpp>
#include <sundials/sundials_context.hpp>
#include <unsupported/Eigen/NonLinearOptimization>

#include "against_jets.hpp"

using Eigen::Vector2d, Eigen::VectorXd;
using test::near;

namespace {

/// The misses of p_0 p_1^k at the samples 3, 6 and 12. Their number is known only at run time.
const auto misses = cg::untraced([samples = std::vector{3.0, 6.0, 12.0}]<class T, int N>(const Eigen::Vector<T, N>& p) {
  std::vector<T> all;
  for (T term = p[0]; const double sample : samples) {
    all.push_back(term - sample);
    term *= p[1];
  }
  return all;
});

const auto distance = cg::untraced([from = Vector2d(3, 3)](const auto& x) { return (x - from).squaredNorm(); });

}  // namespace

TEST_CASE("untraced: in Ceres and Levenberg-Marquardt") {
  CHECK(near(test::evaluate(*cg::ceres_cost<2>(misses), {1, 2}).value(), std::array{-2, -4, -8, 1, 0, 2, 1, 4, 4}));

  auto functor = cg::levenberg_marquardt_functor<2>(misses);
  VectorXd p{{1, 1}};
  Eigen::LevenbergMarquardt(functor).minimize(p);
  CHECK(near(p, Vector2d(3, 2), 1e-8));
}

TEST_CASE("untraced: in NLopt and Ipopt") {
  nlopt::opt opt(nlopt::LD_LBFGS, 2);
  const auto bowl = cg::nlopt_function<2>(opt, distance);
  opt.set_min_objective(cg::NloptFunction::func, bowl.get());
  CHECK(near(opt.optimize({0, 0}), Vector2d(3, 3), 1e-8));

  const auto on_circle =
      cg::untraced([radius = 2.0](const auto& x) { return std::vector{x.squaredNorm() - radius * radius}; });
  const auto problem = cg::ipopt_problem<2>(distance, on_circle);
  problem->start << 1, 2;
  const Ipopt::SmartPtr<Ipopt::IpoptApplication> ipopt = IpoptApplicationFactory();
  ipopt->Options()->SetIntegerValue("print_level", 0);
  ipopt->Options()->SetStringValue("sb", "yes");
  ipopt->Initialize("");
  CHECK(ipopt->OptimizeTNLP(problem) == Ipopt::Solve_Succeeded);
  CHECK(near(problem->solution.x, Vector2d::Constant(std::sqrt(2.0)), 1e-6));
}

TEST_CASE("untraced: in CVODE") {
  const auto system = cg::cvode_system<2>(cg::untraced([rate = 3.0]<class T>(const T& t, const Eigen::Vector2<T>& y) {
    return Eigen::Vector2<T>(y[0] * y[1], rate * t * y[0]);
  }));
  const sundials::Context context;
  Vector2d y(2, 5), along(1, 10), change;
  const std::array vectors{N_VMake_Serial(2, y.data(), context), N_VMake_Serial(2, along.data(), context),
                           N_VMake_Serial(2, change.data(), context)};
  CHECK(cg::CvodeSystem::jacobian_times(vectors[1], vectors[2], 0.5, vectors[0], nullptr, system.get(), nullptr) == 0);
  CHECK(change == Vector2d(25, 1.5));
  for (N_Vector vector : vectors) N_VDestroy(vector);
}

TEST_CASE("untraced: in sums and stacks of elements") {
  const auto spring =
      cg::untraced([k = 10.0]<class T>(const Eigen::Vector2<T>& a, const Eigen::Vector2<T>& b, const T& rest) {
        const T stretch = (a - b).norm() - rest;
        return T(k / 2 * stretch * stretch);
      });
  const std::vector<std::array<int, 2>> edges{{0, 1}, {1, 2}};
  const VectorXd x{{0, 0, 2, 0, 2, 1}};
  const Eigen::Vector<double, 6> right{-10, 0, 10, 20, 0, -20};

  cg::ElementSum energy({.count = 3, .size = 2});
  energy.add<2, 2>(spring, edges, cg::per_element(std::vector{1.0, 3.0}));
  VectorXd gradient;
  Eigen::SparseMatrix<double> hessian;
  CHECK(energy.value_grad_hessian(x, gradient, hessian) == 25);
  CHECK(near(gradient, right));
  CHECK(near(std::array{hessian.coeff(4, 4), hessian.coeff(0, 2), hessian.coeff(1, 3)}, std::array{-20, -10, -5}));

  cg::ElementResiduals stack({.count = 3, .size = 2});
  stack.add<2, 2>(spring, edges, cg::per_element(std::vector{1.0, 3.0}));
  VectorXd residuals;
  Eigen::SparseMatrix<double> jacobian;
  stack.value_and_jacobian(x, residuals, jacobian);
  CHECK(near(Eigen::MatrixXd(jacobian).colwise().sum(), right));
}

TEST_CASE("untraced: Ipopt gets the pattern of code that reads no value") {
  constexpr int n = 30;
  const auto counts = [](const auto& objective, const auto& constraints) {
    const auto problem = cg::ipopt_problem(n, objective, constraints);
    const Ipopt::SmartPtr<Ipopt::IpoptApplication> ipopt = IpoptApplicationFactory();
    ipopt->Options()->SetIntegerValue("print_level", 0);
    ipopt->Options()->SetStringValue("sb", "yes");
    ipopt->Initialize("");
    problem->start.setConstant(1.5);
    CHECK(ipopt->OptimizeTNLP(problem) == Ipopt::Solve_Succeeded);
    CHECK(near(problem->solution.x, VectorXd::Ones(n), 1e-6));

    std::array<Ipopt::Index, 4> all{};
    Ipopt::TNLP::IndexStyleEnum base{};
    problem->get_nlp_info(all[0], all[1], all[2], all[3], base);
    return std::pair(all[2], all[3]);
  };
  constexpr auto traced = [](auto x) { return x.squaredNorm(); };
  const auto products = cg::untraced([]<class T>(const Eigen::VectorX<T>& x) {
    std::vector<T> all;
    for (int i = 0; i < n; i += 2) all.push_back(x[i] * x[i + 1] - 1);
    return all;
  });
  const auto branching = cg::untraced([](const auto& x) { return x[0] > 100 ? x[0] * x[5] : x.squaredNorm(); });
  CHECK(counts(traced, products) == std::pair(n, n + n / 2));
  CHECK(counts(branching, products) == std::pair(n, n * (n + 1) / 2));
  const auto distances = cg::untraced([](const auto& x) {
    return (x.array() - 1).matrix().squaredNorm() + pow((x.head(2).array() + 1).matrix().norm() - std::sqrt(8.0), 2);
  });
  CHECK(counts(distances, [](auto x) { return x[4] * x[9] - 1; }) == std::pair(2, n + 2));
}
