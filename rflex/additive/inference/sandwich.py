"""The covariance that does not trust the variance function."""

import numpy as np

from rflex.additive.state import GamState


def sandwich_covariance(fit: GamState, is_frequentist: bool) -> np.ndarray:
    bayesian = np.asarray(fit.covariances.from_model)
    covariance = fit.n_counted / fit.df_residual * bayesian @ fit.score_products() @ bayesian
    return covariance if is_frequentist else covariance + bayesian - np.asarray(fit.covariances.frequentist)
