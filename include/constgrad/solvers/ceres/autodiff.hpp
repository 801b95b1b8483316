// Ceres's classes for automatic derivatives, with duals in place of Jets.
#pragma once
#include <constgrad/core/hide_macros.hpp>

#include <ceres/dynamic_cost_function.h>
#include <ceres/first_order_function.h>
#include <ceres/sized_cost_function.h>

#include <constgrad/solvers/ceres/functor_calls.hpp>
#include <memory>

namespace constgrad {
namespace detail {

/// A functor, which is deleted with this if Ceres's Ownership says so.
template <class Functor> class HeldFunctor {
 public:
  HeldFunctor(Functor* functor, ceres::Ownership ownership) : functor_(functor, Deleter{ownership}) {
    if (functor == nullptr) raise<Error>("a cost function", "its functor is a null pointer");
  }

  Functor& operator*() const { return *functor_; }

 private:
  struct Deleter {
    void operator()(Functor* functor) const {
      if (ownership == ceres::TAKE_OWNERSHIP) std::default_delete<Functor>{}(functor);
    }
    ceres::Ownership ownership;
  };
  std::unique_ptr<Functor, Deleter> functor_;
};

/// A functor that takes each block as an argument of its own, as one that takes the array of blocks.
template <class Functor, class Blocks> struct BlockByBlock;
template <class Functor, int... B> struct BlockByBlock<Functor, Ints<B...>> {
  template <class T> CONSTGRAD_FLAT_STEP bool operator()(const T* const* blocks, T* residuals) const {
    return functor(blocks[B]..., residuals);
  }
  Functor& functor;
};

template <int Width, duals::Start From = duals::Start::impossible, class Functor>
bool evaluate_in_chunks(const Functor& functor, std::span<const int> sizes, int residual_count,
                        const double* const* parameters, double* residuals, double* const* jacobians) {
  using Calls = duals::FunctorCalls<duals::RunTimeBlocks<Width>, ceres::DYNAMIC, From>;
  return duals::run_speculatively<Calls>(functor, residuals, residual_count, parameters, jacobians, sizes);
}

/// Evaluates a functor of blocks of fixed sizes. Each dual type costs an instantiation of it, so narrow ones serve the
/// constant blocks only where the blocks are large enough for that to pay.
template <int Residuals, int... Size, class Functor>
CONSTGRAD_HOST_INLINE bool evaluate_blocks(Functor& functor, int residual_count, const double* const* parameters,
                                           double* residuals, double* const* jacobians) {
  constexpr int total = (Size + ...), narrow = cost::widest_chunk_of_unknown_count[0], wide = cost::widest_chunk[0];
  static constexpr int sizes[] = {Size...};
  const BlockByBlock<Functor, Count<sizeof...(Size)>> call{functor};

  const int wanted = duals::wanted_directions(sizes, jacobians);
  if (wanted == 0) return call(parameters, residuals);
  if constexpr (total > wide && std::min({Size...}) <= narrow)
    if (wanted <= narrow)
      return evaluate_in_chunks<narrow>(call, sizes, residual_count, parameters, residuals, jacobians);
  if constexpr (total <= cost::most_whole_parameters) {
    using Calls = duals::FunctorCalls<duals::FixedBlocks<Size...>, Residuals, duals::Start::impossible>;
    return duals::run_speculatively<Calls>(call, residuals, residual_count, parameters, jacobians);
  } else {
    return evaluate_in_chunks<wide>(call, sizes, residual_count, parameters, residuals, jacobians);
  }
}

}  // namespace detail

/// In place of ceres::AutoDiffCostFunction. Residuals may be ceres::DYNAMIC.
template <class Functor, int Residuals, int... Sizes>
class AutoDiffCostFunction final : public ceres::SizedCostFunction<Residuals, Sizes...> {
 public:
  explicit AutoDiffCostFunction(Functor* functor, ceres::Ownership ownership = ceres::TAKE_OWNERSHIP)
    requires(Residuals != ceres::DYNAMIC)
      : functor_(functor, ownership) {}

  AutoDiffCostFunction(Functor* functor, int residual_count, ceres::Ownership ownership = ceres::TAKE_OWNERSHIP)
    requires(Residuals == ceres::DYNAMIC)
      : functor_(functor, ownership) {
    this->set_num_residuals(residual_count);
  }

  explicit AutoDiffCostFunction(std::unique_ptr<Functor> functor)
    requires(Residuals != ceres::DYNAMIC)
      : AutoDiffCostFunction(functor.release()) {}

  AutoDiffCostFunction(std::unique_ptr<Functor> functor, int residual_count)
    requires(Residuals == ceres::DYNAMIC)
      : AutoDiffCostFunction(functor.release(), residual_count) {}

  /// Makes the functor from these arguments.
  template <class... A>
    requires(Residuals != ceres::DYNAMIC && std::is_constructible_v<Functor, A...>)
  explicit AutoDiffCostFunction(A&&... arguments)
      : AutoDiffCostFunction(std::make_unique<Functor>(std::forward<A>(arguments)...)) {}

  // Ceres's base classes cannot be moved.
  AutoDiffCostFunction(AutoDiffCostFunction&& other) noexcept : functor_(std::move(other.functor_)) {
    this->set_num_residuals(other.num_residuals());
  }

  bool Evaluate(const double* const* parameters, double* residuals, double** jacobians) const override {
    return detail::evaluate_blocks<Residuals, Sizes...>(*functor_, this->num_residuals(), parameters, residuals,
                                                        jacobians);
  }

  const Functor& functor() const { return *functor_; }

 private:
  detail::HeldFunctor<Functor> functor_;
};

/// In place of ceres::DynamicAutoDiffCostFunction. Each call of the functor carries at least Stride directions.
template <class Functor, int Stride = 4> class DynamicAutoDiffCostFunction final : public ceres::DynamicCostFunction {
 public:
  explicit DynamicAutoDiffCostFunction(Functor* functor, ceres::Ownership ownership = ceres::TAKE_OWNERSHIP)
      : functor_(functor, ownership) {}

  explicit DynamicAutoDiffCostFunction(std::unique_ptr<Functor> functor)
      : DynamicAutoDiffCostFunction(functor.release()) {}

  /// Makes the functor from these arguments.
  template <class... A>
    requires std::is_constructible_v<Functor, A...>
  explicit DynamicAutoDiffCostFunction(A&&... arguments)
      : DynamicAutoDiffCostFunction(std::make_unique<Functor>(std::forward<A>(arguments)...)) {}

  DynamicAutoDiffCostFunction(DynamicAutoDiffCostFunction&& other) noexcept : functor_(std::move(other.functor_)) {
    set_num_residuals(other.num_residuals());
    std::swap(*mutable_parameter_block_sizes(), *other.mutable_parameter_block_sizes());
  }

  bool Evaluate(const double* const* parameters, double* residuals, double** jacobians) const override {
    if (num_residuals() <= 0)
      detail::raise<ShapeError>("DynamicAutoDiffCostFunction", "it has no residuals. Call SetNumResiduals() first");
    if (detail::duals::wanted_directions(parameter_block_sizes(), jacobians) == 0)
      return (*functor_)(parameters, residuals);

    const auto call = [this]<class T>(const T* const* blocks, T* results) -> bool {
      return (*functor_)(blocks, results);
    };
    constexpr int width = std::max<int>(Stride, detail::cost::widest_chunk_of_unknown_count[0]);
    return detail::evaluate_in_chunks<width, detail::duals::Start::zero>(call, parameter_block_sizes(), num_residuals(),
                                                                         parameters, residuals, jacobians);
  }

  const Functor& functor() const { return *functor_; }

 private:
  detail::HeldFunctor<Functor> functor_;
};

/// In place of ceres::AutoDiffFirstOrderFunction.
template <class Functor, int Size>
  requires(Size > 0)
class AutoDiffFirstOrderFunction final : public ceres::FirstOrderFunction {
 public:
  explicit AutoDiffFirstOrderFunction(Functor* functor) : functor_(functor, ceres::TAKE_OWNERSHIP) {}

  explicit AutoDiffFirstOrderFunction(std::unique_ptr<Functor> functor)
      : AutoDiffFirstOrderFunction(functor.release()) {}

  /// Makes the functor from these arguments.
  template <class... A>
    requires std::is_constructible_v<Functor, A...>
  explicit AutoDiffFirstOrderFunction(A&&... arguments)
      : AutoDiffFirstOrderFunction(std::make_unique<Functor>(std::forward<A>(arguments)...)) {}

  bool Evaluate(const double* parameters, double* cost, double* gradient) const override {
    return detail::evaluate_blocks<1, Size>(*functor_, 1, &parameters, cost, &gradient);
  }

  int NumParameters() const override { return Size; }

  const Functor& functor() const { return *functor_; }

 private:
  detail::HeldFunctor<Functor> functor_;
};

}  // namespace constgrad

#include <constgrad/core/restore_macros.hpp>
