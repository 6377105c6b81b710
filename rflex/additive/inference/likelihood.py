"""A fitted model's likelihood and null deviance."""

import numpy as np

from rflex.additive.fitting.penalties import Penalty
from rflex.additive.fitting.reweighting import Pirls
from rflex.additive.fitting.row_terms import FittedRows
from rflex.additive.model import Gam
from rflex.additive.smooths.matrix import ModelMatrix
from rflex.families.exponential import Response


def model_aic(fit: Gam) -> float:
    trials = np.ones(len(fit.mu)) if fit.trials is None else fit.trials
    response = Response(*(values[fit.counted] for values in (fit.response_values, fit.prior, trials, fit.mu)))
    scale = fit.reml_scale or fit.sig2
    deviance, extra = fit.deviance, 2 * fit.edf_values.sum()
    if fit.errors:
        deviance, extra = (
            float(np.square(fit.errors.whitened(fit.residual_values("deviance"))).sum()),
            extra + fit.errors.aic_term,
        )
    return fit.family.aic_at_scale(response, fit.mu[fit.counted], deviance, scale, fit.scale_estimated) + extra


def null_deviance(fit: Gam) -> float:
    """The deviance of the best constant, with the offset where R keeps it."""
    family, y, weights, offset = fit.family, fit.response_values, fit.prior, fit.frame.offset
    has_intercept = fit.additive_terms.has_intercept
    mean = np.average(y, weights=weights)
    if fit.optimizer == ("magic",) and not has_intercept and not fit.is_bam:
        mean = 0.0 if offset is None else offset
    elif family.fits_null_model(offset is not None, has_intercept and not fit.is_bam):
        mean = _best_constant(fit)
    return float(family.dev_resids(y, mean + np.zeros(len(y)), weights)[fit.counted].sum())


def _best_constant(fit: Gam) -> np.ndarray:
    y, eta, mu = (values[fit.counted] for values in (fit.response_values, fit.eta, fit.mu))
    start = FittedRows(fit.family, y, fit.prior[fit.counted], eta, mu)
    offset = None if fit.frame.offset is None else fit.frame.offset[fit.counted]
    ones = np.ones((len(y), 1))
    unit = min(1.0, abs(fit.deviance)) or 1.0
    problem = Pirls(ModelMatrix(len(ones), 1, ones.__getitem__, len(ones)), offset, start, 1e-10, 200, unit)
    with np.errstate(all="ignore"):
        solution = problem.solve(Penalty(np.zeros(1), np.zeros((0, 0)), None, None), fit.family, None, unit)
        return fit.family.linkinv(solution.beta[0] + (0.0 if offset is None else fit.frame.offset))
