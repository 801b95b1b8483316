// With -DCASE=0 this compiles. Each other case gives one error, with the quoted texts.
#include <constgrad/constgrad.hpp>

namespace cg = constgrad;
using Eigen::Matrix3d, Eigen::Vector3d;

template <class T> struct Counted {
  T mass;
  int count;
};
template <class T> struct Loads {
  std::vector<T> loads;
};

void trace(auto f) { (void)cg::compile(f)(Matrix3d()); }

int main() {
#if CASE == 0
  trace([](auto m) { return (m.col(0) << 1, 2, 3).finished(); });
#elif CASE == 1   // "does not fit a fixed shape" "the comma initialiser"
  trace([](auto m) { return (m.col(0) << 1, 2).finished(); });
#elif CASE == 2   // "does not fit a fixed shape" "the comma initialiser"
  trace([](auto m) { return (m << m, 1).finished(); });
#elif CASE == 3   // "no memory"
  trace([](auto m) { return m.data(); });
#elif CASE == 4   // "no memory"
  trace([](auto m) { return m.outerStride(); });
#elif CASE == 5   // "random numbers"
  trace([](auto m) { return m + decltype(m)::Random(); });
#elif CASE == 6   // "random numbers"
  trace([](auto m) { return m.setRandom(); });
#elif CASE == 7   // "cg::argmax"
  trace([](auto m) {
    Eigen::Index i = 0, j = 0;
    return m.maxCoeff(&i, &j);
  });
#elif CASE == 8   // "an Eigen object cannot be built"
  trace([](auto m) { return Matrix3d::Identity() + m; });
#elif CASE == 9   // "an Eigen object cannot be built"
  trace([](auto m) { return Vector3d::UnitZ() * m(0, 0); });
#elif CASE == 10  // "an Eigen object cannot be built"
  trace([](auto m) { return m.col(0).cross(Vector3d(0, 0, 1)); });
#elif CASE == 11  // "an Eigen object cannot be built"
  trace([](auto m) { return m = Matrix3d::Zero(); });
#elif CASE == 12  // "cannot assign"
  trace([](const auto m) { return m.normalize(); });
#elif CASE == 13  // "cannot assign"
  trace([](auto m) { return (m + m).template triangularView<Eigen::Lower>().setZero(), m; });
#elif CASE == 14  // "has a name"
  trace([](auto m) {
    const auto lower = m.template triangularView<Eigen::Lower>();
    m(1, 0) = 2;
    return lower * m;
  });
#elif CASE == 15  // "builds an Eigen object"
  trace([](auto m) {
    const Vector3d gravity(0, 0, -9.81);
    return m * gravity.z();
  });
#elif CASE == 16  // "fixed shapes"
  trace([](auto m) { return decltype(m)::Zero(2); });
#elif CASE == 17  // "has a name"
  const auto [m, total] = cg::compile([](auto a) {
    const auto column = a.col(0);
    a.setZero();
    return std::tuple{a, column.sum()};
  })(Matrix3d());
  (void)(m + total);
#elif CASE == 18  // "captures data" first
  const double rate = 2;
  const auto [a, b] = cg::compile([&rate](auto x) { return std::tuple{x, x * *&rate}; })(1.0);
#elif CASE == 19  // "fixed shapes" first
  trace([](auto m) {
    const auto [x, y, z] = cg::unpack(m);
    return x + y + z;
  });
#elif CASE == 20  // "same structure" first
  trace([](auto m) {
    const auto [a, b] = cg::repeat(3, [](auto s) { return std::get<0>(s); }, std::tuple{m, m});
    return a + b;
  });
#elif CASE == 21  // "integer dtype" first
  const auto [da, db] = cg::jacobian<0, 1>([](auto a, auto b) { return a * b; })(1.0, 2);
#elif CASE == 22  // "cannot read this struct" "ArgumentAt<1>" "Settings"
  struct Settings {
    double mass;
  };
  (void)cg::grad([](auto x, auto settings) { return x * settings.mass; })(1.0, Settings{});
#elif CASE == 23  // "cannot read this struct" "ArgumentAt<1>" "Counted"
  (void)cg::grad([](auto x, auto settings) { return x * settings.mass * settings.count; })(1.0, Counted<double>{});
#elif CASE == 24  // "cannot read this struct" "ArgumentAt<0>"
  const auto [value, slopes] = cg::value_and_grad([](auto s) { return s.loads[0]; })(Loads<double>{});
#endif
}
