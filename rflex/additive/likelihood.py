"""A fitted model's likelihood and null deviance."""

import numpy as np

from rflex.additive.fitting.penalties import Penalty
from rflex.additive.fitting.reweighting import Pirls
from rflex.additive.fitting.row_terms import FittedRows
from rflex.additive.observations import GamRows
from rflex.additive.smooths.matrix import ModelMatrix
from rflex.families.family import Family, Response


def unpenalised_aic(rows: GamRows, family: Family, deviance: float, scale: float, is_estimated: bool) -> float:
    """The AIC without the part of the coefficients."""
    trials = np.ones(len(rows.mu)) if rows.trials is None else rows.trials
    response = Response(*(values[rows.counted] for values in (rows.response, rows.prior, trials, rows.mu)))
    extra = 0.0
    if errors := rows.autocorrelation:
        deviance, extra = float(np.square(errors.whitened(rows.residuals(family, "deviance"))).sum()), errors.aic_term
    return family.aic_at_scale(response, rows.mu[rows.counted], deviance, scale, is_estimated) + extra


def null_deviance(rows: GamRows, family: Family, null_model: str, deviance: float) -> float:
    """The deviance of the best constant, with the offset where R keeps it. `deviance` is the model's."""
    offset = rows.frame.offset
    mean = np.average(rows.values, weights=rows.prior)
    if null_model == "offset":
        mean = 0.0 if offset is None else offset
    elif family.fits_null_model(offset is not None, null_model == "offset and constant"):
        mean = _best_constant(rows, family, deviance)
    return rows.deviance(family, mean + np.zeros(len(rows.mu)))


def _best_constant(rows: GamRows, family: Family, deviance: float) -> np.ndarray:
    y, weights, eta, mu = (values[rows.counted] for values in (rows.response, rows.prior, rows.eta, rows.mu))
    start = FittedRows(family, y, weights, eta, mu)
    offset = rows.frame.offset[rows.counted] if rows.frame.offset is not None and family.null_model_has_offset else None
    ones = np.ones((len(y), 1))
    unit = min(1.0, abs(deviance)) or 1.0
    problem = Pirls(ModelMatrix(len(ones), 1, ones.__getitem__, len(ones)), offset, start, 1e-10, 200, unit)
    with np.errstate(all="ignore"):
        solution = problem.solve(Penalty(np.zeros(1), np.zeros((0, 0)), None, None), family, None, unit)
        return family.linkinv(solution.beta[0] + (0.0 if offset is None else rows.frame.offset))
