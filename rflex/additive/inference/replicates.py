"""Responses that a fitted gam might have given: its quantiles and random draws, by family."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from rflex.base.distributions import rbinom, rgamma, rnorm, rpois, rt, runif

if TYPE_CHECKING:
    from rflex.additive.model import Gam

Quantiles = Callable[[np.ndarray], np.ndarray]


def _kind(fit: "Gam") -> str:
    return getattr(fit.family, "kind", None) or fit.family.family


def quantile_function(fit: "Gam", probabilities: np.ndarray) -> Quantiles | None:
    """A function that gives each row its quantile at `probabilities[order]`, or None if the family has none."""
    kind, mu, weights, scale = _kind(fit), fit.mu[fit.counted], fit.prior[fit.counted], fit.sig2
    if kind == "gaussian":
        normal, spread = special.ndtri(probabilities), np.sqrt(scale / weights)
        return lambda order: mu + spread * normal[order]
    if kind == "Gamma":
        if np.ptp(weights):
            return lambda order: mu * special.gammaincinv(weights / scale, probabilities[order]) * scale / weights
        standard = special.gammaincinv(weights[0] / scale, probabilities) * scale / weights[0]
        return lambda order: mu * standard[order]
    if kind == "betar":
        (theta,) = fit.family.natural
        return lambda order: _inside(special.betaincinv(theta * mu, theta * (1 - mu), probabilities[order]))
    if kind == "poisson":
        return lambda order: _count_quantiles(probabilities[order], mu, mu, lambda y, i: special.pdtr(y, mu[i]))
    if kind == "nb":
        (size,) = fit.family.natural
        chance, variance = size / (size + mu), mu + mu * mu / size
        return lambda order: _count_quantiles(
            probabilities[order], mu, variance, lambda y, i: special.betainc(size, y + 1, chance[i])
        )
    if kind != "binomial":
        return None
    trials = np.rint(weights)

    def at_most(y: np.ndarray, i: np.ndarray) -> np.ndarray:
        return np.where(y >= trials[i], 1.0, special.betainc(np.maximum(trials[i] - y, 1), y + 1, 1 - mu[i]))

    if trials.max() <= 1:
        return lambda order: trials * (probabilities[order] > 1 - mu)
    mean = trials * mu
    return lambda order: _count_quantiles(probabilities[order], mean, mean * (1 - mu), at_most) / np.maximum(trials, 1)


def _inside(shares: np.ndarray) -> np.ndarray:
    return np.clip(shares, 100 * 2.0**-52, 1 - 100 * 2.0**-52)


def _count_quantiles(
    probabilities: np.ndarray,
    mean: np.ndarray,
    variance: np.ndarray,
    at_most: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> np.ndarray:
    """The least counts at which `at_most` reaches `probabilities`, searched from a normal guess."""
    trial = np.maximum(np.rint(mean + np.sqrt(variance) * special.ndtri(probabilities)), 0)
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


def sampler(fit: "Gam") -> Callable[[], np.ndarray] | None:
    """A function that draws a response for each row that has weight, or None for the quasi families."""
    mu, weights, scale, n = fit.mu[fit.counted], fit.prior[fit.counted], fit.sig2, fit.nobs()
    theta: tuple[float, ...] = getattr(fit.family, "natural", ())
    samplers: dict[str, Callable[[], np.ndarray]] = {
        "gaussian": lambda: rnorm(n, mu, np.sqrt(scale / weights)),
        "poisson": lambda: rpois(n, mu),
        "binomial": lambda: rbinom(n, np.rint(weights), mu) / np.maximum(np.rint(weights), 1),
        "Gamma": lambda: rgamma(n, weights / scale, scale=mu * scale / weights),
        "inverse.gaussian": lambda: _inverse_gaussian(mu, scale / weights),
        "nb": lambda: np.array([rpois(1, rgamma(1, theta[0], scale=mean / theta[0]))[0] for mean in mu.tolist()]),
        "betar": lambda: _inside(special.betaincinv(theta[0] * mu, theta[0] * (1 - mu), runif(n))),
        "scat": lambda: mu + theta[1] * rt(n, theta[0]),
        "tw": lambda: _tweedie(mu, theta[0], scale),
    }
    return samplers.get(_kind(fit))


def _inverse_gaussian(mu: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Michael, Schucany and Haas (1976)."""
    spread = mu * scale * rnorm(len(mu)) ** 2
    larger = mu * (1 + (spread + np.sqrt(spread * (4 + spread))) / 2)
    return np.where(runif(len(mu)) > larger / (mu + larger), larger, mu * mu / larger)


def _tweedie(mu: np.ndarray, power: float, scale: float) -> np.ndarray:
    """Each is the sum of a Poisson number of gamma variables."""
    owners = np.repeat(np.arange(len(mu)), rpois(len(mu), mu ** (2 - power) / ((2 - power) * scale)))
    if not len(owners):
        return np.zeros(len(mu))
    sizes = scale * (power - 1) * mu[owners] ** (power - 1)
    return np.bincount(owners, rgamma(len(owners), (2 - power) / (power - 1), scale=sizes), len(mu))
