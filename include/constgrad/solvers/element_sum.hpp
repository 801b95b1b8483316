// The sum of small functions over tuples of variables, with its gradient and its sparse Hessian.
#pragma once
#include <constgrad/core/hide_macros.hpp>

#include <constgrad/solvers/element_batch.hpp>
#include <constgrad/solvers/element_matrix.hpp>
#include <constgrad/solvers/projection.hpp>
#include <memory>
#include <optional>

namespace constgrad {
namespace detail {

/// Elements of one sort. Each function returns their sum, and adds their derivatives to what it is given.
struct SumTerm {
  virtual ~SumTerm() = default;
  virtual double value(const double* x) = 0;
  virtual double add_gradient(const double* x, double* gradient) = 0;
  virtual double add_hessian(const double* x, double* gradient, Eigen::SparseMatrix<double>& hessian,
                             std::optional<PositiveDefinite> projection) = 0;

  ElementTable variables;
  ElementTable places;  ///< at `b * arity + a`: how far down the columns of an element's variable b its variable a is
};

template <class Blocks, class B> class TracedSumTerm final : public SumTerm {
  static constexpr int n = Blocks::total;
  using Batch = ElementBatch<Blocks, B>;
  using Value = decltype(transform<AsScalar>(typename Batch::Function{}));
  using First = decltype(value_and_grad(Value{}));
  using Second = decltype(value_grad_hessian(Value{}));

 public:
  using Accepted =
      decltype(accepted<typename Batch::template Diagnostic<Value>, typename Batch::template Diagnostic<First>,
                        typename Batch::template Diagnostic<Second>>());

  TracedSumTerm(ElementTable indices, const VariableLayout& layout, B f) : batch_(indices, layout, std::move(f)) {
    variables = std::move(indices);
  }

  double value(const double* x) override {
    double total = 0;
    batch_.template run<Value>(
        x, [&](Index /*first*/, Index count) { return values(count); },
        [&](Index /*first*/, Index count) { total += values(count).sum(); });
    return total;
  }

  double add_gradient(const double* x, double* gradient) override {
    double total = 0;
    batch_.template run<First>(
        x, [&](Index /*first*/, Index count) { return std::tuple{values(count), gradients(count)}; },
        [&](Index first, Index count) {
          total += values(count).sum();
          scatter_gradients(first, count, gradient);
        });
    return total;
  }

  double add_hessian(const double* x, double* gradient, Eigen::SparseMatrix<double>& hessian,
                     std::optional<PositiveDefinite> projection) override {
    double total = 0;
    const auto outputs = [&](Index /*first*/, Index count) {
      return std::tuple{values(count), gradients(count), TensorMap<double, dyn, n, n>(hessians_.data(), count)};
    };
    batch_.template run<Second>(x, outputs, [&](Index first, Index count) {
      if (projection) projection_.project(hessians_.data(), count, projection->least_eigenvalue);
      total += values(count).sum();
      scatter_gradients(first, count, gradient);
      scatter_hessians(first, count, hessian);
    });
    return total;
  }

 private:
  ColumnOut<dyn> values(Index count) { return {values_.data(), count}; }
  TensorMap<double, dyn, n> gradients(Index count) { return TensorMap<double, dyn, n>(gradients_.data(), count); }

  // Everything is added, so a variable that an element names twice gets both of its parts.
  void scatter_gradients(Index first, Index count, double* gradient) const {
    const int* starts = &batch_.starts()(0, first);
    const double* from = gradients_.data();
    for (Index element = 0; element < count; ++element, starts += Blocks::arity, from += n)
      Blocks::each([&](int block, auto offset, auto size) {
        ColumnOut<size()>(gradient + starts[block]) += ColumnIn<size()>(from + offset());
      });
  }

  void scatter_hessians(Index first, Index count, Eigen::SparseMatrix<double>& hessian) const {
    const int *starts = &batch_.starts()(0, first), *place = &places(0, first), *columns = hessian.outerIndexPtr();
    const double* from = hessians_.data();
    double* const entries = hessian.valuePtr();
    for (Index element = 0; element < count; ++element) {
      for (int b = 0; b < Blocks::arity; ++b, ++starts, place += Blocks::arity) {
        for (int j = 0; j < Blocks::sizes[b]; ++j, from += n) {
          double* const column = entries + columns[*starts + j];
          Blocks::each([&](int a, auto offset, auto size) {
            ColumnOut<size()>(column + place[a]) += ColumnIn<size()>(from + offset());
          });
        }
      }
    }
  }

  Batch batch_;
  Eigen::VectorXd values_{Batch::chunk}, gradients_{Batch::chunk * n}, hessians_{Batch::chunk * n * n};
  LaneProjection<n> projection_;
};

}  // namespace detail

/// An energy over a mesh or a graph. An error leaves the outputs as they were. One thread may use it at a time.
class ElementSum {
 public:
  explicit ElementSum(const std::vector<Variables>& groups) : layout_(groups), gradient_(size()) {}
  explicit ElementSum(Variables all) : ElementSum(std::vector{all}) {}

  /// The length of x.
  Index size() const { return layout_.unknowns(); }

  /// Adds `f(variables..., data...)` for each row of `indices`. The variables arrive as fixed columns of these sizes.
  template <Index... Sizes, Transformable F, detail::ElementIndices Indices, class... Data>
    requires(sizeof...(Sizes) > 0 && ((Sizes > 0) && ...))
  void add(const F& f, [[maybe_unused]] const Indices& indices, const Data&... data) {
    using Blocks = detail::BlockSizes<Sizes...>;
    using Term = detail::TracedSumTerm<Blocks, decltype(bind(f, data...))>;
    if constexpr (Term::Accepted::value) {
      terms_.push_back(
          std::make_unique<Term>(detail::checked_indices(indices, layout_, Blocks::sizes), layout_, bind(f, data...)));
      has_pattern_ = false;
    }
  }

  double value(const Eigen::Ref<const Eigen::VectorXd>& x) {
    return sum(x, [&](detail::SumTerm& term) { return term.value(x.data()); });
  }

  double value_and_grad(const Eigen::Ref<const Eigen::VectorXd>& x, Eigen::VectorXd& gradient) {
    gradient_.setZero();
    const double total = sum(x, [&](detail::SumTerm& term) { return term.add_gradient(x.data(), gradient_.data()); });
    detail::hand_over(gradient_, gradient);
    return total;
  }

  /// The Hessian has both triangles and the whole diagonal. Its pattern changes only with `add`.
  double value_grad_hessian(const Eigen::Ref<const Eigen::VectorXd>& x, Eigen::VectorXd& gradient,
                            Eigen::SparseMatrix<double>& hessian, std::optional<PositiveDefinite> projection = {}) {
    if (projection && !(projection->least_eigenvalue >= 0 && std::isfinite(projection->least_eigenvalue)))
      detail::raise<Error>(detail::elements_name, "least_eigenvalue must be finite, and not negative");
    if (!has_pattern_) build_pattern();
    gradient_.setZero();
    hessian_.coeffs().setZero();
    const double total = sum(
        x, [&](detail::SumTerm& term) { return term.add_hessian(x.data(), gradient_.data(), hessian_, projection); });
    detail::hand_over(gradient_, gradient, hessian_, hessian);
    return total;
  }

 private:
  template <class F> double sum(const Eigen::Ref<const Eigen::VectorXd>& x, const F& part) {
    detail::require_length(detail::elements_name, "x", x.size(), size());
    double total = 0;
    for (const auto& term : terms_) total += part(*term);
    return total;
  }

  void build_pattern() {
    std::vector<std::vector<int>> rows(static_cast<std::size_t>(layout_.count()));
    const auto rows_of = [&](int variable) -> std::vector<int>& { return rows[static_cast<std::size_t>(variable)]; };
    for (const auto& term : terms_)
      for (const auto element : term->variables.colwise())
        for (const int variable : element)
          rows_of(variable).insert(rows_of(variable).end(), element.begin(), element.end());
    Index nonzeros = 0;
    for (int variable = 0; variable < layout_.count(); ++variable) {
      std::vector<int>& neighbours = rows_of(variable);
      neighbours.push_back(variable);
      std::sort(neighbours.begin(), neighbours.end());
      neighbours.erase(std::unique(neighbours.begin(), neighbours.end()), neighbours.end());
      for (const int other : neighbours) nonzeros += Index{layout_.size(variable)} * layout_.size(other);
    }
    detail::solver_count(detail::elements_name, "nonzeros", nonzeros, 0);
    // Each list goes from neighbours to their rows.
    for (std::vector<int>& column : rows)
      for (const int other : std::exchange(column, {}))
        for (int k = 0; k < layout_.size(other); ++k) column.push_back(layout_.start(other) + k);
    detail::block_pattern(size(), layout_, rows).swap(hessian_);
    for (const auto& term : terms_) {
      detail::resize_safely(term->places, term->variables.rows() * term->variables.rows(), term->variables.cols());
      int* place = term->places.data();
      for (const auto element : term->variables.colwise())
        for (const int b : element)
          for (const std::vector<int>& column = rows_of(b); const int a : element)
            *place++ =
                static_cast<int>(std::lower_bound(column.begin(), column.end(), layout_.start(a)) - column.begin());
    }
    has_pattern_ = true;
  }

  detail::VariableLayout layout_;
  std::vector<std::unique_ptr<detail::SumTerm>> terms_;
  Eigen::VectorXd gradient_;
  Eigen::SparseMatrix<double> hessian_;
  bool has_pattern_ = false;
};

}  // namespace constgrad

#include <constgrad/core/restore_macros.hpp>
