"""Proximities: the share of the trees in which two rows reach one leaf."""

import numpy as np

from rflex.numerics.threads import parallel_map, row_blocks
from rflex.trees.forest._walker import count_shared_leaves, group_by_leaf
from rflex.trees.forest.trees import Trees

BLOCK_CELLS = 2**19


def shared_leaves(
    trees: Trees, leaves: np.ndarray, n_jobs: int | None, counted: np.ndarray | None = None, n_rows: int | None = None
) -> np.ndarray:
    """The proximities of the first `n_rows` rows to all. Of each pair's trees, only those `counted` for both count."""
    numbers = leaves + trees.starts[:-1]
    if counted is not None:
        numbers[~counted] = -1
    leaf_starts, residents = group_by_leaf(numbers, len(trees.nodes))
    shares = np.zeros((len(leaves) if n_rows is None else n_rows, len(leaves)))
    blocks = row_blocks(len(shares), max(BLOCK_CELLS // max(len(leaves), 1), 128))
    parallel_map(lambda rows: count_shared_leaves(numbers[rows], leaf_starts, residents, shares[rows]), blocks, n_jobs)
    if counted is None:
        shares /= len(trees)
    else:
        # Single precision counts exactly up to 2^24.
        marks: np.ndarray = counted.astype(np.float32 if len(trees) < 2**24 else np.float64)
        for rows in blocks:
            shares[rows] /= np.maximum(marks[rows] @ marks.T, 1)
    np.fill_diagonal(shares, 1)
    return shares
