// The arm's Jacobian as CasADi's users get it: the same template runs on its symbols, and it writes and compiles C.
#pragma once
#include <casadi/casadi.hpp>
#include <vector>

#include "arm.hpp"

template <> struct Eigen::NumTraits<casadi::SX> : Eigen::GenericNumTraits<casadi::SX> {};
template <class Op> struct Eigen::ScalarBinaryOpTraits<casadi::SX, double, Op> {
  using ReturnType = casadi::SX;
};
template <class Op> struct Eigen::ScalarBinaryOpTraits<double, casadi::SX, Op> {
  using ReturnType = casadi::SX;
};

class GeneratedJacobian {
 public:
  /// The arm's parameters are constants of the C. It is compiled with the benchmarks' flags.
  template <int Joints> explicit GeneratedJacobian(const Arm<Joints>& arm) {
    using casadi::SX;
    const SX state = SX::sym("state", casadi_int{3} * Joints);
    Eigen::Vector<SX, Joints> columns[3];
    for (int k = 0; k < 3 * Joints; ++k) columns[k / Joints][k % Joints] = state(k);
    const Eigen::Vector<SX, Joints> torque = arm(columns[0], columns[1], columns[2]);
    const SX slopes = densify(jacobian(vertcat(std::vector<SX>(torque.begin(), torque.end())), state));

    casadi::CodeGenerator generator("arm_jacobian.c");
    generator.add(casadi::Function("arm_jacobian", {state}, {slopes}, casadi::Dict{{"cse", true}}));
    const std::string file = generator.generate();
    library_ = casadi::Importer(file, "shell", {{"flags", casadi::StringVector{"-O3", "-march=native"}}});
    std::remove(file.c_str());
    function_ = reinterpret_cast<Signature*>(library_.get_function("arm_jacobian"));
  }

  /// The Jacobian is column-major.
  void operator()(const double* state, double* jacobian) const { function_(&state, &jacobian, nullptr, nullptr, 0); }

 private:
  using Signature = int(const double**, double**, casadi_int*, double*, int);
  casadi::Importer library_;
  Signature* function_;
};
