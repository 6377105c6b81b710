"""Base R: the random stream, numbers as text, printing, factors and tables."""

from rflex.base.distributions import rbinom, rchisq, rexp, rgamma, rnorm, rpois, rt, runif
from rflex.base.factors import cut, factor
from rflex.base.printing import rprint
from rflex.base.random import RNGkind, RNGversion, set_seed
from rflex.base.sampling import sample
from rflex.base.scaling import scale
from rflex.base.tables import table

__all__ = [
    "RNGkind",
    "RNGversion",
    "cut",
    "factor",
    "rbinom",
    "rchisq",
    "rexp",
    "rgamma",
    "rnorm",
    "rpois",
    "rprint",
    "rt",
    "runif",
    "sample",
    "scale",
    "set_seed",
    "table",
]
