"""The state of a bam whose rows stay in a Dask frame: totals in their place, and the means to get any of them back."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from rflex.additive.assembly import assemble, per_row
from rflex.additive.fitting.row_terms import FittedRows
from rflex.additive.fitting.share import Extent, Share, Tally
from rflex.additive.fitting.task import Estimate
from rflex.additive.setup.spread import GriddedTerms
from rflex.additive.spread.task import SpreadTask
from rflex.additive.state import GamState, Totals
from rflex.arguments import held_warnings
from rflex.design.frame import ModelFrame
from rflex.families.family import Family
from rflex.state import Elsewhere


def spread_state(task: SpreadTask, found: Estimate) -> GamState:
    state = assemble(task, found, is_big=True)
    terms = GriddedTerms(**vars(state.additive_terms), grids=task.columns.terms.grids)
    extremes = _with_rows(state, terms, task.spread.some).observed.extremes()
    state = replace(state, rows=task.spread.rows, totals=Totals(extremes=extremes, **_totals(task, found.rows, state)))
    return replace(state, per_row=Elsewhere(frame=task.spread.released(), on_rows=partial(_with_rows, state, terms)))


def _with_rows(state: GamState, terms: GriddedTerms, frame: ModelFrame) -> GamState:
    with held_warnings(), np.errstate(all="ignore"):
        share = Share(frame, state.family)
        share.matrix = terms.matrix_for(frame)
        rows = share.own_rows_at(state.coefficients, state.family)
    return replace(state, rows=frame.rows, additive_terms=terms, per_row=per_row(share, frame, rows))


def _totals(task: SpreadTask, rows: FittedRows, state: GamState) -> dict:
    family, extent = rows.family, task.extent
    deviance, weighted_sum, eta_sum, misfit = task.total(_fit_sums, rows)
    mean, scale = weighted_sum / extent.weight, state.reml_scale or state.scale
    aic, null_deviance, spread = task.total(_null_sums, rows, extent, mean, deviance, scale, state.scale_estimated)
    if family.fits_null_model(task.spread.some.offset is not None, False):
        null_deviance = _least(lambda eta: task.total(_constant_deviance, family, task.origin, eta), eta_sum / task.n)
    unexplained = np.divide(misfit.squares * (task.n - 1), spread.squares * (task.n - state.edf.sum()))
    return {
        "n_counted": task.n,
        "deviance": deviance,
        "null_deviance": null_deviance,
        "aic": float(aic + 2 * state.edf.sum()),
        "r_squared": float(1 - unexplained),
        "column_means": state.additive_terms.sample_means,
    }


def _deviance(share: Share, family: Family, mu: np.ndarray | float) -> float:
    return float(family.dev_resids(share.counted.y, mu + np.zeros(len(share.values)), share.counted.weights).sum())


def _fit_sums(share: Share, rows: FittedRows) -> tuple[float, float, float, Tally]:
    mu, weights = share.on_counted(rows.mu), share.counted.weights
    misfit = Tally.of(np.sqrt(weights) * (share.values - mu))
    return _deviance(share, rows.family, mu), weights @ share.values, share.on_counted(rows.eta).sum(), misfit


def _null_sums(
    share: Share, rows: FittedRows, extent: Extent, mean: float, deviance: float, scale: float, is_estimated: bool
) -> tuple[float, float, Tally]:
    spread = Tally.of(np.sqrt(share.counted.weights) * (share.values - mean))
    return share.own_aic(rows, extent, deviance, scale, is_estimated), _deviance(share, rows.family, mean), spread


def _constant_deviance(share: Share, family: Family, origin: float, constant: float) -> float:
    offset = share.on_counted(share.offset) - origin if share.offset is not None and family.null_model_has_offset else 0
    deviance = _deviance(share, family, family.linkinv(np.atleast_1d(constant + offset)))
    return deviance if np.isfinite(deviance) else np.inf


def _least(deviance: Callable[[float], float], start: float) -> float:
    from scipy.optimize import minimize_scalar

    return float(minimize_scalar(deviance, (start, start + 0.01 * (abs(start) or 1)), tol=1e-7).fun)
