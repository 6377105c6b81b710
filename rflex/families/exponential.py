"""The constructors of glm's families, and what a `family=` argument stands for."""

from collections.abc import Callable, Mapping
from typing import Any

from rflex.arguments import match_choice, public, suggestion
from rflex.families.continuous import GammaFamily, Gaussian, InverseGaussian
from rflex.families.discrete import Binomial, Poisson, QuasiBinomial, QuasiPoisson
from rflex.families.family import Family
from rflex.families.links import Link, as_link, power
from rflex.families.quasi_likelihood import GlmFamily, Quasi
from rflex.families.variances import VARIANCES


def _constructor(kind: type[GlmFamily], default_link: str, purpose: str) -> Callable[..., Family]:
    def construct(link: str | Link = default_link) -> Family:
        return kind(as_link(link))

    construct.__name__ = construct.__qualname__ = kind.family.replace(".", "_")
    construct.__doc__ = f"""The family for {purpose}.

    Parameters
    ----------
    link : str
        "identity", "log", "logit", "probit", "cauchit", "cloglog", "sqrt", "inverse", "1/mu^2", or a `power()`.

    Returns
    -------
    family

    References
    ----------
    McCullagh and Nelder (1989), Generalized Linear Models, second edition.

    Examples
    --------
    >>> {construct.__name__}().link
    {default_link!r}
    """
    return public(construct)


gaussian = _constructor(Gaussian, "identity", "normal responses of constant variance")
binomial = _constructor(Binomial, "logit", "factors, 0/1 values, proportions and cbind(yes, no)")
poisson = _constructor(Poisson, "log", "counts")
Gamma = _constructor(GammaFamily, "inverse", "positive responses whose variance grows as the squared mean")
inverse_gaussian = _constructor(InverseGaussian, "1/mu^2", "positive responses with variance as mu^3")
quasibinomial = _constructor(QuasiBinomial, "logit", "proportions with an estimated dispersion")
quasipoisson = _constructor(QuasiPoisson, "log", "counts with an estimated dispersion")


@public
def quasi(link: str | Link = "identity", variance: str = "constant") -> Family:
    """A family given by its link and variance function alone. It has no likelihood, and so no AIC.

    Parameters
    ----------
    link : str
        As for `gaussian`.
    variance : str
        "constant", "mu(1-mu)", "mu", "mu^2" or "mu^3".

    Returns
    -------
    family

    References
    ----------
    Wedderburn (1974), Quasi-likelihood functions, generalized linear models, and the Gauss-Newton method, Biometrika
    61.

    Examples
    --------
    >>> quasi(link="log", variance="mu^2").varfun
    'mu^2'
    """
    wanted = variance.replace(" ", "") if isinstance(variance, str) else variance
    return Quasi(as_link(link), match_choice(wanted, VARIANCES, "variance"))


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


def as_family(family: object, others: Mapping[str, Callable[..., Family]] | None = None) -> Family:
    """The family that `binomial`, `binomial()`, `"binomial"` or a statsmodels family stands for.

    `others` holds the calling model's further constructors by name. Without them, only glm's are accepted.
    """
    known = {**FAMILIES, **(others or {})}
    if isinstance(family, str):
        name = family.replace(".", "_")
        if name not in known:
            raise ValueError(f"family must be one of {', '.join(known)}; got {family!r}{suggestion(name, known)}")
        family = known[name]
    if getattr(family, "__module__", "").startswith("statsmodels."):
        return _from_statsmodels(family() if isinstance(family, type) else family)
    if callable(family) and getattr(family, "__module__", "").startswith("rflex."):
        family = family()
    if isinstance(family, Family) and (others or isinstance(family, GlmFamily) or family.serves_glm):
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
