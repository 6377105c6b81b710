"""Everything that growing a tree needs, as plain arrays that threads share and that can be sent to other machines."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rflex.numerics.threads import parallel_map
from rflex.trees.forest.trees import SplitColumns

THREADED_CELLS = 50_000
CACHED_ROWS = 8192
CACHED_BYTES = 2**20


class Sampling(NamedTuple):
    """An unstratified sample has one stratum."""

    rows: np.ndarray  # stratum by stratum
    populations: np.ndarray
    sizes: np.ndarray
    weights: np.ndarray | None
    replace: bool

    @property
    def size(self) -> int:
        return int(self.sizes.sum())


@dataclass(eq=False)
class Problem:
    """In an unsupervised problem the second half of the rows is synthetic, and each tree fills it anew."""

    cells: np.ndarray
    test_cells: np.ndarray
    is_factor: np.ndarray
    level_starts: np.ndarray
    ranks: np.ndarray
    n_ranks: np.ndarray
    midpoints_part: bool
    positions: dict[int, np.ndarray]  # of tied columns, where classification may move rows one at a time
    response: np.ndarray  # less `centre`, or classes from 0
    centre: float
    class_weights: np.ndarray  # empty in regression
    is_unsupervised: bool
    sampling: Sampling
    mtry: int
    nodesize: int
    max_nodes: int
    # Narrow copies of the ranks.
    row_keys: np.ndarray | None = None  # row by row, which small nodes of large data read faster
    column_keys: np.ndarray | None = None  # right for the columns that fit its type, which are at least half
    n_shuffles: int = 0  # 0 without permutation importance
    has_local_importance: bool = False
    keeps_inbag: bool = False

    @property
    def is_regression(self) -> bool:
        return not len(self.class_weights)

    @property
    def is_scored(self) -> np.ndarray:
        return np.diff(self.level_starts) > 0

    @property
    def has_unit_weights(self) -> bool:
        return bool((self.class_weights == 1).all())

    @property
    def decimal_scale(self) -> float:
        """The power of ten that gives the largest response 11 digits before the point."""
        largest = np.abs(self.response).max() + abs(self.centre)
        return 10.0 ** (10 - math.floor(math.log10(largest or 1)))


def rank_cells(cells: np.ndarray, columns: SplitColumns, n_jobs: int | None) -> tuple[np.ndarray, np.ndarray, bool]:
    """Each column's ranks from 0, or a factor's codes, how many there can be, and whether midpoints part all values."""
    from rflex.trees.forest._ranks import rank_columns

    ranks, n_ranks = np.empty(cells.shape[::-1], np.int32), columns.n_levels.copy()
    for column in columns.is_factor.nonzero()[0]:
        ranks[column] = np.frexp(cells[:, column].view(np.int64))[1] - 1
    for column in columns.is_scored.nonzero()[0]:
        ranks[column] = cells[:, column] - 1
    numeric = np.flatnonzero(columns.n_levels == 1)
    step = max(1, THREADED_CELLS // len(cells))
    groups = [numeric[start : start + step] for start in range(0, len(numeric), step)]
    are_parted = parallel_map(lambda group: rank_columns(cells, group, ranks, n_ranks), groups, n_jobs)
    return ranks, n_ranks, all(are_parted)


def add_positions(problem: Problem, n_jobs: int | None) -> None:
    """Sort the tied columns, unless one word can count the classes of every node."""
    from rflex.trees.forest._ranks import sorted_positions

    n_classes, n_rows = len(problem.class_weights), len(problem.cells)
    if not n_classes or (problem.has_unit_weights and n_classes <= 8 and n_rows < 2 ** (64 // n_classes)):
        return
    tied = np.flatnonzero(((problem.n_ranks < n_rows) & ~problem.is_factor) | problem.is_scored).tolist()
    threads = n_jobs if len(tied) * n_rows > THREADED_CELLS else 1
    problem.positions = dict(zip(tied, parallel_map(lambda j: sorted_positions(problem.ranks[j]), tied, threads)))


def add_key_copies(problem: Problem) -> None:
    """They pay where the columns leave the cache; that by rows if a line of 16 keys serves several candidates."""
    n_rows, n_columns = problem.cells.shape
    if n_rows < CACHED_ROWS or problem.is_unsupervised or problem.is_scored.any():
        return
    keys, counts = problem.ranks, problem.n_ranks
    if (middling := np.sort(counts)[(n_columns - 1) // 2]) <= 2**16:
        problem.column_keys = keys.astype(np.min_scalar_type(middling - 1))
    row_type = np.min_scalar_type(counts.max() - 1)
    if 1 < n_columns <= 16 * problem.mtry and (row_type.itemsize > 1 or keys.size > CACHED_BYTES):
        problem.row_keys = keys.T.astype(row_type, order="C")
