#include "support/references.hpp"

using test::check_references;
constexpr auto relative = test::Error::relative;

TEST_CASE("the functions of one argument agree with mpmath over their range") {
  check_references<1>("lgamma", cg::lgamma, relative, {2e-15, 1e-15, 1e-15});
  check_references<1>("erfcx", cg::erfcx, relative, {1e-15, 1e-15, 1e-15});
  check_references<1>("ndtr", cg::ndtr, relative, {1e-15, 1e-15, 1e-15});
  check_references<1>("log_ndtr", cg::log_ndtr, relative, {2e-15, 1e-15, 1e-15});
  check_references<1>("ndtri", cg::ndtri, relative, {1e-15, 3e-13, 3e-13});
  check_references<1>("erfinv", cg::erfinv, relative, {1e-15, 3e-14, 3e-14});
  check_references<1>("log1mexp", cg::log1mexp, relative, {1e-15, 1e-15, 1e-15});
}

TEST_CASE("the beta, incomplete and Bessel functions agree with mpmath over their range") {
  check_references<2>("betaln", cg::betaln, relative, {1e-14, 1e-15, 1e-15});
  check_references<2>("gammainc", cg::gammainc, relative, {2e-15, 3e-13, 3e-13});
  check_references<2>("gammaincc", cg::gammaincc, relative, {2e-15, 3e-13, 3e-13});
  check_references<3>("betainc", cg::betainc, relative, {2e-15, 3e-13, 3e-13});
  check_references<2, 1>("bessel_i", cg::bessel_i, relative, {1e-15, 3e-14, 5e-14});
  check_references<2, 1>("bessel_ie", cg::bessel_ie, relative, {1e-15, 1e-14, 1e-13});
  check_references<2, 1>("bessel_ke", cg::bessel_ke, relative, {1e-15, 1e-14, 1e-13});
  check_references<2, 1>("bessel_k", cg::bessel_k, relative, {1e-15, 3e-14, 5e-14});
}
