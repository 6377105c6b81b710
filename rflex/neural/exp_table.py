"""The table of the vectorised `exp` in _activations.pxd."""

import math

import numpy as np

_BITS = 160


def exp_table() -> np.ndarray:
    """For each j below 128, the relative error of 2^(j/128) as a double, and that double less j << 45 in its bits."""
    one = 1 << _BITS
    root = 2 * one
    for _ in range(7):
        root = math.isqrt(root << _BITS)
    table, power = np.empty((128, 2)), one
    for j in range(128):
        rounded = int(power / one * one)
        table[j] = (power - rounded) / rounded, power / one
        power = power * root >> _BITS
    table.view(np.uint64)[:, 1] -= np.arange(128, dtype=np.uint64) << np.uint64(45)
    return table.ravel()
