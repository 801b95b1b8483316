// Codes with many inputs, written for any scalar and with no library in mind.
#pragma once
#include <Eigen/Dense>
#include <Eigen/Sparse>
#include <cmath>
#include <vector>

namespace codes {

/// One step of the shallow-water equations in a ring, with Rusanov's flux. The state alternates depth and discharge.
template <class T> std::vector<T> water_step(const std::vector<T>& q) {
  using std::abs, std::sqrt;
  const std::size_t size = q.size();
  std::vector<T> next = q;
  for (std::size_t l = 0; l < size; l += 2) {
    const std::size_t r = (l + 2) % size;
    const T ul = q[l + 1] / q[l], ur = q[r + 1] / q[r];
    const T left = abs(ul) + sqrt(9.81 * q[l]), right = abs(ur) + sqrt(9.81 * q[r]);
    const T& speed = left > right ? left : right;
    const T mass = 0.05 * (q[l + 1] + q[r + 1] - speed * (q[r] - q[l]));
    const T momentum =
        0.05 * (q[l + 1] * ul + q[r + 1] * ur + 4.905 * (q[l] * q[l] + q[r] * q[r]) - speed * (q[r + 1] - q[l + 1]));
    next[l] -= mass;
    next[r] += mass;
    next[l + 1] -= momentum;
    next[r + 1] += momentum;
  }
  return next;
}

inline constexpr auto water = []<class T>(const std::vector<T>& start) -> T {
  std::vector<T> q = start;
  for (int step = 0; step < 100; ++step) q = water_step(q);
  T energy = 0.0;
  for (std::size_t k = 0; k < q.size(); k += 2) energy += q[k + 1] * q[k + 1] / q[k];
  return energy;
};

/// An American put on a trinomial lattice, with a local volatility for each level of the price.
inline constexpr auto lattice = []<class T>(const std::vector<T>& volatility) -> T {
  const std::size_t levels = volatility.size(), steps = levels / 2;
  std::vector<double> payoff(levels);
  for (std::size_t k = 0; k < levels; ++k)
    payoff[k] = std::max(1.01 - std::exp(0.02 * (double(k) - double(steps))), 0.0);
  std::vector<T> value(payoff.begin(), payoff.end()), earlier = value;
  for (std::size_t step = 1; step <= steps; ++step) {
    for (std::size_t k = step; k + step < levels; ++k) {
      const T move = 2.0 * volatility[k] * volatility[k];
      earlier[k] = 0.9999 * (value[k] + move * (0.99 * value[k + 1] - 2.0 * value[k] + 1.01 * value[k - 1]));
      if (earlier[k] < payoff[k]) earlier[k] = payoff[k];
    }
    value.swap(earlier);
  }
  return value[steps];
};

/// The Lennard-Jones energy of a cluster.
inline constexpr auto cluster = []<class T>(const std::vector<T>& x) -> T {
  T energy = 0.0;
  for (std::size_t a = 0; a < x.size(); a += 3) {
    for (std::size_t b = 0; b < a; b += 3) {
      const T dx = x[a] - x[b], dy = x[a + 1] - x[b + 1], dz = x[a + 2] - x[b + 2];
      const T near = 1.0 / (dx * dx + dy * dy + dz * dz), cube = near * near * near;
      energy += cube * (cube - 1.0);
    }
  }
  return energy;
};

/// The likelihood of a linear state-space model by Kalman's filter, in its transition matrix.
inline constexpr auto kalman = []<class T>(const std::vector<T>& entries) -> T {
  using Matrix = Eigen::MatrixX<T>;
  const auto n = static_cast<Eigen::Index>(std::sqrt(entries.size()));
  const Matrix a = Eigen::Map<const Matrix>(entries.data(), n, n), noise = Matrix::Identity(n, n);
  Matrix covariance = noise;
  Eigen::VectorX<T> mean = Eigen::VectorX<T>::Zero(n);
  T total = 0.0;
  for (int step = 0; step < 10; ++step) {
    mean = a * mean;
    covariance = a * covariance * a.transpose() + noise;
    const Eigen::LDLT<Matrix> innovation(covariance + noise);
    const Eigen::VectorX<T> miss = Eigen::VectorXd::LinSpaced(n, step, 1).cast<T>() - mean,
                            weights = innovation.solve(miss);
    total += miss.dot(weights) + innovation.vectorD().array().log().sum();
    mean += covariance * weights;
    covariance -= covariance * innovation.solve(covariance);
  }
  return total;
};

/// The misfit of a least-squares fit by QR, in the entries of its design matrix, which is twice as tall as it is wide.
inline constexpr auto fit = []<class T>(const std::vector<T>& entries) -> T {
  const auto n = static_cast<Eigen::Index>(std::sqrt(entries.size() / 2));
  const Eigen::MatrixX<T> a = Eigen::Map<const Eigen::MatrixX<T>>(entries.data(), 2 * n, n);
  const Eigen::VectorX<T> b = Eigen::VectorX<T>::Ones(2 * n);
  return (a * a.colPivHouseholderQr().solve(b) - b).squaredNorm();
};

/// The compliance of a square grid of springs, in their stiffnesses. A drift makes its matrix unsymmetric.
template <bool Symmetric>
inline constexpr auto membrane = []<class T>(const std::vector<T>& stiffness) -> T {
  const int size = static_cast<int>(stiffness.size()), side = static_cast<int>(std::sqrt(size));
  std::vector<Eigen::Triplet<T>> entries;
  for (int i = 0; const T& k : stiffness) {
    entries.emplace_back(i, i, 2.1 * k);
    for (const int j : {i + 1, i + side}) {
      if (j >= size) continue;
      entries.emplace_back(j, j, k);
      entries.emplace_back(j, i, -k);
    }
    ++i;
  }
  Eigen::SparseMatrix<T> a(size, size);
  a.setFromTriplets(entries.begin(), entries.end());
  const Eigen::VectorX<T> load = Eigen::VectorX<T>::Ones(size);
  using Solver = std::conditional_t<Symmetric, Eigen::SimplicialLDLT<Eigen::SparseMatrix<T>>,
                                    Eigen::SparseLU<Eigen::SparseMatrix<T>>>;
  if constexpr (!Symmetric)
    a = a + 0.9 * Eigen::SparseMatrix<T>(a.template triangularView<Eigen::StrictlyLower>().transpose());
  return Solver(a).solve(load).sum();
};

}  // namespace codes
