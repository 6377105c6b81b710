"""All the trees of a model, in flat arrays."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from rflex.numerics.aligned import aligned
from rflex.numerics.kernels import load_kernel
from rflex.numerics.threads import parallel_map, row_blocks

if TYPE_CHECKING:
    from rflex.trees.boosting._walk import Walker

_THREADED_WORK = 2**20  # rows times trees
_BLOCK_ROWS = 2048
_NODE_FIELDS = ("variable", "children", "cut", "gain", "weight", "value")


@dataclass(frozen=True, eq=False)
class Trees:
    """Tree t has the nodes from `starts[t]` on, as R lists them: a node, then its left, right and missing branches.

    `variable` is -1 in a leaf, and `children` count from the tree's root. At a factor's split, `cut` is the number s of
    the split, and the levels' directions (-1 for left, 1 for right) begin at `direction_starts[s]`. `value` includes
    the shrinkage. `n_levels` is 0 for a predictor that is split as a number.
    """

    starts: np.ndarray  # int64
    variable: np.ndarray  # int32
    children: np.ndarray  # int32, nodes by 3
    cut: np.ndarray
    gain: np.ndarray
    weight: np.ndarray
    value: np.ndarray
    directions: np.ndarray  # int8
    n_levels: np.ndarray  # int32

    @classmethod
    def of(cls, sizes: np.ndarray, nodes: Sequence[np.ndarray], directions: np.ndarray, n_levels: np.ndarray) -> Self:
        """From the node fields in order, in arrays that are then the trees' own. It numbers the factors' splits."""
        variable, children, cut, gain, weight, value = nodes
        on_factors = np.flatnonzero(np.append(n_levels, 0)[variable])
        cut[on_factors] = np.arange(len(on_factors))
        starts = np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])
        return cls(starts, variable, children, cut, gain, weight, value, directions, n_levels)

    @classmethod
    def joined(cls, parts: Sequence[tuple[np.ndarray, np.ndarray, np.ndarray]], n_levels: np.ndarray) -> Self:
        """From the booster's records, sizes and directions."""
        records, sizes, directions = zip(*parts)
        nodes = [np.concatenate([part[name] for part in records]) for name in _NODE_FIELDS]
        return cls.of(np.concatenate(sizes), nodes, np.concatenate(directions), n_levels)

    def followed_by(self, later: Trees) -> Trees:
        nodes = [np.concatenate([getattr(self, name), getattr(later, name)]) for name in _NODE_FIELDS]
        sizes = np.concatenate([np.diff(self.starts), np.diff(later.starts)])
        return Trees.of(sizes, nodes, np.concatenate([self.directions, later.directions]), self.n_levels)

    def realigned(self) -> Trees:
        """After a journey from another process, which may have laid the arrays at any address."""
        return Trees(**{name: aligned(part) for name, part in vars(self).items()})

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_walker"}

    @property
    def direction_starts(self) -> np.ndarray:
        sizes = self.n_levels[self.variable[(self.variable >= 0) & (self.variable < len(self.n_levels))]]
        return np.concatenate([[0], np.cumsum(sizes[sizes > 0], dtype=np.int64)])

    def columns(self, tree: int) -> list[np.ndarray]:
        """R's eight vectors of one tree, counted from 0."""
        nodes = slice(self.starts[tree], self.starts[tree + 1])
        fields = (self.variable, self.cut, *self.children.T, self.gain, self.weight, self.value)
        return [field[nodes].copy() for field in fields]

    def gains(self, n_trees: int) -> np.ndarray:
        """The sum for each predictor over the first trees."""
        end = self.starts[n_trees]
        return np.bincount(self.variable[:end] + 1, self.gain[:end], len(self.n_levels) + 1)[1:]

    def uses(self, variable: int) -> np.ndarray:
        """Whether each tree splits on a predictor."""
        return np.logical_or.reduceat(self.variable == variable, self.starts[:-1])

    @functools.cached_property
    def _walker(self) -> Walker:
        return load_kernel("rflex.trees.boosting._walk").Walker(self)

    def add_to(self, out: np.ndarray, numbers: np.ndarray, x: np.ndarray, among: Sequence[int] | None = None) -> None:
        """Add some trees, in order, at the rows of x. If x holds only the predictors `among`, others are averaged."""
        columns = np.arange(len(self.n_levels), dtype=np.int64)
        if among is not None:
            columns[:] = -1
            columns[list(among)] = range(len(among))
        walker, numbers = self._walker, np.ascontiguousarray(numbers, np.int64)

        def add_block(rows: slice) -> None:
            walker.add_trees(numbers, np.asfortranarray(x[rows]), columns, out[rows])

        is_large = len(x) * len(numbers) >= _THREADED_WORK
        parallel_map(add_block, row_blocks(len(x), _BLOCK_ROWS), None if is_large else 1)
