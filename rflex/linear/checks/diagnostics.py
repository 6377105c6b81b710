"""R's functions for the spread, the Wald intervals, the residuals and the influential rows of a regression."""

import math

import numpy as np
import pandas as pd

from rflex.arguments import as_flag, positions_of, public
from rflex.formatting.named_list import NamedList
from rflex.generics import coef, vcov
from rflex.hints import Picks, RowResult
from rflex.linear.checks.measures import InfluenceMeasures, scaled_changes, scaled_shifts
from rflex.linear.influence import Influence
from rflex.linear.intervals import t_quantile, tail_names, tail_probabilities
from rflex.linear.lm_model import MultipleLm
from rflex.linear.state import RegressionState
from rflex.model import Model, state_of
from rflex.state import ModelState


def _influence(model: object, function: str) -> Influence:
    return Influence(state_of(model, RegressionState, function, "lm or glm with one response"))


@public
def sigma(object: Model[ModelState]) -> float | pd.Series:
    """The residual standard deviation: the root of the dispersion.

    Parameters
    ----------
    object : model from `lm`, `glm` or `gam`

    Returns
    -------
    A number, or a Series for several responses.

    Examples
    --------
    >>> round(sigma(lm("dist ~ speed", data("cars"))), 4)
    15.3796
    """
    if isinstance(object, MultipleLm):
        return pd.Series([sigma(fit) for fit in object.fits], object.response_names)
    for name in ("sig2", "dispersion") if isinstance(object, Model) else ():
        if hasattr(object, name):
            return math.sqrt(object[name])
    raise TypeError(f"sigma() needs a model with a dispersion, from lm, glm or gam; got a {type(object).__name__}")


@public
def lm_influence(model: Model[ModelState], do_coef: bool = True) -> NamedList:
    """The effects of leaving out each row.

    Parameters
    ----------
    model : model from `lm` or `glm`
    do_coef : bool
        Include the changes in the coefficients.

    Returns
    -------
    A list of `hat`, `coefficients`, `sigma` and the weighted residuals `wt_res`.

    References
    ----------
    Belsley, Kuh and Welsch (1980), Regression Diagnostics.

    Examples
    --------
    >>> lm_influence(lm("dist ~ speed", data("cars"))).hat.head(2).round(3).tolist()
    [0.115, 0.115]
    """
    parts = _influence(model, "lm_influence").components(as_flag(do_coef, "do_coef"))
    return NamedList({"wt.res" if name == "dev.res" else name: x for name, x in parts.items() if name != "pear.res"})


@public
def influence_measures(model: Model[ModelState]) -> InfluenceMeasures:
    """DFBETAS, DFFITS, covariance ratios, Cook's distances and leverages, with the influential rows marked.

    Parameters
    ----------
    model : model from `lm` or `glm`

    Returns
    -------
    The table `infmat` and its marks `is_inf`. `summary` gives the marked rows.

    References
    ----------
    Belsley, Kuh and Welsch (1980), Regression Diagnostics.

    Examples
    --------
    >>> summary(influence_measures(lm("dist ~ speed", data("cars")))).infmat.index.tolist()
    [1, 2, 23, 49, 50]
    """
    return InfluenceMeasures.of(_influence(model, "influence_measures"))


@public
def dfbetas(model: Model[ModelState]) -> RowResult:
    """How far each row moves each coefficient, in standard errors.

    Parameters
    ----------
    model : model from `lm` or `glm`

    Returns
    -------
    A matrix with a column for each coefficient.

    References
    ----------
    Belsley, Kuh and Welsch (1980), Regression Diagnostics.

    Examples
    --------
    >>> dfbetas(lm("dist ~ speed", data("cars"))).loc[49].round(2).tolist()
    [-0.58, 0.77]
    """
    measures = _influence(model, "dfbetas")
    return measures.labelled(scaled_changes(measures), 0.0, measures.fit.kept_names)


@public
def dffits(model: Model[ModelState]) -> RowResult:
    """How far each row moves its own fitted value, in standard errors.

    Parameters
    ----------
    model : model from `lm` or `glm`

    Returns
    -------
    A value for each row.

    References
    ----------
    Belsley, Kuh and Welsch (1980), Regression Diagnostics.

    Examples
    --------
    >>> round(float(dffits(lm("dist ~ speed", data("cars")))[49]), 2)
    0.9
    """
    measures = _influence(model, "dffits")
    return measures.labelled(scaled_shifts(measures))


@public
def dfbeta(model: Model[ModelState]) -> RowResult:
    """How far each row moves each coefficient, in the coefficient's own units.

    Parameters
    ----------
    model : model from `lm` or `glm`

    Returns
    -------
    A matrix with a column for each coefficient.

    Examples
    --------
    >>> dfbeta(lm("dist ~ speed", data("cars"))).loc[49].round(2).tolist()
    [-3.58, 0.29]
    """
    return _influence(model, "dfbeta").components(True)["coefficients"]


@public
def confint_default(object: Model[ModelState], parm: Picks = None, level: float = 0.95) -> pd.DataFrame:
    """Wald intervals for the coefficients, from normal quantiles.

    Parameters
    ----------
    object : model whose `coef` is a vector, and that has a `vcov`
    parm : str, int or list, optional
        Names, or numbers from 1.
    level : float

    Returns
    -------
    The two limits for each coefficient.

    Examples
    --------
    >>> confint_default(glm("am ~ wt", data("mtcars"), family=binomial)).loc["wt"].round(2).tolist()
    [-6.84, -1.21]
    """
    estimates = coef(object)
    if not isinstance(estimates, pd.Series):
        raise TypeError("confint_default() needs a model with one vector of coefficients; use confint()")
    chosen, tails = positions_of(parm, list(estimates.index), "parm"), tail_probabilities(level)
    margins = np.outer(np.sqrt(np.diag(vcov(object))), t_quantile(tails, math.inf))
    return pd.DataFrame(estimates.to_numpy()[:, None] + margins, estimates.index, tail_names(tails)).iloc[chosen]


@public
def studres(object: Model[ModelState]) -> RowResult:
    """The studentized residuals of an `lm`, or of the last least-squares step of a `glm`.

    Parameters
    ----------
    object : model from `lm` or `glm`

    Returns
    -------
    A value for each row.

    Examples
    --------
    >>> studres(lm("dist ~ speed", data("cars"))).head(2).round(3).tolist()
    [0.263, 0.816]
    """
    measures = _influence(object, "studres")
    residuals = measures.fit.residuals("working")[measures.used] * np.sqrt(measures.weights)
    with np.errstate(all="ignore"):
        variances = (residuals @ residuals - residuals**2 / measures.rest) / (measures.fit.df_residual - 1)
        return measures.labelled(residuals / np.sqrt(variances * measures.rest))


@public
def glm_diag(glmfit: Model[ModelState]) -> NamedList:
    """Standardized residuals, Cook's distances and leverages.

    Parameters
    ----------
    glmfit : model from `glm` or `lm`

    Returns
    -------
    A list of the jackknife, deviance and Pearson residuals `res`, `rd` and `rp`; `cook`; the leverages `h`; and `sd`,
    the root of the dispersion.

    References
    ----------
    Davison and Snell (1991), Residuals and diagnostics, in Statistical Theory and Modelling, 83.

    Examples
    --------
    >>> glm_diag(glm("am ~ wt", data("mtcars"), family=binomial)).cook.idxmax()
    'Toyota Corona'
    """
    measures = _influence(glmfit, "glm_diag")
    fit, hat = measures.fit, measures.hat
    sd = 1.0 if fit.has_fixed_dispersion else math.sqrt(fit.mean_square(measures.pearson @ measures.pearson))
    with np.errstate(all="ignore"):
        deviance, pearson = (part / (sd * np.sqrt(measures.rest)) for part in (measures.deviance, measures.pearson))
    parts = {"res": np.copysign(np.sqrt((1 - hat) * deviance**2 + hat * pearson**2), deviance)}
    parts |= {"rd": deviance, "rp": pearson, "cook": hat * pearson**2 / (measures.rest * fit.rank)}
    labelled = {name: measures.labelled(values) for name, values in parts.items()}
    return NamedList(labelled, h=np.asarray(measures.labelled(hat, 0.0)), sd=sd)
