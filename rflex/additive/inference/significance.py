"""Tests that a term is zero: Wood (2013), Biometrika 100, 221 for smooths and 1005 for fully penalised ones."""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack, solve_triangular
from scipy.special import chdtrc, chndtr, fdtrc

from rflex.additive.fitting.identify import WELL_CONDITIONED
from rflex.additive.fitting.penalties import EPS, eigen
from rflex.additive.inference._davies import Mixture
from rflex.additive.inference.many_levels import free_rank, matching_mixture
from rflex.additive.smooths.smooth import Smooth
from rflex.additive.smooths.structured import Factored, Matrix, placed
from rflex.additive.state import GamState
from rflex.additive.uncertainty import semidefinite_root
from rflex.arguments import warn
from rflex.numerics.threads import single_threaded_blas

# The rank of an unpenalised term is a whole number but for rounding, which must not choose the kind of test.
WHOLE = 1e-11
# The test of a larger random effect matches four moments, in place of finding its eigenvalues.
MOST_EIGENVALUES = 1500


class Test(NamedTuple):
    statistic: float
    rank: float
    p_value: float


def plain_tail(statistic: float, rank: float, residual_df: float | None) -> float:
    """By the chi-squared distribution if the scale is known, when `residual_df` is None, and otherwise by F."""
    return chdtrc(rank, statistic) if residual_df is None else fdtrc(rank, residual_df, statistic / rank)


def mixture_tail(
    statistic: float, weights: np.ndarray, residual_df: float | None, df: np.ndarray | None = None
) -> float:
    """The same for a weighted sum of chi-squared variables, by default on one degree of freedom each."""
    df = np.ones(len(weights)) if df is None else df
    if residual_df is not None:
        count = max(1, round(residual_df))
        weights, df, statistic = np.append(weights, -statistic / count), np.append(df, count), 0.0
    if not np.isfinite(weights).all() or not math.isfinite(statistic):
        return math.nan
    tail = Mixture(weights, df).upper_tail(statistic)
    if math.isnan(tail):
        warn("Davies' method failed for a p-value, which is approximated instead")
        return _moment_tail(statistic, weights, df)
    return tail


def _moment_tail(statistic: float, weights: np.ndarray, df: np.ndarray) -> float:
    """Liu, Tang and Zhang (2009), CSDA 53, 853: a non-central chi-squared variable of the same skewness."""
    mean, second, third, fourth = (df @ weights**power for power in (1, 2, 3, 4))
    if third <= 0:
        return 1.0
    skew, excess = third / second**1.5, third**2 / second**3 - fourth / second**2
    size = 1 / (skew - math.sqrt(max(excess, 0)))
    centrality = skew * size**3 - size**2 if excess > 0 else 0.0
    point = (statistic - mean) / math.sqrt(second) * size + size**2 - centrality
    return 1 - chndtr(max(point, 0), size**2 - 2 * centrality, centrality)


def parametric_test(fit: GamState, columns: slice, covariance: Matrix, residual_df: float | None) -> Test:
    """A Wald test. The rank is judged on columns of one length, so that it does not depend on their units."""
    lengths = np.sqrt(np.maximum(fit.gram.diagonal()[columns], 0))
    beta = fit.coefficients[columns] * lengths
    values, vectors = eigen(np.asarray(covariance[columns, columns]) * lengths * lengths[:, None])
    may_be_singular = fit.rank < len(fit.coefficients) or fit.smoothing.parametric or fit.smoothing.fixed
    kept = values > (math.sqrt(EPS) if may_be_singular else 100 * EPS) * values[-1]
    statistic, rank = float((np.square(beta @ vectors)[kept] / values[kept]).sum()), max(int(kept.sum()), 1)
    return Test(statistic, rank, plain_tail(statistic, rank, residual_df)) if kept.any() else Test(np.nan, 1, np.nan)


def smooth_test(fit: GamState, columns: slice, covariance: Matrix, residual_df: float | None) -> Test:
    """A Wald test on the term's values, with a pseudo-inverse of fractional rank."""
    beta = fit.coefficients[columns]
    rank = min(len(beta), float(fit.edf1[columns].sum()))
    if abs(rank - round(rank)) < WHOLE and rank > 0.5:
        rank = round(rank)
    if fit.is_factored:
        root = semidefinite_root(np.asarray(fit.gram[columns, columns]))
    elif fit.reporting is None:
        root = fit.information_root[:, columns]
    else:
        root = np.linalg.solve(fit.reporting.T, fit.information_root.T).T[:, columns]
    factor = np.triu(lapack.dgeqrf(root)[0][: len(beta)])
    values, vectors = eigen(factor @ covariance[columns, columns] @ factor.T)
    usable = int(np.count_nonzero(values > EPS**0.9 * values[-1]))
    if not usable:
        return Test(math.nan, rank, math.nan)
    rank = min(rank, usable)
    whole, fraction = int(rank), rank % 1
    values, vectors = values[::-1][:usable], vectors[:, ::-1][:, :usable]
    # The statistic that R shows depends on the signs of the vectors, though its p-value does not.
    scores = (factor @ beta) @ vectors * np.where(vectors[0] < 0, -1, 1) / np.sqrt(values)
    if whole < 1:
        statistic = scores[0] ** 2
        p_value = mixture_tail(statistic, np.ones(1), residual_df)
        rank = rank if p_value <= 1 else 1
    elif fraction:
        centre = scores[:whole] @ scores[:whole] + fraction * scores[whole] ** 2
        cross = math.sqrt(2 * fraction * (1 - fraction)) * scores[whole - 1] * scores[whole]
        spread = math.sqrt(1 - fraction**2)
        weights = np.array([1.0] * (whole - 1) + [(1 + fraction + spread) / 2, (1 + fraction - spread) / 2])
        p_value = sum(mixture_tail(centre + sign * cross, weights, residual_df) for sign in (1, -1)) / 2
        # The signs in a t2 basis are accidents, so it shows the mean of the two statistics.
        is_split = any(smooth.is_split and smooth.columns == columns for smooth in fit.smooths)
        statistic = centre if is_split else centre + cross
    else:
        statistic, p_value = scores[:whole] @ scores[:whole], math.inf
    return Test(statistic, rank, plain_tail(statistic, rank, residual_df) if p_value > 1 else p_value)


def penalised_test(fit: GamState, term: Smooth, rescaling: float, residual_df: float | None) -> Test:
    """A test of a zero variance component, with the other random effects counted as noise.

    `rescaling` is the ratio of a given dispersion to the fit's, which R applies to the p-value alone.
    """
    if fit.is_factored:
        # The products are thin, so BLAS's threads would only wait for memory.
        with single_threaded_blas():
            return _factored_test(fit, term, rescaling, residual_df)
    width, columns, factor = len(fit.coefficients), term.columns, fit.information_root
    beta, bayesian, frequentist = _as_fitted(fit)
    is_noise, total = np.zeros(width, bool), np.zeros((width, width))
    for other in fit.smooths:
        is_noise[other.columns] = other.is_random and other is not term and len(other.S) > 0
    for span, matrix in fit.scaled_penalties():
        total[span, span] += matrix
    if is_noise.any():
        noise = factor[:, is_noise] @ np.linalg.pinv(semidefinite_root(total[is_noise][:, is_noise]))
        factor = np.vstack([factor, noise.T @ factor])
    is_fixed = ~is_noise
    is_fixed[columns] = False
    fixed = np.flatnonzero(is_fixed & (bayesian.diagonal() > 0))
    if fit.rank < width:
        # What rounding leaves of an aliased column would explain a random share of the term.
        fixed = fixed[_independent(factor[:, fixed].T @ factor[:, fixed] + total[np.ix_(fixed, fixed)])[0]]
    order = np.r_[fixed, columns]
    size = columns.stop - columns.start
    precision = _penalised_factor(factor[:, order], total[order][:, order])[-size:, -size:]
    statistic = float(np.square(precision @ beta[columns]).sum() / fit.scale)
    spread = factor @ (bayesian[:, columns] @ precision.T) / fit.scale
    weights = np.maximum(np.linalg.eigvalsh(spread.T @ spread), 0)
    rank = int(np.count_nonzero(weights > EPS**0.8 * weights[-1]))
    if not is_noise.any():
        # The same weights, unless a bam's covariances have a scale of their own. They are too noisy for a rank.
        weights = np.maximum(np.linalg.eigvalsh(precision @ frequentist[columns, columns] @ precision.T / fit.scale), 0)
    return Test(statistic, rank, mixture_tail(statistic, weights * rescaling, residual_df))


def _factored_test(fit: GamState, term: Smooth, rescaling: float, residual_df: float | None) -> Test:
    """The same test from cross-products. The other random effects add G S^-1 G to G = X'WX, with their own S."""
    width, columns, gram, bayesian = len(fit.coefficients), term.columns, fit.gram, fit.covariances.bayesian
    is_noise, pieces = np.zeros(width, bool), fit.scaled_penalties()
    total, variances = placed(pieces, width), []
    for other in fit.smooths:
        if other.is_random and other is not term and other.S:
            is_noise[other.columns], own = True, total[other.columns, other.columns]
            inverse = Factored.of_diagonal(1 / own.diagonal()) if other.is_eliminated else np.linalg.pinv(own)
            variances.append((other.columns, inverse))
    if variances:
        gram = gram + gram @ placed(variances, width) @ gram
    is_fixed = ~is_noise & (bayesian.diagonal() > 0)
    is_fixed[columns] = False
    fixed, system = np.flatnonzero(is_fixed), gram + total
    shared = _explained(np.asarray(system[fixed, fixed]), np.asarray(system[fixed, columns]))
    precision = system[columns, columns] - Factored.of_sides(shared, shared)
    statistic = float(fit.coefficients[columns] @ precision @ fit.coefficients[columns] / fit.scale)
    if variances:
        tested = bayesian[columns, :] @ gram @ bayesian[:, columns] / fit.scale**2
    else:
        tested = fit.covariances.frequentist[columns, columns] / fit.scale
    if term.is_eliminated and term.df > MOST_EIGENVALUES:
        weights, df = matching_mixture(precision @ tested)
        return Test(statistic, free_rank(fit, term), mixture_tail(statistic, weights * rescaling, residual_df, df))
    root = semidefinite_root(np.asarray(precision))
    weights = np.maximum(np.linalg.eigvalsh(root @ tested @ root.T), 0)
    rank = free_rank(fit, term) if term.is_eliminated else np.count_nonzero(weights > EPS**0.8 * weights[-1])
    return Test(statistic, int(rank), mixture_tail(statistic, weights * rescaling, residual_df))


def _explained(system: np.ndarray, products: np.ndarray) -> np.ndarray:
    """B with B B' = products' system^-1 products, where dependent columns of the system are left out."""
    kept, factor = _independent(system)
    return solve_triangular(factor, products[kept], trans="T").T if len(kept) else products[kept].T


def _independent(system: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Columns of a semi-definite matrix that span it, and the upper Cholesky factor of their block."""
    if not len(system):
        return np.arange(0), system
    lengths = np.sqrt(np.maximum(system.diagonal(), 1e-300))[:, None]
    factor, pivots, rank, _ = lapack.dpstrf(system / lengths / lengths.T, tol=1e-13)
    kept = pivots[:rank] - 1
    return kept, np.triu(factor[:rank, :rank]) * lengths[kept].T


def _as_fitted(fit: GamState) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The coefficients, Vp and Ve in the basis of the penalties, which is not the one that a t2 term reports."""
    if fit.reporting is None:
        return fit.coefficients, np.asarray(fit.covariances.bayesian), np.asarray(fit.covariances.frequentist)
    back = np.linalg.inv(fit.reporting)
    return (
        back @ fit.coefficients,
        back @ fit.covariances.bayesian @ back.T,
        back @ fit.covariances.frequentist @ back.T,
    )


def _penalised_factor(root: np.ndarray, penalty: np.ndarray) -> np.ndarray:
    """The triangular factor of root'root + penalty, by QR where Cholesky's method would lose digits."""
    system = root.T @ root + penalty
    factor, failure = lapack.dpotrf(system)
    if not failure and (factor.diagonal() ** 2 > WELL_CONDITIONED * system.diagonal()).all():
        return factor
    return np.asarray(np.linalg.qr(np.vstack([root, semidefinite_root(penalty)]), mode="r"))
