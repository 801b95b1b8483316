// The reprojection Jacobian, compiled once behind a plain signature.
#include "../reprojection.hpp"

#ifdef TRACED_ONLY
#include <constgrad/traced.hpp>
#else
#include <constgrad/constgrad.hpp>
#endif
#include <tuple>

namespace cg = constgrad;

void evaluate(const Vector12d& x, double* value, double* jacobian) {
  using Rows = Eigen::Matrix<double, 2, 12, Eigen::RowMajor>;
  constexpr auto both = cg::value_and_jacobian([](auto v) { return reproject(cg::unpack(v)); });
  both.into(std::tuple{Eigen::Map<Eigen::Vector2d>(value), Eigen::Map<Rows>(jacobian)}, x);
}
