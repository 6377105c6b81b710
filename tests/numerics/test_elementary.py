"""`python tests/numerics/test_elementary.py` prints the digests again, from the C library of x86-64 Debian 12."""

import ctypes
import hashlib
import re
from pathlib import Path

import numpy as np
import pytest
from rflex.numerics._elementary import elementary, power

import rflex

RECORDED = {
    "exp": "b3e0549856a6d6cb",
    "log": "3b63787b91f5e48e",
    "log2": "14e11b0a6b13ed28",
    "log10": "d51213e961db631d",
    "log1p": "faefed57f88b27e3",
    "pow": "bc5aeb8ef6eecdc6",
}
EDGES = [0.0, -0.0, 1.0, -1.0, 0.5, -3.0, 10.0, 1000.0, 5e-324, 1.7e308, -1.7e308, np.inf, -np.inf, np.nan]


def arguments(name, count=4000):
    """Every magnitude, and the ranges that have code of their own."""
    generator = np.random.RandomState(1)
    u, v = generator.random_sample((2, count))
    wide = np.ldexp(0.5 + u / 2, generator.randint(-1073, 1025, count))
    small = np.ldexp(u - 0.5, generator.randint(-60, 3, count))
    if name == "pow":
        bases = [20 * u, wide, 1 + small, -9 * u, 1 + u, np.repeat(EDGES, len(EDGES))]
        exponents = [20 * v - 10, 3 * v - 1.5, 900 * v, np.floor(40 * v) - 20, -1500 * v, np.tile(EDGES, len(EDGES))]
        return np.concatenate(bases), np.concatenate(exponents)
    if name == "exp":
        return (np.concatenate([30 * u - 15, 1500 * u - 750, -700 - 50 * u, small, EDGES]),)
    return (np.concatenate([wide, 4 * u - 1, 1 + small, small, 0.9 + u / 5, np.floor(1e4 * u), EDGES]),)


def digest(values):
    return hashlib.sha256(np.where(np.isnan(values), -12345.0, values).tobytes()).hexdigest()[:16]


@pytest.mark.parametrize("name", RECORDED)
def test_function_has_the_bits_of_rs(name):
    results = power(*arguments(name)) if name == "pow" else elementary(name, *arguments(name))
    assert digest(results) == RECORDED[name]


def test_no_source_uses_a_type_whose_precision_depends_on_the_platform():
    sources = [path for path in Path(rflex.__file__).parent.rglob("*") if path.suffix in (".py", ".pyx", ".pxd", ".h")]
    assert len(sources) > 100
    assert [path for path in sources if re.search(rb"long ?double|float128", path.read_bytes())] == []


if __name__ == "__main__":
    for name in ("exp", "log", "log2", "log10", "log1p", "pow"):
        function = getattr(ctypes.CDLL("libm.so.6"), name)
        function.restype = ctypes.c_double
        print(f'"{name}": "{digest([function(*map(ctypes.c_double, row)) for row in zip(*arguments(name))])}",')
