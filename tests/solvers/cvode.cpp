#include <cvode/cvode.h>
#include <nvector/nvector_serial.h>
#include <sunlinsol/sunlinsol_dense.h>
#include <sunlinsol/sunlinsol_spgmr.h>
#include <sunmatrix/sunmatrix_band.h>
#include <constgrad/constgrad.hpp>

#include <constgrad/solvers/cvode.hpp>
#include <sundials/sundials_context.hpp>

#include "support.hpp"

using cg::CvodeSystem;
using Eigen::Matrix3d, Eigen::Vector3d;
using test::near;

namespace {
constexpr auto robertson = [](auto /*t*/, auto y, auto k) {
  const auto slow = k[0] * y[0] - k[2] * y[1] * y[2], fast = k[1] * y[1] * y[1];
  return cg::vector(-slow, slow - fast, fast);
};
const Vector3d rates(0.04, 3e7, 1e4);

Eigen::Map<Vector3d> entries(N_Vector v) { return Eigen::Map<Vector3d>(N_VGetArrayPointer(v)); }

Matrix3d by_hand(const Vector3d& y) {
  return Matrix3d{{-0.04, 1e4 * y[2], 1e4 * y[1]}, {0.04, -1e4 * y[2] - 6e7 * y[1], -1e4 * y[1]}, {0, 6e7 * y[1], 0}};
}
int rhs_by_hand(double /*t*/, N_Vector state, N_Vector out, void* /*data*/) {
  const Vector3d y = entries(state);
  const double first = -0.04 * y[0] + 1e4 * y[1] * y[2], last = 3e7 * y[1] * y[1];
  return entries(out) = Vector3d(first, -first - last, last), 0;
}

struct Cvode {
  explicit Cvode(const Vector3d& start) { entries(y) = start; }
  Cvode(const Cvode&) = delete;
  ~Cvode() { CVodeFree(&memory), SUNLinSolFree(linear), SUNMatDestroy(matrix), N_VDestroy(y), N_VDestroy(other); }

  /// With a dense matrix if `jacobian` is given, and else with GMRES.
  int run(double end, void* data, CVRhsFn rhs, CVLsJacFn jacobian, CVLsJacTimesVecFn times = nullptr) {
    linear = jacobian != nullptr ? SUNLinSol_Dense(y, matrix, context) : SUNLinSol_SPGMR(y, SUN_PREC_NONE, 3, context);
    CVodeInit(memory, rhs, 0, y), CVodeSetUserData(memory, data);
    CVodeSStolerances(memory, 1e-9, 1e-14), CVodeSetMaxNumSteps(memory, 100'000);
    CVodeSetLinearSolver(memory, linear, jacobian != nullptr ? matrix : nullptr);
    jacobian != nullptr ? CVodeSetJacFn(memory, jacobian) : CVodeSetJacTimes(memory, nullptr, times);
    double reached = 0;
    return CVode(memory, end, y, &reached, CV_NORMAL);
  }

  sundials::Context context;
  N_Vector y = N_VNew_Serial(3, context), other = N_VClone(y);
  SUNMatrix matrix = SUNDenseMatrix(3, 3, context);
  SUNLinearSolver linear = nullptr;
  void* memory = CVodeCreate(CV_BDF, context);
};
}  // namespace

TEST_CASE("cvode: Robertson's system agrees with a run on the analytic Jacobian") {
  const auto system =
      GENERATE(true, false) ? cg::cvode_system<3>(robertson, rates) : cg::cvode_system(robertson, rates);
  Cvode right({1, 0, 0}), dense({1, 0, 0}), krylov({1, 0, 0});
  const auto analytic = [](double, N_Vector y, N_Vector, SUNMatrix matrix, void*, N_Vector, N_Vector, N_Vector) {
    return Matrix3d::Map(SUNDenseMatrix_Data(matrix)) = by_hand(entries(y)), 0;
  };
  REQUIRE(right.run(40, nullptr, rhs_by_hand, analytic) == CV_SUCCESS);
  REQUIRE(dense.run(40, system.get(), CvodeSystem::rhs, CvodeSystem::jacobian) == CV_SUCCESS);
  REQUIRE(krylov.run(40, system.get(), CvodeSystem::rhs, nullptr, CvodeSystem::jacobian_times) == CV_SUCCESS);
  CHECK(test::near_relative(entries(dense.y), entries(right.y), 1e-7));
  CHECK(test::near_relative(entries(krylov.y), entries(right.y), 1e-6));

  // An implicit method converges on a wrong Jacobian too, so the entries are checked themselves.
  const Matrix3d slopes = by_hand(entries(right.y));
  CHECK(CvodeSystem::jacobian(0, right.y, nullptr, right.matrix, system.get(), nullptr, nullptr, nullptr) == 0);
  CHECK(near(Matrix3d::Map(SUNDenseMatrix_Data(right.matrix)), slopes));
  entries(dense.y) << 1, -2, 3;
  CHECK(CvodeSystem::jacobian_times(dense.y, dense.other, 0, right.y, nullptr, system.get(), nullptr) == 0);
  CHECK(near(entries(dense.other), slopes * Vector3d(1, -2, 3)));
  CHECK(system->failure().empty());
}

TEST_CASE("cvode: NaN is recoverable, and an exception or a misfit is not") {
  static constexpr auto drain = [](auto t, auto y) { return -cg::sqrt(y) * test::touchy(1 - t); };
  const auto system = cg::cvode_system(drain);
  Cvode cvode({1, -1, 4});
  CHECK(CvodeSystem::rhs(0, cvode.y, cvode.other, system.get()) == 1);
  CHECK(system->failure() == "constgrad: the right-hand side is not finite, at entry 1");
  CHECK(CvodeSystem::rhs(0, cvode.y, cvode.other, nullptr) == -1);

  SUNMatrix band = SUNBandMatrix(3, 1, 1, cvode.context);
  CHECK(CvodeSystem::jacobian(0, cvode.y, nullptr, band, system.get(), nullptr, nullptr, nullptr) == -1);
  CHECK_THAT(system->failure(), ContainsSubstring("SUNDenseMatrix"));
  SUNMatDestroy(band);

  entries(cvode.y) << 1, 2, 4;
  CHECK(cvode.run(2, system.get(), CvodeSystem::rhs, CvodeSystem::jacobian) == CV_RHSFUNC_FAIL);
  CHECK(system->failure() == "touchy: negative");

  const auto single = cg::cvode_system<1>(drain);
  CHECK(CvodeSystem::rhs(0, cvode.y, cvode.other, single.get()) == -1);
  CHECK_THAT(single->failure(), ContainsSubstring("state has 3 entries, not 1"));
}
