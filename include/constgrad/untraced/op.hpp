// A kernel as an op of a Program.
#pragma once
#include <constgrad/dual/kinks.hpp>
#include <constgrad/exec/workspace.hpp>
#include <constgrad/ir/builder.hpp>
#include <constgrad/untraced/probe.hpp>
#include <vector>

namespace constgrad::detail::untraced {

/// An operand or a result of an op: a number, or a View.
template <class X> CONSTGRAD_HOST_INLINE auto extents_of_value([[maybe_unused]] const X& x) {
  if constexpr (Scalar<X>) {
    return ExtentArray<0>{};
  } else if constexpr (X::fixed_size >= 0) {
    return X::fixed_extents();
  } else {
    return x.extents;
  }
}

/// Its entry at this place in row-major order.
template <class X> CONSTGRAD_HOST_INLINE auto& entry_of_value(X& x, [[maybe_unused]] Index k) {
  if constexpr (Scalar<std::remove_const_t<X>>) {
    return x;
  } else if constexpr (X::layout.dense && X::layout.inner == X::rank - 1) {
    return x.data[k];
  } else {
    const auto extents = untraced::extents_of_value(x);
    const auto strides = X::layout.dense ? dense_strides(extents, X::layout.inner) : x.strides;
    Index offset = 0;
    for (std::size_t axis = X::rank - 1; axis > 0; --axis) {
      offset += k % extents[axis] * strides[axis];
      k /= extents[axis];
    }
    return x.data[offset + k * strides[0]];
  }
}

/// The sum of a floating result, which is NaN if an entry is.
template <class X> CONSTGRAD_HOST_INLINE auto sum_of_value(const X& x) {
  if constexpr (Scalar<X>) {
    return x;
  } else {
    const Index size = product_of(untraced::extents_of_value(x));
    using Entries =
        Eigen::Array<typename X::Scalar,
                     fits_stack(sizeof(*x.data), X::fixed_size) ? eigen_extent(X::fixed_size) : Eigen::Dynamic, 1>;
    if constexpr (X::layout.dense) {
      return Eigen::Map<const Entries>(x.data, size).sum();
    } else {
      return Entries::NullaryExpr(size, [&](Index k) { return untraced::entry_of_value(x, k); }).sum();
    }
  }
}

/// K on the results and then the operands of its op.
template <class K> struct OnValues {
  template <class... X> CONSTGRAD_FLAT_STEP static duals::Verdict run(X*... values) {
    compute(nullptr, *values...);
    typename K::Plain sum = 0;
    for_each_of(Count<results>{}, [&]<int R>(Position<R>) CONSTGRAD_INLINE_LAMBDA {
      if constexpr (OutputOf<K, R>::varies) sum += untraced::sum_of_value(*nth<R>(values...));
    });
    return std::isnan(sum) ? duals::Verdict::made_nan : duals::Verdict::done;
  }

  template <class... X> CONSTGRAD_HOST_INLINE static void compute(TapeMemory* tape_memory, X&... values) {
    const auto extents = [&]<int I>(Position<I>) CONSTGRAD_INLINE_LAMBDA {
      return untraced::extents_of_value(nth<results + I>(values...));
    };
    const auto get = [&]<int I>(Position<I>, Index k) CONSTGRAD_INLINE_LAMBDA {
      return static_cast<typename InputOf<K, I>::Element>(untraced::entry_of_value(nth<results + I>(values...), k));
    };
    const auto announce = [&]<int R>(Position<R>, const auto& given) CONSTGRAD_INLINE_LAMBDA {
      require_extents(given, untraced::extents_of_value(nth<R>(values...)));
    };
    const auto set = [&]<int R>(Position<R>, Index k, const auto& y) CONSTGRAD_INLINE_LAMBDA {
      untraced::entry_of_value(nth<R>(values...), k) = static_cast<typename OutputOf<K, R>::Element>(y);
    };
    K::template run<typename K::Plain>(Reader{extents, get, tape_memory}, Writer{announce, set});
  }

  /// Nested duals take one side of a kink. If they did, the first derivatives come from a run with the conventions.
  template <class... X> CONSTGRAD_HOST_INLINE static void run_nested(X&... values) {
    [[maybe_unused]] const unsigned sides = duals::kinks::sides_taken;
    duals::run_speculatively<OnValues>(&values...);
    constexpr bool has_slopes = []<int... R>(Ints<R...>) { return ((K::order(R) == 1) || ...); }(Count<results>{});
    if constexpr (has_slopes)
      if (duals::kinks::sides_taken != sides) restore_conventions(values...);
  }

  template <class... X> static void fill_with_ones(X&... values) {
    for_each_of(Count<results>{}, [&]<int R>(Position<R>) {
      auto& result = nth<R>(values...);
      const Index size = product_of(untraced::extents_of_value(result));
      for (Index k = 0; k < size; ++k) untraced::entry_of_value(result, k) = typename OutputOf<K, R>::Element(1);
    });
  }

 private:
  static constexpr int results = K::Outputs::size;

  template <class... X> CONSTGRAD_COLD static void restore_conventions(X&... values) {
    const auto for_each_curvature = [&](const auto& f) {
      for_each_of(Count<results>{}, [&]<int R>(Position<R>) {
        if constexpr (K::order(R) > 1) {
          auto& result = nth<R>(values...);
          const Index size = product_of(untraced::extents_of_value(result));
          for (Index k = 0; k < size; ++k) f(untraced::entry_of_value(result, k));
        }
      });
    };
    std::vector<typename K::Plain> kept;
    for_each_curvature([&](const auto& entry) { kept.push_back(entry); });
    const duals::Setting rule(duals::kinks::rule, duals::KinkRule::conventions);
    duals::run_guarded<OnValues>(&values...);
    auto next = kept.begin();
    for_each_curvature([&](auto& entry) { entry = *next++; });
  }
};

struct KeptTape final : Retained {
  std::size_t bytes() const override { return memory.bytes(); }
  TapeMemory memory;
};

/// Its attribute is `for_one_sweep` or `for_many_sweeps`.
template <class K> struct KernelOp : OpaqueOp {
  static constexpr std::string_view name = "Untraced";
  static constexpr Role role = Role::untraced;
  static constexpr Needs needs = Needs::anything;
  static constexpr int results = K::Outputs::size;
  static constexpr bool attributed = true, can_fail = true, selective = true, masks = true;
  static constexpr bool uses_workspace = K::carrier == Carrier::tape;
  static constexpr bool extends_another = !std::is_void_v<typename K::Extends>;
  static constexpr const OpInfo* extends = []() -> const OpInfo* {
    if constexpr (extends_another) return op_info<KernelOp<typename K::Extends>, for_one_sweep>;
    return nullptr;
  }();

  template <Index Sweeps, class... X>
  static void eval(Attributes<Sweeps> /*attributes*/, Workspace& workspace, X&... values) {
    run(&Scratch(workspace).retained_once<KeptTape>().memory, values...);
  }
  template <Index Sweeps, class... X>
    requires(!uses_workspace)
  static void eval(Attributes<Sweeps> /*attributes*/, X&... values) {
    run(nullptr, values...);
  }

 private:
  template <class... X> CONSTGRAD_HOST_INLINE static void run([[maybe_unused]] TapeMemory* tape_memory, X&... values) {
    if constexpr (zero_count_at<K> != absent)
      if (nth<results + zero_count_at<K>>(values...) == 0) return OnValues<K>::fill_with_ones(values...);
    if constexpr (K::carrier != Carrier::duals) {
      OnValues<K>::compute(tape_memory, values...);
    } else if constexpr (K::dual_levels == 1) {
      duals::run_speculatively<OnValues<K>>(&values...);
    } else {
      OnValues<K>::run_nested(values...);
    }
  }
};

/// Adds K's op, whose outputs have these extents. Returns their nodes.
template <class K>
constexpr List<int> record(Builder& builder, const List<int>& operands, const List<List<int>>& extents) {
  return [&]<class... P>(Types<P...>) {
    const DType dtypes[] = {dtype_of<typename P::Element>...};
    return consecutive(builder.add_results(op_info<KernelOp<K>, for_one_sweep>, operands, dtypes, extents),
                       sizeof...(P));
  }(typename K::Outputs{});
}

}  // namespace constgrad::detail::untraced
