"""`tuneRF`: the choice of `mtry`."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rflex.arguments import as_count, as_flag, as_number, public
from rflex.formatting.rounding import r_round
from rflex.hints import Data, Vector
from rflex.language.parse import parse
from rflex.trees.forest.fit import randomForest
from rflex.trees.forest.model import RandomForest
from rflex.trees.forest.reading import read_xy
from rflex.trees.forest.report import cat

if TYPE_CHECKING:
    from rflex.graphics.pages import Panels


@public
def tuneRF(
    x: Data,
    y: Vector,
    mtryStart: float | None = None,
    ntreeTry: int = 50,
    stepFactor: float = 2,
    improve: float = 0.05,
    trace: bool = True,
    plot: bool = True,
    doBest: bool = False,
    *,
    ax: Panels = None,
    **options: Any,
) -> pd.DataFrame | RandomForest:
    """Search down and then up from `mtryStart` for the `mtry` with the lowest out-of-bag error.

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

    Returns
    -------
    DataFrame or RandomForest
        A table of `mtry` and `OOBError`, or with `doBest` a forest.

    Examples
    --------
    >>> iris = data("iris")
    >>> set_seed(1)
    >>> tuneRF(iris.iloc[:, :1], iris.Species, trace=False, plot=False).mtry.tolist()
    [1]
    """
    frame, response = read_xy(x, y, "tuneRF")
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
        curves = randomForest(x, y, mtry=max(mtry, 1), **trial).state.out_of_bag.errors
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
        from rflex.trees.forest.plots import plot_tuning

        plot_tuning(results, ax)
    if not doBest:
        return results
    best = randomForest(x, y, mtry=max(min(tried, key=errors.__getitem__), 1), **options)
    best.call.expressions.update(formula=parse("x"), data=parse("y"), mtry=parse("res[which.min(res[, 2]), 1]"))
    return best
