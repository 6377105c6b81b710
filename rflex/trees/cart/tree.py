"""A fitted tree as plain arrays, and the operations on its shape."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rflex.trees.shape import Shape

NEITHER, LEFT, RIGHT = 0, 1, 128

# The fields of the structs in _records.pxd, which explains them. A leaf has -1 for `right` and `first_split`.
NODE = np.dtype(
    [(name, np.float64) for name in ("weight", "risk", "value", "complexity")]
    + [(name, np.int32) for name in ("number", "parent", "right", "depth", "size")]
    + [(name, np.int32) for name in ("first_split", "n_competitors", "n_surrogates")]
)
SPLIT = np.dtype(
    [(name, np.float64) for name in ("improve", "cut", "adj")]
    + [(name, np.int32) for name in ("predictor", "count", "direction", "first_level")]
)


@dataclass(frozen=True, eq=False)
class Tree:
    """Nodes in depth-first order, so that a left child follows its parent.

    `splits` holds each inner node's primary split, competitors and surrogates in turn. `tallies` has a row for each
    node: the weight of each class and then their prior mass, or the events.
    """

    nodes: np.ndarray
    tallies: np.ndarray
    splits: np.ndarray
    level_sides: np.ndarray

    @property
    def shape(self) -> Shape:
        return Shape(self.nodes["number"], self.nodes["parent"], self.nodes["right"], self.nodes["depth"])

    @property
    def is_inner(self) -> np.ndarray:
        return self.nodes["right"] >= 0

    @property
    def classes(self) -> np.ndarray:
        """In a classification tree, the class that each node predicts, from 0."""
        return self.nodes["value"].astype(np.int32) - 1

    def named(self, levels: Sequence[str]) -> list[str]:
        return [levels[k] for k in self.classes.tolist()]

    def primaries(self) -> np.ndarray:
        """The primary split of each inner node."""
        return self.splits[self.nodes["first_split"][self.is_inner]]

    def split_roles(self) -> tuple[np.ndarray, np.ndarray]:
        """The node that each split belongs to, and whether it is a surrogate."""
        nodes = self.nodes
        owner = np.repeat(np.arange(len(nodes)), self.is_inner + nodes["n_competitors"] + nodes["n_surrogates"])
        return owner, np.arange(len(owner)) - nodes["first_split"][owner] > nodes["n_competitors"][owner]

    def sides(self, split: int, n_levels: int) -> list[int]:
        """LEFT, RIGHT or NEITHER for each level of a factor."""
        _, cut, _, _, _, direction, first = self.splits[split].item()
        if direction == 0:
            return self.level_sides[first : first + n_levels].tolist()
        return [LEFT if (code < cut) == (direction < 0) else RIGHT for code in range(1, n_levels + 1)]

    def snipped(self, tossed: np.ndarray) -> tuple["Tree", np.ndarray]:
        """The tree with the marked nodes as leaves, and the position in it where each old node's rows now end."""
        remains, position = self.shape.survivors(tossed)
        splitting = self.is_inner & remains & ~tossed
        kept_splits = splitting[self.split_roles()[0]]
        nodes, inner = self.nodes[remains], splitting[remains]
        nodes["parent"][1:] = position[nodes["parent"][1:]]
        nodes["right"] = np.where(inner, position[nodes["right"]], -1)
        nodes["n_competitors"] *= inner
        nodes["n_surrogates"] *= inner
        counts = inner + nodes["n_competitors"] + nodes["n_surrogates"]
        nodes["first_split"] = np.where(inner, np.cumsum(counts) - counts, -1)
        return Tree(nodes, self.tallies[remains], self.splits[kept_splits], self.level_sides), position
