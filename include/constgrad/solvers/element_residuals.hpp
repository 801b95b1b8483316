// The stacked residuals of small functions over tuples of variables, with their sparse Jacobian.
#pragma once
#include <constgrad/core/hide_macros.hpp>

#include <constgrad/solvers/element_batch.hpp>
#include <constgrad/solvers/element_matrix.hpp>
#include <memory>

namespace constgrad {
namespace detail {

/// Elements of one sort. Their residuals lie end to end.
struct ResidualTerm {
  virtual ~ResidualTerm() = default;
  virtual void evaluate(const double* x, double* residuals) = 0;
  virtual void add_jacobian(const double* x, double* residuals, Eigen::SparseMatrix<double>& jacobian) = 0;

  ElementTable variables;
  ElementTable places;  ///< how far down the columns of each of its variables an element's rows are
  int first_row = 0, rows_each = 0;
};

template <class Blocks, class B> class TracedResidualTerm final : public ResidualTerm {
  static constexpr int n = Blocks::total;
  using Batch = ElementBatch<Blocks, B>;
  using Value = decltype(transform<AsColumn>(typename Batch::Function{}));
  using Both = decltype(value_and_jacobian(Value{}));

  static constexpr Index rows() { return extent_of<typename Batch::template Result<Value>, 1>; }

  static constexpr auto diagnose() {
    if constexpr (!decltype(accepted<typename Batch::template Diagnostic<Value>>())::value) {
      return std::false_type{};
    } else if constexpr (rows() < 0) {
      return accepted<ResidualsNotFixed<B>>();
    } else {
      return accepted<typename Batch::template Diagnostic<Both>>();
    }
  }

 public:
  using Accepted = decltype(diagnose());

  TracedResidualTerm(ElementTable indices, const VariableLayout& layout, B f)
      : batch_(indices, layout, std::move(f)), jacobians_(Batch::chunk * rows() * n) {
    variables = std::move(indices);
    rows_each = rows();
  }

  void evaluate(const double* x, double* residuals) override {
    batch_.template run<Value>(
        x, [&](Index first, Index count) { return TensorMap<double, dyn, rows()>(residuals + first * rows(), count); },
        [](Index /*first*/, Index /*count*/) {});
  }

  void add_jacobian(const double* x, double* residuals, Eigen::SparseMatrix<double>& jacobian) override {
    const auto outputs = [&](Index first, Index count) {
      return std::tuple{TensorMap<double, dyn, rows()>(residuals + first * rows(), count),
                        TensorMap<double, dyn, rows(), n>(jacobians_.data(), count)};
    };
    batch_.template run<Both>(x, outputs, [&](Index first, Index count) { scatter(first, count, jacobian); });
  }

 private:
  // Everything is added, so a variable that an element names twice gets both of its parts.
  void scatter(Index first, Index count, Eigen::SparseMatrix<double>& jacobian) const {
    const int *starts = &batch_.starts()(0, first), *place = &places(0, first), *columns = jacobian.outerIndexPtr();
    double* const entries = jacobian.valuePtr();
    for (Index element = 0; element < count; ++element) {
      const double* from = jacobians_.data() + element * rows() * n;
      for (int b = 0; b < Blocks::arity; ++b, ++starts, ++place)
        for (int j = 0; j < Blocks::sizes[b]; ++j, ++from)
          for (Index i = 0; i < rows(); ++i) entries[columns[*starts + j] + *place + i] += from[i * n];
    }
  }

  Batch batch_;
  Eigen::VectorXd jacobians_;
};

}  // namespace detail

/// The residuals of a factor graph, in the order in which they were added. An error leaves the outputs as they were.
/// One thread may use it at a time.
class ElementResiduals {
 public:
  explicit ElementResiduals(const std::vector<Variables>& groups) : layout_(groups) {}
  explicit ElementResiduals(Variables all) : ElementResiduals(std::vector{all}) {}

  /// The length of x.
  Index size() const { return layout_.unknowns(); }
  /// The number of residuals.
  Index rows() const { return rows_; }

  /// Appends `f(variables..., data...)`, a scalar or a fixed column, for each row of `indices`.
  /// The variables arrive as fixed columns of these sizes.
  template <Index... Sizes, Transformable F, detail::ElementIndices Indices, class... Data>
    requires(sizeof...(Sizes) > 0 && ((Sizes > 0) && ...))
  void add(const F& f, [[maybe_unused]] const Indices& indices, const Data&... data) {
    using Blocks = detail::BlockSizes<Sizes...>;
    using Term = detail::TracedResidualTerm<Blocks, decltype(bind(f, data...))>;
    if constexpr (Term::Accepted::value)
      append(
          std::make_unique<Term>(detail::checked_indices(indices, layout_, Blocks::sizes), layout_, bind(f, data...)));
  }

  void value(const Eigen::Ref<const Eigen::VectorXd>& x, Eigen::VectorXd& residuals) {
    prepare(x);
    for (const auto& term : terms_) term->evaluate(x.data(), residuals_.data() + term->first_row);
    detail::hand_over(residuals_, residuals);
  }

  /// The Jacobian's pattern changes only with `add`.
  void value_and_jacobian(const Eigen::Ref<const Eigen::VectorXd>& x, Eigen::VectorXd& residuals,
                          Eigen::SparseMatrix<double>& jacobian) {
    prepare(x);
    if (!has_pattern_) build_pattern();
    jacobian_.coeffs().setZero();
    for (const auto& term : terms_) term->add_jacobian(x.data(), residuals_.data() + term->first_row, jacobian_);
    detail::hand_over(residuals_, residuals, jacobian_, jacobian);
  }

 private:
  void append(std::unique_ptr<detail::ResidualTerm> term) {
    const int rows =
        detail::solver_count(detail::elements_name, "residuals", rows_ + term->variables.cols() * term->rows_each, 0);
    term->first_row = rows_;
    terms_.push_back(std::move(term));
    rows_ = rows;
    has_pattern_ = false;
  }

  void prepare(const Eigen::Ref<const Eigen::VectorXd>& x) {
    detail::require_length(detail::elements_name, "x", x.size(), size());
    detail::resize_safely(residuals_, rows_);
  }

  void build_pattern() {
    std::vector<std::vector<int>> rows(static_cast<std::size_t>(layout_.count()));
    for (const auto& term : terms_) {
      detail::resize_safely(term->places, term->variables.rows(), term->variables.cols());
      int* place = term->places.data();
      for (int top = term->first_row; const auto element : term->variables.colwise()) {
        for (const int variable : element) {
          std::vector<int>& column = rows[static_cast<std::size_t>(variable)];
          if (column.empty() || column.back() < top)
            for (int k = 0; k < term->rows_each; ++k) column.push_back(top + k);
          *place++ = static_cast<int>(column.size()) - term->rows_each;
        }
        top += term->rows_each;
      }
    }
    detail::block_pattern(rows_, layout_, rows).swap(jacobian_);
    has_pattern_ = true;
  }

  detail::VariableLayout layout_;
  std::vector<std::unique_ptr<detail::ResidualTerm>> terms_;
  Eigen::VectorXd residuals_;
  Eigen::SparseMatrix<double> jacobian_;
  int rows_ = 0;
  bool has_pattern_ = false;
};

}  // namespace constgrad

#include <constgrad/core/restore_macros.hpp>
