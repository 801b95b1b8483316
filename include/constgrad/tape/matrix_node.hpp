// One of Eigen's matrix algorithms on scalar Vars, as one node. eigen/nodes/call.hpp has the protocol.
#pragma once
#include <constgrad/eigen/nodes/call.hpp>
#include <constgrad/tape/adjoints.hpp>

namespace constgrad::detail {

/// Its inputs and outputs are the entries of matrices, column by column.
template <std::floating_point P> class MatrixNode final : public TapeNode {
  using Matrix = active::DynamicMatrix<P>;

 public:
  MatrixNode(Index rows, active::Pullback<P> pullback) : rows_(rows), pullback_(std::move(pullback)) {}

  bool sees_masked() const override { return false; }

  void pull(Adjoints& adjoints) const override {
    double* const cells = adjoints.cells();
    const Eigen::Map<const active::DynamicMatrix<Repeat<double, P>>> seeds(cells + first, rows_,
                                                                           Index{outputs} / rows_);
    bool has_zero = false;
    for_each_input(pullback_(seeds.template cast<P>(), false), [&](Slot input, P cotangent) {
      if (cotangent != 0) cells[input] += cotangent;
      has_zero = has_zero || (cotangent == 0 && input != 0);
    });
    if (!has_zero) return;

    // Such a zero is masked unless a seed that is not masked reaches it, as a NaN does.
    const auto probe = [](double seed) { return is_masked(seed) ? P(0) : std::numeric_limits<P>::quiet_NaN(); };
    for_each_input(pullback_(seeds.unaryExpr(probe), true), [&](Slot input, P reached) {
      if (reached != 0) cells[input] += 0.0;
    });
  }

 private:
  void for_each_input(const std::vector<Matrix>& pulled, const auto& visit) const {
    const Slot* input = inputs.data();
    for (const Matrix& operand : pulled)
      for (Index k = 0; k < operand.size(); ++k) visit(*input++, operand(k));
  }

  Index rows_;
  active::Pullback<P> pullback_;
};

template <std::floating_point P> class MatrixCall {
  using Matrix = active::DynamicMatrix<P>;

 public:
  static bool pays(double multiplications) {
    return multiplications >= cost::least_matrix_node_work &&
           Recording::find([](const Recording& open) { return open.wants_scalars; }) == nullptr;
  }

  active::NodeOperand<P> read(Index rows, Index cols, const auto& entry) {
    active::NodeOperand<P> operand{Matrix(rows, cols), false};
    const std::size_t start = slots_.size();
    slots_.resize(start + static_cast<std::size_t>(rows * cols));
    Slot* slot = slots_.data() + start;
    Slot any = 0;
    std::uint64_t id = 0;
    for (Index j = 0; j < cols; ++j) {
      for (Index i = 0; i < rows; ++i) {
        const Var<P>& x = entry(i, j);
        const Link& link = VarAccess::link(x);
        if (link.recording != id && link.recording != 0) [[unlikely]] {
          id = link.recording;
          tapes_.push_back({link.recording, link.slot});
        }
        operand.values(i, j) = VarAccess::value(x);
        *slot++ = link.slot;
        any |= link.slot;
      }
    }
    operand.varies = any != 0;
    if (!operand.varies) slots_.resize(start);
    return operand;
  }

  auto record(Index rows, Index cols, active::Pullback<P> pullback) {
    Link first = Recording::unrecorded(tapes_.data(), tapes_.size());
    if (Recording* const recording = Recording::of(tapes_.data(), tapes_.size())) {
      auto node = std::make_unique<MatrixNode<P>>(rows, std::move(pullback));
      node->inputs = std::move(slots_);
      first = recording->record(std::move(node), static_cast<std::size_t>(rows * cols));
    }
    return [first, rows](Index i, Index j, P value) {
      return VarAccess::make(value,
                             {first.recording, first.is_constant() ? 0 : first.slot + static_cast<Slot>(j * rows + i)});
    };
  }

 private:
  std::vector<Slot> slots_;
  std::vector<Link> tapes_;  ///< a link for each id among the operands
};

template <std::floating_point P>
  requires Narrow<P>
struct active::CallFor<Var<P>> {
  using type = MatrixCall<P>;
};

}  // namespace constgrad::detail
