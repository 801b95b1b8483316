// Derivatives that are compiled once, behind plain signatures, for several benchmarks and for Python's ctypes.
// Each returns the value, and writes the gradient.
#pragma once
#include <cstddef>

namespace constgrad {
class Workspace;
}

// The Gaussian mixture has 25 components in 10 dimensions. Its parameters are one row for each component: the log
// weight, the mean, the log diagonal of the inverse covariance's factor, and the factor's lower triangle by columns.
namespace mixture {
inline constexpr int dimensions = 10, components = 25;
inline constexpr int row = 1 + dimensions + dimensions * (dimensions + 1) / 2;
inline constexpr int parameters = components * row;
}  // namespace mixture

#pragma GCC visibility push(default)
extern "C" {
constgrad::Workspace* workspace_new();
void workspace_delete(constgrad::Workspace* workspace);

double rosenbrock_gradient(constgrad::Workspace* workspace, std::ptrdiff_t n, const double* x, double* dx);
double log_sum_exp_gradient(constgrad::Workspace* workspace, std::ptrdiff_t n, const double* x, double* dx);

// `data` is column-major.
double logistic_gradient(constgrad::Workspace* workspace, std::ptrdiff_t rows, std::ptrdiff_t cols, const double* w,
                         const double* data, const double* labels, double* dw);

// `points` has one row of n entries for each dimension.
double mixture_value(constgrad::Workspace* workspace, std::ptrdiff_t n, const double* theta, const double* points);
double mixture_gradient(constgrad::Workspace* workspace, std::ptrdiff_t n, const double* theta, const double* points,
                        double* dtheta);
double expanded_mixture_gradient(constgrad::Workspace* workspace, std::ptrdiff_t n, const double* theta,
                                 const double* points, double* dtheta);

// `starts` has a position and a speed for each oscillator in turn. `noise` has one row of paths for each step.
double oscillators_gradient(constgrad::Workspace* workspace, std::ptrdiff_t n, const double* stiffness,
                            const double* starts, double* slope);
double price_gradient(constgrad::Workspace* workspace, std::ptrdiff_t paths, std::ptrdiff_t steps, const double* p,
                      const double* noise, double* dp);
}
#pragma GCC visibility pop
