"""Links and families as objects: variance, deviance, derivatives, likelihood, quantiles and draws."""

from collections.abc import Callable

from rflex.families.beta import betar
from rflex.families.censored import clog, cnorm, cpois
from rflex.families.exponential import (
    Gamma,
    binomial,
    gaussian,
    inverse_gaussian,
    poisson,
    quasi,
    quasibinomial,
    quasipoisson,
)
from rflex.families.family import Family
from rflex.families.general.classes import multinomial
from rflex.families.general.family import GeneralFamily
from rflex.families.general.hurdle import ziplss
from rflex.families.general.location_scale import gammals, gaulss, gumbls
from rflex.families.general.multivariate import mvn
from rflex.families.general.shapes import gevlss, shash, twlss
from rflex.families.general.survival import cox_ph
from rflex.families.links import power
from rflex.families.negative_binomial import nb, negbin
from rflex.families.ordinal import ocat
from rflex.families.scaled_t import scat
from rflex.families.tweedie import Tweedie, tw
from rflex.families.zero_inflated import ziP

__all__ = [
    "Gamma",
    "GeneralFamily",
    "cox_ph",
    "gammals",
    "gaulss",
    "gevlss",
    "gumbls",
    "mvn",
    "shash",
    "twlss",
    "ziplss",
    "Tweedie",
    "betar",
    "binomial",
    "clog",
    "cnorm",
    "cpois",
    "gaussian",
    "inverse_gaussian",
    "nb",
    "negbin",
    "ocat",
    "poisson",
    "power",
    "quasi",
    "quasibinomial",
    "quasipoisson",
    "scat",
    "tw",
    "ziP",
]

# Those that gam and bam add to glm's.
FAMILIES: dict[str, Callable[..., Family]] = {make.__name__: make for make in (nb, negbin, tw, Tweedie, betar, scat)}
FAMILIES |= {make.__name__: make for make in (ocat, ziP, cnorm, clog, cpois)}
FAMILIES |= {make.__name__: make for make in (gaulss, gammals, gumbls, gevlss, shash, twlss, ziplss, mvn, cox_ph)}
FAMILIES["multinom"] = multinomial
