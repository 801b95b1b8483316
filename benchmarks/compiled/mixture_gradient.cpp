// The log-likelihood of a Gaussian mixture as ADBench defines it, with its Wishart prior at gamma = 1 and m = 0.
#include <cmath>
#include <constgrad/constgrad.hpp>
#include <numbers>
#include <tuple>

#include "gradients.hpp"

namespace cg = constgrad;

namespace {

constexpr int d = mixture::dimensions, k = mixture::components, below = d * (d - 1) / 2;
using Parameters = cg::TensorMap<const double, k, mixture::row>;
using Points = cg::TensorMap<const double, d, cg::dyn>;

// The squared distance of each point from each component, as defined: |Q x - Q mean|^2, with all Q in one product.
constexpr auto direct = [](auto factors, auto shift, auto points) {
  const auto whitened = cg::reshape<k, d, -1>(cg::matmul(cg::reshape<k * d, d>(factors), points)) - shift;
  return cg::sum<1>(cg::square(whitened));
};

// The same as a quadratic form in {x, 1}, over the pairs i <= j of its entries. This needs less work and memory, but
// loses digits where a mean is many standard deviations from the origin.
constexpr auto expanded = [](auto factors, auto shift, auto points, auto i, auto j) {
  const auto affine = cg::concat<2>(factors, -shift);
  const auto form = cg::reshape<k, (d + 1) * (d + 1)>(cg::matmul<true, false>(affine, affine));
  const auto coefficients = cg::gather<1>(form, (d + 1) * i + j) * cg::where(cg::equal(i, j), 1.0, 2.0);
  const auto homogeneous = cg::concat<0>(points, cg::ones_like(cg::sum<0, cg::keep>(points)));
  return cg::matmul(coefficients, cg::gather<0>(homogeneous, i) * cg::gather<0>(homogeneous, j));
};

// `places` unpacks a factor from {diagonal, lower triangle, 0}.
template <auto distances>
constexpr auto log_likelihood = [](auto theta, auto points, auto places, auto... indices) {
  const auto alpha = cg::slice<k, 1>(theta, 0, 0);
  const auto mean = cg::slice<k, d>(theta, 0, 1);
  const auto log_diagonal = cg::slice<k, d>(theta, 0, 1 + d);
  const auto packed = cg::concat<1>(cg::exp(log_diagonal), cg::slice<k, below>(theta, 0, 1 + 2 * d));
  const auto factors = cg::gather<1>(cg::pad<0, 0, 0, 1>(packed), places);

  const auto shift = cg::sum<2, cg::keep>(factors * cg::expand_dims<1>(mean));
  const auto scores = alpha + cg::sum<1, cg::keep>(log_diagonal) - 0.5 * distances(factors, shift, points, indices...);
  return cg::sum(cg::logsumexp<0>(scores)) - cg::extent<1>(points) * cg::logsumexp(alpha) +
         0.5 * cg::sum(cg::square(packed));
};

const struct Pairs {
  Pairs() {
    for (int row = 0, next = 0; row <= d; ++row)
      for (int col = row; col <= d; ++col, ++next) i(next) = row, j(next) = col;
  }
  cg::Tensor<int, (d + 1) * (d + 2) / 2> i, j;
} pairs;

const auto places = [] {
  cg::Tensor<int, d, d> result;
  int next = d;
  for (int col = 0; col < d; ++col)
    for (int row = 0; row < d; ++row) result(row, col) = row < col ? d + below : row == col ? row : next++;
  return result;
}();

// The terms that no parameter enters: the normalisers of the Gaussians and of the prior.
double constant(std::ptrdiff_t n) {
  using std::numbers::ln2, std::numbers::pi;
  constexpr int freedom = d + 1;
  double log_gamma = 0.25 * d * (d - 1) * std::log(pi);
  for (int j = 0; j < d; ++j) log_gamma += std::lgamma(0.5 * (freedom - j));
  return -0.5 * static_cast<double>(n) * d * std::log(2 * pi) + k * (0.5 * freedom * d * ln2 + log_gamma);
}

}  // namespace

double mixture_value(cg::Workspace* workspace, std::ptrdiff_t n, const double* theta, const double* points) {
  double value = 0;
  cg::compile(log_likelihood<direct>).into(*workspace, value, Parameters(theta), Points(points, n), places);
  return value + constant(n);
}

double mixture_gradient(cg::Workspace* workspace, std::ptrdiff_t n, const double* theta, const double* points,
                        double* dtheta) {
  double value = 0;
  cg::TensorMap<double, k, mixture::row> out(dtheta);
  cg::value_and_grad(log_likelihood<direct>)
      .into(*workspace, std::tie(value, out), Parameters(theta), Points(points, n), places);
  return value + constant(n);
}

double expanded_mixture_gradient(cg::Workspace* workspace, std::ptrdiff_t n, const double* theta, const double* points,
                                 double* dtheta) {
  double value = 0;
  cg::TensorMap<double, k, mixture::row> out(dtheta);
  cg::value_and_grad(log_likelihood<expanded>)
      .into(*workspace, std::tie(value, out), Parameters(theta), Points(points, n), places, pairs.i, pairs.j);
  return value + constant(n);
}
