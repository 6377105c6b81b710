"""-2 log-likelihood of the mixed model, with the scale profiled out, and its derivatives.

With M = [X y]' Omega^-1 [X y], H = M_XX + S and r the least penalised sum of squares, it is

    nu (1 + log(2 pi r / nu)) + log|Omega| + log|H| - log|S|,

where ML has nu = n and takes H on the random columns alone. The parameters are the log smoothing parameters, whose
derivatives are exact, and then those of Omega, for which M and log|Omega| are differenced.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from rflex.additive.mixed.columns import Columns
from rflex.additive.mixed.covariance import Covariance

_EPS = 2.0**-52


class Point(NamedTuple):
    parameters: np.ndarray
    value: float
    noise: float  # the size of the value's rounding errors
    misfit: float  # r
    change: np.ndarray  # the coefficients less the reference
    gram: np.ndarray
    log_det: float  # of Omega
    penalty: np.ndarray
    factor: np.ndarray  # of H, upper triangular


class Slopes(NamedTuple):
    gradient: np.ndarray
    hessian: np.ndarray
    misfit: np.ndarray  # the gradient of r


class Likelihood:
    """The covariance's response is y less the fit of the `reference` coefficients, so that r does not cancel."""

    def __init__(
        self, columns: Columns, covariance: Covariance, reference: np.ndarray, is_reml: bool, knows_scale: bool
    ) -> None:
        self.columns, self.covariance, self.reference, self.knows_scale = columns, covariance, reference, knows_scale
        self.n_rows, self.width = columns.values.shape
        self.n_smoothing = len(columns.start)
        self.df = self.n_rows - is_reml * len(columns.fixed_names)
        self.n_integrated = self.width if is_reml else columns.n_random
        self.start = np.concatenate([columns.start, covariance.start])
        self._constant = -2 * is_reml * float(np.log(np.abs(columns.scaling.diagonal())).sum())
        self._flat_penalties = columns.penalties.reshape(self.n_smoothing, self.width**2)
        self._tensors = [block for block in columns.blocks if block.rotation is not None]
        self._ranks = np.zeros(self.n_smoothing)
        for block in columns.blocks:
            self._ranks[block.parameters] = (block.columns.stop - block.columns.start) * (block.rotation is None)

    def at(self, parameters: np.ndarray) -> Point | None:
        """None where a matrix is not positive definite."""
        width, rho, free = self.width, parameters[: self.n_smoothing], parameters[self.n_smoothing :].tolist()
        gram, log_det = self.covariance.reduced(free)
        penalty = (np.exp(rho) @ self._flat_penalties).reshape(width, width)
        factor, failure = lapack.dpotrf(gram[:width, :width] + penalty)
        if failure or math.isnan(log_det):
            return None
        change = lapack.dpotrs(factor, gram[width, :width] - penalty @ self.reference)[0]
        beta = change + self.reference
        misfit = float(gram[width, width] + change @ (gram[:width, :width] @ change - 2 * gram[width, :width]))
        misfit += float(beta @ penalty @ beta)
        if not misfit > 0:
            return None
        value = log_det + self._constant + 2 * np.log(factor.diagonal()[: self.n_integrated]).sum() - self._ranks @ rho
        for block in self._tensors:
            value -= np.linalg.slogdet(penalty[block.columns, block.columns])[1]
        if self.knows_scale:
            value += self.df * math.log(2 * math.pi) + misfit
        else:
            value += self.df * (1 + math.log(2 * math.pi * misfit / self.df))
        cancelled = self._weight(misfit) * self.covariance.products(free).gram[width, width]
        noise = 8 * _EPS * (self.n_rows + cancelled + abs(log_det))
        if not math.isfinite(value):
            return None
        return Point(parameters, float(value), float(noise), misfit, change, gram, log_det, penalty, factor)

    def _weight(self, misfit: float) -> float:
        """The derivative of the value in r."""
        return 1.0 if self.knows_scale else self.df / misfit

    def slopes(self, point: Point, spacing: list[float]) -> Slopes:
        """`spacing` has the steps of the differences. The result holds NaN if they leave the feasible region."""
        width, count, size, weight = self.width, self.n_smoothing, self.n_integrated, self._weight(point.misfit)
        total, beta = len(point.parameters), point.change + self.reference
        root = lapack.dtrtri(point.factor)[0]
        integrated = root[:size, :size] @ root[:size, :size].T
        residual = np.concatenate([-point.change, [1.0]])
        # To first order in M, the value is its inner product with this, plus log|Omega|.
        sensitivity = residual[:, None] * (weight * residual)
        sensitivity[:size, :size] += integrated

        changes, gradient, hessian = np.zeros((total, width + 1, width + 1)), np.empty(total), np.zeros((total, total))
        self._difference(point, spacing, sensitivity, changes[count:], gradient[count:], hessian[count:, count:])
        changes[:count, :width, :width] = self.columns.penalties * np.exp(point.parameters[:count, None, None])
        pulls = changes @ residual
        pulls[:count, :width] = changes[:count, :width, :width] @ -beta
        misfit = pulls @ residual
        misfit[:count] = pulls[:count, :width] @ -beta
        turned = integrated @ changes[:, :size, :size]
        gradient[:count] = weight * misfit[:count] + turned[:count].trace(axis1=1, axis2=2)
        hessian.reshape(-1)[: count * (total + 1) : total + 1] = gradient[:count]
        gradient[:count] -= self._ranks
        pulled = pulls[:, :width] @ root
        hessian -= 2 * weight * (pulled @ pulled.T) + _traces_of_products(turned)
        if not self.knows_scale:
            hessian -= misfit[:, None] * (weight / point.misfit * misfit)
        for span, own, _ in self._tensors:
            shares = np.linalg.solve(point.penalty[span, span], changes[own, span, span])
            traces = shares.trace(axis1=1, axis2=2)
            gradient[own] -= traces
            hessian[own, own] -= np.diag(traces) - _traces_of_products(shares)
        return Slopes(gradient, hessian, misfit)

    def _difference(
        self,
        point: Point,
        spacing: list[float],
        sensitivity: np.ndarray,
        changes: np.ndarray,
        gradient: np.ndarray,
        hessian: np.ndarray,
    ) -> None:
        """Fill in the derivatives of M, and the first two of the value as far as it is linear in M."""
        centre = point.parameters[self.n_smoothing :].tolist()

        def moved(*steps: tuple[int, float]) -> tuple[np.ndarray, float]:
            free = centre.copy()
            for place, step in steps:
                free[place] += step
            gram, log_det = self.covariance.reduced(free)
            gram = gram - point.gram
            return gram, float(np.vdot(gram, sensitivity)) + (log_det - point.log_det)

        # In this order, points that differ only in Psi follow each other and share their pass over the rows.
        rises: list[float] = []
        for i, step in enumerate(spacing):
            (below, fall), (above, rise) = moved((i, -step)), moved((i, step))
            changes[i] = (above - below) / (2 * step)
            gradient[i], hessian[i, i] = (rise - fall) / (2 * step), (rise + fall) / step**2
            for j, (other, other_rise) in enumerate(zip(spacing, rises)):
                hessian[i, j] = hessian[j, i] = (moved((i, step), (j, other))[1] - rise - other_rise) / (step * other)
            rises.append(rise)


def _traces_of_products(matrices: np.ndarray) -> np.ndarray:
    shape = len(matrices), matrices.shape[1] ** 2
    return np.asarray(matrices.reshape(shape) @ matrices.transpose(0, 2, 1).reshape(shape).T)
