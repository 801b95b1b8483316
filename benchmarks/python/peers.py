"""Times our compiled gradients against JAX and PyTorch, in turn and in one process, and prints rows for report.py.

Usage: peers.py GRADIENTS_LIBRARY

Every side works in double precision on one thread, and has its inputs in its own arrays beforehand. Our time includes
the call through ctypes.
"""
import ctypes
import json
import math
import os
import sys
import time
from importlib.util import find_spec

ROUNDS = 9
SECONDS_PER_ROUND = 0.08
TOLERANCE = math.sqrt(sys.float_info.epsilon)
ROSENBROCK, LOG_SUM_EXP = "chained Rosenbrock, 1e6", "log-sum-exp, 1e6"
LOGISTIC, MIXTURE = "logistic regression, 10,000 x 100", "Gaussian mixture, d 10, k 25, n 10,000"
EXPANDED = "Gaussian mixture, quadratic expanded"
OSCILLATORS, MONTE_CARLO = "1,024 oscillators over 100 steps", "4,096 Monte Carlo paths of 64 steps"
TARGETS = {MIXTURE: 0.25, EXPANDED: 0.25, OSCILLATORS: 0.5, MONTE_CARLO: 0.5}


def use_one_thread():
    """Must run before NumPy or a peer is imported."""
    os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", JAX_PLATFORMS="cpu",
                      JAX_ENABLE_X64="1", XLA_FLAGS="--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1")
    if hasattr(os, "sched_setaffinity"):  # XLA sizes its pools by this
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


class Ours:
    """A function of compiled/gradients.hpp, with its arguments. The gradient is in the first array."""

    def __init__(self, library, name: str, sizes, *arrays):
        self.arrays, self.gradient = arrays, arrays[0].copy()
        self.function = getattr(library, name)
        self.function.restype = ctypes.c_double
        library.workspace_new.restype = ctypes.c_void_p
        self.workspace, self.release = ctypes.c_void_p(library.workspace_new()), library.workspace_delete
        pointers = [ctypes.c_void_p(array.ctypes.data) for array in (*arrays, self.gradient)]
        self.arguments = (self.workspace, *map(ctypes.c_ssize_t, sizes), *pointers)

    def __call__(self):
        return self.function(*self.arguments), self.gradient

    def __del__(self):
        self.release(self.workspace)


def problems(library) -> dict[str, Ours]:
    import numpy as np

    def random(*shape):
        return generator.uniform(-1, 1, shape)

    generator = np.random.default_rng(0)
    x, data, labels = random(1_000_000), random(100, 10_000).T, np.sign(random(10_000))
    theta, points = random(25, 66), random(10, 10_000)
    return {
        ROSENBROCK: Ours(library, "rosenbrock_gradient", x.shape, x),
        LOG_SUM_EXP: Ours(library, "log_sum_exp_gradient", x.shape, x),
        LOGISTIC: Ours(library, "logistic_gradient", data.shape, random(100), data, labels),
        MIXTURE: Ours(library, "mixture_gradient", [10_000], theta, points),
        EXPANDED: Ours(library, "expanded_mixture_gradient", [10_000], theta, points),
        OSCILLATORS: Ours(library, "oscillators_gradient", [1024], np.array([1.3]), random(1024, 2)),
        MONTE_CARLO: Ours(library, "price_gradient", [4096, 64], np.array([1, 0.001, 0.02]), random(64, 4096)),
    }


def rosenbrock(x):
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()


def logistic_forms(module):
    """The second form takes the data transposed, which is the other storage order."""
    def loss(margins, labels):
        return module.log(1 + module.exp(-labels * margins)).sum()

    return (lambda w, data, labels: loss(data @ w, labels)), (lambda w, data, labels: loss(w @ data, labels))


def jax_forms(ours: dict[str, Ours]):
    """For each problem, the ways to write it that are worth trying, as calls with no arguments."""
    import jax
    import jax.numpy as jnp
    import numpy as np
    from jax.scipy.special import logsumexp

    jax.config.update("jax_cpu_enable_async_dispatch", False)

    def form(loss, *arrays):
        compiled, inputs = jax.jit(jax.value_and_grad(loss)), [jnp.asarray(array) for array in arrays]
        return lambda: jax.block_until_ready(compiled(*inputs))

    def mixture(distances):
        def log_likelihood(theta, points):
            (d, n), k = points.shape, len(theta)
            alpha, mean, log_diagonal, lower = jnp.split(theta, [1, 1 + d, 1 + 2 * d], axis=1)
            cols, rows = np.triu_indices(d, 1)
            factors = (jnp.exp(log_diagonal)[:, :, None] * np.eye(d)).at[:, rows, cols].set(lower)
            scores = alpha + log_diagonal.sum(1, keepdims=True) - 0.5 * distances(factors, mean, points)
            log_gamma = d * (d - 1) / 4 * math.log(math.pi) + sum(math.lgamma((d + 1 - j) / 2) for j in range(d))
            prior = 0.5 * (factors ** 2).sum() + k * ((d + 1) * d / 2 * math.log(2) + log_gamma)
            return logsumexp(scores, axis=0).sum() - n * logsumexp(alpha) - n * d / 2 * math.log(2 * math.pi) + prior

        return form(log_likelihood, *ours[MIXTURE].arrays)

    def centred_first(factors, mean, points):
        return ((factors @ (points - mean[:, :, None])) ** 2).sum(1)

    def one_product(factors, mean, points):
        whitened = (factors.reshape(-1, len(points)) @ points).reshape(*mean.shape, -1) - factors @ mean[:, :, None]
        return (whitened ** 2).sum(1)

    def expanded(factors, mean, points):
        affine = jnp.concatenate([factors, -factors @ mean[:, :, None]], axis=2)
        homogeneous = jnp.concatenate([points, jnp.ones_like(points[:1])])
        i, j = np.triu_indices(len(homogeneous))
        return ((affine.swapaxes(1, 2) @ affine)[:, i, j] * np.where(i == j, 1, 2)) @ (homogeneous[i] * homogeneous[j])

    def total_energy(stiffness, starts):
        def step(state, _):
            x, v = state
            v = v - 0.01 * (stiffness[0] * x + 0.1 * v + x * x * x)
            return (x + 0.01 * v, v), None

        def energy(start):
            (x, v), _ = jax.lax.scan(step, (start[0], start[1]), length=100)
            return x * x + v * v

        return jax.vmap(energy)(starts).sum()

    def price(p, noise):
        def step(state, z):
            spot = state[0] * jnp.exp(p[1] - 0.5 * p[2] * p[2] + p[2] * z)
            return (spot, state[1] + spot), None

        def payoff(path):
            (_, total), _ = jax.lax.scan(step, (p[0], 0.0), path)
            return jax.nn.relu(total / len(path) - 1)

        return jax.vmap(payoff, in_axes=1)(noise).mean()

    w, data, labels = ours[LOGISTIC].arrays
    by_rows, by_columns = logistic_forms(jnp)
    return f"jax.jit {jax.__version__}", {
        ROSENBROCK: [form(rosenbrock, *ours[ROSENBROCK].arrays)],
        LOG_SUM_EXP: [form(logsumexp, *ours[LOG_SUM_EXP].arrays)],
        LOGISTIC: [form(by_rows, w, data, labels), form(by_columns, w, data.T, labels)],
        MIXTURE: [mixture(centred_first), mixture(one_product)],
        EXPANDED: [mixture(expanded)],
        OSCILLATORS: [form(total_energy, *ours[OSCILLATORS].arrays)],
        MONTE_CARLO: [form(price, *ours[MONTE_CARLO].arrays)],
    }


def torch_forms(ours: dict[str, Ours]):
    import torch

    torch.set_num_threads(1)

    def form(loss, *arrays):
        x, *rest = [torch.tensor(array).contiguous() for array in arrays]
        x.requires_grad_()

        def call():
            value = loss(x, *rest)
            return value.detach(), torch.autograd.grad(value, x)[0]

        return call

    w, data, labels = ours[LOGISTIC].arrays
    by_rows, by_columns = logistic_forms(torch)
    return f"PyTorch {torch.__version__}, eager", {
        ROSENBROCK: [form(rosenbrock, *ours[ROSENBROCK].arrays)],
        LOG_SUM_EXP: [form(lambda x: torch.logsumexp(x, 0), *ours[LOG_SUM_EXP].arrays)],
        LOGISTIC: [form(by_rows, w, data, labels), form(by_columns, w, data.T, labels)],
    }


def agree(ours, theirs) -> bool:
    import numpy as np

    return all(np.shape(a) == np.shape(b) and np.linalg.norm(a - b) <= TOLERANCE * np.linalg.norm(b)
               for a, b in zip(ours, map(np.asarray, theirs)))


def seconds(call) -> float:
    """Processor time of one call, over all threads."""
    calls, start = 0, time.process_time()
    while (elapsed := time.process_time() - start) < SECONDS_PER_ROUND:
        call()
        calls += 1
    return elapsed / calls


def compare(name: str, against: str, ours: Ours, forms):
    if not all(agree(ours(), form()) for form in forms):
        sys.exit(f"{name}: our result is not that of {against}")
    fastest = min(forms, key=lambda form: min(seconds(form) for _ in range(3)))
    mine, theirs = zip(*((seconds(ours), seconds(fastest)) for _ in range(ROUNDS)))
    target = TARGETS.get(name, 1)
    print(json.dumps({"name": name, "against": against, "target": target, "ours": mine, "baseline": theirs}))


def main(library: str):
    use_one_thread()
    for peer, module, forms_of in ("JAX", "jax", jax_forms), ("PyTorch", "torch", torch_forms):
        if not find_spec(module) or not find_spec("numpy"):
            print(json.dumps({"skipped": peer}))
            continue
        ours = problems(ctypes.CDLL(library))
        against, forms = forms_of(ours)
        for name in forms:
            compare(name, against, ours[name], forms[name])


if __name__ == "__main__":
    main(sys.argv[1])
