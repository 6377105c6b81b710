"""From the parameters of the search to R's variance components, with their standard errors."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from rflex.additive.mixed.estimate import Estimate
from rflex.additive.mixed.grouping import Grouping
from rflex.additive.mixed.levels import DiagonalLevel, Estimates, Level, SmoothLevel, TensorLevel

_STEP = 1e-6
_MOST_LOG_SHIFT = 150.0


class VarianceComponents(NamedTuple):
    levels: list[Estimates]
    correlation: Estimates
    variance: Estimates
    log_sigma: Estimates
    is_maximum: bool


def search_scale(found: Estimate) -> float:
    """The variance by which the search's Omega is multiplied."""
    return 1.0 if found.likelihood.knows_scale else found.optimum.point.misfit / found.likelihood.df


def log_shift(found: Estimate) -> float:
    """R's G is the search's times the exponential of this, and R's sigma is divided by it."""
    covariance = found.likelihood.covariance
    shift = covariance.spread.shift(found.free[covariance.spread_span])
    if abs(shift) > _MOST_LOG_SHIFT:
        raise ValueError("the variance function overflows; centre or rescale its covariate")
    return shift


def _log_deviations_and_correlations(level: Grouping, free: list[float], log_sigma: float) -> list[float]:
    root = level.scaling @ level.root(free)
    covariance = (root @ root.T).tolist()
    deviations = [math.sqrt(covariance[i][i]) for i in range(level.size)]
    correlations = [covariance[i][j] / deviations[i] / deviations[j] for i, j in level.pairs]
    return [log_sigma + math.log(sd) for sd in deviations] + [2 * math.atanh(r * (1 - 1e-15)) for r in correlations]


def _natural(found: Estimate, parameters: np.ndarray) -> list[list[float]]:
    """R's unconstrained parameters, in the order of `VarianceComponents`. The last of `parameters` is log sigma."""
    likelihood, covariance = found.likelihood, found.likelihood.covariance
    rho, log_sigma = parameters[: likelihood.n_smoothing].tolist(), float(parameters[-1])
    free = parameters[likelihood.n_smoothing : -1]
    spread, correlation = free[covariance.spread_span], covariance.correlation
    shift = covariance.spread.shift(spread)
    parts = [
        [2 * log_sigma - value if rotation is None else value - 2 * shift for value in rho[own]]
        for _, own, rotation in likelihood.columns.blocks
    ]
    for level, span in zip(covariance.groupings, covariance.level_spans):
        parts.append(_log_deviations_and_correlations(level, free[span].tolist(), log_sigma))
    parts.append(correlation.unconstrained(covariance.correlation_parameters(free)).tolist() if correlation else [])
    return [*parts, [value / covariance.spread.unit for value in spread.tolist()], [log_sigma - shift]]


def variance_components(found: Estimate) -> VarianceComponents:
    """The errors come from the profiled Hessian. Given the other parameters, log sigma has a variance of 1 / (2 nu)."""
    optimum, likelihood = found.optimum, found.likelihood
    centre = np.append(optimum.point.parameters, math.log(search_scale(found)) / 2)
    parts = _natural(found, centre)
    moved = [sum(_natural(found, centre + step), []) for step in _STEP * np.eye(len(centre))]
    values = np.array(sum(parts, []))
    jacobian = (np.array(moved) - values) / _STEP
    is_held = optimum.is_undetermined
    slopes, errors = jacobian[:-1], np.zeros(len(values))
    if not likelihood.knows_scale:
        slopes = slopes + np.outer(optimum.slopes.misfit / (2 * optimum.point.misfit), jacobian[-1])
        errors += jacobian[-1] ** 2 / (2 * likelihood.df)
    failure = 0
    if not is_held.all():
        _, solved, failure = lapack.dposv(optimum.slopes.hessian[~is_held][:, ~is_held], slopes[~is_held])
        errors += 2 * (solved * slopes[~is_held]).sum(axis=0)
    is_unknown = (np.abs(jacobian[:-1][is_held]) > 0.01).any(axis=0) | bool(failure)
    errors = np.sqrt(np.where(is_unknown, np.nan, errors))
    ends = np.cumsum([len(part) for part in parts]).tolist()
    *levels, correlation, variance, log_sigma = (
        Estimates(values[start:end], errors[start:end]) for start, end in zip([0, *ends], ends)
    )
    return VarianceComponents(levels, correlation, variance, log_sigma, not failure)


def unused_names(stem: str, taken: set[str]) -> Iterator[str]:
    """mgcv's names for what it adds to the data: g, g.0, g.1 and so on."""
    names = (stem if number < 0 else f"{stem}.{number}" for number in range(-1, 2**31))
    return (name for name in names if name not in taken)


def fitted_levels(found: Estimate, estimates: list[Estimates], taken: set[str]) -> list[Level]:
    """`taken` holds the names of the model's variables."""
    levels: list[Level] = []
    blocks, names, matrices = found.likelihood.columns.blocks, unused_names("g", taken), unused_names("Xr", taken)
    for (span, _, rotation), own, name, matrix in zip(blocks, estimates, names, matrices):
        effects, penalty = found.beta[span], found.optimum.point.penalty[span, span]
        if rotation is None:
            variances = 1 / penalty.diagonal()
        else:
            effects, variances = (
                rotation @ effects,
                np.einsum("ij,ji->i", rotation, np.linalg.solve(penalty, rotation.T)),
            )
        column_names = [f"{matrix}{j + 1}" for j in range(len(effects))] if len(effects) > 1 else [matrix]
        levels.append(
            (SmoothLevel if rotation is None else TensorLevel)(
                name=name,
                right_side=f"{matrix} - 1",
                column_names=column_names,
                labels=["1"],
                parents=np.zeros(1, int),
                effects=effects[None],
                deviations=np.sqrt(search_scale(found) * variances),
                estimates=own,
            )
        )
    for level, effects, own in zip(found.likelihood.covariance.groupings, found.effects, estimates[len(blocks) :]):
        levels.append(
            (DiagonalLevel if level.terms.is_diagonal else Level)(
                name=level.name,
                right_side=level.terms.right_side,
                column_names=level.column_names,
                labels=level.labels,
                parents=level.parents,
                effects=effects @ level.scaling.T,
                deviations=np.exp(own.values[: level.size]),
                estimates=own,
            )
        )
    return levels
