// The optimised Program, for the compiler to look at: as a count of its nodes, and as nested expression types.
#pragma once
#include <constgrad/transforms/bind.hpp>

namespace constgrad {

/// The vocabulary of `expression_t`. A node that is used once is nested in its user, and any other is bound by a Let.
namespace expression {
template <int Position> struct Arg {};
template <int Position, int Axis> struct ExtentOf {};
template <detail::Name Number> struct Constant {};
template <class... Extents> struct Shape {};
template <class Op, class Attrs, class... Operands> struct Apply {};
template <int K, class Several> struct Get {};
template <int Id> struct Ref {};
template <int Id, class Value> struct Let {};
template <class... Let> struct Lets {};
template <class Lets, class... Results> struct Function {};
}  // namespace expression

namespace detail {

struct NoProgram {
  static constexpr Program program{};
};

template <class G, class... A> constexpr auto final_program() {
  using Call = Invocation<typename Compiled<G>::Fn, Compiled<G>::options, A...>;
  if constexpr (std::is_void_v<typename Call::Diagnostic>) {
    return std::type_identity<typename Call::template Final<>>{};
  } else {
    refuse<typename Call::Diagnostic>();
    return std::type_identity<NoProgram>{};
  }
}

template <class G, class... A> struct FinalLookup : decltype(final_program<G, A...>()) {};
template <class G, class... Data, class... A>
struct FinalLookup<Bound<G, Data...>, A...>
    : FinalLookup<G, A..., std::remove_cvref_t<std::unwrap_reference_t<Data>>...> {};

/// Holds the optimised Program of G on plain arguments of the types A.
template <class G, class... A>
using FinalProgram = typename FinalLookup<std::remove_cvref_t<G>, std::remove_cvref_t<A>...>::type;

constexpr int count_family(const Program& program, const char* family) {
  int count = 0;
  for (int id = 0; id < program.size; ++id) count += same(program.nodes[id].op->family, family) ? 1 : 0;
  return count;
}

/// Which nodes get a name: those used more than once, and enough others to keep the nesting within `deepest`.
constexpr List<bool> named_nodes(const Program& program, int deepest) {
  List<int> uses(program.size), depth(program.size);
  List<bool> named(program.size);
  for (int k = 0; k < program.output_count; ++k) ++uses[program.outputs[k]];
  for (int id = 0; id < program.size; ++id)
    for (int k = 0; k < program.nodes[id].arity; ++k) ++uses[program.input(id, k)];
  for (int id = 0; id < program.size; ++id) {
    const Node& node = program.nodes[id];
    for (int k = 0; k < node.arity; ++k) depth[id] = std::max(depth[id], depth[program.input(id, k)] + 1);
    named[id] = node.arity > 0 && node.op->role != Role::shape_of && (uses[id] != 1 || depth[id] >= deepest);
    if (named[id]) depth[id] = 0;
  }
  return named;
}

/// A constant to six digits. Clang takes no long double as a template argument.
constexpr Name<16> number_text(long double value) {
  char text[16]{};
  int at = 0, exponent = 0;
  if (value < 0) {
    text[at++] = '-';
    value = -value;
  }
  if (!(value <= std::numeric_limits<long double>::max())) {
    for (const char letter : std::string_view(value > 0 ? "inf" : "nan")) text[at++] = letter;
    return text;
  }
  for (; value >= 10; value /= 10) ++exponent;
  for (; value > 0 && value < 1; value *= 10) --exponent;
  auto digits = static_cast<int>(constant::round(value * 1e5L));
  if (digits == 1000000) {
    digits /= 10;
    ++exponent;
  }
  for (int place = 100000; place == 100000 || digits > 0; digits %= place, place /= 10) {
    if (place == 10000) text[at++] = '.';
    text[at++] = static_cast<char>('0' + digits / place);
  }
  if (exponent != 0) text[at++] = 'e';
  if (exponent < 0) {
    text[at++] = '-';
    exponent = -exponent;
  }
  for (int place = 1000; place > 0; place /= 10)
    if (exponent >= place) text[at++] = static_cast<char>('0' + exponent / place % 10);
  return text;
}

template <StaticProgram H> class Reified {
  static constexpr FixedList<bool, H::program.size> named = named_nodes(H::program, 32);
  static constexpr FixedList<int, H::program.size> lets = [] {
    List<int> ids;
    for (int id = 0; id < H::program.size; ++id)
      if (named[id]) ids.push(id);
    return FixedList<int, H::program.size>(ids);
  }();

  template <int Id> static auto use() {
    if constexpr (named[Id]) {
      return expression::Ref<Id>{};
    } else {
      return define<Id>(Count<H::program.nodes[Id].arity>{});
    }
  }

  template <int Id, int... K> static auto define(Ints<K...> /*operands*/) {
    constexpr Role role = H::program.role(Id);
    if constexpr (role == Role::literal) {
      return expression::Constant<number_text(H::program.nodes[Id].value())>{};
    } else if constexpr (role == Role::argument) {
      return expression::Arg<H::program.position(Id)>{};
    } else if constexpr (role == Role::extent) {
      return expression::ExtentOf<H::program.nodes[Id].extent_argument(), H::program.nodes[Id].extent_axis()>{};
    } else if constexpr (role == Role::shape_of) {
      return expression::Shape<decltype(use<H::program.input(Id, K)>())...>{};
    } else if constexpr (role == Role::result) {
      return expression::Get<H::program.position(Id), decltype(use<H::program.input(Id, 0)>())>{};
    } else {
      using C = CallAt<H::program.nodes[Id].op>;
      return expression::Apply<typename C::Op, typename C::Attrs, decltype(use<H::program.input(Id, K)>())...>{};
    }
  }

 public:
  template <int... L, int... K> static auto whole(Ints<L...> /*lets*/, Ints<K...> /*outputs*/) {
    return expression::Function<expression::Lets<expression::Let<
                                    lets[L], decltype(define<lets[L]>(Count<H::program.nodes[lets[L]].arity>{}))>...>,
                                decltype(use<H::program.outputs[K]>())...>{};
  }
  static auto type() { return whole(Count<lets.size>{}, Count<H::program.output_count>{}); }
};

}  // namespace detail

/// How many nodes of the op O the optimised program of G has, on arguments of the types Args.
template <Operation O, class G, class... Args>
inline constexpr int op_count = detail::count_family(detail::FinalProgram<G, Args...>::program, &detail::family_key<O>);

/// That program as nested expression types. Any release may improve it.
template <class G, class... Args>
using expression_t = decltype(detail::Reified<detail::FinalProgram<G, Args...>>::type());

}  // namespace constgrad
