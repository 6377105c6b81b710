"""Checks of the arrays and penalty matrices that the user gives."""

import numpy as np


def as_numbers(given: object, name: str) -> np.ndarray:
    try:
        values = np.array(given, dtype=np.float64)
    except (TypeError, ValueError):
        raise TypeError(f"{name} must hold numbers") from None
    if not np.isfinite(values).all():
        raise ValueError(f"{name} must hold finite numbers")
    return values


def read_penalty(given: object, size: int, name: str) -> np.ndarray:
    """A symmetric, positive semi-definite matrix of this size."""
    matrix = np.atleast_2d(as_numbers(given, name))
    if matrix.shape != (size, size):
        raise ValueError(f"{name} must be a {size} x {size} matrix; got {' x '.join(map(str, matrix.shape))}")
    largest = np.abs(matrix).max()
    if np.abs(matrix - matrix.T).max() > 1e-8 * largest or np.linalg.eigvalsh(matrix)[0] < -1e-8 * largest:
        raise ValueError(f"{name} must be symmetric, with no negative eigenvalue")
    return np.ascontiguousarray(matrix + matrix.T) / 2
