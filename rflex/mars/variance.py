"""Variance models: a regression of the absolute residuals, from which prediction intervals are made."""

import math
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from rflex.arguments import as_level, warn
from rflex.linear.least_squares import least_squares
from rflex.mars.passes import fit_mars
from rflex.mars.problem import Problem, Settings, default_nk, explained
from rflex.mars.pruning import Mars

METHODS = ("none", "const", "power", "power0", "lm", "earth", "x.lm", "x.earth")
MISSING_METHODS = ("rlm", "gam", "x.rlm", "x.gam")
SD_PER_ABSOLUTE = math.sqrt(math.pi / 2)  # of a normal distribution
MOST_ITERATIONS = 50


class VarianceSettings(NamedTuple):
    method: str
    exponent: float
    conv: float
    clamp: float
    minspan: int


@dataclass(eq=False)
class Variance:
    """`coefficients` and `errors` are on the scale of absolute residuals. `mars` holds an earth method's terms.

    The power methods estimate `exponent`, and its standard error is then the last of `errors`.
    """

    method: str
    exponent: float
    targets: np.ndarray
    model_variances: np.ndarray
    mars: Mars | None = None
    coefficients: np.ndarray | None = None
    errors: np.ndarray | None = None
    rsq: float = math.nan
    min_sd: float = 0.0
    iterations: int = 0
    converged: bool = True

    def inputs(self, x: np.ndarray, fitted: np.ndarray) -> np.ndarray:
        if self.method.startswith("x."):
            return x
        if self.method == "const":
            return np.empty((0, len(fitted)))
        return (np.maximum(fitted, 0) if self.exponent % 1 else fitted)[None] ** self.exponent

    def columns(self, x: np.ndarray, fitted: np.ndarray) -> np.ndarray:
        inputs = self.inputs(x, fitted)
        if self.mars is not None:
            return self.mars.columns(inputs)
        return inputs if self.method == "power0" else np.vstack([np.ones(len(fitted)), inputs])

    def sd(self, x: np.ndarray, fitted: np.ndarray) -> np.ndarray:
        assert self.coefficients is not None
        return np.maximum(SD_PER_ABSOLUTE * np.nan_to_num(self.coefficients) @ self.columns(x, fitted), self.min_sd)


def fit_variance(
    settings: VarianceSettings,
    x: np.ndarray,
    fitted: np.ndarray,
    residuals: np.ndarray,
    leverages: np.ndarray,
    n_terms: int,
    model_variances: np.ndarray,
) -> Variance:
    n = len(fitted)
    targets = np.sqrt(residuals**2 * n / ((n - n_terms) * (1 - np.minimum(leverages, 0.9))) + model_variances)
    if not targets.any():
        raise ValueError("varmod_method needs residuals to model, and this fit is exact")
    is_power = settings.method.startswith("power")
    if (is_power or settings.exponent % 1) and (share := np.mean(fitted <= 0)) > 0.2:
        raise ValueError(f"a fractional power in varmod_method needs positive fitted values, and {share:.0%} are not")
    model = Variance(settings.method, settings.exponent, targets, model_variances)
    if settings.method.endswith("earth"):
        inputs = model.inputs(x, fitted)
        own_settings = Settings(np.zeros(len(inputs), dtype=bool), default_nk(len(inputs)), minspan=settings.minspan)
        model.mars = fit_mars(Problem(inputs, targets[None]), own_settings)[0]
    columns, weights = model.columns(x, fitted).T, np.ones(n)
    # A negative varmod_conv is a number of iterations.
    most = MOST_ITERATIONS if settings.conv > 0 else int(-settings.conv)
    estimates = None
    while True:
        model.iterations += 1
        if is_power:
            model.exponent = _best_exponent(model, x, fitted, weights)
            columns = model.columns(x, fitted).T
        solution = least_squares(columns, targets, weights)
        previous, estimates = estimates, np.append(solution.coefficients, [model.exponent] * is_power)
        model.coefficients, model.min_sd = solution.coefficients, -math.inf
        sd = model.sd(x, fitted)
        model.min_sd = settings.clamp * sd[sd > 0].mean()
        if settings.method in ("const", "earth", "x.earth") or model.iterations >= most:
            model.converged = model.iterations < MOST_ITERATIONS or settings.conv < 0
            break
        if previous is not None and _percent_change(previous, estimates) < settings.conv:
            break
        middle = np.median(np.maximum(sd, model.min_sd))
        weights = np.clip(np.maximum(sd, model.min_sd), middle / 5, 5 * middle) ** -2
        weights /= weights.mean()
    if not model.converged:
        warn(f"the variance model did not converge in {MOST_ITERATIONS} iterations")
    rss = float((targets - sd / SD_PER_ABSOLUTE) ** 2 @ weights)
    model.rsq = explained(rss, float((targets - targets @ weights / n) ** 2 @ weights))
    if is_power:
        slope = solution.coefficients[-1] * columns[:, -1] * np.log(np.where(fitted > 0, fitted, 1))
        solution = least_squares(np.column_stack([columns, slope]), targets, weights)
    model.errors = np.sqrt(np.diag(solution.covariance()) * rss / max(1, n - solution.rank))
    return model


def _best_exponent(model: Variance, x: np.ndarray, fitted: np.ndarray, weights: np.ndarray) -> float:
    from scipy.optimize import minimize_scalar

    def rss(exponent: float) -> float:
        columns = replace(model, exponent=exponent).columns(x, fitted).T
        return least_squares(columns, model.targets, weights).triangle[-1, -1] ** 2

    return float(minimize_scalar(rss, bounds=(0, 5), method="bounded", options={"xatol": 1e-10}).x)


def _percent_change(old: np.ndarray, new: np.ndarray) -> float:
    return float(100 * np.nanmean(np.abs(new - old) / np.maximum(np.abs(old), 0.01 * np.nanmax(np.abs(old)))))


def normal_half_width(level: float) -> float:
    """The standard deviations on each side of a central interval with this coverage."""
    return NormalDist().inv_cdf(0.5 + as_level(level) / 2)
