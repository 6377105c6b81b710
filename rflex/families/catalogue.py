"""The families that gam and bam add to glm's, by name."""

from collections.abc import Callable

from rflex.families.beta import betar
from rflex.families.censored import clog, cnorm, cpois
from rflex.families.family import Family
from rflex.families.general.classes import multinomial
from rflex.families.general.hurdle import ziplss
from rflex.families.general.location_scale import gammals, gaulss, gumbls
from rflex.families.general.multivariate import mvn
from rflex.families.general.shapes import gevlss, shash, twlss
from rflex.families.general.survival import cox_ph
from rflex.families.negative_binomial import nb, negbin
from rflex.families.ordinal import ocat
from rflex.families.scaled_t import scat
from rflex.families.tweedie import Tweedie, tw
from rflex.families.zero_inflated import ziP

FAMILIES: dict[str, Callable[..., Family]] = {make.__name__: make for make in (nb, negbin, tw, Tweedie, betar, scat)}
FAMILIES |= {make.__name__: make for make in (ocat, ziP, cnorm, clog, cpois)}
FAMILIES |= {make.__name__: make for make in (gaulss, gammals, gumbls, gevlss, shash, twlss, ziplss, mvn, cox_ph)}
FAMILIES["multinom"] = multinomial
