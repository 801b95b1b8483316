// Holds cg::AutoDiffCostFunction to Ceres's class of that name.
#pragma once
#include <constgrad/solvers/ceres.hpp>
//
#include <ceres/autodiff_cost_function.h>

#include <optional>

#include "support/check.hpp"

namespace test {

/// The residuals and then each Jacobian, at the blocks that lie end to end in x. A block that is not `wanted` gets a
/// null pointer, and zeros.
inline std::optional<Eigen::VectorXd> evaluate(const ceres::CostFunction& cost, const std::vector<double>& x,
                                               const std::vector<bool>& wanted = {}) {
  const cg::Index rows = cost.num_residuals();
  Eigen::VectorXd all = Eigen::VectorXd::Zero(rows * (1 + std::ssize(x)));
  std::vector<const double*> blocks;
  std::vector<double*> jacobians;
  cg::Index first = 0;
  for (const int size : cost.parameter_block_sizes()) {
    jacobians.push_back(wanted.empty() || wanted[blocks.size()] ? all.data() + rows * (1 + first) : nullptr);
    blocks.push_back(x.data() + first);
    first += size;
  }
  return cost.Evaluate(blocks.data(), all.data(), jacobians.data()) ? std::optional(all) : std::nullopt;
}

template <class Functor, int Residuals, int... Sizes>
Comparison same_as_jets(const std::vector<double>& x, auto... nan_rule) {
  const auto ours = evaluate(cg::AutoDiffCostFunction<Functor, Residuals, Sizes...>(new Functor), x);
  const auto theirs = evaluate(ceres::AutoDiffCostFunction<Functor, Residuals, Sizes...>(new Functor), x);
  return ours && theirs ? near(*ours, *theirs, nan_rule...) : Comparison{"an evaluation failed"};
}

}  // namespace test
