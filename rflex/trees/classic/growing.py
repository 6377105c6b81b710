"""From arrays to nodes, for a fit and its folds."""

import numpy as np

from rflex.numerics.threads import parallel_map
from rflex.trees.classic._grow import Problem
from rflex.trees.classic.control import Growth
from rflex.trees.classic.nodes import Nodes
from rflex.trees.predictors import TreePredictors

THREADED_CELLS = 40_000
FAR_ORIGIN = 1e4  # in standard deviations


class Grower:
    """Sorts the predictors once. Rows without weight take no part in any tree."""

    def __init__(
        self,
        values: np.ndarray,
        predictors: TreePredictors,
        y: np.ndarray,
        weights: np.ndarray,
        n_classes: int,
        growth: Growth,
        n_jobs: int | None,
    ) -> None:
        self.values, self.has_weight = values, weights > 0
        self.n_jobs = 1 if n_jobs is None and values.size < THREADED_CELLS else n_jobs
        n_levels = np.array(list(map(len, predictors.levels)), dtype=np.int32)
        is_ordered = np.array([kind == "ordered" for kind in predictors.kinds], dtype=np.uint8)
        origin = 0.0 if n_classes else _origin(y[self.has_weight])
        self.problem = Problem(values, n_levels, is_ordered, y, origin, n_classes, weights, growth)
        parallel_map(self.problem.prepare, range(len(values)), self.n_jobs)

    def grow(self, among: np.ndarray | None = None) -> tuple[Nodes, np.ndarray]:
        """The tree on the marked rows, and the position where each row ends, whether it is marked or not."""
        is_used = self.has_weight if among is None else self.has_weight & among
        table, chances, ends = self.problem.grow(is_used.view(np.uint8))
        nodes = Nodes(table, chances)
        return nodes, ends if is_used.all() else nodes.ends_of(self.values, ends)


def _origin(y: np.ndarray) -> float:
    """R's scores are not centred. Where that would leave them mostly rounding, y is centred first."""
    mean = float(y.mean())
    return mean if abs(mean) > FAR_ORIGIN * y.std() else 0.0
