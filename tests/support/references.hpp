// Holds an elementwise function and two of its derivatives to the table that tests/stats/references.py prints.
// CONSTGRAD_REFERENCES may name a longer table, and then the largest errors are printed too.
#pragma once
#include <constgrad/stats.hpp>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "support/check.hpp"

namespace test {

/// The numbers on the lines with this name, a row for each line.
inline Eigen::ArrayXXd reference_rows(const std::string& name, cg::Index columns) {
  const char* const longer = std::getenv("CONSTGRAD_REFERENCES");  // NOLINT(concurrency-mt-unsafe): one thread
  std::ifstream file(longer != nullptr ? longer
                                       : std::filesystem::path(__FILE__).parent_path() / "../stats/references.txt");
  std::vector<double> numbers;
  for (std::string line, first; std::getline(file, line);) {
    std::istringstream words(line);
    words >> first;
    for (double number = 0; first == name && words >> number;) numbers.push_back(number);
  }
  const auto size = static_cast<cg::Index>(numbers.size());
  REQUIRE((size > 0 && size % columns == 0));
  return Eigen::Map<Eigen::ArrayXXd>(numbers.data(), columns, size / columns).transpose();
}

/// The largest errors allowed in the value, the gradient and the Hessian.
struct Bounds {
  double value, slope, curvature;
};

/// Of every log density, under `Error::conditioned`. docs/statistics.md states them.
inline constexpr Bounds density_bounds{5e-15, 2e-14, 5e-12};

enum class Error {
  relative,    ///< over the number itself
  conditioned  ///< over 1 + that + its change when each argument moves by its own size
};

template <class F, int Data, int Arity> class ReferenceCheck {
 public:
  ReferenceCheck(std::string name, Error measure)
      : name_(std::move(name)),
        measure_(measure),
        table_(reference_rows(name_, Arity + 1 + free + free * (free + 1) / 2)) {}

  void run(const Bounds& bounds) {
    on_arrays(std::make_integer_sequence<int, Data>{}, std::make_integer_sequence<int, free>{});
    CAPTURE(name_, worst_row_[0], worst_row_[1], worst_row_[2]);
    CHECK(worst_[0] <= bounds.value);
    CHECK(worst_[1] <= bounds.slope);
    CHECK(worst_[2] <= bounds.curvature);
    if (std::getenv("CONSTGRAD_REFERENCES") != nullptr)  // NOLINT(concurrency-mt-unsafe): one thread
      std::cout << name_ << ' ' << worst_[0] << ' ' << worst_[1] << ' ' << worst_[2] << '\n';
  }

 private:
  static constexpr int free = Arity - Data;

  struct Entries {
    constexpr auto operator()(auto x, auto data) const { return std::apply(F{}, std::tuple_cat(data, x)); }
  };
  struct Total {
    constexpr auto operator()(auto x, auto data) const { return cg::sum(Entries{}(x, data)); }
  };

  /// The value, the gradient and its change along a direction.
  struct Jet {
    constexpr auto operator()(auto x, auto data, auto direction) const {
      const auto [gradient, change] = cg::value_and_jvp(cg::grad(Total{}))(direction, x, data);
      return std::tuple{Entries{}(x, data), gradient, change};
    }
  };

  template <int... D, int... I>
  void on_arrays(std::integer_sequence<int, D...> /*data*/, std::integer_sequence<int, I...> /*free*/) {
    const auto column = [&](int k) -> Eigen::ArrayXd { return table_.col(k); };
    for (int j = 0; j < free; ++j) {
      const std::tuple direction{Eigen::ArrayXd::Constant(table_.rows(), I == j ? 1 : 0).eval()...};
      const auto [value, gradient, change] =
          cg::compile(Jet{})(std::tuple{column(Data + I)...}, std::tuple{column(D)...}, direction);
      for (cg::Index row = 0; row < table_.rows(); ++row) {
        // Scalars have kernels of their own.
        const auto [scalar, slopes] =
            cg::value_and_grad(Total{})(std::tuple{table_(row, Data + I)...}, std::tuple{table_(row, D)...});
        for (const double got : {value[row], scalar}) note_value(row, got);
        ((note_slope(row, I, std::get<I>(gradient)[row]), note_slope(row, I, std::get<I>(slopes))), ...);
        (note_curvature(row, I, j, std::get<I>(change)[row]), ...);
      }
    }
  }

  double size(cg::Index row, int i) const { return std::abs(table_(row, Data + i)); }
  double slope(cg::Index row, int i) const { return table_(row, Arity + 1 + i); }
  double curvature(cg::Index row, int i, int j) const {
    const int low = std::min(i, j), high = std::max(i, j);
    return table_(row, Arity + 1 + free + low * free - low * (low + 1) / 2 + high);
  }

  void note_value(cg::Index row, double got) {
    double slack = 1;
    for (int i = 0; i < free; ++i) slack += size(row, i) * std::abs(slope(row, i));
    note(0, row, got, table_(row, Arity), measure_ == Error::conditioned ? slack : 0);
  }

  void note_slope(cg::Index row, int i, double got) {
    double slack = 1 / std::max(1.0, size(row, i));
    for (int j = 0; j < free; ++j) slack += size(row, j) * std::abs(curvature(row, i, j));
    note(1, row, got, slope(row, i), measure_ == Error::conditioned ? slack : 0);
  }

  /// A second derivative may pass through 0, so it is measured against the Hessian's diagonal and the gradient.
  void note_curvature(cg::Index row, int i, int j, double got) {
    const auto weight = [&](int k) {
      const double floor = measure_ == Error::conditioned ? 1 / std::max(1.0, size(row, k)) : 0;
      return std::sqrt(std::abs(curvature(row, k, k)) +
                       (std::abs(slope(row, k)) + floor) / std::max(1.0, size(row, k)));
    };
    note(2, row, got, curvature(row, i, j), weight(i) * weight(j));
  }

  void note(std::size_t order, cg::Index row, double got, double right, double slack) {
    constexpr double underflow = 1e-284;  // the table has 0 for what is below 1e-300
    const double error = std::abs(got - right) / (std::abs(right) + slack + underflow);
    if (error <= worst_[order]) return;
    worst_[order] = std::isnan(error) ? inf : error;
    std::ostringstream text;
    text.precision(17);
    text << got << ", not " << right << ", at " << table_.row(row).head(Arity);
    worst_row_[order] = text.str();
  }

  std::string name_;
  Error measure_;
  Eigen::ArrayXXd table_;
  std::array<double, 3> worst_{};
  std::array<std::string, 3> worst_row_;
};

/// `f` takes Arity arguments, of which the first Data have no derivative.
template <int Arity, int Data = 0, class F>
void check_references(const std::string& name, F /*f*/, Error measure, const Bounds& bounds) {
  ReferenceCheck<F, Data, Arity>(name, measure).run(bounds);
}

}  // namespace test
