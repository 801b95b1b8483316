// Each pass that needs no op's type, by itself, on small Programs.
#include <constgrad/passes/optimise.hpp>

#include "support/programs.hpp"

namespace test {
namespace {

template <int Results> struct Custom : constgrad::OpaqueOp {
  static constexpr std::string_view name = "Custom";
  static constexpr Role role = Role::custom_gradient;
  static constexpr int results = Results;
};

TEST_CASE("dead code: only what an output or a check needs is kept") {
  Sketch s;
  const int x = s.given({dyn}), y = s.given({dyn}), unused = s.given();
  s.emit<op::Mul>(s.emit<op::Cos>(x), unused);
  s.require_same_shape<op::Add>(x, y);
  Builder kept;
  DeadCodeElimination::run(s.returning({s.emit<op::Sin>(x)}), kept);
  CHECK(to_text(kept.view()) ==
        "%0: int64 = Extent of argument 0, axis 0\n"
        "%1: float64[%0] = Argument 0\n"
        "%2: int64 = Extent of argument 1, axis 0\n"
        "%3: int64 = Literal 0\n"
        "%4 = Shape %0\n"
        "%5 = Shape %2\n"
        "%6 = Check %0, %2, %3, %4, %5\n"
        "%7: float64[%0] = Sin %1\n"
        "return %7\n");
}

TEST_CASE("dead code: it makes its own room") {
  Sketch s;
  int x = s.given();
  for (int i = 0; i < 1000; ++i) x = s.emit<op::Sin>(x);
  Builder kept(1);
  DeadCodeElimination::run(s.returning({x}), kept);
  CHECK(to_text(kept.view()) == to_text(s.view()));
}

TEST_CASE("identity removal: a user reads through any number of them") {
  Sketch s;
  const int x = s.given();
  CHECK_FALSE(IdentityRemoval::applies(s.returning({x})));
  const int stopped = s.emit<op::StopGradient>(s.emit<op::Identity>(x));
  CHECK(after<IdentityRemoval>(s.returning({s.emit<op::Sub>(stopped, x), stopped})) == "Sub(x0, x0); x0");
}

TEST_CASE("custom gradient removal: each result is the operand at its position") {
  Sketch s;
  const int x = s.given();
  const int sine = s.emit<op::Sin>(x), cosine = s.emit<op::Cos>(x);
  const DType dtypes[] = {f64, f64};
  const int one = s.add_results(op_info<Custom<1>>, {sine, x}, dtypes, List<List<int>>(1));
  const int two = s.add_results(op_info<Custom<2>>, {one, cosine, x}, dtypes, List<List<int>>(2));
  CHECK(after<CustomGradientRemoval>(s.returning({two + 1, two})) == "Cos(x0); Sin(x0)");
}

TEST_CASE("widening: halves are computed in float, and rounded once") {
  Sketch s;
  const int x = s.given({}, dtype_of<Eigen::half>);
  Builder wide;
  Widening::run(s.returning({s.emit<op::Add>(s.emit<op::Mul>(x, x), x)}), wide);
  CHECK(formulas(wide.view()) == "Cast(Add(Cast(x0), Mul(Cast(x0), Cast(x0))))");
  CHECK(wide.dtype(wide.outputs[0]) == dtype_of<Eigen::half>);
  CHECK(wide.dtype(wide.input(wide.outputs[0], 0)) == dtype_of<float>);
}

TEST_CASE("widening: a half is compared with the half that is nearest to a constant") {
  Sketch s;
  int operands[] = {s.given({}, dtype_of<Eigen::half>), s.literal(0.1L, dtype_of<Eigen::half>)};
  const int less = s.elementwise(op_info<op::Less>, dtype_of<bool>, operands, 2);
  CHECK(after<Widening>(s.returning({less})) == "Less(Cast(x0), 0.0999756)");  // 1638 / 16384
}

TEST_CASE("simplification: constants fold, and neutral ones go") {
  Sketch s;
  const int x = s.given();
  const int six = s.emit<op::Mul>(s.number(2), s.number(3));
  const Program program = s.returning({s.emit<op::Add>(x, six), s.emit<op::Mul>(x, s.number(1)),
                                       s.emit<op::Neg>(s.emit<op::Neg>(x)), s.emit<op::Div>(x, s.number(4))});
  CHECK(after<Simplification>(program) == "Add(x0, 6); x0; x0; Mul(x0, 0.25)");
}

TEST_CASE("simplification: small whole powers become products") {
  Sketch s;
  const int x = s.given();
  const Program program = s.returning({s.emit<op::Pow>(x, s.number(5)), s.emit<op::Pow>(x, s.number(65))});
  CHECK(after<Simplification>(program) == "Mul(x0, Square(Square(x0))); Pow(x0, 65)");
}

TEST_CASE("simplification: nothing that would hide a NaN, or a zero's sign outside a derivative") {
  Sketch s;
  const int x = s.given(), zero = s.number(0);
  List<int> results{s.emit<op::Mul>(x, zero), s.emit<op::Div>(x, x), s.emit<op::Add>(x, zero)};
  const GradientScope scope(s);
  results.push(s.emit<op::Add>(s.emit<op::Sin>(x), zero));
  CHECK(after<Simplification>(s.returning(results)) == "Mul(x0, 0); Div(x0, x0); Add(x0, 0); Sin(x0)");
}

TEST_CASE("simplification: a uniform tensor is read as its scalar") {
  Sketch s;
  const int x = s.given({dyn});
  const int ones = s.filled(1, f64, s.extents(x));
  const Program program = s.returning({s.emit<op::Mul>(ones, x), s.emit<op::Add>(ones, ones)});
  CHECK(after<Simplification>(program) == "x0; Broadcast(2, [x0.extent0])");
}

TEST_CASE("simplification: a part is added straight into its neighbour, and not into zeros") {
  Sketch s;
  const int x = s.given({dyn}), part = s.given({2});
  const int sparse = s.added_at(s.zeros_like(x), part, 1);
  CHECK(after<Simplification>(s.returning({s.emit<op::Add>(x, sparse)})) == "Embed(x0, x1, 1)");
}

TEST_CASE("scalarisation: each entry is a node, and views cost nothing") {
  Sketch s;
  const int x = s.given({3});
  const int tail = s.segment(s.emit<op::Sin>(x), s.index(1), s.index(2));
  CHECK(after<Scalarisation>(s.returning({s.sum(tail), tail})) ==
        "Add(Sin(Slice(x0, [], 1)), Sin(Slice(x0, [], 2))); "
        "Assemble(Sin(Slice(x0, [], 1)), Sin(Slice(x0, [], 2)), [2])");
}

TEST_CASE("scalarisation: a product is written out") {
  Sketch s;
  const int row = s.given({1, 2});
  CHECK(after<Scalarisation>(s.returning({s.sum(s.product(row, s.transposed(row)))})) ==
        "Add(Square(Slice(x0, [], 0, 0)), Square(Slice(x0, [], 0, 1)))");
}

TEST_CASE("scalarisation: a window that only the run can place stays a view") {
  Sketch s;
  const int x = s.given({2}), start = s.given({}, dtype_of<Index>);
  CHECK(after<Scalarisation>(s.returning({s.segment(s.emit<op::Neg>(x), start, s.index(1))})) ==
        "Slice(Assemble(Neg(Slice(x0, [], 0)), Neg(Slice(x0, [], 1)), [2]), [1], x1)");
}

TEST_CASE("scalarisation: it applies to small tensors, and to larger ones only if they are indexed") {
  const auto applies = [](Index size, bool is_indexed) {
    Sketch s;
    const int sine = s.emit<op::Sin>(s.given({size}));
    return Scalarisation::applies(s.returning({is_indexed ? element_at(s, sine, {s.index(0)}) : sine}));
  };
  CHECK(applies(9, false));
  CHECK_FALSE(applies(10, false));
  CHECK(applies(81, true));
  CHECK_FALSE(applies(82, true));
  CHECK_FALSE(applies(dyn, true));
}

TEST_CASE("gather fusion: a gather that a loop reads becomes elementwise") {
  Sketch s;
  const int x = s.given({dyn}), indices = s.given({dyn}, dtype_of<int>);
  const int gathered = s.add(op_info<op::Gather, 0>, f64, {x, indices}, s.extents(indices));
  CHECK_FALSE(GatherFusion::applies(s.returning({gathered})));
  CHECK(after<GatherFusion>(s.returning({s.emit<op::Sin>(gathered)})) ==
        "Sin(Fetch(Locate(x0, x1).0, Locate(x0, x1).1, x1))");
}

}  // namespace
}  // namespace test
