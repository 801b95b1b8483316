// Where the variables lie in x, and which of them each element names.
#pragma once
#include <constgrad/core/hide_macros.hpp>

#include <constgrad/solvers/function.hpp>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

namespace constgrad {

/// `count` variables of `size` entries each. Variables are numbered from 0, and lie end to end in x.
struct Variables {
  Index count = 0, size = 0;
};

namespace detail {

/// One row of integers for each element: an Eigen matrix, or a range of std::arrays or the like.
template <class T>
concept ElementIndices = (EigenDense<T> && std::integral<typename T::Scalar>) ||
                         (!EigenDense<T> && std::ranges::sized_range<T> &&
                          (std::integral<std::ranges::range_value_t<T>> ||
                           std::integral<std::ranges::range_value_t<std::ranges::range_value_t<T>>>));

inline constexpr std::string_view elements_name = "elements";

/// Where each variable lies in x.
class VariableLayout {
 public:
  explicit VariableLayout(const std::vector<Variables>& groups) {
    Index variables = 0, entries = 0;
    for (const Variables& group : groups) {
      variables += solver_count(elements_name, "variables", group.count, 0);
      solver_count(elements_name, "a variable's entries", group.size);
      entries = solver_count(elements_name, "unknowns", entries + group.count * group.size, 0);
    }
    starts_.reserve(static_cast<std::size_t>(variables) + 1);
    starts_.push_back(0);
    for (const Variables& group : groups)
      for (Index k = 0; k < group.count; ++k) starts_.push_back(starts_.back() + static_cast<int>(group.size));
  }

  int count() const { return static_cast<int>(starts_.size()) - 1; }
  int unknowns() const { return starts_.back(); }
  int start(int variable) const { return starts_[static_cast<std::size_t>(variable)]; }
  int size(int variable) const { return start(variable + 1) - start(variable); }

 private:
  std::vector<int> starts_;
};

/// For each element, which is a column, an integer for each of its variables.
using ElementTable = Eigen::ArrayXXi;

/// The variables of each element, once they are known to exist and to have these sizes.
template <ElementIndices Given>
ElementTable checked_indices(const Given& given, const VariableLayout& layout, std::span<const int> sizes) {
  const auto arity = std::ssize(sizes);
  ElementTable table;
  const auto take = [&](Index element, Index k, std::integral auto index) {
    const auto where = [&] { return "element " + text_of(element) + " names variable " + std::to_string(index); };
    if (std::cmp_less(+index, 0) || std::cmp_greater_equal(+index, layout.count()))
      raise<IndexError>(elements_name, where() + ", and there are " + text_of(layout.count()));
    const int variable = table(k, element) = static_cast<int>(index), wanted = sizes[static_cast<std::size_t>(k)];
    if (layout.size(variable) != wanted)
      raise<ShapeError>(elements_name,
                        where() + ", which has " + text_of(layout.size(variable)) + " entries, not " + text_of(wanted));
  };
  if constexpr (EigenDense<Given>) {
    require_length(elements_name, "a row of indices", given.cols(), arity);
    table.resize(arity, solver_count(elements_name, "elements", given.rows(), 0));
    const auto& plain = given.eval();
    for (Index element = 0; element < table.cols(); ++element)
      for (Index k = 0; k < arity; ++k) take(element, k, plain(element, k));
  } else {
    table.resize(arity, solver_count(elements_name, "elements", std::ranges::ssize(given), 0));
    for (Index element = 0; const auto& row : given) {
      if constexpr (std::integral<std::ranges::range_value_t<Given>>) {
        require_length(elements_name, "a row of indices", 1, arity);
        take(element, 0, row);
      } else {
        require_length(elements_name, "a row of indices", std::ranges::ssize(row), arity);
        for (Index k = 0; const auto index : row) take(element, k++, index);
      }
      ++element;
    }
  }
  return table;
}

}  // namespace detail
}  // namespace constgrad

#include <constgrad/core/restore_macros.hpp>
