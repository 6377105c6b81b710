"""R's text for a boosted model, its trace, and the table of one tree."""

import math

import numpy as np
import pandas as pd

from rflex.arguments import as_count, public
from rflex.model import Model
from rflex.trees.boosting.state import GbmState, first_minimum, gbm_state

_TREE_COLUMNS = (
    "SplitVar", "SplitCodePred", "LeftNode", "RightNode", "MissingNode", "ErrorReduction", "Weight", "Prediction",
)  # fmt: skip


def fit_text(state: GbmState) -> str:
    lines = [] if state.spec.is_xy and state.first_call is None else state.call.lines()
    lines.append(f"A gradient boosted model with {state.distribution.title} loss function.")
    lines.append(f"{state.n_iterations} iterations were performed.")
    if state.cv_error is not None:
        lines.append(f"The best cross-validation iteration was {first_minimum(state.cv_error)}.")
    if state.has_validation_rows:
        lines.append(f"The best test-set iteration was {first_minimum(state.valid_error)}.")
    gains = state.trees.gains(state.best_iteration * state.n_classes)
    lines.append(f"There were {len(gains)} predictors of which {np.count_nonzero(gains)} had non-zero influence.")
    return "\n".join(lines)


class Trace:
    """The lines of `verbose` for `count` iterations that follow `n_earlier`."""

    def __init__(self, n_earlier: int, count: int, shrinkage: float) -> None:
        self._n_earlier, self._count, self._shrinkage, self._done = n_earlier, count, shrinkage, 0

    def text(self, scores: np.ndarray) -> str:
        """For the next batch of iterations."""
        lines = [] if self._done else ["Iter   TrainDeviance   ValidDeviance   StepSize   Improve"]
        for train, valid, improvement in scores.T.tolist():
            self._done += 1
            number = self._n_earlier + self._done
            if self._done <= 10 or self._done == self._count or number % 20 == 0:
                cells = zip((train, valid, self._shrinkage, improvement), (13, 15, 10, 9))
                texts = (("-nan" if math.isnan(value) else f"{value:.4f}").rjust(width) for value, width in cells)
                lines.append(f"{number:6d} {' '.join(texts)}")
        return "".join(f"{line}\n" for line in lines) + "\n" * (self._done == self._count)


@public
def pretty_gbm_tree(object: Model[GbmState], i_tree: int = 1) -> pd.DataFrame:
    """One tree as a table. Its rows, its predictors and its places in `c_splits` count from 0, as in R.

    Parameters
    ----------
    object : Gbm
    i_tree : int
        The tree, from 1. A multinomial model has one for each class in each iteration.

    Returns
    -------
    DataFrame
        A row for each node. `SplitVar` is -1 in a leaf, and a value below `SplitCodePred` goes left.

    Examples
    --------
    >>> set_seed(1)
    >>> float(pretty_gbm_tree(gbm("upo3 ~ .", data("ozone"), distribution="gaussian")).SplitCodePred[0])
    67.5
    """
    trees = gbm_state(object, "pretty_gbm_tree").trees
    columns = trees.columns(as_count(i_tree, "i_tree", minimum=1, maximum=len(trees)) - 1)
    return pd.DataFrame(dict(zip(_TREE_COLUMNS, columns)), copy=False)
