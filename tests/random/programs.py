"""Seeded random functions, each with a point at which it is smooth and well conditioned."""
import random

import mpmath as mp
import numpy as np

from loops import ON_LOOPS
from ops import ON_ARRAYS, ON_SCALARS, Op
from values import Unfit, array, require

PER_FILE = 40  # neighbouring seeds share a Setting, and so most of their instantiations
LARGEST = 12
MOST_ENTRIES = 200
FIRST_WITH_LOOPS = 1_000_000  # from this seed on, programs are mostly assignments and loops


def with_loops(seed: int) -> bool:
    return seed >= FIRST_WITH_LOOPS


def on_scalars(seed: int) -> bool:
    return seed % 2 == 0 and not with_loops(seed)


class Setting:
    """A dtype, two extents, and the C++ types of the arguments."""

    def __init__(self, number: int):
        choose = random.Random(f"setting {number}").choice
        self.real, self.is_complex = choose([("double", False)] * 6 + [("float", False)] * 2 +
                                            [("long double", False), ("double", True), ("float", True)])
        self.n, self.m = choose([(2, 3), (3, 2), (3, 3), (3, 4), (4, 4), (5, 3), (9, 2), (4, 11), (17, 3), (5, 5)])
        if with_loops(number * PER_FILE):  # past a SIMD pack, and on both sides of what is updated in place
            self.n, self.m = choose([(9, 3), (17, 2), (19, 4), (67, 2)])
        self.fixed = choose([{self.n, self.m}, {self.n, self.m}, set(), set(), {self.n}, {self.m}])
        self.order = choose(["ColMajor", "RowMajor"])

    def type_of(self, shape: tuple, as_tensor: bool = False) -> str:
        if not shape:
            return "Scalar"
        extents = [str(extent) if extent in self.fixed else "cg::dyn" for extent in shape]
        if as_tensor or len(shape) > 2:
            return f"cg::Tensor<Scalar, {', '.join(extents)}>"
        return f"Eigen::Matrix<Scalar, {', '.join(extents)}, {'1' if len(shape) == 1 else 'Eigen::' + self.order}>"


class Program:
    def __init__(self, seed: int):
        self.seed, self.random, self.setting = seed, random.Random(seed), Setting(seed // PER_FILE)
        n, m = self.setting.n, self.setting.m
        self.on_scalars = on_scalars(seed)
        shapes = [(), (), ()] if self.on_scalars else self.random.choices(
            [(), (n,), (m,), (n, m), (m, n), (n, n), (2, n, m)], [2, 3, 2, 4, 1, 1, 1], k=2)
        if with_loops(seed):
            shapes = [self.random.choice([(n,), (n,), (n, m)]), ()]
        if not self.on_scalars and not any(shapes):
            shapes[0] = (n,)
        self.point = [self.sample(shape) for shape in shapes]
        self.data = {"count": self.random.choice([0, 2, 3, 5]), "stretched": self.sample((self.random.choice([1, m]),)),
                     "at": self.random.choices(range(min(n, m)), k=n)}

        self.steps, self.values = [], list(self.point)
        families, weights = zip(*(ON_SCALARS if self.on_scalars else ON_LOOPS if with_loops(seed) else ON_ARRAYS))
        for _ in range(self.random.randint(3, 9) if self.on_scalars else self.random.randint(2, 4)):
            while not self.try_step(self.random.choice(self.random.choices(families, weights)[0])):
                pass
        used = {operand for _, operands in self.steps for operand in operands}
        self.loose_ends = [k for k in range(len(self.point), len(self.values) - 1) if k not in used]
        self.data = {name: value for name, value in self.data.items() if any(op.data == name for op, _ in self.steps)}

    def sample(self, shape: tuple) -> np.ndarray:
        """Entries that float holds exactly."""
        def part():
            return mp.mpf(self.random.randrange(-2 ** 20 + 1, 2 ** 20, 2)) / 2 ** 20

        size = int(np.prod(shape))
        return array([mp.mpc(part(), part()) if self.setting.is_complex else part() for _ in range(size)]).reshape(shape)

    def apply(self, op: Op, operands: list) -> np.ndarray:
        return array(op.evaluate(*operands, *([self.data[op.data]] if op.data else [])))

    def try_step(self, op: Op) -> bool:
        try:
            require(not (op.real_only and self.setting.is_complex))
            operands = []
            for ranks in op.ranks:
                fitting = [k for k, value in enumerate(self.values) if value.ndim in ranks]
                require(fitting)
                operands += self.random.choices(fitting, [(k + 2) ** 2 for k in fitting])
            result = self.apply(op, [self.values[k] for k in operands])
            require(1 not in result.shape and result.ndim <= 3 and result.size <= MOST_ENTRIES)
            require(all(abs(entry) < LARGEST for entry in result.flat))
        except (Unfit, ValueError, IndexError):  # NumPy raises the last two for shapes that do not fit
            return False
        self.steps.append((op, operands))
        self.values.append(result)
        return True

    def result(self, point: list) -> np.ndarray:
        values = [array(value) for value in point]
        for op, operands in self.steps:
            values.append(self.apply(op, [values[k] for k in operands]))
        return array(values[-1] + sum(np.sum(values[k]) for k in self.loose_ends))

    def source(self, returned: str = "{}") -> str:
        """A lambda of the point and the data. `returned` wraps its result."""
        def bind(k, text):
            return f"  [[maybe_unused]] const auto v{k} = {f'({text}).tensor()' if self.values[k].ndim else text};"

        parameters = [f"a{k}" for k in range(len(self.point))]
        lines = [f"[]({', '.join(f'auto {name}' for name in [*parameters, *self.data])}) {{"]
        lines += [bind(k, name) for k, name in enumerate(parameters)]
        for k, (op, operands) in enumerate(self.steps, len(self.point)):
            extents = [f"cg::extent<{axis}>(v{operands[0]})" for axis in range(self.values[operands[0]].ndim)]
            names = [f"v{operand}" for operand in operands]
            lines.append(bind(k, op.text.format(*names, n="".join(extents[:1]), shape=", ".join(extents))))
        result = " + ".join([f"v{len(self.values) - 1}", *(f"cg::sum(v{k})" for k in self.loose_ends)])
        return "\n".join([*lines, f"  return {returned.format(result)};", "}"])
