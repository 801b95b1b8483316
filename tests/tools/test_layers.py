"""No header includes one from a layer above its own, and only the packet layer and eigen/ use Eigen's internals."""
import re
import unittest

from toolchain import INCLUDE, headers, includes_of

# What each folder builds on. It may include those, and all that they may.
BUILDS_ON = {
    "core": [],
    "eigen": ["core"],
    "ir": ["core"],
    "trace": ["ir"],
    "ops": ["trace"],
    "passes": ["ops"],
    "plan": ["ir"],
    "exec": ["plan"],
    "compile": ["passes", "exec"],
    "autodiff": ["compile"],
    "control": ["autodiff"],
    "transforms": ["control"],
    "debug": ["transforms"],
    "tape": ["transforms", "eigen"],
    "dual": ["transforms", "eigen"],
    "untraced": ["dual", "tape"],
    "sparsity": ["control"],
    "solvers": ["untraced", "sparsity"],
    "ode": ["transforms"],
    "fft": ["transforms"],
    "stats": ["dual"],
    "sparse": ["dual"],
}


def below(layer: str) -> set[str]:
    return set(BUILDS_ON[layer]).union(*map(below, BUILDS_ON[layer]))


MAY_INCLUDE = {layer: below(layer) for layer in BUILDS_ON}
UMBRELLA = "constgrad"
NAMES = {path.relative_to(INCLUDE).as_posix(): path for path in headers()}


def layer_of(name: str) -> str:
    """constgrad/ops/pow.hpp is in `ops`. A header that is in no folder only gathers others."""
    return name.split("/")[1] if name.count("/") > 1 else UMBRELLA


class Layers(unittest.TestCase):
    maxDiff = None

    def test_every_header_is_in_a_layer(self):
        self.assertTrue(NAMES)
        self.assertEqual([name for name in NAMES if layer_of(name) not in {*MAY_INCLUDE, UMBRELLA}], [])

    def test_no_include_points_upward(self):
        upward = [
            f"{name} includes {included}"
            for name, path in NAMES.items() if (layer := layer_of(name)) in MAY_INCLUDE
            for included in includes_of(path)
            if included.startswith("constgrad/") and layer_of(included) not in {layer, *MAY_INCLUDE[layer]}
        ]
        self.assertEqual(upward, [])

    def test_only_the_packet_layer_and_the_replaced_algorithms_name_eigens_internals(self):
        comments = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
        internals = re.compile(r"Eigen\s*::\s*internal\b|namespace\s+Eigen\s*\{\s*namespace\s+internal\b")
        users = {name for name, path in NAMES.items() if internals.search(comments.sub("", path.read_text()))}
        packs = {"constgrad/core/simd/pack.hpp", "constgrad/core/simd/pack_types.hpp"}
        self.assertEqual({name for name in users if layer_of(name) != "eigen"} - packs, set())


if __name__ == "__main__":
    unittest.main()
