// Each allocation of a call fails in turn.
#include <constgrad/constgrad.hpp>
#include <constgrad/solvers/element_residuals.hpp>
#include <constgrad/solvers/element_sum.hpp>

#include "support/check.hpp"
#include "support/heap.hpp"

#ifdef HEAP_IS_WATCHED
using Eigen::MatrixXd, Eigen::VectorXd;
using test::heap::countdown, test::heap::live;

namespace {
/// For each k, runs `scenario(attempt)`, in which `attempt(action)` fails the k-th allocation of the action, and says
/// whether that threw. The scenario returns whether all was well afterwards. Returns the number of failures.
long fail_each_allocation(const auto& scenario) {
  scenario([](const auto& action) { return action(), false; });  // for what is allocated once in a thread
  for (long k = 1;; ++k) {
    bool failed = false;
    const long before = live;
    const bool well = scenario([&](const auto& action) {
      countdown = k;
      try {
        action();
      } catch (const std::bad_alloc&) {
        failed = true;
      }
      return countdown = 0, failed;
    });
    const long leaked = live - before;
    CAPTURE(k);
    CHECK(well);
    CHECK(leaked == 0);
    if (!failed) return k - 1;
  }
}

constexpr auto spring = [](auto a, auto b) { return cg::square(a[0] - b[0]); };
}  // namespace

TEST_CASE("failures: the outputs and the Workspace serve again") {
  const auto g = cg::value_and_grad<0, 1, 2, 3>(
      [](auto a, auto b, auto t, auto list) { return cg::solve(a, b).sum() + cg::sum(t * t) + cg::sum(list * list); });
  const MatrixXd a = 2 * MatrixXd::Identity(20, 20);
  const VectorXd b = VectorXd::Ones(20);
  cg::TensorX<double, 1> t(70);
  t(69) = 3;
  const std::vector<double> list(80, 1);
  CHECK(fail_each_allocation([&](const auto& attempt) {
          double value = 0;
          MatrixXd da(1, 1);
          VectorXd db(2);
          cg::TensorX<double, 1> dt(3);
          std::vector<double> dlist(4);
          cg::Workspace workspace;
          const auto call = [&] { g.into(workspace, std::tie(value, da, db, dt, dlist), a, b + b, t, list); };
          attempt(call);
          da.setZero(), db.setZero(), std::fill_n(dt.data(), dt.size(), 0.0);
          call();
          return value == 20 + 9 + 80 && da == MatrixXd::Constant(20, 20, -0.5) && db == b / 2 && dt(69) == 6 &&
                 dlist == std::vector<double>(80, 2);
        }) >= 6);
}

TEST_CASE("failures: a Tensor that is assigned or resized stays as it was") {
  const cg::TensorX<double, 1> longer(5);
  const auto kept = [](const auto& change) {
    return fail_each_allocation([&](const auto& attempt) {
      cg::TensorX<double, 1> t(2);
      t(1) = 7;
      return attempt([&] { change(t); }) ? t.size() == 2 && t(1) == 7 : t.size() == 5 && t(1) == 0;
    });
  };
  CHECK(kept([&](auto& t) { t = longer; }) == 1);
  CHECK(kept([](auto& t) { t.resize({5}); }) == 1);
}

TEST_CASE("failures: a tape records on, and a gradient that fails does not spend it") {
  const VectorXd start{{1, 2}};
  CHECK(fail_each_allocation([&](const auto& attempt) {
          const cg::Variable<VectorXd> w(start);
          cg::GradientTape tape;
          const auto x = tape.watch(3.0);
          const auto loss = [&] {
            const auto entries = (x * w).entries();
            auto total = entries[0] + entries[1];
            for (int k = 0; k < 200; ++k) total += x * x;
            return total;
          };
          cg::Var<double> y;
          std::tuple<double, VectorXd> slopes;
          bool recorded = false;
          const auto call = [&] {
            if (!recorded) y = loss();
            recorded = true;
            slopes = tape.gradient(y, x, w);
          };
          if (attempt(call)) call();
          return std::get<0>(slopes) == 3 + 200 * 6 && std::get<1>(slopes) == Eigen::Vector2d(3, 3);
        }) >= 15);
}

TEST_CASE("failures: an assembly over elements leaves its outputs as they were") {
  const Eigen::MatrixXi edges{{0, 1}, {1, 2}};
  const VectorXd x{{1, 2, 4}};
  const auto check = [&]<class Elements>(std::type_identity<Elements>, const auto& assemble, const VectorXd& column,
                                         const MatrixXd& matrix) {
    return fail_each_allocation([&](const auto& attempt) {
      Elements elements({3, 1});
      VectorXd dense{{7}};
      Eigen::SparseMatrix<double> sparse(1, 1);
      sparse.insert(0, 0) = 8;
      cg::Index added = 0;
      const auto call = [&] {
        for (; added < edges.rows(); ++added) {
          VectorXd spare;
          Eigen::SparseMatrix<double> earlier;
          assemble(elements, spare, earlier);
          elements.template add<1, 1>(spring, edges.row(added));
        }
        assemble(elements, dense, sparse);
      };
      if (attempt(call) && (dense.size() != 1 || dense[0] != 7 || sparse.size() != 1 || sparse.coeff(0, 0) != 8))
        return false;
      call();
      return dense == column && MatrixXd(sparse) == matrix;
    });
  };
  CHECK(check(
            std::type_identity<cg::ElementSum>{},
            [&](auto& energy, auto&... out) { energy.value_grad_hessian(x, out...); }, VectorXd{{-2, -2, 4}},
            MatrixXd{{2, -2, 0}, {-2, 4, -2}, {0, -2, 2}}) >= 20);
  CHECK(check(
            std::type_identity<cg::ElementResiduals>{},
            [&](auto& graph, auto&... out) { graph.value_and_jacobian(x, out...); }, VectorXd{{1, 4}},
            MatrixXd{{-2, 2, 0}, {0, -4, 4}}) >= 20);
}
#else
TEST_CASE("failures: a size past the limit never reaches malloc") {
  CHECK_THROWS_AS((cg::TensorX<double, 1>(1LL << 40)), cg::ShapeError);
}
#endif
