"""Covariances beyond Vp and Ve."""

import numpy as np
from scipy.linalg import lapack

from rflex.additive.fitting.penalties import eigen
from rflex.additive.model import Gam

# R's prior precision for each log smoothing parameter, in the second correction.
PRIOR_PRECISION = 0.1


def semidefinite_root(matrix: np.ndarray) -> np.ndarray:
    """A square B with B'B equal to a positive semi-definite matrix, as accurate in small columns as in large."""
    lengths = np.sqrt(np.maximum(matrix.diagonal(), 1e-300))
    factor, pivots, rank, _ = lapack.dpstrf(matrix / lengths / lengths[:, None])
    root = np.zeros_like(matrix)
    root[:rank, pivots - 1] = np.triu(factor[:rank])
    return root * lengths


def information_root(fit: Gam) -> np.ndarray:
    root = semidefinite_root(fit.working_gram) @ fit.working_map
    return np.vstack([root, np.zeros((len(fit.beta) - len(root), len(fit.beta)))])


def scaled_penalties(fit: Gam) -> list[tuple[slice, np.ndarray]]:
    """Each penalty times its smoothing parameter, with its columns."""
    pairs = [(smooth.columns, matrix) for smooth in fit.smooth for matrix in smooth.S]
    return [(columns, strength * matrix) for (columns, matrix), strength in zip(pairs, fit.full_sp_values)]


def corrected_for_smoothing(fit: Gam) -> tuple[np.ndarray, np.ndarray]:
    """Vc and edf2 (Wood, Pya and Saefken 2016, JASA 111, 1548, section 4). fREML makes the first correction only."""
    if fit.jacobian is None or not len(fit.jacobian) or fit.outer_info is None:
        return fit.Vp, fit.edf_values
    values, vectors = eigen(fit.outer_info["hess"])
    values, vectors = np.maximum(values, 0), vectors[: len(fit.jacobian)]
    spread = fit.jacobian.T @ (vectors[:, values > 0] / np.sqrt(values[values > 0]))
    correction = spread @ spread.T
    if fit.method != "fREML" and len(fit.sp_values):
        root = vectors[-len(fit.sp_values) :] / np.sqrt(values + PRIOR_PRECISION)
        correction += fit.covariance_scale * _factor_variation(fit, root)
    edf2 = (
        fit.edf_values
        + np.einsum("ij,ji->i", correction @ fit.information_root.T, fit.information_root) / fit.covariance_scale
    )
    if fit.reporting is not None:
        correction = fit.reporting @ correction @ fit.reporting.T
    return fit.Vp + correction, fit.edf1_values if edf2.sum() > fit.edf1_values.sum() else edf2


def _factor_variation(fit: Gam, root: np.ndarray) -> np.ndarray:
    """The variance of U^-1, where U'U = X'WX + S, that rho brings about if its covariance is root root'."""
    penalties, system = scaled_penalties(fit), fit.information_root.T @ fit.information_root
    for columns, matrix in penalties:
        system[columns, columns] += matrix
    factor, failure = lapack.dpotrf(system)
    total = np.zeros_like(system)
    if failure or fit.rank < len(system):
        return total
    inverse = lapack.dtrtri(factor)[0]
    for direction in root.T:
        pulled = np.zeros_like(system)
        for (columns, matrix), owner in zip(penalties, fit.sp_owners):
            if owner >= 0:
                pulled[columns] += direction[owner] * matrix @ inverse[columns]
        change = np.triu(inverse.T @ pulled)
        change.reshape(-1)[:: len(change) + 1] /= 2
        total += change @ change.T
    return inverse @ total @ inverse.T


def sandwich_covariance(fit: Gam, is_frequentist: bool) -> np.ndarray:
    scores = fit.family.deviance_derivatives(fit.response_values, fit.eta, fit.mu, 1)[0] / fit.sig2
    scores = np.where(fit.prior > 0, scores, 0.0) * fit.prior
    filling = fit.additive_terms.matrix_for(fit.frame).gram(scores * scores)
    covariance = fit.nobs() / fit.df_residual * fit.Vp @ filling @ fit.Vp
    return covariance if is_frequentist else covariance + fit.Vp - fit.Ve
