// Scalar Programs at run time: their rules, so that they can be swept, and an interpreter for them and for their Plans.
#pragma once
#include <constgrad/autodiff/activity_analysis.hpp>
#include <constgrad/plan/planner.hpp>
#include <memory>
#include <stdexcept>
#include <unordered_map>
#include <vector>

#include "support/programs.hpp"

namespace test {

/// What the compiler would look up by an op's type.
struct ScalarOp {
  double (*eval)(const double* operands);
  const Rule* rule;  ///< null if its derivative is zero
};

template <class O, class... In> std::pair<const OpInfo*, ScalarOp> scalar_op() {
  const auto eval = [](const double* operands) {
    return [&]<int... K>(Ints<K...>) {
      return static_cast<double>(Call<O>::eval(static_cast<In>(operands[K])...));
    }(Count<sizeof...(In)>{});
  };
  if constexpr (constgrad::has_gradient<O>) {
    using Lookup =
        RuleFor<Mode::reverse, Call<O>, Empty, Types<Expr<double, ScalarShape>>, Types<Expr<In, ScalarShape>...>>;
    static_assert(Lookup::rule.kind == Rule::partials, "only those serve both modes");
    return {op_info<O>, {eval, &Lookup::rule}};
  } else {
    return {op_info<O>, {eval, nullptr}};
  }
}

/// The ops of the random programs, and those that their rules and the passes bring in.
inline const ScalarOp& lookup(const OpInfo* info) {
  using D = double;
  static const std::unordered_map<const OpInfo*, ScalarOp> table{
      scalar_op<op::Add, D, D>(),       scalar_op<op::Sub, D, D>(),        scalar_op<op::Mul, D, D>(),
      scalar_op<op::Div, D, D>(),       scalar_op<op::Neg, D>(),           scalar_op<op::Square, D>(),
      scalar_op<op::Sin, D>(),          scalar_op<op::Cos, D>(),           scalar_op<op::Exp, D>(),
      scalar_op<op::Tanh, D>(),         scalar_op<TanhSlope, D, D>(),      scalar_op<op::Where, bool, D, D>(),
      scalar_op<op::Less, D, D>(),      scalar_op<op::LogicalNot, bool>(), scalar_op<op::MulNoNan, D, D>(),
      scalar_op<op::Identity, D>(),     scalar_op<op::StopGradient, D>(),  scalar_op<DivGuarded, D, D>(),
      scalar_op<MulEitherZero, D, D>(), scalar_op<MulMasked, D, D, D>(),   scalar_op<MaskOfSeed, D>(),
      scalar_op<MaskOfSum, D, D>(),     scalar_op<op::NotEqual, D, D>(),   scalar_op<op::LogicalOr, bool, bool>()};
  const auto found = table.find(info);
  if (found == table.end()) throw std::logic_error("the interpreter lacks " + std::string(info->name));
  return found->second;
}

/// What ActivityAnalysis finds while compiling, for all the arguments and outputs.
class RunTimeActivity {
 public:
  RunTimeActivity(const Program& program, Mode mode)
      : program_(program),
        rule_index_(program.size, absent),
        varied_(program.size),
        active_(program.size),
        tracks_(program.size) {
    for (int id = 0; id < program.size; ++id) {
      const OpInfo* const info = program.nodes[id].op;
      if (info->computes_values && lookup(info).rule != nullptr) rule_index_[id] = rules_.insert(lookup(info).rule);
    }
    const auto passes = [&](int id, int k) {
      return rule_index_[id] != absent && rules_[rule_index_[id]]->passes_to(k);
    };
    const List<bool> all(program.argument_count(), true);
    find_varied(program, {all.data, all.size}, passes, varied_.data);
    find_active(program, {}, passes, varied_.data, active_.data);
    find_tracked(program, mode, active_.data, {}, tracks_.data);
  }

  ActiveProgram result() const {
    return {program_, program_, rule_index_.data, active_.data, rules_.data, tracks_.data};
  }

 private:
  Program program_;
  List<int> rule_index_;
  List<bool> varied_, active_, tracks_;
  List<const Rule*> rules_;
};

inline std::vector<double> interpret(const Program& program, const std::vector<double>& arguments) {
  List<double> values(program.size);
  for (int id = 0; id < program.size; ++id) {
    const Node& node = program.nodes[id];
    double operands[3]{};
    for (int k = 0; k < node.arity; ++k) operands[k] = values[program.input(id, k)];
    switch (node.op->role) {
      case Role::shape_of: break;
      case Role::literal: values[id] = static_cast<double>(node.value()); break;
      case Role::argument: values[id] = arguments.at(static_cast<std::size_t>(node.position())); break;
      default: values[id] = lookup(node.op).eval(operands);
    }
  }
  std::vector<double> outputs;
  for (int k = 0; k < program.output_count; ++k) outputs.push_back(values[program.outputs[k]]);
  return outputs;
}

/// Reads the packed slots, as exec/ does. A register that no step has set is NaN.
inline std::vector<double> interpret(const Draft& plan, const std::vector<double>& arguments) {
  List<double> registers(plan.facts.registers, std::numeric_limits<double>::quiet_NaN());
  for (const Step& step : plan.steps) {
    if (step.kind == Step::literal) registers[step.slot] = static_cast<double>(step.value);
    if (step.kind == Step::argument) registers[step.slot] = arguments.at(static_cast<std::size_t>(step.position()));
    if (step.kind != Step::compute) continue;
    double operands[most_packed_operands]{};
    for (int k = 0; k < step.count; ++k) operands[k] = registers[slot_in(step.slots, k + 1)];
    registers[slot_in(step.slots, 0)] = lookup(step.op).eval(operands);
    if (step.op->has_sincos_pair && arity_in(step.signature) == 2)
      registers[slot_in(step.slots, 2)] = step.op == op_info<op::Sin> ? std::cos(operands[0]) : std::sin(operands[0]);
  }
  std::vector<double> outputs;
  for (int k = plan.facts.first_output; k < plan.operands.size; ++k)
    outputs.push_back(registers[plan.operands[k].slot]);
  return outputs;
}

}  // namespace test
