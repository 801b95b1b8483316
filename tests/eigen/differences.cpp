#include <constgrad/constgrad.hpp>

#include "eigen/differences.hpp"

#include <sstream>

namespace test {
namespace {

constexpr double step = 1e-3;

/// A sum of the entries under unequal weights, so that no error can cancel.
template <class T> T weighted(const MatrixX<T>& y) {
  const MatrixXd weights = generic(y.rows(), y.cols(), 1);
  T sum(0);
  for (Eigen::Index k = 0; k < y.size(); ++k) sum += T(weights(k)) * y(k);
  return sum;
}

/// A central difference of sixth order.
double slope(const std::function<double(double)>& f) {
  const auto across = [&](double h) { return f(h) - f(-h); };
  return (45 * across(step) - 9 * across(2 * step) + across(3 * step)) / (60 * step);
}

/// The differences of `plain` at a, in entry k.
double partial(const MatrixFunction<double>& plain, const MatrixXd& a, Eigen::Index k) {
  return slope([&](double h) {
    MatrixXd moved = a;
    moved(k) += h;
    return weighted(plain(moved));
  });
}

std::string verdict(double value, double right_value, const MatrixXd& got, const MatrixXd& right, double tolerance) {
  std::ostringstream text;
  text.precision(12);
  if (!(std::abs(value - right_value) <= 1e-9 * (1 + std::abs(right_value)))) {
    text << "the value is " << value << ", not " << right_value;
    return text.str();
  }
  for (Eigen::Index k = 0; k < got.size(); ++k) {
    if (std::isnan(got(k)) || std::abs(got(k) - right(k)) <= tolerance * (1 + std::abs(right(k)))) continue;
    text << "entry " << k << " is " << got(k) << ", not " << right(k);
    return text.str();
  }
  return got.hasNaN() ? "loud" : "right";
}

}  // namespace

std::string gradient_verdict(const MatrixFunction<double>& plain, const MatrixFunction<Once>& taped,
                             const MatrixXd& a) {
  cg::GradientTape tape;
  const MatrixX<Once> x = tape.watch(a).entries();
  const Once y = weighted(taped(x));
  MatrixXd right = a;
  for (Eigen::Index k = 0; k < a.size(); ++k) right(k) = partial(plain, a, k);
  return verdict(y.value(), weighted(plain(a)), tape.gradient(y, x, cg::unconnected_zero), right, 1e-8);
}

/// Compares the Hessian times one direction.
std::string hessian_verdict(const MatrixFunction<double>& plain, const MatrixFunction<Twice>& taped,
                            const MatrixXd& a) {
  const MatrixXd direction = generic(a.rows(), a.cols(), 2);
  cg::GradientTape outer, inner{cg::persistent};
  const MatrixX<Once> x = outer.watch(a).entries();
  const MatrixX<Twice> nested = x.unaryExpr([&](const Once& entry) { return inner.watch(entry); }).eval();
  const Twice y = weighted(taped(nested));
  Once along(0);
  for (Eigen::Index k = 0; k < a.size(); ++k)
    along += Once(direction(k)) * inner.gradient(y, nested(k), cg::unconnected_zero);

  MatrixXd right = a;
  for (Eigen::Index k = 0; k < a.size(); ++k)
    right(k) = slope([&](double h) { return partial(plain, a + h * direction, k); });
  return verdict(y.value().value(), weighted(plain(a)), outer.gradient(along, x, cg::unconnected_zero), right, 1e-6);
}

/// The second direction of the duals stays unseeded.
std::string tangent_verdict(const MatrixFunction<double>& plain, const MatrixFunction<Forward>& dual,
                            const MatrixXd& a) {
  MatrixXd got = a, right = a;
  Forward y;
  for (Eigen::Index k = 0; k < a.size(); ++k) {
    MatrixX<Forward> x = a.cast<Forward>();
    x(k).v[0] = 1;
    y = weighted(dual(x));
    if (y.v[1] != 0) return "a direction that nothing moves in has a tangent";
    got(k) = y.v[0];
    right(k) = partial(plain, a, k);
  }
  return verdict(y.a, weighted(plain(a)), got, right, 1e-8);
}

std::string curvature_verdict(const MatrixFunction<double>& plain, const MatrixFunction<ForwardTwice>& dual,
                              const MatrixXd& a) {
  const MatrixXd direction = generic(a.rows(), a.cols(), 2);
  MatrixXd got = a, right = a;
  ForwardTwice y;
  for (Eigen::Index k = 0; k < a.size(); ++k) {
    MatrixX<ForwardTwice> x = a.cast<ForwardTwice>();
    for (Eigen::Index i = 0; i < a.size(); ++i) x(i).v[0] = direction(i);
    x(k).a.v[0] = 1;
    y = weighted(dual(x));
    got(k) = y.v[0].v[0];
    right(k) = slope([&](double h) { return partial(plain, a + h * direction, k); });
  }
  return verdict(y.a.a, weighted(plain(a)), got, right, 1e-6);
}

MatrixXd generic(Eigen::Index rows, Eigen::Index cols, int seed) {
  MatrixXd a(rows, cols);
  for (Eigen::Index k = 0; k < a.size(); ++k) a(k) = std::sin(static_cast<double>((k + 1) * (k + 2 + seed) + seed));
  return a;
}

MatrixXd diagonal(const std::vector<double>& entries) {
  return Eigen::Map<const Eigen::VectorXd>(entries.data(), std::ssize(entries)).asDiagonal();
}

std::vector<MatrixXd> regular_matrices() {
  return {generic(3, 3) + diagonal({2, 3, 4}),
          diagonal({1, 1, 1}),
          diagonal({2, -1, 3}),
          MatrixXd{{2, 1, -1}, {0, 3, 1}, {0, 0, 1}},
          MatrixXd{{0, 1, 0}, {0, 0, 1}, {1, 0, 0}},
          MatrixXd{{4, 0, 1}, {0, 2, 0}, {1, 0, 3}}};
}

}  // namespace test
