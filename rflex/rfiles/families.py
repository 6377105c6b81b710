"""R's family objects, by their names and the exact parameters in their functions' environments."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rflex.families.beta import betar
from rflex.families.censored import clog, cnorm, cpois
from rflex.families.exponential import FAMILIES, quasi
from rflex.families.extended import ExtendedFamily
from rflex.families.family import Family
from rflex.families.known_negative_binomial import negative_binomial
from rflex.families.links import CURVES, Link, power
from rflex.families.negative_binomial import nb, negbin
from rflex.families.ordinal import ocat
from rflex.families.scaled_t import scat
from rflex.families.tweedie import Tweedie, tw
from rflex.families.zero_inflated import ziP
from rflex.rfiles.objects import RObject

_EXTENDED: dict[str, Callable[[str, RObject], ExtendedFamily]] = {
    "negative binomial": lambda link, _: nb(link=link),
    "tweedie": lambda link, saved: tw(link=link, a=saved.variable(".a").number(), b=saved.variable(".b").number()),
    "beta regression": lambda link, _: betar(link=link),
    "scaled t": lambda link, saved: scat(link=link, min_df=saved.variable(".min.df").number()),
    "ordered categorical": lambda link, saved: ocat(link=link, R=len(saved.variable(".Theta")) + 2),
    "zero inflated poisson": lambda link, saved: ziP(link=link, b=saved.variable(".b").number()),
    "cnorm": lambda link, _: cnorm(link=link),
    "clog": lambda link, _: clog(link=link),
    "cpois": lambda link, _: cpois(link=link),
}


def read_family(saved: RObject, in_glm: bool = False) -> Family:
    """Under a negative binomial of known theta, R's `glm` estimates a dispersion and its `gam` does not."""
    title = saved["family"].string()
    name, is_extended = title.partition("(")[0].lower(), "extended.family" in saved.classes
    if is_extended and name in _EXTENDED:
        start = _EXTENDED[name](_link(saved).name, saved.get("getTheta"))
        theta = saved["getTheta"].variable(".Theta").numbers(len(start.theta)) if start.theta else np.empty(0)
        return replace(start, theta=tuple(theta.tolist()), is_estimated=saved["n.theta"].integer() > 0, family=title)
    if not is_extended and name == "negative binomial":
        size = saved["variance"].variable(".Theta").number()
        return (negative_binomial if in_glm else negbin)(size, _link(saved).name)
    if not is_extended and name == "tweedie":
        return Tweedie(saved["variance"].variable("p").number(), _link(saved))
    if title == "quasi":
        return quasi(_link(saved), saved["varfun"].string())
    if title.replace(".", "_") not in FAMILIES:
        raise ValueError(f"rflex cannot open a model of the family {title!r}")
    return FAMILIES[title.replace(".", "_")](_link(saved))


def _link(saved: RObject) -> Link:
    name = saved["link"].string()
    if name in CURVES:
        return Link(name)
    if name.startswith("mu^") and (exponent := saved.get("linkinv").variable("lambda")):
        return power(exponent.number())
    raise ValueError(f"rflex has no link {name!r}")
