"""`rfcv`: the cross-validated error of forests on fewer and fewer predictors."""

import contextlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from rflex.arguments import as_count, as_flag, as_number, match_choice, public, warn
from rflex.base._stream import RandomStream
from rflex.base.random import borrowed_stream
from rflex.base.sampling import sample_positions
from rflex.columns.column import Column, categorical
from rflex.formatting.named_list import NamedList
from rflex.hints import Data, Vector
from rflex.state import present
from rflex.trees.forest.fit import randomForest
from rflex.trees.forest.importances import importance
from rflex.trees.forest.reading import read_xy
from rflex.trees.forest.settings import own_seed


def _subset_sizes(p: int, scale: str, step: float) -> list[int]:
    if scale == "log":
        if not 0 < step < 1:
            raise ValueError(f"with scale='log', step must lie between 0 and 1; got {step:g}")
        count = math.floor(math.log(p) / math.log(1 / step))
        return list(dict.fromkeys([p, *(round(p * step**j) for j in range(count)), 1]))
    if step >= 0 or not step.is_integer():
        raise ValueError(f"with a linear scale, step must be a negative whole number; got {step:g}")
    return list(range(p, 0, int(step)))


def _draw_folds(response: Column, n_folds: int, stream: RandomStream) -> np.ndarray:
    """Folds that balance the classes, or five interleaved groups of the sorted response."""
    groups = response.values if response.is_factor else np.argsort(np.argsort(response.values, kind="stable")) % 5
    folds = np.empty(len(groups), np.int64)
    for group in np.unique(groups):
        rows = np.flatnonzero(groups == group)
        folds[rows] = sample_positions(stream, len(rows)) % n_folds
    return folds


@public
def rfcv(
    trainx: Data,
    trainy: Vector,
    cv_fold: int = 5,
    scale: str = "log",
    step: float = 0.5,
    mtry: Callable[[int], float] = lambda p: max(1, math.isqrt(p)),
    recursive: bool = False,
    **options: Any,
) -> NamedList:
    """Cross-validate forests on fewer and fewer predictors, which are ranked by importance within each fold.

    Parameters
    ----------
    trainx, trainy
        The predictors and the response.
    cv_fold : int
    scale, step
        With "log", each step keeps the share `step` of the predictors. With "linear", `step` is negative.
    mtry : function
        From the number of predictors to `mtry`.
    recursive : bool
        Rank the predictors again at each step. As in R, this picks the wrong columns; it warns.
    **options
        Further arguments of `randomForest`. With `random_state`, the folds come from it too.

    Returns
    -------
    NamedList
        `n_var`, the numbers of predictors, and for each of them `error_cv` and `predicted`.

    References
    ----------
    Svetnik, Liaw, Tong and Wang (2004), Application of Breiman's random forest to modeling structure-activity
    relationships of pharmaceutical molecules, Multiple Classifier Systems, Lecture Notes in Computer Science 3077.

    Examples
    --------
    >>> iris = data("iris")
    >>> rfcv(iris.iloc[:, :4], iris.Species, ntree=20).n_var.tolist()
    [4, 2, 1]
    """
    frame, response = read_xy(trainx, trainy, "rfcv")
    columns, n_rows = frame.predictors, frame.n_rows
    n_folds = as_count(cv_fold, "cv_fold", minimum=2, maximum=n_rows)
    sizes = _subset_sizes(len(columns), match_choice(scale, ("log", "linear"), "scale"), as_number(step, "step"))
    if not callable(mtry):
        raise TypeError(f"mtry must be a function of the number of predictors, such as lambda p: p // 3; got {mtry!r}")
    if recursive := as_flag(recursive, "recursive"):
        warn("as in R, recursive=True takes positions in the reduced data for columns of the full data, and so errs")
    predicted = {size: np.empty_like(response.values) for size in sizes}

    def fit(chosen: np.ndarray, held_out: np.ndarray, ranks: bool) -> np.ndarray:
        """Predict the fold from the chosen columns, and return their positions in order of importance."""
        x, xtest = (
            {columns[j].name: columns[j].take(rows).to_pandas() for j in chosen} for rows in (~held_out, held_out)
        )
        y = response.take(~held_out).to_pandas()
        model = randomForest(x, y, xtest=xtest, mtry=mtry(len(chosen)), importance=ranks, **options)
        assert model.state.test is not None
        predicted[len(chosen)][held_out] = present(model.state.test.per_row).predicted
        return np.argsort(-importance(model, type=1).to_numpy()[:, 0], kind="stable") if ranks else chosen

    state = options.get("random_state")
    with borrowed_stream() if state is None else contextlib.nullcontext(RandomStream(own_seed(state))) as stream:
        folds = _draw_folds(response, n_folds, stream)
        for fold in np.unique(folds):
            ranking = fit(np.arange(len(columns)), folds == fold, True)
            for size in sizes[1:]:
                ranking = fit(ranking[:size], folds == fold, recursive)

    truth = response.values
    errors = [np.mean(own != truth if response.is_factor else (own - truth) ** 2) for own in predicted.values()]
    labelled = {
        str(size): frame.rows.label(categorical(own, response.type) if response.is_factor else own)
        for size, own in predicted.items()
    }
    return NamedList({"n.var": np.array(sizes), "error.cv": pd.Series(errors, sizes), "predicted": NamedList(labelled)})
