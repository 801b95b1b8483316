// Usage: nist DIRECTORY
// Solves the 27 nonlinear regression problems of NIST's Statistical Reference Datasets, whose .dat files are in the
// directory, from both starting points. Ceres runs each twice with the same settings: on our derivatives, and on its
// own.
#include <ceres/autodiff_cost_function.h>
#include <ceres/problem.h>
#include <ceres/solver.h>
#include <ceres/version.h>
#if CERES_VERSION_MAJOR == 2 && CERES_VERSION_MINOR <= 2
#include <glog/logging.h>
#else
#include <absl/log/globals.h>
#endif

#include <Eigen/Cholesky>
#include <constgrad/solvers/ceres.hpp>
#include <cstdio>
#include <numbers>

#include "nist_file.hpp"

namespace cg = constgrad;

// Each model is the formula in its file. It serves handles, Jets and doubles alike.
namespace model {
using std::atan, std::cos, std::exp, std::pow, std::sin, std::numbers::pi;

constexpr auto bennett = [](auto b, auto x) { return b[0] * pow(b[1] + x, -1.0 / b[2]); };
constexpr auto saturation = [](auto b, auto x) { return b[0] * (1.0 - exp(-b[1] * x)); };
constexpr auto chwirut = [](auto b, auto x) { return exp(-b[0] * x) / (b[1] + b[2] * x); };
constexpr auto power = [](auto b, auto x) { return b[0] * pow(x, b[1]); };
constexpr auto enso = [](auto b, auto x) {
  const auto wave = [&](auto period, auto c, auto s) {
    return c * cos(2 * pi * x / period) + s * sin(2 * pi * x / period);
  };
  return b[0] + wave(12.0, b[1], b[2]) + wave(b[3], b[4], b[5]) + wave(b[6], b[7], b[8]);
};
constexpr auto eckerle = [](auto b, auto x) { return b[0] / b[1] * exp(-0.5 * pow((x - b[2]) / b[1], 2.0)); };
constexpr auto gauss = [](auto b, auto x) {
  const auto peak = [&](int k) { return b[k] * exp(-pow(x - b[k + 1], 2.0) / pow(b[k + 2], 2.0)); };
  return b[0] * exp(-b[1] * x) + peak(2) + peak(5);
};
constexpr auto cubics = [](auto b, auto x) {
  return (b[0] + b[1] * x + b[2] * x * x + b[3] * x * x * x) / (1.0 + b[4] * x + b[5] * x * x + b[6] * x * x * x);
};
constexpr auto quadratics = [](auto b, auto x) {
  return (b[0] + b[1] * x + b[2] * x * x) / (1.0 + b[3] * x + b[4] * x * x);
};
constexpr auto lanczos = [](auto b, auto x) {
  return b[0] * exp(-b[1] * x) + b[2] * exp(-b[3] * x) + b[4] * exp(-b[5] * x);
};
constexpr auto mgh09 = [](auto b, auto x) { return b[0] * (x * x + x * b[1]) / (x * x + x * b[2] + b[3]); };
constexpr auto mgh10 = [](auto b, auto x) { return b[0] * exp(b[1] / (x + b[2])); };
constexpr auto mgh17 = [](auto b, auto x) { return b[0] + b[1] * exp(-x * b[3]) + b[2] * exp(-x * b[4]); };
constexpr auto misra_b = [](auto b, auto x) { return b[0] * (1.0 - pow(1.0 + b[1] * x / 2.0, -2.0)); };
constexpr auto misra_c = [](auto b, auto x) { return b[0] * (1.0 - pow(1.0 + 2.0 * b[1] * x, -0.5)); };
constexpr auto misra_d = [](auto b, auto x) { return b[0] * b[1] * x / (1.0 + b[1] * x); };
constexpr auto nelson = [](auto b, auto time, auto heat) { return b[0] - b[1] * time * exp(-b[2] * heat); };
constexpr auto rat42 = [](auto b, auto x) { return b[0] / (1.0 + exp(b[1] - b[2] * x)); };
constexpr auto rat43 = [](auto b, auto x) { return b[0] / pow(1.0 + exp(b[1] - b[2] * x), 1.0 / b[3]); };
constexpr auto roszman = [](auto b, auto x) { return b[0] - b[1] * x - atan(b[2] / (x - b[3])) / pi; };
}  // namespace model

template <class Model> constexpr int predictors = std::is_invocable_v<Model, const double*, double> ? 1 : 2;

/// `row` is the response, and then the predictors.
template <class Model> struct Residual {
  constexpr auto operator()(auto b, auto row) const {
    if constexpr (predictors<Model> == 1) {
      return Model{}(b, row[1]) - row[0];
    } else {
      return Model{}(b, row[1], row[2]) - row[0];
    }
  }
};

template <class Model> struct OnJets {
  template <class T> bool operator()(const T* b, T* residual) const {
    return *residual = Residual<Model>{}(b, std::array{T(row[0]), T(row[1]), T(row[2])}), true;
  }
  Eigen::Vector3d row;
};

using MakeCost = ceres::CostFunction* (*)(const Eigen::Vector3d& row);

struct Problem {
  const char* name;
  std::size_t parameters, predictors;
  MakeCost ours, theirs;
  bool fits_logarithm;
};

template <int N, class Model> Problem problem(const char* name, Model /*model*/, bool fits_logarithm = false) {
  const MakeCost ours = [](const Eigen::Vector3d& row) -> ceres::CostFunction* {
    return cg::ceres_cost<N>(Residual<Model>{}, row).release();
  };
  const MakeCost theirs = [](const Eigen::Vector3d& row) -> ceres::CostFunction* {
    return new ceres::AutoDiffCostFunction<OnJets<Model>, 1, N>(new OnJets<Model>{row});
  };
  return {name, N, predictors<Model>, ours, theirs, fits_logarithm};
}

std::vector<Problem> all_problems() {
  using namespace model;
  return {problem<2>("Misra1a", saturation), problem<3>("Chwirut2", chwirut),    problem<3>("Chwirut1", chwirut),
          problem<6>("Lanczos3", lanczos),   problem<8>("Gauss1", gauss),        problem<8>("Gauss2", gauss),
          problem<2>("DanWood", power),      problem<2>("Misra1b", misra_b),     problem<5>("Kirby2", quadratics),
          problem<7>("Hahn1", cubics),       problem<3>("Nelson", nelson, true), problem<5>("MGH17", mgh17),
          problem<6>("Lanczos1", lanczos),   problem<6>("Lanczos2", lanczos),    problem<8>("Gauss3", gauss),
          problem<2>("Misra1c", misra_c),    problem<2>("Misra1d", misra_d),     problem<4>("Roszman1", roszman),
          problem<9>("ENSO", enso),          problem<4>("MGH09", mgh09),         problem<7>("Thurber", cubics),
          problem<2>("BoxBOD", saturation),  problem<3>("Rat42", rat42),         problem<3>("MGH10", mgh10),
          problem<3>("Eckerle4", eckerle),   problem<4>("Rat43", rat43),         problem<3>("Bennett5", bennett)};
}

/// The digits of the worst parameter that agree with its certified value, which has 11.
double digits(const std::vector<double>& b, const NistFile& file) {
  double error = 1e-11;
  for (std::size_t k = 0; k < b.size(); ++k)
    error = std::isfinite(b[k]) ? std::max(error, std::abs(b[k] / file.certified[k] - 1)) : 1;
  return std::log10(1 / std::min(error, 1.0));
}

struct Digits {
  double stopped, polished;
};

// Ceres takes a step only if the cost falls. Near a minimum the cost is flat to rounding error while the parameters are
// right to as few as half their digits, so where it stops from there on is chance. Gauss-Newton steps that are always
// taken go on to where J^T r = 0, which only the residuals and their derivatives decide.
Digits solve(const NistFile& file, std::vector<double> b, MakeCost make_cost) {
  ceres::Problem fit;
  std::vector<const ceres::CostFunction*> costs;
  for (const Eigen::Vector3d& row : file.observations) {
    ceres::CostFunction* const cost = make_cost(row);
    fit.AddResidualBlock(cost, nullptr, b.data()), costs.push_back(cost);
  }
  ceres::Solver::Options options;
  options.linear_solver_type = ceres::DENSE_QR;
  options.logging_type = ceres::SILENT;
  options.max_num_iterations = 10'000;
  options.function_tolerance = options.gradient_tolerance = options.parameter_tolerance =
      std::numeric_limits<double>::epsilon();
  ceres::Solver::Summary summary;
  ceres::Solve(options, &fit, &summary);
  const double stopped = digits(b, file);

  Eigen::VectorXd residuals(costs.size());
  Eigen::MatrixXd slopes(b.size(), costs.size());
  for (int step = 0; step < 50; ++step) {
    for (Eigen::Index k = 0; const ceres::CostFunction* cost : costs) {
      double *const parameters = b.data(), *column = &slopes(0, k);
      if (!cost->Evaluate(&parameters, &residuals[k++], &column)) return {stopped, 0};
    }
    // The normal equations serve, as an inexact step changes only how fast this converges.
    const Eigen::MatrixXd normal = slopes.lazyProduct(slopes.transpose());
    Eigen::VectorXd::Map(b.data(), slopes.rows()) -= normal.ldlt().solve(slopes.lazyProduct(residuals));
  }
  return {stopped, digits(b, file)};
}

NistFile read(const std::filesystem::path& directory, const Problem& p) {
  NistFile file(directory / (std::string(p.name) + ".dat"), p.parameters, p.predictors);
  if (p.fits_logarithm)
    for (Eigen::Vector3d& row : file.observations) row[0] = std::log(row[0]);
  // The copy that comes with Ceres has b1 + 1 here, for another branch of arctan. Only b1 gives the file's sum of
  // squares.
  if (p.name == std::string_view("Roszman1") && file.certified[0] > 1) file.certified[0] -= 1;
  return file;
}

/// Counts of digits are equal if they agree to the one decimal that is printed.
struct Tally {
  void add(double ours, double theirs) {
    ++(std::abs(ours - theirs) < 0.05 ? equal : ours > theirs ? better : worse);
    our_total += ours, their_total += theirs;
    std::printf("  %6.1f %5.1f", ours, theirs);
  }
  void print(const char* name) const {
    const int runs = better + equal + worse;
    std::printf("%s: more digits in %d runs, as many in %d, fewer in %d. Means: ours %.2f, Ceres's %.2f\n", name,
                better, equal, worse, our_total / runs, their_total / runs);
  }
  int better = 0, equal = 0, worse = 0;
  double our_total = 0, their_total = 0;
};

// Ceres prints a page for each trial step at which a Jet overflows. After version 2.2 it logs through Abseil.
void hide_warnings() {
#if CERES_VERSION_MAJOR == 2 && CERES_VERSION_MINOR <= 2
  FLAGS_minloglevel = google::GLOG_ERROR;
#else
  absl::SetMinLogLevel(absl::LogSeverityAtLeast::kError);
#endif
}

int main(int argc, char** argv) try {
  if (argc != 2) return std::fputs("usage: nist DIRECTORY, which holds NIST's .dat files\n", stderr), 2;
  hide_warnings();
  const std::vector<Problem> problems = all_problems();
  std::vector<NistFile> files;
  for (const Problem& p : problems) files.push_back(read(argv[1], p));

  std::puts(
      "           start 1                     start 2\n"
      "           stopped       polished      stopped       polished\n"
      "             ours Ceres    ours Ceres    ours Ceres    ours Ceres");
  Tally stopped, polished;
  for (std::size_t k = 0; k < problems.size(); ++k) {
    std::printf("%-9s", problems[k].name);
    for (const std::vector<double>& start : files[k].starts) {
      const Digits ours = solve(files[k], start, problems[k].ours), theirs = solve(files[k], start, problems[k].theirs);
      stopped.add(ours.stopped, theirs.stopped), polished.add(ours.polished, theirs.polished);
    }
    std::puts("");
  }
  stopped.print("stopped"), polished.print("polished");
  return polished.worse == 0 ? 0 : 1;
} catch (const std::exception& error) {
  return std::fprintf(stderr, "nist: %s\n", error.what()), 2;
}
