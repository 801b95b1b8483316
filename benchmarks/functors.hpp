// Ceres functors as people write them. They know nothing of constgrad.
#pragma once
#include <ceres/rotation.h>

#include <Eigen/Geometry>

/// A point seen by a camera with an angle-axis rotation, a translation, a focal length and two radial distortions.
struct Reprojection {
  template <class T> bool operator()(const T* camera, const T* point, T* residuals) const {
    T p[3];
    ceres::AngleAxisRotatePoint(camera, point, p);
    for (int axis = 0; axis < 3; ++axis) p[axis] += camera[3 + axis];
    const T u = -p[0] / p[2];
    const T v = -p[1] / p[2];
    const T radius_squared = u * u + v * v;
    const T scale = camera[6] * (1.0 + radius_squared * (camera[7] + camera[8] * radius_squared));
    residuals[0] = scale * u - seen_u;
    residuals[1] = scale * v - seen_v;
    return true;
  }
  double seen_u = 10, seen_v = 20;
};

/// An edge of a pose graph. Each pose is a position and a quaternion.
struct RelativePose {
  template <class T>
  bool operator()(const T* from_position, const T* from_turn, const T* to_position, const T* to_turn,
                  T* residuals) const {
    using Position = Eigen::Map<const Eigen::Vector3<T>>;
    using Turn = Eigen::Map<const Eigen::Quaternion<T>>;
    const Eigen::Quaternion<T> back = Turn(from_turn).conjugate();
    const Eigen::Quaternion<T> turn = back * Turn(to_turn);
    const Eigen::Vector3<T> step = back * (Position(to_position) - Position(from_position));
    Eigen::Vector<T, 6> miss;
    miss.template head<3>() = step - seen_step.cast<T>();
    miss.template tail<3>() = T(2.0) * (seen_turn.cast<T>() * turn.conjugate()).vec();
    Eigen::Map<Eigen::Vector<T, 6>>{residuals} = weights.cast<T>() * miss;
    return true;
  }
  Eigen::Vector3d seen_step{0.3, -0.1, 0.2};
  Eigen::Quaterniond seen_turn = Eigen::Quaterniond(0.9, 0.1, 0.2, 0.3).normalized();
  Eigen::Matrix<double, 6, 6> weights = Eigen::Matrix<double, 6, 6>::Random();
};

/// A sample of a Michaelis-Menten curve whose half point is known.
struct Saturation {
  template <class T> bool operator()(const T* top, T* residual) const {
    residual[0] = y - top[0] * x / (half_point + x);
    return true;
  }
  double x = 0.7, y = 2, half_point = 0.4;
};

/// A sample of exp(m x + c).
struct Growth {
  template <class T> bool operator()(const T* m, const T* c, T* residual) const {
    residual[0] = y - exp(m[0] * x + c[0]);
    return true;
  }
  double x = 0.7, y = 2;
};

/// The distance of a sample from a circle, which is a centre and a radius.
struct Circle {
  template <class T> bool operator()(const T* circle, T* residual) const {
    const T dx = x - circle[0];
    const T dy = y - circle[1];
    residual[0] = sqrt(dx * dx + dy * dy) - circle[2];
    return true;
  }
  double x = 3, y = -2;
};
