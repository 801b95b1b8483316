// Holds the derivatives of a function of a matrix of Vars or duals to finite differences of the same code on doubles.
#pragma once
#include <Eigen/Dense>
#include <constgrad/constgrad.hpp>
#include <functional>
#include <string>
#include <vector>

#include "support/catch.hpp"

namespace cg = constgrad;

namespace test {

using Eigen::MatrixX, Eigen::MatrixXd, Eigen::VectorX;
using Once = cg::Var<double>;
using Twice = cg::Var<Once>;
using Forward = cg::Dual<double, 2>;
using ForwardTwice = cg::Dual<Forward, 1>;

template <class T> using MatrixFunction = std::function<MatrixX<T>(const MatrixX<T>&)>;

/// Each gives "right", or "loud" if the value is right and a derivative is NaN, or else the numbers that differ.
std::string gradient_verdict(const MatrixFunction<double>& plain, const MatrixFunction<Once>& taped, const MatrixXd& a);
std::string hessian_verdict(const MatrixFunction<double>& plain, const MatrixFunction<Twice>& taped, const MatrixXd& a);
std::string tangent_verdict(const MatrixFunction<double>& plain, const MatrixFunction<Forward>& dual,
                            const MatrixXd& a);
std::string curvature_verdict(const MatrixFunction<double>& plain, const MatrixFunction<ForwardTwice>& dual,
                              const MatrixXd& a);

template <class F> std::string first_order(const F& f, const MatrixXd& a) { return gradient_verdict(f, f, a); }
template <class F> std::string second_order(const F& f, const MatrixXd& a) { return hessian_verdict(f, f, a); }

/// One verdict if both orders have it.
template <class F> std::string both_orders(const F& f, const MatrixXd& a) {
  const std::string first = first_order(f, a), second = second_order(f, a);
  return first == second ? first : first + ", then " + second;
}

template <class F> std::string on_duals(const F& f, const MatrixXd& a) { return tangent_verdict(f, f, a); }
template <class F> std::string on_nested_duals(const F& f, const MatrixXd& a) { return curvature_verdict(f, f, a); }

template <class T> MatrixX<T> single(const T& x) { return MatrixX<T>::Constant(1, 1, x); }

/// Fixed entries of no pattern.
MatrixXd generic(Eigen::Index rows, Eigen::Index cols, int seed = 0);

MatrixXd diagonal(const std::vector<double>& entries);

/// Regular 3 x 3 matrices: generic, the identity, diagonal, triangular, a permutation, and with scattered zeros.
std::vector<MatrixXd> regular_matrices();

}  // namespace test
