// The passes on ops with a body, by themselves, on small Programs.
#include <constgrad/passes/batching.hpp>
#include <constgrad/passes/loop_merging.hpp>

#include "support/programs.hpp"

namespace test {
namespace {

/// Stands for an op with a body. These passes are handed the body apart.
template <Role R, int Results, int Tag = 0> struct WithBody : constgrad::OpaqueOp {
  static constexpr std::string_view name = Tag == 0 ? "Op" : "Merged";
  static constexpr Role role = R;
  static constexpr int results = Results;
};
template <int Results, int Tag = 0>
constexpr const OpInfo* loop_op = op_info<WithBody<Role::forward_loop, Results, Tag>>;

/// One batch of `body`, whose result has these extents, on a sequence x0 and a shared x1.
std::string batched(const Program& body, const List<Index>& sequence, const List<Index>& shared, bool is_summed) {
  Sketch s;
  const int xs = s.given(sequence), w = s.given(shared), count = s.extent(xs, 0);
  List<int> shape;
  if (!is_summed) shape.push(count);
  for (int axis = 0; axis < body.nodes[body.outputs[0]].rank; ++axis)
    shape.push(s.index(body.fixed_extent(body.outputs[0], axis)));
  const Program program = s.returning({s.add(op_info<WithBody<Role::batch, 1>>, f64, {count, xs, w}, shape)});
  const BatchNode batch{body, 1, is_summed ? 1 : 0};
  Builder rewritten;
  Batching::inline_batches(program, rewritten, &batch);
  return formulas(rewritten.view());
}

TEST_CASE("batching: each op gets the batch's axis, and shared work is done once") {
  Sketch body;
  const int x = body.given({3}), w = body.given({3});
  const Program program = body.returning({body.emit<op::Sub>(x, body.emit<op::Sin>(w))});
  CHECK(batched(program, {7, 3}, {3}, false) == "Sub(x0, Broadcast(Sin(x1), [7, 3]))");
  CHECK(batched(program, {7, 3}, {3}, true) == "Sum(Sub(x0, Broadcast(Sin(x1), [7, 3])), [3])");
}

TEST_CASE("batching: products of vectors with a shared matrix are one product") {
  Sketch body;
  const int row = body.given({1, 3}), matrix = body.given({3, 2});
  CHECK(batched(body.returning({body.product(row, matrix)}), {7, 1, 3}, {3, 2}, false) ==
        "Reshape(MatMul(Reshape(x0, [7, 3]), x1, [7, 2]), [7, 1, 2])");
}

TEST_CASE("batching: a sum of outer products is one product") {
  Sketch body;
  const int column = body.given({3, 1});
  body.given();
  CHECK(batched(body.returning({body.product(column, body.transposed(column))}), {7, 3, 1}, {}, true) ==
        "MatMul(Transpose(Reshape(x0, [7, 3])), Reshape(Transpose(x0), [7, 3]), [3, 3])");
}

TEST_CASE("batching: a window that moves with the element stays a loop") {
  Sketch body;
  const int start = body.convert(body.given(), dtype_of<Index>), table = body.given({5});
  CHECK(batched(body.returning({body.segment(table, start, body.index(2))}), {7}, {5}, false) == "Op(7, x0, x1)");
}

/// Loops of `count` steps on scalars, each of which has one body.
class Loops : public Sketch {
 public:
  const int count = given({}, dtype_of<Index>);

  /// Returns the first result.
  template <int Carries> int loop(const Program& body, const List<int>& operands) {
    const List<DType> dtypes(Carries, f64);
    const int first = add_results(loop_op<Carries>, prepended(count, operands), dtypes.data, List<List<int>>(Carries));
    described.push({Carries == 1 ? first : first - 1, body, Carries, 0});
    return first;
  }

  List<LoopNode> described;
};

std::string body_formulas(MergedBody& merged) {
  Builder body;
  merged.make(body);
  return formulas(body.view());
}

TEST_CASE("loop merging: a carry that two loops compute alike is computed once") {
  Sketch value, with_slope;
  const Program sine = value.returning({value.emit<op::Sin>(value.given())});
  const int carry = with_slope.given(), slope = with_slope.given();
  const Program both = with_slope.returning(
      {with_slope.emit<op::Sin>(carry), with_slope.emit<op::Mul>(slope, with_slope.emit<op::Cos>(carry))});

  Loops s;
  const int x = s.given();
  const int first = s.loop<1>(sine, {x}), second = s.loop<2>(both, {x, s.number(1)});
  const Program program = s.returning({first, second + 1});
  const List<int> group = LoopMerging::first_group(program);
  REQUIRE(group.size == 2);
  MergedBody merged(program, s.described);
  CHECK(body_formulas(merged) == "Sin(x0); Mul(x1, Cos(x0))");

  Builder rewritten;
  LoopMerging::merge(program, rewritten, group, merged, loop_op<2, 1>);
  CHECK(formulas(rewritten.view()) == "Merged(x0, x1, 1).0; Merged(x0, x1, 1).1");
}

TEST_CASE("loop merging: carries that start equal are split once a step tells them apart") {
  // (a, b) -> (b, f(b)): the a's first differ in the second step.
  Sketch first, second;
  first.given();
  second.given();
  const int b = first.given(), other_b = second.given();
  const Program sine = first.returning({b, first.emit<op::Sin>(b)});
  const Program cosine = second.returning({other_b, second.emit<op::Cos>(other_b)});

  Loops s;
  const int x = s.given(), y = s.given();
  s.loop<2>(sine, {x, y});
  const DType dtypes[] = {f64, f64};
  s.described.push({s.add_results(loop_op<2, 1>, {s.count, x, y}, dtypes, List<List<int>>(2)) - 1, cosine, 2, 0});
  MergedBody merged(s.view(), s.described);
  CHECK(body_formulas(merged) == "x1; Sin(x1); x3; Cos(x3)");
}

TEST_CASE("loop merging: three copies of one body run in lanes, where there are any") {
  Sketch body;
  const int carry = body.given(), gain = body.given();
  const Program step = body.returning({body.emit<op::Mul>(carry, gain)});

  Loops s;
  const int shared = s.given();
  for (const double start : {1.0, 2.0, 3.0}) s.loop<1>(step, {s.number(start), shared});
  MergedBody merged(s.view(), s.described);
  if (simd::lanes<double> > 1) {
    CHECK(merged.lanes == 4);  // with AVX-512 too, whose wider packs would be mostly empty
    CHECK(merged.operands[0].size == merged.lanes);
    CHECK(merged.operands[1].size == 1);
    CHECK(body_formulas(merged) == "Mul(x0, x1)");
  } else {
    CHECK(body_formulas(merged) == "Mul(x0, x3); Mul(x1, x3); Mul(x2, x3)");
  }
}

TEST_CASE("loop merging: not of a loop that needs the other, or shares nothing with it") {
  Sketch body;
  const int carry = body.given(), gain = body.given();
  const Program step = body.returning({body.emit<op::Mul>(carry, gain)});

  Loops s;
  const int x = s.given(), y = s.given();
  const int first = s.loop<1>(step, {x, x});
  CHECK_FALSE(LoopMerging::applies(s.returning({first, s.loop<1>(step, {first, x})})));
  CHECK_FALSE(LoopMerging::applies(s.returning({first, s.loop<1>(step, {y, y})})));
  CHECK(LoopMerging::applies(s.returning({first, s.loop<1>(step, {y, x})})));
}

}  // namespace
}  // namespace test
