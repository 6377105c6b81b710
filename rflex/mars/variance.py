"""Variance models: a regression of the absolute residuals, from which prediction intervals are made."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rflex.arguments import warn
from rflex.linear.least_squares import least_squares
from rflex.mars.passes import fit_mars
from rflex.mars.problem import Problem, Settings, default_nk, explained
from rflex.mars.state import SD_PER_ABSOLUTE, Mars, VarianceModel, VarianceTerms

METHODS = ("none", "const", "power", "power0", "lm", "earth", "x.lm", "x.earth")
MISSING_METHODS = ("rlm", "gam", "x.rlm", "x.gam")
MOST_ITERATIONS = 50


class VarianceSettings(NamedTuple):
    method: str
    exponent: float
    conv: float
    clamp: float
    minspan: int


def fit_variance(
    settings: VarianceSettings, problem: Problem, mars: Mars, fitted: np.ndarray, held_out_fits: np.ndarray
) -> VarianceModel:
    rows, model_variances = problem.counted_rows, held_out_fits.var(axis=0, ddof=1)
    residuals, leverages = (problem.y[0] - fitted)[rows], mars.leverages(problem.x, problem.weights)[rows]
    x, fitted, n, n_terms = problem.counted().x, fitted[rows], len(rows), len(mars.selected)
    targets = np.sqrt(residuals**2 * n / ((n - n_terms) * (1 - np.minimum(leverages, 0.9))) + model_variances[rows])
    if not targets.any():
        raise ValueError("varmod_method needs residuals to model, and this fit is exact")
    is_power = settings.method.startswith("power")
    if (is_power or settings.exponent % 1) and (share := np.mean(fitted <= 0)) > 0.2:
        raise ValueError(f"a fractional power in varmod_method needs positive fitted values, and {share:.0%} are not")
    model = VarianceTerms(settings.method, settings.exponent, None)
    if settings.method.endswith("earth"):
        inputs = model.inputs(x, fitted)
        own_settings = Settings(np.zeros(len(inputs), dtype=bool), default_nk(len(inputs)), minspan=settings.minspan)
        model = replace(model, mars=fit_mars(Problem(inputs, targets[None]), own_settings)[0])
    columns, weights = model.columns(x, fitted).T, np.ones(n)
    # A negative varmod_conv is a number of iterations.
    most = MOST_ITERATIONS if settings.conv > 0 else int(-settings.conv)
    estimates, iterations, converged = None, 0, True
    while True:
        iterations += 1
        if is_power:
            model = replace(model, exponent=_best_exponent(model, x, fitted, targets, weights))
            columns = model.columns(x, fitted).T
        solution = least_squares(columns, targets, weights)
        previous, estimates = estimates, np.append(solution.coefficients, [model.exponent] * is_power)
        coefficients = solution.coefficients
        sd = SD_PER_ABSOLUTE * np.nan_to_num(coefficients) @ columns.T
        min_sd = settings.clamp * sd[sd > 0].mean()
        if settings.method in ("const", "earth", "x.earth") or iterations >= most:
            converged = iterations < MOST_ITERATIONS or settings.conv < 0
            break
        if previous is not None and _percent_change(previous, estimates) < settings.conv:
            break
        middle = np.median(np.maximum(sd, min_sd))
        weights = np.clip(np.maximum(sd, min_sd), middle / 5, 5 * middle) ** -2
        weights /= weights.mean()
    if not converged:
        warn(f"the variance model did not converge in {MOST_ITERATIONS} iterations")
    rss = float((targets - sd / SD_PER_ABSOLUTE) ** 2 @ weights)
    rsq = explained(rss, float((targets - targets @ weights / n) ** 2 @ weights))
    if is_power:
        slope = solution.coefficients[-1] * columns[:, -1] * np.log(np.where(fitted > 0, fitted, 1))
        solution = least_squares(np.column_stack([columns, slope]), targets, weights)
    errors = np.sqrt(np.diag(solution.covariance()) * rss / max(1, n - solution.rank))
    fit = coefficients, errors, rsq, float(min_sd), iterations, converged
    return VarianceModel(model.method, model.exponent, model.mars, *fit, targets, model_variances)


def _best_exponent(
    model: VarianceTerms, x: np.ndarray, fitted: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> float:
    from scipy.optimize import minimize_scalar

    def rss(exponent: float) -> float:
        columns = replace(model, exponent=exponent).columns(x, fitted).T
        return least_squares(columns, targets, weights).triangle[-1, -1] ** 2

    return float(minimize_scalar(rss, bounds=(0, 5), method="bounded", options={"xatol": 1e-10}).x)


def _percent_change(old: np.ndarray, new: np.ndarray) -> float:
    return float(100 * np.nanmean(np.abs(new - old) / np.maximum(np.abs(old), 0.01 * np.nanmax(np.abs(old)))))
