"""Weighted cross-products of a matrix's columns."""

import numpy as np

from rflex.numerics.kernels import load_kernel

# Beyond this the sums outgrow the cache. BLAS, which also has threads, takes over there and for narrow vectors.
_MOST_COLUMNS = 256


def weighted_gram(x: np.ndarray, weights: np.ndarray, other: np.ndarray | None = None) -> np.ndarray:
    """X' diag(weights) X, or with the `other` matrix on the right. Weights may be negative."""
    kernel, right = load_kernel("rflex.numerics._gram"), x if other is None else other
    if max(x.shape[1], right.shape[1]) > _MOST_COLUMNS or kernel.N_LANES < 4:
        return x.T @ (right * weights[:, None])
    other = None if other is None else np.ascontiguousarray(other, float)
    return kernel.weighted_gram(np.ascontiguousarray(x, float), np.ascontiguousarray(weights, float), other)
