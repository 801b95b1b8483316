// The optimised Program as formulas that a person can read.
#pragma once
#include <constgrad/control/jacobian_strategy.hpp>
#include <constgrad/debug/expression.hpp>
#include <constgrad/debug/listing.hpp>
#include <constgrad/ops/all.hpp>
#include <constgrad/ops/internal/masks.hpp>
#include <string>
#include <vector>

namespace constgrad {
namespace detail {

/// Precedence: a higher number binds more tightly.
enum class Binding { loosest = 0, comparison = 1, sum = 2, product = 3, sign = 4, power = 5, tightest = 6 };

/// How an op is written. `$k` and a letter is operand k, bracketed unless it binds as tightly as a sum (s), a
/// product (p), a factor (f) or a name (n). Ops that only guard a singular point read as the plain formula.
struct Notation {
  const char* family;
  Binding binding;
  std::string_view pattern;
};

inline constexpr Notation notations[] = {
    {&family_key<op::Add>, Binding::sum, "$0s + $1p"},
    {&family_key<op::Sub>, Binding::sum, "$0s - $1p"},
    {&family_key<Gap>, Binding::sum, "$0s - $1p"},
    {&family_key<op::Mul>, Binding::product, "$0p * $1f"},
    {&family_key<op::MulNoNan>, Binding::product, "$0p * $1f"},
    {&family_key<MulMasked>, Binding::product, "$0p * $1f"},
    {&family_key<MulEitherZero>, Binding::product, "$0p * $1f"},
    {&family_key<op::Div>, Binding::product, "$0p / $1f"},
    {&family_key<DivGuarded>, Binding::product, "$0p / $1f"},
    {&family_key<Direction>, Binding::product, "$0p / $1f"},
    {&family_key<NormSlope>, Binding::product, "$0p / $1f"},
    {&family_key<op::Neg>, Binding::sign, "-$0n"},
    {&family_key<op::Square>, Binding::power, "$0n^2"},
    {&family_key<op::Pow>, Binding::power, "$0n^$1n"},
    {&family_key<WholePower>, Binding::power, "$0n^$1n"},
    {&family_key<FractionalBase>, Binding::tightest, "$0n"},
    {&family_key<op::Less>, Binding::comparison, "$0s < $1s"},
    {&family_key<op::LessEqual>, Binding::comparison, "$0s <= $1s"},
    {&family_key<op::Greater>, Binding::comparison, "$0s > $1s"},
    {&family_key<op::GreaterEqual>, Binding::comparison, "$0s >= $1s"},
    {&family_key<op::Equal>, Binding::comparison, "$0s == $1s"},
    {&family_key<op::NotEqual>, Binding::comparison, "$0s != $1s"},
    {&family_key<PowBaseSlope>, Binding::product, "$2p * $1n^($2s - 1)"},
    {&family_key<PowExponentSlope>, Binding::product, "$0p * $1f"},
    {&family_key<TanhSlope>, Binding::sum, "1 - $0n^2"},
    {&family_key<SigmoidSlope>, Binding::product, "$0p * (1 - $0p)"},
    {&family_key<ErfSlope>, Binding::product, "2 / sqrt(pi) * exp(-$0n^2)"},
    {&family_key<HypotSlope>, Binding::product, "$1p / $0f"},
    {&family_key<Atan2Slope>, Binding::product, "$0p / ($0n^2 + $1n^2)"},
    {&family_key<AsinSlope>, Binding::product, "1 / sqrt(1 - $0n^2)"},
    {&family_key<AsinhSlope>, Binding::product, "1 / sqrt($0n^2 + 1)"},
    {&family_key<AcoshSlope>, Binding::product, "1 / (sqrt($0s - 1) * sqrt($0s + 1))"},
    {&family_key<AtanSlope>, Binding::product, "1 / (1 + $0n^2)"},
    {&family_key<AtanhSlope>, Binding::product, "1 / (1 - $0n^2)"},
    {&family_key<op::Norm>, Binding::tightest, "sqrt($1s)"},
    {&family_key<NormOfEntries>, Binding::tightest, "sqrt($0s)"},
};

/// It is a template so that only the programs that use it compile it.
template <class = void> class Explanation {
 public:
  explicit Explanation(const Listing& listing)
      : listing_(listing),
        program_(listing.program),
        named_(named_nodes(program_, 8)),
        names_(static_cast<std::size_t>(program_.size)) {
    // A result has a line of its own, so depth alone does not earn it a name.
    const List<bool> reused = named_nodes(program_, program_.size);
    for (int k = 0; k < program_.output_count; ++k) named_[program_.outputs[k]] = reused[program_.outputs[k]];
    for (int id = 0; id < program_.size; ++id) named_[id] = named_[id] || !listing.at(id).bodies.empty();
  }

  /// A body follows its loop or its branch, indented, with names of its own.
  std::string text(const std::string& indent = "") {
    std::string lines;
    int temporaries = 0;
    for (int id = 0; id < program_.size; ++id) {
      if (program_.role(id) == Role::argument) lines += indent + formula(id) + ": " + type(id) + "\n";
      if (!named_[id] || program_.nodes[id].op->category == Category::check) continue;
      const std::string name = "t" + std::to_string(temporaries++);
      lines +=
          indent + name + (program_.nodes[id].op->results == 1 ? ": " + type(id) : "") + " = " + formula(id) + "\n";
      names_[static_cast<std::size_t>(id)] = name;
      const auto& bodies = listing_.at(id).bodies;
      for (std::size_t k = 0; k < bodies.size(); ++k)
        lines += indent + "  " + body_name(id, k) + ":\n" + Explanation(bodies[k]).text(indent + "    ");
    }
    for (int k = 0; k < program_.output_count; ++k)
      lines += indent + "result" + std::to_string(k) + ": " + type(program_.outputs[k]) + " = " +
               formula(program_.outputs[k]) + "\n";
    return lines;
  }

  /// A line for each way in which a Jacobian runs.
  std::string strategies() const {
    std::string lines;
    for (std::size_t k = 0; k < std::size(strategy_descriptions); ++k) {
      for (const Mode mode : {Mode::forward, Mode::reverse}) {
        if ((program_.jacobians & strategy_bit(static_cast<JacobianStrategy>(k), mode)) == 0) continue;
        lines += mode == Mode::forward ? "# Jacobian in forward mode: " : "# Jacobian in reverse mode: ";
        lines += strategy_descriptions[k];
        lines += '\n';
      }
    }
    return lines;
  }

  std::string type(int id) const {
    std::string result(dtype_name(program_.nodes[id].dtype));
    for (int axis = 0; axis < program_.nodes[id].rank; ++axis)
      result += (axis == 0 ? "[" : ", ") + formula(program_.extent(id, axis));
    return program_.nodes[id].rank == 0 ? result : result + "]";
  }

  std::string body_name(int id, std::size_t k) const {
    const Control& control = listing_.at(id).control;
    if (control.has_test && k == 1) return "while";
    return control.branches ? (k == 0 ? "then" : "else") : control.backward ? "each step, from the last" : "each step";
  }

  std::string formula(int id, Binding needed = Binding::loosest) const {
    if (!names_[static_cast<std::size_t>(id)].empty()) return names_[static_cast<std::size_t>(id)];
    const auto wrap = [&](Binding binding, const std::string& inner) {
      return binding < needed ? "(" + inner + ")" : inner;
    };
    const Node& node = program_.nodes[id];
    for (const Notation& notation : notations)
      if (notation.family == node.op->family) return wrap(notation.binding, filled_in(id, notation.pattern));
    if (node.op->family == &family_key<op::Slice>) return slice(id);
    if (node.op->role == Role::reshape &&
        (is_column_of(id, program_.input(id, 0)) || is_column_of(program_.input(id, 0), id)))
      return operand(id, 0, needed);
    switch (node.op->role) {
      case Role::argument: return "x" + std::to_string(program_.position(id));
      case Role::extent: return "n" + std::to_string(extents_before(id));
      case Role::literal:
        return wrap(node.value() < 0 ? Binding::sign : Binding::tightest,
                    shortest_text(node.value(), is_floating(node.dtype) ? node.dtype : dtype_of<long double>));
      case Role::shape_of: return "[" + operands(id, node.arity) + "]";
      case Role::from_elements: return "[" + operands(id, node.arity - 1) + "]";
      case Role::result: return operand(id, 0, Binding::tightest) + "[" + std::to_string(program_.position(id)) + "]";
      case Role::report: return "watch<\"" + std::string(listing_.at(id).label) + "\">(" + operands(id, 1) + ")";
      case Role::matmul: return wrap(Binding::product, factor(id, 0) + " @ " + factor(id, 1));
      case Role::extent_arithmetic: return extent_formula(id, wrap);
      default:
        // A reduction to a scalar needs no shape.
        const bool whole = node.op->category == Category::reduction && node.rank == 0;
        return function_name(*node.op) + "(" + operands(id, whole ? 1 : node.arity) + ")";
    }
  }

 private:
  int extents_before(int id) const {
    int count = 0;
    while (id-- > 0) count += program_.role(id) == Role::extent ? 1 : 0;
    return count;
  }

  /// Mathematics does not tell a vector from an n x 1 matrix.
  bool is_column_of(int matrix, int vector) const {
    return program_.nodes[vector].rank == 1 && program_.nodes[matrix].rank == 2 &&
           program_.fixed_extent(matrix, 1) == 1;
  }

  std::string operand(int id, int k, Binding needed = Binding::loosest) const {
    return formula(program_.input(id, k), needed);
  }

  std::string operands(int id, int count) const {
    std::string result;
    for (int k = 0; k < count; ++k) result += (k == 0 ? "" : ", ") + operand(id, k);
    return result;
  }

  std::string filled_in(int id, std::string_view pattern) const {
    std::string result;
    for (std::size_t at = 0; at < pattern.size(); ++at) {
      if (pattern[at] != '$') {
        result += pattern[at];
        continue;
      }
      const char level = pattern[at + 2];
      result += operand(id, pattern[at + 1] - '0',
                        level == 's'   ? Binding::sum
                        : level == 'p' ? Binding::product
                        : level == 'f' ? Binding::sign
                                       : Binding::tightest);
      at += 2;
    }
    return result;
  }

  std::string factor(int id, int k) const {
    if (program_.nodes[id].op->attributes[k] == 0) return operand(id, k, Binding::sign);
    return operand(id, k, Binding::tightest) + (is_complex(program_.nodes[id].dtype) ? "^H" : "^T");
  }

  std::string extent_formula(int id, const auto& wrap) const {
    switch (program_.nodes[id].op->attributes[0]) {
      case ExtentArithmetic::add: return wrap(Binding::sum, filled_in(id, "$0s + $1p"));
      case ExtentArithmetic::sub: return wrap(Binding::sum, filled_in(id, "$0s - $1p"));
      case ExtentArithmetic::mul: return wrap(Binding::product, filled_in(id, "$0p * $1f"));
      case ExtentArithmetic::div: return wrap(Binding::product, filled_in(id, "$0p / $1f"));
      case ExtentArithmetic::min: return filled_in(id, "min($0s, $1s)");
      default: return filled_in(id, "broadcast($0s, $1s)");
    }
  }

  /// As NumPy writes it.
  std::string slice(int id) const {
    const int x = program_.input(id, 0), batch = program_.nodes[id].batch_axes();
    std::string result = formula(x, Binding::tightest);
    for (int axis = 0, kept = 0; axis < program_.nodes[x].rank; ++axis) {
      result += axis == 0 ? "[" : ", ";
      const std::string start = axis < batch ? "0" : operand(id, 2 + axis - batch, Binding::sum);
      if (axis >= batch && (program_.nodes[id].op->attributes[0] >> (axis - batch) & 1) != 0) {
        result += start;
        continue;
      }
      const int size = program_.extent(id, kept++);
      if (start != "0") {
        result += start + ":" + start + " + " + formula(size, Binding::sum);
      } else {
        result += ":" + (size == program_.extent(x, axis) ? "" : formula(size));
      }
    }
    return result + "]";
  }

  /// LogAddExp is written log_add_exp, and QR qr.
  static std::string function_name(const OpInfo& op) {
    const auto upper = [](char letter) { return letter >= 'A' && letter <= 'Z'; };
    std::string name;
    for (std::size_t at = 0; at < op.name.size(); ++at) {
      if (at > 0 && upper(op.name[at]) && !upper(op.name[at - 1])) name += '_';
      name += upper(op.name[at]) ? static_cast<char>(op.name[at] - 'A' + 'a') : op.name[at];
    }
    if (op.role == Role::cast) return name + "<" + std::string(dtype_name(static_cast<DType>(op.attributes[0]))) + ">";
    for (int k = 0; k < op.attribute_count; ++k) name += (k == 0 ? "<" : ", ") + std::to_string(op.attributes[k]);
    return op.attribute_count == 0 ? name : name + ">";
  }

  const Listing& listing_;
  Program program_;
  List<bool> named_;
  std::vector<std::string> names_;
};

}  // namespace detail

/// The optimised program of g on such arguments, one formula to a line. Their values are not read.
template <Transformable G, class... Args> std::string explain(const G& /*g*/, const Args&... /*arguments*/) {
  const detail::Listing listing =
      detail::listing_of<detail::AsRun, detail::WithMergedWhiles<detail::FinalProgram<G, Args...>>>();
  detail::Explanation<detail::Repeat<void, G>> explanation(listing);
  return explanation.strategies() + explanation.text();
}

}  // namespace constgrad
