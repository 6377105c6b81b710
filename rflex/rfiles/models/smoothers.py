"""`loess` and `smooth.spline`."""

import math
from dataclasses import replace

import numpy as np

from rflex.language.scope import Scope
from rflex.rfiles.calls import read_call
from rflex.rfiles.formulas import matrix_spec, read_spec
from rflex.rfiles.frames import STRIPPED, checked_rows, read_rows, require_agreement, rows_like
from rflex.rfiles.objects import RObject, require
from rflex.smoothers.loess_model import Loess
from rflex.smoothers.loess_predict import surface_at
from rflex.smoothers.loess_state import (
    LoessPoints,
    LoessRows,
    LoessSettings,
    LoessState,
    LoessStatistics,
    LoessSurface,
    predictor_names,
)
from rflex.smoothers.loess_surface import fit_surface
from rflex.smoothers.spline_model import SmoothSpline
from rflex.smoothers.spline_state import DistinctPoints, ScaledSpline, SplineRows, SplineState, SplineStatistics
from rflex.state import Absent


def read_loess(model: RObject, caller: Scope) -> Loess:
    spec = read_spec(model["terms"], {}, caller, model.get("xnames").strings())
    width, n = len(predictor_names(spec)), len(model["y"])
    settings, divisors = _settings(model["pars"], width), model["divisor"].numbers(-1) * np.ones(width)
    x = np.ascontiguousarray(model["x"].numbers(n, width).T)
    y, weights, robustness, fitted = (model[name].numbers(n) for name in ("y", "weights", "robust", "fitted"))
    require(n > 1 and all(np.isfinite(part).all() for part in (x / divisors[:, None], y, weights * robustness)), "rows")
    require(min(weights.min(), robustness.min(), divisors.min()) >= 0, "weights")
    points = LoessPoints(x, y, weights, robustness)
    surface = LoessSurface(settings, points, divisors, None, None)
    if settings.surface == "interpolate":
        # R does not store the vertices. One fit with its last weights gives them, and the values there.
        last = fit_surface(replace(settings, iterations=1), divisors, x, y, weights * robustness, "none")[0]
        surface = replace(last, settings=settings, points=points)
    require_agreement(surface_at(surface, x[:, checked_rows(n)].copy(), False)[0], fitted[checked_rows(n)])
    statistics = (model[name].number() for name in ("trace.hat", "one.delta", "two.delta", "enp", "s"))
    state = LoessState(
        call=read_call(model, "loess", spec),
        spec=spec,
        rows=rows_like(model, model["x"]),
        surface=surface,
        statistics=LoessStatistics(*statistics),
        per_row=LoessRows(points, fitted, None),
    )
    return Loess(state)


def _settings(saved: RObject, width: int) -> LoessSettings:
    settings = LoessSettings(
        span=saved["span"].number(),
        degree=saved["degree"].integer(),
        normalize=saved["normalize"].flag(),
        parametric=(saved["parametric"].integers(width) == 1).tolist(),
        drop_square=(saved["drop.square"].integers(width) == 1).tolist(),
        surface=saved["surface"].string(),
        cell=saved["cell"].number(),
        family=saved["family"].string(),
        trace_hat=saved["trace.hat"].string() if saved.has("trace.hat") else "exact",
        iterations=saved["iterations"].integer(),
    )
    require(0 < settings.span < math.inf and 0 < settings.cell < math.inf and 0 <= settings.degree <= 2, "settings")
    require(1 <= width <= 4 and not all(settings.parametric), "settings")
    require(settings.degree == 2 or not any(settings.drop_square), "settings")
    return settings


def read_spline(model: RObject, caller: Scope) -> SmoothSpline:
    saved = model["fit"]
    coefficients = saved["coef"].numbers(-1)
    knots = saved["knot"].numbers(len(coefficients) + 4)
    require(len(coefficients) >= 4 and np.isfinite(knots).all() and (np.diff(knots) >= 0).all(), "knots")
    require(knots[3] < knots[4] and knots[-5] < knots[-4], "knots")
    curve = ScaledSpline(knots, coefficients, saved["min"].number(), saved["range"].number())
    require(math.isfinite(curve.start) and 0 < curve.width < math.inf, "limits")
    distinct: DistinctPoints | Absent = STRIPPED
    per_row = None
    if model.has("x", "w", "yin", "y"):
        x, weights, means, fitted = (model[name].numbers(len(model["x"])) for name in ("x", "w", "yin", "y"))
        require(np.isfinite(x).all(), "points")
        require_agreement(curve.at(x[checked_rows(len(x))]), fitted[checked_rows(len(x))])
        leverages = model["lev"].numbers(len(x)) if len(model.get("lev")) == len(x) else None
        distinct = DistinctPoints(x, weights, means, fitted, leverages)
        per_row = _spline_rows(model["data"], x) if model.has("data") else None
    n = len(per_row.x) if per_row else (model["n"].integer() if model.has("n") else len(model.get("x")))
    search, cv = model.get("iparms"), model["cv"].number() if model.has("cv") else model["call"].get("cv").flag()
    steps = dict(zip(search.names, search.integers(-1).tolist())) if search else {}
    stored = model.number_or_nan
    statistics = SplineStatistics(
        n, stored("spar"), stored("lambda"), stored("ratio"), steps.get("ispar", 1) != 1, steps.get("iter", 0),
        stored("df"), stored("cv.crit"), stored("pen.crit"), stored("crit"),
    )  # fmt: skip
    state = SplineState(
        call=read_call(model, "smooth_spline", matrix_spec(["x"])),
        rows=read_rows(model, n),
        curve=curve,
        statistics=statistics,
        leaves_one_out=None if math.isnan(cv) else bool(cv),
        is_weighted=model.has("no.weights") and not model["no.weights"].flag(),
        tolerance=stored("tol"),
        distinct=distinct,
        per_row=per_row,
    )
    return SmoothSpline(state)


def _spline_rows(saved: RObject, distinct: np.ndarray) -> SplineRows:
    x, weights = saved["x"].numbers(-1), saved["w"]
    nearest = np.searchsorted((distinct[1:] + distinct[:-1]) / 2, x)
    y = saved["y"].numbers(len(x))
    return SplineRows(x, y, weights.number() if len(weights) == 1 else weights.numbers(len(x)), nearest)
