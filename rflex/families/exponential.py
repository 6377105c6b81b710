"""The families of generalized linear models (McCullagh and Nelder, 1989), under the names of R's components."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rflex.arguments import match_choice, public, suggestion, warn
from rflex.families.links import Link, as_link, power

if TYPE_CHECKING:
    from rflex.columns.column import Column


class Response(NamedTuple):
    """A response made ready for a family."""

    y: np.ndarray  # a proportion for the binomial
    weights: np.ndarray  # the prior weights, times the totals of a two-column binomial response
    trials: np.ndarray  # those totals; otherwise ones
    mustart: np.ndarray


def _y_log_ratio(y: np.ndarray, mu: np.ndarray) -> np.ndarray:
    return y * np.log(np.where(y == 0, 1.0, y / mu))


def _gamma_deviance(y: np.ndarray, mu: np.ndarray) -> np.ndarray:
    return -2 * (np.log(np.where(y == 0, 1.0, y) / mu) - (y - mu) / mu)


VARIANCES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "constant": np.ones_like,
    "mu(1-mu)": lambda mu: mu * (1 - mu),
    "mu": np.positive,
    "mu^2": np.square,
    "mu^3": lambda mu: mu * mu * mu,
}
UNIT_DEVIANCES: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "constant": lambda y, mu: (y - mu) ** 2,
    "mu(1-mu)": lambda y, mu: 2 * (_y_log_ratio(y, mu) + _y_log_ratio(1 - y, 1 - mu)),
    "mu": lambda y, mu: 2 * (_y_log_ratio(y, mu) - (y - mu)),
    "mu^2": _gamma_deviance,
    "mu^3": lambda y, mu: (y - mu) ** 2 / (y * mu * mu),
}


@dataclass(frozen=True, repr=False)
class Family:
    """A distribution, or a variance function alone, with a link. Its state is names and numbers."""

    family: str  # R's name, such as "inverse.gaussian"
    link_function: Link
    varfun: str  # a key of VARIANCES

    @property
    def link(self) -> str:
        return self.link_function.name

    @property
    def dispersion(self) -> float:
        """1 where the family fixes it, and NaN where it is estimated."""
        return 1.0 if self.family in ("binomial", "poisson") else math.nan

    @property
    def has_fixed_dispersion(self) -> bool:
        return not math.isnan(self.dispersion)

    @property
    def is_binomial(self) -> bool:
        return self.family in ("binomial", "quasibinomial")

    @property
    def is_least_squares(self) -> bool:
        return self.varfun == "constant" and self.link == "identity"

    @property
    def keeps_means_valid(self) -> bool:
        """Whether every finite linear predictor gives a valid mean."""
        if self.link in ("logit", "probit", "cauchit", "cloglog"):
            return True
        return self.is_least_squares or (self.link == "log" and self.varfun != "mu(1-mu)")

    def linkfun(self, mu: Any) -> Any:
        return self.link_function.linkfun(mu)

    def linkinv(self, eta: Any) -> Any:
        return self.link_function.linkinv(eta)

    def mu_eta(self, eta: Any) -> Any:
        return self.link_function.mu_eta(eta)

    def valideta(self, eta: Any) -> bool:
        return self.link_function.valideta(eta)

    def variance(self, mu: Any) -> np.ndarray:
        return VARIANCES[self.varfun](np.asarray(mu, dtype=float))

    def validmu(self, mu: Any) -> bool:
        if self.varfun == "constant" or self.family == "inverse.gaussian":
            return True
        return bool(np.min(mu) > 0 and np.max(mu) < (1 if self.varfun == "mu(1-mu)" else np.inf))

    def dev_resids(self, y: Any, mu: Any, wt: Any = 1.0) -> np.ndarray:
        """Each row's share of the deviance: the square of its deviance residual."""
        with np.errstate(all="ignore"):
            shares = wt * UNIT_DEVIANCES[self.varfun](np.asarray(y, dtype=float), np.asarray(mu, dtype=float))
        return np.maximum(shares, 0) if self.family == "quasi" else shares

    def residuals(self, kind: str, y: np.ndarray, mu: np.ndarray, eta: np.ndarray, wt: Any = 1.0) -> np.ndarray:
        """The "deviance", "pearson", "working" or "response" residuals."""
        if kind == "deviance":
            size = np.sqrt(np.maximum(self.dev_resids(y, mu, wt), 0))
            return np.where(y > mu, size, -size)
        if kind == "pearson":
            return (y - mu) * np.sqrt(wt) / np.sqrt(self.variance(mu))
        return (y - mu) / self.mu_eta(eta) if kind == "working" else y - mu

    def aic(self, y: np.ndarray, n: np.ndarray, mu: np.ndarray, wt: np.ndarray, dev: float) -> float:
        """-2 log-likelihood, plus 2 if the dispersion is estimated; NaN for a quasi family. `n` is the trials."""
        from rflex.families.likelihoods import AIC_TERMS

        if not np.all(wt):
            y, n, mu, wt = (values[np.greater(wt, 0)] for values in np.broadcast_arrays(y, n, mu, wt))
        with np.errstate(all="ignore"):
            return float(AIC_TERMS[self.family](y, n, mu, wt, dev)) if self.family in AIC_TERMS else math.nan

    def prepare(
        self, response: "Column | np.ndarray", weights: np.ndarray | None = None, *, has_start: bool = False
    ) -> Response:
        """Check a response, which is a model frame's column or an array, and give the mean to start from.

        `has_start` says that the user gave starting values, so that the response need not be a valid mean.
        """
        y, label = self._numbers(response)
        weights = np.ones(len(y)) if weights is None else weights
        if self.is_binomial:
            return self._prepare_binomial(y, weights, label)
        if y.ndim > 1:
            raise ValueError(f"{label} has {y.shape[1]} columns, and the {self.family} family takes one")
        self.check_range(y, label)
        mustart = self.starting_mean(y, weights)
        if not has_start and self.link != "identity":
            unusable = ~np.isfinite(self.linkfun(mustart))
            if unusable.any():
                raise ValueError(
                    f"cannot find valid starting values: {label} holds {y[unusable.argmax()]:.7g}, where the "
                    f"{self.link} link is not defined; give start= or mustart="
                )
        return Response(y, weights, np.ones(len(y)), mustart)

    def starting_mean(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        if self.is_binomial:
            return (weights * y + 0.5) / (weights + 1)
        if self.family == "quasi" and self.varfun != "constant":
            return np.clip(y, 0.001, 0.999) if self.varfun == "mu(1-mu)" else y + 0.1 * (y == 0)
        return y + 0.1 if self.varfun == "mu" else y

    def check_range(self, y: np.ndarray, label: str) -> None:
        if self.varfun == "mu(1-mu)":
            self._require(y, (y >= 0) & (y <= 1), label, "must be from 0 to 1")
        elif self.varfun == "mu" or (self.varfun == "mu^2" and self.family == "quasi"):
            self._require(y, y >= 0, label, "must not be negative")
        elif self.varfun != "constant":
            self._require(y, y > 0, label, "must be positive")

    def _require(self, y: np.ndarray, allowed: np.ndarray, label: str, rule: str) -> None:
        if not allowed.all():
            raise ValueError(f"{label} {rule} for the {self.family} family, but it holds {y[~allowed][0]:.7g}")

    def _numbers(self, response: "Column | np.ndarray") -> tuple[np.ndarray, str]:
        if isinstance(response, np.ndarray):
            y, label = response.astype(float, copy=False), "the response"
        else:
            y, label = response.values, f"the response {response.name}".rstrip()
            if response.is_factor:
                if not self.is_binomial:
                    raise ValueError(
                        f"{label} is a factor, and the {self.family} family needs numbers; use family=binomial"
                    )
                if len(response.levels) > 2:
                    warn(
                        f"{label} has {len(response.levels)} levels; the {self.family} family models all the others "
                        f"against the first, {response.levels[0]!r}"
                    )
                y = (y != 0).astype(float)
        return (y[:, 0] if y.ndim > 1 and y.shape[1] == 1 else y), label

    def _prepare_binomial(self, y: np.ndarray, weights: np.ndarray, label: str) -> Response:
        if y.ndim == 1:
            y = y if weights.all() else np.where(weights == 0, 0.0, y)
            self.check_range(y, label)
            if self.family == "binomial" and _is_fractional(weights * y):
                warn("non-integer #successes in a binomial glm!")
            return Response(y, weights, np.ones(len(y)), self.starting_mean(y, weights))
        if y.shape[1] != 2:
            raise ValueError(f"{label} has {y.shape[1]} columns; a binomial one has two, the successes and failures")
        self._require(y, y >= 0, label, "must not be negative")
        if self.family == "binomial" and _is_fractional(y):
            warn("non-integer counts in a binomial glm!")
        trials = y[:, 0] + y[:, 1]
        share = y[:, 0] / np.where(trials == 0, 1.0, trials)
        return Response(share, weights * trials, trials, self.starting_mean(share, trials))

    def __getitem__(self, name: str) -> Any:
        if not isinstance(name, str) or not hasattr(self, name.replace(".", "_")):
            raise KeyError(f"a family has no component {name!r}")
        return getattr(self, name.replace(".", "_"))

    def r_text(self, digits: int | None = None) -> str:
        return f"\nFamily: {self.family} \nLink function: {self.link} \n"

    def __repr__(self) -> str:
        return self.r_text()


def _is_fractional(counts: np.ndarray) -> bool:
    return bool(np.abs(counts - np.rint(counts)).max(initial=0) > 0.001)


def _constructor(name: str, default_link: str, varfun: str, purpose: str) -> Callable[..., Family]:
    def construct(link: str | Link = default_link) -> Family:
        return Family(name, as_link(link), varfun)

    construct.__name__ = construct.__qualname__ = name.replace(".", "_")
    construct.__doc__ = f"""The family for {purpose}.

    Parameters
    ----------
    link : str
        "identity", "log", "logit", "probit", "cauchit", "cloglog", "sqrt", "inverse", "1/mu^2", or a `power()`.

    Examples
    --------
    >>> {construct.__name__}().link
    {default_link!r}
    """
    return public(construct)


gaussian = _constructor("gaussian", "identity", "constant", "normal responses of constant variance")
binomial = _constructor("binomial", "logit", "mu(1-mu)", "factors, 0/1 values, proportions and cbind(yes, no)")
poisson = _constructor("poisson", "log", "mu", "counts")
Gamma = _constructor("Gamma", "inverse", "mu^2", "positive responses whose variance grows as the squared mean")
inverse_gaussian = _constructor("inverse.gaussian", "1/mu^2", "mu^3", "positive responses with variance as mu^3")
quasibinomial = _constructor("quasibinomial", "logit", "mu(1-mu)", "proportions with an estimated dispersion")
quasipoisson = _constructor("quasipoisson", "log", "mu", "counts with an estimated dispersion")


@public
def quasi(link: str | Link = "identity", variance: str = "constant") -> Family:
    """A family given by its link and variance function alone. It has no likelihood, and so no AIC.

    Parameters
    ----------
    link : str
        As for `gaussian`.
    variance : str
        "constant", "mu(1-mu)", "mu", "mu^2" or "mu^3".

    Examples
    --------
    >>> quasi(link="log", variance="mu^2").varfun
    'mu^2'
    """
    wanted = variance.replace(" ", "") if isinstance(variance, str) else variance
    return Family("quasi", as_link(link), match_choice(wanted, VARIANCES, "variance"))


# The families that `family="name"` can name. A model with families of its own passes them to `as_family`.
FAMILIES: dict[str, Callable[..., Family]] = {
    constructor.__name__: constructor
    for constructor in (gaussian, binomial, poisson, Gamma, inverse_gaussian, quasi, quasibinomial, quasipoisson)
}
_STATSMODELS_FAMILIES = {
    "Gaussian": gaussian,
    "Binomial": binomial,
    "Poisson": poisson,
    "Gamma": Gamma,
    "InverseGaussian": inverse_gaussian,
}
_STATSMODELS_LINKS = {"logit": "logit", "probit": "probit", "cauchy": "cauchit", "cloglog": "cloglog", "log": "log"}
_POWER_LINKS = {1: "identity", 0.5: "sqrt", -1: "inverse", -2: "1/mu^2"}


def as_family(family: Any, others: dict[str, Callable[..., Any]] | None = None) -> Any:
    """The family that `binomial`, `binomial()`, `"binomial"` or a statsmodels family stands for.

    `others` holds the calling model's further constructors by name. Without them, only a plain `Family` is accepted.
    """
    known = FAMILIES | (others or {})
    if isinstance(family, str):
        name = family.replace(".", "_")
        if name not in known:
            raise ValueError(f"family must be one of {', '.join(known)}; got {family!r}{suggestion(name, known)}")
        family = known[name]
    if getattr(family, "__module__", "").startswith("statsmodels."):
        return _from_statsmodels(family() if isinstance(family, type) else family)
    if callable(family) and getattr(family, "__module__", "").startswith("rflex."):
        family = family()
    if type(family) is Family or (others and type(family).__module__.startswith("rflex.")):
        return family
    shown = getattr(family, "family", None) or f"a {type(family).__name__}"
    raise TypeError(f"family must be one of {', '.join(known)}, as a function, its result or its name; got {shown}")


def _from_statsmodels(family: Any) -> Family:
    name, link = type(family).__name__, type(family.link).__name__
    if name not in _STATSMODELS_FAMILIES:
        raise ValueError(f"statsmodels' {name} family is not supported; these are: {', '.join(_STATSMODELS_FAMILIES)}")
    if hasattr(family.link, "power"):
        return _STATSMODELS_FAMILIES[name](_POWER_LINKS.get(family.link.power) or power(family.link.power))
    if link.lower() not in _STATSMODELS_LINKS:
        raise ValueError(f"statsmodels' {link} link has no counterpart in R")
    return _STATSMODELS_FAMILIES[name](_STATSMODELS_LINKS[link.lower()])
