// With -DCASE=0 this compiles. Each other case gives one error, with the quoted texts.
#include <boost/hana/define_struct.hpp>
#include <constgrad/constgrad.hpp>

namespace cg = constgrad;
using Eigen::MatrixXd, Eigen::Vector3d, Eigen::VectorXd;

struct Unknown : cg::ElementwiseOp {
  static constexpr std::string_view name = "Unknown";
  static double eval(double x) { return x; }
};
struct Model {
  BOOST_HANA_DEFINE_STRUCT(Model, (double, rate), (int, layers));
};

inline constexpr auto times = [](auto x, auto y) { return x * y; };
template <class T> T runtime_only(T x) { return x; }

// No compiler gets through a Program that large, so this is only its Plan's count.
struct HugePlan {
  static constexpr cg::detail::Plan<cg::detail::PlanSizes{}> plan{
      {}, {}, {}, {}, {}, {}, {}, {}, {.most_slots = 65537}};
};

void mistakes() {
#if CASE == 0
  (void)cg::grad(times)(1.0, 2);
#elif CASE == 1   // "integer dtype"
  const auto [value, slope] = cg::value_and_grad<1>(times)(1.0, true);
  (void)(value + slope);
#elif CASE == 2   // "cg::Frozen" "layers"
  (void)cg::grad([](auto m) { return cg::member<"rate">(m); })(Model{});
#elif CASE == 3   // "result of integer dtype"
  (void)cg::grad([](auto x) { return x > 0; })(1.0);
#elif CASE == 4   // "cast to an integer dtype"
  (void)cg::grad([](auto x) { return x[cg::cast<int>(x[0])]; })(Vector3d{});
#elif CASE == 5   // "no gradient registered" "Unknown"
  const VectorXd g = cg::grad(cg::grad([](auto x) { return cg::Op<Unknown>{}(x).sum(); }))(VectorXd{});
#elif CASE == 6   // "fixed shapes" "Add"
  (void)cg::grad([](auto a, auto b) { return cg::exp(a + b).transpose().norm(); })(Vector3d{}, Eigen::Vector2d{});
#elif CASE == 7   // "constant index" "Slice"
  (void)cg::compile([](auto v) { return v[3]; })(Vector3d{});
#elif CASE == 8   // "colwise()"
  (void)cg::compile([](auto m, auto v) { return m + v; })(MatrixXd{}, VectorXd{});
#elif CASE == 9   // "could mean two things"
  (void)cg::compile(times)(MatrixXd{}, Eigen::ArrayXXd{});
#elif CASE == 10  // "matrix function"
  (void)cg::compile([](auto m) { return m.exp(); })(MatrixXd{});
#elif CASE == 11  // "cg::cast"
  (void)cg::compile(times)(Eigen::half{}, 1.0F);
#elif CASE == 12  // "not defined for these dtypes" "Max"
  (void)cg::compile([](auto z) { return cg::max(z, 0); })(std::complex<double>{});
#elif CASE == 13  // "real scalar"
  (void)cg::grad(times)(std::complex<double>{}, 1.0);
#elif CASE == 14  // "captures"
  const MatrixXd data;
  (void)cg::grad([&](auto w) { return (data * w).sum(); })(VectorXd{});
#elif CASE == 15  // "CONSTGRAD_SHOW_NOT_CONSTEXPR"
  (void)cg::grad([](auto x) { return runtime_only(x); })(1.0);
#elif CASE == 16  // "auto parameters"
  (void)cg::grad(times)(1.0);
#elif CASE == 17  // "cg::for_loop"
  (void)cg::grad([](auto x) {
    while (x > 1) x = x / 2;
    return x;
  })(1.0);
#elif CASE == 18  // "cannot assign"
  (void)cg::compile([](const auto v) {
    v.head(2) *= 2;
    return v;
  })(Vector3d{});
#elif CASE == 19  // "argument index"
  (void)cg::grad<0, 0>(times)(1.0, 2.0);
#elif CASE == 20  // "cannot be an argument"
  (void)cg::compile(times)(1.0, std::string{});
#elif CASE == 21  // "output of into()"
  float narrow = 0;
  cg::grad(times).into(narrow, 1.0, 2.0);
#elif CASE == 22  // "no member of this name" "speed"
  (void)cg::compile([](auto m) { return cg::member<"speed">(m); })(Model{});
#elif CASE == 23  // "cannot hold a traced value"
  (void)cg::grad([](auto x) {
    double total = 0;
    total += x;
    return total;
  })(1.0);
#elif CASE == 24  // "past the limit" "65537"
  cg::Workspace workspace;
  const boost::hana::basic_tuple<> nothing;
  cg::detail::run_plan<HugePlan, cg::detail::unthreaded>(workspace, nothing, nothing);
#elif CASE == 25  // "a handle is a copy" ".eval()"
  (void)cg::value_and_grad([](auto q) {
    auto axis = q.vec();
    axis *= -1;
    return q.x();
  })(Eigen::Quaterniond::Identity());
#elif CASE == 26  // "order of storage"
  (void)cg::grad([](auto m) { return m(1); })(Eigen::Matrix<double, 2, 2, Eigen::RowMajor>{});
#endif
}
