// The Builder, the verifier and the printer, at run time.
#include <constgrad/ops/linalg/eigh.hpp>
#include <limits>

#include "support/programs.hpp"

namespace test {
namespace {

TEST_CASE("builder: equal nodes are one node") {
  Sketch s;
  const int x = s.given(), y = s.given();
  CHECK(s.emit<op::Mul>(x, y) == s.emit<op::Mul>(y, x));
  CHECK(s.emit<op::Sub>(x, y) != s.emit<op::Sub>(y, x));
  CHECK(s.emit<op::Sin>(x) != s.emit<op::Cos>(x));
}

TEST_CASE("builder: literals are told apart by value, sign and dtype") {
  Sketch s;
  constexpr double nan = std::numeric_limits<double>::quiet_NaN(), inf = std::numeric_limits<double>::infinity();
  for (const double value : {0.0, 1e-310, 0.1, 1e305, inf, nan}) CHECK(s.number(value) == s.number(value));
  CHECK(s.number(0.0) != s.number(-0.0));
  CHECK(s.number(1e305) != s.number(inf));
  CHECK(s.number(1) != s.literal(1, dtype_of<float>));
}

TEST_CASE("builder: at run time it holds far more nodes than a compiler could") {
  Sketch s;
  const int x = s.given();
  const auto chain = [&] {
    int total = x;
    for (int i = 1; i <= 100000; ++i) total = s.emit<op::Add>(total, s.number(1e-9 * i));
    return total;
  };
  const int last = chain();
  CHECK(chain() == last);
  CHECK(s.nodes.size == 200001);
  CHECK(violation(s.returning({last})) == "");
}

TEST_CASE("builder: extents fold, so that equal ones need no check") {
  Sketch s;
  using E = ExtentArithmetic;
  const int x = s.given({dyn}), y = s.given({dyn});
  const int n = s.extent(x, 0), m = s.extent(y, 0);
  CHECK(s.extent_arithmetic(E::add, s.index(2), s.index(3)) == s.index(5));
  CHECK(s.extent_arithmetic(E::div, s.extent_arithmetic(E::mul, s.index(3), n), s.index(3)) == n);
  const int both = s.extent_arithmetic(E::broadcast, n, m);
  CHECK(s.extent_arithmetic(E::broadcast, m, both) == both);

  s.require_same_shape<op::Add>(x, s.emit<op::Sin>(x));
  CHECK_FALSE(s.view().has(Role::match));
  s.require_same_shape<op::Add>(x, y);
  CHECK(s.view().count(Role::match) == 1);
}

TEST_CASE("builder: a call inlines the live nodes, on the caller's extents") {
  Sketch callee;
  const int v = callee.given({dyn});
  callee.emit<op::Cos>(v);
  const Program doubled = callee.returning({callee.emit<op::Add>(v, v), callee.zeros_like(v)});

  Sketch s;
  const int x = s.given({3});
  CHECK(formulas(s.returning(s.call(doubled, &x))) == "Add(x0, x0); Broadcast(0, [3])");
  CHECK(to_text(s.view()).find("Cos") == std::string::npos);
}

TEST_CASE("print: a line for each node") {
  Sketch s;
  const int x = s.given({dyn, 2});
  const int half = s.number(0.5);
  CHECK(to_text(s.returning({s.emit<op::Mul>(s.transposed(x), half)})) ==
        "%0: int64 = Extent of argument 0, axis 0\n"
        "%1: int64 = Literal 2\n"
        "%2: float64[%0, %1] = Argument 0\n"
        "%3: float64 = Literal 0.5\n"
        "%4: float64[%1, %0] = Transpose<1, 0> %2\n"
        "%5: float64[%1, %0] = Mul %3, %4\n"
        "return %5\n");
}

TEST_CASE("verify: each broken invariant is named, with its node") {
  Sketch s;
  const int x = s.given({dyn}), y = s.given({dyn}), a = s.given();
  s.require_same_shape<op::Add>(x, y);
  const int check = s.nodes.size - 1;
  const int sum = s.emit<op::Add>(x, y), total = s.sum(sum);
  const DType dtypes[] = {f64, f64};
  const int first = s.add_results(op_info<op::Eigh>, {x}, dtypes, List<List<int>>(2));
  REQUIRE(violation(s.returning({total, first})) == "");

  int node = absent;
  std::string wanted;
  const auto expect = [&](int where, const char* text) {
    node = where;
    wanted = text;
  };
  const auto operand = [&](int id, int k) -> int& { return s.links[s.nodes[id].first_input + k]; };
  SECTION("order") {
    operand(sum, 1) = total;
    expect(sum, "an operand comes before its user");
  }
  SECTION("links") {
    s.nodes[sum].first_input = s.links.size;
    expect(sum, "a node's links lie within the Program's");
  }
  SECTION("a check as a value") {
    operand(sum, 1) = check;
    expect(sum, "nothing reads a check");
  }
  SECTION("a check's operands") {
    operand(check, 0) = a;
    expect(check, "a check has three integers and two shapes");
  }
  SECTION("elementwise extents") {
    s.nodes[sum].first_extent = s.nodes[y].first_extent;
    expect(sum, "an elementwise op has the extents of its first array operand");
  }
  SECTION("elementwise rank") {
    s.nodes[sum].rank = 0;
    expect(sum, "an elementwise op's operands are scalars, or have its rank");
  }
  SECTION("an extent's dtype") {
    s.nodes[s.extent(x, 0)].dtype = f64;
    expect(x, "an extent is a scalar of the dtype Index");
  }
  SECTION("arguments") {
    s.nodes[a].payload = 0;
    expect(a, "no two arguments have one position");
  }
  SECTION("a reduction's dtype") {
    s.nodes[total].dtype = dtype_of<float>;
    expect(total, "a view, a reduction or an update keeps the dtype of what it reads");
  }
  SECTION("a missing result") {
    s.nodes.size = first + 1;
    expect(first - 1, "an op with several results is followed by a ResultPart for each");
  }
  SECTION("swapped results") {
    s.nodes[first].payload = 1;
    expect(first, "result k of an op follows it by k + 1 nodes");
  }
  SECTION("outputs") {
    s.outputs[0] = absent;
    expect(absent, "an output is a node");
  }
  CHECK(violation(s.view()) == wanted);
  CHECK(verify(s.view()).node == node);
}

}  // namespace
}  // namespace test
