"""The covariance that does not trust the variance function."""

import numpy as np

from rflex.additive.state import GamState


def sandwich_covariance(fit: GamState, is_frequentist: bool) -> np.ndarray:
    rows, bayesian = fit.observed, fit.covariances.bayesian
    scores = fit.family.deviance_derivatives(rows.response, rows.eta, rows.mu, 1)[0] / fit.scale
    scores = rows.zero_if_weightless(np.asarray(scores)) * rows.prior
    filling = fit.model_matrix.gram(scores * scores)
    covariance = fit.n_counted / fit.df_residual * bayesian @ filling @ bayesian
    return covariance if is_frequentist else covariance + bayesian - fit.covariances.frequentist
