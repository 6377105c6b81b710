"""A family's own parameters by maximum likelihood at given means, as bam estimates them between reweightings."""

import math

import numpy as np

from rflex.additive.fitting.newton import newton_step
from rflex.additive.fitting.row_terms import FittedRows
from rflex.additive.fitting.share import Share
from rflex.additive.fitting.task import Task
from rflex.families.family import Family, Saturated

MAX_HALVINGS = 30
LONGEST_STEP = 4.0
THETA_TOLERANCE = 1e-7
MAX_THETA_STEPS = 100


def scale_shift(task: Task, old: Family, new: Family) -> float:
    """What a new variance power adds to the logarithms of the scale and the working weights, in theta's unit."""
    unit = 1.0 if old is new else task.theta_unit
    return 0.0 if unit == 1 else (old.variance_power - new.variance_power) * math.log(unit)


def with_best_theta(task: Task, rows: FittedRows, scale: float, passes: int) -> tuple[FittedRows, float | None]:
    """The family's own parameters by maximum likelihood at the present means.

    In the first passes an unknown scale is estimated with them, and its logarithm is returned too. Later it is that of
    the working model.
    """
    if not rows.family.n_theta:
        return rows, None
    unit = task.theta_unit
    if unit == 1:
        return _best_theta(task, 1.0, rows, scale, passes)
    best, log_scale = _best_theta(
        task, unit, rows.in_units(unit), scale * unit ** (rows.family.variance_power - 2), passes
    )
    shift = (2 - best.family.variance_power) * math.log(unit)
    return rows.with_family(best.family), None if log_scale is None else log_scale + shift


def _pearson_squares(_: Share, rows: FittedRows) -> tuple[float, int]:
    squares = (np.square(rows.y - rows.mu) / rows.family.variance(rows.mu))[rows.weighted(1.0) > 0]
    return squares.sum(), len(squares)


def _best_theta(
    task: Task, response_unit: float, rows: FittedRows, scale: float, passes: int
) -> tuple[FittedRows, float | None]:
    count = rows.family.n_theta
    likelihood, size = task.saturated_likelihood(rows.family, response_unit), count + (not task.scale and passes <= 4)

    def evaluate(parameters: np.ndarray) -> tuple[float, np.ndarray, FittedRows, Saturated]:
        moved = rows.with_family(rows.family.at(parameters[:count]))
        saturated = likelihood(moved.family.theta, np.exp(parameters[-1]))
        return moved.deviance() / (2 * np.exp(parameters[-1])) - saturated.value, parameters, moved, saturated

    start = scale
    if size > count:
        start = np.divide(*task.total(_pearson_squares, rows))
    value, parameters, best, saturated = evaluate(np.append(rows.family.theta, np.log(start)))
    for _ in range(MAX_THETA_STEPS):
        first, second = best.theta_slopes()
        unit, hessian = np.exp(-parameters[-1]), np.zeros((count + 1, count + 1))
        misfit_slope = np.append(unit * first, -value - saturated.value)
        hessian[:count, :count] = unit * second
        hessian[count] = hessian[:, count] = -misfit_slope
        gradient = misfit_slope - saturated.gradient
        active = (np.abs(gradient) > THETA_TOLERANCE * (abs(value) + 1)) & (np.arange(count + 1) < size)
        if not active.any():
            break
        step, curvatures = newton_step(gradient, hessian - saturated.hessian, active, 0.0, LONGEST_STEP)
        if curvatures[0] <= 0:
            step = newton_step(gradient, hessian - saturated.hessian, active, 1e-5, LONGEST_STEP)[0]
        trials = (evaluate(parameters + step / 2**halvings) for halvings in range(MAX_HALVINGS))
        better = next((trial for trial in trials if trial[0] <= value), None)
        if better is None:
            break
        value, parameters, best, saturated = better
    return best, parameters[-1] if size > count else None
