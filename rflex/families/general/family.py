"""What gam asks of a general family. All but the log-density has a default."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol, Self, TypeVar

import numpy as np

from rflex.arguments import match_choice
from rflex.columns.column import Column
from rflex.families.calculus import Term
from rflex.families.family import Family
from rflex.families.general.likelihood import Design, Likelihood, RowLikelihood
from rflex.families.links import Link, as_link
from rflex.families.series import Series, variables

# A formula that is written once serves for plain values and for their derivatives.
Value = TypeVar("Value", np.ndarray, Series)


def logistic(eta: Value) -> Value:
    from scipy.special import expit

    return expit(eta)


INVERSE_LINKS: dict[str, Callable[..., np.ndarray | Series]] = {
    "identity": lambda eta: eta,
    "log": np.exp,
    "inverse": np.reciprocal,
    "sqrt": np.square,
    "logit": logistic,
}


class Regressions(Protocol):
    """Builds starting coefficients, which are 0 until they are set."""

    def fit(self, predictor: int, values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """Make a predictor, with its offset, follow the values by a penalised regression, and give it."""

    def fit_plainly(self, predictor: int, values: np.ndarray) -> np.ndarray:
        """The same with no penalty."""

    def predictors(self) -> np.ndarray:
        """All the predictors so far, in rows."""


@dataclass(frozen=True, repr=False)
class GeneralFamily(Family):
    """The base of a family of one's own for `gam`, with a linear predictor for each parameter of a distribution.

    A subclass needs only `log_density(y, *eta)`, written with numpy's arithmetic; its derivatives follow from that.
    `docs/gam-general.md` lists the other methods, which give residuals and a better start.

    Parameters
    ----------
    family : str
        The name that is printed.
    links : sequence of str
        For each predictor, "identity", "log", "logit", "inverse" or "sqrt". They turn the predictors into fitted
        values; `log_density` gets the predictors themselves.

    Examples
    --------
    >>> import numpy as np
    >>> class Logistic(GeneralFamily):
    ...     def log_density(self, y, location, log_scale):
    ...         z = (y - location) * np.exp(-log_scale)
    ...         return -log_scale - z - 2 * np.logaddexp(0, -z)
    >>> fit = gam(["dist ~ speed", "~ speed"], data("cars"), family=Logistic("logistic", ("identity", "log")))
    >>> fitted(fit).shape
    (50, 2)

    References
    ----------
    Wood, Pya and Saefken (2016). Smoothing parameter and model selection for general smooth models. JASA 111, 1548.
    """

    family: str
    links: tuple[str, ...]

    dispersion = 1.0
    needs_likelihood = True
    link_function = Link("identity")
    theta = ()

    residual_types: ClassVar[tuple[str, ...]] = ("deviance", "pearson", "response")
    optimizer: ClassVar[str] = "newton"  # or the only kind of search, apart from efs, that it can have
    takes_offsets: ClassVar[bool] = True
    takes_weights: ClassVar[bool] = False
    has_constant: ClassVar[bool] = True  # False where a constant in the predictor changes nothing
    has_many_responses: ClassVar[bool] = False  # one for each formula
    has_row_scores: ClassVar[bool] = True  # the sandwich covariance needs them

    @property
    def link(self) -> str:
        return " ".join(self.links)

    @property
    def varfun(self) -> str:  # type: ignore[override]
        return self.family

    @property
    def n_predictors(self) -> int:
        return len(self.links)

    @property
    def extra_names(self) -> list[str]:
        """Of parameters that are the same in every row. They follow the predictors, and end the coefficients."""
        return []

    @property
    def bounds(self) -> tuple[float, float]:
        return -math.inf, math.inf

    def r_text(self, digits: int | None = None) -> str:
        return f"\nFamily: {self.family} \nLink function: {''.join(link + ' ' for link in self.links if link)}\n"

    # The likelihood

    def read(self, responses: Sequence[Column], weights: np.ndarray | None) -> np.ndarray:
        """The checked response."""
        y, label = self._numbers(responses[0])
        if y.ndim > 1:
            raise ValueError(f"{label} has {y.shape[1]} columns, and the {self.family} family takes one")
        self.check_range(y, label)
        if y.min() == y.max():
            raise ValueError(f"{label} is constant, so there is nothing to fit")
        return y

    def _factor_numbers(self, response: Column, label: str) -> np.ndarray:
        raise ValueError(f"{label} is a factor, and the {self.family} family needs numbers")

    def log_density(self, y: np.ndarray, /, *eta: Series) -> Series:
        raise NotImplementedError(f"{type(self).__name__} needs a method log_density(self, y, *eta)")

    def log_densities(self, y: np.ndarray, eta: np.ndarray) -> np.ndarray:
        """The values alone. Here and below, an array of predictors has one in each column."""
        with np.errstate(all="ignore"):
            return self.log_density(y, *variables(eta.T, 0)).value

    def likelihood(self, design: Design, y: np.ndarray) -> Likelihood:
        return RowLikelihood(design, y, self.log_density)

    def felt(self, block: np.ndarray, y: np.ndarray) -> np.ndarray:
        """A model matrix, less anything that leaves the likelihood unchanged."""
        return block

    def score_shift(self, y: np.ndarray) -> float:
        """What R adds to the log-likelihood in its smoothness criterion."""
        return 0.0

    def start(self, y: np.ndarray, regressions: Regressions) -> None:
        """By default the first predictor follows the response, and a second the logarithm of its spread."""
        mean = self.start_location(y, regressions)
        if self.n_predictors > 1:
            regressions.fit(1, log_spread(y - mean))

    def start_location(self, y: np.ndarray, regressions: Regressions) -> np.ndarray:
        link = as_link(self.links[0])
        values = y if link.is_identity else link.linkfun(np.abs(y) + 1e-7 * np.abs(y).max())
        if link.name == "logit":
            values = link.linkfun(0.25 + np.clip(y, 0, 1) / 2)
        return self.inverse_link(0, regressions.fit(0, values))

    def fitted_to(self, y: np.ndarray, design: Design, beta: np.ndarray) -> Self:
        """The family as a fit keeps it."""
        return self

    def check_fit(self, eta: np.ndarray) -> None:
        """Refuse predictors that show the family's defaults not to suit the response."""

    # Fitted values and predictions

    def inverse_link(self, predictor: int, eta: Value) -> Value:
        name = match_choice(self.links[predictor], INVERSE_LINKS, f"link {predictor + 1}")
        return INVERSE_LINKS[name](eta)  # type: ignore[return-value]

    def predictions(self, *eta: Value) -> Sequence[Value]:
        """The columns of type="response"."""
        return [self.inverse_link(predictor, values) for predictor, values in enumerate(eta)]

    def prediction_slopes(self, *eta: np.ndarray) -> list[list[np.ndarray]]:
        return [[column.derivative(k) for k in range(len(eta))] for column in self.predictions(*variables(eta, 1))]

    def means_at(self, *eta: np.ndarray) -> np.ndarray:
        return self.fitted_values(np.empty(0), np.column_stack(eta))

    def fitted_values(self, y: np.ndarray, eta: np.ndarray) -> np.ndarray:
        return np.column_stack([self.inverse_link(predictor, values) for predictor, values in enumerate(eta.T)])

    def mean(self, *eta: np.ndarray) -> np.ndarray:
        return self.inverse_link(0, eta[0])

    def spread(self, *eta: np.ndarray) -> np.ndarray:
        """The standard deviation."""
        raise NotImplementedError(f"Pearson residuals need the method spread(self, *eta) of {type(self).__name__}")

    # Residuals

    def row_deviances(self, y: np.ndarray, *eta: np.ndarray) -> np.ndarray:
        return np.maximum(-2 * self.log_densities(y, np.column_stack(eta)), 0)

    def deviance_signs(self, y: np.ndarray, *eta: np.ndarray) -> np.ndarray:
        return np.sign(y - self.mean(*eta))

    def residuals(self, kind: str, y: np.ndarray, mu: np.ndarray, eta: np.ndarray, wt: Term = 1.0) -> np.ndarray:
        columns = eta.reshape(len(y), -1).T
        with np.errstate(all="ignore"):
            if kind == "deviance":
                return self.deviance_signs(y, *columns) * np.sqrt(np.maximum(self.row_deviances(y, *columns), 0))
            residuals = y - self.mean(*columns)
            return residuals if kind == "response" else residuals / self.spread(*columns)

    def null_deviance(self, y: np.ndarray, *eta: np.ndarray) -> float | None:
        """None leaves the deviance explained out of a summary, and NaN shows it as NA."""
        return None


def log_spread(residuals: np.ndarray) -> np.ndarray:
    sizes = np.abs(residuals)
    return np.log(np.maximum(sizes, 1e-8 * sizes.mean()))


def read_links(link: object, family: str, *choices: tuple[str, ...]) -> tuple[str, ...]:
    """One link from each of the `choices`."""
    if isinstance(link, str) or not isinstance(link, Sequence) or len(link) != len(choices):
        usual = [names[0] for names in choices]
        raise ValueError(f"{family} takes a list of {len(choices)} links, such as {usual}; got {link!r}")
    for number, (name, names) in enumerate(zip(link, choices), 1):
        if name not in names:
            raise ValueError(f"link {number} of {family} must be {' or '.join(map(repr, names))}; got {name!r}")
    return tuple(link)
