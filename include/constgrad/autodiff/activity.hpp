// Which nodes a derivative passes through, their rules, and whether anything stands in the way.
// A rule is instantiated only for a node that is reached, and a fault is a diagnose here, not yet an error.
#pragma once
#include <constgrad/autodiff/strict_slopes.hpp>

namespace constgrad::detail {

/// A flag for each argument or output of a Program.
template <class Mask> struct Flags;
template <int... On> struct Flags<Ints<On...>> {
  static constexpr bool values[sizeof...(On) + 1] = {(On != 0)..., false};
  static constexpr int size = sizeof...(On);
};

/// The first node of each distinct sort, and the sort of each node.
template <int Nodes> struct Sorts {
  int of[Nodes + 1]{};
  int first[Nodes + 1]{};
  int count = 0;
};

template <int Nodes> constexpr Sorts<Nodes> sort_by_op(const Program& program) {
  Sorts<Nodes> sorts;
  for (int id = 0, k = 0; id < Nodes; sorts.of[id++] = k) {
    for (k = 0; k < sorts.count && !same(program.nodes[sorts.first[k]].op, program.nodes[id].op);) ++k;
    if (k == sorts.count) sorts.first[sorts.count++] = id;
  }
  return sorts;
}

template <int Nodes> struct Reach {
  bool varied[Nodes + 1]{};  ///< depends on a differentiated argument
  bool active[Nodes + 1]{};  ///< and a differentiated result depends on it
};

/// `passes(id, k)` says whether a derivative can pass between a node and its input k.
template <int Nodes, class Arguments, class Outputs>
constexpr Reach<Nodes> reach(const Program& program, bool (*passes)(int, int)) {
  Reach<Nodes> r;
  for (int id = 0; id < Nodes; ++id) {
    const Node& node = program.nodes[id];
    if (node.op->category == Category::terminal) {
      r.varied[id] = node.op->role == Role::argument
                         ? is_floating(node.dtype) && node.literal < Flags<Arguments>::size &&
                               Flags<Arguments>::values[program.position(id)]
                         : node.op->role == Role::result && is_floating(node.dtype) && r.varied[program.input(id, 0)];
    } else if (node.op->category != Category::check) {
      for (int k = 0; k < node.arity && !r.varied[id]; ++k)
        r.varied[id] = r.varied[program.links[node.inputs + k]] && passes(id, k);
    }
  }
  for (int k = 0; k < program.output_count; ++k)
    if (k >= Flags<Outputs>::size || Flags<Outputs>::values[k])
      r.active[program.outputs[k]] = r.varied[program.outputs[k]];
  for (int id = Nodes; id-- > 0;) {
    if (!r.active[id]) continue;
    for (int k = 0, from = 0; k < program.nodes[id].arity; ++k)
      from = program.links[program.nodes[id].inputs + k],
      r.active[from] =
          r.active[from] || (r.varied[from] && (program.nodes[id].op->role == Role::result || passes(id, k)));
  }
  return r;
}

constexpr bool same_type(const Program& program, int a, int b, bool shaped) {
  if (program.nodes[a].dtype != program.nodes[b].dtype || (shaped && program.nodes[a].rank != program.nodes[b].rank))
    return false;
  for (int axis = 0; shaped && axis < program.nodes[a].rank; ++axis)
    if (program.fixed_extent(a, axis) != program.fixed_extent(b, axis)) return false;
  return true;
}

/// Whether two nodes of one op can share a rule. An elementwise rule is traced on scalars, and serves every shape.
constexpr bool same_signature(const Program& program, int a, int b, const bool* varied, const bool* active) {
  const Node& node = program.nodes[a];
  if (node.arity != program.nodes[b].arity) return false;
  if (node.op->category == Category::elementwise) {
    for (int k = 0; k < node.arity; ++k)
      if (program.nodes[program.links[node.inputs + k]].dtype !=
          program.nodes[program.links[program.nodes[b].inputs + k]].dtype)
        return false;
    return true;
  }
  for (int k = 0; k < node.arity; ++k) {
    const int x = program.input(a, k), y = program.input(b, k);
    if (!same_type(program, x, y, true) || (node.op->selective && varied[x] != varied[y])) return false;
  }
  for (int k = 0; k < node.op->results; ++k) {
    const int x = program.result(a, k), y = program.result(b, k);
    if (!same_type(program, x, y, true) || (node.op->selective && active[x] != active[y])) return false;
  }
  return true;
}

struct Obstacle {
  // The first few are a Rule's faults.
  enum Kind { none, misfit, not_linear, untraceable, inherited, integer, unregistered };
  Kind kind = none;
  int node = 0;
};

/// The earliest one. An integer on the path comes before a missing rule, which it is often the cause of.
constexpr Obstacle find_obstacle(const ActiveProgram& d) {
  Obstacle found;
  for (int id = 0; id < d.program.size; ++id) {
    if (!d.active[id] || d.rule_of[id] < 0) continue;
    const Node& node = d.program.nodes[id];
    const Rule& rule = *d.rules[d.rule_of[id]];
    if (rule.kind == Rule::none && node.op->results == 1 && !is_floating(node.dtype)) return {Obstacle::integer, id};
    if (found.kind != Obstacle::none) continue;
    if (rule.fault != Rule::sound) found = {static_cast<Obstacle::Kind>(rule.fault), id};
    for (int k = 0; k < node.arity && rule.kind != Rule::jvp && found.kind == Obstacle::none; ++k)
      if (d.active[d.program.links[node.inputs + k]] &&
          (k >= rule.entry_count || rule.entries[k].kind == Entry::unregistered))
        found = {Obstacle::unregistered, id};
  }
  return found;
}

/// In a rule every value is a tensor, so `*` is elementwise. Its run-time extents are `dyn`: operands already agree.
template <StaticProgram H, int Id, int... Axis>
auto rule_handle(Ints<Axis...>)
    -> Expr<TypeOf<H::program.nodes[Id].dtype>,
            StaticShape<sizeof...(Axis) == 0 ? Kind::scalar : Kind::tensor, H::program.fixed_extent(Id, Axis)...>>;
template <StaticProgram H, int Id, bool Shaped>
using RuleHandle = decltype(rule_handle<H, Id>(Count<Shaped ? H::program.nodes[Id].rank : 0>{}));

/// The ActiveProgram of H in the flagged Arguments, of the flagged Outputs. Outputs past the flags count as flagged.
template <Mode M, StaticProgram H, class Arguments, class Outputs> class ActivityAnalysis {
  static constexpr int size = H::program.size;
  template <int Id> using CallOf = CallAt<H::program.nodes[Id].op>;

  static constexpr Sorts<size> ops = sort_by_op<size>(H::program);
  static constexpr auto stops = []<int... K>(Ints<K...>) {
    return std::array<bool, sizeof...(K)>{
        std::is_base_of_v<NotDifferentiable, Gradient<typename CallOf<ops.first[K]>::Op>>...};
  }(Count<ops.count>{});

  static constexpr bool may_pass(int id, int /*k*/) { return !stops.data()[ops.of[id]]; }
  static constexpr Reach<size> coarse = reach<size, Arguments, Outputs>(H::program, &may_pass);

  static constexpr Sorts<size> signatures = [] {
    Sorts<size> sorts;
    for (int id = 0, k = 0; id < size; ++id) {
      sorts.of[id] = -1;
      if (!coarse.active[id] || H::program.nodes[id].op->category == Category::terminal) continue;
      for (k = 0; k < sorts.count && !(ops.of[sorts.first[k]] == ops.of[id] &&
                                       same_signature(H::program, sorts.first[k], id, coarse.varied, coarse.active));)
        ++k;
      if ((sorts.of[id] = k) == sorts.count) sorts.first[sorts.count++] = id;
    }
    return sorts;
  }();

  template <int Id, int... R, int... K> static auto rule_type(Ints<R...> /*results*/, Ints<K...> /*inputs*/) {
    using O = typename CallOf<Id>::Op;
    constexpr bool shaped = O::category != Category::elementwise;
    using Asked = std::conditional_t<
        O::selective,
        Activity<Ints<coarse.varied[H::program.input(Id, K)]...>, Ints<coarse.active[H::program.result(Id, R)]...>>,
        Empty>;
    return RuleFor<M, CallOf<Id>, Asked, Types<RuleHandle<H, H::program.result(Id, R), shaped>...>,
                   Types<RuleHandle<H, H::program.input(Id, K), shaped>...>>{};
  }
  template <int Id>
  using RuleAt =
      decltype(rule_type<Id>(Count<H::program.nodes[Id].op->results>{}, Count<H::program.nodes[Id].arity>{}));

  static constexpr auto rules = []<int... S>(Ints<S...>) {
    return std::array<const Rule*, sizeof...(S) + 1>{&RuleAt<signatures.first[S]>::rule...};
  }(Count<signatures.count>{});

  static constexpr bool passes(int id, int k) {
    if (signatures.of[id] < 0) return false;
    const Rule& rule = *rules.data()[signatures.of[id]];
    return rule.kind == Rule::jvp || k >= rule.entry_count || rule.entries[k].kind != Entry::zero;
  }
  static constexpr Reach<size> exact = reach<size, Arguments, Outputs>(H::program, &passes);

  template <int... S> static constexpr const Rule* strict_rules[] = {&StrictRule<RuleAt<signatures.first[S]>>::rule...};

  template <int... S> static constexpr ActiveProgram derive(Ints<S...> /*signatures*/) {
    if constexpr (passes_through_norm_slope(H::program, exact.active)) {
      return {StrictSlopes<H, Strict::function>::program, H::program, signatures.of, exact.active, strict_rules<S...>};
    } else {
      return {H::program, H::program, signatures.of, exact.active, rules.data()};
    }
  }

 public:
  static constexpr auto diagnose() {
    if constexpr (obstacle.kind == Obstacle::none) {
      return Diagnosed<>{};
    } else {
      using O = typename CallOf<obstacle.node>::Op;
      using T = TypeOf<H::program.nodes[H::program.result(obstacle.node, 0)].dtype>;
      return Diagnosed<Nth<obstacle.kind, void, RuleMisfit<O>, NotLinear<O>, AlreadyRefused,
                           typename RuleAt<obstacle.node>::Inherited, IntegerOnThePath<O, T>, NoGradientFor<O, T>>>{};
    }
  }

  /// Whether output k may depend on the flagged arguments. It instantiates no rule.
  static constexpr bool varies(int k) { return coarse.varied[H::program.outputs[k]]; }

  static constexpr ActiveProgram derivation = derive(Count<signatures.count>{});
  static constexpr Obstacle obstacle = find_obstacle(derivation);
  template <class Self = ActivityAnalysis> using Diagnostic = typename decltype(Self::diagnose())::type;
};

constexpr bool is_zeros(const Program& program, int id) {
  while (program.nodes[id].op->category == Category::view || program.role(id) == Role::cast ||
         (program.role(id) == Role::add_to_slice && is_zeros(program, program.input(id, 1))))
    id = program.input(id, 0);
  return program.role(id) == Role::literal && program.nodes[id].literal == 0;
}

/// Whether the rule's entry k reads one of the node's own results or inputs that `depends` flags.
constexpr bool reads_dependent(const ActiveProgram& d, int id, int k, const bool* depends) {
  const Rule& rule = *d.rules[d.rule_of[id]];
  // Two factors are a power of the result, or close to one.
  if (rule.entry(k).output < 0 || rule.entry(k).has_two_factors) return true;
  if (d.program.nodes[id].op->takes_usage) return true;
  const int results = d.program.nodes[id].op->results, cotangents = rule.kind == Rule::partials ? 0 : results;
  for (int at = 0; at < rule.program.size; ++at) {
    if (!rule.needed_by(rule.entry(k).output)[at] || rule.program.role(at) != Role::argument) continue;
    const int position = rule.program.position(at) - cotangents;
    if (position >= 0 && (position < results || depends[d.program.input(id, position - results)])) return true;
  }
  return false;
}

/// Whether the Program is linear in its first `count` arguments: its derivative in them does not involve them,
/// nothing hides them from that derivative, and nothing else is added in.
constexpr bool is_linear(const ActiveProgram& d, int count) {
  const Program& program = d.program;
  List<bool> live(program.size), depends(program.size);
  for (int k = 0; k < program.output_count; ++k) live[program.outputs[k]] = true;
  program.close(live.data, false);
  for (int id = 0; id < program.size; ++id) {
    const Node& node = program.nodes[id];
    const Role role = node.op->role;
    depends[id] = role == Role::argument && program.position(id) < count && is_floating(node.dtype);
    for (int k = 0; k < node.arity; ++k) depends[id] = depends[id] || depends[program.input(id, k)];
    if (!live[id] || !depends[id] || node.op->category == Category::terminal) continue;
    if (!d.active[id]) return false;
    for (int k = 0; k < node.arity; ++k) {
      const int from = program.input(id, k);
      const bool added = role == Role::add || role == Role::sub || (role == Role::where && k > 0) ||
                         (role == Role::add_to_slice && k < 2);
      if (depends[from] ? reads_dependent(d, id, k, depends.data) : added && !is_zeros(program, from)) return false;
    }
  }
  for (int k = 0; k < program.output_count; ++k)
    if (!depends[program.outputs[k]] && !is_zeros(program, program.outputs[k])) return false;
  return true;
}

template <class P, int Cotangents> struct Transposition {
  template <int... K> static auto flags(Ints<K...>) -> Ints<(K >= 0)...>;
  using D = ActivityAnalysis<Mode::reverse, P, decltype(flags(Count<Cotangents>{})), Ints<>>;

  static constexpr Rule rule(Rule vjp) {
    vjp.kind = Rule::transposed, vjp.transpose = &D::derivation;
    if (D::obstacle.kind != Obstacle::none) return {};
    if (!is_linear(D::derivation, Cotangents)) vjp.fault = Rule::not_linear;
    return vjp;
  }
};

}  // namespace constgrad::detail
