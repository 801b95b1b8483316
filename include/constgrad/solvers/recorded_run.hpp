// One recording of a solver's untraced function, which gives both the pattern and the values of a sparse derivative.
#pragma once
#include <constgrad/core/hide_macros.hpp>

#include <constgrad/solvers/function.hpp>
#include <constgrad/solvers/recorded_pattern.hpp>
#include <constgrad/sparsity/colouring.hpp>
#include <constgrad/tape/second_order.hpp>

namespace constgrad::detail {

/// The kernel of a SolverFunction that is just untraced code, on the column X.
template <class F, class X> struct UntracedKernel {};

template <class F, Options O, class... Data, class X>
struct UntracedKernel<SolverFunction<Bound<Transformed<untraced::Calling<F>, O>, Data...>>, X> {
  template <class A> using Handles = HandlesFor<untraced::Calling<F>, A>;
  using type = decltype(untraced::call_without_address<F>(Types<Handles<X>, Handles<BoundType<Data>>...>{},
                                                          Count<int{sizeof...(Data)} + (Stateless<F> ? 1 : 0)>{}));
};

template <class F, Index Size>
concept Recordable = std::same_as<typename UntracedKernel<F, ColumnIn<Size>>::type::Plain, double>;

/// For a derivative of this Order, which is 1 or 2.
template <int Order> class RecordedRun {
  using Scalar = Wrapped<double, Order>;
  static constexpr int width = cost::tape_lanes;

 public:
  template <class F, class X> RecordedRun(const F& f, const X& x, TapeMemory* memory) : recording_(false, memory) {
    recording_->wants_scalars = true;
    recording_->depth = Order;
    if constexpr (Order == 2) recording_->keep_curvatures();
    columns_ = static_cast<int>(x.size());
    first_ = recording_->add_sources(static_cast<std::size_t>(columns_));
    untraced::Entries<Scalar, 1> sources{{x.size()}, {}};
    for (int k = 0; k < columns_; ++k)
      sources.entries.push_back(VarAccess::make(Wrapped<double, Order - 1>(x[k]), {recording_->id(), source(k)}));

    const bool had_read_value = std::exchange(has_read_value, false);
    const auto on_leaves = [](const auto&... leaves) {
      return untraced::OnVars<typename UntracedKernel<F, X>::type>::template on_scalars<Scalar>(leaves...);
    };
    const auto results =
        std::apply([&](const auto&... data) { return with_leaves(on_leaves, sources, data...); }, f.data());
    holds_everywhere_ = !has_read_value;
    has_read_value = has_read_value || had_read_value;

    for (const Scalar& y : std::get<0>(results).entries) {
      const Link& link = VarAccess::link(y);
      if (!link.is_constant() && link.recording != recording_->id())
        raise_misuse("the target is a Var of another tape");
      targets_.push_back(link.slot);
    }
  }

  /// Whether the code read no value, and so takes the same steps at every point.
  bool holds_everywhere() const { return holds_everywhere_; }

  int rows() const { return Order == 1 ? static_cast<int>(targets_.size()) : columns_; }
  RecordedMap map() const { return {*recording_, first_, columns_, targets_}; }
  List<int> row_sets(ColumnSets& sets) const {
    return Order == 1 ? jacobian_row_sets(map(), sets) : hessian_row_sets(map(), sets);
  }

  /// A value for each entry of a matrix whose pattern covers this run's.
  void write_jacobian(const ColouredMatrix& matrix, double* values) const {
    Adjoints adjoints(*recording_);
    if (!finite_math && !recording_->has_nodes()) {
      TangentSweep<width> tangents(*recording_, source(columns_));
      const auto push = [&] { tangents.run(); };
      const auto slope = [&](int row, Index lane) { return tangents[targets_.data()[row]](lane); };
      if (in_lanes(matrix.from_right(), tangents, push, slope, values))
        return write_rows(adjoints, matrix.from_left(), values);
    }
    write_rows(adjoints, matrix.by_rows(), values);
  }

  /// The same for the Hessian of the one target. Returns whether it could: see untraced/on_curvatures.hpp.
  bool write_hessian(const ColouredMatrix& matrix, double* values) const {
    if (finite_math || recording_->has_nodes() || recording_->met_kink) return false;
    Adjoints adjoints(*recording_);
    adjoints.add(targets_[0], 1.0);
    adjoints.sweep();
    HessianProducts<width> run(*recording_, adjoints, source(columns_));
    const auto multiply = [&] {
      for (int k = 0; k < columns_; ++k) run.products[source(k)].setZero();
      run.run();
    };
    const auto entry = [&](int row, Index lane) { return run.products[source(row)](lane); };
    return in_lanes(matrix.from_right(), run.tangents, multiply, entry, values) &&
           in_lanes(matrix.from_left(), run.tangents, multiply, entry, values);
  }

 private:
  Slot source(int column) const { return first_ + static_cast<Slot>(column); }

  /// A pack of products at a time. Returns false after a NaN.
  bool in_lanes(std::span<const ColouredMatrix::Product> products, TangentSweep<width>& tangents, const auto& multiply,
                const auto& entry, double* values) const {
    double sum = 0;
    while (!products.empty() && !std::isnan(sum)) {
      const auto pack = products.first(std::min<std::size_t>(width, products.size()));
      products = products.subspan(pack.size());
      tangents.clear_seeds();
      for (Index lane = 0; lane < std::ssize(pack); ++lane)
        for (const int column : pack.data()[lane].seeds) tangents.seed(source(column), lane, 1);
      multiply();
      for (Index lane = 0; lane < std::ssize(pack); ++lane) {
        for (const ColouredMatrix::Read read : pack.data()[lane].reads) {
          values[read.slot] = entry(read.from, lane);
          sum += values[read.slot];
        }
      }
    }
    return !std::isnan(sum);
  }

  /// Each product has one row for its seed.
  void write_rows(Adjoints& adjoints, std::span<const ColouredMatrix::Product> rows, double* values) const {
    std::vector<Slot> targets, sources(static_cast<std::size_t>(columns_));
    for (const ColouredMatrix::Product& row : rows) targets.push_back(targets_.data()[row.seeds[0]]);
    std::iota(sources.begin(), sources.end(), first_);
    for_each_row(*recording_, adjoints, targets, sources, [&](std::size_t row, const auto& slope) {
      for (const ColouredMatrix::Read read : rows[row].reads)
        values[read.slot] = slope(static_cast<std::size_t>(read.from));
    });
  }

  OpenRecording recording_;
  Slot first_ = 0;
  int columns_ = 0;
  std::vector<Slot> targets_;
  bool holds_everywhere_ = false;
};

}  // namespace constgrad::detail

#include <constgrad/core/restore_macros.hpp>
