// Linear algebra on small fixed values as straight-line code on its entries, for scalarisation.
// They take the steps of the kernels, with selects for branches, and so agree at singular matrices and extreme scales.
#pragma once
#include <constgrad/core/cost_model.hpp>
#include <constgrad/ops/abs.hpp>
#include <constgrad/ops/internal/elements.hpp>
#include <constgrad/ops/pow.hpp>

namespace constgrad::detail::linalg {

/// Past this order, minors are less accurate than the matrix's condition allows.
inline constexpr int largest_expanded = 3;

/// Records on real entries of one dtype. An `absent` entry is a zero by structure.
class Unroller {
 public:
  constexpr Unroller(Builder& builder, const EntryMatrix& like) : to_(builder), dtype_(builder.dtype(like(0, 0))) {}

  /// a^-1 b, or a^-T b.
  constexpr EntryMatrix solve(const EntryMatrix& a, EntryMatrix b, bool transposed) {
    const Factors factors = factor_lu(a);
    if (transposed) {
      substitute(factors.lu.transposed(), b, {.upper = false});
      substitute(factors.lu.transposed(), b, {.upper = true, .unit = true});
      for (int k = factors.exchanges.size; k-- > 0;) exchange_rows(b, factors.exchanges[k]);
    } else {
      for (const Exchange exchange : factors.exchanges) exchange_rows(b, exchange);
      substitute(factors.lu, b, {.upper = false, .unit = true});
      substitute(factors.lu, b, {.upper = true});
    }
    return b;
  }

  /// U^-1 L^-1 P. Exchanging columns last keeps the zeros of the identity out of the arithmetic.
  constexpr EntryMatrix inverse(const EntryMatrix& a) {
    const Factors factors = factor_lu(a);
    EntryMatrix x{a.rows, a.rows, List<int>(a.rows * a.rows, absent)};
    for (int k = 0; k < a.rows; ++k) x(k, k) = constant(1);
    substitute(factors.lu, x, {.upper = false, .unit = true});
    substitute(factors.lu, x, {.upper = true});
    x = x.transposed();
    for (int k = factors.exchanges.size; k-- > 0;) exchange_rows(x, factors.exchanges[k]);
    return x.transposed();
  }

  /// tril(a)^-1 b, or triu(a)^-1 b.
  constexpr EntryMatrix triangular_solve(EntryMatrix a, EntryMatrix b, bool upper) {
    int is_regular = absent;
    for (int k = 0; k < a.rows; ++k) is_regular = both(is_regular, less(constant(0), size_of(a(k, k))));
    const int first = upper ? a.rows - 1 : 0;
    a(first, first) = or_nan(is_regular, a(first, first));  // every entry of the solution depends on it
    substitute(a, b, {.upper = upper});
    return b;
  }

  constexpr EntryMatrix cholesky(const EntryMatrix& a) {
    EntryMatrix l = a;
    int is_definite = absent;
    for (int j = 0; j < a.rows; ++j) {
      for (int i = j; i < a.rows; ++i) {
        int entry = mean(a(i, j), a(j, i));
        for (int k = 0; k < j; ++k) entry = minus(entry, times(l(i, k), l(j, k)));
        if (i == j) {
          // A pivot within the rounding error of its diagonal entry is that of a singular matrix.
          is_definite = both(is_definite, less(times(constant(2 * epsilon()), size_of(a(j, j))), entry));
          l(j, j) = to_.emit<op::Sqrt>(entry);
        } else {
          l(i, j) = to_.emit<op::Div>(entry, l(j, j));
          l(j, i) = constant(0);
        }
      }
    }
    for (int& entry : l.entries) entry = or_nan(is_definite, entry);
    return l;
  }

  /// As kernels/cholesky_pullback.hpp has it. It reads the lower triangle of the cotangent g.
  constexpr EntryMatrix cholesky_pullback(const EntryMatrix& l, EntryMatrix g) {
    for (int k = l.rows; k-- > 0;) {
      int diagonal = times(constant(0.5), g(k, k));
      for (int i = k + 1; i < l.rows; ++i) {
        int entry = times(constant(0.5), g(i, k));
        for (int j = k + 1; j < l.rows; ++j) entry = minus(entry, times(g(j, i), l(j, k)));
        g(k, i) = g(i, k) = to_.emit<op::Div>(entry, l(k, k));
        diagonal = minus(diagonal, times(g(i, k), l(i, k)));
      }
      g(k, k) = to_.emit<op::Div>(diagonal, l(k, k));
    }
    return g;
  }

  /// The cofactors of `a`, of order 3 at most, or their derivative along each direction in turn.
  constexpr EntryMatrix cofactors(const EntryMatrix& a, const List<EntryMatrix>& directions) {
    const int n = a.rows;
    EntryMatrix z{n, n, List<int>(n * n, constant(directions.size == 0 ? 1 : 0))};
    if (n == 1 || directions.size >= n) return z;
    List<EntryMatrix> factors = directions;
    while (factors.size < n - 1) factors.push(a);
    for (int i = 0; i < n; ++i) {
      for (int j = 0; j < n; ++j) {
        int entry = absent;
        if (n == 2) {
          entry = i == j ? factors[0](1 - i, 1 - j) : minus(absent, factors[0](1 - i, 1 - j));
        } else {
          entry = cyclic_minor(factors[0], factors[1], i, j);
          if (directions.size > 0) entry = plus(entry, cyclic_minor(factors[1], factors[0], i, j));
        }
        z(i, j) = or_zero(entry);
      }
    }
    return z;
  }

  constexpr List<int> outer(const List<int>& a, const List<int>& b) {
    List<int> z;
    for (const int left : a)
      for (const int right : b) z.push(or_zero(product_term(left, right)));
    return z;
  }

  constexpr List<int> cross(const List<int>& a, const List<int>& b) {
    List<int> z(3);
    for (int i = 0; i < 3; ++i) {
      const int next = (i + 1) % 3, last = (i + 2) % 3;
      const int positive = product_term(a.data[next], b.data[last]);
      z.data[i] = or_zero(minus(positive, product_term(a.data[last], b.data[next])));
    }
    return z;
  }

 private:
  /// Of two rows, if the node `condition` holds.
  struct Exchange {
    int row = 0, other = 0, condition = 0;
  };
  struct Factors {
    EntryMatrix lu;
    List<Exchange> exchanges;
  };
  struct Side {
    bool upper = false;
    bool unit = false;  ///< the diagonal counts as ones
  };

  /// Partial pivoting. The last pivot of a singular matrix is NaN, which reaches every entry of a solution.
  constexpr Factors factor_lu(EntryMatrix a) {
    const int n = a.rows;
    List<Exchange> exchanges;
    int is_regular = absent;
    for (int k = 0; k < n; ++k) {
      for (int i = k + 1; i < n; ++i) {
        const Exchange exchange{k, i, less(size_of(a(k, k)), size_of(a(i, k)))};
        exchange_rows(a, exchange);
        exchanges.push(exchange);
      }
      is_regular = both(is_regular, is_sound_pivot(a, k));
      for (int i = k + 1; i < n; ++i) {
        a(i, k) = to_.emit<op::Div>(a(i, k), a(k, k));
        for (int j = k + 1; j < n; ++j) a(i, j) = minus(a(i, j), times(a(i, k), a(k, j)));
      }
    }
    a(n - 1, n - 1) = or_nan(is_regular, a(n - 1, n - 1));
    return {a, exchanges};
  }

  /// Whether it is finite, and more than the rounding error of the terms that were subtracted to get it.
  constexpr int is_sound_pivot(const EntryMatrix& lu, int k) {
    int noise = k == 0 ? constant(0) : absent;
    for (int j = 0; j < k; ++j) noise = plus(noise, times(constant(k * epsilon()), size_of(times(lu(k, j), lu(j, k)))));
    const int pivot = size_of(lu(k, k));
    const int exceeds_noise = less(noise, pivot);
    return both(exceeds_noise, compare(op_info<op::LessEqual>, pivot, constant(largest())));
  }

  constexpr void exchange_rows(EntryMatrix& x, Exchange exchange) {
    for (int j = 0; j < x.cols; ++j) {
      const int first = x(exchange.row, j), second = x(exchange.other, j);
      x(exchange.row, j) = to_.emit<op::Where>(exchange.condition, second, first);
      x(exchange.other, j) = to_.emit<op::Where>(exchange.condition, first, second);
    }
  }

  /// Forward or back substitution, in place.
  constexpr void substitute(const EntryMatrix& a, EntryMatrix& x, Side side) {
    const auto row = [&](int step) { return side.upper ? a.rows - 1 - step : step; };
    for (int c = 0; c < x.cols; ++c) {
      for (int step = 0; step < a.rows; ++step) {
        const int k = row(step);
        for (int done = 0; done < step; ++done) x(k, c) = minus(x(k, c), times(a(k, row(done)), x(row(done), c)));
        if (!side.unit && x(k, c) != absent) x(k, c) = to_.emit<op::Div>(x(k, c), a(k, k));
      }
    }
  }

  /// The signed minor of entry (i, j) of a 3 x 3 matrix, with one row from each of `a` and `b`.
  constexpr int cyclic_minor(const EntryMatrix& a, const EntryMatrix& b, int i, int j) {
    const auto term = [&](int col, int other_col) {
      return product_term(a((i + 1) % 3, col % 3), b((i + 2) % 3, other_col % 3));
    };
    const int positive = term(j + 1, j + 2);
    return minus(positive, term(j + 2, j + 1));
  }

  /// In a derivative, a constant zero is a zero by structure.
  constexpr int product_term(int a, int b) {
    return to_.in_gradient && (to_.is(a, 0) || to_.is(b, 0)) ? absent : times(a, b);
  }
  constexpr int or_zero(int x) { return x == absent ? constant(0) : x; }

  constexpr int plus(int a, int b) { return a == absent ? b : b == absent ? a : to_.emit<op::Add>(a, b); }
  constexpr int minus(int a, int b) {
    if (b == absent) return a;
    return a == absent ? to_.emit<op::Neg>(b) : to_.emit<op::Sub>(a, b);
  }
  constexpr int times(int a, int b) {
    if (a == absent || b == absent) return absent;
    return to_.is(b, 1) ? a : to_.emit<op::Mul>(a, b);
  }
  /// Exact where they are equal.
  constexpr int mean(int a, int b) {
    if (a == b) return a;
    const int half_of_a = times(constant(0.5), a), half_of_b = times(constant(0.5), b);
    const int sum = plus(half_of_a, half_of_b);
    return to_.emit<op::Where>(compare(op_info<op::Equal>, a, b), a, sum);
  }
  constexpr int size_of(int x) { return to_.emit<op::Abs>(x); }

  constexpr int compare(const OpInfo* relation, int a, int b) {
    int operands[] = {a, b};
    return to_.elementwise(relation, dtype_of<bool>, operands, 2);
  }
  constexpr int less(int a, int b) { return compare(op_info<op::Less>, a, b); }
  constexpr int both(int so_far, int also) { return so_far == absent ? also : to_.emit<op::LogicalAnd>(so_far, also); }
  constexpr int or_nan(int condition, int x) {
    return to_.emit<op::Where>(condition, x, constant(std::numeric_limits<long double>::quiet_NaN()));
  }

  constexpr int constant(long double value) { return to_.literal(value, dtype_); }
  constexpr long double epsilon() const {
    return dtype_ == dtype_of<float> ? Limits<float>::epsilon() : Limits<double>::epsilon();
  }
  constexpr long double largest() const {
    return dtype_ == dtype_of<float> ? Limits<float>::max() : Limits<double>::max();
  }

  Builder& to_;
  DType dtype_;
};

}  // namespace constgrad::detail::linalg
