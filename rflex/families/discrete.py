"""The binomial and Poisson families, and their forms with an estimated dispersion."""

from collections.abc import Callable

import numpy as np

from rflex.arguments import warn
from rflex.base.distributions import rbinom, rpois
from rflex.columns.column import Column
from rflex.families.family import Likelihood, Quantiles, Response, Sampler, normal_likelihood
from rflex.families.links import EPS
from rflex.families.quasi_likelihood import GlmFamily


class QuasiBinomial(GlmFamily):
    family, varfun = "quasibinomial", "mu(1-mu)"
    is_binomial = True

    def starting_mean(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return (weights * y + 0.5) / (weights + 1)

    def prepare(
        self, response: Column | np.ndarray, weights: np.ndarray | None = None, *, has_start: bool = False
    ) -> Response:
        y, label = self._numbers(response)
        if weights is None and y.ndim == 1 and ((y == 0) | (y == 1)).all():  # most data, so spare it the rest
            ones = np.ones(len(y))
            return Response(y, ones, ones, y / 2 + 0.25)
        weights = np.ones(len(y)) if weights is None else weights
        if y.ndim == 1:
            y = y if weights.all() else np.where(weights == 0, 0.0, y)
            self.check_range(y, label)
            self._check_whole(weights * y, "#successes")
            return Response(y, weights, np.ones(len(y)), self.starting_mean(y, weights))
        if y.shape[1] != 2:
            raise ValueError(f"{label} has {y.shape[1]} columns; a binomial one has two, the successes and failures")
        self._require(y, y >= 0, label, "must not be negative")
        self._check_whole(y, "counts")
        trials = y[:, 0] + y[:, 1]
        share = y[:, 0] / np.where(trials == 0, 1.0, trials)
        return Response(share, weights * trials, trials, self.starting_mean(share, trials))

    def _factor_numbers(self, response: Column, label: str) -> np.ndarray:
        if len(response.levels) > 2:
            warn(
                f"{label} has {len(response.levels)} levels; the {self.family} family models all the others "
                f"against the first, {response.levels[0]!r}"
            )
        return (response.values != 0).astype(float)

    def _check_whole(self, counts: np.ndarray, what: str) -> None:
        """Without a likelihood, counts need not be whole."""


class Binomial(QuasiBinomial):
    family = "binomial"
    dispersion = 1.0

    def _check_whole(self, counts: np.ndarray, what: str) -> None:
        if np.abs(counts - np.rint(counts)).max(initial=0) > 0.001:
            warn(f"non-integer {what} in a binomial glm!")

    def boundary_warning(self, mu: np.ndarray) -> str | None:
        is_extreme = mu.min() < 10 * EPS or mu.max() > 1 - 10 * EPS
        return "fitted probabilities numerically 0 or 1 occurred" if is_extreme else None

    def _aic(self, y: np.ndarray, trials: np.ndarray, mu: np.ndarray, weights: np.ndarray, deviance: float) -> float:
        from scipy.special import xlog1py, xlogy

        totals = trials if trials.max() > 1 else weights
        if totals.min() == totals.max() == 1:
            chances = np.rint(y)  # in place, since fresh memory costs more than the logarithms
            chances -= 1
            chances += mu
            return -2 * np.einsum("i,i", weights, np.log(np.abs(chances, out=chances), out=chances))
        size, successes = np.rint(totals), np.rint(totals * y)
        repeats = np.where(totals > 0, weights / totals, 0.0)
        ways = _log_factorial(size) - _log_factorial(successes) - _log_factorial(size - successes)
        return -2 * repeats @ (ways + xlogy(successes, mu) + xlog1py(size - successes, -mu))

    def saturated_likelihood(self, response: Response) -> Likelihood:
        y, weights, trials, _ = response
        return normal_likelihood(0, -self.aic(y, trials, y, weights, 0.0) / 2)

    def quantile_function(
        self, probabilities: np.ndarray, mu: np.ndarray, weights: np.ndarray, scale: float
    ) -> Quantiles:
        from scipy.special import betainc

        trials = np.rint(weights)
        if trials.max() <= 1:
            return lambda order: trials * (probabilities[order] > 1 - mu)

        def at_most(y: np.ndarray, i: np.ndarray) -> np.ndarray:
            return np.where(y >= trials[i], 1.0, betainc(np.maximum(trials[i] - y, 1), y + 1, 1 - mu[i]))

        mean, divisor = trials * mu, np.maximum(trials, 1)
        return lambda order: count_quantiles(probabilities[order], mean, mean * (1 - mu), at_most) / divisor

    def sampler(self, mu: np.ndarray, weights: np.ndarray, scale: float) -> Sampler:
        trials = np.rint(weights)
        return lambda: rbinom(len(mu), trials, mu) / np.maximum(trials, 1)


class QuasiPoisson(GlmFamily):
    family, varfun = "quasipoisson", "mu"
    is_poisson = True

    def starting_mean(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return y + 0.1


class Poisson(QuasiPoisson):
    family = "poisson"
    dispersion = 1.0

    def boundary_warning(self, mu: np.ndarray) -> str | None:
        return "fitted rates numerically 0 occurred" if mu.min() < 10 * EPS else None

    def _aic(self, y: np.ndarray, trials: np.ndarray, mu: np.ndarray, weights: np.ndarray, deviance: float) -> float:
        counts = np.rint(y)
        if len(fractional := _fractional(y, counts)):
            warn(
                f"{len(fractional)} non-integer counts, such as {fractional[0]:.7g}, have no Poisson likelihood, "
                "so the AIC is infinite; family=quasipoisson gives the same coefficients"
            )
            return np.inf
        return -2 * weights @ (counts * np.log(mu) - mu - _log_factorial(counts))

    def saturated_likelihood(self, response: Response) -> Likelihood:
        y, weights, trials, _ = response
        if len(fractional := _fractional(y, np.rint(y))):
            raise ValueError(
                f"REML and ML need a Poisson response of whole counts, but it holds {fractional[0]:.7g}; "
                "use family=quasipoisson"
            )
        return normal_likelihood(0, -self.aic(y, trials, np.maximum(y, 1e-300), weights, 0.0) / 2)

    def quantile_function(
        self, probabilities: np.ndarray, mu: np.ndarray, weights: np.ndarray, scale: float
    ) -> Quantiles:
        from scipy.special import pdtr

        return lambda order: count_quantiles(probabilities[order], mu, mu, lambda y, i: pdtr(y, mu[i]))

    def sampler(self, mu: np.ndarray, weights: np.ndarray, scale: float) -> Sampler:
        return lambda: rpois(len(mu), mu)


def _fractional(y: np.ndarray, rounded: np.ndarray) -> np.ndarray:
    return y[np.abs(y - rounded) > 1e-7 * np.maximum(1, y)] if np.count_nonzero(y != rounded) else y[:0]


def _log_factorial(counts: np.ndarray) -> np.ndarray:
    from scipy.special import gammaln

    largest = counts.max()
    if largest < len(counts):
        return gammaln(np.arange(1.0, largest + 2)).take(counts.astype(np.intp))
    return gammaln(counts + 1)


def count_quantiles(
    probabilities: np.ndarray,
    mean: np.ndarray,
    variance: np.ndarray,
    at_most: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> np.ndarray:
    """The least counts at which `at_most` reaches `probabilities`, searched from a normal guess."""
    from scipy.special import ndtri

    trial = np.maximum(np.rint(mean + np.sqrt(variance) * ndtri(probabilities)), 0)
    low, high = np.full(len(mean), -1.0), np.full(len(mean), np.inf)
    rows, step = np.arange(len(mean)), 1.0
    while len(rows) and step < 2.0**200:
        reaches = at_most(trial, rows) >= probabilities[rows]
        high[rows[reaches]], low[rows[~reaches]] = trial[reaches], trial[~reaches]
        is_open = high[rows] - low[rows] > 1
        rows, reaches = rows[is_open], reaches[is_open]
        middle = np.floor((low[rows] + high[rows]) / 2)
        trial = np.where(reaches, np.maximum(high[rows] - step, middle), np.minimum(low[rows] + step, middle))
        step *= 2
    return high
