"""A fitted model's likelihood and null deviance."""

import numpy as np

from rflex.additive.derivatives import is_extended
from rflex.additive.model import Gam
from rflex.additive.penalties import Penalty
from rflex.additive.setup_matrix import ModelMatrix
from rflex.additive.solution import Pirls, Rows


def family_aic(fit: Gam) -> float:
    """-2 log-likelihood, plus 2 if the family has a scale, which is the fit's own unless it is the Gaussian's."""
    family, weights = fit.family, fit.prior
    if fit.is_bam or (family.family == "gaussian" and fit.scale_estimated):
        deviance = fit.deviance
    else:
        deviance = (fit.reml_scale or fit.sig2) * weights.sum()
    trials = np.ones(len(weights)) if fit.trials is None else fit.trials
    return family.aic(fit.response_values, trials, fit.mu, weights, deviance)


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
    problem = Pirls(ModelMatrix.holding(np.ones((len(fit.mu), 1))), fit.frame.offset, start, 1e-10, 200)
    with np.errstate(all="ignore"):
        return problem.solve(Penalty(np.zeros(1), np.zeros((0, 0)), None, None), fit.family, None, 1.0).rows.mu
