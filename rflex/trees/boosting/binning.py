"""The training rows' predictors, ordered and binned once for all trees."""

import math
from typing import NamedTuple

import numpy as np

from rflex.numerics.threads import parallel_map

_THREADED_CELLS = 100_000


class Binned(NamedTuple):
    """The arrays of the kernels' `Predictor`, with a row for each predictor. `bins` is groups by rows by members."""

    x: np.ndarray
    n_levels: np.ndarray
    order: np.ndarray
    bins: np.ndarray
    edges: np.ndarray
    is_mixed: np.ndarray
    n_bins: np.ndarray


def bin_predictors(x: np.ndarray, n_train: int, n_levels: np.ndarray, n_jobs: int | None) -> Binned:
    from rflex.trees.boosting._binning import BIN_LIMIT, GROUP_SIZE, bin_numbers

    n_rows, p = x.shape
    n_groups = -(-p // GROUP_SIZE)
    most = min(8 * math.ceil(math.sqrt(n_train) / 8), BIN_LIMIT)
    order, bins = np.empty((p, n_rows), np.int32), np.empty((n_groups, n_train, GROUP_SIZE), np.uint8)
    edges, is_mixed = np.zeros((2, p, most + 1), np.int32)
    n_bins = np.full(n_groups * GROUP_SIZE, 8)

    def fill(group: int) -> None:
        for j in range(group * GROUP_SIZE, (group + 1) * GROUP_SIZE):
            own = bins[group, :, j % GROUP_SIZE]
            if j < p and not n_levels[j]:
                n_bins[j] = bin_numbers(x[:n_train, j], most, order[j], own, edges[j], is_mixed[j])
                continue
            if j < p:
                order[j] = np.fmax(np.fmin(x[:, j], n_levels[j]), 0)
            if j < p and n_levels[j] <= BIN_LIMIT:
                n_bins[j], own[:] = n_levels[j], order[j, :n_train]
            else:
                # No one reads this histogram. Varied bins keep each addition from waiting for the last.
                own[:] = np.arange(n_train) % 8

    parallel_map(fill, range(n_groups), n_jobs if x.size >= _THREADED_CELLS else 1)
    return Binned(x, n_levels, order, bins, edges, is_mixed, n_bins)
