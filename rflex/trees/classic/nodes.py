"""A grown tree as plain arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from rflex.numerics.sums import r_sum
from rflex.trees.shape import Shape

MOST_LEVELS = 32

# `value` is a mean, or a class from 1. `parent` and `right` are positions, as in `Shape`, and a leaf has -1 for `right`
# and `predictor`. Values below `cut` go left. A factor's split has instead a bit for each level of either side.
NODE = np.dtype(
    [(name, np.float64) for name in ("weight", "deviance", "value", "cut")]
    + [(name, np.int32) for name in ("number", "parent", "right", "depth", "predictor")]
    + [(name, np.uint32) for name in ("left_levels", "right_levels", "padding")]
)


@dataclass(frozen=True, eq=False)
class Nodes:
    """The lines of R's `frame`. `chances` has a column for each class, and none in regression."""

    table: np.ndarray
    chances: np.ndarray

    def __len__(self) -> int:
        return len(self.table)

    @property
    def shape(self) -> Shape:
        return Shape(self.table["number"], self.table["parent"], self.table["right"], self.table["depth"])

    @property
    def is_inner(self) -> np.ndarray:
        return self.table["right"] >= 0

    @property
    def n_leaves(self) -> int:
        return (len(self) + 1) // 2

    @property
    def deviance(self) -> float:
        """That of the leaves, so without the rows that stop above them."""
        return r_sum(self.table["deviance"][~self.is_inner])

    @property
    def n_classes(self) -> int:
        return self.chances.shape[1]

    @property
    def classes(self) -> np.ndarray:
        """The class of each node, from 0."""
        return self.table["value"].astype(np.int32) - 1

    @property
    def used(self) -> list[int]:
        """The predictors that split, in the order of their first use."""
        return list(dict.fromkeys(self.table["predictor"][self.is_inner].tolist()))

    def ends_of(self, vectors: Sequence[np.ndarray] | np.ndarray, starts: int | np.ndarray) -> np.ndarray:
        """The position of the node where each row stops. `starts` are positions, or a count of rows at the root."""
        from rflex.trees.classic._walk import descend

        ends = np.zeros(starts, dtype=np.int32) if isinstance(starts, int) else starts.astype(np.int32)
        descend(self.table, vectors, ends)
        return ends

    def snipped(self, tossed: np.ndarray) -> tuple[Self, np.ndarray]:
        """The tree with the marked nodes as leaves, and the position in it where each old node's rows now end."""
        remains, position = self.shape.survivors(tossed)
        table, is_leaf = self.table[remains], (tossed | ~self.is_inner)[remains]
        table["parent"][1:] = position[table["parent"][1:]]
        table["right"] = position[table["right"]]
        for field, blank in ("right", -1), ("predictor", -1), ("cut", 0), ("left_levels", 0), ("right_levels", 0):
            table[field][is_leaf] = blank
        return type(self)(table, self.chances[remains]), position
