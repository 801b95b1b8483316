// The inverse dynamics of a serial arm with revolute joints, by the recursive Newton-Euler algorithm. It is a template
// of its scalar, and knows nothing of constgrad.
#pragma once
#include <Eigen/Geometry>
#include <array>

/// The columns are the angles, the rates and the accelerations.
template <int Joints> using State = Eigen::Matrix<double, Joints, 3>;
template <int Joints> using Jacobian = Eigen::Matrix<double, Joints, 3 * Joints>;

/// A rigid body, and the joint that turns it about its own z.
struct Link {
  Eigen::Matrix3d axes = Eigen::Quaterniond::UnitRandom().toRotationMatrix();  // in its parent's frame, at the angle 0
  Eigen::Vector3d origin = Eigen::Vector3d::Random() / 5;                      // likewise
  Eigen::Vector3d mass_centre = Eigen::Vector3d::Random() / 10;
  Eigen::Matrix3d inertia = axes * Eigen::Vector3d(0.01, 0.02, 0.025).asDiagonal() * axes.transpose();
  double mass = 2 + origin.x();
};

template <int Joints> struct Arm {
  template <class T> using PerJoint = Eigen::Vector<T, Joints>;

  /// The torques at the joints.
  template <class T>
  PerJoint<T> operator()(const PerJoint<T>& angle, const PerJoint<T>& rate, const PerJoint<T>& acceleration) const {
    using Vector = Eigen::Vector3<T>;
    using std::cos, std::sin;
    Eigen::Matrix3<T> turn[Joints];
    Vector force[Joints], moment[Joints];

    // Outward: each link's motion in its own frame. Gravity is an upward acceleration of the base.
    Vector omega = Vector::Zero(), alpha = Vector::Zero(), linear(T(0), T(0), T(9.81));
    const auto linear_at = [&](const Eigen::Vector3d& point) -> Vector {
      return linear + alpha.cross(point) + omega.cross(omega.cross(point));
    };
    for (int j = 0; j < Joints; ++j) {
      const Link& link = links[j];
      const T cosine = cos(angle[j]), sine = sin(angle[j]);
      turn[j].col(0) = link.axes.col(0) * cosine + link.axes.col(1) * sine;
      turn[j].col(1) = link.axes.col(1) * cosine - link.axes.col(0) * sine;
      turn[j].col(2) = link.axes.col(2).cast<T>();

      linear = turn[j].transpose() * linear_at(link.origin);
      omega = turn[j].transpose() * omega;
      alpha = turn[j].transpose() * alpha + Vector(omega.y() * rate[j], -omega.x() * rate[j], acceleration[j]);
      omega.z() += rate[j];

      force[j] = link.mass * linear_at(link.mass_centre);
      moment[j] = link.inertia * alpha + omega.cross(Vector(link.inertia * omega)) - force[j].cross(link.mass_centre);
    }

    // Inward: each link also bears those beyond it.
    PerJoint<T> torque;
    for (int j = Joints - 1; j > 0; --j) {
      torque[j] = moment[j].z();
      const Vector borne = turn[j] * force[j];
      force[j - 1] += borne;
      moment[j - 1] += turn[j] * moment[j] - borne.cross(links[j].origin);
    }
    torque[0] = moment[0].z();
    return torque;
  }

  Link links[Joints];
};
