"""The linear algebra that evaluating smooths needs."""

import functools
from collections.abc import Sequence

import numpy as np


def upper_factor(matrix: np.ndarray) -> np.ndarray:
    """The R of an unpivoted QR."""
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def row_kronecker(factors: Sequence[np.ndarray]) -> np.ndarray:
    """The Kronecker product of each row, with the last factor varying fastest."""

    def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ik->ijk", left, right, order="C").reshape(len(left), left.shape[1] * right.shape[1])

    return functools.reduce(product, factors)


def kronecker(factors: Sequence[np.ndarray]) -> np.ndarray:
    return functools.reduce(np.kron, factors)


def last_dependent(order: np.ndarray, lost: np.ndarray, least: float = 1e-13) -> list[int]:
    """The last coordinates of `order` whose removal leaves no dependence."""
    dropped: list[int] = []
    for candidate in order[::-1]:
        if len(dropped) < lost.shape[1] and np.linalg.matrix_rank(lost[[*dropped, candidate]], least) > len(dropped):
            dropped.append(candidate)
    return dropped
