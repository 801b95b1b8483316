// Unchanged Ceres functors through cg::AutoDiffCostFunction, against Jets.
#if __has_include(<ceres/jet.h>)
#include <constgrad/solvers/ceres.hpp>
//
#include <ceres/autodiff_cost_function.h>

#include <array>
#include <vector>

#include "compare.hpp"
#include "functors.hpp"

/// Jets at their best: the seeds are constants, and the whole functor is inlined.
template <class Functor, int Residuals, int... Sizes>
class InlinedJets final : public ceres::SizedCostFunction<Residuals, Sizes...> {
 public:
  explicit InlinedJets(const Functor& functor) : functor_(functor) {}

  [[gnu::flatten]] bool Evaluate(const double* const* parameters, double* residuals,
                                 double** jacobians) const override {
    return evaluate(std::make_index_sequence<sizeof...(Sizes)>{}, parameters, residuals, jacobians);
  }

 private:
  using Jet = ceres::Jet<double, (Sizes + ...)>;
  static constexpr int sizes[] = {Sizes...};
  template <std::size_t Block> static constexpr int first = std::accumulate(sizes, sizes + Block, 0);

  template <int First, int... K>
  static void seed(std::integer_sequence<int, K...> /*entries*/, const double* block, Jet* x) {
    ((x[First + K] = Jet(block[K], First + K)), ...);
  }

  template <int First, int Size> static void write(const Jet* y, double* jacobian) {
    if (jacobian == nullptr) return;
    for (std::ptrdiff_t row = 0; row < Residuals; ++row)
      Eigen::Map<Eigen::Vector<double, Size>>(jacobian + row * Size) = y[row].v.template segment<Size>(First);
  }

  template <std::size_t... Block>
  bool evaluate(std::index_sequence<Block...> /*blocks*/, const double* const* parameters, double* residuals,
                double** jacobians) const {
    Jet x[Jet::DIMENSION], y[Residuals];
    (seed<first<Block>>(std::make_integer_sequence<int, Sizes>{}, parameters[Block], x), ...);
    if (!functor_((x + first<Block>)..., y)) return false;
    for (int row = 0; row < Residuals; ++row) residuals[row] = y[row].a;
    (write<first<Block>, Sizes>(y, jacobians[Block]), ...);
    return true;
  }

  Functor functor_;
};

/// Evaluates at each column of `points`, as Ceres does. A column of `results` is the residuals, then each Jacobian.
[[gnu::noinline]] void evaluate_all(const ceres::CostFunction& cost, const Eigen::MatrixXd& points,
                                    Eigen::MatrixXd& results) {
  constexpr std::size_t most_blocks = 4;
  const std::vector<int>& sizes = cost.parameter_block_sizes();
  const Eigen::Index rows = cost.num_residuals();
  std::array<Eigen::Index, most_blocks> first{};
  std::exclusive_scan(sizes.begin(), sizes.end(), first.begin(), Eigen::Index{0});
  for (Eigen::Index i = 0; i < points.cols(); ++i) {
    std::array<const double*, most_blocks> blocks{};
    std::array<double*, most_blocks> jacobians{};
    for (std::size_t block = 0; block < most_blocks; ++block) {
      blocks[block] = &points(first[block], i);
      jacobians[block] = &results(rows * (1 + first[block]), i);
    }
    cost.Evaluate(blocks.data(), &results(0, i), jacobians.data());
  }
}

template <class Functor, int Residuals, int... Sizes> void compare(const std::string& name, double target) {
  constexpr int inputs = (Sizes + ...), calls = 64;
  const Functor functor;
  const cg::AutoDiffCostFunction<Functor, Residuals, Sizes...> ours(new Functor(functor));
  const Eigen::MatrixXd points = 1 + 0.4 * Eigen::ArrayXXd::Random(inputs, calls);
  Eigen::MatrixXd mine(Residuals * (1 + inputs), calls), theirs(mine.rows(), calls);
  const auto against = [&](const char* peer, double most, const ceres::CostFunction& cost) {
    bench::compare(
        {name + ", " + std::to_string(Residuals) + " x " + std::to_string(inputs), peer, most},
        [&] { evaluate_all(ours, points, mine); }, [&] { evaluate_all(cost, points, theirs); },
        [&] { return bench::agree(mine, theirs); });
  };
  against("inlined Jets", target, InlinedJets<Functor, Residuals, Sizes...>(functor));
  against("ceres::AutoDiffCostFunction", bench::no_target,
          ceres::AutoDiffCostFunction<Functor, Residuals, Sizes...>(new Functor(functor)));
}

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
#ifdef __clang__
  constexpr double target = 0.65;
#else
  constexpr double target = 0.35;
#endif
  compare<Reprojection, 2, 9, 3>("Ceres functor: reprojection", target);
  compare<RelativePose, 6, 3, 4, 3, 4>("Ceres functor: relative pose", target);
  compare<Saturation, 1, 1>("Ceres functor: saturation", 1);
  compare<Growth, 1, 1, 1>("Ceres functor: growth", 1);
  compare<Circle, 1, 3>("Ceres functor: circle", 1);
}
#else
#include "compare.hpp"

int main() { bench::skip("Ceres"); }
#endif
