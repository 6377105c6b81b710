"""nlme's functions of a fitted mixed model."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, overload

import pandas as pd

from rflex.arguments import as_level, match_choice, public
from rflex.formatting.named_list import NamedList
from rflex.model import Components

if TYPE_CHECKING:
    from rflex.additive.mixed.tables import Intervals, VarianceTable


@public
def fixef(object: Components) -> pd.Series:
    """The fixed effects: the parametric coefficients, and those of each smooth's unpenalised part.

    Parameters
    ----------
    object : the part `lme` of a `gamm`

    Returns
    -------
    Series

    Examples
    --------
    >>> fit = gamm("Temp ~ s(Wind, k=4)", data("airquality"), random={"Month": "~ 1"})
    >>> fixef(fit.lme).round(2).to_dict()
    {'X(Intercept)': 77.89, 'Xs(Wind)Fx1': -2.67}
    """
    from rflex.additive.mixed.lme import lme_state

    fixed = lme_state(object, "fixef").fixed
    return pd.Series(fixed.values, fixed.names, copy=True)


@overload
def ranef(object: Components, level: int) -> pd.DataFrame: ...
@overload
def ranef(object: Components, level: Sequence[int] | None = None) -> NamedList | pd.DataFrame: ...
@public
def ranef(object: Components, level: int | Sequence[int] | None = None) -> NamedList | pd.DataFrame:
    """The predicted random effects, with a row for each group.

    Parameters
    ----------
    object : the part `lme` of a `gamm`
    level : int or sequence of int, optional
        Numbers from 1, in which the smooths come first; all by default.

    Returns
    -------
    NamedList or DataFrame
        A frame for each level, under its name, or just the frame if there is one level.

    Examples
    --------
    >>> fit = gamm("Temp ~ s(Wind, k=4)", data("airquality"), random={"Month": "~ 1"})
    >>> ranef(fit.lme).Month["(Intercept)"].round(1).tolist()
    [-10.7, 1.4, 5.1, 5.0, -0.8]
    """
    from rflex.additive.mixed.lme import lme_state, read_levels
    from rflex.additive.mixed.tables import random_effects

    fit = lme_state(object, "ranef")
    wanted = read_levels(fit, range(1, len(fit.levels) + 1) if level is None else level, 1)
    frames = NamedList({fit.levels[number - 1].name: random_effects(fit, number - 1) for number in wanted})
    return next(iter(frames.values())) if len(frames) == 1 else frames


@public
def intervals(object: Components, level: float = 0.95, which: str = "all") -> "Intervals":
    """Approximate confidence intervals for the fixed effects and the variance components.

    Parameters
    ----------
    object : the part `lme` of a `gamm`
    level : float
    which : str
        "all", "var-cov" or "fixed".

    Returns
    -------
    Intervals
        With `fixed`, `reStruct`, `corStruct`, `varStruct` and `sigma`. A parameter at the end of its range has missing
        limits. As in R, a smooth's row is labelled `sd` but holds its variance.

    Examples
    --------
    >>> fit = gamm("Temp ~ s(Wind, k=4)", data("airquality"), random={"Month": "~ 1"})
    >>> intervals(fit.lme).sigma.round(1).tolist()
    [5.5, 6.2, 6.9]
    """
    from rflex.additive.mixed.lme import lme_state
    from rflex.additive.mixed.tables import Intervals

    fit = lme_state(object, "intervals")
    return Intervals.of(fit, as_level(level), match_choice(which, ("all", "var-cov", "fixed"), "which"))


@public
def VarCorr(x: Components) -> "VarianceTable":
    """The variances, standard deviations and correlations of the random effects, and the residual's.

    Parameters
    ----------
    x : the part `lme` of a `gamm`

    Returns
    -------
    DataFrame
        Of strings, as in R.

    Examples
    --------
    >>> fit = gamm("Temp ~ s(Wind, k=4)", data("airquality"), random={"Month": "~ 1"})
    >>> round(float(VarCorr(fit.lme).loc["Residual", "StdDev"]), 2)
    6.15
    """
    from rflex.additive.mixed.lme import lme_state
    from rflex.additive.mixed.tables import variance_table

    return variance_table(lme_state(x, "VarCorr"))


@public
def ACF(object: Components, maxLag: int | None = None, resType: str = "pearson") -> pd.DataFrame:
    """The autocorrelations of the residuals within the innermost groups of `random`.

    Parameters
    ----------
    object : the part `lme` of a `gamm`
    maxLag : int, optional
        In rows; by default 10 log10 of the largest group's size.
    resType : str
        "pearson", "response" or "normalized".

    Returns
    -------
    DataFrame
        With the columns `lag` and `ACF`.

    Examples
    --------
    >>> fit = gamm("Temp ~ s(Wind, k=4)", data("airquality"), random={"Month": "~ 1"})
    >>> ACF(fit.lme, maxLag=2).ACF.round(2).tolist()
    [1.0, 0.49, 0.32]
    """
    from rflex.additive.mixed.lme import lme_state
    from rflex.additive.mixed.residuals import autocorrelations

    return autocorrelations(lme_state(object, "ACF"), maxLag, resType)
