"""`loess` and `loess_control`: the arguments, and the scaling of the predictors."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from rflex.arguments import (
    as_count,
    as_flag,
    as_number,
    as_options,
    match_choice,
    public,
    require_defaults,
    suggestion,
)
from rflex.columns.labelled import in_label_order
from rflex.design.build import Rules, model_frame
from rflex.design.frame import ModelFrame
from rflex.formatting.named_list import NamedList
from rflex.hints import Data, NaAction, Options, RowArgument, Subset
from rflex.language.call import Call, fitting_function
from rflex.numerics.sums import r_sd
from rflex.smoothers.loess_model import Loess
from rflex.smoothers.loess_predict import surface_at
from rflex.smoothers.loess_state import LoessPoints, LoessRows, LoessSettings, LoessState, predictor_names
from rflex.smoothers.loess_surface import fit_surface

Marked = str | int | Iterable[str | int] | None

_RULES = Rules("loess", needs_predictors=True, takes_offset=False)
_CONTROLS = ("surface", "statistics", "trace_hat", "cell", "iterations", "iterTrace")
_ORDER = (
    "formula data weights subset na_action model span enp_target degree parametric drop_square normalize family "
    "method control ..."
)


@public
def loess_control(
    surface: str = "interpolate",
    statistics: str = "approximate",
    trace_hat: str = "exact",
    cell: float = 0.2,
    iterations: int = 4,
    iterTrace: bool = False,
) -> NamedList:
    """How `loess` computes.

    Parameters
    ----------
    surface : {"interpolate", "direct"}
        Fit at the vertices of a k-d tree and interpolate, or fit at every point, which can also extrapolate.
    statistics : {"approximate", "exact", "none"}
        How to find the residual degrees of freedom. "exact" takes time cubic in the number of rows.
    trace_hat : {"exact", "approximate"}
        How to find the trace of an interpolated smoother.
    cell : float
        A cell of the tree is cut if it holds more than `span * cell` of the rows.
    iterations : int
        The number of fits under `family="symmetric"`.
    iterTrace : bool
        Not implemented.

    Returns
    -------
    NamedList
        The options, to pass as `control=`.

    Examples
    --------
    >>> fit = loess("dist ~ speed", data("cars"), control=loess_control(surface="direct"))
    >>> predict(fit, {"speed": [30]}).round(1).tolist()
    [168.2]
    """
    require_defaults("loess_control", iterTrace=(iterTrace, False))
    return NamedList(
        surface=match_choice(surface, ("interpolate", "direct"), "surface"),
        statistics=match_choice(statistics, ("approximate", "exact", "none"), "statistics"),
        trace_hat=match_choice(trace_hat, ("exact", "approximate"), "trace_hat"),
        cell=as_number(cell, "cell", above=0),
        iterations=as_count(iterations, "iterations", minimum=1),
        iterTrace=False,
    )


@fitting_function(order=_ORDER)
def loess(
    call: Call,
    /,
    formula: str,
    data: Data | None = None,
    *,
    weights: RowArgument | None = None,
    subset: Subset | None = None,
    na_action: NaAction | None = None,
    model: bool = False,
    span: float | None = None,
    enp_target: float | None = None,
    degree: int = 2,
    parametric: Marked = False,
    drop_square: Marked = False,
    normalize: bool = True,
    family: str = "gaussian",
    method: str = "loess",
    control: Options | None = None,
    surface: str | None = None,
    statistics: str | None = None,
    trace_hat: str | None = None,
    cell: float | None = None,
    iterations: int | None = None,
    iterTrace: bool | None = None,
) -> Loess | pd.DataFrame:
    """Fit a local polynomial regression on one to four numeric predictors.

    Parameters
    ----------
    formula : str
    data : DataFrame, optional
    weights, subset, na_action : optional
    model : bool
        Keep the model frame as the component `model`.
    span : float
        The share of the rows in each neighbourhood, 0.75 by default. Above 1 it widens the radius.
    enp_target : float, optional
        Sets `span` for about this equivalent number of parameters.
    degree : {0, 1, 2}
    parametric, drop_square : names, positions from 1, or a flag for each predictor
        The predictors that are fitted globally, and those whose squares are left out.
    normalize : bool
        Divide each of several predictors by its trimmed standard deviation.
    family : {"gaussian", "symmetric"}
        "symmetric" weighs outliers down.
    method : {"loess", "model.frame"}
    control : dict, optional
        From `loess_control`, whose arguments (`surface` to `iterTrace`) may also be given here.

    Returns
    -------
    Loess or DataFrame
        The model, or under `method="model.frame"` its frame.

    References
    ----------
    Cleveland and Devlin (1988), Locally weighted regression: an approach to regression analysis by local fitting,
    Journal of the American Statistical Association 83.

    Cleveland, Grosse and Shyu (1992), Local regression models, chapter 8 of Statistical Models in S.

    Examples
    --------
    >>> fit = loess("dist ~ speed", data("cars"), span=0.5)
    >>> round(fit.enp, 2), round(fit.s, 2)
    (6.51, 14.85)
    """
    given = {name: value for name, value in call.arguments.items() if name in _CONTROLS and value is not None}
    controls = loess_control(**as_options(control, _CONTROLS, "control") | given)
    family = match_choice(family, ("gaussian", "symmetric"), "family")
    degree = as_count(degree, "degree", maximum=2)
    frame = model_frame(_RULES, call.scope, formula, data, weights=weights, subset=subset, na_action=na_action)
    if match_choice(method, ("loess", "model.frame"), "method") != "loess":
        return frame.to_pandas()

    names, y = _checked_variables(frame)
    x, w = frame.predictor_array().T, np.ones(frame.n_rows) if frame.weights is None else frame.weights
    kept_frame = frame.to_pandas() if as_flag(model, "model") else None
    settings = LoessSettings(
        span=0.75 if span is None else as_number(span, "span", above=0),
        degree=degree,
        normalize=as_flag(normalize, "normalize"),
        parametric=_marked(parametric, names, "parametric"),
        drop_square=_marked(drop_square, names, "drop_square"),
        surface=controls["surface"],
        cell=controls["cell"],
        family=family,
        trace_hat=controls["trace_hat"],
        iterations=controls["iterations"] if family == "symmetric" else 1,
    )
    if all(settings.parametric):
        raise ValueError("parametric must leave at least one predictor to be fitted locally")
    if any(settings.drop_square) and (degree < 2 or len(names) == 1):
        raise ValueError("drop_square needs degree=2 and at least two predictors")
    if enp_target is not None:
        if span is not None:
            raise ValueError("give either span or enp_target, not both")
        settings = replace(settings, span=1.2 * settings.n_local_terms() / as_number(enp_target, "enp_target", above=0))

    # Rows without weight would count in the span, the scales and the degrees of freedom, so they are only predicted.
    counted = (x, y, w) if w.all() else (x[:, w > 0].copy(), y[w > 0], w[w > 0])
    divisors = _divisors(counted[0], names) if settings.normalize else np.ones(len(names))
    found, totals, fitted = fit_surface(settings, divisors, *counted, controls["statistics"])
    per_row = LoessRows(found.points, fitted, kept_frame)
    if found.n_points < len(w):
        per_row = LoessRows(LoessPoints(x, y, w, np.ones(len(w))), surface_at(found, x, False)[0], kept_frame)
        per_row.fitted[w > 0], per_row.points.robustness[w > 0] = fitted, found.points.robustness
    return Loess(
        LoessState(call=call, spec=frame.spec, rows=frame.rows, surface=found, statistics=totals, per_row=per_row)
    )


def _checked_variables(frame: ModelFrame) -> tuple[list[str], np.ndarray]:
    response = frame.response
    if response is None or response.is_factor or response.values.ndim > 1:
        raise TypeError("the response of loess must be one numeric variable")
    frame.require_complete("loess")
    for column in frame.predictors:
        if column.is_factor:
            raise TypeError(f"the predictors of loess must be numeric, and {column.name!r} is a factor")
    if len(names := predictor_names(frame.spec)) > 4:
        raise ValueError(f"loess takes one to four predictors, and the formula has {len(names)}")
    return names, response.values


def _marked(chosen: Marked, names: list[str], argument: str) -> list[bool]:
    """A flag for each predictor, from names, positions or flags."""
    chosen = in_label_order(chosen, names, argument)
    items = [chosen] if isinstance(chosen, str | int | float | np.generic) else list(() if chosen is None else chosen)
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) not in (1, len(names)):
            raise ValueError(f"{argument} has {len(items)} flags for {len(names)} predictors")
        return [bool(item) for item in items] * (len(names) // len(items))
    for item in items:
        if isinstance(item, str) and item not in names:
            raise ValueError(f"{argument} names {item!r}, which is not a predictor{suggestion(item, names)}")
    wanted = {
        item if isinstance(item, str) else names[as_count(item, argument, minimum=1, maximum=len(names)) - 1]
        for item in items
    }
    return [name in wanted for name in names]


def _divisors(points: np.ndarray, names: list[str]) -> np.ndarray:
    """Standard deviations after a tenth is trimmed from each end."""
    if len(points) == 1:
        return np.ones(1)
    trim = math.ceil(0.1 * points.shape[1])
    divisors = [r_sd(ordered[trim:-trim]) for ordered in np.sort(points)]
    for name, divisor in zip(names, divisors):
        if not divisor > 0:
            raise ValueError(
                f"{name!r} does not vary once its tails are trimmed, so it has no scale; use normalize=False"
            )
    return np.array(divisors)
