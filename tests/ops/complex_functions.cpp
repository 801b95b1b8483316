#include "support/check.hpp"

using test::Complex;

TEST_CASE("complex operands, in every quadrant") {
  for (const Complex z : {Complex(0.4, 1.3), Complex(-1.6, 0.3), Complex(-0.5, -2), Complex(2, -0.6)}) {
    CAPTURE(z);
    test::check_derivatives(
        [](auto a) {
          return std::tuple{tan(a),   asin(a),  acos(a),      atan(a),     sinh(a),  cosh(a),
                            asinh(a), acosh(a), atanh(a),     exp2(a),     expm1(a), log2(a),
                            log10(a), log1p(a), cg::rsqrt(a), cg::sinc(a), arg(a),   cg::sign(a)};
        },
        std::tuple(tan(z), asin(z), acos(z), atan(z), sinh(z), cosh(z), asinh(z), acosh(z), atanh(z), pow(2.0, z),
                   exp(z) - 1.0, log(z) / std::log(2), log10(z), log(1.0 + z), 1.0 / sqrt(z), sin(z) / z, arg(z),
                   z / abs(z)),
        z);
  }
}
