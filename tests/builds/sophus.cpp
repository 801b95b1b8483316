// Sophus inside a Ceres functor, and inside untraced code. Only the build `newest-ceres` has it.
#ifdef CONSTGRAD_HAS_SOPHUS
#include <constgrad/solvers/ceres.hpp>
//
#include <sophus/se3.hpp>

#include "solvers/against_jets.hpp"

namespace {

struct Between {
  template <class T> bool operator()(const T* from, const T* twist, T* residuals) const {
    using Twist = Eigen::Vector<T, 6>;
    const Eigen::Map<const Sophus::SE3<T>> pose(from);
    Eigen::Map<Twist>{residuals} = (pose.inverse() * Sophus::SE3<T>::exp(Eigen::Map<const Twist>(twist))).log();
    return true;
  }
};

}  // namespace

TEST_CASE("sophus: a pose functor, also at the identity") {
  CHECK(test::same_as_jets<Between, 6, 7, 6>({0.5, -0.5, 0.5, 0.5, 1, 2, 3, 0.1, 0.2, 0.3, -0.4, 0.5, 0.6}));
  CHECK(test::same_as_jets<Between, 6, 7, 6>({0, 0, 0, 1, 1, 2, 3, 0, 0, 0, 0, 0, 0}));
}

TEST_CASE("sophus: the logarithm undoes the exponential, to second order") {
  constexpr auto round_trip =
      cg::untraced([]<class T>(const Eigen::Vector3<T>& w) { return Sophus::SO3<T>::exp(w).log().squaredNorm(); });
  CHECK(test::near(cg::hessian(round_trip)(Eigen::Vector3d(0.3, -0.2, 0.5)), 2 * Eigen::Matrix3d::Identity()));
}
#endif
