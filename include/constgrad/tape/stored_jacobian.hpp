// Derivatives of code that holds the user's data. What that refers to may have changed or ended by the time of the
// sweep, so the code cannot be run again then, as a compiled pullback is.
#pragma once
#include <constgrad/core/unroll.hpp>
#include <constgrad/ops/internal/masks.hpp>
#include <constgrad/tape/entries.hpp>

namespace constgrad::detail {

/// Whether an argument is such code. untraced/ specialises this.
template <class X> inline constexpr bool is_closure = false;

/// A specialisation has a `Kernel`, and `call<Results, Depth>(x...)`, which records Fn by running it on scalar Vars.
template <class Fn, class... In> struct OnScalarVars {};

/// tape/compiled_call.hpp defines it.
template <class Fn, class Base, class... X> auto record_as(const X&... x);

/// The cotangents of its outputs have the types Seed, and those of its inputs the types Pulled.
template <class Seeds, class Pulled> class JacobianNode;

template <class... Seed, class... Pulled> class JacobianNode<Types<Seed...>, Types<Pulled...>> final : public TapeNode {
 public:
  /// Calls `pullback(seeds...)` at once, for each entry of the outputs.
  JacobianNode(const auto& pullback, const ExtentsOf<Pulled>&... given, const ExtentsOf<Seed>&... results)
      : input_extents_(given...), output_extents_(results...) {
    for_each_of(Outputs{}, [&]<int R>(Position<R>) {
      using Output = Nth<R, Seed...>;
      const auto& extents = std::get<R>(output_extents_);
      std::tuple<Seed...> seeds{filled<Seed>(results, masked_zero)...};
      for (Index entry = 0; entry < product_of(extents); ++entry) {
        std::vector unit(static_cast<std::size_t>(product_of(extents)), entry_cast<BaseElement<Output>>(masked_zero));
        unit.data()[entry] = entry_cast<BaseElement<Output>>(1.0F);
        std::get<R>(seeds) = Output(from_scalars<BaseOf<Output>>(extents, unit));
        const auto scalars = [](const auto&... each) { return Row{scalars_of(each)...}; };
        rows_.push_back(std::apply(scalars, std::apply(pullback, seeds)));
      }
    });
  }

  void pull(Adjoints& adjoints) const override {
    Row sums =
        std::apply([](const auto&... extents) { return Row{scalars_of(filled<Pulled>(extents, masked_zero))...}; },
                   input_extents_);
    auto row = rows_.begin();
    for_each_of(Outputs{}, [&]<int R>(Position<R>) {
      using Output = Nth<R, Seed...>;
      const auto zeros = [&] { return filled<Output>(std::get<R>(output_extents_), masked_zero); };
      for (const auto& seed : scalars_of(adjoints.take<Output>(first + R, zeros))) {
        for_each_of(Inputs{}, [&]<int K>(Position<K>) { add_scaled(std::get<K>(sums), std::get<K>(*row), seed); });
        ++row;
      }
    });
    for_each_of(Inputs{}, [&]<int K>(Position<K>) {
      adjoints.add(inputs[K], from_scalars<BaseOf<Nth<K, Pulled...>>>(std::get<K>(input_extents_), std::get<K>(sums)));
    });
  }

 private:
  using Inputs = Count<sizeof...(Pulled)>;
  using Outputs = Count<sizeof...(Seed)>;
  using Row = std::tuple<std::vector<ScalarOf<Pulled>>...>;

  /// All three are marked, and so is the result.
  struct AddProduct : BuiltIn {
    constexpr auto operator()(auto sum, auto slope, auto seed) const {
      const auto mask = Op<MaskOfMarked>{}(slope)*Op<MaskOfMarked>{}(seed);
      return add(sum, Op<MarkMask>{}(where(mask == 0, 0, slope * seed), mask));
    }
  };

  template <class S> static void add_scaled(std::vector<S>& sums, const std::vector<S>& slopes, const auto& seed) {
    const S factor = cast_cotangent<S>(seed);
    for (std::size_t k = 0; k < sums.size(); ++k)
      sums[k] = record_as<AddProduct, BaseOf<S>>(sums[k], slopes[k], factor);
  }

  std::tuple<ExtentsOf<Pulled>...> input_extents_;
  std::tuple<ExtentsOf<Seed>...> output_extents_;
  std::vector<Row> rows_;
};

}  // namespace constgrad::detail
