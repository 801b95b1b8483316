// Unchanged codes with many inputs, through cg::untraced and so on the tape: against Adept, and against their plain
// value. Every side keeps its memory between calls.
#include <constgrad/constgrad.hpp>
#include <constgrad/solvers/sparse_derivatives.hpp>

#include "compare.hpp"
#include "large_codes.hpp"

#ifdef CONSTGRAD_HAS_ADEPT
#define ADEPT_STACK_THREAD_UNSAFE  // its faster form
#include <adept.h>
#endif

using Eigen::MatrixXd, Eigen::VectorXd;
using Numbers = std::vector<double>;

Numbers numbers(const VectorXd& x) { return {x.begin(), x.end()}; }

/// Whether `change` is the derivative of f along v, to the accuracy of a central difference.
bool is_slope(const auto& f, const VectorXd& x, const VectorXd& v, const VectorXd& change) {
  const auto at = [&](double step) { return VectorXd(f(VectorXd(x + step * v))); };
  return change.isApprox((at(1e-7) - at(-1e-7)) / 2e-7, 1e-4);
}

/// Beside the plain value of the code.
void over_value(const std::string& name, const auto& code, const VectorXd& x, const auto& ours, const auto& is_right) {
  const Numbers start = numbers(x);
  const auto plain = [&] { benchmark::DoNotOptimize(code(start)); };
  bench::compare({name, "the plain value", bench::no_target}, ours, plain, is_right);
}

void gradient(const std::string& name, const auto& code, const VectorXd& x) {
  const Numbers start = numbers(x);
  const VectorXd v = VectorXd::Random(x.size());
  cg::Workspace workspace;
  Numbers slopes;
  const auto value = [&](const VectorXd& at) { return VectorXd::Constant(1, code(numbers(at))); };
  over_value(
      name + ", gradient", code, x, [&] { cg::grad(cg::untraced(code)).into(workspace, slopes, start); },
      [&] { return is_slope(value, x, v, VectorXd::Constant(1, v.dot(bench::flat(slopes)))); });
}

void against_adept([[maybe_unused]] const std::string& name, [[maybe_unused]] const auto& code,
                   [[maybe_unused]] const VectorXd& x) {
#ifdef CONSTGRAD_HAS_ADEPT
  const Numbers start = numbers(x);
  cg::Workspace workspace;
  Numbers ours, theirs = start;
  adept::Stack stack;
  std::vector<adept::adouble> inputs(start.size());
  const auto on_adept = [&] {
    adept::set_values(inputs.data(), static_cast<int>(x.size()), x.data());
    stack.new_recording();
    adept::adouble y = code(inputs);
    y.set_gradient(1.0);
    stack.compute_adjoint();
    adept::get_gradients(inputs.data(), static_cast<int>(x.size()), theirs.data());
  };
  bench::compare(
      {name + ", gradient", "Adept", 1}, [&] { cg::grad(cg::untraced(code)).into(workspace, ours, start); }, on_adept,
      [&] { return bench::agree(bench::flat(ours), bench::flat(theirs)); });
#endif
}

void second_derivatives(const std::string& name, const auto& code, const VectorXd& x) {
  const auto f = cg::untraced(
      [code]<class T>(const Eigen::VectorX<T>& at) -> T { return code(std::vector<T>(at.begin(), at.end())); });
  const VectorXd v = VectorXd::Random(x.size());
  cg::Workspace workspace;
  VectorXd product;
  MatrixXd hessian;
  over_value(
      name + ", Hessian-vector product", code, x, [&] { cg::hvp(f).into(workspace, product, v, x); },
      [&] { return is_slope(cg::grad(f), x, v, product); });
  over_value(
      name + ", Hessian", code, x, [&] { cg::hessian(f).into(workspace, hessian, x); },
      [&] { return bench::agree(VectorXd(hessian * v), product); });
}

void jacobians(const std::string& name, const VectorXd& x) {
  const auto step = []<class T>(const std::vector<T>& q) { return codes::water_step(q); };
  const auto f = cg::untraced(
      []<class T>(const Eigen::VectorX<T>& q) { return codes::water_step(std::vector<T>(q.begin(), q.end())); });
  const VectorXd v = VectorXd::Random(x.size());
  cg::Workspace workspace;
  MatrixXd dense;
  Eigen::SparseMatrix<double> sparse;
  auto sparse_of = cg::sparse_jacobian(f);
  over_value(
      name + ", Jacobian", step, x, [&] { cg::jacobian(f).into(workspace, dense, x); },
      [&] { return is_slope(f, x, v, dense * v); });
  over_value(
      name + ", sparse Jacobian", step, x, [&] { sparse_of.into(sparse, x); },
      [&] { return bench::agree(MatrixXd(sparse), dense); });
}

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
#ifndef CONSTGRAD_HAS_ADEPT
  bench::skip("Adept");
#endif
  const VectorXd river = 1 + 0.2 * VectorXd::Random(1000).array(), smile = 0.25 + 0.05 * VectorXd::Random(401).array();
  const VectorXd atoms = 8 * VectorXd::Random(300);
  const auto on_scalars = [](const std::string& name, const auto& code, const VectorXd& x) {
    against_adept(name, code, x);
    gradient(name, code, x);
  };
  on_scalars("shallow water, 1,000 inputs", codes::water, river);
  on_scalars("a lattice pricer, 401 inputs", codes::lattice, smile);
  on_scalars("a cluster, 300 inputs", codes::cluster, atoms);
  second_derivatives("a cluster, 300 inputs", codes::cluster, atoms);
  jacobians("a step of shallow water, 1,000 x 1,000", river);
  gradient("Kalman's filter, order 12", codes::kalman, 0.2 * VectorXd::Random(144));
  gradient("Kalman's filter, order 100", codes::kalman, 0.1 * VectorXd::Random(10'000));
  gradient("a fit by pivoted QR, 200 x 100", codes::fit, VectorXd::Random(20'000));
  gradient("a sparse LDLT, 100 x 100 grid", codes::membrane<true>, 2 + VectorXd::Random(10'000).array());
  gradient("a sparse LU, 100 x 100 grid", codes::membrane<false>, 2 + VectorXd::Random(10'000).array());
}
