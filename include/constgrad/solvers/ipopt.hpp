// A nonlinear program for Ipopt, with exact sparse first and second derivatives.
#pragma once
#include <constgrad/core/hide_macros.hpp>

#include <IpIpoptData.hpp>
#include <IpSmartPtr.hpp>
#include <IpTNLP.hpp>
#include <constgrad/solvers/failure.hpp>
#include <constgrad/solvers/recorded_run.hpp>
#include <optional>

namespace constgrad {
namespace detail {
template <class F, class G, Index Size> class TracedIpoptProblem;
}  // namespace detail

/// Minimises f(x) for lower <= x <= upper and constraint_lower <= g(x) <= constraint_upper.
/// At first x starts at zero and is unbounded, and the constraints are g(x) = 0.
class IpoptProblem : public Ipopt::TNLP, public detail::FailureLog {
 public:
  /// Where the last solve ended. The multipliers have Ipopt's signs, and a warm start begins with them.
  struct Solution {
    Ipopt::SolverReturn status = Ipopt::UNASSIGNED;
    double objective = std::numeric_limits<double>::quiet_NaN();
    Eigen::VectorXd x, constraints, multipliers, lower_multipliers, upper_multipliers;
  };

  Eigen::VectorXd start, lower, upper, constraint_lower, constraint_upper;
  Solution solution;

  // Under limited-memory Ipopt asks for the Hessian's count too, but never for its pattern, which therefore waits.
  bool get_nlp_info(Ipopt::Index& n, Ipopt::Index& m, Ipopt::Index& jacobian_entries, Ipopt::Index& hessian_entries,
                    IndexStyleEnum& base) override {
    return succeeds([&] {
      solution.status = Ipopt::UNASSIGNED;
      fixed_are_ = Treatment::unknown;
      withheld_ = {};
      hessian_.reset();
      jacobian_ = jacobian_pattern();
      n = unknowns_;
      m = constraints_;
      base = C_STYLE;
      jacobian_entries = static_cast<Ipopt::Index>(jacobian_.entries().size());
      hessian_entries = hessian_count();
      return true;
    });
  }

  bool get_bounds_info(Ipopt::Index n, double* x_lower, double* x_upper, Ipopt::Index m, double* g_lower,
                       double* g_upper) override {
    return hand_over("lower", lower, x_lower, n) && hand_over("upper", upper, x_upper, n) &&
           hand_over("constraint_lower", constraint_lower, g_lower, m) &&
           hand_over("constraint_upper", constraint_upper, g_upper, m);
  }

  bool get_starting_point(Ipopt::Index n, bool wants_x, double* x, bool wants_z, double* z_lower, double* z_upper,
                          Ipopt::Index m, bool wants_lambda, double* lambda) override {
    return (!wants_x || hand_over("start", start, x, n)) &&
           (!wants_z || (hand_over("solution.lower_multipliers", solution.lower_multipliers, z_lower, n) &&
                         hand_over("solution.upper_multipliers", solution.upper_multipliers, z_upper, n))) &&
           (!wants_lambda || hand_over("solution.multipliers", solution.multipliers, lambda, m));
  }

  bool eval_f(Ipopt::Index /*n*/, const double* x, bool /*new_x*/, double& value) override {
    return succeeds([&] {
      objective_at(x, value);
      return finite<1>("the objective", &value);
    });
  }

  bool eval_grad_f(Ipopt::Index n, const double* x, bool /*new_x*/, double* gradient) override {
    return succeeds([&] {
      gradient_at(x, gradient);
      return usable("the objective's gradient", gradient, n, [&](int k) { return is_fixed(k, x); });
    });
  }

  bool eval_g(Ipopt::Index /*n*/, const double* x, bool /*new_x*/, Ipopt::Index m, double* values) override {
    return succeeds([&] {
      constraints_at(x, values);
      return finite("the column of constraints", values, m);
    });
  }

  // Ipopt asks for the pattern with null values, and then x is null too.
  bool eval_jac_g(Ipopt::Index /*n*/, const double* x, bool /*new_x*/, Ipopt::Index /*m*/, Ipopt::Index count,
                  Ipopt::Index* rows, Ipopt::Index* columns, double* values) override {
    if (values == nullptr) return write_pattern(jacobian_, rows, columns);
    return succeeds([&] {
      jacobian_at(x, values);
      const detail::MatrixEntry* const entries = jacobian_.entries().data();
      return usable("the constraints' Jacobian", values, count, [&](int k) { return is_fixed(entries[k].column, x); });
    });
  }

  // The lower triangle of the Hessian of factor * f + lambda . g.
  bool eval_h(Ipopt::Index /*n*/, const double* x, bool /*new_x*/, double factor, Ipopt::Index /*m*/,
              const double* lambda, bool /*new_lambda*/, Ipopt::Index count, Ipopt::Index* rows, Ipopt::Index* columns,
              double* values) override {
    return succeeds([&] {
      if (!hessian_) hessian_ = hessian_pattern();
      detail::require_length(name, "the Hessian's pattern", std::ssize(hessian_->entries()), count);
      if (values == nullptr) return write_pattern(*hessian_, rows, columns);
      hessian_at(x, factor, lambda, values);
      const detail::MatrixEntry* const entries = hessian_->entries().data();
      return usable("the Hessian", values, count,
                    [&](int k) { return is_fixed(entries[k].row, x) || is_fixed(entries[k].column, x); });
    });
  }

  // A TNLP cannot read Ipopt's options, so the length of the first iterate tells what became of the fixed variables.
  // Ipopt calls this before it takes a step or tests for convergence.
  bool intermediate_callback(Ipopt::AlgorithmMode /*mode*/, Ipopt::Index /*iteration*/, double /*objective*/,
                             double /*primal_infeasibility*/, double /*dual_infeasibility*/, double /*mu*/,
                             double /*step_norm*/, double /*regularisation*/, double /*dual_step*/,
                             double /*primal_step*/, Ipopt::Index /*trials*/, const Ipopt::IpoptData* data,
                             Ipopt::IpoptCalculatedQuantities* /*more*/) override {
    if (fixed_are_ != Treatment::unknown) return true;
    fixed_are_ = data->curr()->x()->Dim() < unknowns_ ? Treatment::dropped : Treatment::kept;
    if (fixed_are_ == Treatment::dropped || withheld_.what == nullptr) return true;
    report_not_finite(withheld_.what, withheld_.entry);
    return false;
  }

  void finalize_solution(Ipopt::SolverReturn status, Ipopt::Index n, const double* x, const double* z_lower,
                         const double* z_upper, Ipopt::Index m, const double* g, const double* lambda, double value,
                         const Ipopt::IpoptData* /*data*/, Ipopt::IpoptCalculatedQuantities* /*more*/) override {
    const auto copy = [](const double* from, Index size) -> Eigen::VectorXd {
      return Eigen::Map<const Eigen::VectorXd>(from, from == nullptr ? 0 : size);
    };
    succeeds([&] {
      solution = {status, value, copy(x, n), copy(g, m), copy(lambda, m), copy(z_lower, n), copy(z_upper, n)};
      return true;
    });
  }

 private:
  template <class F, class G, Index Size> friend class detail::TracedIpoptProblem;

  static constexpr std::string_view name = "ipopt_problem";

  /// Of the variables whose bounds are equal. Ipopt drops them by default. It keeps them under another
  /// fixed_variable_treatment, or if too few degrees of freedom would be left.
  enum class Treatment { unknown, dropped, kept };

  /// A derivative that is not finite, for which Ipopt got a zero while the Treatment was unknown.
  struct Withheld {
    const char* what = nullptr;
    int entry = 0;
  };

  IpoptProblem(int unknowns, int constraints)
      : start(Eigen::VectorXd::Zero(unknowns)),
        lower(Eigen::VectorXd::Constant(unknowns, -std::numeric_limits<double>::infinity())),
        upper(-lower),
        constraint_lower(Eigen::VectorXd::Zero(constraints)),
        constraint_upper(constraint_lower),
        unknowns_(unknowns),
        constraints_(constraints) {}

  virtual detail::ColouredMatrix jacobian_pattern() const = 0;
  virtual detail::ColouredMatrix hessian_pattern() const = 0;
  virtual int hessian_count() const = 0;
  virtual void objective_at(const double* x, double& value) = 0;
  virtual void gradient_at(const double* x, double* gradient) = 0;
  virtual void constraints_at(const double* x, double* values) = 0;
  virtual void jacobian_at(const double* x, double* values) = 0;
  virtual void hessian_at(const double* x, double factor, const double* lambda, double* values) = 0;

  template <class F> bool succeeds(const F& evaluate) const { return attempt(evaluate) == detail::Outcome::done; }

  bool is_fixed(int k, const double* x) const {
    return k < lower.size() && k < upper.size() && lower[k] == upper[k] && x[k] == lower[k];
  }

  /// Whether every derivative that Ipopt may use is finite. `of_fixed(k)` says if the k-th is in a fixed variable.
  template <class OfFixed> bool usable(const char* what, double* values, int count, const OfFixed& of_fixed) {
    for (int k = 0; k < count; ++k) {
      if (std::isfinite(values[k])) continue;
      if (fixed_are_ == Treatment::kept || !of_fixed(k)) {
        report_not_finite(what, k);
        return false;
      }
      if (fixed_are_ == Treatment::unknown) {
        // Ipopt factorises the Jacobian before the first iterate, and its linear solver must not see an infinity.
        withheld_ = {what, k};
        values[k] = 0;
      }
    }
    return true;
  }

  bool hand_over(std::string_view member, const Eigen::VectorXd& given, double* to, Index size) const {
    return succeeds([&] {
      detail::require_length(name, member, given.size(), size);
      if (given.hasNaN()) detail::raise<Error>(name, std::string(member) + " holds a NaN");
      std::copy_n(given.data(), size, to);
      return true;
    });
  }

  static bool write_pattern(const detail::ColouredMatrix& matrix, Ipopt::Index* rows, Ipopt::Index* columns) {
    for (const detail::MatrixEntry& entry : matrix.entries()) {
      *rows++ = entry.row;
      *columns++ = entry.column;
    }
    return true;
  }

  int unknowns_, constraints_;
  detail::ColouredMatrix jacobian_;
  std::optional<detail::ColouredMatrix> hessian_;
  Treatment fixed_are_ = Treatment::unknown;
  Withheld withheld_;
};

namespace detail {

struct NoConstraints {
  constexpr auto operator()(auto x) const { return constgrad::head<0>(x); }
};

struct NoObjective {
  constexpr auto operator()(auto x) const { return constgrad::sum(constgrad::head<0>(x)); }
};

template <class F, class G> struct Lagrangian : BuiltIn {
  constexpr auto operator()(const auto& x, const auto& factor, const auto& lambda, const auto& f_data,
                            const auto& g_data) const {
    return factor * std::apply([&](const auto&... data) { return F{}(x, data...); }, f_data) +
           constgrad::sum(as_tensor(lambda) * std::apply([&](const auto&... data) { return G{}(x, data...); }, g_data));
  }
};

template <class F, class G, Index Size> class TracedIpoptProblem final : public IpoptProblem {
  using X = ColumnIn<Size>;
  using Objective = typename F::Scalar;
  using Slope = decltype(grad(Objective{}));
  using Constraints = typename G::Column;
  using Push = decltype(jvp(Constraints{}));
  using Pull = decltype(vjp(Constraints{}));
  using Curve = decltype(hvp(Transformed<Lagrangian<Objective, Constraints>, Objective::options>{}));

  static constexpr Index rows() { return G::template fixed_length<X>(); }

  static constexpr auto diagnose() {
    if constexpr (!decltype(accepted<typename F::template Diagnostic<Slope, X>,
                                     typename G::template Diagnostic<Push, X, X>>())::value) {
      return std::false_type{};
    } else {
      using W = ColumnIn<rows()>;
      return accepted<typename G::template Diagnostic<Pull, W, X>,
                      typename Invocation<typename Curve::Fn, Curve::options, X, X, double, W, typename F::References,
                                          typename G::References>::Diagnostic>();
    }
  }

 public:
  using Accepted = decltype(diagnose());

  TracedIpoptProblem(int size, F f, G g)
      : IpoptProblem(
            size, solver_count(name, "constraints", g.length(X(Eigen::VectorXd::Zero(size).eval().data(), size)), 0)),
        f_(std::move(f)),
        g_(std::move(g)) {}

 private:
  X column(const double* x) const { return X(x, unknowns_); }
  auto weights(const double* lambda) const { return ColumnIn<rows()>(lambda, constraints_); }

  // Data that is bound by reference may have changed since the last solve, so each solve looks again.
  ColouredMatrix jacobian_pattern() const override {
    const Eigen::VectorXd zeros = Eigen::VectorXd::Zero(unknowns_);
    const X x = column(zeros.data());
    require_length(name, "the column of constraints", g_.length(x), constraints_);
    if constexpr (Recordable<G, Size>) {
      ColumnSets sets(unknowns_);
      if (const auto found = recorded_rows<1>(g_, sets))
        return {constraints_, unknowns_, entries_of(sets, *found), ColouredMatrix::Part::whole};
    }
    return {constraints_, unknowns_,
            std::apply([&](const auto&... data) { return pattern_of<Push, rows(), Size>(constraints_, x, x, data...); },
                       g_.data()),
            ColouredMatrix::Part::whole};
  }

  ColouredMatrix hessian_pattern() const override {
    ColumnSets sets(unknowns_);
    if (const auto found = recorded_hessian_rows(sets))
      return {unknowns_, unknowns_, entries_of(sets, *found), ColouredMatrix::Part::lower};
    const auto pattern = [&](const auto&... in) { return pattern_of<Curve, Size, Size>(unknowns_, in...); };
    return {unknowns_, unknowns_, on_curve_arguments(pattern), ColouredMatrix::Part::lower};
  }

  int hessian_count() const override {
    ColumnSets sets(unknowns_);
    if (const auto found = recorded_hessian_rows(sets)) return sets.lower_count(*found);
    return on_curve_arguments([](const auto&... in) { return lower_count_of<Curve, Size>(in...); });
  }

  static std::vector<MatrixEntry> entries_of(ColumnSets& sets, const List<int>& found) {
    const List<MatrixEntry> entries = sets.pattern(found);
    return {entries.begin(), entries.end()};
  }

  /// The sets of the rows of a derivative of untraced code, if they hold at every x, as Ipopt needs. Code that throws
  /// at the start has read a value.
  template <int Order, class H> std::optional<List<int>> recorded_rows(const H& function, ColumnSets& sets) const {
    const Eigen::VectorXd point = start.size() == unknowns_ ? start : Eigen::VectorXd::Zero(unknowns_);
    std::optional<RecordedRun<Order>> run;
    if (!Deferred::attempt([&] { run.emplace(function, column(point.data()), nullptr); })) Deferred::discard();
    if (!run || !run->holds_everywhere()) return std::nullopt;
    return run->row_sets(sets);
  }

  /// The same for the Lagrangian, if the objective or the constraints are untraced.
  std::optional<List<int>> recorded_hessian_rows([[maybe_unused]] ColumnSets& sets) const {
    if constexpr (Recordable<F, Size> || Recordable<G, Size>) {
      auto all = hessian_rows<Lagrangian<Objective, typename SolverFunctionOf<NoConstraints>::Column>>(f_, sets);
      const auto more = hessian_rows<Lagrangian<Transformed<NoObjective>, Constraints>>(g_, sets);
      if (!all || !more) return std::nullopt;
      for (int row = 0; row < unknowns_; ++row) {
        sets.include((*all)[row]);
        sets.include((*more)[row]);
        (*all)[row] = sets.united();
      }
      return all;
    }
    return std::nullopt;
  }

  /// Those of the objective's term or the constraints'. Term is the Lagrangian with that function alone.
  template <class Term, class H> std::optional<List<int>> hessian_rows(const H& function, ColumnSets& sets) const {
    if constexpr (Recordable<H, Size>) {
      return recorded_rows<2>(function, sets);
    } else {
      using TermCurve = decltype(hvp(Transformed<Term, Objective::options>{}));
      return on_curve_arguments(
          [&](const X& v, const X& x, double factor, const auto& lambda, const auto&... /*data*/) {
            if constexpr (std::is_same_v<H, F>) {
              return row_sets_of<TermCurve>(sets, v, x, factor, ColumnIn<0>(nullptr), f_.data(), std::tuple{});
            } else {
              return row_sets_of<TermCurve>(sets, v, x, factor, lambda, std::tuple{}, g_.data());
            }
          });
    }
  }

  /// `analyse` of arguments for Curve that have the right shapes.
  template <class Analyse> auto on_curve_arguments(const Analyse& analyse) const {
    const Eigen::VectorXd zeros = Eigen::VectorXd::Zero(std::max(unknowns_, constraints_));
    const X x = column(zeros.data());
    return analyse(x, x, 1.0, weights(zeros.data()), f_.data(), g_.data());
  }

  void objective_at(const double* x, double& value) override {
    f_.template run<Objective>(workspace_, value, column(x));
  }

  void gradient_at(const double* x, double* gradient) override {
    f_.template run<Slope>(workspace_, ColumnOut<Size>(gradient, unknowns_), column(x));
  }

  void constraints_at(const double* x, double* values) override {
    g_.template run<Constraints>(workspace_, ColumnOut<rows()>(values, constraints_), column(x));
  }

  void jacobian_at(const double* x, double* values) override {
    const auto push = [&](const double* v, double* out) {
      g_.template run<Push>(workspace_, ColumnOut<rows()>(out, constraints_), column(v), column(x));
    };
    const auto pull = [&](const double* w, double* out) {
      g_.template run<Pull>(workspace_, ColumnOut<Size>(out, unknowns_), weights(w), column(x));
    };
    jacobian_.evaluate(values, push, pull);
  }

  void hessian_at(const double* x, double factor, const double* lambda, double* values) override {
    const auto curve = [&](const double* v, double* out) {
      Curve{}.into(workspace_, ColumnOut<Size>(out, unknowns_), column(v), column(x), factor, weights(lambda),
                   f_.data(), g_.data());
    };
    hessian_->evaluate(values, curve, curve);
  }

  F f_;
  G g_;
  Workspace workspace_;
};

template <Index Size, class F, class G>
Ipopt::SmartPtr<IpoptProblem> make_ipopt_problem([[maybe_unused]] Index size, const F& f, const G& g) {
  using Made = TracedIpoptProblem<SolverFunctionOf<F>, SolverFunctionOf<G>, Size>;
  if constexpr (Made::Accepted::value)
    return new Made(solver_count("ipopt_problem", "unknowns", size), SolverFunctionOf<F>(bind(f)),
                    SolverFunctionOf<G>(bind(g)));
  return {};
}

}  // namespace detail

/// `objective(x)` is a scalar, and `constraints(x)` a scalar or a column. x is a fixed column.
/// Each function gets its own data, through `bind`.
template <Index Size, Transformable F, Transformable G = detail::NoConstraints>
  requires(Size > 0)
Ipopt::SmartPtr<IpoptProblem> ipopt_problem(const F& objective, const G& constraints = {}) {
  return detail::make_ipopt_problem<Size>(Size, objective, constraints);
}

/// The same, with a size that is known at run time.
template <Transformable F, Transformable G = detail::NoConstraints>
Ipopt::SmartPtr<IpoptProblem> ipopt_problem(Index size, const F& objective, const G& constraints = {}) {
  return detail::make_ipopt_problem<dyn>(size, objective, constraints);
}

}  // namespace constgrad

#include <constgrad/core/restore_macros.hpp>
