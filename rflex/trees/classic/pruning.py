"""Cost-complexity pruning, and its cross-validation."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from rflex.language.deparse import deparse
from rflex.language.expression import Expr, call_of
from rflex.numerics.threads import parallel_map
from rflex.state import present
from rflex.trees.classic.control import Growth
from rflex.trees.classic.costs import Measure
from rflex.trees.classic.nodes import Nodes
from rflex.trees.classic.state import TreeRows, TreeState

SMALL_COST = 0.01
CALL_WIDTH = 60


class Steps(NamedTuple):
    """The whole tree, and then each cut on the way to its root."""

    positions: np.ndarray
    complexities: np.ndarray
    sizes: np.ndarray
    scores: np.ndarray

    def at(self, k: np.ndarray | float) -> np.ndarray:
        """How many cuts are made at each complexity."""
        return np.sort(self.complexities[1:]).searchsorted(k, "right")

    def distinct(self) -> np.ndarray:
        return pd.unique(self.complexities)


def steps_of(nodes: Nodes, measure: Measure, own: TreeRows, new: TreeRows | None = None) -> Steps:
    """The cuts follow from the tree's `own` rows. They are scored on the `new` ones, if there are any."""
    from rflex.trees.classic._walk import weakest_links

    costs = measure.of_own_rows(nodes, own)
    # R's tolerance for equal links is partly absolute, and would merge all the steps of a response in tiny units.
    unit = 1.0 if costs[0, 0] >= SMALL_COST else abs(costs[0, 0]) / 1000
    return Steps(*weakest_links(nodes.table, costs, costs if new is None else measure.of_new_rows(nodes, new), unit))


def held_out_scores(
    fit: TreeState, measure: Measure, k: np.ndarray, folds: np.ndarray, n_jobs: int | None
) -> np.ndarray:
    """The total over the `folds`, numbered from 0, of the score of the tree that was grown without each."""
    from rflex.trees.classic.growing import Grower

    values, rows = present(fit.predictor_values), present(fit.per_row)
    grower = Grower(values, fit.predictors, rows.y, rows.weights, fit.nodes.n_classes, Growth(), n_jobs)

    def of_fold(fold: int) -> np.ndarray:
        is_kept = folds != fold
        (nodes, ends), kept = grower.grow(is_kept), rows.weights * is_kept
        steps = steps_of(nodes, measure, TreeRows(ends, rows.y, kept), TreeRows(ends, rows.y, rows.weights - kept))
        return steps.scores[steps.at(k)]

    return sum(parallel_map(of_fold, range(folds.max() + 1), grower.n_jobs), np.zeros(len(k)))


def snipped(fit: TreeState, positions: np.ndarray, own_name: Expr) -> TreeState:
    """The tree with these inner nodes as leaves."""
    tossed = np.zeros(len(fit.nodes), dtype=bool)
    tossed[positions] = True
    nodes, moved = fit.nodes.snipped(tossed)
    numbers = fit.nodes.table["number"][positions]
    edit = _snip_call(own_name, numbers[nodes.table["number"][moved[positions]] == numbers].tolist())
    rows = present(fit.per_row)
    return replace(fit, nodes=nodes, per_row=replace(rows, ends=moved[rows.ends]), edit=edit)


def _snip_call(own_name: Expr, numbers: list[int]) -> Expr:
    """R holds the nodes as one integer vector, which breaks its lines without indenting them."""
    if len(numbers) == 1:
        text = f"{numbers[0]}L"
    elif set(np.diff(numbers).tolist()) in ({1}, {-1}):
        text = f"{numbers[0]}:{numbers[-1]}"
    else:
        text, width = "c(", len(f"snip.tree(tree = {deparse(own_name)}, nodes = c(".encode())
        for count, number in enumerate(numbers, 1):
            item = f"{number}L" + ", " * (count < len(numbers))
            text, width = text + item, width + len(item)
            if width > CALL_WIDTH:
                text, width = text + "\n", 0
        text += ")"
    return call_of("snip.tree", named={"tree": own_name, "nodes": Expr("verbatim", text)})
