"""Iteratively reweighted least squares on arrays.

R stops early and takes standard errors from the weights of the last solve, so its digits need its very steps.
"""

import contextlib
import math
from dataclasses import dataclass, replace

import numpy as np

from rflex.arguments import warn
from rflex.families.family import Family, Response
from rflex.formatting.numbers import number_text
from rflex.linear.control import Control
from rflex.linear.least_squares import ALIASING_TOLERANCE, Solution, kernel, linear_predictor, over_blocks, solve_blocks

DEFAULT_CONTROL = Control()


@dataclass(eq=False)
class GlmFit:
    """`solution` and the working weights and response are those of the last solve; the rest is at its result."""

    solution: Solution
    eta: np.ndarray
    mu: np.ndarray
    working_weights: np.ndarray
    working_response: np.ndarray
    deviance: float
    iterations: int
    converged: bool
    boundary: bool  # the last step had to be shortened
    rose: bool = False  # some step raised the deviance

    @property
    def coefficients(self) -> np.ndarray:
        return self.solution.coefficients


class _Scoring:
    """The current means, and the two passes over the rows that each iteration makes."""

    def __init__(self, x: np.ndarray, response: Response, family: Family, offset: np.ndarray | None) -> None:
        self.x, self.y, self.prior, self.family, self.offset = x, response.y, response.weights, family, offset
        self.eta, self.mu, self.weights, self.working = np.empty((4, len(x)))
        self.n_used = int(np.count_nonzero(self.prior))
        self.curves = family.link_function.curves
        self.kernel, self.variance, self.is_always_valid = kernel(), family.variance, family.keeps_means_valid
        # For responses of 0 and 1 the deviance is -2 log of each outcome's probability, at a third of the work.
        self.failures = 1 - self.y if family.is_binomial and not np.count_nonzero(self.y * (1 - self.y)) else None
        self.deviance, self.is_valid = math.nan, False

    def move_to(self, coefficients: np.ndarray | None) -> None:
        """Update eta, mu and the deviance. Without coefficients, eta is taken as it stands."""

        def evaluate(rows: slice) -> tuple[float, bool]:
            eta, family = self.eta[rows], self.family
            if coefficients is not None:
                eta[:] = 0 if self.offset is None else self.offset[rows]
                self.kernel.combine(self.x[rows], coefficients, eta)
            with np.errstate(all="ignore"):
                mu = self.mu[rows] = self.curves.linkinv(eta)
                if self.failures is None:
                    deviance = family.dev_resids(self.y[rows], mu, self.prior[rows]).sum()
                else:
                    deviance = -2 * np.add.reduce(self.prior[rows] * np.log(np.abs(self.failures[rows] - mu)))
            return deviance, self.is_always_valid or (family.valideta(eta) and family.validmu(mu))

        deviances, valid = zip(*over_blocks(evaluate, len(self.x)))
        self.deviance, self.is_valid = float(sum(deviances)), all(valid)

    def solve(self, tolerance: float) -> Solution:
        def reduce(rows: slice) -> np.ndarray:
            eta, mu = self.eta[rows], self.mu[rows]
            with np.errstate(all="ignore"):
                slope = self.curves.mu_eta(eta)
                weights = self.weights[rows] = self.prior[rows] * slope * slope / self.variance(mu)
                linear = eta if self.offset is None else eta - self.offset[rows]
                working = np.add(linear, (self.y[rows] - mu) / slope, out=self.working[rows])
            if np.count_nonzero(slope) < len(slope):
                working[slope == 0] = 0
            return self.kernel.triangle_of(self.x[rows], working, weights)

        return solve_blocks(over_blocks(reduce, len(self.x)), tolerance, self.n_used)


def irls(
    x: np.ndarray,
    response: Response,
    family: Family,
    offset: np.ndarray | None = None,
    control: Control = DEFAULT_CONTROL,
    *,
    start: np.ndarray | None = None,
    etastart: np.ndarray | None = None,
    warns: bool = True,
) -> GlmFit:
    """R's `glm.fit`. `response` comes from `family.prepare`, and `x` holds the intercept's column if there is one."""
    if 0 < np.count_nonzero(response.weights) < len(x):
        return _with_idle_rows(x, response, family, offset, control, start, etastart, warns)
    fit = _iterate(x, response, family, offset, control, start, etastart, warns)
    if (
        start is None
        and etastart is None
        and control.maxit >= DEFAULT_CONTROL.maxit
        and (fit.rose or not fit.converged)
    ):
        with contextlib.suppress(ValueError):
            eta = cautious_start(response, family)
            again = _iterate(x, response, family, offset, control, None, eta, warns=False, descends=True)
            if is_better(again.deviance, fit.deviance, response, family):
                fit = again
        if is_better(null_deviance(response, family), fit.deviance, response, family):
            with contextlib.suppress(ValueError):
                flat = _flat_start(x, response, family, offset)
                again = _iterate(x, response, family, offset, control, flat, None, warns=False, descends=True)
                if is_better(again.deviance, fit.deviance, response, family):
                    fit = again
    if warns:
        _warn_of_trouble(fit, family)
    return fit


def cautious_start(response: Response, family: Family) -> np.ndarray:
    """A linear predictor that suits any unit of the response and the weights.

    R's lies almost on 0 and 1 if the weights are large, and near 0.1 if the counts are tiny, and its steps then stray.
    """
    return family.linkfun((response.y + np.average(response.y, weights=response.weights)) / 2)


def _flat_start(x: np.ndarray, response: Response, family: Family, offset: np.ndarray | None) -> np.ndarray:
    """The coefficients nearest to one mean for all rows. A first step from other means can cross a link's pole."""
    level = family.linkfun(np.full(len(x), np.average(response.y, weights=response.weights)))
    triangle = kernel().triangle_of(x, level if offset is None else level - offset, response.weights)
    return solve_blocks([triangle], ALIASING_TOLERANCE, len(x)).coefficients


def is_better(deviance: float, other: float, response: Response, family: Family) -> bool:
    """Whether a deviance is below another by more than 1%, and by more than a perfect fit leaves."""
    return deviance < 0.99 * other - 1e-6 * null_deviance(response, family)


def has_settled(deviance: float, earlier: float, epsilon: float, response: Response, family: Family) -> bool:
    """R's test. Its 0.1 would pass any step if the weights or the response made all deviances tiny."""
    change, size = abs(deviance - earlier), abs(deviance)
    if not change / (size + 0.1) < epsilon:
        return False
    if change <= 100 * epsilon * size or not np.ptp(response.y[response.weights > 0]):
        return True
    return not change > epsilon * (100 * size + 0.1 * null_deviance(response, family))


def _with_idle_rows(
    x: np.ndarray,
    response: Response,
    family: Family,
    offset: np.ndarray | None,
    control: Control,
    start: np.ndarray | None,
    etastart: np.ndarray | None,
    warns: bool,
) -> GlmFit:
    """Rows without weight are only predicted, so that their means cannot steer the steps."""
    used = response.weights > 0
    counted = Response(*(part[used] for part in response))
    shift, etastart = (None if part is None else part[used] for part in (offset, etastart))
    fit = irls(x[used], counted, family, shift, control, start=start, etastart=etastart, warns=warns)
    eta, (weights, working) = linear_predictor(x, fit.coefficients, offset), np.zeros((2, len(x)))
    weights[used], working[used] = fit.working_weights, fit.working_response
    with np.errstate(all="ignore"):
        return replace(fit, eta=eta, mu=family.linkinv(eta), working_weights=weights, working_response=working)


def _iterate(
    x: np.ndarray,
    response: Response,
    family: Family,
    offset: np.ndarray | None,
    control: Control,
    start: np.ndarray | None,
    etastart: np.ndarray | None,
    warns: bool,
    descends: bool = False,
) -> GlmFit:
    """R's steps; or if it `descends`, steps that are halved until they lower the deviance."""
    state, rose = _Scoring(x, response, family, offset), False
    if not x.shape[1]:
        start, etastart = np.empty(0), None
    if etastart is not None or start is None:
        state.eta[:] = family.linkfun(response.mustart) if etastart is None else etastart
    state.move_to(start if etastart is None else None)
    if not state.is_valid or math.isnan(state.deviance):
        raise ValueError(f"cannot find valid starting values for {_described(family)}; give some with start=")
    tolerance = min(ALIASING_TOLERANCE, control.epsilon / 1000)
    solution = state.solve(tolerance)
    previous, iteration, converged, boundary = start, 0, not x.shape[1], False
    while not converged and iteration < control.maxit:
        iteration += 1
        if iteration > 1 and not family.is_least_squares:
            solution = state.solve(tolerance)
        if not math.isfinite(solution.triangle.sum()):
            raise ValueError(f"the weights of {_described(family)} overflowed in iteration {iteration}; try start=")
        old_deviance = state.deviance
        state.move_to(solution.coefficients)
        if control.trace:
            print(f"Deviance = {number_text(state.deviance, 7)} Iterations - {iteration}")
        boundary = not (state.is_valid and math.isfinite(state.deviance))
        if boundary:
            _halve_step(state, solution.coefficients, previous, control, warns)
        ceiling = old_deviance * (1 + 1e-6) if iteration > 1 or descends and start is not None else math.inf
        rose |= state.deviance > ceiling
        for _ in range(control.maxit if descends and previous is not None else 0):
            if state.deviance <= ceiling:
                break
            _halve_step(state, solution.coefficients, previous, control, False)
        converged = has_settled(state.deviance, old_deviance, control.epsilon, response, family)
        previous = solution.coefficients
    values = state.eta, state.mu, state.weights, state.working, state.deviance
    return GlmFit(solution, *values, iteration, converged, boundary, rose)


def _described(family: Family) -> str:
    return f"the {family.family} family with the {family.link} link"


def _halve_step(state: _Scoring, step: np.ndarray, previous: np.ndarray | None, control: Control, warns: bool) -> None:
    """Move the coefficients `step` back towards the previous ones until the means are valid."""
    if previous is None:
        raise ValueError(
            f"no valid set of coefficients has been found for {_described(state.family)}: "
            "please supply starting values with start="
        )
    if warns:
        warn("step size truncated" + (": out of bounds" if math.isfinite(state.deviance) else " due to divergence"))
    for _ in range(control.maxit):
        step[:] = (step + np.nan_to_num(previous)) / 2
        state.move_to(step)
        if state.is_valid and math.isfinite(state.deviance):
            if control.trace:
                print(f"Step halved: new deviance = {number_text(state.deviance, 7)}")
            return
    raise ValueError(f"cannot correct the step size: no shorter step gives valid means for {_described(state.family)}")


def _warn_of_trouble(fit: GlmFit, family: Family) -> None:
    if not fit.converged:
        warn(f"glm.fit: algorithm did not converge in {fit.iterations} iterations")
    if fit.boundary:
        warn("glm.fit: algorithm stopped at boundary value")
    if remark := family.boundary_warning(fit.mu):
        warn(f"glm.fit: {remark}")


def null_deviance(
    response: Response,
    family: Family,
    offset: np.ndarray | None = None,
    has_intercept: bool = True,
    control: Control = DEFAULT_CONTROL,
    mustart: np.ndarray | None = None,
) -> float:
    """The deviance with only the intercept and the offset. R starts that fit at the full model's means, `mustart`."""
    y, weights = response.y, response.weights
    if has_intercept and offset is not None:
        response = response if mustart is None else response._replace(mustart=mustart)
        return irls(np.ones((len(y), 1)), response, family, offset, control._replace(trace=False), warns=False).deviance
    mean = weights @ y / weights.sum() if has_intercept else family.linkinv(0.0 if offset is None else offset)
    return float(family.dev_resids(y, mean, weights).sum())
