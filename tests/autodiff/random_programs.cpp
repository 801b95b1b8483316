// Seeded random scalar Programs, through the sweeps, the passes and the planner at run time.
// The reference is second-order Taylor arithmetic in long double, with formulas of its own.
#include <array>
#include <cmath>
#include <constgrad/autodiff/sweep.hpp>
#include <constgrad/passes/optimise.hpp>
#include <random>

#include "support/interpreter.hpp"

namespace test {
namespace {

constexpr int inputs = 3;
using Gradient = Eigen::Matrix<long double, inputs, 1>;
using Hessian = Eigen::Matrix<long double, inputs, inputs>;

struct Taylor {
  long double value = 0;
  Gradient gradient = Gradient::Zero();
  Hessian hessian = Hessian::Zero();
};

/// f(a), from f, f' and f'' at a's value.
Taylor composed(const Taylor& a, long double f, long double slope, long double curvature) {
  return {f, slope * a.gradient, slope * a.hessian + curvature * a.gradient * a.gradient.transpose()};
}
Taylor operator+(const Taylor& a, const Taylor& b) {
  return {a.value + b.value, a.gradient + b.gradient, a.hessian + b.hessian};
}
Taylor operator-(const Taylor& a) { return composed(a, -a.value, -1, 0); }
Taylor operator*(const Taylor& a, const Taylor& b) {
  const Hessian cross = a.gradient * b.gradient.transpose();
  return {a.value * b.value, a.value * b.gradient + b.value * a.gradient,
          a.value * b.hessian + b.value * a.hessian + cross + cross.transpose()};
}

/// A Program, and the reference for each of its values at one point.
class RandomProgram {
 public:
  explicit RandomProgram(unsigned seed) : random_(seed) {
    for (int k = 0; k < inputs; ++k) {
      point.push_back(static_cast<double>(below(4001) - 2000) / 1000);
      values_.push_back({sketch.given(), {point.back(), Gradient::Unit(k)}});
    }
    for (const double constant : {0.0, 1.0, -1.0, 2.0, 0.3}) values_.push_back({sketch.number(constant), {constant}});
    for (int steps = 2 + below(20); steps > 0; --steps) add_step();
    reference = values_.back().right;
    sketch.outputs = {values_.back().id};
  }

  Sketch sketch;
  std::vector<double> point;
  Taylor reference;
  long double largest = 1;  ///< of all that the reference met. Rounding errors are in proportion to it

 private:
  struct Value {
    int id;
    Taylor right;
  };

  /// The standard's distributions differ between libraries.
  int below(int count) { return static_cast<int>(random_() % static_cast<unsigned>(count)); }

  /// Half of the time one of the latest, so that the chains are long.
  Value operand() {
    const int size = static_cast<int>(values_.size());
    return values_[static_cast<std::size_t>(below(2) == 0 ? size - 1 - below(2) : below(size))];
  }

  /// A step that would leave the well-conditioned range is not used.
  void add_step() {
    const Value a = operand(), b = operand();
    const Value next = step(a, b);
    const long double size = std::max({std::abs(next.right.value), next.right.gradient.lpNorm<Eigen::Infinity>(),
                                       next.right.hessian.lpNorm<Eigen::Infinity>()});
    if (!(size < 100)) return;
    largest = std::max(largest, size);
    values_.push_back(next);
  }

  Value step(const Value& a, const Value& b) {
    const long double x = a.right.value, y = b.right.value, t = std::tanh(x);
    switch (below(13)) {
      case 0: return {sketch.emit<op::Add>(a.id, b.id), a.right + b.right};
      case 1: return {sketch.emit<op::Sub>(a.id, b.id), a.right + -b.right};
      case 2: return {sketch.emit<op::Mul>(a.id, b.id), a.right * b.right};
      case 3:
        if (std::abs(y) < 0.2L) return a;
        return {sketch.emit<op::Div>(a.id, b.id), a.right * composed(b.right, 1 / y, -1 / (y * y), 2 / (y * y * y))};
      case 4: return {sketch.emit<op::Neg>(a.id), -a.right};
      case 5: return {sketch.emit<op::Square>(a.id), a.right * a.right};
      case 6: return {sketch.emit<op::Sin>(a.id), composed(a.right, std::sin(x), std::cos(x), -std::sin(x))};
      case 7: return {sketch.emit<op::Cos>(a.id), composed(a.right, std::cos(x), -std::sin(x), -std::cos(x))};
      case 8: return {sketch.emit<op::Exp>(a.id), composed(a.right, std::exp(x), std::exp(x), std::exp(x))};
      case 9: return {sketch.emit<op::Tanh>(a.id), composed(a.right, t, 1 - t * t, -2 * t * (1 - t * t))};
      case 10: return {sketch.emit<op::Identity>(a.id), a.right};
      case 11: return {sketch.emit<op::StopGradient>(a.id), {x}};
      default: return std::abs(x - y) < 1e-3L ? a : choice(a, b);
    }
  }

  /// The branch that is not taken divides by zero, so a mask that leaks gives NaN.
  Value choice(const Value& a, const Value& b) {
    int compared[] = {a.id, b.id};
    const int is_less = sketch.elementwise(op_info<op::Less>, dtype_of<bool>, compared, 2);
    const Value taken = operand();
    const int poison = sketch.emit<op::Div>(b.id, sketch.emit<op::Sub>(a.id, a.id));
    const bool takes_first = a.right.value < b.right.value;
    return {sketch.emit<op::Where>(is_less, takes_first ? taken.id : poison, takes_first ? poison : taken.id),
            taken.right};
  }

  std::mt19937 random_;
  std::vector<Value> values_;
};

/// Records, on the same arguments, the gradient of each output of `function`. Forward mode takes a sweep for each
/// entry.
void differentiate(const Program& function, Mode mode, Sketch& derivative) {
  const List<int> arguments{derivative.given(), derivative.given(), derivative.given()};
  const RunTimeActivity activity(function, mode);
  const ActiveProgram source = activity.result();
  REQUIRE(first_problem(source).problem == RuleProblem::none);
  Sweep sweep(derivative, source, arguments.data);
  for (int output = 0; output < function.output_count; ++output) {
    for (int k = 0; k < (mode == Mode::reverse ? 1 : inputs); ++k) {
      List<Differential> seeds(mode == Mode::reverse ? function.output_count : inputs);
      seeds[mode == Mode::reverse ? output : k] = {derivative.number(1)};
      derivative.outputs.append(mode == Mode::reverse ? sweep.vjp(seeds, {0, 1, 2}) : sweep.jvp(seeds, {output}));
    }
  }
}

/// Holds the outputs to `right`: as they are, after each pass in turn, and as planned.
class Checker {
 public:
  Checker(const RandomProgram& source, const long double* right) : source_(source), right_(right) {}

  void check(const Program& program) const {
    Builder without_identities, simplified, live;
    check_program("as recorded", program);
    IdentityRemoval::run(program, without_identities);
    check_program("identity removal", without_identities.view());
    Simplification::run(without_identities.view(), simplified);
    check_program("simplification", simplified.view());
    DeadCodeElimination::run(simplified.view(), live);
    check_program("dead-code elimination", live.view());
    const List<int> inner(program.output_count);
    const Layout scalars[inputs]{};
    compare("planning", live.view(), interpret(Planner(live.view(), scalars, inner.data, true).draft, source_.point));
  }

 private:
  void check_program(const char* stage, const Program& program) const {
    if (verify(program)) FAIL(stage << " breaks: " << violation(program) << '\n' << to_text(program));
    compare(stage, program, interpret(program, source_.point));
  }

  void compare(const char* stage, const Program& program, const std::vector<double>& outputs) const {
    const long double tolerance = 1e-13L * source_.largest * source_.largest * source_.largest;
    for (std::size_t k = 0; k < outputs.size(); ++k)
      if (!(std::abs(outputs[k] - right_[k]) <= tolerance))
        FAIL(stage << ": output " << k << " is " << outputs[k] << ", not " << right_[k] << '\n' << to_text(program));
  }

  const RandomProgram& source_;
  const long double* right_;
};

TEST_CASE("random programs: values, gradients and Hessians are right in each mode, and after each pass") {
  constexpr unsigned programs = 3000;
  unsigned curved = 0;
  for (unsigned seed = 0; seed < programs; ++seed) {
    CAPTURE(seed);
    const RandomProgram random(seed);
    const Taylor& right = random.reference;
    Checker(random, &right.value).check(random.sketch.view());

    const Mode inner = seed % 2 == 0 ? Mode::reverse : Mode::forward,
               outer = seed % 4 < 2 ? Mode::reverse : Mode::forward;
    Sketch gradient, hessian;
    differentiate(random.sketch.view(), inner, gradient);
    REQUIRE(gradient.outputs.size == inputs);
    Checker(random, right.gradient.data()).check(gradient.view());
    differentiate(gradient.view(), outer, hessian);
    REQUIRE(hessian.outputs.size == inputs * inputs);
    Checker(random, right.hessian.data()).check(hessian.view());
    curved += right.hessian.isZero() ? 0U : 1U;
  }
  CHECK(curved > programs / 4);
}

}  // namespace
}  // namespace test
