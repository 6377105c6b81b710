"""`lm` and `glm`."""

from dataclasses import replace

import numpy as np

from rflex.columns.column import Column
from rflex.columns.rows import Rows
from rflex.design.frame import FrameSpec, ModelFrame
from rflex.design.matrix import Coding
from rflex.families.family import Family
from rflex.language.scope import Scope
from rflex.linear.control import Control
from rflex.linear.glm_model import Glm
from rflex.linear.least_squares import Solution, linear_predictor
from rflex.linear.lm_model import Lm, MultipleLm
from rflex.linear.state import GlmRows, GlmState, LmState, MultipleLmState, RegressionRows, RegressionState, Totals
from rflex.numerics.sums import quantiles
from rflex.rfiles.calls import read_call
from rflex.rfiles.families import read_family
from rflex.rfiles.formulas import formula_spec, read_coding
from rflex.rfiles.frames import STRIPPED, checked_rows, not_saved, read_frame, read_rows, require_agreement, rows_like
from rflex.rfiles.objects import RObject, require
from rflex.state import Absent

_NO_FRAME = not_saved("the model frame", "in R, fit with model = TRUE and save the whole model")


def read_lm(model: RObject, caller: Scope) -> Lm:
    return Lm(_least_squares_fits(model, caller)[0])


def read_mlm(model: RObject, caller: Scope) -> MultipleLm:
    fits = _least_squares_fits(model, caller)
    names, first = model["coefficients"].labels(1).strings() or [""] * len(fits), fits[0]
    return MultipleLm(
        MultipleLmState(call=first.call, spec=first.spec, rows=first.rows, fits=fits, response_names=names)
    )


def _design(model: RObject, caller: Scope) -> tuple[FrameSpec, Coding, Rows, ModelFrame | None]:
    names = model["coefficients"].labels(0).strings()
    spec = formula_spec(model, caller, names)
    coding = read_coding(spec, model.get("contrasts"), names)
    rows = rows_like(model, residuals) if (residuals := model.get("residuals")) else read_rows(model, _n_used(model))
    frame = read_frame(model["model"], spec, rows) if model.has("model", "residuals") else None
    return spec, coding, rows, frame


def _n_used(model: RObject) -> int:
    return model["df.residual"].integer() + model["rank"].integer() if model.has("df.residual", "rank") else 0


def _least_squares_fits(model: RObject, caller: Scope) -> list[LmState]:
    spec, coding, rows, whole = _design(model, caller)
    call, n_rows, saved = read_call(model, "lm", spec), rows.n_kept, model["coefficients"]
    count = saved.shape[1] if len(saved.shape) > 1 else 1
    coefficients = saved.numbers(len(coding.names), count)
    residuals = model["residuals"].numbers(n_rows, count) if model.has("residuals") else None
    weights = model["weights"].numbers(n_rows) if model.has("weights") else None
    effects = model["effects"].numbers(-1, count) if model.has("effects") else None
    fits = []
    for k in range(count):
        per_row: RegressionRows | Absent = _NO_FRAME
        totals = None
        if whole and whole.response and residuals is not None:
            y = whole.response.values.reshape(n_rows, count)[:, k].copy()
            frame = whole if count == 1 else replace(whole, response=Column(y, name=whole.response.name))
            per_row = RegressionRows(frame=frame, eta=y - residuals[:, k])
        else:
            totals = _totals(model, None if residuals is None else residuals[:, k], weights, describes=True)
        solution = read_solution(model, coefficients[:, k].copy(), None if effects is None else effects[:, k])
        fit = LmState(call=call, spec=spec, rows=rows, coding=coding, solution=solution, per_row=per_row, totals=totals)
        _check(fit)
        fits.append(fit)
    return fits


def read_solution(model: RObject, coefficients: np.ndarray, effects: np.ndarray | None) -> Solution:
    kept, width = np.flatnonzero(~np.isnan(coefficients)), len(coefficients)
    if not model.get("qr").has("qr", "pivot"):
        return Solution(coefficients, kept, np.zeros((1, 1)), STRIPPED if width else None)
    packed, order, rank = model["qr"]["qr"], model["qr"]["pivot"].integers(width) - 1, len(kept)
    require(np.array_equal(np.sort(order), np.arange(width)) and np.array_equal(order[:rank], kept), "pivots")
    require(packed.shape[1:] == (width,) and packed.shape[0] >= rank, "factors")
    triangle = np.zeros((width + 1, width + 1))
    triangle[:rank, order] = np.triu(packed.stored().reshape(packed.shape, order="F")[:rank])
    triangle[:rank, -1] = triangle[:rank, kept] @ coefficients[kept] if effects is None else effects[:rank]
    return Solution(coefficients, kept, triangle)


def _totals(model: RObject, residuals: np.ndarray | None, weights: np.ndarray | None, describes: bool) -> Totals:
    """`describes` says that a summary shows these `residuals`."""
    scaled = residuals if residuals is None or weights is None else residuals * np.sqrt(weights)
    used = slice(None) if weights is None else weights > 0
    return Totals(
        n_used=_n_used(model),
        pearson_squares=STRIPPED if scaled is None else float(scaled[used] @ scaled[used]),
        column_means=_NO_FRAME,
        residual_quartiles=quantiles(scaled) if describes and scaled is not None else None,
        log_weights=float(np.log(weights[used]).sum()) if describes and weights is not None else 0.0,
        has_weights=describes and weights is not None,
        weights_vary=describes and weights is not None and bool(np.ptp(weights)),
    )


def _check(fit: RegressionState) -> None:
    if not isinstance(fit.per_row, Absent):
        frame, coefficients = fit.frame.take(rows := checked_rows(fit.frame.n_rows)), fit.solution.coefficients
        x = fit.coding.matrix(frame)
        size = float((np.abs(x) @ np.abs(np.nan_to_num(coefficients))).max() + np.abs(fit.response[rows]).max())
        require_agreement(linear_predictor(x, coefficients, frame.offset), fit.eta[rows], size)


def read_glm(model: RObject, caller: Scope) -> Glm:
    spec, coding, rows, frame = _design(model, caller)
    family, n_rows = read_family(model["family"], in_glm=True), rows.n_kept
    if model.has("linear.predictors", "fitted.values"):
        eta, mu = (model[name].numbers(n_rows)[checked_rows(n_rows)] for name in ("linear.predictors", "fitted.values"))
        require_agreement(family.linkinv(eta), mu)
    per_row = _glm_rows(model, frame, family) if frame else _NO_FRAME
    totals = None
    if isinstance(per_row, Absent):
        names = ("residuals", "weights")
        residuals, weights = (model[name].numbers(n_rows) if model.has(*names) else None for name in names)
        totals = _totals(model, residuals, weights, describes=False)
    settings, control = model.get("control"), Control()
    if settings.has("epsilon", "maxit"):
        control = Control(settings["epsilon"].number(), settings["maxit"].integer())
    deviance, null_deviance, aic = map(model.number_or_nan, ("deviance", "null.deviance", "aic"))
    effects = model["effects"].numbers(-1) if model.has("effects") else None
    state = GlmState(
        call=read_call(model, "glm", spec, {"family": family, "control": control._asdict()}),
        spec=spec, rows=rows, coding=coding, per_row=per_row, totals=totals, family=family, control=control,
        solution=read_solution(model, model["coefficients"].numbers(len(coding.names)), effects),
        deviance=deviance, null_deviance=null_deviance, aic=aic,
        iterations=model["iter"].integer() if model.has("iter") else 0,
        converged=not model.has("converged") or model["converged"].flag(), boundary=model.get("boundary").flag(),
    )  # fmt: skip
    _check(state)
    return Glm(state)


def _glm_rows(model: RObject, frame: ModelFrame, family: Family) -> GlmRows | Absent:
    names = ("linear.predictors", "residuals", "weights", "prior.weights")
    if not model.has(*names):
        return STRIPPED
    eta, residuals, working_weights, weights = (model[name].numbers(frame.n_rows) for name in names)
    assert frame.response is not None
    y = model["y"].numbers(frame.n_rows) if model.has("y") else family.prepare(frame.response, frame.weights).y
    working_response = eta + residuals - (0 if frame.offset is None else frame.offset)
    return GlmRows(
        frame=frame, eta=eta, response=y, prior_weights=weights, working_weights=working_weights,
        working_response=working_response,
    )  # fmt: skip
