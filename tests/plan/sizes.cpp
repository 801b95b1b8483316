#include <constgrad/constgrad.hpp>

#include "support/check.hpp"

using cg::Index;
using Eigen::MatrixXd, Eigen::VectorXd;
using test::contains;

namespace {
constexpr Index limit = Index{1} << 40, huge = std::numeric_limits<Index>::max(), million = 1'000'000;

std::string shape_error(const auto& action) { return test::thrown<cg::ShapeError>(action); }

/// The text of the error, if it came before anything was allocated or written.
template <class G, class... X> std::string refusal(const G& g, const X&... x) {
  using Result = decltype(g(x...));
  Result out{};
  cg::Workspace workspace;
  const std::string text = shape_error([&] { g.into(workspace, out, x...); });
  return workspace.bytes() == 0 && test::entries(out) == test::entries(Result{}) ? text : "too late: " + text;
}

/// `f(x, n)` must name `op` for each count that is wrong by itself.
void check_counts(const std::string& op, const auto& f) {
  const VectorXd x{{1, 2, 3}};
  for (const Index n : {Index{-1}, -huge - 1, limit + 1, huge})
    CHECK(refusal(cg::compile(f), x, n) == "constgrad: " + op + ": the extent " + std::to_string(n) +
                                               (n < 0 ? " is negative" : " is past the limit of 2^40"));
}

constexpr auto halve = [](auto state) { return cg::sin(state) / 2; };
}  // namespace

TEST_CASE("sizes: a Tensor is limited in bytes, and a TensorMap in entries") {
  using Map = cg::TensorMap<const double, cg::dyn, cg::dyn>;
  CHECK(shape_error([] { cg::TensorX<double, 2>(million, million); }) ==
        "constgrad: Tensor: the shape (1000000, 1000000) is past the limit of 2^40 bytes");
  CHECK(contains(shape_error([] { cg::TensorX<float, 3>(0, huge, huge); }), "past the limit"));
  CHECK(contains(shape_error([] { cg::TensorX<float, 1>(~std::size_t{0}); }), "-1 is negative"));
  CHECK(contains(shape_error([] { cg::Tensor<double, limit, limit>(); }), "past the limit"));
  CHECK(Map(nullptr, 1 << 20, 1 << 20).size() == limit);
  CHECK(contains(shape_error([] { Map(nullptr, 1 << 20, (1 << 20) + 1); }), "past the limit of 2^40 entries"));

  cg::TensorX<double, 1> kept(2);
  kept(1) = 5;
  CHECK(contains(shape_error([&] { kept.resize({limit}); }), "past the limit"));
  CHECK((kept.size() == 2 && kept(1) == 5));
}

TEST_CASE("sizes: a negative or absurd count is an error that names its op") {
  check_counts("Reshape", [](auto x, auto n) { return cg::reshape(x, n, n); });
  check_counts("tile", [](auto x, auto n) { return cg::tile(x, n); });
  check_counts("tile", [](auto x, auto n) { return x.replicate(n, n); });
  check_counts("pad", [](auto x, auto n) { return cg::pad(x, n, n); });
  check_counts("Broadcast", [](auto x, auto n) { return cg::broadcast_to(x, n, 3); });
  check_counts("arange", [](auto /*x*/, auto n) { return cg::arange(n); });
  check_counts("eye", [](auto /*x*/, auto n) { return cg::eye(n); });
  check_counts("repeat", [](auto x, auto n) { return cg::repeat(n, halve, x); });
  check_counts("repeat", [](auto x, auto n) { return cg::repeat<cg::Memory::checkpoints>(n, halve, x); });
}

TEST_CASE("sizes: an unsigned count is not cut down to fewer bits") {
  const auto twice = cg::compile([](auto x, auto n) { return cg::tile(x, n); });
  CHECK(contains(refusal(twice, VectorXd{{1}}, (std::size_t{1} << 48) + 2), "past the limit"));
  CHECK(contains(refusal(twice, VectorXd{{1}}, ~std::size_t{0}), "negative"));
}

TEST_CASE("sizes: the size of a slice from the end cannot overflow its start") {
  const auto last = cg::compile([](auto x, auto n) { return x.tail(n).sum() + x.bottomRows(n).sum(); });
  const VectorXd x{{1, 2, 3}};
  CHECK(last(x, 2) == 10);
  for (const Index n : {Index{-1}, Index{4}, huge}) CHECK_THROWS_AS(last(x, n), cg::IndexError);
  CHECK(contains(refusal(last, x, -huge - 1), "overflows"));
}

TEST_CASE("sizes: a value that is never stored is limited in entries") {
  const VectorXd x{{1, 2, 3}};
  const auto total = cg::compile([](auto v, auto n) { return cg::sum(cg::sin(cg::broadcast_to(v, n, n, 3))); });
  CHECK(refusal(total, x, million) ==
        "constgrad: Broadcast: the shape (1000000, 1000000, 3) is past the limit of 2^40 entries");
  CHECK(contains(refusal(total, x, limit), "past the limit"));

  const auto empty = cg::compile([](auto v, auto n) { return cg::sum(cg::reshape(v, 0, n, n)); });
  CHECK(empty(VectorXd(), 5) == 0);
  CHECK(contains(refusal(empty, VectorXd(), limit), "past the limit"));

  const auto read = cg::compile([](auto v, auto n) { return cg::sum(cg::broadcast_to(v, n[0], n[1], 3)); });
  CHECK(read(x, std::array<Index, 2>{2, 5}) == 60);
  CHECK(contains(refusal(read, x, std::array{limit, limit}), "past the limit"));

  const auto fixed = cg::compile([](auto v) { return cg::sum(cg::broadcast_to<limit, limit, 3>(v)); });
  CHECK(contains(refusal(fixed, Eigen::Vector3d(1, 2, 3)), "past the limit"));
  const auto constant = cg::compile([](auto v) { return cg::reshape(v, limit, limit); });
  CHECK(contains(refusal(constant, x), "overflows"));
}

TEST_CASE("sizes: what would be stored is measured before the first allocation") {
  const VectorXd x = VectorXd::Ones(million);
  const auto bytes = [](const std::string& text) {
    return text.starts_with("constgrad") && text.ends_with("past the limit of 2^40 bytes");
  };
  CHECK(bytes(refusal(cg::compile([](auto v) { return cg::outer(cg::exp(v), v); }), x)));
  CHECK(bytes(refusal(cg::compile([](auto v) { return cg::exp(v) * v.transpose(); }), x)));
  CHECK(bytes(refusal(cg::compile([](auto v) { return cg::diag(v); }), x)));
  CHECK(bytes(refusal(cg::compile([](auto v, auto n) { return cg::tile(v, n); }), x, million)));
  CHECK(bytes(refusal(cg::compile([](auto v, auto n) { return cg::pad(v, n, 0); }), x, limit / 2)));
  CHECK(bytes(refusal(cg::jacobian([](auto v) { return cg::sin(v); }), x)));
  CHECK(bytes(refusal(cg::vmap<0, cg::shared>([](auto a, auto v) { return a * v; }), x, x)));

  const auto slope = cg::grad([](auto start, auto n) { return cg::square(cg::repeat(n, halve, start)); });
  CHECK(refusal(slope, 1.0, limit / 4) == "constgrad: Scan: the shape (274877906944) is past the limit of 2^40 bytes");

  cg::GradientTape tape;
  const auto watched = tape.watch(x);
  CHECK(bytes(shape_error([&] { tape.jacobian(watched, watched); })));
}

TEST_CASE("sizes: an output with a maximum size is not written past it") {
  Eigen::Matrix<double, Eigen::Dynamic, 1, 0, 2> out = Eigen::Vector2d(7, 8);
  const auto same = cg::compile([](auto v) { return -v; });
  CHECK(contains(shape_error([&] { same.into(out, VectorXd{{1, 2, 3}}); }), "3 is past the output's maximum of 2"));
  CHECK(out == Eigen::Vector2d(7, 8));
  same.into(out, VectorXd{{1}});
  CHECK(out == VectorXd{{-1}});
}
