#include <Eigen/Geometry>

#include "support/check.hpp"

using Eigen::Quaterniond, Eigen::Vector3d, Eigen::Vector4d;
using test::near;

TEST_CASE("Quaternion: members agree with Eigen's, off the unit sphere too") {
  static constexpr auto f = [](auto q, auto r, auto p) {
    return std::tuple{(q * r.conjugate()).coeffs(), q.inverse().coeffs(),
                      q.normalized().vec(),         q * p,
                      q.toRotationMatrix(),         q.dot(r) + q.w() * r.x() - q.y() * r.z() + q.norm()};
  };
  const Quaterniond q(0.5, -1, 2, 0.25), r(1, 2, -3, 4);
  const Vector3d p(1, 2, 3);
  const std::tuple right{Vector4d((q * r.conjugate()).coeffs()),
                         Vector4d(q.inverse().coeffs()),
                         Vector3d(q.normalized().vec()),
                         q * p,
                         q.toRotationMatrix(),
                         q.dot(r) + q.w() * r.x() - q.y() * r.z() + q.norm()};
  CHECK(near(cg::compile(f)(q, r, p), right));
}

TEST_CASE("Quaternion: derivatives of the product and the rotation") {
  static constexpr auto f = [](auto a, auto b, auto p) {
    return (cg::quaternion(a) * cg::quaternion(b).inverse()) * p;
  };
  const Vector4d a(0.5, -1, 0.2, 0.25), b(1, 0.5, -0.3, 0.4);
  const Vector3d p(1, 2, 3);
  test::check_derivatives(f, Vector3d((Quaterniond(a) * Quaterniond(b).inverse()) * p), a, b, p);
}

TEST_CASE("Quaternion: results and gradients come back as quaternions, also from a Map") {
  const Quaterniond q(1, 2, 3, 4);
  const Quaterniond squared = cg::compile([](auto x) { return x *= x; })(q);
  CHECK(near(squared.coeffs(), (q * q).coeffs()));

  static constexpr auto f = [](auto x) { return x.squaredNorm(); };
  const Quaterniond gradient = cg::grad(f)(Eigen::Map<const Quaterniond>(q.coeffs().data()));
  CHECK(gradient.coeffs() == 2 * q.coeffs());
  Vector4d out;
  cg::grad(f).into(Eigen::Map<Quaterniond>(out.data()), q);
  CHECK(out == 2 * q.coeffs());
  CHECK(cg::hessian(f)(q) == 2 * Eigen::Matrix4d::Identity());
}

TEST_CASE("Quaternion: so3_log undoes quaternion_exp, at any length and sign") {
  static constexpr auto f = [](auto w) { return cg::so3_log(cg::quaternion(-3 * cg::quaternion_exp(w).coeffs())); };
  for (const Vector3d& w : {Vector3d(0, 0, 0), Vector3d(1e-9, 0, -1e-8), Vector3d(1, -2, 2)})
    test::check_derivatives(f, w, w);
  const Quaterniond q = cg::compile([](auto w) { return cg::quaternion_exp(w); })(Vector3d(0, 0, 1));
  CHECK(near(q.coeffs(), Vector4d(0, 0, std::sin(0.5), std::cos(0.5))));
}
