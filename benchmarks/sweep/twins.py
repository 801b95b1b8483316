"""Each op that is not elementwise, as a user of Eigen would write it. A twin's operands are Eigen arrays."""
from dataclasses import dataclass

import ops


@dataclass
class Twin:
    ranks: tuple[int, ...]
    text: str | None = None  # None where Eigen has no such op
    fixed_only: bool = False


def reductions(axis: int | None) -> dict[str, Twin]:
    """In the order of ops.reductions."""
    part = {None: "", 0: ".colwise()", 1: ".rowwise()"}[axis]
    across = {None: "", 0: ".rowwise()", 1: ".colwise()"}[axis]
    scan = "plain::scan_across" if axis == 1 else "plain::scan_down"
    largest = f"{{0}}{part}.maxCoeff()"
    kept = "" if axis is None else ".eval()"
    terms = f"({{0}}{across} - {largest}{kept}).exp()"
    texts = [
        f"{{0}}{part}.sum()",
        f"{{0}}{part}.prod()",
        f"{{0}}{across} - {{0}}{part}.mean(){kept}",
        f"{{0}}.matrix(){part}.norm()",
        largest,
        f"[&](const auto& top) {{{{ return sweep::evaluated(plain::log(({{0}}{across} - top).exp(){part}.sum()) + top); }}}}"
        f"({largest}{kept})",
        f"[](const auto& e) {{{{ return (e{across} / e{part}.sum(){kept}).eval(); }}}}({terms}.eval())",
        f"{scan}({{0}}, std::plus{{{{}}}})",
        f"{scan}({{0}}, std::multiplies{{{{}}}})",
    ]
    return {op.text: Twin((1 if axis is None else 2,), text) for op, text in zip(ops.reductions(axis), texts, strict=True)}


A, B = "{0}.matrix()", "{1}.matrix()"
GRAM = f"({A} * {A}.transpose() + {A}.Identity({{n}}, {{n}})).eval()"
SHIFTED = f"({A} + 2 * {A}.Identity({{n}}, {{n}})).eval()"

TWINS = {
    **reductions(None), **reductions(0), **reductions(1),
    "cg::transpose({0})": Twin((2,), "{0}.transpose()"),
    "cg::reverse<0>({0})": Twin((1,), "{0}.reverse()"),
    "cg::reverse({0}) * {0}": Twin((1,), "{0}.reverse() * {0}"),
    "cg::reshape({0}, {0}.size())": Twin((2,), "{0}.transpose().reshaped()"),
    "{0}(1)": Twin((1,), "{0}(1)"),
    "{0}[0] * {0}[1]": Twin((1,), "{0}[0] * {0}[1]"),
    "{0}(0, 1) * {0}.col(1)": Twin((2,), "{0}(0, 1) * {0}.col(1)"),
    "{0}.head({n} - 1) * {0}.tail({n} - 1)": Twin((1,), "{0}.head({n} - 1) * {0}.tail({n} - 1)"),
    "cg::tile<2>({0})": Twin((1,), "{0}.template replicate<2, 1>()"),
    "cg::expand_dims<-1>({0}) * {1}": Twin((1, 1), f"{A} * {B}.transpose()"),
    "cg::diag({0})": Twin((1,), f"{A}.asDiagonal().toDenseMatrix()"),
    "cg::diagonal({0})": Twin((2,), f"{A}.diagonal()"),
    "cg::tril({0})": Twin((2,), f"{A}.template triangularView<Eigen::Lower>().toDenseMatrix()"),
    "cg::gather({0}, at)": Twin((1,), "{0}(at)"),
    "cg::gather<-1>({0}, at)": Twin((2,), "{0}(Eigen::all, at)"),
    "cg::scatter_add({0}, at, {1})": Twin((1, 1), "plain::scatter_add({0}, at, {1})"),
    "cg::matmul({0}, {1})": Twin((2, 2), f"{A} * {B}"),
    "cg::matmul<true, false>({0}, {1})": Twin((2, 1), f"{A}.transpose() * {B}"),
    "cg::matmul<false, true>({0}, {1})": Twin((2, 2), f"{A} * {B}.transpose()"),
    "cg::matmul<true, true>({0}, {1})": Twin((2, 2), f"{A}.transpose() * {B}.transpose()"),
    f"2 * {A}.transpose() * {B}": Twin((2, 2), f"2 * {A}.transpose() * {B}"),
    f"{A}.colwise() + {B}": Twin((2, 1), f"{A}.colwise() + {B}"),
    f"{A}.asDiagonal() * {B}": Twin((1, 2), f"{A}.asDiagonal() * {B}"),
    "cg::dot({0}, {1})": Twin((1, 1), f"{A}.dot({B})"),
    "cg::outer({0}, {1})": Twin((1, 1), f"{A} * {B}.transpose()"),
    "cg::cross({0}, {1})": Twin((1, 1), f"{A}.cross({B})", fixed_only=True),
    "cg::angle_axis_rotate({0}, {1})":
        Twin((1, 1), f"Eigen::AngleAxis<Scalar>({A}.norm(), {A}.normalized()) * {B}", fixed_only=True),
    "cg::trace({0})": Twin((2,), f"{A}.trace()"),
    f"cg::det({ops.SHIFTED}) / 4": Twin((2,), f"{SHIFTED}.determinant() / 4"),
    f"cg::inverse({ops.SHIFTED})": Twin((2,), f"{SHIFTED}.inverse()"),
    f"cg::solve({ops.SHIFTED}, {{1}})": Twin((2, 1), f"{SHIFTED}.partialPivLu().solve({B})"),
    f"cg::triangular_solve<cg::lower>({ops.SHIFTED}, {{1}})":
        Twin((2, 1), f"{SHIFTED}.template triangularView<Eigen::Lower>().solve({B})"),
    f"cg::logdet({ops.GRAM})": Twin((2,), f"{GRAM}.partialPivLu().matrixLU().diagonal().array().abs().log().sum()"),
    f"cg::cholesky({ops.GRAM})": Twin((2,), f"{GRAM}.llt().matrixL().toDenseMatrix()"),
    f"std::get<0>(cg::eigh({ops.GRAM}))": Twin((2,), f"{GRAM}.template selfadjointView<Eigen::Lower>().eigenvalues()"),
    "std::get<1>(cg::svd({0}))": Twin((2,), f"{A}.bdcSvd().singularValues()"),
}
