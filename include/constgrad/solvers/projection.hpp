// Making small symmetric matrices positive definite, several at a time.
// Eigen's solver takes one matrix at a time, and is several times slower.
#pragma once
#include <constgrad/core/hide_macros.hpp>

#include <constgrad/core/extents.hpp>
#include <constgrad/core/simd/pack.hpp>

namespace constgrad {

/// Asks for the nearest matrix to each element's Hessian whose eigenvalues are at least this.
struct PositiveDefinite {
  double least_eigenvalue = 1e-9;
};

namespace detail {

/// Cyclic Jacobi on matrices of order N, one in each SIMD lane.
template <std::size_t N> class LaneProjection {
 public:
  /// Adds (least - l) v v^T for each eigenpair with l < least, so that a matrix with none is left exactly as it was.
  /// One that is not finite stays so.
  void project(double* matrices, Index count, double least) {
    for (Index first = 0; first < count; first += width)
      project_lanes(matrices + first * Index{N * N}, count - first < width ? count - first : width, least);
  }

 private:
  using Lanes = simd::Pack<double>;
  static constexpr Index width = simd::lanes<double>;
  static constexpr int most_sweeps = 30;  // convergence is quadratic, and takes about 6

  void project_lanes(double* matrices, Index count, double least) {
    const Lanes scale = load(matrices, count);
    for (int sweep = 0; sweep < most_sweeps && !is_diagonal(); ++sweep)
      // The pairs with one sum share no index, so the processor overlaps their roots and divisions.
      for (std::size_t sum = N; sum < 2 * N; ++sum)
        for (std::size_t p = 0; p < N; ++p) {
          const std::size_t q = (sum - p) % N;
          if (p < q) rotate(p, q);
        }
    Lanes lift[N];
    for (std::size_t k = 0; k < N; ++k) lift[k] = simd::max(least - a_[k][k] * scale, Lanes(0));
    for (std::size_t i = 0; i < N; ++i) {
      for (std::size_t j = 0; j <= i; ++j) {
        Lanes added = 0;
        for (std::size_t k = 0; k < N; ++k) added = added + lift[k] * v_[k][i] * v_[k][j];
        for (int lane = 0; lane < count; ++lane) {
          double* const matrix = matrices + lane * Index{N * N};
          matrix[j * N + i] = matrix[i * N + j] += added[lane];
        }
      }
    }
  }

  /// Scales each matrix to entries of at most 1, so that no square overflows. Returns the scales.
  Lanes load(const double* matrices, Index count) {
    Lanes scale = 1e-300;
    for (std::size_t i = 0; i < N; ++i) {
      for (std::size_t j = 0; j <= i; ++j) {
        const double* const first = matrices + i * N + j;
        a_[i][j] = Lanes::gather(first, count == width ? Index{N * N} : 0);
        for (int lane = 1; count < width && lane < count; ++lane) a_[i][j].set(lane, first[lane * Index{N * N}]);
        scale = simd::max(scale, simd::abs(a_[i][j]));
      }
    }
    const Lanes inverse = 1 / scale;
    for (std::size_t i = 0; i < N; ++i) {
      for (std::size_t j = 0; j <= i; ++j) a_[j][i] = a_[i][j] = a_[i][j] * inverse;
      for (std::size_t j = 0; j < N; ++j) v_[i][j] = i == j ? 1 : 0;
    }
    return scale;
  }

  bool is_diagonal() const {
    Lanes squares = 0;
    for (std::size_t i = 0; i < N; ++i)
      for (std::size_t j = 0; j < i; ++j) squares = squares + a_[i][j] * a_[i][j];
    return !simd::any(squares > 1e-32);
  }

  /// Zeroes the entries (p, q) and (q, p).
  void rotate(std::size_t p, std::size_t q) {
    // Rounding away what is negligible keeps the lanes that finish early out of the slow subnormal range.
    const Lanes off = (a_[q][p] + 1e-20) - 1e-20, first = a_[p][p], second = a_[q][q], gap = second - first;
    const Lanes t = 2 * off / (gap + simd::copysign(simd::sqrt(gap * gap + 4 * off * off + 1e-100), gap));
    const Lanes c = 1 / simd::sqrt(1 + t * t), s = t * c;
#pragma GCC unroll 12
    for (std::size_t k = 0; k < N; ++k) {
      const Lanes x = a_[p][k], y = a_[q][k], u = v_[p][k], w = v_[q][k];
      v_[p][k] = c * u - s * w;
      v_[q][k] = s * u + c * w;
      if (k != p && k != q) {
        a_[k][p] = a_[p][k] = c * x - s * y;
        a_[k][q] = a_[q][k] = s * x + c * y;
      }
    }
    a_[p][p] = first - t * off;
    a_[q][q] = second + t * off;
    a_[p][q] = a_[q][p] = 0;
  }

  Lanes a_[N][N], v_[N][N];  ///< the matrices, and their eigenvectors by rows
};

}  // namespace detail
}  // namespace constgrad

#include <constgrad/core/restore_macros.hpp>
