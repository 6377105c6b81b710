"""The front doors: acf and pacf."""

import math

import numpy as np

from rflex.arguments import as_count, as_flag, invisible, match_choice, refuse_unknown
from rflex.columns.vectors import read_numbers
from rflex.design.missing import na_action_name
from rflex.hints import Data, NaAction
from rflex.language.call import argument_expressions
from rflex.language.deparse import deparse
from rflex.language.expression import Expr
from rflex.series.result import TYPES, Acf

# statsmodels' direct sums cost the square of the length.
_LONGEST_DIRECT = 500


@invisible
def acf(
    x: Data,
    lag_max: int | None = None,
    type: str = "correlation",
    plot: bool = True,
    na_action: NaAction = "na.fail",
    demean: bool = True,
    **options: object,
) -> Acf:
    """Estimate the autocorrelations of one series, and draw them.

    Parameters
    ----------
    x : array or Series
        Values at equal steps of time. Lags are counted in rows.
    lag_max : int, optional
        10 log10(n) by default.
    type : str
        "correlation", "covariance" or "partial".
    plot : bool
    na_action : function or str
        `na_pass` uses the complete pairs at each lag; `na_omit` closes up the series.
    demean : bool
        Whether to take the mean off.
    **options
        For the plot: `ci`, `ci_col`, `ci_type`, `ax`, and `main` and the like.

    Returns
    -------
    Acf
        With `acf`, `lag`, `type`, `n_used` and `series`. `plot` draws it, and returns the axes.

    References
    ----------
    Brockwell and Davis (1991). Time Series: Theory and Methods, section 7.2. Springer.

    Examples
    --------
    >>> acf(data("airquality").Temp, lag_max=2, plot=False).acf.round(2).tolist()
    [1.0, 0.81, 0.72]
    """
    name, kind = _name(argument_expressions(acf, (x,), depth=2)[0]), match_choice(type, TYPES, "type")
    return _shown(_estimate(_read(x, na_action), name, lag_max, kind, as_flag(demean, "demean")), plot, options)


@invisible
def pacf(
    x: Data, lag_max: int | None = None, plot: bool = True, na_action: NaAction = "na.fail", **options: object
) -> Acf:
    """Estimate the partial autocorrelations of one series, by Durbin and Levinson's recursion, and draw them.

    Parameters
    ----------
    x, lag_max, plot, na_action, **options
        As for `acf`.

    Returns
    -------
    Acf

    References
    ----------
    Durbin (1960), The fitting of time-series models, Review of the International Statistical Institute 28.

    Examples
    --------
    >>> pacf(data("airquality").Temp, lag_max=2, plot=False).acf.round(2).tolist()
    [0.81, 0.2]
    """
    name = _name(argument_expressions(pacf, (x,), depth=2)[0])
    return _shown(_estimate(_read(x, na_action), name, lag_max, "partial", True), plot, options)


def _name(typed: Expr) -> str:
    """Without the caller's source, an expression is known only by its position."""
    return "x" if (text := deparse(typed)) == "..1" else text


def _shown(result: Acf, plot: bool, options: dict[str, object]) -> Acf:
    if as_flag(plot, "plot"):
        result.plot(**options)  # type: ignore[arg-type]
    else:
        refuse_unknown(options, ("lag_max", "type", "na_action", "demean"), "acf() or pacf() with plot=False")
    return result


def _read(x: Data, na_action: NaAction) -> np.ndarray:
    values, action = read_numbers(x, "x"), na_action_name(na_action)
    if values.ndim > 1 and values.shape[1] > 1:
        raise NotImplementedError(f"x has {values.shape[1]} columns, and cross-correlations are not implemented")
    values = values.ravel()
    is_missing = np.isnan(values)
    if action == "na.fail" and is_missing.any():
        raise ValueError(
            f"missing values in object: x has {is_missing.sum()}; na_action=na_pass uses the complete pairs"
        )
    if np.isinf(values).any() or np.count_nonzero(~is_missing) < 2:
        raise ValueError("x must have at least two values, and no infinite one")
    return values if action == "na.pass" else values[~is_missing]


def _estimate(values: np.ndarray, name: str, lag_max: int | None, type: str, demean: bool) -> Acf:
    from statsmodels.tsa.stattools import acovf, levinson_durbin

    def sums_of_products(series: np.ndarray) -> np.ndarray:
        return np.asarray(acovf(series, demean=False, fft=last > _LONGEST_DIRECT, nlag=last) * len(series))

    is_partial, is_given = type == "partial", ~np.isnan(values)
    wanted = 10 * math.log10(len(values)) // 1 if lag_max is None else lag_max
    last = min(as_count(wanted, "lag_max", minimum=is_partial), len(values) - 1)
    centred = np.where(is_given, values - (values[is_given].mean() if demean else 0), 0.0)
    size, lags = float(np.abs(centred).max()) or 1.0, np.arange(last + 1)
    if type != "covariance" and (np.ptp(values[is_given]) == 0 if demean else not centred.any()):
        raise ValueError("x is constant, so it has no autocorrelations")
    # R divides by the number of complete pairs plus the lag, which is n if nothing is missing.
    pairs = len(values) - lags if is_given.all() else sums_of_products(is_given.astype(float)).round()
    estimates = np.where(pairs > 0, sums_of_products(centred / size) / (pairs + lags), np.nan)
    estimates = estimates * size * size if type == "covariance" else np.clip(estimates / estimates[0], -1, 1)
    if is_partial:
        estimates, lags = levinson_durbin(estimates, last, isacov=True)[2][1:], lags[1:]
    return Acf(estimates, lags, type, len(values), name)
