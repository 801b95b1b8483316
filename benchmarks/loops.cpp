// Gradients of loops that read and write entries: over the plain C++ value, and at ten times the size.
#include <algorithm>

#include "compare.hpp"

using Eigen::Index, Eigen::MatrixXd, Eigen::VectorXd, Eigen::VectorXi;

// Each entry moves by the one before it.
constexpr auto recurrence = [](auto x) {
  const auto step = [](auto y, auto i) {
    y[i + 1] += 0.5 * y[i] * (1 - y[i]);
    return y;
  };
  return cg::for_loop(x.size() - 1, step, x).squaredNorm();
};

double plain_recurrence(const VectorXd& x, VectorXd& y) {
  y = x;
  for (Index i = 0; i + 1 < y.size(); ++i) y[i + 1] += 0.5 * y[i] * (1 - y[i]);
  return y.squaredNorm();
}

// The Thomas algorithm, for a matrix with this diagonal and with -1 on both sides of it.
constexpr auto tridiagonal = [](auto diagonal, auto right) {
  const auto eliminate = [](auto both, auto i) {
    auto [d, r] = both;
    const auto factor = 1 / d[i];
    d[i + 1] -= factor;
    r[i + 1] += factor * r[i];
    return std::tuple{d, r};
  };
  const auto substitute = [](auto u, auto k, auto d) {
    const auto i = u.size() - 2 - k;
    u[i] = (u[i] + u[i + 1]) / d[i];
    return u;
  };
  const auto last = diagonal.size() - 1;
  auto [d, u] = cg::for_loop(last, eliminate, std::tuple{diagonal, right});
  u[last] /= d[last];
  return cg::for_loop(last, substitute, u, d).squaredNorm();
};

double plain_tridiagonal(const VectorXd& diagonal, const VectorXd& right, VectorXd& d, VectorXd& u) {
  d = diagonal;
  u = right;
  const Index last = d.size() - 1;
  for (Index i = 0; i < last; ++i) {
    const double factor = 1 / d[i];
    d[i + 1] -= factor;
    u[i + 1] += factor * u[i];
  }
  u[last] /= d[last];
  for (Index i = last - 1; i >= 0; --i) u[i] = (u[i] + u[i + 1]) / d[i];
  return u.squaredNorm();
}

// A table has a column for each word. A text's loss is the sum of the squared distances between neighbours.
using Table = Eigen::Matrix<double, 8, Eigen::Dynamic>;

constexpr auto embedding = [](auto table, auto words) {
  const auto step = [](auto sum, auto i, auto vectors, auto text) {
    return sum + (vectors.col(text[i]) - vectors.col(text[i + 1])).squaredNorm();
  };
  return cg::for_loop(words.size() - 1, step, 0.0, table, words);
};

double plain_embedding(const Table& table, const VectorXi& words) {
  double sum = 0;
  for (Index i = 0; i + 1 < words.size(); ++i) sum += (table.col(words[i]) - table.col(words[i + 1])).squaredNorm();
  return sum;
}

// Monte Carlo paths whose volatility is interpolated in a table, by time and by price.
constexpr auto path_payoff = [](auto noise, auto table) {
  const auto step = [](auto spot, auto in, auto volatilities, auto steps) {
    const auto [z, k] = in;
    const auto at = cg::clip((spot - 50) / 5, 0.0, volatilities.cols() - 1.5);
    const auto j = cg::cast<int>(cg::floor(at));
    const auto row = k * volatilities.rows() / steps;
    const auto vol = volatilities(row, j) + (at - j) * (volatilities(row, j + 1) - volatilities(row, j));
    const auto next = spot * exp(-0.005 * vol * vol + 0.1 * vol * z);
    return std::tuple{next, next};
  };
  const auto [last, spots] = cg::scan(step, 100.0, std::tuple{noise, cg::arange(noise.size())}, table, noise.size());
  return cg::softplus(spots.mean() - 100);
};
constexpr auto price = [](auto table, auto noise) { return cg::vmap<1, cg::shared>(path_payoff)(noise, table).mean(); };

double plain_price(const MatrixXd& table, const MatrixXd& noise) {
  double total = 0;
  for (Index path = 0; path < noise.cols(); ++path) {
    double spot = 100, sum = 0;
    for (Index k = 0; k < noise.rows(); ++k) {
      const double at = std::clamp((spot - 50) / 5, 0.0, static_cast<double>(table.cols()) - 1.5);
      const int j = static_cast<int>(at);
      const Index row = k * table.rows() / noise.rows();
      const double vol = table(row, j) + (at - j) * (table(row, j + 1) - table(row, j));
      spot *= std::exp(-0.005 * vol * vol + 0.1 * vol * noise(k, path));
      sum += spot;
    }
    total += std::log1p(std::exp(sum / static_cast<double>(noise.rows()) - 100));
  }
  return total / static_cast<double>(noise.cols());
}

// The gradient of `f(x, data...)` in x, and its plain value, as pieces of work that can be timed.
template <class F, class Plain, class X, class... Data> struct Work {
  Work(F /*f*/, Plain plain, X x, Data... data) : plain_(plain), x_(std::move(x)), data_(std::move(data)...) {}

  void gradient() {
    const auto run = [&](const Data&... data) {
      cg::value_and_grad(F{}).into(workspace, std::tie(our_value_, gradient_), x_, data...);
    };
    std::apply(run, data_);
  }
  void value() { their_value_ = at(x_); }

  // Against the plain value, and a central difference of it.
  bool is_right() {
    constexpr double step = 1e-7;
    const X along = X::Random(x_.rows(), x_.cols()).cwiseAbs();
    const double estimate = (at(x_ + step * along) - at(x_ - step * along)) / (2 * step);
    value();
    return bench::agree(our_value_, their_value_) &&
           std::abs(along.cwiseProduct(gradient_).sum() / estimate - 1) < 1e-3;
  }

  cg::Workspace workspace;

 private:
  double at(const X& x) {
    return std::apply([&](const Data&... data) { return plain_(x, data...); }, data_);
  }

  Plain plain_;
  X x_, gradient_;
  std::tuple<Data...> data_;
  double our_value_ = 0, their_value_ = 0;
};

void over_value(const std::string& name, double target, auto& work) {
  bench::compare(
      {name, "the plain value", target}, [&] { work.gradient(); }, [&] { work.value(); },
      [&] { return work.is_right(); });
}

// `make(n)` gives the Work of that size.
void at_two_sizes(const std::string& name, auto make) {
  auto small = make(100'000), large = make(1'000'000);
  over_value(name + ", n 100,000", 5, small);
  over_value(name + ", n 1,000,000", 5, large);
  const bench::Row growth{name + ", n 1,000,000", "ours at 100,000", 12};
  bench::compare(growth, [&] { large.gradient(); }, [&] { small.gradient(); }, [&] { return large.is_right(); });
  bench::compare_bytes({"Workspace of " + growth.name, growth.against, 12}, large.workspace.bytes(),
                       small.workspace.bytes());
}

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  VectorXd first, second;  // the plain code allocates nothing either

  at_two_sizes("recurrence in place", [&](Index n) {
    return Work(
        recurrence, [&](const VectorXd& x) { return plain_recurrence(x, first); },
        VectorXd(0.3 + 0.2 * Eigen::ArrayXd::Random(n)));
  });
  at_two_sizes("tridiagonal sweep", [&](Index n) {
    const auto plain = [&](const VectorXd& diagonal, const VectorXd& right) {
      return plain_tridiagonal(diagonal, right, first, second);
    };
    return Work(tridiagonal, plain, VectorXd(4 + Eigen::ArrayXd::Random(n)), VectorXd(VectorXd::Random(n)));
  });
  at_two_sizes("embedding lookup", [&](Index n) {
    const Index vocabulary = n / 100;
    const VectorXi words = (Eigen::ArrayXd::Random(n).abs() * static_cast<double>(vocabulary - 1)).cast<int>();
    return Work(embedding, &plain_embedding, Table(Table::Random(8, vocabulary)), words);
  });

  const MatrixXd noise = 1.7 * MatrixXd::Random(100, 500);
  for (const int rows : {20, 400}) {
    Work work(price, &plain_price, MatrixXd(0.2 + 0.02 * Eigen::ArrayXXd::Random(rows, 30)), noise);
    over_value("Monte Carlo, table of " + std::to_string(rows) + " x 30", 3.5, work);
  }
}
