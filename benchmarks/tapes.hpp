// The tape-based peers behind one interface. Each records a function of a std::vector once, outside the timing. A call
// replays the tape forward and back, returns the value and writes the gradient.
#pragma once
#include <Eigen/Core>
#include <cstddef>
#include <vector>

#ifdef CONSTGRAD_HAS_CPPAD
#include <cppad/cppad.hpp>

class CppadTape {
 public:
  static constexpr const char* name = "CppAD, optimised tape reused";

  CppadTape(auto f, const Eigen::VectorXd& at) {
    CppAD::thread_alloc::hold_memory(true);
    std::vector<CppAD::AD<double>> x(at.begin(), at.end());
    CppAD::Independent(x);
    tape_.Dependent(x, std::vector<CppAD::AD<double>>{f(x)});
    tape_.optimize("no_conditional_skip no_compare_op");
    tape_.check_for_nan(false);
  }

  double operator()(const Eigen::VectorXd& x, Eigen::VectorXd& gradient) {
    const double value = tape_.Forward(0, x)[0];
    gradient = tape_.Reverse(1, seed_);
    return value;
  }

 private:
  CppAD::ADFun<double> tape_;
  Eigen::VectorXd seed_ = Eigen::VectorXd::Ones(1);
};
#endif

#ifdef CONSTGRAD_HAS_ADOLC
#include <adolc/adouble.h>
#include <adolc/interfaces.h>
#include <adolc/taping.h>

class AdolcTape {
 public:
  static constexpr const char* name = "ADOL-C, tape reused";

  AdolcTape(auto f, const Eigen::VectorXd& at) {
    constexpr unsigned entries = 1U << 26;  // enough that no part of the tape goes to a file
    trace_on(tag, 0, entries, entries, entries, entries);
    {
      std::vector<adouble> x(at.size());
      for (std::size_t i = 0; i < x.size(); ++i) x[i] <<= at[static_cast<Eigen::Index>(i)];
      double value = 0;
      f(x) >>= value;
    }
    trace_off();
  }
  AdolcTape(const AdolcTape&) = delete;
  AdolcTape& operator=(const AdolcTape&) = delete;
  ~AdolcTape() { removeTape(tag, ADOLC_REMOVE_COMPLETELY); }

  double operator()(const Eigen::VectorXd& x, Eigen::VectorXd& gradient) {
    const int n = static_cast<int>(x.size());
    double value = 0, seed = 1;
    zos_forward(tag, 1, n, 1, x.data(), &value);
    fos_reverse(tag, 1, n, &seed, gradient.data());
    return value;
  }

 private:
  static constexpr short tag = 1;  // one tape lives at a time
};
#endif
