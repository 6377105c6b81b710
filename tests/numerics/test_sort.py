import numpy as np
import pytest
from rflex.numerics._sort import stable_order

SPECIAL = [0.0, -0.0, np.nan, np.inf, -np.inf, 5e-324, -5e-324, 1.7e308, -1.7e308, 1.0]
KINDS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "tied": lambda rng, n: rng.normal(size=n).round(1),
    "constant": lambda rng, n: np.ones(n),
    "every magnitude": lambda rng, n: rng.choice([-1, 1], n) * 10.0 ** rng.uniform(-320, 308, n),
    "neighbouring doubles": lambda rng, n: 1 + rng.integers(0, 50, n) * 2.0**-52,
    "subnormal": lambda rng, n: rng.integers(-40, 40, n) * 5e-324,
    "special": lambda rng, n: rng.choice(SPECIAL, n),
    "descending": lambda rng, n: -np.arange(n, dtype=float),
}


@pytest.mark.parametrize("kind", KINDS)
def test_order_is_numpys_stable_order(kind):
    rng = np.random.default_rng(1)
    for n in [0, 1, 2, 24, 25, 26, 300, 2049, 30_000]:
        values = KINDS[kind](rng, n)
        np.testing.assert_array_equal(stable_order(values), np.argsort(values, kind="stable"))
