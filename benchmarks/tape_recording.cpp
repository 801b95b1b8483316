// Recording a function on the tape and reversing it once: against CppAD and ADOL-C doing the same, and against the
// compiled gradient. Every side keeps its memory between calls.
#include "compare.hpp"
#include "losses.hpp"
#include "tapes.hpp"

using Eigen::MatrixXd, Eigen::VectorXd;

struct OurRecording {
  double operator()(const auto& f, const VectorXd& at, VectorXd& gradient) {
    tape.reset();
    x.clear();
    for (const double entry : at) x.push_back(tape.watch(entry));
    const cg::Var<double> value = f(x);
    gradient = bench::flat(tape.gradient(value, x));
    return value.value();
  }

  cg::GradientTape tape;
  std::vector<cg::Var<double>> x;
};

#ifdef CONSTGRAD_HAS_CPPAD
struct CppadRecording {
  static constexpr const char* name = "CppAD, recording and reversing";

  CppadRecording() { CppAD::thread_alloc::hold_memory(true), tape.check_for_nan(false); }

  double operator()(const auto& f, const VectorXd& at, VectorXd& gradient) {
    x.assign(at.begin(), at.end());
    CppAD::Independent(x, 0, false);  // without the comparisons
    tape.Dependent(x, std::vector<CppAD::AD<double>>{f(x)});
    const double value = tape.Forward(0, at)[0];
    gradient = tape.Reverse(1, VectorXd::Ones(1).eval());
    return value;
  }

  CppAD::ADFun<double> tape;
  std::vector<CppAD::AD<double>> x;
};
#endif

#ifdef CONSTGRAD_HAS_ADOLC
struct AdolcRecording {
  static constexpr const char* name = "ADOL-C, recording and reversing";

  double operator()(const auto& f, const VectorXd& at, VectorXd& gradient) {
    constexpr unsigned entries = 1U << 26;  // enough that no part of the tape goes to a file
    double value = 0, seed = 1;
    x.resize(static_cast<std::size_t>(at.size()));
    trace_on(tag, 1, entries, entries, entries, entries);  // it keeps the values, which spares it a forward sweep
    for (std::size_t i = 0; i < x.size(); ++i) x[i] <<= at[static_cast<Eigen::Index>(i)];
    f(x) >>= value;
    trace_off();
    fos_reverse(tag, 1, static_cast<int>(at.size()), &seed, gradient.data());
    return value;
  }

  static constexpr short tag = 1;
  std::vector<adouble> x;
};
#endif

void compare(const bench::Row& row, const VectorXd& x, auto ours, auto baseline) {
  VectorXd dx(x.size()), base_dx(x.size());
  double value = 0, base_value = 0;
  bench::compare(
      row, [&] { value = ours(x, dx); }, [&] { base_value = baseline(x, base_dx); },
      [&] { return bench::agree(value, base_value) && bench::agree(dx, base_dx); });
}

template <class Recording> auto recorded(Recording& recording, const auto& f) {
  return [&](const VectorXd& x, VectorXd& dx) { return recording(f, x, dx); };
}

template <class Peer> void compare_with(const std::string& name, const VectorXd& x, const auto& f) {
  OurRecording ours;
  Peer peer;
  compare({name, Peer::name, 0.5}, x, recorded(ours, f), recorded(peer, f));
}

void compare_with_peers([[maybe_unused]] const std::string& name, [[maybe_unused]] const VectorXd& x,
                        [[maybe_unused]] const auto& f) {
#ifdef CONSTGRAD_HAS_CPPAD
  compare_with<CppadRecording>(name, x, f);
#endif
#ifdef CONSTGRAD_HAS_ADOLC
  compare_with<AdolcRecording>(name, x, f);
#endif
}

/// The value and gradient of f, compiled.
auto compiled(auto f) {
  return [f, workspace = std::make_shared<cg::Workspace>()](const VectorXd& x, VectorXd& dx) {
    double value = 0;
    cg::value_and_grad(f).into(*workspace, std::tie(value, dx), x);
    return value;
  };
}

/// The same, with one entry on the tape for each operation on whole values.
auto taped(auto f) {
  return [f](const VectorXd& at, VectorXd& dx) {
    cg::GradientTape tape;
    const auto x = tape.watch(at);
    const auto value = f(x);
    dx = tape.gradient(value, x);
    return value.value();
  };
}

void rosenbrock() {
  const VectorXd x = VectorXd::Random(1'250'001);
  const auto by_entries = []<class T>(const std::vector<T>& v) {
    T total = 0;
    for (std::size_t i = 0; i + 1 < v.size(); ++i) {
      const T valley = v[i + 1] - v[i] * v[i], offset = 1 - v[i];
      total += 100 * (valley * valley) + offset * offset;
    }
    return total;
  };
  compare_with_peers("tape: Rosenbrock, 1e7 operations", x, by_entries);

  OurRecording ours;
  compare({"tape: Rosenbrock, by entries", "our compiled gradient", bench::no_target}, x, recorded(ours, by_entries),
          compiled([](auto v) { return loss::rosenbrock(v.array()); }));
  bench::compare_bytes({"tape: memory of those operations", "32 bytes each", 1}, ours.tape.bytes(),
                       32 * ours.tape.size());
}

void pendulum() {
  const auto swing = []<class T>(const std::vector<T>& p) {
    T angle = p[0], speed = p[1];
    for (int step = 0; step < 10'000; ++step) {
      speed -= 1e-3 * (p[2] * sin(angle) + p[3] * speed);
      angle += 1e-3 * speed;
    }
    return angle;
  };
  compare_with_peers("tape: pendulum, 8e4 operations", VectorXd{{1, 0, 9.81, 0.1}}, swing);
}

void logistic() {
  const MatrixXd X = MatrixXd::Random(10'000, 100);
  const Eigen::ArrayXd y = Eigen::ArrayXd::Random(X.rows()).sign();
  compare({"tape: logistic regression, by arrays", "our compiled gradient", bench::no_target},
          VectorXd::Random(X.cols()),
          taped([&](const auto& w) { return cg::sum(cg::log(1 + cg::exp(-y * (X * w).array()))); }),
          compiled(cg::bind(loss::logistic, std::cref(X), std::cref(y))));
}

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
#ifndef CONSTGRAD_HAS_CPPAD
  bench::skip("CppAD");
#endif
#ifndef CONSTGRAD_HAS_ADOLC
  bench::skip("ADOL-C");
#endif
  pendulum();  // first, as each recording of ADOL-C pays for the most values that it has ever held
  rosenbrock();
  logistic();
}
