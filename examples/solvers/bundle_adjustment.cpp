// A generated bundle adjustment, solved by Ceres twice: with cg::ceres_cost, and with AutoDiffCostFunction.
// It fails unless both reach the same cost in the same number of iterations.
#include <ceres/autodiff_cost_function.h>
#include <ceres/problem.h>
#include <ceres/rotation.h>
#include <ceres/solver.h>

#include <algorithm>
#include <chrono>
#include <constgrad/ops/linalg/rotation.hpp>
#include <constgrad/solvers/ceres.hpp>
#include <cstdio>
#include <random>

namespace cg = constgrad;

// A camera is an angle-axis rotation, a translation, the focal length, and two terms of radial distortion.
constexpr auto reprojection = [](auto camera, auto point, auto observed) {
  const auto p = cg::angle_axis_rotate(cg::head<3>(camera), point) + cg::segment<3>(camera, 3);
  const auto image = -cg::head<2>(p) / p[2];
  const auto r2 = image.squaredNorm();
  return camera[6] * (1 + r2 * (camera[7] + camera[8] * r2)) * image - observed;
};

struct Reprojection {
  // Jets are fast only if all of their operators are inlined.
  template <class T> [[gnu::flatten]] bool operator()(const T* camera, const T* point, T* residuals) const {
    T p[3];
    ceres::AngleAxisRotatePoint(camera, point, p);
    const T depth = -(p[2] + camera[5]), x = (p[0] + camera[3]) / depth, y = (p[1] + camera[4]) / depth;
    const T r2 = x * x + y * y, scale = camera[6] * (1.0 + r2 * (camera[7] + camera[8] * r2));
    residuals[0] = scale * x - observed.x();
    residuals[1] = scale * y - observed.y();
    return true;
  }
  Eigen::Vector2d observed;
};

struct Scene {
  struct Observation {
    int camera, point;
    Eigen::Vector2d pixel;
  };
  Eigen::MatrixXd cameras{9, 20}, points{3, 5000};
  std::vector<Observation> observations;
};

/// Each point is seen by six cameras, with half a pixel of noise. The cameras and points are then disturbed.
Scene generate() {
  std::mt19937 engine(1);
  const auto noise = [&](double size) { return std::normal_distribution(0.0, size)(engine); };
  Scene scene;
  for (auto camera : scene.cameras.colwise())
    camera << noise(0.4), noise(0.4), noise(0.4), noise(0.5), noise(0.5), noise(0.5) - 8, 500 + noise(20), 0.1, -0.02;
  for (double& x : scene.points.reshaped()) x = noise(1);
  for (int point = 0; point < scene.points.cols(); ++point) {
    for (int k = 0; k < 6; ++k) {
      const int camera = (point + 3 * k) % static_cast<int>(scene.cameras.cols());
      Eigen::Vector2d pixel;
      Reprojection{{noise(0.5), noise(0.5)}}(&scene.cameras(0, camera), &scene.points(0, point), pixel.data());
      scene.observations.push_back({camera, point, pixel});
    }
  }
  for (double& x : scene.cameras.topRows(6).reshaped()) x += noise(0.03);
  for (double& x : scene.points.reshaped()) x += noise(0.1);
  return scene;
}

struct Run {
  ceres::Solver::Summary summary;
  double in_ceres = 0, alone = 0;  ///< seconds for each observation's residuals and Jacobians
};

double seconds_to_evaluate(const Scene& scene, const std::vector<const ceres::CostFunction*>& costs) {
  double residuals[2], by_camera[18], by_point[6], *jacobians[] = {by_camera, by_point};
  const auto start = std::chrono::steady_clock::now();
  for (std::size_t k = 0; const auto& [camera, point, pixel] : scene.observations) {
    const double* const blocks[] = {&scene.cameras(0, camera), &scene.points(0, point)};
    costs[k++]->Evaluate(blocks, residuals, jacobians);
  }
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

Run solve(Scene scene, ceres::CostFunction* (*make_cost)(const Eigen::Vector2d&)) {
  ceres::Problem problem;
  std::vector<const ceres::CostFunction*> costs;
  for (const auto& [camera, point, pixel] : scene.observations) {
    ceres::CostFunction* const cost = make_cost(pixel);
    problem.AddResidualBlock(cost, nullptr, &scene.cameras(0, camera), &scene.points(0, point));
    costs.push_back(cost);
  }
  // Two fixed cameras pin the scene's position and scale.
  problem.SetParameterBlockConstant(&scene.cameras(0, 0));
  problem.SetParameterBlockConstant(&scene.cameras(0, 1));
  ceres::Solver::Options options;
  options.linear_solver_type = ceres::DENSE_SCHUR;
  options.logging_type = ceres::SILENT;
  Run run;
  ceres::Solve(options, &problem, &run.summary);
  const auto count = static_cast<double>(costs.size());
  run.in_ceres = run.summary.jacobian_evaluation_time_in_seconds / run.summary.num_jacobian_evaluations / count;
  run.alone = seconds_to_evaluate(scene, costs) / count;
  return run;
}

double median(std::vector<Run> runs, double Run::* time) {
  std::ranges::sort(runs, {}, time);
  return runs[runs.size() / 2].*time;
}

int main() {
  const Scene scene = generate();
  std::printf("%td cameras, %td points, %zu observations\n", scene.cameras.cols(), scene.points.cols(),
              scene.observations.size());
  std::vector<Run> ours, theirs;
  for (int round = 0; round < 9; ++round) {  // in turn, so that a change in the machine's load falls on both alike
    ours.push_back(solve(scene, [](const Eigen::Vector2d& pixel) -> ceres::CostFunction* {
      return cg::ceres_cost<9, 3>(reprojection, pixel).release();
    }));
    theirs.push_back(solve(scene, [](const Eigen::Vector2d& pixel) -> ceres::CostFunction* {
      return new ceres::AutoDiffCostFunction<Reprojection, 2, 9, 3>(new Reprojection{pixel});
    }));
  }

  std::printf("%-22s %10s %18s %22s %16s\n", "", "iterations", "final cost", "Jacobian in Ceres, ns", "Evaluate, ns");
  for (const auto& [name, runs] : {std::pair{"cg::ceres_cost", ours}, {"AutoDiffCostFunction", theirs}})
    std::printf("%-22s %10zu %18.9f %22.1f %16.1f\n", name, runs[0].summary.iterations.size(),
                runs[0].summary.final_cost, 1e9 * median(runs, &Run::in_ceres), 1e9 * median(runs, &Run::alone));
  std::printf("%-52s %22.2f %16.2f\n", "ratio", median(ours, &Run::in_ceres) / median(theirs, &Run::in_ceres),
              median(ours, &Run::alone) / median(theirs, &Run::alone));

  const ceres::Solver::Summary &a = ours[0].summary, &b = theirs[0].summary;
  const bool same = a.termination_type == ceres::CONVERGENCE && a.iterations.size() == b.iterations.size() &&
                    std::abs(a.final_cost - b.final_cost) <= 1e-10 * b.final_cost;
  return same ? 0 : 1;
}
