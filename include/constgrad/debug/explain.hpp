// The optimised Program as formulas that a person can read.
#pragma once
#include <cctype>
#include <constgrad/debug/expression.hpp>
#include <cstdio>
#include <string>
#include <vector>

namespace constgrad {
namespace detail {

class Explanation {
 public:
  explicit Explanation(const Program& program)
      : p_(program), named_(named_nodes(program, 6)), names_(static_cast<std::size_t>(program.size)) {}

  std::string text() {
    std::string lines;
    int temporaries = 0;
    for (int id = 0; id < p_.size; ++id) {
      if (p_.role(id) == Role::argument) lines += formula(id, 0) + ": " + type(id) + "\n";
      if (!named_[id] || p_.nodes[id].op->category == Category::check) continue;
      const std::string name = "t" + std::to_string(temporaries++);
      lines += name + (p_.nodes[id].op->results == 1 ? ": " + type(id) : "") + " = " + formula(id, 0) + "\n";
      names_[static_cast<std::size_t>(id)] = name;
    }
    for (int k = 0; k < p_.output_count; ++k)
      lines += "result" + std::to_string(k) + ": " + type(p_.outputs[k]) + " = " + formula(p_.outputs[k], 0) + "\n";
    return lines;
  }

 private:
  enum Binding { loosest, as_sum, as_product, as_sign, tightest };

  std::string type(int id) const {
    std::string result(dtype_name(p_.nodes[id].dtype));
    for (int axis = 0; axis < p_.nodes[id].rank; ++axis)
      result += (axis == 0 ? "[" : ", ") + formula(p_.extent(id, axis), 0);
    return p_.nodes[id].rank == 0 ? result : result + "]";
  }

  std::string operands(int id) const {
    std::string result;
    for (int k = 0; k < p_.nodes[id].arity; ++k) result += (k == 0 ? "" : ", ") + formula(p_.input(id, k), loosest);
    return result;
  }

  /// MulNoNan is written mul_no_nan, and MatMul as its function is.
  static std::string function_name(const OpInfo& op) {
    std::string name;
    for (const char letter : op.name) {
      const auto byte = static_cast<unsigned char>(letter);
      if (std::isupper(byte) != 0 && !name.empty() && op.role != Role::matmul) name += '_';
      name += static_cast<char>(std::tolower(byte));
    }
    for (int k = 0; k < op.attribute_count && op.role != Role::cast; ++k)
      name += (k == 0 ? "<" : ", ") + std::to_string(op.attributes[k]);
    if (op.role == Role::cast) name += "<" + std::string(dtype_name(static_cast<DType>(op.attributes[0])));
    return op.attribute_count == 0 ? name : name + ">";
  }

  std::string formula(int id, int needed) const {
    if (!names_[static_cast<std::size_t>(id)].empty()) return names_[static_cast<std::size_t>(id)];
    const auto wrap = [&](Binding binding, const std::string& inner) {
      return binding < needed ? "(" + inner + ")" : inner;
    };
    const auto infix = [&](Binding binding, const char* symbol) {
      return wrap(binding, formula(p_.input(id, 0), binding) + symbol + formula(p_.input(id, 1), binding + 1));
    };
    switch (p_.role(id)) {
      case Role::argument: return "x" + std::to_string(p_.position(id));
      case Role::extent:
        return "x" + std::to_string(p_.position(id) / max_rank) + ".extent(" +
               std::to_string(p_.position(id) % max_rank) + ")";
      case Role::literal: {
        char digits[32];
        std::snprintf(digits, sizeof digits, "%.15Lg", p_.nodes[id].literal);
        return wrap(p_.nodes[id].literal < 0 ? as_sign : tightest, digits);
      }
      case Role::form: return "[" + operands(id) + "]";
      case Role::result: return formula(p_.input(id, 0), tightest) + "[" + std::to_string(p_.position(id)) + "]";
      case Role::add: return infix(as_sum, " + ");
      case Role::sub: return infix(as_sum, " - ");
      case Role::mul: return infix(as_product, " * ");
      case Role::div: return infix(as_product, " / ");
      case Role::neg: return wrap(as_sign, "-" + formula(p_.input(id, 0), tightest));
      default: return function_name(*p_.nodes[id].op) + "(" + operands(id) + ")";
    }
  }

  Program p_;
  List<bool> named_;
  std::vector<std::string> names_;
};

}  // namespace detail

/// The optimised program of g on such arguments, one formula to a line. Their values are not read.
template <Transformable G, class... Args> std::string explain(const G& /*g*/, const Args&... /*arguments*/) {
  return detail::Explanation(detail::FinalProgram<G, Args...>::program).text();
}

}  // namespace constgrad
