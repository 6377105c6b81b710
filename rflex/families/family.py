"""What every family can do, under the names of R's components where it has them. h is half a row's deviance."""

import math
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from rflex.columns.column import Column
from rflex.families.calculus import Term, in_eta
from rflex.families.links import Link, Values, is_between


class Response(NamedTuple):
    """A response made ready for a family."""

    y: np.ndarray  # a proportion for the binomial
    weights: np.ndarray  # the prior weights, times the totals of a two-column binomial response
    trials: np.ndarray  # those totals; otherwise ones
    mustart: np.ndarray


def first_column(y: np.ndarray) -> np.ndarray:
    """The response's values as they were recorded. A censored one has further columns."""
    return y if y.ndim == 1 else y[:, 0]


class Saturated(NamedTuple):
    """The saturated log-likelihood, with derivatives in the family's parameters and then the log scale."""

    value: float
    gradient: np.ndarray
    hessian: np.ndarray


class ThetaDerivatives(NamedTuple):
    """first[j] is d/dtheta_j of h and of its first three derivatives in mu, and second[j][k] is the second derivative
    of h and of its first two."""

    first: Sequence[Sequence[Term]]
    second: Sequence[Sequence[Sequence[Term]]]


Likelihood = Callable[[Sequence[float], float], Saturated]  # of theta and the scale
Quantiles = Callable[[np.ndarray], np.ndarray]
Sampler = Callable[[], np.ndarray]


class Family:
    """A distribution, or a variance function alone, with a link. A subclass is a frozen dataclass of names and numbers.

    The defaults are those of a family with a positive mean, an unknown scale and no parameters of its own.
    """

    family: str  # R's name, such as "inverse.gaussian"
    link_function: Link
    varfun: str  # names the variance function; deviances can be compared only under one
    theta: tuple[float, ...]  # its own parameters, on the unbounded scale of the search

    dispersion: ClassVar[float] = math.nan  # 1 where the family fixes it
    is_binomial: ClassVar[bool] = False  # the response is successes in trials
    is_poisson: ClassVar[bool] = False  # the response is counts with Poisson's deviance
    serves_glm: ClassVar[bool] = False  # glm takes it, though it has parameters of its own
    deviance_has_units: ClassVar[bool] = True
    is_latent: ClassVar[bool] = False  # mu belongs to a variable that is seen only in part
    is_on_response_scale: ClassVar[bool] = True  # so that y - mu has a meaning
    predicts_parameters: ClassVar[bool] = True  # each column of type="response" follows from its own predictor
    has_baseline: ClassVar[bool] = False  # a hazard, which the model keeps in order to predict survival
    takes_infinite_response: ClassVar[bool] = False

    # The ways in which R's gam and bam treat families differently.
    needs_likelihood: ClassVar[bool] = False  # to choose smoothness, estimate the scale and compare models
    prefers_observed_information: ClassVar[bool] = False  # to Fisher's, wherever the inner fit has the choice
    declares_dispersion: ClassVar[bool] = True  # if not, gam holds the scale at `dispersion` and bam estimates it
    null_model_has_offset: ClassVar[bool] = True
    null_df: ClassVar[int] = 1  # the parameters that are counted for the null model

    # The link

    @property
    def link(self) -> str:
        return self.link_function.name

    def linkfun(self, mu: Values) -> Values:
        return self.link_function.linkfun(mu)

    def linkinv(self, eta: Values) -> Values:
        return self.link_function.linkinv(eta)

    def mu_eta(self, eta: Values) -> Values:
        return self.link_function.mu_eta(eta)

    def valideta(self, eta: np.ndarray) -> bool:
        return self.link_function.valideta(eta)

    def mean_derivatives(self, eta: np.ndarray, mu: np.ndarray, order: int) -> Sequence[Term]:
        """The first `order` derivatives of mu in eta, up to four."""
        return self.link_function.curves.derivatives(eta, mu, order)

    def predicted_response(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What `type="response"` predicts, and its derivative in eta. It may have several columns."""
        return self.linkinv(eta), self.mu_eta(eta)

    def predictions(self, *eta: np.ndarray) -> Sequence[np.ndarray]:
        """The columns of that prediction, from each linear predictor."""
        values = self.linkinv(eta[0]) if self.is_on_response_scale else self.predicted_response(eta[0])[0]
        return list(np.atleast_2d(np.transpose(values)))

    def prediction_slopes(self, *eta: np.ndarray) -> list[list[np.ndarray]]:
        """For each of those columns, its derivative in each predictor."""
        return [[slope] for slope in np.atleast_2d(self.predicted_response(eta[0])[1].T)]

    def means_at(self, *eta: np.ndarray) -> np.ndarray:
        """The `mu` that `sampler` takes."""
        return np.asarray(self.linkinv(eta[0]))

    @property
    def response_bounds(self) -> tuple[float, float]:
        """Those of the predicted response."""
        return self.bounds

    # The mean and the variance

    @property
    def bounds(self) -> tuple[float, float]:
        """The mean lies strictly between these."""
        return 0, math.inf

    def validmu(self, mu: np.ndarray) -> bool:
        low, high = self.bounds
        return low == -math.inf or is_between(mu, low, high)

    @property
    def keeps_means_valid(self) -> bool:
        """Whether every finite linear predictor gives a valid mean."""
        reach, (low, high) = self.link_function.curves.bounds, self.bounds
        return reach is not None and low <= reach[0] and reach[1] <= high

    def boundary_warning(self, mu: np.ndarray) -> str | None:
        """What glm says of fitted means at their bounds."""
        return None

    def variance(self, mu: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def precision_derivatives(self, mu: np.ndarray, count: int) -> Sequence[Term]:
        """1 / V(mu) and its next derivatives, `count` in all."""
        raise NotImplementedError

    @property
    def variance_power(self) -> float:
        """The variance goes as this power of a small mean."""
        return 1.0

    @property
    def has_fixed_dispersion(self) -> bool:
        return not math.isnan(self.dispersion)

    @property
    def likelihood_has_scale(self) -> bool:
        """Whether the dispersion is a parameter that `aic` counts."""
        return not self.has_fixed_dispersion

    @property
    def is_location(self) -> bool:
        """Whether the mean only shifts the distribution."""
        return self.bounds[0] == -math.inf

    @property
    def is_least_squares(self) -> bool:
        return False

    @property
    def is_linear_model(self) -> bool:
        """Whether it is least squares with a normal likelihood."""
        return False

    @property
    def is_canonical(self) -> bool:
        """Whether Newton's weights are Fisher's."""
        return False

    # The response

    def prepare(
        self, response: Column | np.ndarray, weights: np.ndarray | None = None, *, has_start: bool = False
    ) -> Response:
        """Check a response, which is a model frame's column or an array, and give the mean to start from.

        `has_start` says that the caller has starting values, so that the response need not be a valid mean.
        """
        y, label = self._numbers(response)
        if y.ndim > 1:
            raise ValueError(f"{label} has {y.shape[1]} columns, and the {self.family} family takes one")
        self.check_range(y, label)
        weights = np.ones(len(y)) if weights is None else weights
        mustart = self.starting_mean(y, weights)
        if not has_start and not self.link_function.is_identity:
            unusable = ~np.isfinite(self.linkfun(mustart))
            if unusable.any():
                raise ValueError(
                    f"cannot find valid starting values: {label} holds {y[unusable.argmax()]:.7g}, where the "
                    f"{self.link} link is not defined; give start= or mustart="
                )
        return Response(y, weights, np.ones(len(y)), mustart)

    def _numbers(self, response: Column | np.ndarray) -> tuple[np.ndarray, str]:
        if isinstance(response, np.ndarray):
            y, label = response.astype(float, copy=False), "the response"
        else:
            label = f"the response {response.name}".rstrip()
            y = self._factor_numbers(response, label) if response.is_factor else response.values
        return (y[:, 0] if y.ndim > 1 and y.shape[1] == 1 else y), label

    def _factor_numbers(self, response: Column, label: str) -> np.ndarray:
        raise ValueError(f"{label} is a factor, and the {self.family} family needs numbers; use family=binomial")

    def check_range(self, y: np.ndarray, label: str) -> None:
        low, high = self.bounds
        if high == 1:
            self._require(y, (y >= 0) & (y <= 1), label, "must be from 0 to 1")
        elif low == 0 and self.allows_zero:
            self._require(y, y >= 0, label, "must not be negative")
        elif low == 0:
            self._require(y, y > 0, label, "must be positive")

    @property
    def allows_zero(self) -> bool:
        return self.variance_power < 2

    def _require(self, y: np.ndarray, allowed: np.ndarray, label: str, rule: str) -> None:
        if not allowed.all():
            raise ValueError(f"{label} {rule} for the {self.family} family, but it holds {y[~allowed][0]:.7g}")

    def starting_mean(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return y + 0.1 * (y == 0)

    @property
    def mends_its_start(self) -> bool:
        """Whether `mended_start` moves means at which the link is not defined."""
        return False

    def mended_start(self, mean: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The mean that gam starts from, given glm's."""
        return mean

    def response_has_units(self, is_scale_known: bool) -> bool:
        """Whether a multiple of the response has the same model."""
        return not is_scale_known and self.bounds[1] == math.inf

    # The deviance

    def unit_deviance(self, y: np.ndarray, mu: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def dev_resids(self, y: Term, mu: Term, wt: Term = 1.0) -> np.ndarray:
        """Each row's share of the deviance: the square of its deviance residual."""
        with np.errstate(all="ignore"):
            return wt * self.unit_deviance(np.asarray(y, dtype=float), np.asarray(mu, dtype=float))

    def deviance_ranks_fits(self, least_y: float) -> bool:
        """Whether the lower of two deviances is that of the better fit, given the least response."""
        return True

    def fitting_deviance(self, y: np.ndarray, mu: np.ndarray) -> np.ndarray:
        """What a fit minimises, row by row: it may differ from the reported deviance by a function of y and theta."""
        return self.unit_deviance(y, mu)

    def residuals(self, kind: str, y: np.ndarray, mu: np.ndarray, eta: np.ndarray, wt: Term = 1.0) -> np.ndarray:
        """The "deviance", "pearson", "working" or "response" residuals."""
        if kind == "deviance":
            size = np.sqrt(np.maximum(self.dev_resids(y, mu, wt), 0))
            return np.where(y > mu, size, -size)
        if kind == "pearson":
            return (y - mu) * np.sqrt(wt) / np.sqrt(self.variance(mu))
        return (y - mu) / self.mu_eta(eta) if kind == "working" else y - mu

    def fits_null_model(self, has_offset: bool, keeps_offset: bool) -> bool:
        """Whether a gam's null model is fitted, with any offset, or is just the response's mean.

        `keeps_offset` is the model's own rule, which a family may overrule.
        """
        return has_offset and keeps_offset

    # Derivatives, for a prior weight of 1

    def mu_derivatives(self, y: np.ndarray, mu: np.ndarray, order: int) -> Sequence[Term]:
        """The first `order` derivatives of h in mu. By default h' is (mu - y) / V(mu)."""
        precision, excess = self.precision_derivatives(mu, order), mu - y
        return [excess * precision[0], *(k * precision[k - 1] + excess * precision[k] for k in range(1, order))]

    def deviance_derivatives(self, y: np.ndarray, eta: np.ndarray, mu: np.ndarray, order: int) -> Sequence[Term]:
        """The first `order` derivatives of h in eta."""
        return in_eta(self.mu_derivatives(y, mu, order), self.mean_derivatives(eta, mu, order))

    def information(self, mu: np.ndarray, weights: Term) -> np.ndarray:
        """The expected second derivative of h in mu, times the prior weights."""
        return weights / self.variance(mu)

    def fisher_weights(self, eta: np.ndarray, mu: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        slope = self.mean_derivatives(eta, mu, 1)[0]
        return slope * slope * self.information(mu, 1.0 if weights is None else weights)

    def information_weights(
        self, y: np.ndarray, eta: np.ndarray, mu: np.ndarray, weights: np.ndarray | None
    ) -> np.ndarray:
        """Fisher's weights, or what stands for them in a gam where they have no closed form."""
        return self.fisher_weights(eta, mu, weights)

    def fisher_derivatives(self, eta: np.ndarray, mu: np.ndarray) -> Sequence[Term]:
        """The first two derivatives in eta of the Fisher weight mu'^2 / V(mu)."""
        (precision, once, twice), (slope, bend, third) = (
            self.precision_derivatives(mu, 3),
            self.mean_derivatives(eta, mu, 3),
        )
        square = slope * slope
        return [
            (once * square + 2 * precision * bend) * slope,
            (twice * square + 5 * once * bend) * square + 2 * precision * (bend * bend + slope * third),
        ]

    # Parameters of its own

    @property
    def n_theta(self) -> int:
        """How many of `theta` a fit estimates."""
        return 0

    @property
    def estimates_spread(self) -> bool:
        """Whether a fit estimates a parameter that a constant response would drive out of range."""
        return False

    def at(self, theta: Sequence[float] | np.ndarray) -> Self:
        return self

    def started(self, y: np.ndarray) -> Self:
        """The family with any starting values that depend on the response."""
        return self

    def named(self) -> Self:
        """The family as a fit shows it."""
        return self

    def theta_derivatives(self, y: np.ndarray, mu: np.ndarray) -> ThetaDerivatives:
        return ThetaDerivatives([], [])

    def theta_unit(self, y: np.ndarray) -> float:
        """The unit of the response in which theta is best estimated at a fixed scale."""
        return 1.0

    # The likelihood. A family that has none keeps these defaults.

    def aic(self, y: np.ndarray, n: np.ndarray, mu: np.ndarray, wt: np.ndarray, dev: float) -> float:
        """-2 log-likelihood, plus 2 if the dispersion is estimated; NaN for a quasi family. `n` is the trials."""
        if np.count_nonzero(wt) < np.size(wt):
            y, n, mu, wt = (values[np.greater(wt, 0)] for values in np.broadcast_arrays(y, n, mu, wt))
        with np.errstate(all="ignore"):
            return float(self._aic(y, n, mu, wt, dev))

    def _aic(self, y: np.ndarray, trials: np.ndarray, mu: np.ndarray, weights: np.ndarray, deviance: float) -> float:
        return math.nan

    def aic_at_scale(
        self, response: Response, mu: np.ndarray, deviance: float, scale: float, is_estimated: bool
    ) -> float:
        """`aic` as gam takes it, at a scale that need not be the mean deviance. Every row must have weight."""
        y, weights, trials, _ = response
        return self.aic(y, trials, mu, weights, scale * weights.sum())

    def aic_of_part(
        self, response: Response, mu: np.ndarray, deviance: float, scale: float, is_estimated: bool, share: float,
        mean_weight: float,
    ) -> float:  # fmt: skip
        """The part of `aic_at_scale` that falls to a `share` of the rows. `deviance` and `mean_weight` are of all."""
        own = Family.aic_at_scale(self, response, mu, deviance, scale, is_estimated)
        return own - 2 * (1 - share) * self.likelihood_has_scale

    def saturated_likelihood(self, response: Response) -> Likelihood:
        """For REML and ML; by default that of extended quasi-likelihood. Every row must have weight."""
        return normal_likelihood(len(response.y), np.log(response.weights).sum() / 2)

    def quantile_function(
        self, probabilities: np.ndarray, mu: np.ndarray, weights: np.ndarray, scale: float
    ) -> Quantiles | None:
        """A function of `order` that gives each row its quantile at `probabilities[order]`."""
        return None

    def scale_for_draws(self, y: np.ndarray, mu: np.ndarray, weights: np.ndarray, mean_deviance: float) -> float:
        """The scale at which `simulate` draws."""
        return mean_deviance

    def sampler(self, mu: np.ndarray, weights: np.ndarray, scale: float) -> Sampler | None:
        """A function that draws a response for each row, from R's random stream."""
        return None

    def __getitem__(self, name: str) -> Any:
        if not isinstance(name, str) or not hasattr(self, name.replace(".", "_")):
            raise KeyError(f"a family has no component {name!r}")
        return getattr(self, name.replace(".", "_"))

    def r_text(self, digits: int | None = None) -> str:
        return f"\nFamily: {self.family} \nLink function: {self.link} \n"

    def __repr__(self) -> str:
        return self.r_text()


def normal_likelihood(count: int, constant: float) -> Likelihood:
    """constant - count log(scale) / 2."""
    slope, bend = np.array([-count / 2]), np.zeros((1, 1))
    return lambda _, scale: Saturated(constant - count * np.log(scale) / 2, slope, bend)
