// The traced Jacobian of an arm's torques. Its twin is arm_jets.cpp.
#include "../traced_arm.hpp"

using Joints = Eigen::Vector<double, N>;
using Block = Eigen::Matrix<double, N, N>;
using Matrices = std::array<Eigen::Matrix3d, N>;
using Vectors = std::array<Eigen::Vector3d, N>;

std::tuple<Block, Block, Block> slopes(const Joints& q, const Joints& v, const Joints& a, const Matrices& frame,
                                       const Matrices& inertia, const Vectors& offset, const Vectors& centre,
                                       const std::array<double, N>& mass) {
  return cg::jacobian<0, 1, 2>(torques)(q, v, a, frame, inertia, offset, centre, mass);
}
