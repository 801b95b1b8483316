// A derivative rule as data: a small Program, and what it gives for each input. The sweeps only copy these Programs.
#pragma once
#include <constgrad/ir/program.hpp>

namespace constgrad::detail {

enum class Mode { reverse, forward };

/// What a rule returns for one input.
struct RuleOutput {
  enum Kind {
    unregistered,  ///< no derivative may pass
    zero,
    value,
    masking,  ///< a value whose zeros also stop an infinity or a NaN
  };
  Kind kind = unregistered;
  bool has_two_factors = false;
  int output = absent;  ///< of the rule's Program. Of two factors it is the outer, and the inner one precedes it
};

/// Why a derivative cannot pass through a node. autodiff/activity_analysis.hpp has the diagnostic of each.
enum class RuleProblem {
  none,
  misfit,        ///< the rule returns too many values, or one of the wrong rank
  not_linear,    ///< its vjp cannot be transposed
  untraceable,   ///< tracing the rule was refused
  in_body,       ///< the op's body cannot be differentiated
  integer,       ///< the node casts to an integer
  unregistered,  ///< there is no rule for an active operand
};

struct ActiveProgram;

struct Rule {
  enum Kind {
    none,
    partials,    ///< arguments: result, inputs
    vjp,         ///< arguments: cotangents, results, their usage if the op takes it, inputs
    jvp,         ///< arguments: tangents, results, inputs. Outputs: the results' tangents
    transposed,  ///< a vjp, which forward mode runs through `transpose`
  };

  constexpr RuleOutput output_for(int input) const { return input < output_count ? outputs[input] : RuleOutput{}; }

  /// A flag for each node of `program`: whether this output of it depends on the node.
  constexpr const bool* needed_by(int output) const { return needs + output * program.size; }

  /// False if the rule says that the derivative in this input is zero.
  constexpr bool passes_to(int input) const {
    return kind == jvp || input >= output_count || outputs[input].kind != RuleOutput::zero;
  }

  Kind kind = none;
  RuleProblem problem = RuleProblem::none;
  Program program = {};
  const RuleOutput* outputs = nullptr;  ///< by input, or for a jvp by result
  int output_count = 0;
  const bool* needs = nullptr;
  bool masks = false;  ///< the op's flag
  const ActiveProgram* transpose = nullptr;
};

/// A Program, with all that a sweep needs to differentiate it in some of its arguments.
struct ActiveProgram {
  constexpr const Rule& rule(int id) const { return *rules[rule_index[id]]; }

  Program program;        ///< as the rules read it, which may be with strict slopes
  Program original;       ///< for the values of its outputs
  const int* rule_index;  ///< by node, or `absent`
  const bool* active;     ///< by node: between a differentiated argument and a differentiated result
  const Rule* const* rules;
  const bool* tracks_masks;  ///< by node: its differentials have masks beside them
  bool takes_sides = false;  ///< at kinks. See trace/kinks.hpp
};

}  // namespace constgrad::detail
