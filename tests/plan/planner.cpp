// The planner, at run time, on small Programs.
#include <constgrad/passes/dead_code.hpp>
#include <constgrad/plan/print.hpp>

#include "support/programs.hpp"

namespace test {
namespace {

constexpr Layout dense{0, true}, strided{};

/// The Plan of a Program without its dead code. Arguments and outputs are dense and column-major, unless `first` is
/// another layout for the first argument.
class Planning {
 public:
  explicit Planning(const Program& program, Layout first = dense, bool fusion = true)
      : layouts_(16, dense), planner(without_dead_code(program), with_first(first), inner_.data, fusion) {}

  std::string text() const { return to_text(planner); }
  int steps(Step::Kind kind) const {
    int found = 0;
    for (const Step& step : planner.draft.steps) found += step.kind == kind ? 1 : 0;
    return found;
  }

 private:
  Program without_dead_code(const Program& program) {
    REQUIRE(violation(program) == "");
    DeadCodeElimination::run(program, live_);
    return live_.view();
  }
  const Layout* with_first(Layout first) {
    layouts_[0] = first;
    return layouts_.data;
  }

  Builder live_;
  List<Layout> layouts_;
  List<int> inner_ = List<int>(16);

 public:
  Planner planner;
};

TEST_CASE("planner: elementwise ops and their reduction are one loop, with no buffer") {
  Sketch s;
  const int x = s.given({dyn});
  const Program program = s.returning({s.sum(s.emit<op::Mul>(s.emit<op::Sin>(x), x))});
  CHECK(Planning(program).text() ==
        "r0 = extent(x0, 0)\n"
        "bind the outputs\n"
        "r5 = identity of Sum\n"
        "loop over r0:\n"
        "  s0 = x0[0; 1]\n"
        "  s1 = Sin s0\n"
        "  s2 = Mul s0, s1\n"
        "  r5 = Sum r5, s2\n"
        "return r5\n");
  CHECK(Planning(program, dense, false).steps(Step::loop) == 3);
}

TEST_CASE("placement: a view is strides, and a copy is made only for a kernel that needs one") {
  Sketch s;
  const int flipped = s.transposed(s.given({40, 40}));
  const Planning read(s.returning({s.sum(flipped)}));
  CHECK(read.planner.draft.buffers.size == 0);
  CHECK_THAT(read.text(), ContainsSubstring("loop over 1600:\n  s0 = x0[0; 1]\n"));

  const Planning multiplied(s.returning({s.product(flipped, s.given({40, 40}))}));
  CHECK(multiplied.steps(Step::loop) == 0);
  CHECK(Planning(s.view(), strided).steps(Step::loop) == 1);
}

TEST_CASE("placement: checked extents are one extent, and a check that others imply is dropped") {
  Sketch s;
  const int x = s.given({dyn}), y = s.given({dyn}), z = s.given({dyn});
  s.require_same_shape<op::Add>(x, y);
  s.require_same_shape<op::Add>(y, z);
  s.require_same_shape<op::Add>(x, z);
  const Planning planning(s.returning({s.sum(x), s.sum(z)}));
  CHECK(planning.steps(Step::check) == 2);
  CHECK(planning.steps(Step::loop) == 1);
}

TEST_CASE("placement: an update takes over a base that nothing else reads, and copies any other") {
  Sketch s;
  const int x = s.given({100}), part = s.given({2});
  const int base = s.emit<op::Sin>(x), updated = s.added_at(base, part, 3);
  CHECK(Planning(s.returning({updated})).planner.draft.buffers.size == 1);
  CHECK(Planning(s.returning({updated, base})).planner.draft.buffers.size == 2);
}

TEST_CASE("placement: a check of constants that fails is found") {
  Sketch s;
  const int x = s.given({2}), y = s.given({3});
  CHECK_FALSE(Planning(s.returning({s.sum(x)})).planner.draft.facts.always_fails);
  s.require_same_shape<op::Add>(x, y);
  CHECK(Planning(s.view()).planner.draft.facts.always_fails);
}

TEST_CASE("schedule: a value sinks into the later loop that reads it, and is never stored") {
  Sketch s;
  const int x = s.given({dyn});
  const int cosine = s.emit<op::Cos>(x), total = s.sum(x);
  const Planning planning(s.returning({s.sum(s.emit<op::Div>(cosine, total))}));
  CHECK(planning.steps(Step::loop) == 2);
  CHECK(planning.planner.draft.buffers.size == 0);
}

TEST_CASE("schedule: a check on an array's entries, and what it needs, come before the outputs are bound") {
  Sketch s;
  const int x = s.given({dyn});
  const int sine = s.emit<op::Sin>(x), count = s.convert(s.sum(x), dtype_of<Index>);
  s.require(equality_check<op::Add>, {count, s.index(1), s.index(0), s.shape_node({}), s.shape_node({})});
  const std::string text = Planning(s.returning({sine})).text();
  CHECK(text.find("Sum") < text.find("Check"));
  CHECK(text.find("Check") < text.find("bind"));
  CHECK(text.find("bind") < text.find("Sin"));
  CHECK(text.find("Sin") != std::string::npos);
}

TEST_CASE("buffers: a dead one is reused, an elementwise op works in place, and the last is the output") {
  Sketch s;
  const int a = s.given({200, 200});
  int x = s.emit<op::Exp>(s.product(a, a));
  for (int i = 0; i < 4; ++i) x = s.product(a, x);
  const Planning planning(s.returning({x}));
  CHECK(planning.planner.draft.buffers.size == 2);
  CHECK_THAT(planning.text(), ContainsSubstring("  s0 = buffer0[0; 1]\n  s1 = Exp s0\n  buffer0[0; 1] = s1\n"));
  CHECK_THAT(planning.text(), ContainsSubstring("buffer0: float64[200, 200], in output 0\n"));
}

TEST_CASE("size checks: only a value that could be larger than the arguments is measured") {
  Sketch s;
  const int column = s.given({dyn, 1});
  CHECK(Planning(s.returning({s.emit<op::Exp>(column)})).steps(Step::measure) == 0);
  CHECK_THAT(Planning(s.returning({s.product(column, s.transposed(column))})).text(),
             ContainsSubstring("measure [r0, r0] at 8 bytes\n"));
}

TEST_CASE("sincos: the sine and the cosine of one value are one step") {
  Sketch s;
  const int x = s.given(), y = s.given();
  CHECK(Planning(s.returning({s.emit<op::Cos>(x), s.emit<op::Sin>(y), s.emit<op::Sin>(x)})).text() ==
        "bind the outputs\n"
        "r0 = x0\n"
        "r1 = x1\n"
        "r2, r4 = Cos and its partner r0\n"
        "r3 = Sin r1\n"
        "return r2, r3, r4\n");
}

TEST_CASE("speculation: enough guards are relaxed, and only their sum is probed") {
  const auto planned = [](int guards) {
    Sketch s;
    const GradientScope scope(s);
    const int g = s.given();
    int total = g;
    for (int i = 0; i < guards; ++i) total = s.emit<op::Add>(total, s.emit<op::MulNoNan>(s.given(), g));
    const Planning planning(s.returning({total}));
    std::pair<int, int> relaxed_and_probed;
    for (const Step& step : planning.planner.draft.steps) {
      relaxed_and_probed.first += step.relaxed ? 1 : 0;
      relaxed_and_probed.second += step.probed ? 1 : 0;
    }
    return relaxed_and_probed;
  };
  CHECK(planned(5) == std::pair(0, 0));
  CHECK(planned(6) == std::pair(6, 1));
}

TEST_CASE("loop sharing: loops that differ only in their memory have one kernel") {
  Sketch s;
  const int x = s.given({dyn}), y = s.given({dyn}), z = s.given({dyn});
  const Planning planning(s.returning({s.emit<op::Exp>(x), s.emit<op::Sin>(y), s.emit<op::Exp>(z)}));
  const List<Loop>& loops = planning.planner.draft.loops;
  REQUIRE(loops.size == 3);
  CHECK(std::tuple(loops[0].code, loops[1].code, loops[2].code) == std::tuple(0, 1, 0));
}

TEST_CASE("zeroing: a loop that adds shifted windows into zeros writes the zeros too") {
  Sketch s;
  const int part = s.emit<op::Sin>(s.given({999}));
  const int zeros = s.filled(0, f64, {s.index(1000)});
  const Planning planning(s.returning({s.added_at(s.added_at(zeros, part, 0), part, 1)}));
  CHECK(planning.steps(Step::loop) == 1);
  CHECK_THAT(planning.text(), ContainsSubstring("loop over 999, zeroing:\n"));
}

TEST_CASE("planner: it counts the slots, so that a Plan with too many is refused") {
  Sketch s;
  int x = s.given();
  for (int i = 1; i < slot_limit; ++i) x = s.emit<op::Exp>(x);
  CHECK(Planning(s.returning({x})).planner.draft.facts.most_slots == slot_limit);
  CHECK(Planning(s.returning({s.emit<op::Exp>(x)})).planner.draft.facts.most_slots == slot_limit + 1);

  // Each array of this loop is a computation and a store.
  Sketch arrays;
  List<int> terms{arrays.given({dyn})};
  for (int i = 0; i < 3; ++i) terms.push(arrays.emit<op::Exp>(terms[i]));
  CHECK(Planning(arrays.returning(terms.slice(1, 4))).planner.draft.facts.most_slots == 7);
}

}  // namespace
}  // namespace test
