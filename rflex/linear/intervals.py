"""Confidence intervals for coefficients: t intervals, and profile-likelihood ones (Venables and Ripley, 2002, 8.4)."""

from __future__ import annotations

import math
import sys
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from rflex.arguments import as_level, positions_of, warn
from rflex.design.coded import Matrix
from rflex.formatting.numbers import format_numbers
from rflex.hints import Picks
from rflex.linear.anova import rao_score
from rflex.linear.estimates import standard_errors
from rflex.linear.irls import irls
from rflex.linear.state import GlmState, RegressionState

if TYPE_CHECKING:
    from scipy.interpolate import PPoly

MOST_PROFILE_STEPS = 9


class Grid(NamedTuple):
    """A profile goes on in steps of `step` standard errors, until its root passes `reach`."""

    reach: float
    step: float
    most_steps: int
    uses_score: bool = False


def tail_probabilities(level: float) -> np.ndarray:
    level = as_level(level)
    return np.array([(1 - level) / 2, 1 - (1 - level) / 2])


def t_quantile(probability: float | np.ndarray, df: float) -> np.ndarray:
    from scipy.special import ndtri, stdtrit

    return ndtri(probability) if df == math.inf else stdtrit(df, probability)


def tail_names(tails: np.ndarray) -> list[str]:
    return [f"{text} %" for text in format_numbers(100 * tails, 3, scientific=False, trim=True)]


def _table(fit: RegressionState, chosen: list[int], limits: np.ndarray, tails: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(limits, [fit.coding.names[j] for j in chosen], tail_names(tails), copy=False)


def wald_intervals(fit: RegressionState, parm: Picks, level: float, df: float) -> pd.DataFrame:
    chosen, tails = positions_of(parm, fit.coding.names, "parm"), tail_probabilities(level)
    errors = standard_errors(fit, fit.dispersion)
    limits = fit.solution.coefficients[chosen, None] + errors[chosen, None] * t_quantile(tails, df)
    return _table(fit, chosen, limits, tails)


def profile_intervals(fit: GlmState, parm: Picks, level: float) -> pd.DataFrame | pd.Series:
    """R reads the limits off a coarse profile, which moves their fourth digit, so its grid is followed here."""
    chosen, tails = positions_of(parm, fit.coding.names, "parm"), tail_probabilities(level)
    print("Waiting for profiling to be done...", file=sys.stderr)
    reach, x = profile_reach(fit, tails[0] / 2), fit.matrix()
    limits = np.full((len(chosen), 2), np.nan)
    for row, j in enumerate(chosen):
        if j in fit.solution.kept and fit.dispersion > 0:
            points = profile_points(fit, x, j, Grid(reach, reach / 5, MOST_PROFILE_STEPS))
            limits[row] = limits_from(points[:, j + 1], points[:, 0], tails)
    table = _table(fit, chosen, limits, tails)
    return table.iloc[0] if len(table) == 1 else table


def has_normal_profile(fit: GlmState) -> bool:
    """Otherwise it reaches to a t quantile, as R's does for any negative binomial."""
    return fit.has_fixed_dispersion and not fit.family.serves_glm


def profile_reach(fit: GlmState, alpha: float) -> float:
    df = math.inf if has_normal_profile(fit) else max(fit.n_used - len(fit.coding.names), 1)
    return float(t_quantile(1 - alpha / 2, df))


def smoothed(values: np.ndarray, roots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    grid = np.linspace(values[0], values[-1], 3 * len(values))
    return grid, _interpolating_spline(values, roots)(grid)


def limits_from(values: np.ndarray, roots: np.ndarray, tails: np.ndarray) -> np.ndarray:
    grid, smooth = smoothed(values, roots)
    order = np.argsort(smooth)
    return np.interp(t_quantile(tails, math.inf), smooth[order], grid[order], left=np.nan, right=np.nan)


def profile_points(fit: GlmState, x: Matrix, j: int, grid: Grid) -> np.ndarray:
    """For values of coefficient j either side of its estimate: the signed root of the test, then the coefficients."""
    free = fit.solution.kept[fit.solution.kept != j]
    others, step = x[:, free], standard_errors(fit, fit.dispersion)[j] * grid.step
    column = np.asarray(x[:, j : j + 1])[:, 0]
    response, offset = fit.prepared_response(), 0.0 if fit.frame.offset is None else fit.frame.offset
    control, points = fit.control._replace(trace=False), [np.append(0.0, fit.solution.coefficients)]
    for sign in (-1, 1):
        eta = fit.eta
        for count in range(1, grid.most_steps + 1):
            values = fit.solution.coefficients.copy()
            values[j] += sign * count * step
            held = irls(others, response, fit.family, offset + values[j] * column, control, etastart=eta, warns=False)
            rise, eta, values[free] = (held.deviance - fit.deviance) / fit.dispersion, held.eta, held.coefficients
            if not held.converged:
                warn(f"a fit in the profile of {fit.coding.names[j]} did not converge, so its limits are doubtful")
            if rise < -1e-3:
                raise ValueError("profiling has found a better solution, so the fit had not converged; raise maxit")
            if grid.uses_score:
                residuals = fit.family.residuals("working", response.y, held.mu, eta)
                rise = rao_score(x, residuals, held.working_weights, False) / fit.dispersion
            points.append(np.append(sign * math.sqrt(max(rise, 0)), values))
            if rise >= grid.reach**2:
                break
    return np.array(sorted(points, key=lambda point: point[j + 1]))


def _interpolating_spline(x: np.ndarray, y: np.ndarray) -> PPoly:
    """The cubic spline of Forsythe, Malcolm and Moler: at each end it has the third derivative of the last 4 points."""
    from scipy.interpolate import PPoly

    n, h = len(x), np.diff(x)
    slopes = np.diff(y) / h
    system, right = np.zeros((n, n)), np.zeros(n)
    inner = np.arange(1, n - 1)
    system[inner, inner - 1], system[inner, inner], system[inner, inner + 1] = h[:-1], 2 * (h[:-1] + h[1:]), h[1:]
    right[inner] = 3 * np.diff(slopes)
    system[0, :2] = system[-1, -2:] = -1, 1
    if n > 3:
        third = np.diff(np.diff(slopes) / (x[2:] - x[:-2])) / (x[3:] - x[:-3])
        right[0], right[-1] = 3 * h[0] * third[0], 3 * h[-1] * third[-1]
    halves = np.linalg.solve(system, right)  # of the second derivatives
    linear = slopes - h * (2 * halves[:-1] + halves[1:]) / 3
    return PPoly.construct_fast(np.array([np.diff(halves) / (3 * h), halves[:-1], linear, y[:-1]]), x.copy())
