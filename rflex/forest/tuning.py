"""`tuneRF` and `rfcv`: the choice of `mtry`, and of the number of predictors."""

import contextlib
import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from rflex.base._stream import RandomStream
from rflex.base.named_list import NamedList
from rflex.base.random import borrowed_stream
from rflex.base.rounding import r_round
from rflex.base.sampling import sample_positions
from rflex.design.build import is_formula
from rflex.design.column import Column, categorical
from rflex.design.frame import ModelFrame
from rflex.forest.fit import randomForest
from rflex.forest.importances import importance
from rflex.forest.reading import read_frame
from rflex.forest.settings import own_seed
from rflex.language.arguments import as_count, as_flag, as_number, match_choice, warn
from rflex.language.parse import parse
from rflex.language.scope import Scope


def _read_xy(x: Any, y: Any, function: str) -> tuple[ModelFrame, Column]:
    if is_formula(x) or y is None:
        raise TypeError(f"{function}() takes the predictors and the response, not a formula")
    frame = read_frame(Scope.of(sys._getframe(2)), x, y, "na.fail")
    assert frame.response is not None
    return frame, frame.response


def tuneRF(
    x: Any,
    y: Any,
    mtryStart: float | None = None,
    ntreeTry: int = 50,
    stepFactor: float = 2,
    improve: float = 0.05,
    trace: bool = True,
    plot: bool = True,
    doBest: bool = False,
    *,
    ax: Any = None,
    **options: Any,
) -> Any:
    """Search down and then up from `mtryStart` for the `mtry` with the lowest out-of-bag error.

    Returns a table of `mtry` and `OOBError`, or with `doBest` a forest.

    Parameters
    ----------
    x, y
        The predictors and the response.
    mtryStart : int, optional
        By default p/3 in regression and otherwise sqrt(p).
    ntreeTry : int
        The trees of each trial.
    stepFactor, improve : float
        Each step divides or multiplies `mtry` by the first, for as long as the error falls by the share `improve`.
    trace, plot : bool
        Whether to print and to draw the errors. As in R, each step's improvement is printed in any case.
    doBest : bool
        Fit and return a forest with the best `mtry`.
    ax : matplotlib axes, optional
    **options
        Further arguments of `randomForest`.

    Examples
    --------
    >>> iris = data("iris")
    >>> set_seed(1)
    >>> tuneRF(iris.iloc[:, :1], iris.Species, trace=False, plot=False).mtry.tolist()
    [1]
    """
    from rflex.forest.report import cat

    frame, response = _read_xy(x, y, "tuneRF")
    p = len(frame.predictors)
    usual = math.isqrt(p) if response.is_factor else p // 3
    start = usual if mtryStart is None else as_count(mtryStart, "mtryStart", minimum=1, maximum=p)
    factor, improve = as_number(stepFactor, "stepFactor", minimum=1), as_number(improve, "improve", minimum=0)
    trace, plot, doBest = as_flag(trace, "trace"), as_flag(plot, "plot"), as_flag(doBest, "doBest")
    if clashes := options.keys() & {"mtry", "ntree"}:
        raise TypeError(f"tuneRF() sets {min(clashes)} itself; use mtryStart and ntreeTry")
    trial: dict[str, Any] = {"ntree": as_count(ntreeTry, "ntreeTry", minimum=1), "keep_forest": False} | options
    errors: dict[int, float] = {}

    def measure(mtry: int, gap: str) -> float:
        curves = randomForest(x, y, mtry=max(mtry, 1), **trial)._oob.errors
        error = errors[mtry] = np.ravel(np.asarray(curves)[-1])[0]
        if trace:
            shown = f"{cat(100 * r_round(error, 4))}%" if response.is_factor else cat(error)
            print(f"mtry = {mtry} {gap}OOB error = {shown} ")
        return error

    reference = measure(start, " ")
    for direction in ("left", "right"):
        if trace:
            print(f"Searching {direction} ...")
        mtry, gain = start, math.inf
        while gain >= improve:
            before = mtry
            mtry = max(1, math.ceil(mtry / factor)) if direction == "left" else min(p, math.floor(mtry * factor))
            if mtry == before:
                break
            error = measure(mtry, "\t")
            with np.errstate(all="ignore"):
                gain = 1 - error / reference
            print(f"{cat(gain)} {cat(improve)} ")
            if gain > improve:
                reference = error

    tried = sorted(errors)
    labels = [f"{mtry}.OOB" if response.is_factor else str(mtry) for mtry in tried]
    results = pd.DataFrame({"mtry": tried, "OOBError": [errors[mtry] for mtry in tried]}, labels)
    if plot:
        from rflex.forest.plots import plot_tuning

        plot_tuning(results, ax)
    if not doBest:
        return results
    best = randomForest(x, y, mtry=max(min(tried, key=errors.__getitem__), 1), **options)
    best.call.expressions.update(formula=parse("x"), data=parse("y"), mtry=parse("res[which.min(res[, 2]), 1]"))
    return best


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


def rfcv(
    trainx: Any,
    trainy: Any,
    cv_fold: int = 5,
    scale: str = "log",
    step: float = 0.5,
    mtry: Callable[[int], float] = lambda p: max(1, math.isqrt(p)),
    recursive: bool = False,
    **options: Any,
) -> NamedList:
    """Cross-validate forests on fewer and fewer predictors, which are ranked by importance within each fold.

    Returns `n_var`, the numbers of predictors, and for each of them `error_cv` and `predicted`.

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

    Examples
    --------
    >>> iris = data("iris")
    >>> rfcv(iris.iloc[:, :4], iris.Species, ntree=20).n_var.tolist()
    [4, 2, 1]
    """
    frame, response = _read_xy(trainx, trainy, "rfcv")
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
        assert model._test is not None
        predicted[len(chosen)][held_out] = model._test.predicted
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
