// Sweeps that carry several directions at once, over a recording of statements alone.
//
// They have no guards, so a masked zero that meets an infinite partial makes a NaN. Every other result is that of a
// guarded sweep. A caller that finds a NaN takes the guarded way.
#pragma once
#include <Eigen/Core>
#include <constgrad/tape/adjoints.hpp>
#include <cstring>
#include <optional>

namespace constgrad::detail {

/// For each slot, a number for each of Width directions. It is a view.
template <int Width> class SlotLanes {
 public:
  using Pack = Eigen::Array<double, Width, 1>;

  /// In this memory. Only the first `zeros` of the slots are cleared.
  SlotLanes(std::vector<double>& memory, Slot slots, Slot zeros) {
    constexpr std::size_t line = 64;
    memory.resize(std::max(memory.size(), std::size_t{slots} * Width + line / sizeof(double)));
    void* start = memory.data();
    std::size_t bytes = memory.size() * sizeof(double);
    data_ = static_cast<double*>(std::align(line, bytes - line, start, bytes));
    std::fill_n(data_, std::size_t{zeros} * Width, 0);
  }

  CONSTGRAD_HOST_INLINE Eigen::Map<Pack> operator[](std::size_t slot) const {
    return Eigen::Map<Pack>(data_ + slot * Width);
  }

  /// Leaves zeros.
  CONSTGRAD_HOST_INLINE Pack take(std::size_t slot) const {
    Pack pack = (*this)[slot];
    (*this)[slot].setZero();
    return pack;
  }

 private:
  double* data_;
};

/// Whether a slot's lanes are in use. Unlike a char, it aliases nothing.
enum class LaneFlag : std::uint8_t { clear, set };

/// The tangents of every slot, from those of the sources, which come first. A pack of directions often moves only a
/// part of a function, and the rest is skipped. For one direction that test would cost more than it saves.
template <int Width> class TangentSweep {
 public:
  using Pack = typename SlotLanes<Width>::Pack;

  TangentSweep(Statements& statements, Slot sources_end)
      : statements_(statements),
        lanes_(statements.memory.tangent_lanes, statements.slots(), sources_end),
        moving_(Width == 1 ? sources_end : statements.slots()),
        sources_end_(sources_end) {}

  void seed(Slot source, Index lane, double tangent) {
    lanes_[source](lane) = tangent;
    moving_[source] = LaneFlag::set;
  }

  void clear_seeds() {
    for (Slot source = 0; source < sources_end_; ++source)
      if (std::exchange(moving_[source], LaneFlag::clear) == LaneFlag::set) lanes_[source].setZero();
  }

  [[gnu::flatten]] void run() {
    struct Sum {
      Pack tangents = Pack::Zero();
      LaneFlag moves = LaneFlag::clear;
    };
    const SlotLanes<Width> lanes = lanes_;
    LaneFlag* const moving = moving_.data();
    const auto add = [&](Sum& sum, const Edge& edge) {
      if (Width > 1 && moving[edge.operand()] == LaneFlag::clear) return;
      sum.tangents += double{edge.partial} * lanes[edge.operand()];
      sum.moves = LaneFlag::set;
    };
    const auto finish = [&](std::size_t slot, const Sum& sum) {
      if (Width > 1) moving[slot] = sum.moves;
      if (sum.moves == LaneFlag::set) lanes[slot] = sum.tangents;
    };
    statements_.walk_forward(Sum{}, add, finish, [](std::size_t /*node*/) {});
  }

  CONSTGRAD_HOST_INLINE bool moves(std::size_t slot) const { return Width == 1 || moving_[slot] == LaneFlag::set; }
  /// Those of a slot that does not move are the zeros of slot 0.
  CONSTGRAD_HOST_INLINE Eigen::Map<Pack> operator[](std::size_t slot) const { return lanes_[moves(slot) ? slot : 0]; }

 private:
  const Statements& statements_;
  SlotLanes<Width> lanes_;
  std::vector<LaneFlag> moving_;
  Slot sources_end_;
};

/// Rows of a Jacobian, a pack at a time. A sweep visits only the statements that its rows depend on.
template <int Width> class RowSweeps {
 public:
  explicit RowSweeps(Statements& statements)
      : cotangents_(statements.memory.cotangent_lanes, statements.slots(), statements.slots()),
        last_edges_(statements.slots()),
        reached_(statements.slots() + group) {
    statements.walk_back([](std::size_t /*slot*/) { return true; }, [](std::size_t slot) { return slot; },
                         [&](std::size_t slot, const Edge& edge) {
                           if (last_edges_[slot] == nullptr) last_edges_[slot] = &edge;
                         },
                         [](std::size_t /*node*/) {});
  }

  /// Only a source keeps its cotangents.
  bool is_source(Slot slot) const { return last_edges_[slot] == nullptr; }

  /// For up to Width targets. Returns the cotangents, in which each target has a lane. They add to what the sources
  /// held.
  [[gnu::flatten]] SlotLanes<Width> sweep(std::span<const Slot> targets) {
    const SlotLanes<Width> cotangents = cotangents_;
    const Edge* const* const last_edges = last_edges_.data();
    LaneFlag* const reached = reached_.data();
    for (Index lane = 0; const Slot target : targets) {
      cotangents[target](lane++) += 1;
      reached[target] = LaneFlag::set;
    }
    for (std::size_t slot = std::ranges::max(targets); slot > 0; --slot) {
      while (slot > group && none_of_group(reached + slot + 1 - group)) slot -= group;
      const Edge* edge = last_edges[slot];
      if (std::exchange(reached[slot], LaneFlag::clear) == LaneFlag::clear || edge == nullptr) continue;
      const auto pack = cotangents.take(slot);
      for (;; --edge) {
        cotangents[edge->operand()] += double{edge->partial} * pack;
        reached[edge->operand()] = LaneFlag::set;
        if (edge->is_first()) break;
      }
    }
    cotangents[0].setZero();  // it took what went to constants
    return cotangents;
  }

 private:
  static constexpr std::size_t group = sizeof(std::uint64_t);

  static bool none_of_group(const LaneFlag* first) {
    std::uint64_t flags = 0;
    std::memcpy(&flags, first, group);
    return flags == 0;
  }

  SlotLanes<Width> cotangents_;
  std::vector<const Edge*> last_edges_;
  std::vector<LaneFlag> reached_;
};

/// Calls `visit(row, slope)` for each target in turn, where `slope(column)` is its derivative in that source. The
/// cotangents must be Narrow.
template <int Width = cost::tape_lanes>
void for_each_row(Recording& recording, Adjoints& adjoints, std::span<const Slot> targets,
                  std::span<const Slot> sources, const auto& visit) {
  const auto with_guards = [&](std::size_t row) {
    adjoints.clear();
    adjoints.root(targets[row]);
    adjoints.add(targets[row], 1.0);
    adjoints.sweep();
    visit(row, [cells = adjoints.cells(), sources](std::size_t column) { return cells[sources[column]] + 0.0; });
  };
  std::optional<RowSweeps<Width>> sweeps;
  if (!finite_math && !recording.has_nodes() && targets.size() >= Width / 2) sweeps.emplace(recording);
  if (!sweeps || !std::ranges::all_of(sources, [&](Slot slot) { return sweeps->is_source(slot); })) {
    for (std::size_t row = 0; row < targets.size(); ++row) with_guards(row);
    return;
  }

  constexpr std::size_t width = Width;
  for (std::size_t first = 0; first < targets.size(); first += width) {
    const auto rows = targets.subspan(first, std::min(width, targets.size() - first));
    const auto cotangents = sweeps->sweep(rows);
    auto sums = SlotLanes<Width>::Pack::Zero().eval();
    for (const Slot source : sources) sums += cotangents[source];
    for (std::size_t k = 0; k < rows.size(); ++k) {
      const auto lane = static_cast<Index>(k);
      if (std::isnan(sums(lane))) {
        with_guards(first + k);
      } else {
        visit(first + k, [=](std::size_t column) { return cotangents[sources[column]](lane); });
      }
    }
    for (const Slot source : sources) cotangents[source].setZero();
  }
}

}  // namespace constgrad::detail
