"""The training rows' predictors, ordered and binned once for all trees."""

import math
from typing import NamedTuple

import numpy as np

from rflex.numerics.threads import parallel_map

_THREADED_CELLS = 100_000


class Binned(NamedTuple):
    """The arrays of the kernels' `Predictor`, with a row for each predictor."""

    x: np.ndarray
    n_levels: np.ndarray
    order: np.ndarray
    bins: np.ndarray
    edges: np.ndarray
    is_mixed: np.ndarray
    n_bins: list[int]


def bin_predictors(x: np.ndarray, n_train: int, n_levels: np.ndarray, n_jobs: int | None) -> Binned:
    from rflex.trees.boosting._binning import BIN_LIMIT, bin_numbers

    n_rows, p = x.shape
    # With fewer bins than this, a growing share of them must be opened; with more, their bounds cost more.
    most = min(8 * math.ceil(math.sqrt(n_train) / 6), BIN_LIMIT)
    order, bins = np.empty((p, n_rows), np.int32), np.empty((p, n_train), np.uint16)
    edges, is_mixed = np.zeros((2, p, most + 1), np.int32)

    def fill(j: int) -> int:
        if not n_levels[j]:
            return bin_numbers(x[:n_train, j], most, order[j], bins[j], edges[j], is_mixed[j])
        order[j] = np.fmax(np.fmin(x[:, j], n_levels[j]), 0)
        bins[j] = order[j, :n_train]
        return n_levels[j]

    n_bins = parallel_map(fill, range(p), n_jobs if x.size >= _THREADED_CELLS else 1)
    return Binned(x, n_levels, order, bins, edges, is_mixed, n_bins)
