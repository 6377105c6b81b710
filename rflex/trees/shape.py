"""The shape of a binary tree in print order, and the walks over it."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from rflex.arguments import as_count, warn
from rflex.hints import Numbers


class Shape(NamedTuple):
    """Nodes stand in depth-first order, so that a left child follows its parent.

    The root has the number 1, and the children of node k have 2k and 2k + 1. `parents` and `rights` are positions, with
    -1 for the root's parent and a leaf's right child.
    """

    numbers: np.ndarray
    parents: np.ndarray
    rights: np.ndarray
    depths: np.ndarray

    @classmethod
    def of_numbers(cls, numbers: np.ndarray) -> Self:
        """The shape that the row names of one of R's frames describe."""
        listed = numbers.tolist()
        position = {number: i for i, number in enumerate(listed)}
        parents, rights = [position.get(k // 2, -1) for k in listed], [position.get(2 * k + 1, -1) for k in listed]
        return cls(numbers, np.array(parents), np.array(rights), np.array([k.bit_length() - 1 for k in listed]))

    @property
    def is_inner(self) -> np.ndarray:
        return self.rights >= 0

    @property
    def indents(self) -> list[int]:
        """The depths as R prints them: from 2^24 on, a number just below a power of 2 stands one level too deep."""
        return (np.log2(self.numbers) + 1e-7).astype(int).tolist()

    def positions_of(self, numbers: Numbers, name: str) -> list[int]:
        """Where the nodes with these numbers stand. Unknown ones are left out, with a warning."""
        wanted = [as_count(number, name, minimum=None) for number in np.ravel(numbers).tolist()]
        position = {number: i for i, number in enumerate(self.numbers.tolist())}
        if unknown := [str(number) for number in wanted if number not in position]:
            warn(f"this tree has no node {', '.join(unknown)}")
        return [position[number] for number in wanted if number in position]

    def path_to(self, position: int) -> list[int]:
        """The positions of the nodes from the root down to this one."""
        path = [position]
        while path[-1]:
            path.append(int(self.parents[path[-1]]))
        return path[::-1]

    def falls(self, risks: np.ndarray) -> np.ndarray:
        """For each node, how much its parent's split lowered the risk."""
        parents = self.parents[1:]
        return np.append(0, risks[parents] - risks[parents + 1] - risks[self.rights[parents]])

    def survivors(self, tossed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Once the marked nodes are leaves: which remain, and the new position of each or of the leaf above it."""
        gone = np.zeros(len(tossed), dtype=bool)
        for depth in range(1, self.depths.max() + 1):
            level = np.flatnonzero(self.depths == depth)
            gone[level] = (gone | tossed)[self.parents[level]]
        # In depth-first order, the last surviving node before a lost one is the leaf that replaces it.
        return ~gone, (np.cumsum(~gone) - 1).astype(np.int32)

    def entering_labels(self, branches: Mapping[int, tuple[str, str]]) -> list[str]:
        """The label that leads into each node, from those of each inner position's left and right branch."""
        texts, rights = ["root"] * len(self.numbers), self.rights.tolist()
        for position, (left, right) in branches.items():
            texts[position + 1], texts[rights[position]] = left, right
        return texts
