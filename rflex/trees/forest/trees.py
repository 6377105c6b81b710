"""A forest's trees as plain arrays, and the predictors as the trees see them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rflex.columns.column import Column
from rflex.design.frame import FrameSpec
from rflex.numerics.threads import row_blocks

# `_nodes.pxd` describes the fields. For a factor, `split` holds the bits of the levels that go left.
NODE = np.dtype([("split", np.float64), ("left", np.int32), ("variable", np.int32)])
MAX_LEVELS = 53  # of a factor that is split by subsets; one with more is split by its levels' scores
BLOCK_ROWS = 8192


@dataclass(frozen=True, eq=False)
class Trees:
    """Tree k has the nodes from `starts[k]` to `starts[k + 1]`, numbered breadth first from 0 within the tree."""

    nodes: np.ndarray
    values: np.ndarray  # a node's mean, or a leaf's class from 0
    starts: np.ndarray
    level_scores: np.ndarray | None = None  # trees by the levels of all scored factors

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def sizes(self) -> np.ndarray:
        return self.starts[1:] - self.starts[:-1]

    def tree_of_node(self) -> np.ndarray:
        return np.repeat(np.arange(len(self)), self.sizes)

    def is_inner(self) -> np.ndarray:
        return self.nodes["split"].view(np.int64) != -1

    def one(self, k: int) -> "Trees":
        start, stop = self.starts[k : k + 2]
        scores = None if self.level_scores is None else self.level_scores[k : k + 1]
        return Trees(self.nodes[start:stop], self.values[start:stop], np.array([0, stop - start]), scores)

    @classmethod
    def joined(cls, parts: Sequence["Trees"]) -> "Trees":
        if len(parts) == 1:
            return parts[0]
        # As bytes, since numpy copies records field by field.
        nodes = np.concatenate([part.nodes.view(np.uint8) for part in parts]).view(NODE)
        starts = np.concatenate([[0], *(part.sizes for part in parts)]).cumsum(dtype=np.int64)
        scores = [part.level_scores for part in parts if part.level_scores is not None]
        return cls(
            nodes, np.concatenate([part.values for part in parts]), starts, np.vstack(scores) if scores else None
        )


class Batch(NamedTuple):
    """Some consecutive trees, with what was measured on them."""

    trees: Trees
    predictions: np.ndarray  # tree by row, as `_tally` takes them
    gains: np.ndarray  # by variable
    effects: np.ndarray  # of permuting: tree by variable by class, and last over all classes
    local_effects: np.ndarray | None  # variable by row
    inbag: np.ndarray  # tree by row


@dataclass(frozen=True, eq=False)
class SplitColumns:
    """The columns that trees split. A matrix gives several; only an unordered factor has more than one level."""

    names: tuple[str, ...]
    n_levels: np.ndarray

    @cached_property
    def is_factor(self) -> np.ndarray:
        """Whether a column is split by subsets of its levels."""
        return (self.n_levels > 1) & ~self.is_scored

    @cached_property
    def is_scored(self) -> np.ndarray:
        return self.n_levels > MAX_LEVELS

    @property
    def level_starts(self) -> np.ndarray:
        """Where each column's levels begin among a tree's scores, and last how many scores there are."""
        return np.concatenate([[0], self.n_levels * self.is_scored]).cumsum(dtype=np.int64)

    @classmethod
    def of(cls, spec: FrameSpec) -> "SplitColumns":
        names, n_levels = [], []
        for variable in spec.predictors:
            kind = spec.types[variable.expr]
            count = len(kind.levels) if kind.kind == "factor" and not kind.ordered else 1
            own = kind.column_names(variable.name)
            names += own
            n_levels += [count] * len(own)
        return cls(tuple(names), np.array(n_levels, dtype=np.int32))


def level_cells(codes: np.ndarray) -> np.ndarray:
    """A factor's codes as cells: each holds the one bit of its level."""
    return np.left_shift(1, codes, dtype=np.int64).view(np.float64)


def encode_block(columns: Sequence[Column], rows: slice) -> np.ndarray:
    """Some complete rows as the kernels read them, one after another."""
    vectors = []
    for column in columns:
        values = column.values[rows]
        if not column.is_factor:
            vectors += [values] if values.ndim == 1 else list(values.T)
        elif column.type.ordered or not 1 < len(column.levels) <= MAX_LEVELS:
            vectors.append(values + 1.0)
        else:
            vectors.append(level_cells(values))
    return np.ascontiguousarray(np.array(vectors).T)


def encode(columns: Sequence[Column], n_columns: int) -> np.ndarray:
    cells = np.empty((len(columns[0]), n_columns))
    for block in row_blocks(len(cells), BLOCK_ROWS):
        cells[block] = encode_block(columns, block)
    return cells
