"""Scalars, vectors and matrices as Decimals and nested lists of them, with the ops that the programs use."""
from decimal import Decimal, getcontext

getcontext().prec = 60


def each(f, *values):
    """`f` on entries. Values broadcast as in NumPy."""
    depth = max(map(rank, values))
    if depth == 0:
        return f(*values)
    length = len(next(value for value in values if rank(value) == depth))
    return [each(f, *(value[i] if rank(value) == depth else value for value in values)) for i in range(length)]


def rank(value) -> int:
    return 1 + rank(value[0]) if isinstance(value, list) else 0


def flat(value) -> list:
    return [entry for part in value for entry in flat(part)] if isinstance(value, list) else [value]


def transpose(matrix):
    return [list(column) for column in zip(*matrix)]


def dot(a, b):
    return sum(x * y for x, y in zip(flat(a), flat(b), strict=True))


def matmul(a, b):
    return [dot(row, b) if rank(b) == 1 else [dot(row, column) for column in transpose(b)] for row in a]


def sin(x, start=1):
    """With `start` 0 it is the cosine."""
    total, term = Decimal(0), x if start else Decimal(1)
    for k in range(start + 2, 1000, 2):
        if total + term == total:
            break
        total, term = total + term, -term * x * x / (k * (k - 1))
    return total


def tanh(x):
    return 1 - 2 / ((2 * x).exp() + 1)


def log_sum_exp(values):
    return sum(value.exp() for value in values).ln()
