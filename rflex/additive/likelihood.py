"""A fitted model's likelihood and null deviance."""

from typing import Any

import numpy as np

from rflex.additive.derivatives import is_extended
from rflex.additive.model import Gam
from rflex.additive.penalties import Penalty
from rflex.additive.row_terms import Rows
from rflex.additive.setup_matrix import ModelMatrix
from rflex.additive.solution import Pirls
from rflex.linear.families import Response


def family_aic(
    family: Any, response: Response, mu: np.ndarray, deviance: float, scale: float, is_estimated: bool
) -> float:
    """-2 log-likelihood, plus 2 if the family has a scale. The Gaussian's estimate of that is the mean deviance."""
    y, weights, trials, _ = response
    total = deviance if family.family == "gaussian" and is_estimated else scale * weights.sum()
    return family.aic(y, trials, mu, weights, total)


def model_aic(fit: Gam) -> float:
    trials = np.ones(len(fit.mu)) if fit.trials is None else fit.trials
    response, scale = Response(fit.response_values, fit.prior, trials, fit.mu), fit.reml_scale or fit.sig2
    deviance, extra = fit.deviance, 2 * fit.edf_values.sum()
    if fit.errors:
        deviance, extra = (
            float(np.square(fit.errors.whitened(fit.residual_values("deviance"))).sum()),
            extra + fit.errors.aic_term,
        )
    return family_aic(fit.family, response, fit.mu, deviance, scale, fit.scale_estimated) + extra


def null_deviance(fit: Gam) -> float:
    """The deviance of the best constant, with the offset where R keeps it."""
    family, y, weights, offset = fit.family, fit.response_values, fit.prior, fit.frame.offset
    has_intercept, kind = fit.additive_terms.has_intercept, getattr(family, "kind", "")
    mean = np.average(y, weights=weights)
    if fit.optimizer == ("magic",) and not has_intercept and not fit.is_bam:
        mean = 0.0 if offset is None else offset
    elif is_extended(family):
        if kind == "scat" or (kind != "betar" and offset is not None):
            mean = _best_constant(fit)
    elif offset is not None and has_intercept and not fit.is_bam:
        mean = _best_constant(fit)
    return float(family.dev_resids(y, mean + np.zeros(len(y)), weights).sum())


def _best_constant(fit: Gam) -> np.ndarray:
    start = Rows(fit.family, fit.response_values, fit.prior_values, fit.eta, fit.mu)
    ones = np.ones((len(fit.mu), 1))
    problem = Pirls(ModelMatrix(len(ones), 1, ones.__getitem__, len(ones)), fit.frame.offset, start, 1e-10, 200)
    with np.errstate(all="ignore"):
        return problem.solve(Penalty(np.zeros(1), np.zeros((0, 0)), None, None), fit.family, None, 1.0).rows.mu
