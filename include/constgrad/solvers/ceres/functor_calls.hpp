// Calls of a Ceres functor on duals, from its blocks of parameters to its residuals and their row-major Jacobians.
//
// Here a functor is `bool(const T* const* blocks, T* residuals)`. The Jacobian of a constant block is a null pointer.
#pragma once
#include <constgrad/core/hide_macros.hpp>

#include <ceres/types.h>
#include <ceres/version.h>

#include <array>
#include <constgrad/dual/chunk.hpp>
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

/// Blocks of these sizes on the stack, with a direction for each parameter. They are all one chunk.
template <int... Size> class FixedBlocks {
  static constexpr int total = (Size + ...), sizes[] = {Size...};
  using Blocks = Count<sizeof...(Size)>;

 public:
  using D = Dual<double, total>;
  using Chunk = duals::Chunk<total, total>;

  CONSTGRAD_HOST_INLINE FixedBlocks(const double* const* parameters, double* const* jacobians)
      : parameters_(parameters), jacobians_(jacobians) {}

  CONSTGRAD_HOST_INLINE static Index directions() { return total; }

  /// The pointers are no member, as an object that points into itself would stay in memory.
  CONSTGRAD_HOST_INLINE std::array<const D*, sizeof...(Size)> seeded(Chunk chunk) {
    std::array<const D*, sizeof...(Size)> blocks{};
    for_each_of(Blocks{}, [&]<int B>(Position<B>) CONSTGRAD_INLINE_LAMBDA {
      blocks[B] = x_ + first(B);
      expand([&](int k) CONSTGRAD_INLINE_LAMBDA { x_[first(B) + k] = chunk.variable(parameters_[B][k], first(B) + k); },
             Count<sizes[B]>{});
    });
    return blocks;
  }

  CONSTGRAD_HOST_INLINE void write_slopes(Chunk /*chunk*/, const auto& y) const {
    for_each_of(Blocks{}, [&]<int B>(Position<B>) CONSTGRAD_INLINE_LAMBDA {
      double* const jacobian = jacobians_[B];
      if (jacobian == nullptr) return;
      y.for_each([&](Index row, const D& residual) CONSTGRAD_INLINE_LAMBDA {
        residual.v.template copy_to<first(B), sizes[B]>(jacobian + row * sizes[B]);
      });
    });
  }

 private:
  static consteval int first(int block) { return std::accumulate(sizes, sizes + block, 0); }

  const double* const* parameters_;
  double* const* jacobians_;
  D x_[total];
};

/// Blocks on the heap, with a direction for each parameter that has a Jacobian.
template <int Width> class RunTimeBlocks {
 public:
  using D = Dual<double, Width>;
  using Chunk = duals::Chunk<Width, dyn>;

  RunTimeBlocks(const double* const* parameters, double* const* jacobians, std::span<const int> sizes) {
    x_.reserve(static_cast<std::size_t>(std::accumulate(sizes.begin(), sizes.end(), 0)));
    blocks_.reserve(sizes.size());
    columns_.reserve(x_.capacity());
    for (std::size_t block = 0; block < sizes.size(); ++block) {
      blocks_.push_back(x_.data() + x_.size());
      for (int k = 0; k < sizes[block]; ++k) {
        D& parameter = x_.emplace_back(parameters[block][k]);
        if (jacobians[block] != nullptr) columns_.push_back({&parameter, jacobians[block] + k, sizes[block]});
      }
    }
  }

  Index directions() const { return std::ssize(columns_); }

  /// Only this chunk's parameters change, and those of the one before.
  std::span<const D* const> seeded(Chunk chunk) {
    const Index end = std::min(chunk.start() + Width, directions());
    for (Index k = std::max<Index>(0, chunk.start() - Width); k < end; ++k) {
      D& parameter = *columns_.data()[k].parameter;
      parameter = chunk.variable(parameter.a, k);
    }
    return blocks_;
  }

  void write_slopes(Chunk chunk, const auto& y) const {
    y.for_each([&](Index row, const D& residual) {
      chunk.template for_each_lane<dyn>(0, directions(), [&](Index k, Index lane) {
        const Column& column = columns_.data()[k];
        column.entries[row * column.stride] = residual.v.data()[lane];
      });
    });
  }

 private:
  /// A parameter, and its column in its block's Jacobian.
  struct Column {
    D* parameter;
    double* entries;
    Index stride;
  };

  std::vector<D> x_;
  std::vector<const D*> blocks_;
  std::vector<Column> columns_;
};

/// The residuals as duals. Size is their number, or ceres::DYNAMIC.
template <class D, int Size> class Residuals {
 public:
  CONSTGRAD_HOST_INLINE explicit Residuals(int count) : count_(count), entries_(count) {}

  CONSTGRAD_HOST_INLINE D* data() { return entries_.data(); }
  /// Sets each value and each tangent.
  CONSTGRAD_HOST_INLINE void fill(double value) {
    for_each_row([&](Index row) CONSTGRAD_INLINE_LAMBDA {
      data()[row].a = value;
      data()[row].v.setConstant(value);
    });
  }
  template <class F> CONSTGRAD_HOST_INLINE void for_each(const F& f) const {
    for_each_row([&](Index row) CONSTGRAD_INLINE_LAMBDA { f(row, entries_.data()[row]); });
  }

 private:
  struct Local {
    CONSTGRAD_HOST_INLINE explicit Local(int /*count*/) {}
    CONSTGRAD_HOST_INLINE D* data() { return entries; }
    CONSTGRAD_HOST_INLINE const D* data() const { return entries; }
    D entries[std::max(Size, 1)];
  };
  static constexpr bool is_local = Size != ceres::DYNAMIC && sizeof(Local) <= cost::most_local_residual_bytes;

  template <class F> CONSTGRAD_HOST_INLINE void for_each_row(const F& f) const {
    for_each_index<Size, cost::most_expanded_residuals>(Size == ceres::DYNAMIC ? count_ : Size, f);
  }

  int count_;
  std::conditional_t<is_local, Local, Eigen::VectorX<D>> entries_;
};

/// What the residuals and their tangents are before a functor runs. By `impossible` Ceres knows one that was not
/// written.
enum class Start { zero, impossible };

inline constexpr KinkRule kinks_of_jets =
    CERES_VERSION_MAJOR == 2 && CERES_VERSION_MINOR < 2 ? KinkRule::jets : KinkRule::averaging_jets;

/// The kernel for `run_speculatively`: one call of the functor for each chunk. `layout` makes the Blocks.
template <class Blocks, int ResidualCount, Start From> struct FunctorCalls {
  template <class Functor>
  CONSTGRAD_FLAT_STEP static Verdict run(Functor functor, double* residuals, int residual_count, auto... layout) {
    using D = typename Blocks::D;
    const Setting rule(kinks::rule, kinks_of_jets);
    Blocks x(layout...);
    Residuals<D, ResidualCount> y(residual_count);
    NanProbe<D> probe;
    typename Blocks::Chunk chunk;
    do {
      const auto blocks = x.seeded(chunk);
      y.fill(From == Start::zero ? 0 : ceres::kImpossibleValue);
      if (!functor(blocks.data(), y.data())) return Verdict::failed;
      y.for_each([&](Index row, const D& residual) CONSTGRAD_INLINE_LAMBDA {
        residuals[row] = residual.a;
        probe.see(residual);
      });
      x.write_slopes(chunk, y);
    } while (chunk.advance(x.directions()));
    return probe.verdict();
  }
};

}  // namespace constgrad::detail::duals

#include <constgrad/core/restore_macros.hpp>
