"""`smooth_spline`: merges ties, places the knots and chooses the smoothing parameter."""

import contextlib
import math
import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rflex.arguments import as_count, as_flag, as_number, as_options, require_defaults, warn
from rflex.columns.reading import numeric_vector
from rflex.hints import Data, Options, Vector
from rflex.language.call import Call, fitting_function
from rflex.numerics.sums import quantiles, r_mean, r_sum, run_sums
from rflex.smoothers import splines
from rflex.smoothers.points import ascending, read_points, run_starts
from rflex.smoothers.spline_model import SmoothSpline
from rflex.smoothers.spline_state import DistinctPoints, ScaledSpline, SplineRows, SplineState, SplineStatistics
from rflex.smoothers.weighting import agrees

_ORDER = "x y w df spar lambda_ cv all_knots nknots keep_data df_offset penalty control_spar tol keep_stuff"
_SEARCH = {"low": -1.5, "high": 1.5, "tol": 1e-4, "eps": 2e-8, "maxit": 500, "trace": False}


class Merged(NamedTuple):
    """The distinct x with their total weights and mean responses. `group` says where each point went."""

    x: np.ndarray
    w: np.ndarray
    y: np.ndarray
    group: np.ndarray
    within_squares: float
    tol: float
    origin: float  # what to take from y before it is squared


class Smoothness(NamedTuple):
    """The arguments that place the knots and choose the smoothing parameter."""

    df: float | None
    spar: float | None
    lambda_: float | None
    cv: bool | None
    all_knots: bool | Vector
    nknots: int | Callable[[int], int] | None
    search: dict[str, float]
    costs: dict[str, float]


class _Found(NamedTuple):
    curve: ScaledSpline
    statistics: SplineStatistics
    fitted: np.ndarray
    leverages: np.ndarray | None


@fitting_function(order=_ORDER)
def smooth_spline(
    call: Call,
    /,
    x: Data,
    y: Vector | None = None,
    w: Vector | None = None,
    df: float | None = None,
    spar: float | None = None,
    lambda_: float | None = None,
    cv: bool | float | None = False,
    all_knots: bool | Vector = False,
    nknots: int | Callable[[int], int] | None = None,
    keep_data: bool = True,
    df_offset: float = 0,
    penalty: float = 1,
    control_spar: Options | None = None,
    tol: float | None = None,
    keep_stuff: bool = False,
) -> SmoothSpline:
    """Fit a cubic smoothing spline.

    Parameters
    ----------
    x, y : array-like
        Without `y`, `x` is two columns, or a series to smooth against its positions.
    w : array-like, optional
        Weights.
    df, spar, lambda_ : float, optional
        The smoothness, as degrees of freedom, on R's scale from about 0 to 1, or as the penalty's factor. `spar` and
        `lambda_` override `df`. With none of them, cross-validation chooses.
    cv : bool or nan
        Leave-one-out in place of generalised cross-validation; nan skips the leverages.
    all_knots : bool or array-like
        A knot at every distinct x; or the knots themselves, on a scale where x runs from 0 to 1.
    nknots : int or callable, optional
        The number of knots, or a function from the number of distinct x to it.
    keep_data : bool
        Whether to keep the points, which `fitted`, `residuals` and `hatvalues` need.
    df_offset, penalty : float
        GCV charges `df_offset + penalty * df` degrees of freedom.
    control_spar : dict, optional
        The search's `low`, `high`, `tol`, `eps` and `maxit`.
    tol : float, optional
        Values of x closer than this are merged; by default a millionth of their interquartile range.
    keep_stuff : bool
        Not implemented.

    Returns
    -------
    SmoothSpline
        The curve as `x` and `y`, with its `df` and `spar`.

    References
    ----------
    Craven and Wahba (1979), Smoothing noisy data with spline functions, Numerische Mathematik 31.

    Green and Silverman (1994), Nonparametric Regression and Generalized Linear Models.

    Examples
    --------
    >>> cars = data("cars")
    >>> fit = smooth_spline(cars.speed, cars.dist)
    >>> round(fit.df, 6), predict(fit, [10, 20]).y.round(2).tolist()
    (2.635278, [21.95, 60.67])
    """
    require_defaults("smooth_spline", keep_stuff=(keep_stuff, False))
    cv = None if cv is None or (isinstance(cv, float) and math.isnan(cv)) else as_flag(cv, "cv")
    if spar is not None and lambda_ is not None:
        raise ValueError("give either spar or lambda_, not both")
    if cv is None and (df is not None or (spar is None and lambda_ is None)):
        raise ValueError("cv=nan computes no leverages, so it needs spar or lambda_, and no df")
    search = _search_options(control_spar)
    costs = {"offset": as_number(df_offset, "df_offset"), "penalty": as_number(penalty, "penalty")}
    points = read_points(x, y, w)
    weights = None if points.w is None else points.w * np.count_nonzero(points.w) / r_sum(points.w)
    merged = _merge_ties(points.x, points.y, weights, tol)
    if cv and len(merged.x) < len(points.x):
        warn("cross-validation with non-unique 'x' values seems doubtful")

    smoothness = Smoothness(df, spar, lambda_, cv, all_knots, nknots, search, costs)
    if weights is None or weights.all():
        found = _fit(merged, points.y, weights, smoothness)
    else:
        found = _fit_with_idle_points(merged, points.y, weights, smoothness)
    per_row = SplineRows(points.x, points.y, 1.0 if weights is None else weights, merged.group)
    state = SplineState(
        call=call,
        rows=points.rows,
        curve=found.curve,
        statistics=found.statistics,
        leaves_one_out=cv,
        is_weighted=w is not None,
        tolerance=merged.tol,
        distinct=DistinctPoints(merged.x, merged.w, merged.y, found.fitted, found.leverages),
        per_row=per_row if as_flag(keep_data, "keep_data") else None,
    )
    return SmoothSpline(state)


def _fit(merged: Merged, y: np.ndarray, weights: np.ndarray | None, smoothness: Smoothness) -> _Found:
    df, spar, lambda_, cv, all_knots, nknots, search, costs = smoothness
    start, width = float(merged.x[0]), float(merged.x[-1] - merged.x[0])
    u = (merged.x - start) / width
    knots = splines.knot_sequence(_knots(u, all_knots, nknots))
    spline = splines.spline_smoother(u, knots)
    spline.set_weights(merged.w)
    criterion, target = _criterion(cv, df, len(u))
    goal = {"df": target, "start": merged.within_squares, **costs}
    centred = merged.y - merged.origin

    searched = spar is None and lambda_ is None
    if searched:

        def run(**ends: float) -> bool:
            return spline.search(criterion, centred, **goal, **search | ends)

        succeeded = run()
        if succeeded and search["high"] == _SEARCH["high"] < spline.spar + 0.01:
            at_limit = spline.fit(centred)[1]
            has_moved = splines.search_beyond(spline, run, search["high"], max(target, 2), u, merged.w)
            if target:
                succeeded = spline.df < 1.1 * max(target, 2)
            elif has_moved and agrees(at_limit, spline.fit(centred)[1], centred, merged.w):
                run()
    elif spar is not None:
        succeeded = spline.set_spar(as_number(spar, "spar"))
    else:
        succeeded = spline.set_lambda(as_number(lambda_, "lambda_", minimum=0))
    if succeeded:
        coefficients, fitted = (part + merged.origin for part in spline.fit(centred))
        leverages = None if cv is None else spline.leverages()
        succeeded = np.isfinite(coefficients).all() and splines.is_accurate(spline, u, merged.w, leverages)
    if not succeeded:
        cure = "narrow control_spar's low and high, or use fewer knots" if searched else "choose a milder one"
        raise ValueError(
            f"the spline is singular at spar = {spline.last_spar:.4g}, lambda = {spline.lambda_:.4g}; {cure}; "
            "if a few x lie far from the others, drop them or transform x"
        )

    fitted_df, cv_score, score = math.nan, math.nan, 0.0
    found = spline.spar, spline.lambda_, spline.ratio if lambda_ is None else math.nan, searched, spline.iterations
    if leverages is not None:
        score = spline.criterion if searched else spline.score(criterion, centred, **goal)
        fitted_df = r_sum(leverages)
        if cv:
            own = (leverages / np.where(merged.w > 0, merged.w, 1)).take(merged.group) * (
                1 if weights is None else weights
            )
        else:
            own = (costs["offset"] + costs["penalty"] * fitted_df) / len(y)
        cv_score = _cross_validation(y - fitted.take(merged.group), own, weights)
    statistics = SplineStatistics(
        len(y), *found, fitted_df, cv_score, r_sum(merged.w * (merged.y - fitted) ** 2), score
    )
    return _Found(ScaledSpline(knots, coefficients, start, width), statistics, fitted, leverages)


def _fit_with_idle_points(merged: Merged, y: np.ndarray, weights: np.ndarray, smoothness: Smoothness) -> _Found:
    """Points without weight count for nothing. R counts them in n and in the knots, which stands if harmless."""
    used, kept = weights > 0, merged.w > 0
    if np.count_nonzero(kept) < 4:
        raise ValueError("w must be positive at four or more distinct values of x")
    group = (kept.cumsum() - 1)[merged.group[used]]
    counted = merged._replace(x=merged.x[kept], w=merged.w[kept], y=merged.y[kept], group=group)
    right = _fit(counted, y[used], weights[used], smoothness)
    with contextlib.suppress(ValueError), warnings.catch_warnings(action="ignore"):
        plain = _fit(merged, y, weights, smoothness)
        theirs, ours = ([fit.statistics.df, fit.statistics.cv_score] for fit in (plain, right))
        is_close = np.allclose(theirs, ours, 0.015, 0, equal_nan=True)
        if is_close and agrees(plain.fitted[kept], right.fitted, counted.y, counted.w):
            return plain
    leverages = None
    if right.leverages is not None:
        leverages = np.zeros(len(kept))
        leverages[kept] = right.leverages
    return right._replace(fitted=right.curve.at(merged.x), leverages=leverages)


def _search_options(control_spar: Options | None) -> dict[str, float]:
    options = _SEARCH | as_options(control_spar, _SEARCH, "control_spar")
    if options.pop("trace"):
        raise NotImplementedError("the trace of control_spar is not implemented")
    if control_spar:
        options = {name: as_number(value, f"control_spar's {name}") for name, value in options.items()}
        options["maxit"] = as_count(options["maxit"], "control_spar's maxit", maximum=2**31)
        if options["low"] >= options["high"] or min(options["tol"], options["eps"]) < 0:
            raise ValueError("control_spar needs low below high, and tol and eps that are not negative")
    return options


def _merge_ties(x: np.ndarray, y: np.ndarray, w: np.ndarray | None, tol: float | None) -> Merged:
    mean, order = r_mean(x), ascending(x)
    x, y = x.take(order), y.take(order)
    if tol is None:
        lower, upper = quantiles(x, (0.25, 0.75), is_sorted=True).tolist()
        tol = 1e-6 * (upper - lower)
        if tol == 0 and np.count_nonzero(run_starts(x)) >= 4:
            raise ValueError("the middle half of x is one value, so the default tol is 0; give a small positive tol")
    else:
        tol = as_number(tol, "tol", above=0)
    starts = run_starts(np.rint((x - mean) / tol) if tol else x)
    first = starts.nonzero()[0]
    if len(first) < 4:
        raise ValueError(f"a smoothing spline needs at least four distinct values of x, and there are {len(first)}")
    # Sums of squares about zero cancel if y is far from it.
    low, high = y.min(), y.max()
    origin = float(low) if abs(low) > 1e3 * (high - low) > 0 else 0.0
    y -= origin
    group = np.empty(len(x), dtype=np.int32)
    if w is None and len(first) == len(x):  # nothing to merge
        group[order] = first
        return Merged(x, np.ones(len(x)), y + origin, group, 0.0, tol, origin)
    group[order] = starts.cumsum(dtype=np.int32) - 1
    w = np.ones(len(x)) if w is None else w.take(order)
    # In extended precision as in R, since a flat criterion lets the last bit steer the search.
    weights, totals, squares = (run_sums(values, first) for values in (w, w * y, w * (y * y)))
    means = totals / np.where(weights > 0, weights, 1)
    within_squares = r_sum(squares - weights * (means * means))
    return Merged(x.take(first), weights, means + origin, group, within_squares, tol, origin)


def _knots(u: np.ndarray, all_knots: bool | Vector, nknots: int | Callable[[int], int] | None) -> np.ndarray:
    is_flag = isinstance(all_knots, int | np.bool_)
    if not is_flag or as_flag(all_knots, "all_knots"):
        if nknots is not None:
            warn("all_knots is given, so nknots is disregarded")
        knots = u if is_flag else numeric_vector(all_knots, "all_knots")
        if not is_flag and not (
            len(knots) >= 4 and (np.diff(knots) > 0).all() and -math.inf < knots[0] <= 0 and 1 <= knots[-1] < math.inf
        ):
            raise ValueError("numeric all_knots must be four or more increasing values that cover [0, 1]")
        return knots
    wanted = splines.default_knot_count if nknots is None else nknots
    count = as_count(wanted(len(u)) if callable(wanted) else wanted, "nknots", minimum=4)
    if count > len(u):
        raise ValueError(f"nknots is {count}, but x has only {len(u)} distinct values")
    positions = (1 + np.arange(count) * ((len(u) - 1) / (count - 1))).astype(np.intp) - 1
    positions[-1] = len(u) - 1
    return u.take(positions)


def _criterion(cv: bool | None, df: float | None, n_distinct: int) -> tuple[int, float]:
    kernel = splines.kernel()
    if df is not None:
        if 1 < (target := as_number(df, "df")) <= n_distinct:
            return kernel.Criterion.MATCH_DF, target
        warn(f"not using invalid df; it must be above 1 and at most {n_distinct}, the number of distinct x")
    return kernel.Criterion.LEAVE_ONE_OUT if cv else kernel.Criterion.GCV, 0.0


def _cross_validation(errors: np.ndarray, leverages: np.ndarray | float, w: np.ndarray | None) -> float:
    """The criterion on the points before merging."""
    with np.errstate(all="ignore"):
        squares = np.square(errors / (1 - leverages))
    return float(squares.sum() / len(errors) if w is None else (w * squares).sum(where=w > 0) / w.sum())
