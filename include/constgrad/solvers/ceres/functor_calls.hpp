// Calls of a Ceres functor on duals, from its blocks of parameters to its residuals and their row-major Jacobians.
//
// Here a functor is `bool(const T* const* blocks, T* residuals)`. The Jacobian of a constant block is a null pointer.
#pragma once
#include <constgrad/core/hide_macros.hpp>

#include <ceres/types.h>

#include <constgrad/dual/eigen.hpp>
#include <numeric>
#include <span>
#include <vector>

namespace constgrad::detail::duals {

/// How many parameters have a Jacobian.
inline int wanted_directions(std::span<const int> sizes, const double* const* jacobians) {
  int count = 0;
  if (jacobians != nullptr)
    for (std::size_t block = 0; block < sizes.size(); ++block) count += jacobians[block] != nullptr ? sizes[block] : 0;
  return count;
}

/// One call, with a direction for each parameter. The seeds are constants, so the packs of zeros are dropped.
template <int Residuals, int... Size> class WholeCall {
 public:
  template <class Functor>
  CONSTGRAD_FLAT_STEP static Verdict run(Functor functor, const double* const* parameters, double* residuals,
                                         double* const* jacobians, int residual_count) {
    D x[total];
    const D* blocks[block_count];
    for_each_of(Count<block_count>{}, [&]<int B>(Position<B>) CONSTGRAD_INLINE_LAMBDA {
      blocks[B] = x + first(B);
      expand([&](int k) CONSTGRAD_INLINE_LAMBDA { x[first(B) + k] = D(parameters[B][k], first(B) + k); },
             Count<sizes[B]>{});
    });

    // Ceres knows a residual that was not written by this value.
    Results y(residual_count);
    for_each_residual(residual_count,
                      [&](Index row) CONSTGRAD_INLINE_LAMBDA { y.data()[row] = ceres::kImpossibleValue; });
    if (!functor(blocks, y.data())) return Verdict::failed;
    return write(y.data(), residual_count, residuals, jacobians);
  }

 private:
  static constexpr int block_count = sizeof...(Size), total = (Size + ...), sizes[] = {Size...};
  static constexpr int most_expanded_residuals = 32;
  using D = Dual<double, total>;

  struct FixedResults {
    CONSTGRAD_HOST_INLINE explicit FixedResults(int /*count*/) {}
    CONSTGRAD_HOST_INLINE D* data() { return entries; }
    D entries[std::max(Residuals, 1)];
  };
  static constexpr bool fits_stack = Residuals != ceres::DYNAMIC && sizeof(FixedResults) <= 65536;
  using Results = std::conditional_t<fits_stack, FixedResults, Eigen::VectorX<D>>;

  static consteval int first(int block) { return std::accumulate(sizes, sizes + block, 0); }

  template <class F> CONSTGRAD_HOST_INLINE static void for_each_residual(int count, const F& f) {
    for_each_index<Residuals, most_expanded_residuals>(Residuals == ceres::DYNAMIC ? count : Residuals, f);
  }

  CONSTGRAD_HOST_INLINE static Verdict write(const D* y, int count, double* residuals, double* const* jacobians) {
    NanProbe<D> probe;
    for_each_residual(count, [&](Index row) CONSTGRAD_INLINE_LAMBDA {
      residuals[row] = y[row].a;
      probe.see(y[row]);
    });
    for_each_of(Count<block_count>{}, [&]<int B>(Position<B>) CONSTGRAD_INLINE_LAMBDA {
      double* const jacobian = jacobians[B];
      if (jacobian == nullptr) return;
      for_each_residual(count, [&](Index row) CONSTGRAD_INLINE_LAMBDA {
        y[row].v.template copy_to<first(B), sizes[B]>(jacobian + row * sizes[B]);
      });
    });
    return probe.verdict();
  }
};

/// One call for each Width parameters that have a Jacobian.
template <int Width> class ChunkedCalls {
 public:
  ChunkedCalls(std::span<const int> sizes, int residual_count, const double* const* parameters,
               double* const* jacobians)
      : y_(static_cast<std::size_t>(residual_count)) {
    x_.reserve(static_cast<std::size_t>(std::accumulate(sizes.begin(), sizes.end(), 0)));
    blocks_.reserve(sizes.size());
    directions_.reserve(x_.capacity());
    for (std::size_t block = 0; block < sizes.size(); ++block) {
      blocks_.push_back(x_.data() + x_.size());
      for (int k = 0; k < sizes[block]; ++k) {
        D& parameter = x_.emplace_back(parameters[block][k]);
        if (jacobians[block] != nullptr)
          directions_.push_back({&parameter, jacobians[block] + k, static_cast<std::size_t>(sizes[block])});
      }
    }
  }

  template <class Functor> bool run(const Functor& functor, double* residuals) {
    for (std::size_t first = 0; first < directions_.size(); first += Width) {
      const auto chunk =
          std::span(directions_).subspan(first, std::min<std::size_t>(Width, directions_.size() - first));
      for (std::size_t k = 0; k < chunk.size(); ++k)
        chunk[k].parameter->v = Tangents<double, Width>::unit(static_cast<Index>(k));
      if (!run_speculatively<OneCall>(this, functor, chunk, residuals)) return false;
      for (const Direction& direction : chunk) direction.parameter->v.setZero();
    }
    return true;
  }

 private:
  using D = Dual<double, Width>;

  /// A parameter, and its column in its block's Jacobian.
  struct Direction {
    D* parameter;
    double* column;
    std::size_t row_stride;
  };

  struct OneCall {
    CONSTGRAD_FLAT_STEP static Verdict run(ChunkedCalls* self, auto functor, std::span<const Direction> chunk,
                                           double* residuals) {
      std::fill(self->y_.begin(), self->y_.end(), D(ceres::kImpossibleValue));
      return functor(self->blocks_.data(), self->y_.data()) ? self->write(chunk, residuals) : Verdict::failed;
    }
  };

  Verdict write(std::span<const Direction> chunk, double* residuals) const {
    NanProbe<D> probe;
    for (std::size_t row = 0; row < y_.size(); ++row) {
      residuals[row] = y_[row].a;
      probe.see(y_[row]);
      const double* tangent = y_[row].v.data();
      for (const Direction& direction : chunk) direction.column[row * direction.row_stride] = *tangent++;
    }
    return probe.verdict();
  }

  std::vector<D> x_, y_;
  std::vector<const D*> blocks_;
  std::vector<Direction> directions_;
};

}  // namespace constgrad::detail::duals

#include <constgrad/core/restore_macros.hpp>
