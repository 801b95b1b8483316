// Rank-one updates that a loop adds up become one matrix product after it, as in the gradient of a recurrent network.
//
//   for i:                                     for i:
//     total += a_i * b_i^T          ==>          A[i] = a_i;  B[i] = b_i
//                                              total += A^T * B
#pragma once
#include <constgrad/ir/in_place.hpp>
#include <constgrad/ops/matmul.hpp>
#include <constgrad/passes/options.hpp>
#include <constgrad/passes/rewrite.hpp>

namespace constgrad::detail {

/// The outer products in a loop's body that are all that is added to a large carry.
class DeferredProducts {
 public:
  struct Product {
    int carry = 0, node = 0;
  };

  constexpr DeferredProducts(const Program& body, int carries) : body_(body) {
    for (int k = 0; k < carries; ++k) {
      const int sum = body.outputs[k];
      if (body.nodes[sum].rank != 2 || body.role(sum) != Role::add || !body.nodes[sum].in_gradient) continue;
      if (!is_large(body, sum) || is_complex(body.nodes[sum].dtype) || !is_running_total(body, k, k)) continue;
      const int before = products.size;
      if (!collect(k, body.input(sum, body.input(sum, 0) == body.argument(k) ? 1 : 0))) products.size = before;
    }
  }

  /// The body, with those carries unchanged, and two more outputs for each product.
  constexpr void make(Builder& builder) const {
    List<int> new_id(body_.size);
    for (int id = 0; id < body_.size; ++id) new_id[id] = builder.copy(body_, id, new_id.data);
    copy_outputs(body_, builder, new_id);
    for (const Product product : products) {
      builder.outputs[product.carry] = new_id[body_.argument(product.carry)];
      for (int k = 0; k < 2; ++k)
        builder.outputs.push(builder.with_shape<op::Reshape>(new_id[body_.input(product.node, k)],
                                                             {new_id[body_.extent(product.node, k)]}));
    }
  }

  /// Records the loop `op` of that body in place of the node `id`, and returns the old results.
  constexpr List<int> record(const Program& from, Builder& to, int id, const int* new_id, const OpInfo* op) const {
    List<int> operands = from.inputs_of(id);
    for (int& operand : operands) operand = new_id[operand];
    List<DType> dtypes;
    List<List<int>> extents;
    for (const int result : from.results_of(id)) {
      dtypes.push(from.nodes[result].dtype);
      extents.push(from.mapped_extents(result, new_id));
    }
    for (const Product product : products) {
      for (int k = 0; k < 2; ++k) {
        dtypes.push(dtypes[product.carry]);
        extents.push({operands[0], extents[product.carry][k]});
      }
    }
    const GradientScope scope(to, from.nodes[id].in_gradient);
    const int first = to.add_results(op, operands, dtypes.data, extents);
    List<int> results = consecutive(first, body_.output_count);
    for (int stack = first + results.size; const Product product : products) {
      const List<int>& shape = extents[product.carry];
      const int all =
          to.add(op_info<op::MatMul, 1, 0>, dtypes[product.carry], {stack, stack + 1, to.shape_node(shape)}, shape);
      results[product.carry] = to.emit<op::Add>(results[product.carry], all);
      stack += 2;
    }
    return results;
  }

  List<Product> products;

 private:
  /// Returns whether the node is a sum of outer products.
  constexpr bool collect(int carry, int id) {
    const Node& node = body_.nodes[id];
    if (node.rank != 2) return false;
    if (node.op->role == Role::add) return collect(carry, body_.input(id, 0)) && collect(carry, body_.input(id, 1));
    if (node.op->role != Role::matmul) return false;
    const int a = body_.input(id, 0), b = body_.input(id, 1);
    if (body_.nodes[a].rank != 2 || body_.nodes[b].rank != 2) return false;
    products.push({carry, id});
    return body_.fixed_extent(a, node.op->attributes[0] != 0 ? 0 : 1) == 1;
  }

  Program body_;
};

class ProductDeferral {
  /// The loops of a derivative that have a matrix among their results.
  static constexpr List<int> candidates(const Program& program) {
    List<int> ids;
    for (int id = 0; id < program.size; ++id) {
      const Node& node = program.nodes[id];
      if (!node.in_gradient || !is_counted_loop(node.op->role)) continue;
      bool has_matrix = false;
      for (int k = 0; k < node.op->results; ++k) {
        const int result = program.result(id, k);
        has_matrix = has_matrix || (program.nodes[result].rank == 2 && updated_use(program, result).user != absent &&
                                    is_large(program, result));
      }
      if (has_matrix) ids.push(id);
    }
    return ids;
  }
  // Clang 16 does not destroy a temporary List inside a template argument.
  template <StaticProgram P> struct Loops {
    static constexpr int count = candidates(P::program).size;
    static constexpr FixedList<int, count> ids = candidates(P::program);
  };

  template <StaticProgram P, int Id> struct Deferred {
    using O = typename CallAt<P::program.nodes[Id].op>::Op;
    static constexpr DeferredProducts found() { return {O::body(), O::carries}; }
    static constexpr bool pays = found().products.size > 0;

    struct Maker {
      static constexpr void make(Builder& builder) { found().make(builder); }
    };

    static constexpr void replace([[maybe_unused]] Builder& to, [[maybe_unused]] const int* new_id,
                                  [[maybe_unused]] List<int>& known) {
      if constexpr (pays) {
        using Body = typename BodyUnder<BuiltProgram<Maker>, O::passes>::type;
        const List<int> results = found().record(P::program, to, Id, new_id,
                                                 op_info<typename O::template With<Body, O::carries, O::sequences>>);
        known[Id] = results[0];
        for (int k = 0; k < results.size; ++k) known[P::program.result(Id, k)] = results[k];
      }
    }
  };

 public:
  template <StaticProgram P> static constexpr bool applies() {
    return []<int... Id>(Ints<Id...>) { return (Deferred<P, Id>::pays || ...); }(IntsOf<&Loops<P>::ids>{});
  }

  template <StaticProgram P> static constexpr void run(Builder& to) {
    List<int> known(P::program.size, absent);
    rewrite(P::program, to, [&](int id, const int* new_id) {
      [&]<int... Id>(Ints<Id...>) {
        ((id == Id ? Deferred<P, Id>::replace(to, new_id, known) : void()), ...);
      }(IntsOf<&Loops<P>::ids>{});
      return known[id] != absent ? known[id] : to.copy(P::program, id, new_id);
    });
  }
};

}  // namespace constgrad::detail
