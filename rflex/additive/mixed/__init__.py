"""mgcv's gamm, with the parts of nlme that go with it."""

from rflex.additive.mixed.control import lmeControl
from rflex.additive.mixed.fit import gamm
from rflex.additive.mixed.forms import pdDiag
from rflex.additive.mixed.functions import ACF, VarCorr, fixef, intervals, ranef
from rflex.additive.mixed.structures import (
    corAR1,
    corARMA,
    corCAR1,
    corCompSymm,
    corExp,
    corGaus,
    varExp,
    varFixed,
    varIdent,
    varPower,
)

__all__ = [
    "ACF",
    "VarCorr",
    "corAR1",
    "corARMA",
    "corCAR1",
    "corCompSymm",
    "corExp",
    "corGaus",
    "fixef",
    "gamm",
    "intervals",
    "lmeControl",
    "pdDiag",
    "ranef",
    "varExp",
    "varFixed",
    "varIdent",
    "varPower",
]
