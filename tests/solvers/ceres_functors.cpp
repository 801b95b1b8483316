// Ceres functors as they stand. The reference is Ceres's own class on Jets.
#include <constgrad/solvers/ceres.hpp>
//
#include <ceres/ceres.h>
#include <ceres/cubic_interpolation.h>
#include <ceres/rotation.h>

#include "against_jets.hpp"
#include "gradient_problem.hpp"

using test::near, test::same_as_jets;

namespace {

struct Rotations {
  template <class T> bool operator()(const T* angles, const T* point, T* residuals) const {
    T quaternion[4], matrix[9], back[3];
    ceres::AngleAxisToQuaternion(angles, quaternion);
    ceres::QuaternionRotatePoint(quaternion, point, residuals);
    ceres::AngleAxisToRotationMatrix(angles, matrix);
    ceres::RotationMatrixToAngleAxis(matrix, back);
    ceres::AngleAxisRotatePoint(back, point, residuals + 3);
    return true;
  }
};

struct QualifiedNames {
  template <class T> bool operator()(const T* x, T* residuals) const {
    residuals[0] = ceres::cos(x[0]) * ceres::pow(x[1], 2.5) + ceres::atan2(x[0], x[1]) + ceres::abs(x[0] - 3.0);
    residuals[1] =
        ceres::BesselJ0(x[0]) + ceres::BesselJn(2, x[1]) + ceres::fmax(x[0], x[1]) + ceres::hypot(x[0], x[1]);
    return ceres::isfinite(residuals[0]);
  }
};

struct Product {
  template <class T> bool operator()(const T* a, const T* b, T* residual) const {
    residual[0] = a[0] * a[1] * b[0];
    return a[0] < 100.0;
  }
};

/// It calls an interpolator, and another cost function.
struct Outsourced {
  template <class T> bool operator()(const T* a, const T* b, T* residuals) const {
    const ceres::Grid1D<double> grid(samples.data(), 0, 5);
    ceres::CubicInterpolator<ceres::Grid1D<double>>(grid).Evaluate(a[0] + b[0], residuals);
    const T doubled[] = {2.0 * a[0], a[1] * b[0]};
    return inner(doubled, b, residuals + 1);
  }
  std::array<double, 5> samples{1, 4, 2, 8, 5};
  ceres::CostFunctionToFunctor<1, 2, 1> inner{new ceres::AutoDiffCostFunction<Product, 1, 2, 1>(new Product)};
};

struct Root {
  template <class T> bool operator()(const T* x, T* residual) const {
    residual[0] = sqrt(x[0]) + x[1];
    return true;
  }
};

struct Kinked {
  template <class T> bool operator()(const T* x, T* residuals) const {
    using std::max, std::min;
    residuals[0] = ceres::abs(x[0]) + 3.0 * ceres::abs(-x[1]);
    residuals[1] = ceres::fmax(x[0], x[1]) + 3.0 * ceres::fmax(x[0], 0.0) + 9.0 * ceres::fmax(0.0, x[1]);
    residuals[2] = ceres::fmin(x[0], x[1]) + ceres::fdim(x[0], x[1]);
    residuals[3] = max(x[0], x[1]) + 3.0 * min(x[0], x[1]);
    residuals[4] = ceres::copysign(x[0], x[1] - 1.0);
    residuals[5] = ceres::pow(x[0] - 2.0, x[1] + 2.0);
    return true;
  }
};

/// It adds to its first residual, and never writes its second.
struct Forgetful {
  template <class T> bool operator()(const T* const* blocks, T* residuals) const { return (*this)(*blocks, residuals); }
  template <class T> bool operator()(const T* x, T* residuals) const {
    residuals[0] += 3.0 * x[0];
    return true;
  }
};

/// Neighbours' products, along blocks of any sizes.
struct Chain {
  template <class T> bool operator()(const T* const* blocks, T* residuals) const {
    ++*runs;
    for (int k = 0; k + 1 < size; ++k) residuals[k] = blocks[0][k] * blocks[0][k + 1] * blocks[1][k % 2];
    return true;
  }
  template <class T> bool operator()(const T* wide, const T* narrow, T* residuals) const {
    const T* const blocks[] = {wide, narrow};
    return (*this)(blocks, residuals);
  }
  int size;
  std::shared_ptr<int> runs = std::make_shared<int>();
};

struct Rosenbrock {
  template <class T> bool operator()(const T* x, T* cost) const {
    *cost = (1.0 - x[0]) * (1.0 - x[0]) + 100.0 * (x[1] - x[0] * x[0]) * (x[1] - x[0] * x[0]);
    return true;
  }
};

}  // namespace

TEST_CASE("ceres functors: rotation.h, also at no rotation") {
  CHECK(same_as_jets<Rotations, 6, 3, 3>({0.3, -0.5, 0.2, 1, 2, 3}));
  CHECK(same_as_jets<Rotations, 6, 3, 3>({0, 0, 0, 1, 2, 3}));
}

TEST_CASE("ceres functors: qualified names, on duals and on Vars") {
  CHECK(same_as_jets<QualifiedNames, 2, 2>({0.4, 1.3}));

  const ceres::AutoDiffCostFunction<QualifiedNames, 2, 2> jets(new QualifiedNames);
  cg::GradientTape tape;
  const std::vector x{tape.watch(0.4), tape.watch(1.3)};
  std::vector<cg::Var<double>> y(2);
  CHECK(QualifiedNames{}(x.data(), y.data()));
  CHECK(near(tape.jacobian(y, x), test::evaluate(jets, {0.4, 1.3}).value().tail(4)));
}

TEST_CASE("ceres functors: an interpolator and CostFunctionToFunctor") {
  CHECK(same_as_jets<Outsourced, 2, 2, 1>({0.7, -2, 1.5}));
}

TEST_CASE("ceres functors: failure, null Jacobians, and a zero tangent at an infinite partial") {
  const cg::AutoDiffCostFunction<Product, 1, 2, 1> cost;
  CHECK(!test::evaluate(cost, {200, 3, 5}));
  CHECK(near(test::evaluate(cost, {2, 3, 5}, {false, true}).value(), std::array{30, 0, 0, 6}));
  CHECK(near(test::evaluate(cost, {2, 3, 5}, {false, false}).value(), std::array{30, 0, 0, 0}));
  CHECK(near(test::evaluate(cg::AutoDiffCostFunction<Root, 1, 2>(), {0, 3}).value(), std::array{3.0, test::inf, 1.0}));
}

TEST_CASE("ceres functors: kinks and ties have the slopes of Jets, and only there") {
  CHECK(same_as_jets<Kinked, 6, 2>({0, 0}, test::equal_nan));
  CHECK(abs(cg::Dual<double, 2>(0.0, 0)).v[0] == 0);
}

TEST_CASE("ceres functors: residuals start as they do in Ceres") {
  CHECK(same_as_jets<Forgetful, 2, 1>({2}));

  cg::DynamicAutoDiffCostFunction<Forgetful> dynamic;
  dynamic.AddParameterBlock(1);
  dynamic.SetNumResiduals(2);
  CHECK(near(test::evaluate(dynamic, {2}).value(), std::array{6, 0, 3, 0}));
}

TEST_CASE("ceres functors: run-time sizes, and constant blocks cost no runs") {
  const std::vector<double> x = test::randomised(std::vector<double>(72));
  const Chain chain{70};
  ceres::DynamicAutoDiffCostFunction<Chain> jets(new Chain(chain));
  cg::DynamicAutoDiffCostFunction<Chain> dynamic(chain);
  for (ceres::DynamicCostFunction* cost : std::array<ceres::DynamicCostFunction*, 2>{&jets, &dynamic}) {
    cost->AddParameterBlock(70);
    cost->AddParameterBlock(2);
    cost->SetNumResiduals(69);
  }
  const cg::AutoDiffCostFunction<Chain, ceres::DYNAMIC, 70, 2> sized(new Chain(chain), 69);

  for (const ceres::CostFunction* cost : std::array<const ceres::CostFunction*, 2>{&dynamic, &sized}) {
    CHECK(near(test::evaluate(*cost, x).value(), test::evaluate(jets, x).value()));
    const Eigen::VectorXd right = test::evaluate(jets, x, {false, true}).value();
    *chain.runs = 0;
    CHECK(near(test::evaluate(*cost, x, {false, true}).value(), right));
    CHECK(*chain.runs == 1);
  }
}

TEST_CASE("ceres functors: ownership") {
  Chain kept{2};
  const std::weak_ptr<int> owned = [] {
    const cg::AutoDiffCostFunction<Chain, 1, 2, 2> cost(new Chain{2});
    return std::weak_ptr(cost.functor().runs);
  }();
  CHECK(owned.expired());
  CHECK(&cg::AutoDiffCostFunction<Chain, 1, 2, 2>(&kept, ceres::DO_NOT_TAKE_OWNERSHIP).functor() == &kept);
  CHECK(kept.runs.use_count() == 1);
}

TEST_CASE("ceres functors: a gradient problem is solved") {
  const ceres::GradientProblem problem =
      test::gradient_problem(std::make_unique<cg::AutoDiffFirstOrderFunction<Rosenbrock, 2>>(new Rosenbrock));
  std::array x{-1.2, 1.0};
  ceres::GradientProblemSolver::Summary summary;
  ceres::Solve(ceres::GradientProblemSolver::Options{}, problem, x.data(), &summary);
  CHECK(near(x, std::array{1, 1}, 1e-5));
}
