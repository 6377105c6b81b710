"""The linear mixed model, and the loops round it: variances that follow the fit, and penalised quasi-likelihood."""

import sys
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from rflex.additive.mixed.columns import Columns
from rflex.additive.mixed.correlations import Correlation
from rflex.additive.mixed.covariance import Covariance
from rflex.additive.mixed.grouping import Layout
from rflex.additive.mixed.likelihood import Likelihood
from rflex.additive.mixed.search import Optimum, minimise
from rflex.additive.mixed.variances import Spread, Variance
from rflex.arguments import warn
from rflex.columns.column import Column
from rflex.families.family import Family

_MOST_RENEWALS = 100
_PQL_TOLERANCE = 1e-6
# Eliminating the random effects is a subtraction. If it shrinks the sum of squares more than this, too few digits stay.
_MOST_CANCELLED = 2.5e7


@dataclass(frozen=True)
class Estimate:
    """One linear mixed model at its optimum, on the sorted rows."""

    likelihood: Likelihood
    optimum: Optimum
    response: np.ndarray
    is_settled: bool = True  # whether the loop round it converged

    @cached_property
    def beta(self) -> np.ndarray:
        return self.optimum.point.change + self.likelihood.reference

    @property
    def free(self) -> np.ndarray:
        """The parameters of the covariance."""
        return self.optimum.point.parameters[self.likelihood.n_smoothing :]

    @cached_property
    def effects(self) -> list[np.ndarray]:
        return self.likelihood.covariance.effects(self.free.tolist(), self.optimum.point.change)

    @cached_property
    def fitted(self) -> np.ndarray:
        """A row for the fixed effects, and one more with the effects of each level added."""
        columns, groupings = self.likelihood.columns, self.likelihood.covariance.groupings
        spans = [slice(columns.n_random, None), *(block.columns for block in columns.blocks)]
        parts = [columns.values[:, span] @ self.beta[span] for span in spans]
        for level, effects in zip(groupings, self.effects):
            parts.append(np.einsum("ij,ij->i", level.columns, effects.repeat(np.diff(level.bounds), axis=0)))
        for outer, inner in zip(parts, parts[1:]):
            inner += outer
        return np.array(parts)


@dataclass(frozen=True)
class Problem:
    columns: Columns
    layout: Layout
    correlation: Correlation | None
    is_reml: bool
    knows_scale: bool

    def fit(self, response: np.ndarray, spread: Spread, earlier: Estimate | None = None) -> Estimate:
        columns = self.columns
        reference = self._rough_fit(response) if earlier is None else earlier.beta
        rest = response - columns.values @ reference
        covariance = Covariance(self.layout, self.correlation, spread, columns.values, rest)
        likelihood = Likelihood(columns, covariance, reference, self.is_reml, self.knows_scale)
        if not self.knows_scale and np.abs(rest).max() <= 1e-14 * np.abs(response).max():
            raise ValueError("the response is constant or is fitted exactly, so there is no scale to estimate")
        start = None
        if earlier is not None:
            # From the end of its range, a parameter would not come back.
            start, kept = likelihood.start.copy(), np.flatnonzero(~earlier.optimum.is_undetermined)
            start[kept] = earlier.optimum.point.parameters[kept]
        found = Estimate(likelihood, minimise(likelihood, start), response)
        if covariance.products(found.free.tolist()).gram[-1, -1] > _MOST_CANCELLED * found.optimum.point.misfit:
            raise ValueError(
                "the groups differ thousands of times more than the rows within them, so that rounding would decide "
                "the fit; put the grouping factor in the formula instead of in random"
            )
        return found

    def _rough_fit(self, response: np.ndarray) -> np.ndarray:
        """The fixed effects first, so that the response's origin cannot leak into the smooths."""
        values, n_random = self.columns.values, self.columns.n_random
        beta = response @ values
        beta[:n_random] = 0
        system = values.T @ values + np.tensordot(1e-4 * np.exp(self.columns.start), self.columns.penalties, 1)
        _, change, failure = lapack.dposv(system, (response - values @ beta) @ values)
        return np.asarray(beta if failure else beta + change)

    def fit_following(self, response: np.ndarray, variance: Variance) -> Estimate:
        """The fixed point at which the variance function's covariate is the fit itself."""
        estimate = self.fit(response, Spread.constant(len(response)))
        for _ in range(_MOST_RENEWALS):
            fitted = estimate.fitted[-1]
            estimate = self.fit(response, variance.spread([Column(fitted)], self.layout.by_group), estimate)
            if np.abs(estimate.fitted[-1] - fitted).max() <= 1e-8 * np.ptp(fitted):
                return estimate
        warn(f"gamm did not converge: the fitted values of {variance.name} still change after {_MOST_RENEWALS} rounds")
        return Estimate(estimate.likelihood, estimate.optimum, response, is_settled=False)

    def fit_by_pql(
        self,
        family: Family,
        y: np.ndarray,
        weights: np.ndarray,
        offset: np.ndarray,
        eta: np.ndarray,
        most: int,
        talks: bool,
    ) -> Estimate:
        """Breslow and Clayton (1993), JASA 88, 9. R's rule for stopping is loose, so its results depend on it."""
        if talks:
            print(f"\n Maximum number of PQL iterations:  {most} ")
        estimate = None
        for iteration in range(1, most + 1):
            if talks:
                print(f"iteration {iteration}", file=sys.stderr)
            mu, slope = np.asarray(family.linkinv(eta)), np.asarray(family.mu_eta(eta))
            working, logs = eta - offset + (y - mu) / slope, np.log(family.variance(mu) / (weights * slope**2)) / 2
            if not (family.valideta(eta) and family.validmu(mu) and np.isfinite(working + logs).all()):
                raise ValueError(
                    f"at PQL iteration {iteration} the means are outside the range of the {family.family} family; "
                    "try another link, a simpler model or mustart="
                )
            if estimate is None or not family.is_least_squares:
                # Afresh, as in R: the last pass's optimum may lead to another maximum, and so to another stop.
                estimate = self.fit(working, Spread.known(logs, is_relative=not self.knows_scale))
            before, eta = eta, estimate.fitted[-1] + offset
            if np.square(eta - before).sum() < _PQL_TOLERANCE * np.square(eta).sum():
                return estimate
        assert estimate is not None
        warn("gamm not converged, try increasing niterPQL")
        return Estimate(estimate.likelihood, estimate.optimum, estimate.response, is_settled=False)
