#pragma once
#include <ceres/gradient_problem.h>

#include <memory>
#include <type_traits>

namespace test {

/// Ceres takes a raw pointer up to version 2.2, and a std::unique_ptr after it.
template <class Function> ceres::GradientProblem gradient_problem(std::unique_ptr<Function> function) {
  if constexpr (std::is_constructible_v<ceres::GradientProblem, Function*>) {
    return ceres::GradientProblem(function.release());
  } else {
    return ceres::GradientProblem(std::move(function));
  }
}

}  // namespace test
