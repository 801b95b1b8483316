#include <Eigen/Geometry>
#include <constgrad/constgrad.hpp>
#include <constgrad/transforms/implicit.hpp>
#include <constgrad/transforms/tangent.hpp>

namespace cg = constgrad;

int main() {
#if CASE == 0
  cg::implicit([](auto x, auto p) { return cg::polygamma(p, x); })(1.0, 2.0);
#elif CASE == 1  // "as many equations"
  cg::implicit([](auto x, auto p) { return x.sum() - p; })(Eigen::Vector2d(1, 2), 3.0);
#elif CASE == 2  // "no gradient registered" "Polygamma"
  cg::grad<1>(cg::implicit([](auto x, auto p) { return cg::polygamma(p, x); }))(1.0, 2.0);
#elif CASE == 3  // "argument index"
  cg::tangent_jacobian<1>([](auto q) { return q.w(); })(Eigen::Quaterniond::Identity());
#endif
}
