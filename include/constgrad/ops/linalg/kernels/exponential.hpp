// The matrix exponential by scaling and squaring (Higham, 2005), with its derivatives along some directions. Each
// step is differentiated (Al-Mohy and Higham, 2009), so one direction takes three products for each of the value's.
#pragma once
#include <Eigen/LU>
#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <limits>

namespace constgrad::detail::linalg {

/// A matrix with its mixed derivatives along some directions, each taken once. A part's position has a bit for each of
/// its directions, so the first is the value.
template <class Matrix, std::size_t Directions> using MatrixJet = std::array<Matrix, std::size_t{1} << Directions>;

template <class Matrix, std::size_t Directions> class Exponential {
  using Jet = MatrixJet<Matrix, Directions>;
  using Real = typename Matrix::RealScalar;
  static constexpr std::size_t parts = std::size_t{1} << Directions;
  static constexpr int highest_degree = 13;

 public:
  /// `a` is finite, and is overwritten.
  static Jet of(Jet& a) {
    Real norm = a[0].cwiseAbs().colwise().sum().maxCoeff();
    int squarings = 0;
    for (; norm > reach(highest_degree); norm /= 2) ++squarings;
    for (Matrix& part : a) part *= std::ldexp(Real(1), -squarings);
    int degree = 3;
    while (norm > reach(degree)) degree += degree == 9 ? 4 : 2;
    Jet z = pade(a, degree);
    for (; squarings > 0; --squarings) z = product(z, z);
    return z;
  }

 private:
  /// The largest norm at which the approximant of this degree is right to rounding. That of degree m is off by about
  /// c x^(2 m + 1), for c = m!^2 / ((2 m)! (2 m + 1)!), and each direction lowers that power by one.
  static Real reach(int degree) {
    static const auto table = [] {
      std::array<Real, highest_degree + 1> norms{};
      long double c = 1;
      for (int m = 1; m <= highest_degree; ++m) {
        c /= 4.0L * (2 * m - 1) * (2 * m + 1);
        long double factor = c;
        int power = 2 * m + 1;
        for (std::size_t k = 0; k < std::max(Directions, std::size_t{1}) && power > 1; ++k) factor *= power--;
        const long double exact = std::pow(std::numeric_limits<Real>::epsilon() / 2 / factor, 1.0L / power);
        // Past this, the denominator is too ill conditioned.
        norms[static_cast<std::size_t>(m)] = static_cast<Real>(std::min(exact, 5.0L));
      }
      return norms;
    }();
    return table[static_cast<std::size_t>(degree)];
  }

  /// Leibniz's rule.
  static Jet product(const Jet& a, const Jet& b) {
    Jet z;
    for (std::size_t set = 0; set < parts; ++set) {
      z[set].noalias() = a[0] * b[set];
      for (std::size_t left = set; left != 0; left = (left - 1) & set) z[set].noalias() += a[left] * b[set ^ left];
    }
    return z;
  }

  /// (even + odd) / (even - odd), where those are the two halves of Pade's numerator.
  static Jet pade(const Jet& a, int degree) {
    std::array<Real, highest_degree + 1> c{1};
    for (int k = 1; k <= degree; ++k)
      c[static_cast<std::size_t>(k)] =
          c[static_cast<std::size_t>(k - 1)] * Real(degree + 1 - k) / Real(k * (2 * degree + 1 - k));

    // The even powers from the second on. The highest degree takes its last three terms as a product with the sixth.
    const std::size_t count = degree == highest_degree ? 3 : static_cast<std::size_t>(degree / 2);
    std::array<Jet, 4> powers;
    powers[0] = product(a, a);
    for (std::size_t k = 1; k < count; ++k) powers[k] = product(powers[k - 1], powers[0]);
    const auto terms = [&](std::size_t first) {
      Jet sum;
      for (std::size_t set = 0; set < parts; ++set) {
        sum[set] = c[first] * powers[0][set];
        for (std::size_t k = 1; k < count; ++k) sum[set] += c[first + 2 * k] * powers[k][set];
      }
      return sum;
    };
    const auto half = [&](std::size_t first) {
      Jet sum = terms(first + 2);
      sum[0].diagonal().array() += c[first];
      if (degree < highest_degree) return sum;
      const Jet rest = product(powers[2], terms(first + 8));
      for (std::size_t set = 0; set < parts; ++set) sum[set] += rest[set];
      return sum;
    };
    Jet denominator = half(0), z = product(a, half(1));
    for (std::size_t set = 0; set < parts; ++set) {
      const Matrix odd = z[set];
      z[set] += denominator[set];
      denominator[set] -= odd;
    }

    const Eigen::PartialPivLU<Matrix> lu(denominator[0]);
    for (std::size_t set = 0; set < parts; ++set) {
      for (std::size_t left = set; left != 0; left = (left - 1) & set)
        z[set].noalias() -= denominator[left] * z[set ^ left];
      z[set] = lu.solve(z[set]).eval();
    }
    return z;
  }
};

}  // namespace constgrad::detail::linalg
