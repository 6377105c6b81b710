"""Fits with one term's columns left out or put in, and their criteria and tests (Chambers and Hastie, 1992, 6.3)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rflex.arguments import warn
from rflex.design.coded import CodedMatrix, Matrix
from rflex.design.frame import ModelFrame
from rflex.formatting.anova_table import significance_columns
from rflex.linear.anova import rao_score
from rflex.linear.irls import irls
from rflex.linear.least_squares import least_squares
from rflex.linear.state import GlmState, LmState
from rflex.numerics.threads import single_threaded_blas

# Columns that keep less of their norm than this are near enough to aliasing for a whole fit to decide.
CLEARLY_INDEPENDENT = 1e-4


class Changes(NamedTuple):
    """The columns `base` of `x` are the model's. Each of `terms` holds the columns that one trial adds or drops."""

    frame: ModelFrame
    x: Matrix
    base: np.ndarray
    terms: Sequence[np.ndarray]
    adds: bool

    def columns(self, term: np.ndarray) -> np.ndarray:
        return np.union1d(self.base, term) if self.adds else np.setdiff1d(self.base, term)


def least_squares_criterion(rss: np.ndarray | float, n: int, scale: float) -> np.ndarray:
    """-2 log-likelihood but for a constant, at a known variance `scale`, or at the best one for 0."""
    with np.errstate(divide="ignore"):
        return np.divide(rss, scale) - n if scale else n * np.log(np.divide(rss, n))


def lm_changes(fit: LmState, changes: Changes, scale: float, k: float, test: str | None) -> dict[str, np.ndarray]:
    frame = changes.frame
    n = frame.n_rows if frame.weights is None else int(np.count_nonzero(frame.weights))
    ranks, rss = _sums_of_squares(fit, changes)
    if rss[0] < 1e-10 * (fit.solution.effects[fit.coding.has_intercept :] ** 2).sum():
        warn("attempting model selection on an essentially perfect fit is nonsense")
    df, criterion = gaps(ranks, changes.adds), least_squares_criterion(rss, n, scale)
    columns = {"Df": df, "Sum of Sq": gaps(rss, not changes.adds), "RSS": rss}
    columns["Cp" if scale else "AIC"] = criterion + k * ranks
    if test == "F":
        return columns | _f_tests(rss, n - ranks, changes.adds)
    return columns | significance_columns(test, df, gaps(criterion, not changes.adds), 1.0)


def gaps(values: np.ndarray, rising: bool) -> np.ndarray:
    """How far each value has risen, or fallen, from the first, which gets NaN."""
    with np.errstate(invalid="ignore"):
        return np.concatenate([[np.nan], values[1:] - values[0] if rising else values[0] - values[1:]])


def _sums_of_squares(fit: LmState, changes: Changes) -> tuple[np.ndarray, np.ndarray]:
    """The rank and the residual sum of squares of the model and of each trial, mostly from the model's own factor."""
    frame, x = changes.frame, changes.x
    assert frame.response is not None
    y = frame.response.values.ravel() if frame.offset is None else frame.response.values.ravel() - frame.offset

    def refit(columns: np.ndarray) -> tuple[int, float]:
        solution = least_squares(x[:, columns], y, frame.weights)
        return solution.rank, solution.residual_squares

    shortcuts: list[float | None] = [None] * len(changes.terms)
    if changes.adds and isinstance(x, CodedMatrix) and x.has_codes:
        rank, rss = refit(changes.base)
    elif changes.adds:
        solution = least_squares(x[:, changes.base], y, frame.weights)
        rank, rss = solution.rank, solution.residual_squares
        left = (np.vstack([np.asarray(x).T, y]) * (1.0 if frame.weights is None else np.sqrt(frame.weights))).T
        sizes = np.sqrt(np.einsum("ij,ij->j", left, left))
        with single_threaded_blas():
            basis = left[:, changes.base] @ solution.inverse_root
            for _ in range(2):  # the second pass removes the rounding of the first
                left -= (left.T @ basis @ basis.T).T
        shortcuts = [_gain(left[:, term], left[:, -1], sizes[term], rss) for term in changes.terms]
    else:
        solution, rank, rss = fit.solution, fit.rank, fit.deviance
        if rank == x.shape[1]:
            shortcuts = [_loss(solution.inverse_root[term], solution.coefficients[term]) for term in changes.terms]
    found = [(rank, rss)]
    for term, change in zip(changes.terms, shortcuts):
        if change is None:
            found.append(refit(changes.columns(term)))
        else:
            found.append((rank + len(term), rss - change) if changes.adds else (rank - len(term), rss + change))
    ranks, sums = np.array(found).T
    sums[ranks == rank] = rss  # the same columns' span, whatever the rounding
    return ranks, sums


def _loss(root: np.ndarray, coefficients: np.ndarray) -> float:
    """b' V^-1 b for some coefficients b, whose unscaled covariance V is `root` times its transpose."""
    if len(root) == 1:
        return coefficients[0] ** 2 / (root[0] @ root[0])
    scores = np.linalg.solve(np.linalg.qr(root.T).R.T, coefficients)
    return float(scores @ scores)


def _gain(columns: np.ndarray, residuals: np.ndarray, sizes: np.ndarray, rss: float) -> float | None:
    """What columns orthogonal to the model explain of its residuals; None if cancellation could spoil that."""
    solution = least_squares(columns, residuals)
    gain = float(solution.effects @ solution.effects)
    is_clear = (np.abs(solution.triangle.diagonal()[:-1]) > CLEARLY_INDEPENDENT * sizes).all()
    return gain if solution.rank == len(sizes) and is_clear and gain < (1 - CLEARLY_INDEPENDENT) * rss else None


def _f_tests(deviance: np.ndarray, residual_df: np.ndarray, adds: bool) -> dict[str, np.ndarray]:
    """Each test's denominator is the mean deviance of the larger of its two models."""
    from scipy.special import fdtrc

    df, larger = gaps(residual_df, not adds), slice(None) if adds else 0
    with np.errstate(all="ignore"):
        ratio = np.maximum(gaps(deviance, not adds), 0) / df / (deviance[larger] / residual_df[larger])
    ratio[df == 0] = np.nan
    return {"F value": ratio, "Pr(>F)": fdtrc(df, residual_df[larger], ratio)}


def glm_changes(
    fit: GlmState, aic: float, changes: Changes, scale: float, k: float, test: str | None
) -> dict[str, np.ndarray]:
    """The trials' criteria are the model's own, `aic`, plus their changes in scaled deviance and in penalty."""
    family, frame, adds = fit.family, changes.frame, changes.adds
    assert frame.response is not None
    is_own = frame.n_rows == fit.frame.n_rows
    response = fit.prepared_response() if is_own else family.prepare(frame.response, frame.weights)
    control, n = fit.control._replace(trace=False), int(np.count_nonzero(response.weights))
    base = irls(changes.x[:, changes.base], response, family, frame.offset, control) if adds else None
    found = [(base.solution.rank, base.deviance, np.nan) if base else (fit.rank, fit.deviance, np.nan)]
    for term in changes.terms:
        x = changes.x[:, changes.columns(term)]
        trial, score = irls(x, response, family, frame.offset, control), np.nan
        if test == "Rao":
            smaller = base or trial
            residuals = family.residuals("working", response.y, smaller.mu, smaller.eta)
            score = rao_score(x if adds else changes.x, residuals, smaller.working_weights, fit.coding.has_intercept)
        found.append((trial.solution.rank, trial.deviance, score))
    ranks, deviance, scores = np.array(found).T

    df, dispersion = gaps(ranks, adds), scale or fit.dispersion
    is_normal = family.is_location and not np.isnan(aic)
    criterion = least_squares_criterion(deviance, n, scale) if is_normal else deviance / dispersion
    columns = {"Df": df, "Deviance": deviance}
    if not np.isnan(aic):
        columns["AIC"] = aic + (criterion - criterion[0]) + k * (ranks - ranks[0])
    if test == "F":
        if (family.is_binomial or family.is_poisson) and family.has_fixed_dispersion:
            warn(f"F test assumes 'quasi{family.family}' family")
        return columns | _f_tests(deviance, n - ranks, adds)
    if test == "Rao":
        name, statistic = "Rao score" if dispersion == 1 else "scaled Rao sc.", scores / dispersion
    else:
        name, statistic = "LRT" if dispersion == 1 else "scaled dev.", np.maximum(gaps(criterion, not adds), 0)
    return columns | {name: statistic} | significance_columns(test, df, statistic, 1.0) if test else columns
