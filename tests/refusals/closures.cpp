// With -DCASE=0 this compiles. Each other case gives one error, with the quoted texts.
#include <constgrad/constgrad.hpp>

namespace cg = constgrad;
using Eigen::Vector3d, Eigen::VectorXd;

int main() {
#if CASE == 0
  (void)cg::grad([](auto x) { return cg::for_loop(3, [&](auto y, auto i) { return y + x[i]; }, 0.0); })(Vector3d());
#elif CASE == 1   // "assigns to a variable that it captured"
  (void)cg::grad([](auto x) {
    auto total = x[0];
    (void)cg::for_loop(x.size(), [&](auto y, auto i) { return total += x[i], y; }, 0.0);
    return total;
  })(VectorXd());
#elif CASE == 2   // "assigns to a variable that it captured"
  (void)cg::grad([](auto x) { return cg::for_loop(3, [&](auto y, auto i) { return x[i] = y; }, 0.0); })(Vector3d());
#elif CASE == 3   // "assigns to a variable that it captured"
  (void)cg::grad([](auto x) {
    decltype(x) total = 0;
    return cg::repeat(3, [&](auto y) { return total += y; }, x);
  })(1.0);
#elif CASE == 4   // "assigns to a variable that it captured"
  (void)cg::grad([](auto x) {
    decltype(x) flag = 0;
    const auto y = cg::cond(x > 0, [&] { return flag = 1, x; }, [&] { return -x; });
    return y * flag;
  })(1.0);
#elif CASE == 5   // "assigns to a variable that it captured"
  (void)cg::grad([](auto x) {
    int count = 0;
    return cg::repeat(3, [&](auto y) { return y * ++count; }, x);
  })(1.0);
#elif CASE == 6   // "assigns to a variable that it captured"
  (void)cg::grad([](auto x) {
    auto m = cg::zeros<3>();
    const auto y = cg::for_loop(3, [&](auto s, auto i) { return m[i] = s, s * x; }, 1.0);
    return y + m.sum();
  })(1.0);
#elif CASE == 7   // "assigns to a variable that it captured"
  (void)cg::grad([](auto x) {
    const auto outer = [&](auto y) {
      double scale = 1;
      const auto z = cg::cond(y > 0, [&] { return scale = 2, y; }, [&] { return x; });
      return z * scale;
    };
    return cg::repeat(3, outer, x);
  })(1.0);
#elif CASE == 8   // "neither its operands nor its result"
  (void)cg::grad([](auto x) {
    double rate = 2;
    return x * cg::repeat(3, [&](auto y) { return rate * y; }, 1.0);
  })(1.0);
#elif CASE == 9   // "captures data"
  (void)cg::grad([](auto x) { return cg::grad([&](auto y) { return x * y; })(x); })(1.0);
#elif CASE == 10  // "captures data"
  const Vector3d data;
  (void)cg::vmap([&](auto y) { return y * data[0]; })(VectorXd());
#elif CASE == 11  // "same structure"
  (void)cg::grad([](auto x) { return cg::repeat(3, [&](auto y) { return std::tuple{x, y}; }, x); })(1.0);
#elif CASE == 12  // "returns nothing"
  (void)cg::grad([](auto x) { return cg::repeat(3, [&](auto y) { y += x; }, x); })(1.0);
#elif CASE == 13  // "cannot decide an `if`"
  (void)cg::grad([](auto x) { return cg::repeat(3, [&](auto y) { return y > x ? y : x; }, x); })(1.0);
#elif CASE == 14  // "has a name"
  (void)cg::grad([](auto x) {
    const auto step = [&](auto total) {
      auto y = x;
      const auto front = y.head(2);
      y[0] = total;
      return front.sum();
    };
    return cg::repeat(3, step, x[0]);
  })(Vector3d());
#elif CASE == 15  // "order of storage"
  using ByRows = Eigen::Matrix<double, 2, 3, Eigen::RowMajor>;
  (void)cg::grad([](auto m) { return cg::for_loop(4, [&](auto y, auto i) { return y + m(i); }, 0.0); })(ByRows());
#elif CASE == 16  // "order of storage"
  const auto step = [](auto y, auto i, auto m) { return y + m(i); };
  (void)cg::grad([step](auto m) { return cg::for_loop(4, step, 0.0, m.transpose()); })(Eigen::MatrixXd());
#elif CASE == 17  // "assigns to a variable that it captured"
  (void)cg::grad([](auto x) {
    auto total = x[0];
    (void)cg::for_loop(x.size(), [&](auto y, auto i) { return total += x[i], y; }, 0.0);
    return total;
  })(Vector3d());
#elif CASE == 18  // "a loop whose body captures"
  (void)cg::grad([](auto x) {
    (void)cg::repeat(3, [&](auto unused) { return x *= x, unused; }, 0);
    return x;
  })(1.0);
#endif
}
