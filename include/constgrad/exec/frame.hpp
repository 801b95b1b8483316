// The state of one evaluation, and how a Plan's index expressions and accesses read it.
#pragma once
#include <boost/hana/basic_tuple.hpp>
#include <constgrad/exec/registers.hpp>
#include <constgrad/exec/workspace.hpp>
#include <cstddef>

namespace constgrad::detail {

/// A scalar argument. It is a copy, so an output may alias the original.
template <class T> struct Single {
  static constexpr Layout layout{};
  static constexpr int rank = 0;

  constexpr explicit Single(T given) : value(given) {}
  constexpr Single(const Single&) = default;
  // GCC prints a note on the ABI wherever a struct with this member could travel in registers.
  constexpr Single(const Single& other)
    requires std::is_same_v<T, std::complex<float>>
      : value(other.value) {}

  T value;
};

template <Index Bytes> struct Stack {
  alignas(buffer_alignment) std::byte bytes[Bytes];
};
template <> struct Stack<0> {};

/// P has a `plan`. Sources has a Single or a View for each argument.
template <class P, class Sources> struct Frame {
  using Memory = Stack<P::plan.facts.stack_bytes>;
  using Registers = Banks<Lanes<void>, P::plan.facts.dtypes, P::plan.facts.registers + 1>;

  template <DType D> CONSTGRAD_INLINE constexpr TypeOf<D>& scalar(int slot) { return registers.template at<D>(slot); }

  template <IndexExpr T> CONSTGRAD_INLINE constexpr Index index() {
    if constexpr (T.is_constant()) {
      return T.value;
    } else {
      constexpr IndexFormula f = P::plan.formulas[T.formula];
      if constexpr (f.kind == IndexFormula::scalar)
        return scalar<dtype_of<Index>>(static_cast<int>(f.a.value));
      else if constexpr (f.kind == IndexFormula::stride)
        return boost::hana::at_c<f.a.value>(sources).strides[f.b.value];
      else if constexpr (f.kind == IndexFormula::sum)
        return index<f.a>() + index<f.b>();
      else if constexpr (f.kind == IndexFormula::product)
        return index<f.a>() * index<f.b>();
      else
        return index<f.a>() == 1 ? 0 : index<f.b>();
    }
  }

  template <int First, int... I>
  CONSTGRAD_INLINE constexpr std::array<Index, sizeof...(I)> indices(Ints<I...> /*run*/) {
    return {index<P::plan.exprs[First + I]>()...};
  }

  template <int B> CONSTGRAD_INLINE auto* buffer() {
    constexpr Buffer b = P::plan.buffers[B];
    if constexpr (b.is_on_stack() && b.output == absent) {
      return reinterpret_cast<TypeOf<b.dtype>*>(stack->bytes + b.stack_offset);
    } else {
      return static_cast<TypeOf<b.dtype>*>(buffers[B]);
    }
  }

  /// The first entry of the access A that is in memory.
  template <int A> CONSTGRAD_INLINE constexpr auto* address() {
    constexpr Access a = P::plan.accesses[A];
    [[maybe_unused]] Index offset = index<a.offset>();
    if constexpr (constexpr Index begin = a.begin; begin != 0) offset += begin * index<P::plan.exprs[a.strides]>();
    if constexpr (a.base == Access::scalar) {
      return &scalar<a.dtype>(a.index);
    } else if constexpr (a.base == Access::argument) {
      return boost::hana::at_c<a.index>(sources).data + offset;
    } else {
      return buffer<a.index>() + offset;
    }
  }

  template <int A> CONSTGRAD_INLINE constexpr auto extents() {
    return indices<P::plan.accesses[A].extents>(Count<P::plan.accesses[A].rank>{});
  }

  template <int A, bool ReadOnly> CONSTGRAD_INLINE constexpr auto view() {
    return view_at<A, ReadOnly>(Count<P::plan.accesses[A].rank>{});
  }

  template <int A, bool ReadOnly, int... I> CONSTGRAD_INLINE constexpr auto view_at(Ints<I...> axes) {
    constexpr Access a = P::plan.accesses[A];
    using T = std::conditional_t<ReadOnly, const TypeOf<a.dtype>, TypeOf<a.dtype>>;
    using V =
        View<T, a.layout, (P::plan.exprs[a.extents + I].is_constant() ? P::plan.exprs[a.extents + I].value : dyn)...>;
    return V{address<A>(), indices<a.extents>(axes), indices<a.strides>(axes)};
  }

  // The registers are not zeroed: the plan writes each before it reads it.
  CONSTGRAD_INLINE constexpr Frame(const Scratch& from, const Sources& given, Memory& memory)
      : sources(given), scratch(from), stack(&memory) {}

  const Sources& sources;
  const Scratch& scratch;
  Memory* stack;  ///< apart from the registers, whose address must not escape
  Registers registers;
  void* buffers[static_cast<unsigned>(P::plan.buffers.size) + 1]{};
};

}  // namespace constgrad::detail
