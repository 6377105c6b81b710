"""The distinct values and rows of covariates."""

from collections.abc import Sequence

import numpy as np

from rflex.additive.smooths.bands import bands_kernel


def distinct_values(x: np.ndarray) -> np.ndarray:
    ordered = np.array(x, np.float64)
    ordered.sort()
    return ordered[: bands_kernel().drop_repeats(ordered)].copy()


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
