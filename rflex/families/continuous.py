"""The normal, gamma and inverse Gaussian families. Their `aic` takes the mean deviance for the scale."""

import math
from collections.abc import Sequence

import numpy as np

from rflex.base.distributions import rgamma, rnorm, runif
from rflex.families.calculus import polygamma
from rflex.families.family import Likelihood, Quantiles, Response, Sampler, Saturated, normal_likelihood
from rflex.families.quasi_likelihood import GlmFamily


def _normal_constant(weights: np.ndarray) -> float:
    return np.log(weights).sum() / 2 - len(weights) * math.log(2 * math.pi) / 2


class Gaussian(GlmFamily):
    family, varfun = "gaussian", "constant"

    @property
    def is_linear_model(self) -> bool:
        return self.is_least_squares

    def _aic(self, y: np.ndarray, trials: np.ndarray, mu: np.ndarray, weights: np.ndarray, deviance: float) -> float:
        return len(y) * (np.log(2 * np.pi * deviance / len(y)) + 1) + 2 - np.log(weights).sum()

    def aic_at_scale(
        self, response: Response, mu: np.ndarray, deviance: float, scale: float, is_estimated: bool
    ) -> float:
        if is_estimated:
            return self.aic(response.y, response.trials, mu, response.weights, deviance)
        return deviance / scale - 2 * self.saturated_likelihood(response)((), scale).value

    def aic_of_part(
        self, response: Response, mu: np.ndarray, deviance: float, scale: float, is_estimated: bool, share: float,
        mean_weight: float,
    ) -> float:  # fmt: skip
        own = self.aic_at_scale(response, mu, deviance * share, scale, is_estimated)
        return own - 2 * (1 - share) * is_estimated

    def saturated_likelihood(self, response: Response) -> Likelihood:
        return normal_likelihood(len(response.y), _normal_constant(response.weights))

    def quantile_function(
        self, probabilities: np.ndarray, mu: np.ndarray, weights: np.ndarray, scale: float
    ) -> Quantiles:
        from scipy.special import ndtri

        normal, spread = ndtri(probabilities), np.sqrt(scale / weights)
        return lambda order: mu + spread * normal[order]

    def sampler(self, mu: np.ndarray, weights: np.ndarray, scale: float) -> Sampler:
        return lambda: rnorm(len(mu), mu, np.sqrt(scale / weights))


class _Positive(GlmFamily):
    def aic_at_scale(
        self, response: Response, mu: np.ndarray, deviance: float, scale: float, is_estimated: bool
    ) -> float:
        return self.aic_of_part(response, mu, deviance, scale, is_estimated, 1.0, response.weights.mean())

    def aic_of_part(
        self, response: Response, mu: np.ndarray, deviance: float, scale: float, is_estimated: bool, share: float,
        mean_weight: float,
    ) -> float:  # fmt: skip
        # The scale is that of a row of weight 1, and R's likelihood takes it for that of every row.
        rescaled = response._replace(weights=response.weights / mean_weight)
        return super().aic_of_part(rescaled, mu, deviance, scale / mean_weight, is_estimated, share, 1.0)


class GammaFamily(_Positive):
    family, varfun = "Gamma", "mu^2"

    def _aic(self, y: np.ndarray, trials: np.ndarray, mu: np.ndarray, weights: np.ndarray, deviance: float) -> float:
        from scipy.special import gammaln

        shape, ratio = weights.sum() / deviance, y / mu
        per_row = shape * (np.log(ratio) - ratio + 1) - np.log(y)
        return -2 * (weights @ per_row + weights.sum() * (shape * np.log(shape) - shape - gammaln(shape))) + 2

    def saturated_likelihood(self, response: Response) -> Likelihood:
        (distinct, counts), constant = np.unique(response.weights, return_counts=True), -np.log(response.y).sum()

        def likelihood(_: Sequence[float], scale: float) -> Saturated:
            value, slope, bend = (counts @ term for term in gamma_peak(distinct / scale))
            return Saturated(constant + value, np.array([slope]), np.array([[bend]]))

        return likelihood

    def quantile_function(
        self, probabilities: np.ndarray, mu: np.ndarray, weights: np.ndarray, scale: float
    ) -> Quantiles:
        from scipy.special import gammaincinv

        if np.ptp(weights):
            return lambda order: mu * gammaincinv(weights / scale, probabilities[order]) * scale / weights
        standard = gammaincinv(weights[0] / scale, probabilities) * scale / weights[0]
        return lambda order: mu * standard[order]

    def scale_for_draws(self, y: np.ndarray, mu: np.ndarray, weights: np.ndarray, mean_deviance: float) -> float:
        """The maximum-likelihood estimate, by Newton's method from the approximation of McCullagh and Nelder (8.3)."""
        shape, deviance = (
            (6 + 2 * mean_deviance) / (mean_deviance * (6 + mean_deviance)),
            self.dev_resids(y, mu, weights),
        )
        for _ in range(50):
            _, slope, bend = (term.sum() for term in gamma_peak(weights * shape))
            step = (slope + shape * deviance.sum() / 2) / (bend + slope)
            shape *= max(1 + step, 0.1)
            if abs(step) < 1e-10:
                break
        return 1 / shape

    def sampler(self, mu: np.ndarray, weights: np.ndarray, scale: float) -> Sampler:
        return lambda: rgamma(len(mu), weights / scale, scale=mu * scale / weights)


def gamma_peak(shape: np.ndarray | float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The log-density at 1 of a gamma variable with mean 1, and its two derivatives in -log(shape)."""
    from scipy.special import gammaln

    slope = shape * (polygamma(0, shape) - np.log(shape))
    return shape * np.log(shape) - shape - gammaln(shape), slope, shape - slope - shape * shape * polygamma(1, shape)


class InverseGaussian(_Positive):
    family, varfun = "inverse.gaussian", "mu^3"

    def validmu(self, mu: np.ndarray) -> bool:
        return True  # as in R

    def _aic(self, y: np.ndarray, trials: np.ndarray, mu: np.ndarray, weights: np.ndarray, deviance: float) -> float:
        total = weights.sum()
        return total * (np.log(2 * np.pi * deviance / total) + 1) + 3 * weights @ np.log(y) + 2

    def saturated_likelihood(self, response: Response) -> Likelihood:
        return normal_likelihood(len(response.y), _normal_constant(response.weights) - 1.5 * np.log(response.y).sum())

    def sampler(self, mu: np.ndarray, weights: np.ndarray, scale: float) -> Sampler:
        """Michael, Schucany and Haas (1976)."""

        def draw() -> np.ndarray:
            spread = mu * (scale / weights) * rnorm(len(mu)) ** 2
            larger = mu * (1 + (spread + np.sqrt(spread * (4 + spread))) / 2)
            return np.where(runif(len(mu)) > larger / (mu + larger), larger, mu * mu / larger)

        return draw
