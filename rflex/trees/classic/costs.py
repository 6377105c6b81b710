"""What rows cost at the nodes of a tree."""

from typing import NamedTuple

import numpy as np

from rflex.trees.classic.nodes import Nodes
from rflex.trees.classic.state import TreeRows

LEAST_CHANCE = 1e-200


class Measure(NamedTuple):
    """The deviance, or else the `loss` of each true class (in rows) at each predicted one."""

    loss: np.ndarray | None = None
    eps: float = 0.001  # stands in for a probability of 0, where a new row meets one

    @property
    def name(self) -> str:
        return "deviance" if self.loss is None else "misclass"

    def of_own_rows(self, nodes: Nodes, rows: TreeRows) -> np.ndarray:
        """In two rows: the cost of those that pass through each node, and at inner nodes of those that stop there."""
        costs = self._summed(nodes, rows, 0, with_passing=self.loss is not None)
        if self.loss is None:
            costs[0] = nodes.table["deviance"]
        return costs

    def of_new_rows(self, nodes: Nodes, rows: TreeRows) -> np.ndarray:
        return self._summed(nodes, rows, self.eps, with_passing=True)

    def _summed(self, nodes: Nodes, rows: TreeRows, eps: float, with_passing: bool) -> np.ndarray:
        from rflex.trees.classic._walk import costs

        by_class = None
        if self.loss is not None:
            by_class = np.ascontiguousarray(self.loss.T[nodes.classes])
        elif nodes.n_classes:
            by_class = -2 * np.log(np.where(nodes.chances == 0, eps, nodes.chances) + LEAST_CHANCE)
        return costs(nodes.table, rows.ends, rows.y, rows.weights, by_class, with_passing)


def misclassification(n_classes: int) -> Measure:
    return Measure(1 - np.eye(n_classes))
