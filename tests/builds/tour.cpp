// A short tour of the library, as a user's file: strict warnings, no exceptions, no RTTI, and a small stack.
#include <pthread.h>

#include <Eigen/Dense>
#include <algorithm>
#include <cmath>
#include <complex>
#include <constgrad/constgrad.hpp>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <vector>

namespace cg = constgrad;
using Eigen::ArrayXd, Eigen::MatrixXd, Eigen::Vector3d;

namespace {

constexpr std::size_t stack_bytes = std::size_t{512} * 1024;  // a thread's on macOS
int failures = 0;

void check(const char* what, bool holds) {
  if (!holds) std::printf("FAILED: %s\n", what), ++failures;
}

/// 19 entries fill several packs of any width, and leave a tail.
template <class T> void vector_functions(T tolerance) {
  const auto f = [](auto x) {
    return cg::sum(cg::where(x > 0, cg::log(x) + cg::pow(x, x), cg::tanh(x)) + cg::sin(x) * cg::exp(x));
  };
  const Eigen::ArrayX<T> at = Eigen::ArrayX<T>::LinSpaced(19, -2, 3);
  const Eigen::ArrayX<T> right = at.unaryExpr([](T x) {
    const T chosen = x > 0 ? 1 / x + std::pow(x, x) * (std::log(x) + 1) : 1 / (std::cosh(x) * std::cosh(x));
    return chosen + (std::cos(x) + std::sin(x)) * std::exp(x);
  });
  check("vector functions", ((cg::grad(f)(at) - right).abs() <= tolerance * (1 + right.abs())).all());
}

void extremes() {
  const auto f = [](auto x) { return std::tuple{cg::reduce_max(-x), cg::reduce_min(x), cg::softmax(x)[1]}; };
  const auto [highest, lowest, weight] = cg::compile(f)(ArrayXd{{700, 900, 800, 750, 850}});
  check("extremes", highest == -700 && lowest == 700 && std::abs(weight - 1) < 1e-15);
}

void products() {
  const MatrixXd a = MatrixXd::Random(70, 50), b = MatrixXd::Random(50, 30);
  const auto f = [](auto left, auto right) { return (left * right).squaredNorm(); };
  check("products", cg::grad(f)(a, b).isApprox(2 * a.lazyProduct(b).eval().lazyProduct(b.transpose())));

  const Eigen::Matrix3d m{{4, 1, 0}, {2, 5, 1}, {0, 1, 3}};
  check("logdet", cg::grad([](auto x) { return cg::logdet(x); })(m).isApprox(m.inverse().transpose()));
}

void dtypes() {
  const Eigen::ArrayXcd z = Eigen::ArrayXcd::Random(5);
  check("complex", cg::grad([](auto x) { return cg::sum(cg::real(cg::exp(x))); })(z).isApprox(z.exp().conjugate()));
  check("half", cg::grad([](auto x) { return x * x; })(Eigen::half(1.5F)) == Eigen::half(3));
}

void batches_and_threads() {
  const std::vector<Vector3d> points(50'001, Vector3d(2, 3, 6));
  const auto directions = cg::with<cg::Threads{3}>(cg::vmap(cg::grad([](auto p) { return p.norm(); })))(points);
  const auto picked = cg::vmap<0, cg::shared>([](auto row, auto at) { return cg::gather(row, at).squaredNorm(); });
  check("a batched gather", (picked(MatrixXd::Ones(40, 5).eval(), Eigen::VectorXi{{4, 0, 4}}).array() == 3).all());
  check("vmap", ((directions.rowwise() - Vector3d(2, 3, 6).transpose() / 7).array().abs() < 1e-15).all());

  const auto [value, gradient] = cg::with<cg::Threads{3}>(cg::value_and_grad([](auto x) { return cg::sum(x * x); }))(
      ArrayXd::Constant(300'001, 2).eval());
  check("threads", value == 1'200'004 && (gradient == 4).all());
}

void loops() {
  const auto decay = [](auto rate, auto steps) {
    return cg::repeat(steps, [](auto amount, auto k) { return amount * (1 - k); }, 8.0, rate);
  };
  check("repeat", cg::hessian(decay)(0.5, 3) == 24);

  const auto unrolled = [](auto x) {
    auto y = x;
    for (int k = 0; k < 150; ++k) y = y * x;
    return y;
  };
  check("a long program", cg::grad(unrolled)(1.0) == 151);
}

void tape_and_text() {
  cg::GradientTape tape;
  const auto x = tape.watch(3.0);
  auto y = x;
  for (int k = 0; k < 100'000; ++k) y = y + x;
  check("tape", tape.gradient(y * x, x) == 600'006);
  check("explain", cg::explain(cg::grad([](auto v) { return cg::sin(v); }), 1.0).find("cos") != std::string::npos);
}

void large_codes() {
  const auto volume = cg::untraced([]<class T>(const Eigen::MatrixX<T>& a) -> T {
    const Eigen::LLT<Eigen::MatrixX<T>> llt(a * a.transpose());
    return llt.matrixLLT().diagonal().array().log().sum();
  });
  const MatrixXd a = MatrixXd::Random(16, 16) + 9 * MatrixXd::Identity(16, 16);
  check("matrix nodes", (cg::grad(volume)(a) * a.transpose()).isIdentity(1e-12));

  const auto cubic = cg::untraced([](const auto& x) { return x[0] * x[0] * x[1] + x[1] / 2; });
  check("second partials", cg::hessian(cubic)(Eigen::VectorXd{{3, 5}}) == MatrixXd{{10, 6}, {6, 0}});
}

void* tour(void* /*unused*/) {
  vector_functions(1e-14), vector_functions(1e-5F);
  extremes(), products(), dtypes(), batches_and_threads(), loops(), tape_and_text(), large_codes();
  return nullptr;
}

}  // namespace

int main() {
  pthread_attr_t attributes;
  pthread_t thread{};
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes);
  check("a thread", pthread_create(&thread, &attributes, tour, nullptr) == 0 && pthread_join(thread, nullptr) == 0);

  // Without exceptions an error goes to the handler, so this is how the program ends.
  cg::set_error_handler([](const char* text) {
    check("the error's text", std::string_view(text).find("(3) and (4)") != std::string_view::npos);
    std::exit(std::min(failures, 1));  // NOLINT(concurrency-mt-unsafe): the other threads are idle
  });
  (void)cg::compile([](auto a, auto b) { return a + b; })(ArrayXd::Zero(3).eval(), ArrayXd::Zero(4).eval());
  std::puts("FAILED: no error was raised");
  return 1;
}
