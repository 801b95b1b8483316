// Eigen's rotations, on Vars at the identity and at half turns.
#include <constgrad/constgrad.hpp>

#include "eigen/differences.hpp"

namespace {

using namespace test;

template <class T> Eigen::Quaternion<T> unit_quaternion(const MatrixX<T>& a, Eigen::Index col) {
  return Eigen::Quaternion<T>(a(0, col), a(1, col), a(2, col), a(3, col)).normalized();
}

TEST_CASE("eigen: an angle and axis are right at any turn but none, where they are loud") {
  const auto round_trip = []<class T>(const MatrixX<T>& a) -> MatrixX<T> {
    return Eigen::AngleAxis<T>(unit_quaternion(a, 0)).toRotationMatrix();
  };
  const auto rotation_vector = []<class T>(const MatrixX<T>& a) -> MatrixX<T> {
    const Eigen::AngleAxis<T> turn(unit_quaternion(a, 0).toRotationMatrix());
    return turn.axis() * turn.angle();
  };
  CHECK(both_orders(round_trip, MatrixXd{{0}, {0}, {0}, {1}}) == "right");
  CHECK(both_orders(round_trip, MatrixXd{{-1}, {0}, {1}, {0}}) == "right");
  CHECK(both_orders(rotation_vector, MatrixXd{{2}, {0}, {1}, {0}}) == "right");
  CHECK(both_orders(rotation_vector, MatrixXd{{1}, {0}, {1e-17}, {0}}) == "right, then loud");
  CHECK(both_orders(rotation_vector, MatrixXd{{1}, {0}, {0}, {0}}) == "loud");
}

TEST_CASE("eigen: a rotation by a vector's norm about its direction is loud at zero") {
  const auto exponential = []<class T>(const MatrixX<T>& a) -> MatrixX<T> {
    const Eigen::Vector3<T> v = a;
    return Eigen::AngleAxis<T>(v.norm(), v.normalized()).toRotationMatrix();
  };
  CHECK(first_order(exponential, MatrixXd{{0}, {0}, {1}}) == "right");
  CHECK(first_order(exponential, MatrixXd::Zero(3, 1)) == "loud");
}

TEST_CASE("eigen: slerp is right between equal, opposite and distant quaternions") {
  const auto slerp = []<class T>(const MatrixX<T>& a) -> MatrixX<T> {
    return unit_quaternion(a, 0).slerp(a(0, 2), unit_quaternion(a, 1)).coeffs();
  };
  // The angle comes from the chord. Eigen's, from the cosine, is too noisy for second differences at small angles.
  const auto plain = [](const MatrixXd& a) -> MatrixXd {
    const Eigen::Vector4d from = unit_quaternion(a, 0).coeffs(), either = unit_quaternion(a, 1).coeffs();
    const Eigen::Vector4d to = from.dot(either) < 0 ? -either : either;
    const double t = a(0, 2), angle = 2 * std::asin((to - from).norm() / 2);
    if (angle == 0) return from;
    return (std::sin((1 - t) * angle) * from + std::sin(t * angle) * to) / std::sin(angle);
  };
  const double other = GENERATE(1.0, -1.0), apart = GENERATE(0.0, 1e-7, 0.3, 2.0);
  CAPTURE(other, apart);
  const MatrixXd a{{1, other, 0.3}, {0, apart, 0}, {0, 0, 0}, {0, 0, 0}};
  CHECK(first_order(slerp, a) == "right");
  CHECK(hessian_verdict(plain, slerp, a) == "right");
}

TEST_CASE("eigen: between orthogonal quaternions, slerp has the slope of the arc that it takes") {
  using Turn = Eigen::Quaternion<Once>;
  cg::GradientTape tape;
  const Once angle = tape.watch(0.0);
  // The far end is at the angle pi / 2 - angle, so the middle has w = cos(pi / 4 - angle / 2).
  const Turn middle = Turn::Identity().slerp(0.5, Turn(sin(angle), cos(angle), 0, 0));
  CHECK_THAT(tape.gradient(middle.w(), angle), WithinAbs(std::sqrt(0.125), 1e-14));
}

TEST_CASE("eigen: angular distances and orthogonal vectors are right on the axes") {
  const auto both = []<class T>(const MatrixX<T>& a) -> MatrixX<T> {
    const Eigen::Vector3<T> v = a.col(0).head(3);
    return v.unitOrthogonal() * unit_quaternion(a, 0).angularDistance(unit_quaternion(a, 1));
  };
  CHECK(first_order(both, MatrixXd{{1, 1}, {0, 1}, {0, 0}, {0, 0}}) == "right");
}

}  // namespace
