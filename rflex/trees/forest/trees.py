"""A forest's trees as plain arrays, and the predictors as the trees see them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rflex.columns.column import Column
from rflex.design.frame import FrameSpec
from rflex.numerics.threads import row_blocks

# `_nodes.pxd` describes the fields. For a factor, `split` holds the bits of the levels that go left.
NODE = np.dtype([("split", np.float64), ("left", np.int32), ("variable", np.int32)])
MAX_LEVELS = 53
BLOCK_ROWS = 8192


@dataclass(frozen=True, eq=False)
class Trees:
    """Tree k has the nodes from `starts[k]` to `starts[k + 1]`, numbered breadth first from 0 within the tree."""

    nodes: np.ndarray
    values: np.ndarray  # a node's mean, or a leaf's class from 0
    starts: np.ndarray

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
        return Trees(self.nodes[start:stop], self.values[start:stop], np.array([0, stop - start]))

    @classmethod
    def joined(cls, parts: Sequence["Trees"]) -> "Trees":
        # As bytes, since numpy copies records field by field.
        nodes = np.concatenate([part.nodes.view(np.uint8) for part in parts]).view(NODE)
        starts = np.concatenate([[0], *(part.sizes for part in parts)]).cumsum(dtype=np.int64)
        return cls(nodes, np.concatenate([part.values for part in parts]), starts)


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

    @property
    def is_factor(self) -> np.ndarray:
        return self.n_levels > 1

    @classmethod
    def of(cls, spec: FrameSpec) -> "SplitColumns":
        names, n_levels = [], []
        for variable in spec.predictors:
            kind = spec.types[variable.expr]
            count = len(kind.levels) if kind.kind == "factor" and not kind.ordered else 1
            if count > MAX_LEVELS:
                raise ValueError(
                    f"{variable.name!r} has {count} levels, and randomForest cannot handle categorical predictors with "
                    f"more than {MAX_LEVELS} categories; drop unused levels, merge some, or make the factor ordered"
                )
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
        elif column.type.ordered or len(column.levels) == 1:
            vectors.append(values + 1.0)
        else:
            vectors.append(level_cells(values))
    return np.ascontiguousarray(np.array(vectors).T)


def encode(columns: Sequence[Column], n_columns: int) -> np.ndarray:
    cells = np.empty((len(columns[0]), n_columns))
    for block in row_blocks(len(cells), BLOCK_ROWS):
        cells[block] = encode_block(columns, block)
    return cells
