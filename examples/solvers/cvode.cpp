// Integrates Robertson's stiff chemical kinetics with CVODE, over eleven decades of time.
#include <cvode/cvode.h>
#include <nvector/nvector_serial.h>
#include <sunlinsol/sunlinsol_dense.h>

#include <constgrad/solvers/cvode.hpp>
#include <cstdio>
#include <sundials/sundials_context.hpp>

namespace cg = constgrad;

constexpr auto kinetics = [](auto /*t*/, auto y, auto k) {
  const auto slow = k[0] * y[0] - k[2] * y[1] * y[2], fast = k[1] * y[1] * y[1];
  return cg::vector(-slow, slow - fast, fast);
};

int main() {
  const auto system = cg::cvode_system<3>(kinetics, Eigen::Vector3d(0.04, 3e7, 1e4));

  sundials::Context context;
  double y[] = {1, 0, 0}, t = 0;
  N_Vector state = N_VMake_Serial(3, y, context);
  SUNMatrix matrix = SUNDenseMatrix(3, 3, context);
  SUNLinearSolver linear = SUNLinSol_Dense(state, matrix, context);
  void* cvode = CVodeCreate(CV_BDF, context);
  CVodeInit(cvode, cg::CvodeSystem::rhs, t, state);
  CVodeSetUserData(cvode, system.get());
  CVodeSStolerances(cvode, 1e-8, 1e-14);
  CVodeSetLinearSolver(cvode, linear, matrix);
  CVodeSetJacFn(cvode, cg::CvodeSystem::jacobian);

  int status = CV_SUCCESS;
  for (double end = 0.4; end < 1e11 && status == CV_SUCCESS; end *= 10) {
    status = CVode(cvode, end, state, &t, CV_NORMAL);
    std::printf("t %7.1e  y %.6e %.6e %.6e\n", t, y[0], y[1], y[2]);
  }
  CVodeFree(&cvode), SUNLinSolFree(linear), SUNMatDestroy(matrix), N_VDestroy(state);
  if (status != CV_SUCCESS) return std::fprintf(stderr, "CVODE failed. %s\n", system->failure().c_str()), 1;
  return std::abs(y[2] - 1) < 1e-6 ? 0 : 1;
}
