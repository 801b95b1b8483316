#include <constgrad/constgrad.hpp>

namespace cg = constgrad;

int main() {
  [[maybe_unused]] const Eigen::Vector3d v(1, 2, 3);
  [[maybe_unused]] const Eigen::Matrix3d m = Eigen::Matrix3d::Ones();
#if CASE == 0
  cg::grad([](auto x) { return cg::sum(cg::gather(x, cg::cast<int>(cg::floor(x) - 1))); })(v);
#elif CASE == 1   // "integer dtype"
  cg::grad([](auto x) { return cg::sum(cg::gather(x, cg::cast<int>(x - 1))); })(v);
#elif CASE == 2   // "not defined for these dtypes" "Gather"
  cg::gather(m, v);
#elif CASE == 3   // "shape"
  cg::scatter_add(v, Eigen::Vector2i(0, 1), v);
#elif CASE == 4   // "not defined for these dtypes" "ReduceMax"
  cg::logsumexp(Eigen::Vector2cd(1, 2));
#elif CASE == 5   // "shape"
  cg::softmax<2>(m);
#elif CASE == 6   // "shape"
  cg::pad<1, 1>(m);
#elif CASE == 7   // "no gradient registered" "Polygamma"
  cg::grad([](auto n, auto x) { return cg::polygamma(n, x); })(1.0, 2.0);
#elif CASE == 8   // "cg::cast"
  cg::compile(cg::xlogy)(1.0F, 2.0);
#elif CASE == 9   // "shape"
  cg::compile([](auto a) { return a.asDiagonal() * a; })(m);
#elif CASE == 10  // "not defined for these dtypes" "ReduceMax"
  cg::argmax(Eigen::Vector2cd(1, 2));
#elif CASE == 11  // "shape"
  cg::compile([](auto a) { return cg::tile<2>(cg::cumsum<1>(a)).topRows(1).reshaped().hnormalized(); })(v);
#elif CASE == 12  // "a constant index, slice or extent" "tile"
  cg::compile([](auto a) { return cg::tile(a, 1LL << 62); })(v);
#elif CASE == 13  // "shape"
  cg::tile<(1LL << 62)>(v);
#elif CASE == 14  // "shape"
  cg::reshape<(1LL << 40), (1LL << 40)>(v);
#elif CASE == 15  // "a constant index, slice or extent" "Slice"
  cg::compile([](auto a) { return a(1LL << 59, 1LL << 59) + a.row(0).tail(4).sum(); })(m);
#elif CASE == 16  // "shape"
  cg::compile([](auto a) { return a.hnormalized(); })(m);
#endif
}
