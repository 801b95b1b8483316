"""How each op of the corpus is written in C++."""

# The body of a lambda over x0, x1, …, or an expression for it to return. {x} is all the inputs, {attrs} is all the
# attributes as template arguments, and {name} is one attribute. An op that is not listed is cg::op<attrs>(inputs).
SPELLINGS = {
    "pow_const": "cg::pow(x0, {exponent})",
    "pow_base": "cg::pow({base}, x0)",
    "matmul": "cg::matmul<{adjoint_a}, {adjoint_b}>({x})",
    "where_sqrt": "cg::where(x0 > 0, cg::sqrt(x0), 0)",
    "max_log": "cg::max(cg::log(x0), -1)",
    "min_exp": "cg::min(cg::exp(x0), 2)",
    "clip_reciprocal": "cg::clip(1 / x0, -3, 3)",
    "reshape_dynamic": "cg::reshape({x})",
    "slice": "cg::slice<{sizes}>(x0, {starts})",
    "slice_dynamic": "cg::slice({x})",
    "index": "x0(x1, x2)",
    "triangular_solve": "cg::triangular_solve<({lower} ? cg::lower : cg::upper)>({x})",
    "eigh_values": "auto [w, V] = cg::eigh(x0); return w;",
    "eigh_exp": "auto [w, V] = cg::eigh(x0); "
                "return cg::matmul<false, true>(V * cg::expand_dims<{rows}>(cg::exp(w)), V);",
    "eigh_sum_exp": "auto [w, V] = cg::eigh(x0); return cg::sum(cg::exp(w));",
    "svd_values": "auto [U, s, V] = cg::svd(x0); return s;",
    "svd_sqrt": "auto [U, s, V] = cg::svd(x0); "
                "return cg::matmul<false, true>(U * cg::expand_dims<{rows}>(cg::sqrt(s)), V);",
    "svd_sum_exp": "auto [U, s, V] = cg::svd(x0); return cg::sum(cg::exp(s));",
    "qr_q": "auto [Q, R] = cg::qr(x0); return Q;",
    "qr_r": "auto [Q, R] = cg::qr(x0); return R;",
    "sparse_matmul": "cg::matmul({x})",
}

DTYPES = {
    "float16": "Eigen::half",
    "bfloat16": "Eigen::bfloat16",
    "float32": "float",
    "float64": "double",
    "complex64": "std::complex<float>",
    "complex128": "std::complex<double>",
    "int32": "std::int32_t",
    "int64": "std::int64_t",
    "bool": "bool",
}


def literal(value) -> str:
    """An attribute in C++. Lists are flattened, and null is nothing at all."""
    if isinstance(value, list):
        return ", ".join(map(literal, value))
    if isinstance(value, str):
        return DTYPES[value]
    return "" if value is None else str(value).lower()


def body_of(case: dict) -> str:
    attrs = {name: literal(value) for name, value in case["attrs"].items()}
    listed = ", ".join(filter(None, attrs.values()))
    default = f"cg::{case['op']}{'<{attrs}>' if listed else ''}({{x}})"
    inputs = ", ".join(f"x{i}" for i in range(len(case["inputs"])))
    rows = len(case["inputs"][0]["shape"]) - 2  # the axis of the first input's rows
    code = SPELLINGS.get(case["op"], default).format(x=inputs, attrs=listed, rows=rows, **attrs)
    return code if code.endswith(";") else f"return {code};"


def type_of(tensor: dict) -> str:
    dtype, rank = DTYPES[tensor["dtype"]], len(tensor["shape"])
    return f"cg::TensorX<{dtype}, {rank}>" if rank else dtype


def input_types(case: dict) -> list[str]:
    types = [type_of(tensor) for tensor in case["inputs"]]
    return ["Eigen::SparseMatrix<double>", *types[1:]] if case["op"] == "sparse_matmul" else types
