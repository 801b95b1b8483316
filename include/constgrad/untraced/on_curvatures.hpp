// The derivatives of a gradient, from one recording that keeps second partials. If that cannot give them, the caller
// nests two tapes: at a kink, after a NaN, or for an operation that is not elementwise.
#pragma once
#include <constgrad/tape/eigen.hpp>
#include <constgrad/tape/second_order.hpp>
#include <constgrad/untraced/kernel.hpp>
#include <constgrad/untraced/one_thread.hpp>

namespace constgrad::detail::untraced {

/// One run of K, and its pullback from the Seeded outputs to the Pulled inputs. That pullback has K's inputs and then
/// the seeds for its own, and is to be differentiated in those that are Active.
template <class K, class Pulled, class Seeded, class Active> class CurvedRun {
  using Plain = typename K::Plain;
  using Scalar = Var<Var<Plain>>;
  static constexpr int inputs = K::Inputs::size;

 public:
  explicit CurvedRun(const auto& in) : recording_(false, in.tape_memory) {
    recording_->keep_curvatures();
    for_each_of(Count<inputs>{}, [&]<int I>(Position<I> input) {
      if constexpr (is_source<I>)
        first_[I] = recording_->add_sources(static_cast<std::size_t>(size_of<InputOf<K, I>>(in.extents(input))));
    });
    sources_end_ = recording_->slots();
    const auto get = [&]<int I>(Position<I> input, Index k) {
      if constexpr (is_source<I>) {
        return VarAccess::make(Var<Plain>(in.get(input, k)), {recording_->id(), source(input, k)});
      } else if constexpr (InputOf<K, I>::varies) {
        return Scalar(in.get(input, k));
      } else {
        return in.get(input, k);
      }
    };
    const auto announce = [&]<int Row>(Position<Row>, const auto& extents) {
      if constexpr (seed_of<Row> != absent) {
        require_extents(extents, in.extents(Position<inputs + seed_of<Row>>{}));
        targets_[seed_of<Row>].resize(static_cast<std::size_t>(product_of(extents)));
      }
    };
    const auto set = [&]<int Row>(Position<Row>, [[maybe_unused]] Index entry, [[maybe_unused]] const auto& y) {
      if constexpr (seed_of<Row> != absent) targets_[seed_of<Row>].data()[entry] = slot_of(y);
    };
    {
      [[maybe_unused]] const OneThread serial;
      K::template run<Scalar>(Reader{[&](auto input) { return in.extents(input); }, get, &recording_->memory.inner()},
                              Writer{announce, set});
    }
    if (!is_usable()) return;

    adjoints_.emplace(*recording_);
    for_each_of(Count<Seeded::size()>{}, [&]<int R>(Position<R>) {
      for (Index k = 0; const Slot target : targets_[R]) adjoints_->add(target, in.get(Position<inputs + R>{}, k++));
    });
  }

  bool is_usable() const { return !recording_->has_nodes() && !recording_->met_kink && !has_foreign_target_; }

  /// The slot of an entry of the pullback's output.
  template <int Output> Slot pulled(Position<Output> /*output*/, Index k) const {
    return [&]<int... P>(Ints<P...>) { return source(Nth<Output, Position<P>...>{}, k); }(Pulled{});
  }

  double cotangent(Slot slot) const { return adjoints_->cells()[slot] + 0.0; }

  /// It can be called once.
  template <int Width> HessianProducts<Width> products() {
    if constexpr (Width > 1) adjoints_->sweep();
    return {*recording_, *adjoints_, sources_end_};
  }

  /// After a run of the products, their entry for an Active input. It can be taken once.
  template <int Width, int I> auto take(const HessianProducts<Width>& run, Position<I> input, Index k) const {
    if constexpr (I < inputs) {
      return run.products.take(source(input, k));
    } else {
      return run.tangents[targets_[I - inputs].data()[k]].eval();
    }
  }

 private:
  template <int I> static constexpr bool is_source = place_in<I>(Pulled{}) != absent || place_in<I>(Active{}) != absent;
  template <int Row> static constexpr int seed_of = place_in<Row>(Seeded{});

  template <int I> Slot source(Position<I> /*input*/, Index k) const { return first_[I] + static_cast<Slot>(k); }

  Slot slot_of(const Scalar& y) {
    const Link& link = VarAccess::link(y);
    const bool is_foreign =
        (link.recording != 0 && link.recording != recording_->id()) || VarAccess::id(VarAccess::value(y)) != 0;
    has_foreign_target_ = has_foreign_target_ || is_foreign;
    return link.slot;
  }

  OpenRecording recording_;
  std::optional<Adjoints> adjoints_;
  Slot first_[inputs] = {}, sources_end_ = 0;
  std::vector<Slot> targets_[Seeded::size()];
  bool has_foreign_target_ = false;
};

/// Whether the kernel G is a gradient that a CurvedRun can differentiate on the scalar T.
template <class G, class T, class Active>
concept HasCurvedRun = Narrow<T> && !finite_math && requires { typename G::template Curved<Active>; };

/// What OneCotangent of the gradient G gives. Returns whether it could.
template <class G, int... A, int... R>
bool hessian_product(Ints<A...> active, Ints<R...> asked, const auto& in, const auto& out) {
  typename G::template Curved<Ints<A...>> run(in);
  if (!run.is_usable()) return false;
  auto products = run.template products<1>();
  for_each_of(asked, [&]<int Row>(Position<Row> output) {
    const Position<G::Inputs::size + place_in<Row>(Ints<R...>{})> seeds;
    for (Index k = 0, size = size_of<OutputOf<G, Row>>(in.extents(seeds)); k < size; ++k)
      products.tangents.seed(run.pulled(output, k), 0, in.get(seeds, k));
  });
  products.run();

  double sum = 0;
  for_each_of(active, [&]<int I>(Position<I> input) {
    const Position<place_in<I>(Ints<A...>{})> output;
    out.announce(output, in.extents(input));
    for (Index k = 0, size = size_of<InputOf<G, I>>(in.extents(input)); k < size; ++k) {
      const double entry = run.take(products, input, k)(0);
      out.set(output, k, entry);
      sum += entry;
    }
  });
  return !std::isnan(sum);
}

/// What AllRows of the gradient G gives. Returns whether it could.
template <class G, class Active, class Asked, int Width = cost::hessian_lanes>
bool hessian_rows(const auto& in, const auto& out) {
  using Layout = Blocks<G, Active, Asked>;
  using Pack = typename SlotLanes<Width>::Pack;
  typename G::template Curved<Active> run(in);
  if (!run.is_usable()) return false;
  const Directions<G, Active> directions(in);
  auto products = run.template products<Width>();
  Pack sums = Pack::Zero();

  const auto write_rows = [&]<int Row>(Position<Row> output, Index first, Index count) {
    for (Index lane = 0; lane < count; ++lane) products.tangents.seed(run.pulled(output, first + lane), lane, 1);
    products.run();
    for_each_of(Active{}, [&]<int I>(Position<I> input) {
      for (Index k = 0, size = directions.size(input); k < size; ++k) {
        const Pack column = run.take(products, input, k);
        sums += column;
        for (Index lane = 0; lane < count; ++lane)
          out.set(Position<Layout::template block<Row, I>>{}, (first + lane) * size + k, column(lane));
      }
    });
    products.tangents.clear_seeds();
  };
  for_each_of(Count<G::Outputs::size>{}, [&]<int Row>(Position<Row> output) {
    const auto extents = in.extents(Position<G::template input_of<Row>>{});
    const Index size = product_of(extents);
    Layout::announce(out, directions, output, extents);
    for (Index k = 0; k < size; ++k) out.set(output, k, run.cotangent(run.pulled(output, k)));
    if constexpr (Layout::template is_asked<Row>)
      for (Index first = 0; first < size && !sums.hasNaN(); first += Width)
        write_rows(output, first, std::min<Index>(Width, size - first));
  });
  return !sums.hasNaN();
}

}  // namespace constgrad::detail::untraced
