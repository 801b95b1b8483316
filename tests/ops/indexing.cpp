// Eigen's ways to index. One generic body runs on Eigen's objects, on handles and on Vars.
#include <constgrad/constgrad.hpp>
#include <vector>

#include "support/check.hpp"

using Eigen::MatrixXd, Eigen::VectorXd;
using Eigen::indexing::all, Eigen::indexing::last, Eigen::indexing::seq, Eigen::indexing::seqN;
using test::near, test::randomised;

namespace {
/// An indexed view has no `data` in Eigen 3.4, so it is evaluated. Its shape counts too.
constexpr auto shaped = [](const auto&... part) {
  return std::tuple{std::tuple{part.eval(), part.rows(), part.cols()}...};
};

template <class F, class... X> void check_like_eigen(F f, const X&... x) { CHECK(near(cg::compile(f)(x...), f(x...))); }
}  // namespace

TEST_CASE("indexing: sequences pick from a column and from a row") {
  const auto f = [](const auto& v) {
    return shaped(v(seq(1, 3)), v(seq(0, 4, 2)), v(seq(2, last)), v(seq(1, last - 1, 2)), v(seq(last, 0, -2)),
                  v(seq(last / 2, last)), v(seq(0, (last - 1) / 2 + 1)), v(seqN(1, 2)), v(seqN(last, 3, -1)),
                  v(seqN(last - 3, 2, 3)), v(seq(2, 1)), v(std::array{4, 0, 4}));
  };
  check_like_eigen(f, randomised(VectorXd(6)));
  check_like_eigen(f, randomised(Eigen::Array<double, 1, 5>()));
}

TEST_CASE("indexing: the bounds may be traced") {
  check_like_eigen(
      [](const auto& v, auto i) {
        return shaped(v(seq(i, v.size() - 1)), v(seq(i, last)), v(seq(0, last, i)), v(seqN(i, i)), v(seqN(1, 2, i)));
      },
      randomised(VectorXd(6)), 2);
}

TEST_CASE("indexing: each axis of a matrix takes its own sort of index") {
  const auto f = [](const auto& m, const auto& at) {
    return std::tuple{shaped(m(all, at), m(at, all), m(at, at), m(1, all), m(all, last), m(last, at), m(at, 0),
                             m(seq(1, 2), seq(0, last, 2)), m.col(1)(at, all), m.row(1)(at), m.col(0)(at.transpose())),
                      m(last, last - 1), m(4), m.reshaped()(last - 1), m.col(2)(last)};
  };
  check_like_eigen(f, randomised(MatrixXd(3, 4)), Eigen::VectorXi{{2, 0, 2}});
}

TEST_CASE("indexing: an entry that is picked twice has twice the slope") {
  constexpr auto f = [](auto x, auto picked) { return x(all, picked).sum() + x(seq(1, last), 0).sum() + 4 * x(7); };
  const MatrixXd right{{1, 0, 2, 0}, {2, 0, 6, 0}, {2, 0, 2, 0}};
  CHECK(near(cg::grad(f)(Eigen::Matrix3Xd::Ones(3, 4).eval(), std::vector{2, 0, 2}), right));

  cg::GradientTape tape;
  const auto x = tape.watch(MatrixXd::Ones(3, 4).eval());
  CHECK(near(tape.gradient(f(x, std::vector{2, 0, 2}) + 0 * x(last) + 0 * x.row(0)(seq(0, last, 3)).sum(), x), right));
  CHECK(near(x[1].value(), VectorXd::Ones(4)));
}

TEST_CASE("indexing: a tensor's axes are indexed one by one, and an integer drops its axis") {
  cg::Tensor<double, 2, 3, 2> t;
  for (int i = 0; i < 12; ++i) t.data()[i] = i;
  const auto picked = cg::compile([](auto x) { return x(1, seq(0, 2, 2), all); })(t);
  CHECK((picked.rank == 2 && near(picked, std::array{6, 7, 10, 11})));
}

TEST_CASE("indexing: what lies outside is an error") {
  const MatrixXd m = MatrixXd::Zero(2, 3);
  constexpr auto entry = cg::compile([](auto x, auto i) { return x(i); });
  CHECK_THROWS_AS(entry(m, 6), cg::IndexError);
  CHECK_THROWS_AS(entry(m, -1), cg::IndexError);
  CHECK_THROWS_AS(entry(MatrixXd(0, 3), 0), cg::IndexError);
  CHECK_THROWS_AS(cg::compile([](auto x) { return x(0, seq(1, 3)); })(m), cg::IndexError);
  CHECK_THROWS_AS(cg::compile([](auto x) { return x(0, seq(0, 4, 2)); })(m), cg::IndexError);
  CHECK_THROWS_AS(cg::Var<MatrixXd>(m)(0, seq(1, 3)), cg::IndexError);
}

TEST_CASE("indexing: an indexed view is an argument") {
  const VectorXd v{{1, 2, 3, 4, 5}};
  const MatrixXd m{{1, 2, 3}, {4, 5, 6}};
  constexpr auto twice = cg::grad([](auto x) { return x.squaredNorm(); });
  CHECK(near(twice(v(seq(0, 4, 2))), Eigen::Vector3d(2, 6, 10)));
  CHECK(near(twice(v(std::vector{4, 0})), Eigen::Vector2d(10, 2)));
  CHECK(near(twice(m(all, seq(last, 0, -2))), Eigen::Matrix2d{{6, 2}, {12, 8}}));
}

TEST_CASE("indexing: on plain objects, a sequence is what Eigen makes it") {
  VectorXd v{{1, 2, 3, 4, 5}};
  STATIC_REQUIRE(std::is_same_v<decltype(v(seq(1, last))), Eigen::VectorBlock<VectorXd>>);
  v(seq(0, last, 2)) *= 10;
  CHECK(near(v(seq(1, last - 1).reverse()).eval(), Eigen::Vector3d(4, 30, 2)));
  CHECK(near(v(seq(Eigen::fix<3>, last - 0)).eval(), Eigen::Vector2d(4, 50)));

  const Eigen::ArithmeticSequence<cg::Index, cg::Index, cg::Index> odd = seq(1, 6, 2);
  CHECK(near(std::tuple(odd.size(), odd[2], seq(1, 6, 2).reverse().first(), seqN(3, 2)[1]), std::tuple(3, 5, 5, 4)));
}
