"""The distinct values and rows of covariates."""

from collections.abc import Sequence

import numpy as np


def distinct_values(x: np.ndarray) -> np.ndarray:
    ordered = np.sort(x)
    is_new = np.empty(len(x), dtype=bool)
    is_new[0] = True
    np.not_equal(ordered[1:], ordered[:-1], out=is_new[1:])
    return ordered[is_new]


def sorted_distinct_rows(keys: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Sorting by the first key, then the second...: where each distinct row first occurs, and each row's rank."""
    order = np.lexsort(keys[::-1])
    is_new = np.zeros(len(order), dtype=bool)
    is_new[0] = True
    for key in keys:
        ordered = key[order]
        is_new[1:] |= ordered[1:] != ordered[:-1]
    ranks = np.empty(len(order), dtype=np.intp)
    ranks[order] = np.cumsum(is_new) - 1
    return order[is_new], ranks
