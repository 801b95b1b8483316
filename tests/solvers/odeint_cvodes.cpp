// The derivatives of odeint against the forward sensitivities of CVODES, whose equations are written by hand.
#include <cvodes/cvodes.h>
#include <cvodes/cvodes_diag.h>
#include <nvector/nvector_serial.h>
#include <constgrad/ode.hpp>

#include <sundials/sundials_context.hpp>

#include "support/check.hpp"

using Eigen::Matrix2d, Eigen::Vector2d, Eigen::Vector4d, Eigen::VectorXd;
using Slopes = Eigen::Matrix<double, 2, 4>;

namespace {

constexpr double end_time = 10;
const Vector4d rates(1.5, 1, 3, 1.2);
const Vector2d start(1, 2);

// Lotka and Volterra's prey and predators.
constexpr auto populations = [](auto p, auto y0) {
  const auto slope = [&](auto /*t*/, auto y) {
    return cg::vector(y[0] * (p[0] - p[1] * y[1]), y[1] * (p[3] * y[0] - p[2]));
  };
  return cg::odeint<cg::Tolerance{.relative = 1e-10, .absolute = 1e-12}>(slope, y0, cg::vector(0, end_time))
      .row(1)
      .transpose();
};

Eigen::Map<Vector2d> entries(N_Vector v) { return Eigen::Map<Vector2d>(N_VGetArrayPointer(v)); }

int slope_by_hand(double /*t*/, N_Vector state, N_Vector out, void* /*data*/) {
  const Vector2d y = entries(state);
  entries(out) << y[0] * (rates[0] - rates[1] * y[1]), y[1] * (rates[3] * y[0] - rates[2]);
  return 0;
}

int sensitivities_by_hand(int count, double /*t*/, N_Vector state, N_Vector /*slope*/, N_Vector* columns, N_Vector* out,
                          void* /*data*/, N_Vector /*spare*/, N_Vector /*other_spare*/) {
  const Vector2d y = entries(state);
  const Matrix2d in_state{{rates[0] - rates[1] * y[1], -rates[1] * y[0]},
                          {rates[3] * y[1], rates[3] * y[0] - rates[2]}};
  const Slopes in_rates{{y[0], -y[0] * y[1], 0, 0}, {0, 0, -y[1], y[0] * y[1]}};
  for (int k = 0; k < count; ++k) entries(out[k]) = in_state * entries(columns[k]) + in_rates.col(k);
  return 0;
}

std::pair<Vector2d, Slopes> from_cvodes() {
  sundials::Context context;
  N_Vector y = N_VNew_Serial(2, context);
  entries(y) = start;
  N_Vector* columns = N_VCloneVectorArray(4, y);
  for (int k = 0; k < 4; ++k) entries(columns[k]).setZero();
  void* solver = CVodeCreate(CV_ADAMS, context);
  std::array<double, 4> tolerances{1e-14, 1e-14, 1e-14, 1e-14};
  double reached = 0;
  const bool has_failed = CVodeInit(solver, slope_by_hand, 0, y) != 0 || CVodeSStolerances(solver, 1e-13, 1e-14) != 0 ||
                          CVodeSetMaxNumSteps(solver, 100'000) != 0 ||
                          CVodeSensInit(solver, 4, CV_SIMULTANEOUS, sensitivities_by_hand, columns) != 0 ||
                          CVodeSensSStolerances(solver, 1e-13, tolerances.data()) != 0 ||
                          CVodeSetSensErrCon(solver, 1) != 0 || CVDiag(solver) != 0 ||
                          CVode(solver, end_time, y, &reached, CV_NORMAL) != 0 ||
                          CVodeGetSens(solver, &reached, columns) != 0;
  CHECK_FALSE(has_failed);

  std::pair<Vector2d, Slopes> found{entries(y), {}};
  for (int k = 0; k < 4; ++k) found.second.col(k) = entries(columns[k]);
  CVodeFree(&solver);
  N_VDestroyVectorArray(columns, 4);
  N_VDestroy(y);
  return found;
}

}  // namespace

TEST_CASE("odeint: each way to a derivative agrees with CVODES") {
  const auto [last, slopes] = from_cvodes();
  CHECK(test::near(cg::value_and_jacobian(populations)(rates, start), std::tuple(last, slopes), 1e-8));
  const Vector2d weights(1, -2);
  CHECK(test::near(cg::vjp(populations)(weights, VectorXd(rates), start), slopes.transpose() * weights, 1e-8));
  CHECK(test::near(cg::jvp(populations)(VectorXd(rates), VectorXd(rates), start), slopes * rates, 1e-8));
}
