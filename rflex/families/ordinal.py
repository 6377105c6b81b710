"""Ordered classes, as the intervals in which a logistic variable with the mean mu falls."""

import math
from dataclasses import dataclass, replace
from itertools import islice
from typing import Self

import numpy as np

from rflex.arguments import as_count, as_number, public
from rflex.base.distributions import runif
from rflex.columns.column import Column
from rflex.families.family import Sampler, ThetaDerivatives
from rflex.families.latent import LatentFamily
from rflex.families.links import link_among
from rflex.families.primitives import PRIMITIVES, log_positive, softplus
from rflex.families.series import Series, variables
from rflex.hints import Numbers

# Stands for the infinite ends of the outer intervals.
FAR = 1e100


def _log_chance(mu: Series, lower: float, upper: float) -> Series:
    """That of an interval, as a product that does not cancel in either tail."""
    return np.log(-np.expm1(lower - upper)) - ((mu - upper).through(softplus) + (lower - mu).through(softplus))


@dataclass(frozen=True, repr=False)
class OrderedCategorical(LatentFamily):
    """The first cut point is -1, and theta holds the logarithms of the gaps; NaN until the response gives a start."""

    varfun = "ordered"
    is_on_response_scale = False

    @property
    def natural(self) -> tuple[float, ...]:
        return tuple(np.cumsum([-1, *np.exp(self.theta)]).tolist())

    def named(self) -> Self:
        return replace(self, family=f"Ordered Categorical({','.join(f'{round(a, 2) + 0:.15g}' for a in self.natural)})")

    def _factor_numbers(self, response: Column, label: str) -> np.ndarray:
        raise ValueError(f"{label} is a factor; ocat needs its codes, from 1 to R, as in as.numeric(y)")

    def check_range(self, y: np.ndarray, label: str) -> None:
        count = len(self.theta) + 2
        self._require(y, (y >= 1) & (y <= count) & (y == np.round(y)), label, f"must be whole, from 1 to R = {count},")

    @property
    def estimates_spread(self) -> bool:
        return True

    def started(self, y: np.ndarray) -> Self:
        if not np.isnan(self.theta).any():
            return self
        below = np.cumsum(np.bincount(y.astype(np.intp), minlength=len(self.theta) + 3)[1:] + 1)
        return self.at(np.log(np.maximum(np.diff(np.log(below[:-1] / (below[-1] - below[:-1]))), 0.01)))

    def starting_mean(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        cuts = self.started(y[weights > 0]).natural
        edges = np.array([cuts[0] - 1, *cuts, cuts[-1] + 1])
        return (edges[1:] + edges[:-1])[y.astype(np.intp) - 1] / 2

    def _interval(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        edges, classes = np.array([-FAR, *self.natural, FAR]), y.astype(np.intp)
        return edges[classes - 1], edges[classes]

    def _sides(self, y: np.ndarray, mu: np.ndarray) -> np.ndarray:
        """h is the sum of their softplus, which vanishes far below 0, less `log_positive` of the class's theta."""
        lower, upper = self._interval(y)
        return np.maximum([mu - upper, lower - mu], -100)

    def fitting_deviance(self, y: np.ndarray, mu: np.ndarray) -> np.ndarray:
        gaps = np.array([0, 0, *next(log_positive(np.array(self.theta))), 0])
        return 2 * (next(softplus(self._sides(y, mu))).sum(axis=0) - gaps[y.astype(np.intp)])

    def _side_derivatives(self, y: np.ndarray, mu: np.ndarray, order: int) -> tuple[np.ndarray, np.ndarray]:
        """Those in mu, from the first, of the terms of the upper and of the lower cut point."""
        both = np.array(list(islice(PRIMITIVES["expit"](self._sides(y, mu)), order)))
        both[::2, 1] *= -1
        return both[:, 0], both[:, 1]

    def mu_derivatives(self, y: np.ndarray, mu: np.ndarray, order: int) -> list[np.ndarray]:
        return list(np.add(*self._side_derivatives(y, mu, order)))

    def theta_derivatives(self, y: np.ndarray, mu: np.ndarray) -> ThetaDerivatives:
        """A gap moves the cut points above it, which for their terms is the same as moving mu the other way."""
        (upper, lower), gaps = self._side_derivatives(y, mu, 4), np.exp(self.theta)
        _, slopes, bends = islice(log_positive(np.array(self.theta)), 3)
        moved = [upper * (y > j + 1) + lower * (y > j + 2) for j in range(len(gaps))]
        first = [terms * -gap for terms, gap in zip(moved, gaps)]
        second = {(j, k): moved[k][1:] * (gaps[j] * gaps[k]) for k in range(len(gaps)) for j in range(k + 1)}
        for j, terms in enumerate(first):
            second[j, j] += terms[:3]
            second[j, j][0] -= bends[j] * (y == j + 2)
            terms[0] -= slopes[j] * (y == j + 2)
        numbers = range(len(gaps))
        return ThetaDerivatives(
            list(map(list, first)), [[list(second[min(j, k), max(j, k)]) for k in numbers] for j in numbers]
        )

    def predicted_response(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        (mean,), edges = variables([eta], 1), [-FAR, *self.natural, FAR]
        with np.errstate(all="ignore"):
            chances = [np.exp(_log_chance(mean, lower, upper)) for lower, upper in zip(edges, edges[1:])]
        return np.column_stack([p.value for p in chances]), np.column_stack([p.derivative(0) for p in chances])

    @property
    def response_bounds(self) -> tuple[float, float]:
        return 0, 1

    def _class_of(self, latent: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.natural, latent) + 1.0

    def excess(self, y: np.ndarray, mu: np.ndarray) -> np.ndarray:
        return y - self._class_of(mu)

    def is_above(self, y: np.ndarray, mu: np.ndarray) -> np.ndarray:
        lower, upper = self._interval(y)
        return lower + upper > 2 * mu

    def sampler(self, mu: np.ndarray, weights: np.ndarray, scale: float) -> Sampler:
        return lambda: self._class_of(mu + np.log((chances := runif(len(mu))) / (1 - chances)))


@public
def ocat(theta: Numbers | None = None, link: str = "identity", R: int | None = None) -> OrderedCategorical:
    """The family for ordered classes, coded from 1 to R: proportional odds, with cut points that `gam` estimates.

    `predict(type="response")` gives each class's probability, and `fit.family.getTheta(True)` the cut points.

    Parameters
    ----------
    theta : sequence of float, optional
        Positive values fix the R - 2 gaps between the cut points, of which the first is -1.
    link : str
        Only "identity".
    R : int
        The number of classes, unless `theta` implies it.

    Returns
    -------
    family

    References
    ----------
    Wood, Pya and Saefken (2016), Journal of the American Statistical Association 111, 1548.

    Examples
    --------
    >>> fit = gam("1 + (upo3 > 6) + (upo3 > 15) ~ s(sbtp)", data("ozone"), family=ocat(R=3))
    >>> predict(fit, type="response").shape
    (330, 3)
    """
    if theta is None and R is None:
        raise ValueError("ocat needs R, the number of classes, as in ocat(R=4)")
    gaps = [] if theta is None else [as_number(gap, "theta") for gap in np.ravel(theta)]
    count = len(gaps) if R is None else as_count(R, "R", minimum=2, maximum=1000) - 2
    if theta is not None and len(gaps) != count:
        raise ValueError(f"theta must hold R - 2 = {count} gaps between cut points; got {len(gaps)}")
    is_fixed = theta is not None and min(gaps, default=1) > 0
    start = tuple(map(math.log, gaps)) if is_fixed else (math.nan,) * count
    return OrderedCategorical("Ordered Categorical", link_among(link, ("identity",), "ocat"), start, not is_fixed)
