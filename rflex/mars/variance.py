"""Variance models: a regression of the absolute residuals, from which prediction intervals are made."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from rflex.language.arguments import as_number, warn
from rflex.linear.least_squares import least_squares
from rflex.mars.passes import fit_mars
from rflex.mars.problem import Problem, Settings, default_nk, explained
from rflex.mars.pruning import Mars

METHODS = ("none", "const", "lm", "earth", "x.lm", "x.earth")
MISSING_METHODS = ("power", "power0", "rlm", "gam", "x.rlm", "x.gam")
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
    """`coefficients` and `errors` are on the scale of absolute residuals. `mars` holds an earth method's terms."""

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
        return np.vstack([np.ones(len(fitted)), inputs]) if self.mars is None else self.mars.columns(inputs)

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
    held_out_fits: np.ndarray,
) -> Variance:
    n, model_variances = len(fitted), held_out_fits.var(axis=0, ddof=1)
    targets = np.sqrt(residuals**2 * n / ((n - n_terms) * (1 - np.minimum(leverages, 0.9))) + model_variances)
    if not targets.any():
        raise ValueError("varmod_method needs residuals to model, and this fit is exact")
    if settings.exponent % 1 and (share := np.mean(fitted <= 0)) > 0.2:
        raise ValueError(f"a fractional varmod_exponent needs positive fitted values, and {share:.0%} are not")
    model = Variance(settings.method, settings.exponent, targets, model_variances)
    if settings.method.endswith("earth"):
        inputs = model.inputs(x, fitted)
        own_settings = Settings(np.zeros(len(inputs), dtype=bool), default_nk(len(inputs)), minspan=settings.minspan)
        model.mars = fit_mars(Problem(inputs, targets[None]), own_settings)[0]
    columns, weights = model.columns(x, fitted).T, np.ones(n)
    # A negative varmod_conv is a number of iterations.
    most = MOST_ITERATIONS if settings.conv > 0 else int(-settings.conv)
    while True:
        model.iterations += 1
        solution, previous = least_squares(columns, targets, weights), model.coefficients
        model.coefficients, model.min_sd = solution.coefficients, -math.inf
        sd = model.sd(x, fitted)
        model.min_sd = settings.clamp * sd[sd > 0].mean()
        if settings.method not in ("lm", "x.lm") or model.iterations >= most:
            model.converged = model.iterations < MOST_ITERATIONS or settings.conv < 0
            break
        if previous is not None and _percent_change(previous, model.coefficients) < settings.conv:
            break
        middle = np.median(np.maximum(sd, model.min_sd))
        weights = np.clip(np.maximum(sd, model.min_sd), middle / 5, 5 * middle) ** -2
        weights /= weights.mean()
    if not model.converged:
        warn(f"the variance model did not converge in {MOST_ITERATIONS} iterations")
    rss = float((targets - sd / SD_PER_ABSOLUTE) ** 2 @ weights)
    model.rsq = explained(rss, float((targets - targets @ weights / n) ** 2 @ weights))
    model.errors = np.sqrt(np.diag(solution.covariance()) * rss / max(1, n - solution.rank))
    return model


def _percent_change(old: np.ndarray, new: np.ndarray) -> float:
    return float(100 * np.nanmean(np.abs(new - old) / np.maximum(np.abs(old), 0.01 * np.nanmax(np.abs(old)))))


def normal_half_width(level: float) -> float:
    """The standard deviations on each side of a central interval with this coverage."""
    if not 0 < as_number(level, "level") < 1:
        raise ValueError(f"level must be between 0 and 1; got {level}")
    return NormalDist().inv_cdf(0.5 + level / 2)
