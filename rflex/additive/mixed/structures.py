"""The front doors of the correlations and variance functions."""

from collections.abc import Callable

import numpy as np

from rflex.additive.mixed.correlations import (
    METRICS,
    Arma,
    CompoundSymmetry,
    ContinuousAr1,
    Correlation,
    Exponential,
    Gaussian,
)
from rflex.additive.mixed.variances import Exponent, Power, Strata, Variance
from rflex.arguments import as_count, as_flag, as_number, match_choice, public, require_defaults
from rflex.hints import Numbers
from rflex.language.deparse import deparse
from rflex.language.expression import Expr, function_name
from rflex.language.parse import parse


def _numbers(value: Numbers | None) -> tuple[float, ...]:
    if isinstance(value, str):
        raise TypeError(f"the first argument is value, so name the formula: form={value!r}")
    return () if value is None else tuple(as_number(item, "value") for item in np.ravel(np.array(value, dtype=object)))


def _between(value: float, least: int, function: str) -> tuple[float, ...]:
    values = _numbers(value)
    if len(values) != 1 or not least < values[0] < 1:
        raise ValueError(f"the value of {function} must be one number between {least} and 1; got {value}")
    return values


@public
def corAR1(value: float = 0, form: str = "~1", fixed: bool = False) -> Correlation:
    """Autoregressive errors of order 1, for `correlation` in `gamm`.

    Parameters
    ----------
    value : float
        The correlation at a lag of 1 to start from.
    form : str
        `"~ time | group"`, with whole times. Without a time, it is the row's position in its group.
    fixed : bool
        Hold the parameters at `value`.

    Returns
    -------
    Correlation

    References
    ----------
    Pinheiro and Bates (2000), Mixed-Effects Models in S and S-PLUS.

    Examples
    --------
    >>> d = data("airquality")
    >>> fit = gamm("Temp ~ s(Wind, k=4)", d, correlation=corAR1(form="~ Day | Month"))
    >>> coef(fit.lme.modelStruct.corStruct, unconstrained=False).round(2).to_dict()
    {'Phi': 0.8}
    """
    return Arma(value=_between(value, -1, "corAR1"), form=form, fixed=as_flag(fixed, "fixed"), p=1, q=0)


@public
def corARMA(value: Numbers | None = None, form: str = "~1", p: int = 0, q: int = 0, fixed: bool = False) -> Correlation:
    """Autoregressive moving-average errors, for `correlation` in `gamm`.

    Parameters
    ----------
    value : sequence of float, optional
        The p autoregressive and then the q moving-average coefficients to start from; zeros by default.
    form : str
        `"~ time | group"`, with whole times. Without a time, it is the row's position in its group.
    p, q : int
        The orders.
    fixed : bool
        Hold the parameters at `value`.

    Returns
    -------
    Correlation

    References
    ----------
    Pinheiro and Bates (2000), Mixed-Effects Models in S and S-PLUS.

    Examples
    --------
    >>> d = data("airquality").assign(t=range(153))
    >>> fit = gamm("Temp ~ s(Wind, k=4)", d, correlation=corARMA(form="~ t", p=2))
    >>> coef(fit.lme.modelStruct.corStruct, unconstrained=False).round(2).to_dict()
    {'Phi1': 0.63, 'Phi2': 0.22}
    """
    p, q = as_count(p, "p", maximum=100), as_count(q, "q", maximum=100)
    values = _numbers(value) or (0.0,) * (p + q)
    if not p + q:
        raise ValueError("corARMA needs p or q to be at least 1")
    if len(values) != p + q:
        raise ValueError(f"value must have p + q = {p + q} numbers; got {len(values)}")
    correlation = Arma(value=values, form=form, fixed=as_flag(fixed, "fixed"), p=p, q=q)
    if not (np.abs(correlation.partials()) < 1).all():
        raise ValueError(f"the value of corARMA must be of a stationary and invertible process; got {value}")
    return correlation


@public
def corCAR1(value: float = 0.2, form: str = "~1", fixed: bool = False) -> Correlation:
    """Autoregressive errors in continuous time, for `correlation` in `gamm`.

    Parameters
    ----------
    value : float
        The correlation over one unit of time to start from.
    form : str
        `"~ time | group"`, with any times. Without a time, it is the row's position in its group.
    fixed : bool
        Hold the parameters at `value`.

    Returns
    -------
    Correlation

    References
    ----------
    Pinheiro and Bates (2000), Mixed-Effects Models in S and S-PLUS.

    Examples
    --------
    >>> d = data("airquality").assign(t=range(153))
    >>> fit = gamm("Temp ~ s(Wind, k=4)", d, correlation=corCAR1(form="~ t"))
    >>> coef(fit.lme.modelStruct.corStruct, unconstrained=False).round(2).to_dict()
    {'Phi': 0.81}
    """
    return ContinuousAr1(value=_between(value, 0, "corCAR1"), form=form, fixed=as_flag(fixed, "fixed"))


@public
def corCompSymm(value: float = 0, form: str = "~1", fixed: bool = False) -> Correlation:
    """One correlation between any two rows of a group, for `correlation` in `gamm`.

    Parameters
    ----------
    value : float
        The correlation to start from.
    form : str
        `"~ 1 | group"`.
    fixed : bool
        Hold the parameters at `value`.

    Returns
    -------
    Correlation

    References
    ----------
    Pinheiro and Bates (2000), Mixed-Effects Models in S and S-PLUS.

    Examples
    --------
    >>> d = data("airquality")
    >>> fit = gamm("Temp ~ s(Wind, k=4)", d, correlation=corCompSymm(form="~ 1 | Month"))
    >>> coef(fit.lme.modelStruct.corStruct, unconstrained=False).round(2).to_dict()
    {'Rho': 0.48}
    """
    return CompoundSymmetry(value=_between(value, -1, "corCompSymm"), form=form, fixed=as_flag(fixed, "fixed"))


def _spatial(
    kind: type[Exponential], value: Numbers | None, form: str, nugget: bool, metric: str, fixed: bool
) -> Correlation:
    values, nugget, metric = _numbers(value), as_flag(nugget, "nugget"), match_choice(metric, METRICS, "metric")
    if len(values) > 1 + nugget or min(values, default=1) <= 0 or max(values[1:], default=0) >= 1:
        raise ValueError(
            f"the value of {kind.name} is a positive range and, with nugget=True, a share between 0 and 1; got {value}"
        )
    return kind(value=values, form=form, fixed=as_flag(fixed, "fixed"), nugget=nugget, metric=metric)


@public
def corExp(
    value: Numbers | None = None, form: str = "~1", nugget: bool = False, metric: str = "euclidean", fixed: bool = False
) -> Correlation:
    """A correlation of exp(-distance / range), for `correlation` in `gamm`.

    Parameters
    ----------
    value : float or pair of floats, optional
        The range to start from, and the nugget.
    form : str
        `"~ x + y | group"`.
    nugget : bool
        Whether a share of the variance is uncorrelated.
    metric : str
        "euclidean", "maximum" or "manhattan".
    fixed : bool
        Hold the parameters at `value`.

    Returns
    -------
    Correlation

    References
    ----------
    Pinheiro and Bates (2000), Mixed-Effects Models in S and S-PLUS.

    Examples
    --------
    >>> d = data("airquality").assign(t=range(153))
    >>> fit = gamm("Temp ~ s(Wind, k=4)", d, correlation=corExp(form="~ t"))
    >>> coef(fit.lme.modelStruct.corStruct, unconstrained=False).round(2).to_dict()
    {'range': 4.66}
    """
    return _spatial(Exponential, value, form, nugget, metric, fixed)


@public
def corGaus(
    value: Numbers | None = None, form: str = "~1", nugget: bool = False, metric: str = "euclidean", fixed: bool = False
) -> Correlation:
    """A correlation of exp(-(distance / range)^2), for `correlation` in `gamm`.

    Parameters
    ----------
    value : float or pair of floats, optional
        The range to start from, and the nugget.
    form : str
        `"~ x + y | group"`.
    nugget : bool
        Whether a share of the variance is uncorrelated.
    metric : str
        "euclidean", "maximum" or "manhattan".
    fixed : bool
        Hold the parameters at `value`.

    Returns
    -------
    Correlation

    References
    ----------
    Pinheiro and Bates (2000), Mixed-Effects Models in S and S-PLUS.

    Examples
    --------
    >>> d = data("airquality")
    >>> fit = gamm("Temp ~ s(Wind, k=4)", d, correlation=corGaus(form="~ Day | Month"))
    >>> coef(fit.lme.modelStruct.corStruct, unconstrained=False).round(2).to_dict()
    {'range': 1.25}
    """
    return _spatial(Gaussian, value, form, nugget, metric, fixed)


@public
def varIdent(value: None = None, form: str = "~1", fixed: None = None) -> Variance:
    """A standard deviation for each stratum, for `weights` in `gamm`.

    Parameters
    ----------
    form : str
        `"~ 1 | stratum"`, or `"~ 1 | a * b"` for the cells of two factors.
    value, fixed
        Only their defaults are implemented.

    Returns
    -------
    Variance

    References
    ----------
    Pinheiro and Bates (2000), Mixed-Effects Models in S and S-PLUS.

    Examples
    --------
    >>> d = data("airquality")
    >>> fit = gamm("Temp ~ s(Wind, k=4)", d, weights=varIdent(form="~ 1 | Month"))
    >>> coef(fit.lme.modelStruct.varStruct, unconstrained=False).round(2).to_dict()
    {'6': 0.47, '7': 0.32, '8': 0.39, '9': 0.52}
    """
    require_defaults("varIdent", value=(_numbers(value) or None, None), fixed=(fixed, None))
    return Strata(form=form)


def _of_covariate(kind: type[Power], value: float | None, form: str, fixed: float | None) -> Variance:
    if isinstance(fixed, bool):
        raise TypeError(f"fixed is the known value of {kind.name}'s parameter, such as 0.5; got {fixed}")
    values = _numbers(value if fixed is None else fixed) or (0.0,)
    return kind(form=form, value=as_number(values, "value"), fixed=fixed is not None)


@public
def varPower(value: float | None = None, form: str = "~fitted(.)", fixed: float | None = None) -> Variance:
    """A standard deviation in proportion to |v|^d, for `weights` in `gamm`.

    Parameters
    ----------
    value : float, optional
        The d to start from.
    form : str
        `"~ v"`. By default v is the fitted value, with the random effects.
    fixed : float, optional
        A known d.

    Returns
    -------
    Variance

    References
    ----------
    Pinheiro and Bates (2000), Mixed-Effects Models in S and S-PLUS.

    Examples
    --------
    >>> d = data("airquality")
    >>> fit = gamm("Temp ~ s(Wind, k=4)", d, weights=varPower(form="~ Wind"))
    >>> coef(fit.lme.modelStruct.varStruct, unconstrained=False).round(2).to_dict()
    {'power': 0.18}
    """
    return _of_covariate(Power, value, form, fixed)


@public
def varExp(value: float | None = None, form: str = "~fitted(.)", fixed: float | None = None) -> Variance:
    """A standard deviation in proportion to exp(d v), for `weights` in `gamm`.

    Parameters
    ----------
    value : float, optional
        The d to start from.
    form : str
        `"~ v"`. By default v is the fitted value, with the random effects.
    fixed : float, optional
        A known d.

    Returns
    -------
    Variance

    References
    ----------
    Pinheiro and Bates (2000), Mixed-Effects Models in S and S-PLUS.

    Examples
    --------
    >>> d = data("airquality")
    >>> fit = gamm("Temp ~ s(Wind, k=4)", d, weights=varExp(form="~ Wind"))
    >>> coef(fit.lme.modelStruct.varStruct, unconstrained=False).round(2).to_dict()
    {'expon': 0.02}
    """
    return _of_covariate(Exponent, value, form, fixed)


@public
def varFixed(value: str = "~1") -> Variance:
    """A variance in proportion to |v|, for `weights` in `gamm`.

    Parameters
    ----------
    value : str
        `"~ v"`.

    Returns
    -------
    Variance

    References
    ----------
    Pinheiro and Bates (2000), Mixed-Effects Models in S and S-PLUS.

    Examples
    --------
    >>> fit = gamm("dist ~ s(speed, k=4)", data("cars"), weights=varFixed("~ speed"))
    >>> round(float(fit.gam.prior_weights.iloc[0]), 2)
    0.25
    """
    return Variance(form=value)


_VARIANCES: dict[str, Callable[..., Variance]] = {f.__name__: f for f in (varIdent, varPower, varExp, varFixed)}


def as_variance(weights: object) -> Variance | None:
    """The variance function that `weights` is, or spells in R; None if it is something else."""
    if not isinstance(weights, str):
        return weights if isinstance(weights, Variance) else None
    tree = parse(weights)
    if tree.kind == "prefix" and tree.value == "~":
        return varFixed(weights)
    if (name := function_name(tree) or "") not in _VARIANCES:
        return None
    given = [(keyword, _literal(arg)) for keyword, arg in zip(tree.keywords, tree.args)]
    return _VARIANCES[name](*(arg for key, arg in given if not key), **{key: arg for key, arg in given if key})


def _literal(expr: Expr) -> str | float:
    if expr.kind == "prefix" and expr.value == "~":
        return deparse(expr)
    try:
        return float(deparse(expr))
    except ValueError:
        raise ValueError(f"a variance function in a string takes formulas and numbers; got {deparse(expr)}") from None
