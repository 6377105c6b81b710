"""Weighted cross-products, at widths on each side of the kernel's tiles."""

import numpy as np
import pytest

from rflex.numerics.gram import weighted_gram


@pytest.mark.parametrize("n_rows", [0, 1, 48, 101])
def test_it_is_the_plain_product(n_rows):
    rng = np.random.default_rng(n_rows)
    weights, other = rng.normal(size=n_rows), rng.normal(size=(19, n_rows)).T
    for width in *range(35), 256, 257:
        x = rng.normal(size=(n_rows, width))
        np.testing.assert_allclose(weighted_gram(x, weights), x.T * weights @ x, atol=1e-12)
        np.testing.assert_allclose(weighted_gram(x, weights, other), x.T * weights @ other, atol=1e-12)
